"""A plot as panels that draw on any `Axes`, and its layout on a `Figure`."""

import io
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Literal, NamedTuple

from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.layout_engine import TightLayoutEngine
from matplotlib.lines import Line2D
from matplotlib.text import Text
from matplotlib.transforms import offset_copy

from hinexp.report.figures.lines import get_line_properties
from hinexp.report.figures.styled_figure import StyledFigure
from hinexp.report.figures.text import (
    POINTS_PER_INCH,
    fit_label,
    get_font,
    measure_width,
    shorten_label,
    wrap_text,
)
from hinexp.report.styles import RED, Style
from hinexp.support.errors import UserError

_PAGE_WIDTH = 560
"""In points. Panels that do not fit it side by side continue in the next row."""
_PADDING, _MIN_PANEL_HEIGHT = 4, 60
_PIXELS_PER_POINT = 2
_METADATA = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}


class Panel(NamedTuple):
    draw: Callable[[Axes], None]
    width: float
    height: float
    """With `width`, the preferred size in points, labels included."""


class Plot(NamedTuple):
    panels: Sequence[Panel]
    legend: Mapping[str, Style] = {}
    legend_has_lines: bool = True
    """If false, the entries that have a marker show only that."""
    caveat: str = ""
    """A warning above the panels, such as "synthetic data"."""


