"""The command that runs the public benchmarks."""

from pathlib import Path
from typing import Any

import click

from hinexp.cli import options
from hinexp.cli.options import print_message


@click.command()
@click.option(
    "--method",
    "methods",
    multiple=True,
    metavar="MODULE:CLASS",
    help="Add a method to every benchmark. Also takes 'Label: {method: ..., search: ...}'.",
)
@options.create_list_option("--only", "CONFIG,...", "Run only these benchmarks.")
@options.create_list_option("--rows", "LABEL,...", "Run only the methods with these labels.")
@click.option(
    "--set", "overrides", multiple=True, metavar="KEY=YAML", help="Override a key of every config."
)
@click.option("--slow", is_flag=True, help="Run BPR, LightGCN and SimGCL on large data sets too.")
@options.data_options
@options.execution_options
@options.resume_option
@click.option("--placebo", is_flag=True, help="Shuffle the targets: a negative control.")
def leaderboard(
    methods: tuple[str, ...],
    only: list[str],
    rows: list[str],
    overrides: tuple[str, ...],
    slow: bool,
    data: Path | None,
    offline: bool,
    placebo: bool,
    out: Path,
    **execution_options: Any,
) -> None:
    """Run ten public benchmarks against their best published results."""
    from hinexp.experiment.running import RunOptions
    from hinexp.experiment.suite import report_suite_errors
    from hinexp.leaderboard.output import run_leaderboard
    from hinexp.leaderboard.page import build_overview
    from hinexp.leaderboard.plan import LeaderboardPlan, parse_method_options
    from hinexp.report.formats import format_terminal_table
    from hinexp.report.table_model import ReportTable
    from hinexp.support.escape import wrap_text

    plan = LeaderboardPlan(
        benchmark_names=only,
        method_labels=rows,
        added_methods=parse_method_options(methods),
        overrides=overrides,
        include_slow_baselines=slow,
        placebo=placebo,
        data_directory=data,
        offline=offline,
    )
    results, page_path = run_leaderboard(
        plan, out, RunOptions(**execution_options, print_message=print_message)
    )
    for block in build_overview(results):
        if isinstance(block, ReportTable):
            click.echo(f"{format_terminal_table(block)}\n")
        elif isinstance(block, str):
            click.echo(f"{wrap_text(block)}\n")
    print_message(f"Written to {page_path}")
    errors = {result.name: result.errors for result in results}
    raise SystemExit(
        report_suite_errors(errors, allow_missing_data=False, print_message=print_message)
    )
