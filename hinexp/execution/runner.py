"""Schedule jobs: reuse them from the cache, or run each on the best pool."""

import math
import time
from collections import defaultdict, deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from hinexp.execution.cache import JobCache
from hinexp.execution.job_progress import JobProgress
from hinexp.execution.jobs import FitJob, Job, JobFailure, JobSuccess, RankJob, get_fit_job
from hinexp.execution.pools import InProcessPool, Pool
from hinexp.execution.processes import ProcessPool
from hinexp.execution.slices import SlicedJob, pop_next_slice
from hinexp.methods.base import State
from hinexp.splitter.source import SplitSource
from hinexp.support.resources import get_memory_limit, get_thread_count
from hinexp.support.timing import log_duration
from hinexp.trainer.fitting import FitResult, RankingResult

PoolKind = Literal["in process", "processes", "plug-in processes", "cluster"]

SLICES_PER_WORKER = 4
"""With several per worker, a slow or lost worker delays only a small part of a job."""
MIN_SERIAL_SECONDS = 3.0
"""Jobs move to processes when both the elapsed and the estimated serial time exceed this."""


@dataclass(eq=False)
class JobRunner:
    """Runs jobs. Workers start when a job first needs them, and stop at `close`."""

    source: SplitSource
    cache: JobCache
    processes: int | None = 1
    """The number of worker processes. None: one per core, if that is likely to be faster."""
    scheduler: str | None = None
    failures: dict[str, JobFailure] = field(default_factory=dict)
    """By job key."""
    states: dict[str, State] = field(default_factory=dict)
    """By job key, the states of the fits on all links, which have nothing to rank."""
    reused_count: int = 0
    _seen_keys: set[str] = field(default_factory=set)
    _progress: JobProgress = field(default_factory=JobProgress)
    _serial_seconds: list[float] = field(default_factory=list)
    """For each job that ran in this process, how long it left the other cores idle."""
    _pools: dict[PoolKind, Pool] = field(default_factory=dict)

    @property
    def job_count(self) -> int:
        """The number of distinct jobs so far, including reused ones."""
        return len(self._seen_keys)

    def run_jobs(self, jobs: Iterable[FitJob], later_job_count: int = 0) -> None:
        """Run `jobs`, after which each is in `failures`, in `states` or in the cache.

        Args:
            jobs: The fit jobs. Duplicates run once.
            later_job_count: The expected number of jobs in later calls.
        """
        distinct = {job.key: job for job in jobs if job.key not in self._seen_keys}
        self._seen_keys.update(distinct)
        missing = [job for job in distinct.values() if not self.cache.is_reusable(job)]
        self.reused_count += len(distinct) - len(missing)
        self._progress.add_jobs(len(missing), later_job_count)
        jobs_by_pool = defaultdict(list)
        for job in missing:
            jobs_by_pool[self._choose_pool_kind(job)].append(job)
        for pool_kind, pending in jobs_by_pool.items():
            if pool_kind == "processes":
                self._run_locally(deque(pending), later_job_count)
            else:
                self._run_on_pool(self._get_pool(pool_kind, self.processes or 1), pending)

    def close(self) -> None:
        """Stop all workers and the progress report."""
        self._progress.close()
        while self._pools:
            self._pools.popitem()[1].close()

    def _choose_pool_kind(self, job: FitJob) -> PoolKind:
        if job.method.reads_score_file:
            return "in process"  # workers need not see this file system
        if self.scheduler:
            return "cluster"
        if job.method.list_plugins():
            # A separate process isolates a plug-in's crash, and imports its current source.
            in_caller = job.has_class_object and (self.processes or 1) == 1
            return "in process" if in_caller else "plug-in processes"
        return "processes"

    def _run_locally(self, pending: deque[FitJob], later_job_count: int) -> None:
        """Run `pending` in this process, on all threads, until worker processes are faster."""
        while pending:
            process_count = self.processes or self._choose_process_count(
                len(pending) + later_job_count
            )
            count = min(process_count, len(pending))
            if count > 1:
                self._run_on_pool(self._get_pool("processes", count), pending)
                return
            start_time, start_cpu_time = time.perf_counter(), time.process_time()
            self._run_on_pool(self._get_pool("in process", 1), [pending.popleft()])
            seconds, cpu_seconds = (
                time.perf_counter() - start_time,
                time.process_time() - start_cpu_time,
            )
            self._serial_seconds.append(max(2 * seconds - cpu_seconds, 0))

    def _get_pool(self, pool_kind: PoolKind, count: int) -> Pool:
        """Return the pool of `pool_kind`, restarted only if `count` exceeds its capacity."""
        if (
            pool_kind == "processes"
            and pool_kind in self._pools
            and self._pools[pool_kind].capacity < count
        ):
            self._pools.pop(pool_kind).close()
        if pool_kind not in self._pools:
            self._pools[pool_kind] = self._create_pool(pool_kind, count)
        return self._pools[pool_kind]

    def _create_pool(self, pool_kind: PoolKind, count: int) -> Pool:
        if pool_kind == "in process":
            return InProcessPool(self.source)
        # A copy without the splits and transposed matrices that this process has cached.
        source = replace(self.source, network=replace(self.source.network))
        if self.scheduler:
            from hinexp.execution.cluster import ClusterPool

            return ClusterPool(source, self.scheduler)
        return ProcessPool(source, count)

    def _choose_process_count(self, remaining_job_count: int) -> int:
        """Choose a process count. Each costs a second, a copy of the network and up to 2 GB."""
        link_count = sum(relation.links.nnz for relation in self.source.network.relations.values())
        if link_count >= 3e6:
            return 1
        # The network's size predicts the time of most jobs, but not of iterative training.
        elapsed_seconds = sum(self._serial_seconds)
        remaining_seconds = (
            elapsed_seconds / max(len(self._serial_seconds), 1) * remaining_job_count
        )
        is_slow = min(elapsed_seconds, remaining_seconds) > MIN_SERIAL_SECONDS
        if "processes" in self._pools or link_count * remaining_job_count > 2e7 or is_slow:
            return max(int(min(get_thread_count(), 8, get_memory_limit() / 2**31)), 1)
        return 1

    def _run_on_pool(self, pool: Pool, jobs: Sequence[FitJob]) -> None:
        """Run `jobs` on `pool`. Rank jobs have priority, so that few states are in memory."""
        unfitted, unfinished, running_count = deque(jobs), set(jobs), 0
        fitted: dict[FitJob, SlicedJob] = {}
        while unfinished or running_count:
            capacity = pool.capacity
            workers_per_fit = math.ceil(capacity / max(len(unfinished), 1))
            while running_count < capacity:
                job: Job | None = pop_next_slice(fitted.values(), workers_per_fit)
                if job is None and not unfitted:
                    break
                job = job or unfitted.popleft()
                self._progress.update_job(job, 0)
                pool.submit(job)
                running_count += 1
            job, response = pool.wait_for_job(self._progress.update_job)
            running_count -= 1
            fit_job = get_fit_job(job)
            if fit_job not in unfinished:  # another of its slices has failed
                continue
            self._progress.update_job(job, 1)
            if isinstance(response, JobSuccess):
                _log_job(fit_job, response.result)
            if isinstance(response, JobSuccess) and job is fit_job and fit_job.stage != "all links":
                count = self._choose_slice_count(pool, len(unfinished))
                fitted[fit_job] = SlicedJob(fit_job, response, self.source, count)
            elif self._store_response(job, response, fitted):
                fitted.pop(fit_job, None)
                unfinished.remove(fit_job)
                self._progress.finish_job(fit_job)

    def _store_response(
        self, job: Job, response: JobSuccess | JobFailure, fitted: dict[FitJob, SlicedJob]
    ) -> bool:
        """Store a failure, a slice's rankings, or the state of a fit with nothing to rank.

        Returns:
            Whether that completes the fit job.
        """
        if isinstance(response, JobFailure):
            self.failures[get_fit_job(job).key] = response
        elif isinstance(job, RankJob):
            job_result = fitted[job.fit].add_result(job, response)
            if job_result is None:
                return False
            self.cache.put(job.fit, job_result)
        else:
            assert isinstance(response.result, FitResult)
            self.states[job.key] = response.result.state
        return True

    def _choose_slice_count(self, pool: Pool, unfinished: int) -> int:
        """Return the slice count: above 1 only for the last jobs, when workers would idle."""
        capacity = pool.capacity
        if not pool.splits_ranking or unfinished > capacity:
            return 1
        return math.ceil(SLICES_PER_WORKER * capacity / unfinished)


def _log_job(job: FitJob, result: FitResult | RankingResult) -> None:
    """Log the time that the worker measured for the fit or the ranking of `job`."""
    subject = f"{job.label} (seed {job.split_id.seed}, {job.stage})"
    if isinstance(result, FitResult):
        log_duration(f"fit {subject}", result.seconds)
    else:
        log_duration(f"rank {subject}", result.setup_seconds + result.score_seconds)
