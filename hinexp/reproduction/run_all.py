"""Runs every experiment of the plan whose data is available, and writes the pages."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from hinexp.config.bundled import list_bundled_configs
from hinexp.config.loading import Config, load_config
from hinexp.experiment.data import ExperimentData
from hinexp.experiment.output import find_output_directory
from hinexp.experiment.running import RunOptions, compute_run_key, run_experiment
from hinexp.experiment.suite import ExperimentError, SuiteExperiment, run_experiment_suite
from hinexp.report.table_model import ReportTable
from hinexp.reproduction.comparison import compare_with_published
from hinexp.reproduction.diagnosis_runs import (
    DiagnosisRun,
    compute_diagnosis_run,
    compute_diagnosis_run_key,
    load_diagnosis_run,
    save_diagnosis_run,
)
from hinexp.reproduction.document import build_document
from hinexp.reproduction.page_files import get_page_output, write_pages
from hinexp.reproduction.sources import Runs, get_plan, group_tables_by_task
from hinexp.results.results import Results
from hinexp.support.errors import MissingDataError, UserError, build_unknown_name_error


@dataclass(frozen=True)
class ReproductionResult:
    overview: list[ReportTable]
    """The verdicts, for the terminal."""
    errors: dict[str, list[ExperimentError]]
    """The errors of each experiment that was attempted, by its name."""


def reproduce(
    options: RunOptions,
    data_directory: Path | None,
    offline: bool,
    only: Sequence[str],
    print_message: Callable[[str], None],
) -> ReproductionResult:
    """Run the papers' experiments, and write the pages for all that have results.

    Args:
        options: How to run. The output directory defaults to `results`.
        data_directory: The root directory of the named data sets, or None for the default.
        offline: Whether downloads are disabled.
        only: The experiments to run, or empty for all. The others use stored results.
        print_message: Receives progress and error messages.

    Raises:
        UserError: If `only` has an unknown name, or a page would replace a user's file.
    """
    names, output_directory = get_plan()["experiments"], options.output_root or Path("results")
    for name in only:
        if name not in names:
            raise build_unknown_name_error("experiment", name, names)
    get_page_output(output_directory).validate_ownership()
    options = replace(options, output_root=output_directory, comparison=compare_with_published)
    variants, stored_results = {}, {}
    for name in names:
        official, *substitutes = load_config_variants(name)
        variants[name] = [ExperimentData(official, data_directory, offline)]
        variants[name] += [ExperimentData(config, data_directory, True) for config in substitutes]
        stored_results[name] = [
            _load_stored_results(data, output_directory) for data in variants[name]
        ]

    def run_suite_experiment(experiment: SuiteExperiment[Results]) -> Results | None:
        name = experiment.config.name
        return _run_first_available(experiment, variants[name], stored_results[name], options)

    configs = {name: variants[name][0].config for name in names if not only or name in only}
    experiments = run_experiment_suite(configs, run_suite_experiment, data_directory, print_message)
    runs, statuses = {}, {}
    for name in names:
        results, status = _select_results(name, experiments.get(name), stored_results[name])
        if results:
            runs[name] = results
        if status:
            statuses[name] = status
    current = {name: variants[name][0] for name in experiments if experiments[name].result}
    cache_directory = output_directory / ".jobs" / "diagnosis"
    diagnosis_runs = _collect_diagnosis_runs(
        runs, current, cache_directory, options.fresh, print_message
    )
    document = build_document(runs, diagnosis_runs, statuses)
    write_pages(output_directory, document.pages, runs, print_message)
    errors = {name: experiment.errors for name, experiment in experiments.items()}
    return ReproductionResult(document.overview, errors)


def load_config_variants(name: str) -> list[Config]:
    """Load the bundled config `name`, and the same on its substitute file if it has one."""
    official = load_config(list_bundled_configs()[name])
    substitute = get_plan()["substitutes"].get(name)
    if not substitute:
        return [official]
    override = f"schema.relations.{official.experiment.task.relation}.file={substitute['file']}"
    return [official, load_config(list_bundled_configs()[name], [override])]


def _run_first_available(
    experiment: SuiteExperiment[Results],
    variants: Sequence[ExperimentData],
    stored_results: Sequence[Results | None],
    options: RunOptions,
) -> Results | None:
    """Run the official one of `variants` or, if its data is missing, the substitute."""
    try:
        return _reuse_or_run(variants[0], stored_results[0], options)
    except MissingDataError as error:
        experiment.record_error(error)
    # Stored results on the official data take precedence over results on substitute data.
    if len(variants) > 1 and not stored_results[0]:
        with suppress(MissingDataError):
            return _reuse_or_run(variants[1], stored_results[1], options)
    return None


def _select_results(
    name: str, experiment: SuiteExperiment[Results] | None, stored_results: Sequence[Results | None]
) -> tuple[Results | None, str]:
    """Return the results of `experiment`, or else from `stored_results`, and a status."""
    current = experiment.result if experiment else None
    errors = experiment.errors if experiment else []
    results = current or next(filter(None, stored_results), None)
    if results is None:
        return None, " ".join(error.status for error in errors) or "Not run."
    sentences = [] if current else ["The results are from a previous run."]
    if results.manifest["changes"]:
        description = get_plan()["substitutes"][name]["description"]
        sentences.append(f"The run on the full data is pending. These results use {description}.")
    sentences += [f"Reason: {error.message}" for error in errors]
    return results, " ".join(sentences)


def _collect_diagnosis_runs(
    runs: Runs,
    current: Mapping[str, ExperimentData],
    cache_directory: Path,
    fresh: bool,
    print_message: Callable[[str], None],
) -> dict[str, DiagnosisRun]:
    """Load the diagnosis run of each real Meetup run, or compute it if the run is in `current`.

    Any other run may come from other code or data, so its weights cannot be reused.
    """
    diagnosis_runs = {}
    names_by_task = [tables[0]["other_crawls"] for tables in group_tables_by_task().values()]
    for pair in zip(*names_by_task, strict=True):
        for name, other_name in (pair, reversed(pair)):
            if name not in runs:
                continue
            path, other_task = cache_directory / f"{name}.json", runs.get(other_name)
            diagnosis_run = load_diagnosis_run(
                path, compute_diagnosis_run_key(runs[name], other_task)
            )
            if name in current and (fresh or diagnosis_run is None):
                print_message(f"[diagnosis] {name}")
                diagnosis_run = compute_diagnosis_run(current[name], runs[name], other_task)
                save_diagnosis_run(path, diagnosis_run)
            if diagnosis_run:
                diagnosis_runs[name] = diagnosis_run
    return diagnosis_runs


def _load_stored_results(data: ExperimentData, output_directory: Path) -> Results | None:
    """Return the stored results of `data`, if they have all methods and per-query values."""
    directory = find_output_directory(data, output_directory, data.config.directory_name)
    try:
        results = Results.load(directory) if directory else None
    except UserError:
        return None
    return results if results and results.details and not results.manifest["failed"] else None


def _reuse_or_run(data: ExperimentData, stored: Results | None, options: RunOptions) -> Results:
    """Return the results `stored` if they are up to date, or else run the experiment."""
    key = compute_run_key(data)
    results_directory = stored.folder if stored else None
    if stored and results_directory and not options.fresh:
        has_report = (results_directory / "report.html").exists()
        if has_report and stored.manifest["key"] == key:
            return stored
    return run_experiment(data, options)
