"""Options that several commands share."""

import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from hinexp.support.escape import escape_lines

if TYPE_CHECKING:
    from hinexp.experiment.data import ExperimentData

Decorator = Callable[[Any], Any]
DIRECTORY = click.Path(file_okay=False, path_type=Path)
FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


def _combine_decorators(*decorators: Decorator) -> Decorator:
    def decorate(command: Any) -> Any:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def create_list_option(name: str, metavar: str, help_text: str) -> Decorator:
    """Return a repeatable option `name` whose values are split at commas."""

    def split_at_commas(
        ctx: click.Context, option: click.Parameter, raw_values: Sequence[str]
    ) -> list[str]:
        return [piece for text in raw_values for piece in text.split(",")]

    return click.option(
        name, multiple=True, metavar=metavar, callback=split_at_commas, help=help_text
    )


offline_option = click.option("--offline", is_flag=True, help="Never download. [HINEXP_OFFLINE=1]")
changes_option = click.option(
    "--set", "changes", multiple=True, metavar="KEY=YAML", help="Override a config value."
)
data_options = _combine_decorators(
    click.option(
        "--data", type=DIRECTORY, help="The root of the named data sets. [HINEXP_DATA, or ./data]"
    ),
    offline_option,
)
config_options = _combine_decorators(click.argument("config"), changes_option, data_options)
output_option = click.option(
    "--out", type=DIRECTORY, default="results", help="The parent of each run's directory. [results]"
)
worker_options = _combine_decorators(
    click.option("--jobs", type=click.IntRange(1), help="Worker processes. [automatic]"),
    click.option("--scheduler", metavar="ADDRESS", help="Run the jobs on this Dask cluster."),
)
execution_options = _combine_decorators(
    output_option,
    worker_options,
    click.option("--fresh", is_flag=True, help="Ignore cached jobs."),
)
report_option = click.option(
    "--report/--no-report", default=True, help="Write report.html and the figures. [yes]"
)
resume_option = click.option(
    "--resume", is_flag=True, help="Reuse the plug-in jobs that an interrupted run finished."
)


def load_experiment_data(
    config: str,
    changes: Sequence[str],
    data: Path | None,
    offline: bool,
    only: Sequence[str] = (),
    placebo: bool = False,
) -> "ExperimentData":
    """Load `config` with the command's options. It is validated before the slow imports."""
    from hinexp.config.loading import load_config

    loaded_config = load_config(config, changes, only, placebo=placebo)

    from hinexp.experiment.data import ExperimentData

    return ExperimentData(loaded_config, data, offline)


def print_message(message: str) -> None:
    """Print `message` to standard error, escaping control characters from ids and labels."""
    click.echo(escape_lines(message), err=True)


def print_data(text: str) -> None:
    """Print `text` to standard output, escaping control characters only for a terminal."""
    sys.stdout.write(escape_lines(text) if sys.stdout.isatty() else text)
