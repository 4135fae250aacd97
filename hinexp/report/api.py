"""`hinexp table`, for the command line and for Python programs."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from hinexp.report.formats import format_csv_table, format_markdown_table, format_terminal_table
from hinexp.report.latex import format_latex_table
from hinexp.report.table_options import TableOptions
from hinexp.report.tables import build_comparison_table
from hinexp.results.comparisons import get_curve_labels
from hinexp.results.results import Results
from hinexp.support.errors import UserError, build_unknown_name_error
from hinexp.support.labels import split_labels

Run = Results | str | Path
_FORMATS = ("markdown", "latex", "csv", "text")
_MAX_DIGITS = 8


def table(
    runs: Run | Sequence[Run] | Mapping[str, Run],
    format: str = "markdown",
    *,
    rows: Sequence[str] = (),
    metrics: Sequence[str] = (),
    by: str | None = None,
    train_share: float | None = None,
    rename: Mapping[str, str] | None = None,
    compare_to: str | None = None,
    improvement: str | None = None,
    caption: str | None = None,
    label: str | None = None,
    width: str | None = None,
    digits: int = 4,
    notes: bool = True,
    std: bool = False,
    raw_latex: bool = False,
) -> str:
    """Format the metric values of one run, or of several side by side, as a table.

    Args:
        runs: `Results` or results directories. A mapping names them.
        format: "markdown", "latex", "csv" or "text".
        rows: The methods to show, in order. By default all.
        metrics: The metrics to show, in order. By default those that all runs have.
        by: Split each metric's column by "degree", "popularity", "repeat" or "train_share".
        train_share: Show only this training fraction of a learning curve.
        rename: Display names for methods, sweeps, sections, metrics and runs.
        compare_to: The reference method of the significance tests.
        improvement: The method whose relative gain over the best other is added as a row.
        caption: Replaces the title. The caveats of the runs are appended.
        label: The LaTeX label.
        width: "column" or "page", for LaTeX. By default, the first that fits.
        digits: The number of decimals.
        notes: If false, keep only the protocol and the notes that explain the cells.
        std: Print the mean ± the standard deviation over the seeds and folds.
        raw_latex: Do not escape `caption`, the values of `rename`, and the method labels that
            contain a dollar sign or a backslash.

    Raises:
        UserError: If a name is unknown, or an option does not apply to the runs or the format.
    """
    if format not in _FORMATS:
        raise build_unknown_name_error("format", format, _FORMATS)
    if format != "latex" and (label or width or raw_latex):
        raise UserError(
            f"label, width and raw_latex are for the format latex, but format is '{format}'."
        )
    if not isinstance(digits, int) or not 0 <= digits <= _MAX_DIGITS:
        raise UserError(f"digits must be an integer from 0 to {_MAX_DIGITS}, got {digits!r}.")
    named_runs = _load_named_runs(runs)
    if compare_to is not None:
        named_runs = {name: run.retest_against(compare_to) for name, run in named_runs.items()}
    options = TableOptions(
        rows=split_method_names(rows, named_runs),
        metrics=_split_names(metrics, ()),
        by=by,
        train_share=train_share,
        rename=rename or {},
        improvement=improvement,
        caption=caption,
        digits=digits,
        notes=notes,
        advice=format != "latex",
        std=std,
        name_runs=format == "csv",  # which has no title to carry the name and the caveats
    )
    report_table = build_comparison_table(named_runs, options)
    if format == "latex":
        raw_texts = _list_raw_texts(named_runs, options) if raw_latex else []
        return format_latex_table(report_table, label, width, raw_texts)
    if format == "csv":
        return format_csv_table(report_table, std)
    return (
        format_markdown_table(report_table)
        if format == "markdown"
        else format_terminal_table(report_table) + "\n"
    )


def _list_raw_texts(runs: Mapping[str, Results], options: TableOptions) -> list[str]:
    """Return the caption and new names of `options`, and the labels in `runs` that look like LaTeX.

    Other labels, such as `item_cf`, would not compile unescaped.
    """
    labels = {
        variant["sweep_of"] for run in runs.values() for variant in run.manifest["rows"].values()
    }
    latex_labels = [label for label in labels if "$" in label or "\\" in label]
    return [(options.caption or "").rstrip(". "), *options.rename.values(), *latex_labels]


def _load_named_runs(runs: Run | Sequence[Run] | Mapping[str, Run]) -> dict[str, Results]:
    """Load `runs`, keyed by directory name. Duplicate names are numbered."""
    if isinstance(runs, Results | str | Path):
        runs = [runs]
    if not runs:
        raise UserError("runs is empty. Pass at least one Results or results directory.")
    if isinstance(runs, Mapping):
        return {name: _load_run(run) for name, run in runs.items()}
    loaded = list(map(_load_run, runs))
    names = [run.folder.resolve().name if run.folder else run.manifest["name"] for run in loaded]
    return {
        f"{name} #{number}" if names.count(name) > 1 else name: run
        for number, (name, run) in enumerate(zip(names, loaded, strict=True), 1)
    }


def _load_run(run: Run) -> Results:
    return run if isinstance(run, Results) else Results.load(run)


def split_method_names(values: Sequence[str], runs: Mapping[str, Results]) -> list[str]:
    """Split `values` at commas, except within labels of methods, curves or sweeps of `runs`."""
    known_names = [
        name
        for run in runs.values()
        for label, curve_label in get_curve_labels(run.manifest["rows"]).items()
        for name in (label, curve_label, run.manifest["rows"][label]["sweep_of"])
    ]
    return _split_names(values, known_names)


def _split_names(values: Sequence[str], known_names: Sequence[str]) -> list[str]:
    """Flatten `values`, each of which may be a comma-separated list, as on the command line."""
    texts = [values] if isinstance(values, str) else values
    return [name for text in texts for name in split_labels(text, known_names)]
