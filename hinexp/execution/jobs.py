"""The two job types: a fit job returns a state, and a rank job the rankings of some queries.

A job is a pure function of its fields and a `SplitSource`, so it can run on any worker.
"""

import traceback
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from hinexp.loader.pairs import read_scores
from hinexp.methods.base import Method, State
from hinexp.methods.scores import build_score_state
from hinexp.settings.base import prefix_config_errors
from hinexp.splitter.source import SplitId, SplitSource, Stage
from hinexp.splitter.training import ProgressCallback
from hinexp.support.dependencies import get_process_dependencies, record_dependencies
from hinexp.support.errors import UserError
from hinexp.trainer.fitting import FitResult, Ranker, RankingResult, fit_method
from hinexp.trainer.states import UnserializableStateError


def get_score_file(method: Method, split_id: SplitId) -> Path | None:
    """Return the file with the scores of `method` on `split_id`, or None if it learns them."""
    return (
        split_id.format_file_name(method.serialize_config()["file"])
        if method.reads_score_file
        else None
    )


@dataclass(frozen=True, eq=False)
class FitJob:
    """One method with fixed hyperparameters on one split."""

    key: str
    """The cache key: equal for jobs that must give the same result."""
    label: str
    split_id: SplitId
    stage: Stage
    method: Method
    without: Sequence[str]
    has_class_object: bool
    """Whether the method is a class of the calling program, and is not imported by name."""

    def run(self, source: SplitSource, on_progress: ProgressCallback) -> FitResult:
        """Fit on the training data from `source`, and pass the progress to `on_progress`."""
        score_file = get_score_file(self.method, self.split_id)
        if score_file and self.stage == "test":
            return FitResult(self._read_scores(score_file, source), seconds=0)
        training = source.get_training(self.split_id, self.stage)
        return fit_method(self.method, training, self.split_id.seed, self.without, on_progress)

    def _read_scores(self, path: Path, source: SplitSource) -> State:
        rows, named_splits = read_scores(path, source.network, source.task.step)
        with prefix_config_errors(str(path)):
            return build_score_state(
                rows, named_splits, source.get_holdout(self.split_id, self.stage)
            )


@dataclass(frozen=True, eq=False)
class RankJob:
    """One of `count` slices of the queries, ranked with the state of a fit."""

    fit: FitJob
    state: State
    start: int = 0
    stop: int | None = None
    """The slice, as indices into the evaluated queries."""
    count: int = 1
    rankers: list[Ranker] = field(default_factory=list)
    """Holds the ranker once it is built. A copy of this job for another slice shares it."""

    def run(self, source: SplitSource, on_progress: ProgressCallback) -> RankingResult:
        """Rank the slice's queries from `source`, and pass the progress to `on_progress`."""
        job = self.fit
        if not self.rankers:
            holdout, seed = source.get_holdout(job.split_id, job.stage), job.split_id.seed
            self.rankers.append(Ranker(job.method, self.state, holdout, seed, job.without))
        queries = source.get_queries(job.split_id, job.stage)[self.start : self.stop]
        return self.rankers[0](queries, on_progress)


Job = FitJob | RankJob


def get_fit_job(job: Job) -> FitJob:
    """Return `job` if it is a fit job, else the fit job that it belongs to."""
    return job.fit if isinstance(job, RankJob) else job


Dependencies = Mapping[str, str]
"""The state of each file that a job passed to `depends_on`."""


class JobSuccess(NamedTuple):
    result: FitResult | RankingResult
    dependencies: Dependencies


class JobFailure(NamedTuple):
    message: str
    is_user_error: bool = False
    """Whether a hyperparameter or a file is at fault, and not the method's code."""


def run_job(
    job: Job, source: SplitSource, on_progress: ProgressCallback
) -> JobSuccess | JobFailure:
    """Run `job` on `source`. An exception becomes a `JobFailure`, so that other jobs continue."""
    try:
        with record_dependencies() as file_states:
            result = job.run(source, on_progress)
    except UserError as error:
        return JobFailure(str(error), is_user_error=True)
    except UnserializableStateError as error:
        return JobFailure(str(error))
    except (Exception, SystemExit) as error:
        return JobFailure(_describe_exception(error))
    if get_fit_job(job).method.list_plugins():
        file_states |= get_process_dependencies()
    return JobSuccess(result, file_states)


def _describe_exception(error: BaseException) -> str:
    """Format `error` with its innermost traceback frame outside installed libraries."""
    frames = traceback.extract_tb(error.__traceback__)
    outside_libraries = [frame for frame in frames if "-packages" not in frame.filename]
    innermost = (outside_libraries or frames)[-1]
    location = f"{Path(innermost.filename).name}, line {innermost.lineno}"
    return f"{type(error).__name__}: {error} ({location})"