def create_figure(plot: Plot, width: float | None = None, height: float | None = None) -> Figure:
    """Draw `plot` on a new figure. Call it inside `use_figure_rc`.

    Args:
        plot: The panels, the legend and the caveat.
        width: In inches. Panels that do not fit side by side are stacked. By default, as wide as
            the panels prefer.
        height: In inches. By default, as high as the panels, the legend and the caveat need.

    Returns:
        A figure that is laid out, and not registered with pyplot.
    """
    panel_width = max(panel.width for panel in plot.panels)
    max_width = width * POINTS_PER_INCH if width else _PAGE_WIDTH
    row_count = math.ceil(len(plot.panels) / max(1, max_width // panel_width))
    column_count = math.ceil(len(plot.panels) / row_count)
    row_heights = [
        max(panel.height for panel in plot.panels[start : start + column_count])
        for start in range(0, len(plot.panels), column_count)
    ]
    width = width or column_count * panel_width / POINTS_PER_INCH
    figure = StyledFigure((width, 1), dpi=_PIXELS_PER_POINT * POINTS_PER_INCH, layout="none")
    FigureCanvasAgg(figure)  # one renderer, and its cache of text sizes, for all measurements
    header_height, footer_height = _add_caveat(figure, plot.caveat), _add_legend(figure, plot)
    preferred_height = header_height + sum(row_heights) + footer_height
    total_height = height * POINTS_PER_INCH if height else preferred_height
    min_height = header_height + footer_height + _MIN_PANEL_HEIGHT * row_count
    if height and total_height < min_height:
        raise UserError(
            f"a height of {height:g} inches is too small for {row_count} row(s) of panels and "
            f"their legend. Use at least {math.ceil(10 * min_height / POINTS_PER_INCH) / 10:g}, "
            "or give only a width."
        )
    figure.set_figheight(height or preferred_height / POINTS_PER_INCH)
    bottom, top = footer_height / total_height, 1 - header_height / total_height

    # Until the layout, each axes fills its cell, which tells the panel how much space it has.
    grid = figure.add_gridspec(row_count, column_count, height_ratios=row_heights)
    figure.subplots_adjust(left=0, right=1, bottom=bottom, top=top, wspace=0, hspace=0)
    for index, panel in enumerate(plot.panels):
        panel.draw(figure.add_subplot(grid[index]))
    # Executed once, where an installed engine would run again for every saved file.
    padding = _PADDING / rcParams["font.size"]
    rect = (0, bottom, 1, top)
    TightLayoutEngine(pad=padding, h_pad=2 * padding, w_pad=3 * padding, rect=rect).execute(figure)
    title_font = get_font(rcParams["axes.titlesize"])
    for ax in figure.axes:  # the layout ignores the width of titles
        title = ax.get_title(rcParams["axes.titlelocation"])
        ax.set_title(fit_label(title, ax.bbox.width / _PIXELS_PER_POINT, title_font))
    return figure


def draw_on_axes(plot: Plot, axes: Sequence[Axes | None]) -> None:
    """Draw `plot` on existing axes, without changing their layout.

    Args:
        plot: Its caveat goes above the first axes, and its legend inside the last.
        axes: One for each panel. None skips that panel.
    """
    for panel, ax in zip(plot.panels, axes, strict=True):
        if ax is not None:
            panel.draw(ax)
            for text in ax.findobj(Text):  # some were created before, with the user's rcParams
                text.set(parse_math=False, usetex=False)
    drawn_axes = [ax for ax in axes if ax is not None]
    if plot.legend:
        labels = list(map(shorten_label, plot.legend))
        drawn_axes[-1].legend(_create_legend_handles(plot), labels, fontsize="small")
    if plot.caveat:
        ax = drawn_axes[0]
        has_title = bool(ax.get_title(rcParams["axes.titlelocation"]))
        ax.annotate(
            wrap_text(plot.caveat, get_axes_size(ax)[0], get_font()),
            (0.5, 1),
            (0, 2 if has_title else 0.5),
            xycoords="axes fraction",
            textcoords="offset fontsize",
            ha="center",
            va="bottom",
            color=RED,
        )


def get_axes_size(ax: Axes) -> tuple[float, float]:
    """Return the width and the height of `ax` in points."""
    scale = POINTS_PER_INCH / ax.figure.dpi
    return scale * ax.bbox.width, scale * ax.bbox.height


def render_figure(figure: Figure, file_format: Literal["svg", "pdf"]) -> bytes:
    """Return `figure` as a file of `file_format`, without a date."""
    buffer = io.BytesIO()
    figure.savefig(buffer, format=file_format, metadata=_METADATA[file_format])
    return buffer.getvalue()


def _add_caveat(figure: Figure, caveat: str) -> float:
    """Write `caveat` at the top of `figure`, and return the height that it takes in points."""
    if not caveat:
        return 0
    size = rcParams["figure.titlesize"]
    wrapped = wrap_text(
        caveat, figure.get_figwidth() * POINTS_PER_INCH - 2 * _PADDING, get_font(size)
    )
    text = figure.text(0.5, 1, wrapped, ha="center", va="top", color=RED, size=size)
    text.set_transform(offset_copy(figure.transFigure, figure, y=-_PADDING, units="points"))
    return text.get_window_extent().height / _PIXELS_PER_POINT + 1.5 * _PADDING


def _create_legend_handles(plot: Plot) -> list[Line2D]:
    return [
        Line2D([], [], **get_line_properties(style, plot.legend_has_lines or not style.marker))
        for style in plot.legend.values()
    ]


def _add_legend(figure: Figure, plot: Plot) -> float:
    """Put the legend of `plot` at the bottom of `figure`, and return its height in points."""
    if not plot.legend:
        return 0
    font = get_font(rcParams["legend.fontsize"])
    handle_length = rcParams["legend.handlelength"] if plot.legend_has_lines else 1
    gap = font.get_size_in_points() * rcParams["legend.columnspacing"]
    handle_width = font.get_size_in_points() * (handle_length + rcParams["legend.handletextpad"])
    max_width = figure.get_figwidth() * POINTS_PER_INCH - 2 * _PADDING
    labels = [fit_label(label, max_width - handle_width, font) for label in plot.legend]
    widths = [handle_width + measure_width(label, font) for label in labels]

    def fits(column_count: int) -> bool:
        columns = (widths[column::column_count] for column in range(column_count))
        return bool(sum(max(column) + gap for column in columns) - gap <= max_width)

    column_count = max(filter(fits, range(1, len(labels) + 1)), default=1)
    # matplotlib fills a legend column by column, and the entries should read row by row.
    order = sorted(range(len(labels)), key=lambda index: index % column_count)
    handles = _create_legend_handles(plot)
    legend = figure.legend(
        [handles[index] for index in order],
        [labels[index] for index in order],
        loc="lower center",
        ncols=column_count,
        handlelength=handle_length,
        borderaxespad=_PADDING / font.get_size_in_points(),
    )
    return legend.get_window_extent().height / _PIXELS_PER_POINT + _PADDING
