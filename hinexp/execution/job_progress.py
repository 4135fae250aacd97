"""Track the progress of a runner's jobs."""

from hinexp.execution.jobs import FitJob, Job, RankJob, get_fit_job
from hinexp.execution.progress import ProgressReporter
from hinexp.support.escape import escape_control_characters


class JobProgress:
    """The completed fraction of a runner's jobs, over all rounds."""

    def __init__(self) -> None:
        self._submitted_count = self._later_count = 0
        self._finished: set[str] = set()
        self._running: dict[FitJob, dict[Job, float]] = {}
        self._reporter: ProgressReporter | None = None

    def add_jobs(self, job_count: int, later_job_count: int) -> None:
        """Add `job_count` jobs for this round, and expect `later_job_count` in later rounds."""
        self._submitted_count, self._later_count = (
            self._submitted_count + job_count,
            later_job_count,
        )

    def update_job(self, job: Job, fraction: float) -> None:
        """Record the completed `fraction` of `job`. A fit counts half, and its slices half."""
        if get_fit_job(job).key in self._finished:  # another of its slices has failed
            return
        slice_count = job.count if isinstance(job, RankJob) else 1
        self._running.setdefault(get_fit_job(job), {})[job] = fraction / slice_count / 2
        self._report_progress(get_fit_job(job))

    def finish_job(self, job: FitJob) -> None:
        """Count `job` and all its slices as complete."""
        self._running.pop(job, None)
        self._finished.add(job.key)
        self._report_progress(job)

    def close(self) -> None:
        """Stop reporting."""
        if self._reporter:
            self._reporter.close()
            self._reporter = None

    def _report_progress(self, job: FitJob) -> None:
        self._reporter = self._reporter or ProgressReporter()
        total = self._submitted_count + self._later_count
        partial_count = sum(sum(parts.values()) for parts in self._running.values())
        task = f"{escape_control_characters(job.label)}, seed {job.split_id.seed}"
        self._reporter.update(
            (len(self._finished) + partial_count) / total, f"{total:,} jobs", task
        )
