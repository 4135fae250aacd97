"""Run a suite of experiments, in which an error in one does not stop the others."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

from hinexp.config.loading import Config
from hinexp.experiment.running import MethodsFailedError
from hinexp.loader.download import DownloadError
from hinexp.loader.store import get_data_directory
from hinexp.support.errors import MissingDataError, UserError

ResultT = TypeVar("ResultT")


class ErrorKind(Enum):
    """The reason why an experiment is incomplete."""

    METHOD_FAILED = auto()
    INVALID_INPUT = auto()
    DOWNLOAD_FAILED = auto()
    DATA_MISSING = auto()
    """No download was attempted: downloads are disabled, or the file has no known URL."""


class ExperimentError(NamedTuple):
    """An error of one experiment, in a form that can be published."""

    kind: ErrorKind
    message: str
    """The exception's message, without the local path of the data directory."""

    @property
    def is_missing_data(self) -> bool:
        """Whether the experiment was not run for lack of data."""
        return self.kind in (ErrorKind.DOWNLOAD_FAILED, ErrorKind.DATA_MISSING)

    @property
    def status(self) -> str:
        """The message, prefixed with "Not run" or "Failed"."""
        return f"{'Not run' if self.is_missing_data else 'Failed'}: {self.message}"


@dataclass
class SuiteExperiment(Generic[ResultT]):
    """One experiment of a suite, with its result and its errors."""

    config: Config
    data_directory: Path | None
    print_message: Callable[[str], None]
    result: ResultT | None = None
    errors: list[ExperimentError] = field(default_factory=list)

    def record_error(self, error: MethodsFailedError | UserError) -> None:
        """Print `error` in full, and append it to `errors` with the data directory redacted."""
        unredacted = ExperimentError(_classify_error(error), str(error))
        self.print_message(f"  {unredacted.status}")
        dataset = self.config.experiment.dataset
        message = unredacted.message
        if dataset.name:
            directory = get_data_directory(dataset, self.data_directory)
            message = message.replace(str(directory), f"data/{dataset.name}")
        self.errors.append(unredacted._replace(message=message))


def run_experiment_suite(
    configs: Mapping[str, Config],
    run_one: Callable[[SuiteExperiment[ResultT]], ResultT | None],
    data_directory: Path | None,
    print_message: Callable[[str], None],
) -> dict[str, SuiteExperiment[ResultT]]:
    """Run the experiments in order, and record the errors of each.

    Args:
        configs: The config of each experiment, by its name.
        run_one: Runs one experiment and returns its result. It may raise `MethodsFailedError` or
            `UserError`, or pass one to `record_error` and continue with a partial result.
        data_directory: The root directory of the named data sets, or None for the default.
        print_message: Receives progress and error messages.

    Returns:
        Each experiment by its name. Its `result` is None if `run_one` raised an error.
    """
    experiments = {}
    for number, (name, config) in enumerate(configs.items(), 1):
        print_message(f"[{number}/{len(configs)}] {name}")
        experiment = SuiteExperiment[ResultT](config, data_directory, print_message)
        try:
            experiment.result = run_one(experiment)
        except (MethodsFailedError, UserError) as error:
            experiment.record_error(error)
        experiments[name] = experiment
    return experiments


def report_suite_errors(
    errors: Mapping[str, Collection[ExperimentError]],
    allow_missing_data: bool,
    print_message: Callable[[str], None],
) -> int:
    """Print one line for each kind of error in a suite, and return the exit status.

    Args:
        errors: The errors of each experiment, by its name.
        allow_missing_data: Whether to ignore missing data that no download was attempted for.
        print_message: Receives the lines.

    Returns:
        1 if an experiment failed, else 2 if a download failed or data is missing, else 0.
    """
    categories = [
        ({ErrorKind.METHOD_FAILED, ErrorKind.INVALID_INPUT}, "these experiments failed:", 1),
        ({ErrorKind.DOWNLOAD_FAILED}, "the download failed for", 2),
    ]
    if not allow_missing_data:
        categories.append(({ErrorKind.DATA_MISSING}, "data is missing for", 2))
    exit_status = 0
    for kinds, description, status in categories:
        names = [name for name in errors if any(error.kind in kinds for error in errors[name])]
        if names:
            print_message(f"Error: {description} {', '.join(names)}.")
            exit_status = exit_status or status
    return exit_status


def _classify_error(error: MethodsFailedError | UserError) -> ErrorKind:
    """Return the kind of `error`."""
    match error:
        case MethodsFailedError():
            return ErrorKind.METHOD_FAILED
        case DownloadError():
            return ErrorKind.DOWNLOAD_FAILED
        case MissingDataError():
            return ErrorKind.DATA_MISSING
        case _:
            return ErrorKind.INVALID_INPUT
