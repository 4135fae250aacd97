"""The interface of a job pool, and the pool that runs jobs in this process."""

import pickle
import sys
import time
from collections.abc import Callable
from typing import Protocol

import cloudpickle

from hinexp.execution.jobs import Job, JobFailure, JobSuccess, get_fit_job, run_job
from hinexp.splitter.source import SplitSource
from hinexp.splitter.training import ProgressCallback

JobProgressCallback = Callable[[Job, float], object]


class Pool(Protocol):
    """Runs submitted jobs."""

    @property
    def capacity(self) -> int:
        """The maximum number of concurrent jobs."""

    @property
    def splits_ranking(self) -> bool:
        """Whether idle workers should divide one fit's queries. On one machine, threads do."""

    def submit(self, job: Job) -> None:
        """Schedule `job`. Fewer than `capacity` jobs must be running."""

    def wait_for_job(self, on_progress: JobProgressCallback) -> tuple[Job, JobSuccess | JobFailure]:
        """Return the next finished job and its result, calling `on_progress` meanwhile."""

    def close(self) -> None:
        """Stop the workers."""


class InProcessPool:
    """A `Pool` that runs each job in the calling thread."""

    capacity = 1
    splits_ranking = False

    def __init__(self, source: SplitSource) -> None:
        self._source = source
        self._pending: list[Job] = []

    def submit(self, job: Job) -> None:
        self._pending.append(job)

    def wait_for_job(self, on_progress: JobProgressCallback) -> tuple[Job, JobSuccess | JobFailure]:
        job = self._pending.pop()
        return job, run_job(job, self._source, lambda fraction: on_progress(job, fraction))

    def close(self) -> None:
        pass


def throttle_callback(interval_seconds: float, send: ProgressCallback) -> ProgressCallback:
    """Return a callback that calls `send` at most once every `interval_seconds`."""
    last_sent = time.monotonic()

    def report_progress(fraction: float) -> None:
        nonlocal last_sent
        if time.monotonic() - last_sent > interval_seconds:
            last_sent = time.monotonic()
            send(float(fraction))

    return report_progress


def pack_job(job: Job, with_code: bool) -> bytes:
    """Pickle `job`; if `with_code`, with its plug-in modules, which a worker may lack."""
    plugins = get_fit_job(job).method.list_plugins() if with_code else []
    modules = {sys.modules.get(type(plugin).__module__) for plugin in plugins} - {None}
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        return bytes(cloudpickle.dumps(job))
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)


def unpack_job(packed: bytes) -> Job | JobFailure:
    """Unpickle `packed`, or return a failure if an import fails."""
    try:
        job: Job = pickle.loads(packed)
    except (Exception, SystemExit) as error:
        message = f"a worker cannot import what the method needs: {error}."
        return JobFailure(message, is_user_error=True)
    return job
