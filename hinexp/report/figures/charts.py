"""The two kinds of panel: series over an x axis, and one row for each category."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator, StrMethodFormatter

from hinexp.report.figures.lines import get_line_properties
from hinexp.report.figures.plot import Panel, get_axes_size
from hinexp.report.figures.text import (
    LINE_SPACING,
    fit_label,
    get_font,
    measure_width,
    shorten_label,
    wrap_text,
)
from hinexp.report.figures.ticks import LABEL_GAP, thin_x_ticks
from hinexp.report.styles import Style

MAX_PANEL_COUNT = 12
# In points, without the labels.
_CHART_WIDTHS = {1: 290, 2: 205, 4: 205}
"""By the number of panels in the plot. Any other number is laid out three in a row."""
_MIN_CHART_WIDTH, _MAX_CHART_WIDTH, _CHART_HEIGHT = 128, 470, 135
_RING_SIZE = 11
# In multiples of the font size.
_Y_LABELS_WIDTH = 6
_ROW_HEIGHT = 1.625
_MAX_ROW_LABEL_FRACTION = 0.5


class Series(NamedTuple):
    style: Style
    x: Sequence[float]
    y: Sequence[float | None]
    """None and NaN leave a gap in the line."""
    has_line: bool = True


class XAxis(NamedTuple):
    label: str
    ticks: Mapping[float, str] = {}
    """Labels by position. By default, round numbers."""
    extent: Sequence[float] = ()
    """Values that the axis covers, whatever is drawn."""
    is_log: bool = False
    is_categorical: bool = False
    tick_format: Callable[[float, float], str] | None = None
    is_integer: bool = False

    @classmethod
    def from_categories(cls, label: str, names: Sequence[str]) -> "XAxis":
        """Return an axis titled `label`, on which `names` are at 0, 1, 2 and so on."""
        return cls(label, dict(enumerate(names)), is_categorical=True)


def build_line_panel(
    series: Sequence[Series],
    x_axis: XAxis,
    y_label: str,
    panel_count: int,
    *,
    title: str = "",
    reference: tuple[float, Style] | None = None,
    circled: Sequence[tuple[float, float]] = (),
) -> Panel:
    """Build a panel of lines or points.

    Args:
        series: What to plot. The first is drawn over the others.
        x_axis: The horizontal axis.
        y_label: The label of the vertical axis.
        panel_count: The number of panels in the plot, which sets the preferred width.
        title: The text above the panel.
        reference: The y value and the style of a horizontal line.
        circled: The points to draw a ring around.
    """
    y_labels_width = _Y_LABELS_WIDTH * rcParams["font.size"]

    def draw(ax: Axes) -> None:
        if reference and np.isfinite(reference[0]):
            ax.axhline(reference[0], **get_line_properties(reference[1]))
        for style, x, y, has_line in reversed(series):
            ax.plot(x, np.array(y, float), clip_on=False, **get_line_properties(style, has_line))
        for point in circled:
            ring: dict[str, Any] = {
                "color": rcParams["text.color"],
                "markerfacecolor": "none",
                "marker": "o",
            }
            ax.plot(*point, linestyle="none", markersize=_RING_SIZE, clip_on=False, **ring)
        ax.yaxis.set_major_locator(_create_round_locator())
        ax.set_ylabel(shorten_label(y_label))
        _finish_axes(ax, x_axis, title, y_labels_width)

    font = get_font(rcParams["xtick.labelsize"])
    tick_width = max((measure_width(label, font) for label in x_axis.ticks.values()), default=0)
    ticks_width = min((tick_width + LABEL_GAP + 1) * len(x_axis.ticks), _MAX_CHART_WIDTH)
    width = max(_CHART_WIDTHS.get(panel_count, _MIN_CHART_WIDTH), ticks_width)
    return Panel(draw, width + y_labels_width, _CHART_HEIGHT + _get_labels_height(x_axis, title))


def build_row_panel(
    names: Sequence[str],
    draw_rows: Callable[[Axes], None],
    x_axis: XAxis,
    width: float,
    *,
    title: str = "",
    row_height: float = _ROW_HEIGHT,
) -> Panel:
    """Build a panel with one row for each name.

    Args:
        names: The labels of the rows, from the top down.
        draw_rows: Draws the data, with the i-th row at y = i.
        x_axis: The horizontal axis.
        width: The preferred width in points, without the labels of the rows.
        title: The text above the panel.
        row_height: In multiples of the font size.
    """
    font, padding = get_font(rcParams["ytick.labelsize"]), 2 * rcParams["font.size"]

    def draw(ax: Axes) -> None:
        max_width = _MAX_ROW_LABEL_FRACTION * get_axes_size(ax)[0]
        labels = [fit_label(name, max_width, font) for name in names]
        ax.set_yticks(range(len(names)), labels)
        ax.set_ylim(len(names) - 0.5, -0.5)
        draw_rows(ax)
        _finish_axes(ax, x_axis, title, max(measure_width(text, font) for text in labels) + padding)

    labels_width = max(measure_width(shorten_label(name), font) for name in names)
    height = row_height * rcParams["font.size"] * len(names) + _get_labels_height(x_axis, title)
    return Panel(draw, max(width, labels_width) + labels_width + padding, height)


def draw_interval(
    ax: Axes, value: float, y: float, ends: tuple[float, float], style: Style
) -> None:
    """Draw on `ax` the marker of `style` at (`value`, `y`), on a bar between the x of `ends`."""
    ax.plot(ends, [y, y], **get_line_properties(style._replace(marker=None)))
    ax.plot([value], [y], clip_on=False, **get_line_properties(style, has_line=False))


def draw_vertical_line(ax: Axes, x: float, style: Style) -> None:
    """Draw on `ax` a line of `style` from top to bottom, unless `x` is NaN."""
    if np.isfinite(x):
        ax.axvline(x, **get_line_properties(style))


def _create_round_locator(is_integer: bool = False) -> MaxNLocator:
    return MaxNLocator(8, steps=[1, 2, 5, 10], integer=is_integer, min_n_ticks=2 - is_integer)


def _get_labels_height(x_axis: XAxis, title: str) -> float:
    tick_lines = max((label.count("\n") + 1 for label in x_axis.ticks.values()), default=1)
    line_count = tick_lines + x_axis.label.count("\n") + 1 + (1.5 if title else 0)
    return float((LINE_SPACING * line_count + 2.25) * rcParams["font.size"])


def _finish_axes(ax: Axes, x_axis: XAxis, title: str, y_labels_width: float) -> None:
    """Set the x axis and the title, once the data is drawn."""
    extent = [x for x in x_axis.extent if np.isfinite(x)]
    ax.update_datalim([(x, 0) for x in extent], updatey=False)
    if x_axis.is_log:
        ax.set_xscale("log")
        is_short = max(extent) < 100 * min(extent)
        ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if is_short else (1,)))
        ax.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
        ax.xaxis.set_minor_locator(NullLocator())
    else:
        ax.xaxis.set_major_locator(_create_round_locator(x_axis.is_integer))
    if x_axis.tick_format:
        ax.xaxis.set_major_formatter(x_axis.tick_format)
    ax.autoscale_view()
    if x_axis.ticks:
        ax.set_xticks(list(x_axis.ticks), list(x_axis.ticks.values()))
    if x_axis.is_categorical:
        ax.set_xlim(-0.5, len(x_axis.ticks) - 0.5)
    thin_x_ticks(ax)
    max_width = get_axes_size(ax)[0] - y_labels_width
    ax.set_xlabel(wrap_text(x_axis.label, max_width, get_font(rcParams["axes.labelsize"])))
    ax.set_title(shorten_label(title))
