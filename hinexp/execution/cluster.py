"""A pool that runs jobs on a Dask cluster."""

import importlib
import threading
import uuid
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from queue import SimpleQueue
from typing import Any

import scipy.linalg  # noqa: F401  # a thread limit covers only the libraries loaded before it
from distributed import Client, WorkerPlugin, get_client, get_worker
from threadpoolctl import threadpool_limits

from hinexp.execution.jobs import FitJob, Job, JobFailure, JobSuccess, RankJob, run_job
from hinexp.execution.pools import JobProgressCallback, pack_job, throttle_callback, unpack_job
from hinexp.execution.versions import hash_package_source
from hinexp.splitter.source import SplitSource
from hinexp.support.errors import UserError
from hinexp.support.resources import thread_limit

CONNECT_TIMEOUT_SECONDS, WORKER_TIMEOUT_SECONDS = 10, 60
_PROGRESS_INTERVAL_SECONDS = 2


@dataclass
class _WorkerState:
    """A worker's state for one running experiment."""

    source: SplitSource
    latest_jobs: dict[int, tuple[str, Job | JobFailure]] = field(default_factory=dict)
    """By thread id: the data set name and the job of its latest slice, which holds the scorer."""


_worker_states: dict[str, _WorkerState] = {}
_Reply = tuple[JobSuccess | JobFailure, str]
"""A job's result, and the address of its worker."""


@dataclass
class SplitSourcePlugin(WorkerPlugin):  # type: ignore[misc]
    """Installs the `SplitSource` on every worker, including those that join later."""

    name: str
    source: SplitSource
    source_hash: str

    def setup(self, worker: object) -> None:
        if self.source_hash != hash_package_source():
            raise UserError("a worker has another version of hinexp than this machine.")
        threadpool_limits(1)  # Dask runs a job on each of a worker's threads
        # One slice may be too small to trigger loading the kernels, but a worker ranks many.
        importlib.import_module("hinexp.evaluator.counting")
        _worker_states[self.name] = _WorkerState(self.source)

    def teardown(self, worker: object) -> None:
        _worker_states.pop(self.name, None)


def _run_unsliced_job(name: str, task_id: str, packed: bytes) -> _Reply:
    _worker_states[name].latest_jobs.pop(threading.get_ident(), None)
    return _run_on_worker(name, task_id, unpack_job(packed))


def _run_slice(name: str, task_id: str, dataset_name: str, start: int, stop: int | None) -> _Reply:
    """Rank one slice. Only a thread's first slice of a fit fetches the state."""
    latest_jobs, thread_id = _worker_states[name].latest_jobs, threading.get_ident()
    if thread_id not in latest_jobs or latest_jobs[thread_id][0] != dataset_name:
        latest_jobs.pop(thread_id, None)  # two states may not fit in memory
        latest_jobs[thread_id] = dataset_name, unpack_job(get_client().get_dataset(dataset_name))
    job = latest_jobs[thread_id][1]
    if isinstance(job, RankJob):
        job = replace(job, start=start, stop=stop)
    return _run_on_worker(name, task_id, job)


def _run_on_worker(name: str, task_id: str, job: Job | JobFailure) -> _Reply:
    """Run `job`, and send its progress to the driver as events tagged with `task_id`."""
    worker = get_worker()
    if isinstance(job, JobFailure):
        return job, worker.address
    thread_limit.set(1)
    on_progress = throttle_callback(
        _PROGRESS_INTERVAL_SECONDS, lambda fraction: worker.log_event(name, (task_id, fraction))
    )
    return run_job(job, _worker_states[name].source, on_progress), worker.address


@dataclass
class _PublishedFit:
    """A fit whose state is published on the scheduler."""

    name: str
    remaining_slice_count: int
    ready_workers: list[str] = field(default_factory=list)
    """The addresses of the idle workers that have its scorer."""


class ClusterPool:
    """A `Pool` on Dask, which reschedules the jobs of a lost worker.

    The state of a fit that is ranked in slices is stored on the scheduler, so it outlives any
    worker.
    """

    splits_ranking = True

    def __init__(self, source: SplitSource, address: str) -> None:
        self._name = f"hinexp-{uuid.uuid4().hex}"
        self._running: dict[str, tuple[Job, Any]] = {}
        """By task id, each job and its future."""
        self._event_queue: SimpleQueue[tuple[str, float | None]] = SimpleQueue()
        """A task id with its completed fraction, or with None when the job has ended."""
        self._published: dict[FitJob, _PublishedFit] = {}
        try:
            self._client = Client(address, timeout=CONNECT_TIMEOUT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise UserError(f"no Dask scheduler answers at {address}: {error}") from None
        with ExitStack() as on_failure:
            on_failure.callback(self.close)
            try:
                self._client.wait_for_workers(1, timeout=WORKER_TIMEOUT_SECONDS)
            except TimeoutError:
                raise UserError(f"the scheduler at {address} has no workers.") from None
            self._client.register_plugin(
                SplitSourcePlugin(self._name, source, hash_package_source()), self._name
            )
            self._client.subscribe_topic(self._name, self._on_event)
            on_failure.pop_all()

    @property
    def capacity(self) -> int:
        """The current number of worker threads, which changes as workers join and leave."""
        return max(sum(self._client.nthreads().values()), 1)

    def submit(self, job: Job) -> None:
        task_id = f"hinexp-{uuid.uuid4().hex}"
        preferred_workers = None
        if isinstance(job, RankJob) and job.count > 1:
            published = self._publish_state(job)
            call = [_run_slice, self._name, task_id, published.name, job.start, job.stop]
            if published.ready_workers:
                preferred_workers = [published.ready_workers.pop()]
        else:
            call = [_run_unsliced_job, self._name, task_id, pack_job(job, with_code=True)]
        future = self._client.submit(
            *call,
            key=task_id,
            workers=preferred_workers,
            allow_other_workers=bool(preferred_workers),
        )
        self._running[task_id] = job, future
        future.add_done_callback(lambda _: self._event_queue.put((task_id, None)))

    def wait_for_job(self, on_progress: JobProgressCallback) -> tuple[Job, JobSuccess | JobFailure]:
        task_id, fraction = self._event_queue.get()
        while fraction is not None:
            if task_id in self._running:  # an event can arrive after the result
                on_progress(self._running[task_id][0], fraction)
            task_id, fraction = self._event_queue.get()
        job, future = self._running.pop(task_id)
        try:
            response, worker = future.result()
        except Exception as error:
            response, worker = JobFailure(f"{type(error).__name__} on a worker: {error}"), None
        if isinstance(job, RankJob) and job.fit in self._published:
            published = self._published[job.fit]
            published.remaining_slice_count -= 1
            if worker:
                published.ready_workers.append(worker)
            if not published.remaining_slice_count:
                self._client.unpublish_dataset(self._published.pop(job.fit).name)
        return job, response

    def close(self) -> None:
        with suppress(OSError, ValueError):
            for published in self._published.values():  # of failed or interrupted fits
                self._client.unpublish_dataset(published.name)
            self._client.unregister_worker_plugin(self._name)
        self._client.close()

    def _on_event(self, event: tuple[float, tuple[str, float]]) -> None:
        _, (task_id, fraction) = event
        self._event_queue.put((task_id, fraction))

    def _publish_state(self, job: RankJob) -> _PublishedFit:
        """Publish the state of `job` on the scheduler, once per fit."""
        if job.fit not in self._published:
            name = f"{self._name}-{job.fit.key}"
            self._client.publish_dataset(pack_job(job, with_code=True), name=name)
            self._published[job.fit] = _PublishedFit(name, job.count)
        return self._published[job.fit]
