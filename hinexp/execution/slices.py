"""Split a fit's queries into slices, and concatenate their rankings."""

import math
from collections import deque
from collections.abc import Iterable

from hinexp.evaluator.ranking import get_block_size
from hinexp.evaluator.rankings import Rankings
from hinexp.execution.cache import JobResult
from hinexp.execution.jobs import FitJob, JobSuccess, RankJob
from hinexp.splitter.source import SplitSource
from hinexp.support.dependencies import merge_file_states
from hinexp.trainer.fitting import FitResult, RankingResult
from hinexp.trainer.states import extract_learned_values


class SlicedJob:
    """A finished fit, and its pending, running and finished rank jobs."""

    def __init__(self, job: FitJob, response: JobSuccess, source: SplitSource, count: int) -> None:
        """Create `count` rank jobs for `job`, or fewer if there are few queries."""
        assert isinstance(response.result, FitResult)
        self._fit_result, self._dependencies = response.result, response.dependencies
        boundaries = _compute_slice_boundaries(source, job, count)
        self.pending = deque(
            RankJob(job, self._fit_result.state, start, stop, len(boundaries) + 1)
            for start, stop in zip([0, *boundaries], [*boundaries, None], strict=True)
        )
        self.running_count = 0
        self._results_by_start: dict[int, RankingResult] = {}

    def pop_slice(self) -> RankJob:
        """Return the next pending rank job, which then counts as running."""
        self.running_count += 1
        return self.pending.popleft()

    def add_result(self, job: RankJob, response: JobSuccess) -> JobResult | None:
        """Store the `response` of `job`, and return the combined result after the last slice."""
        assert isinstance(response.result, RankingResult)
        self.running_count -= 1
        self._results_by_start[job.start] = response.result
        self._dependencies = merge_file_states(self._dependencies, response.dependencies)
        if self.pending or self.running_count:
            return None
        slices = [self._results_by_start[start] for start in sorted(self._results_by_start)]
        return JobResult(
            rankings=Rankings.concatenate([result.rankings for result in slices]),
            learned=extract_learned_values(self._fit_result.state),
            notes=list(dict.fromkeys(note for result in slices for note in result.notes)),
            fit_seconds=self._fit_result.seconds + max(result.setup_seconds for result in slices),
            score_seconds=sum(result.score_seconds for result in slices),
            dependencies=self._dependencies,
        )


def pop_next_slice(fits: Iterable[SlicedJob], workers_per_fit: int) -> RankJob | None:
    """Return a pending slice of one of `fits`, or None.

    Building a scorer can be slow, so a fit runs on at most `workers_per_fit` workers.
    """
    for fit in fits:
        if fit.pending and fit.running_count < workers_per_fit:
            return fit.pop_slice()
    return None


def _compute_slice_boundaries(source: SplitSource, job: FitJob, count: int) -> list[int]:
    """Return the start index of each of `count` slices except the first.

    A slice consists of whole blocks, so the scorer gets the same blocks as on one machine.
    Otherwise a matrix product could round differently.
    """
    if count == 1:
        return []
    block_size = get_block_size(source.get_holdout(job.split_id, job.stage).links.shape[1])
    block_count = math.ceil(len(source.get_queries(job.split_id, job.stage)) / block_size)
    count = min(count, block_count)
    return [block_size * (number * block_count // count) for number in range(1, count)]
