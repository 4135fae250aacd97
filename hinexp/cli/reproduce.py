"""The command that reproduces the papers."""

from pathlib import Path
from typing import Any

import click

from hinexp.cli import options
from hinexp.cli.options import print_message


@click.command()
@options.create_list_option("--only", "CONFIG,...", "Run only these experiments.")
@options.data_options
@options.execution_options
@click.option(
    "--strict", is_flag=True, help="Fail on missing data even if no download was attempted."
)
def reproduce(
    only: list[str],
    data: Path | None,
    offline: bool,
    strict: bool,
    out: Path,
    **execution_options: Any,
) -> None:
    """Run both papers' experiments and evaluate their claims."""
    from hinexp.experiment.running import RunOptions
    from hinexp.experiment.suite import report_suite_errors
    from hinexp.report.formats import format_terminal_table
    from hinexp.reproduction import run_all

    reproduction = run_all.reproduce(
        RunOptions(out, **execution_options, print_message=print_message),
        data,
        offline,
        only,
        print_message,
    )
    click.echo("\n\n".join(map(format_terminal_table, reproduction.overview)))
    raise SystemExit(
        report_suite_errors(
            reproduction.errors, allow_missing_data=not strict, print_message=print_message
        )
    )
