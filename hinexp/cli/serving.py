"""The commands that fit a model and recommend with it."""

import sys
from collections import defaultdict
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path
from typing import Any

import click

from hinexp.cli import options
from hinexp.cli.options import load_experiment_data, print_data, print_message
from hinexp.support.errors import UserError
from hinexp.support.escape import escape_control_characters


@click.command()
@options.config_options
@click.argument("label")
@click.option(
    "--out", required=True, type=click.Path(dir_okay=False, path_type=Path), help="The model file."
)
def fit(label: str, out: Path, **config_options: Any) -> None:
    """Train the method LABEL on all links, and save it."""
    data = load_experiment_data(**config_options)

    from hinexp.experiment.api import fit_model
    from hinexp.experiment.running import MethodsFailedError
    from hinexp.models.files import validate_model_path

    validate_model_path(out)
    try:
        model, notes = fit_model(data, label)
    except MethodsFailedError as error:
        print_message(f"Error: {error}")
        raise SystemExit(1) from None
    model.save(out)
    print_message("\n".join([*notes, f"Saved {label} to {out}"]))


@click.command()
@click.argument("model", type=options.FILE)
@click.argument("ids", nargs=-1, metavar="[ID]...")
@click.option(
    "-k", type=click.IntRange(1), default=10, help="The number of targets per query. [10]"
)
@click.option("--all", "all_queries", is_flag=True, help="Recommend for every query.")
@click.option(
    "--from", "nodes", multiple=True, metavar="TYPE=ID", help="Add this node to a multi-node query."
)
@click.option("--explain", is_flag=True, help="Show the meta-paths behind each target.")
@click.option("--format", "output_format", type=click.Choice(["table", "csv"]), default="table")
@click.option("--allow-plugin", is_flag=True, help="Import the plug-in that the model names.")
def recommend(
    model: Path,
    ids: tuple[str, ...],
    k: int,
    all_queries: bool,
    nodes: tuple[str, ...],
    explain: bool,
    output_format: str,
    allow_plugin: bool,
) -> None:
    """Rank unseen targets with a saved model."""
    if bool(ids) + all_queries + bool(nodes) != 1:
        raise UserError("give either ids, or --all, or --from TYPE=ID.")
    query = defaultdict(list)
    for node_type, equals, node in (argument.partition("=") for argument in nodes):
        if not equals:
            raise UserError(f"--from takes TYPE=ID, not '{node_type}'.")
        query[node_type].append(node)

    from hinexp.execution.progress import ProgressReporter
    from hinexp.models.model import load_model
    from hinexp.models.text import format_recommendations
    from hinexp.results.csv_files import format_csv
    from hinexp.support.timing import log_stage

    loaded_model = load_model(model, allow_plugin)
    fallback_count = 0
    with (
        closing(ProgressReporter(show_bar=not sys.stdout.isatty())) as reporter,
        log_stage("recommend"),
    ):

        def report_progress(fraction: float) -> None:
            reporter.update(fraction, "the recommendations", escape_control_characters(model.name))

        report_progress(0)
        frames: Iterable[Any]
        if query:
            frames = [loaded_model.recommend_from(query, k, explain)]
        else:
            frames = loaded_model.iterate_recommendations(ids or None, k, explain, report_progress)
        for index, frame in enumerate(frames):
            if loaded_model.synthetic:
                frame.insert(frame.columns.get_loc("fallback"), "note", "synthetic data")
            fallback_count += frame["fallback"].sum()
            print_data(
                format_csv(frame, header=index == 0)
                if output_format == "csv"
                else format_recommendations(frame)
            )
    if fallback_count:
        print_message(
            f"Recommendations marked as a fallback: {fallback_count:,}. The method has no evidence "
            "for them, so they are in order of popularity."
        )
    for note in loaded_model.get_notes():
        print_message(note)
