"""The `table` command, which builds a table from stored results."""

from pathlib import Path
from typing import Any

import click

from hinexp.cli import options
from hinexp.cli.options import print_data


@click.command("table")
@click.argument("results", nargs=-1, required=True, type=options.DIRECTORY)
@click.option(
    "--format", type=click.Choice(["markdown", "latex", "csv", "text"]), default="markdown"
)
@click.option("--rows", multiple=True, metavar="LABEL,...", help="The methods, in order. [all]")
@options.create_list_option(
    "--metrics", "METRIC,...", "The columns of each run. [all common metrics]"
)
@click.option(
    "--by",
    type=click.Choice(["degree", "popularity", "repeat", "train_share"]),
    help="A column for each group of queries, targets or links, or each point of a learning curve.",
)
@click.option("--train-share", type=float, help="Only this training fraction of a learning curve.")
@click.option(
    "--rename", nargs=2, multiple=True, metavar="OLD NEW", help="A method, metric, run or section."
)
@click.option("--compare-to", metavar="LABEL", help="Test against this method. [as the run did]")
@click.option("--improvement", metavar="LABEL", help="Add this method's gain over the best other.")
@click.option("--caption", help="Caveats, such as synthetic data, are added to it.")
@click.option("--label", help="LaTeX's label, such as tab:main.")
@click.option(
    "--width", type=click.Choice(["column", "page"]), help="For LaTeX. [the first that fits]"
)
@click.option("--digits", type=int, default=4, help="Decimal places. [4]")
@click.option(
    "--notes/--no-notes", default=True, help="Selected hyperparameters and the run's notes. [yes]"
)
@click.option("--std", is_flag=True, help="Print mean ± standard deviation over the splits.")
@click.option("--raw-latex", is_flag=True, help="Do not escape LaTeX in labels and the caption.")
def print_table(
    results: tuple[Path, ...], rename: tuple[tuple[str, str], ...], **choices: Any
) -> None:
    """Print a table from the RESULTS directories of one or more runs."""
    from hinexp.report import api

    print_data(api.table(results, rename=dict(rename), **choices))
