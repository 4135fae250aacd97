"""Run an experiment, and write its results."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from hinexp.execution.cache import JobCache
from hinexp.execution.checkpoints import open_checkpoint
from hinexp.execution.jobs import JobFailure
from hinexp.execution.runner import JobRunner
from hinexp.execution.versions import get_library_versions, hash_package_source
from hinexp.experiment.collecting import collect_results
from hinexp.experiment.data import ExperimentData
from hinexp.experiment.description import describe_experiment
from hinexp.experiment.inspection import check_for_leaks
from hinexp.experiment.output import find_output_directory, write_output
from hinexp.experiment.placebo import add_verdict, build_placebo_variants
from hinexp.experiment.search import search_and_fit
from hinexp.experiment.snapshot.record import SNAPSHOT_DIRECTORY
from hinexp.experiment.snapshot.writing import build_snapshot_files
from hinexp.graph.matrices import compute_digest
from hinexp.report.files import REPORT_FILES, render_report_files
from hinexp.report.page import Block
from hinexp.results.results import Results, load_manifest
from hinexp.support.errors import UserError, require_extra
from hinexp.support.output_directory import FileContents, OutputManifest
from hinexp.support.timing import log_stage


@dataclass(frozen=True)
class RunOptions:
    """Execution and output options. None of them changes a metric value."""

    output_root: Path | None = None
    jobs: int | None = 1
    scheduler: str | None = None
    fresh: bool = False
    report: bool = True
    comparison: Callable[[Results], Sequence[Block]] = lambda results: ()
    """Builds the report's comparison with published results."""
    print_message: Callable[[str], None] = lambda message: None
    """Receives status messages."""
    resume: bool = False
    """Whether to reuse the plug-in jobs that an interrupted run of this config finished."""


class MethodsFailedError(RuntimeError):
    """Some methods failed. `results` holds those that finished, if any."""

    def __init__(self, failures: dict[str, JobFailure], results: Results | None) -> None:
        lines = (f"{label} failed: {failure.message}" for label, failure in failures.items())
        super().__init__("\n".join(lines))
        self.results = results
        self.is_user_error = all(failure.is_user_error for failure in failures.values())


def compute_run_key(data: ExperimentData) -> str:
    """Hash the inputs of `data`. Equal keys mean equal results, unless there is a plug-in."""
    config = data.config
    labels = [variant.label for variant in config.get_installed_variants()[0]]
    inputs = [config.experiment.to_config(), labels, config.placebo, data.inputs]
    return compute_digest(
        json.dumps([inputs, get_library_versions()], default=str), hash_package_source()
    )[:16]


def run_experiment(data: ExperimentData, options: RunOptions) -> Results:
    """Split, search, fit and evaluate, and write the results if `options.output_root` is set.

    Args:
        data: The config and its data.
        options: Execution and output options.

    Returns:
        The metric values and the manifest.

    Raises:
        MethodsFailedError: If a method failed. The results of the others are still written.
    """
    config, experiment = data.config, data.config.experiment
    if not experiment.methods:
        raise UserError(
            "methods: there are none. Under extends, a file with `methods: null` removes those of "
            "the files before it."
        )
    variants, skip_notes = config.get_installed_variants()
    if not variants:
        raise UserError(skip_notes[0])
    if config.placebo:
        variants = build_placebo_variants(variants)
    if options.scheduler:
        require_extra("dask")
    description = describe_experiment(data)
    description["notes"] += [*check_for_leaks(data), *skip_notes]
    snapshot = build_snapshot_files(data) if options.output_root else {}

    with _open_cache(data, options) as cache:
        with closing(JobRunner(data.source, cache, options.jobs, options.scheduler)) as runner:
            search_results = search_and_fit(
                experiment,
                variants,
                experiment.split_ids,
                runner,
                search_stage="validation",
                final_stage="test",
            )
        if options.output_root:
            options.print_message(f"Reused {runner.reused_count:,} of {runner.job_count:,} jobs.")

        results = None
        if finished_variants := [
            variant for variant in variants if variant.label not in search_results.failures
        ]:
            results = collect_results(
                data, description, compute_run_key(data), finished_variants, search_results, cache
            )
            if config.placebo:
                add_verdict(results)
            if options.output_root:
                results.folder = _write_results(
                    data, results, snapshot, options.output_root, options
                )
    if search_results.failures or results is None:
        raise MethodsFailedError(search_results.failures, results)
    return results


@contextmanager
def _open_cache(data: ExperimentData, options: RunOptions) -> Iterator[JobCache]:
    """Open the job cache. The run counts as interrupted unless the block ends normally."""
    if not options.output_root:
        yield JobCache(None)
        return
    config, directory = data.config, options.output_root / ".jobs"
    identity = str(config.path.resolve()) if config.path else config.experiment.to_config()
    config_id = compute_digest(json.dumps([identity, config.directory_name], default=str))[:16]
    with open_checkpoint(directory / "checkpoints", config_id, options.resume) as checkpoint:
        yield JobCache(directory, checkpoint, options.fresh, uses_cluster=bool(options.scheduler))


@log_stage("write the results")
def _write_results(
    data: ExperimentData,
    results: Results,
    snapshot: FileContents,
    output_root: Path,
    options: RunOptions,
) -> Path:
    name, failed_labels = data.config.directory_name, set(results.manifest["failed"])
    earlier_directory = find_output_directory(data, output_root, name) if failed_labels else None
    with suppress(UserError):
        if earlier_directory and failed_labels & load_manifest(earlier_directory)["rows"].keys():
            name += "+incomplete"  # preserves the earlier metric values of the failed methods
    comparison = options.comparison(results) if options.report else ()
    report_files = render_report_files(results, options.report, comparison)
    contents = {**snapshot, **report_files, **results.serialize_files()}
    outdated = list(REPORT_FILES)
    if directory := find_output_directory(data, output_root, name):
        generated = OutputManifest.read(directory).files
        outdated += [path for path in generated if path.startswith(f"{SNAPSHOT_DIRECTORY}/")]
    return write_output(data, output_root, name, contents, outdated, options.print_message)
