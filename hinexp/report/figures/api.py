"""The implementation of `Results.plot`."""

from collections.abc import Mapping, Sequence
from typing import cast

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from hinexp.report.api import split_method_names
from hinexp.report.figures import FIGURES, build_plot
from hinexp.report.figures.plot import Plot, create_figure, draw_on_axes
from hinexp.report.figures.plot_data import PlotData, is_number
from hinexp.report.figures.rc import use_figure_rc, use_literal_text
from hinexp.report.table_options import TableOptions
from hinexp.report.tables import validate_renaming
from hinexp.results.results import Results
from hinexp.support.errors import UserError, build_unknown_name_error

_MIN_INCHES, _MAX_INCHES = 1, 100


def plot_results(
    results: Results,
    name: str,
    ax: Axes | Sequence[Axes | None] | None,
    size: float | tuple[float, float] | None,
    methods: Sequence[str],
    rename: Mapping[str, str],
) -> Figure:
    """Draw the figure `name` of `results`. See `Results.plot` for the other parameters."""
    runs = {results.manifest["name"]: results}
    options = TableOptions(rows=split_method_names(methods, runs), rename=rename)
    metrics = dict(results.manifest["metrics"])
    for breakdown in results.manifest["breakdowns"].values():
        metrics |= breakdown["metrics"]
    validate_renaming(runs, options, results.manifest["rows"], metrics)
    data = PlotData(results, options)
    if ax is None:
        width, height = _parse_size(size)
        with use_figure_rc():
            return create_figure(_build_available_plot(data, name), width, height)
    if size is not None:
        raise UserError(f"size={size!r} cannot be combined with ax. Resize the figure of ax.")
    axes = list(np.ravel(np.array(ax, object)))
    drawn_axes = [item for item in axes if item is not None]
    if not drawn_axes or not all(isinstance(item, Axes) for item in drawn_axes):
        raise UserError(f"ax must be a matplotlib Axes or a sequence of them, got {ax!r}.")
    with use_literal_text():
        plot = _build_available_plot(data, name)
        if len(axes) != len(plot.panels):
            raise UserError(
                f"the figure '{name}' has {len(plot.panels)} panel(s), but ax has {len(axes)}. "
                "Pass one Axes for each panel, or None to skip a panel."
            )
        draw_on_axes(plot, axes)
    return cast(Figure, drawn_axes[0].get_figure(root=True))


def _build_available_plot(data: PlotData, name: str) -> Plot:
    plot = build_plot(data, name) if name in FIGURES else None
    if plot is not None:
        return plot
    available = [other for other in FIGURES if build_plot(data, other) is not None]
    if name not in FIGURES:
        raise build_unknown_name_error("figure", name, available)
    selection = f" with methods={data.options.rows}" if data.options.rows else ""
    raise UserError(
        f"this run has no data for the figure '{name}'{selection}. "
        f"Available: {', '.join(available)}."
    )


def _parse_size(size: object) -> tuple[float | None, float | None]:
    """Return the width and the height in inches, or None for each that `size` does not set."""
    if size is None:
        return None, None
    lengths = np.ravel(np.array(size, object)).tolist()
    is_valid = all(is_number(length) and _MIN_INCHES <= length <= _MAX_INCHES for length in lengths)
    if not is_valid or len(lengths) not in (1, 2):
        raise UserError(
            f"size must be a width or (width, height), from {_MIN_INCHES} to {_MAX_INCHES} "
            f"inches, got {size!r}."
        )
    return lengths[0], lengths[1] if len(lengths) == 2 else None
