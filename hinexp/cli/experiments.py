"""The commands `run`, `repeat`, `check` and `export`."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from hinexp.cli import options
from hinexp.cli.options import load_experiment_data, print_message
from hinexp.support.escape import escape_control_characters

if TYPE_CHECKING:
    from hinexp.results.results import Results

_VALUES_DIFFER_STATUS = 3


@click.command()
@options.config_options
@options.create_list_option("--only", "LABEL,...", "Run only the methods with these labels.")
@options.execution_options
@options.resume_option
@options.report_option
@click.option("--placebo", is_flag=True, help="Shuffle the targets: a negative control.")
def run(
    out: Path,
    jobs: int | None,
    scheduler: str | None,
    fresh: bool,
    resume: bool,
    report: bool,
    **config_options: Any,
) -> None:
    """Run an experiment and print its table.

    CONFIG is a YAML file, or the name of a bundled config.
    """
    data = load_experiment_data(**config_options)

    from hinexp.experiment.running import RunOptions, run_experiment
    from hinexp.reproduction.comparison import compare_with_published

    run_options = RunOptions(
        out, jobs, scheduler, fresh, report, compare_with_published, print_message, resume
    )
    _run_and_print(lambda: run_experiment(data, run_options))


@click.command()
@click.argument("directory", type=options.DIRECTORY)
@click.option(
    "--data",
    "data_directories",
    multiple=True,
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Search this directory for the input files. Repeatable. [.]",
)
@click.option("--allow-changed-data", is_flag=True, help="Run even if a file's hash differs.")
@options.offline_option
@options.changes_option
@options.output_option
@options.worker_options
@options.report_option
def repeat(
    directory: Path,
    out: Path,
    jobs: int | None,
    scheduler: str | None,
    report: bool,
    **repeat_options: Any,
) -> None:
    """Repeat the run in DIRECTORY, and compare the metric values.

    This executes the plug-in code that is stored in DIRECTORY.
    """
    from hinexp.experiment.repeating import RepeatOptions, compare_metric_values, repeat_run
    from hinexp.experiment.running import RunOptions
    from hinexp.results.results import Results

    original = Results.load(directory)
    run_options = RunOptions(out, jobs, scheduler, report=report, print_message=print_message)
    repeated = _run_and_print(
        lambda: repeat_run(original, RepeatOptions(**repeat_options), run_options)
    )
    comparison = compare_metric_values(original, repeated)
    print_message(comparison.message)
    if not comparison.is_identical:
        raise SystemExit(_VALUES_DIFFER_STATUS)


def _run_and_print(run_experiment: Callable[[], "Results"]) -> "Results":
    """Print the table that `run_experiment` returns, and exit if a method failed."""
    from hinexp.experiment.running import MethodsFailedError
    from hinexp.report.formats import format_terminal_table
    from hinexp.report.run_tables import build_breakdown_tables
    from hinexp.report.tables import build_results_table

    def print_results(results: "Results") -> None:
        click.echo(format_terminal_table(build_results_table(results)))
        for table in build_breakdown_tables(results, only="repeat"):
            click.echo(f"\n{format_terminal_table(table)}")
        print_message(f"Written to {results.folder}")

    try:
        results = run_experiment()
    except MethodsFailedError as error:
        if error.results:
            print_results(error.results)
        print_message(f"Error: {error}")
        raise SystemExit(2 if error.is_user_error else 1) from None
    print_results(results)
    return results


@click.command()
@options.config_options
def check(**config_options: Any) -> None:
    """Show the statistics of the data and the splits, without training."""
    data = load_experiment_data(**config_options)

    from hinexp.experiment.inspection import inspect_experiment
    from hinexp.report.dataset import build_data_tables, build_path_table
    from hinexp.report.formats import format_terminal_table
    from hinexp.report.tables import collect_run_notes, format_title
    from hinexp.support.escape import wrap_text

    skip_notes = data.config.get_installed_variants()[1]
    description, probes = inspect_experiment(data)
    tables = map(format_terminal_table, [*build_data_tables(description), build_path_table(probes)])
    notes = map(wrap_text, [*collect_run_notes(description), *skip_notes])
    click.echo("\n\n".join(filter(None, [wrap_text(format_title(description)), *tables, *notes])))


@click.command()
@options.config_options
@options.output_option
def export(out: Path, **config_options: Any) -> None:
    """Write the splits as CSV, for another tool to score."""
    data = load_experiment_data(**config_options)

    from hinexp.experiment.export import export_splits

    for directory in export_splits(data, out, print_message):
        click.echo(escape_control_characters(str(directory)))
