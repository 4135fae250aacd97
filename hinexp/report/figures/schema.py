"""The schema diagram as a panel."""

from collections.abc import Mapping
from typing import Any, cast

from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Circle, Polygon
from matplotlib.transforms import Affine2D, Affine2DBase, ScaledTranslation

from hinexp.report.figures.plot import Panel, get_axes_size
from hinexp.report.figures.schema_layout import LINE_COLOUR, NODE_RADIUS, Diagram, lay_out_schema
from hinexp.report.figures.text import LINE_SPACING, POINTS_PER_INCH, shorten_label
from hinexp.report.styles import PALE_BLUE, TEXT_COLOUR
from hinexp.results.manifest import NetworkRecord

_MARGIN = 4
_SCALES = (0.9, 0.8, 0.7, 0.6, 0.5, 0.4)
"""Of the distances between nodes, tried in turn on small axes. Text keeps its size."""


def build_schema_panel(
    network: NetworkRecord, task: str, weights: Mapping[str, float] | None = None, title: str = ""
) -> Panel:
    """Build a panel of the node types and relations of `network`.

    Args:
        network: The node types and relations, with their counts.
        task: The name of the relation to draw in red.
        weights: Learned weights by step, such as `~rated`, drawn as arrows instead of the counts.
        title: The text above the panel.
    """
    full_size_diagram = lay_out_schema(network, task, weights)
    title_height = 1.5 * LINE_SPACING * rcParams["font.size"] if title else 0

    def draw(ax: Axes) -> None:
        diagram, (max_width, max_height) = full_size_diagram, get_axes_size(ax)
        for scale in _SCALES:
            width, height = diagram.bounds.size
            if width + _MARGIN <= max_width and height + title_height + _MARGIN <= max_height:
                break
            diagram = lay_out_schema(network, task, weights, scale)
        _draw_diagram(ax, diagram)
        ax.set_title(shorten_label(title))

    width, height = full_size_diagram.bounds.pad(_MARGIN).size
    return Panel(draw, width + 2 * _MARGIN, height + title_height)


def _draw_diagram(ax: Axes, diagram: Diagram) -> None:
    """Draw `diagram` in the centre of `ax`, in points, so that shapes keep in step with text."""
    ax.set_axis_off()
    x, y = diagram.bounds.centre
    to_inches = Affine2D().translate(-x, -y).scale(1 / POINTS_PER_INCH, -1 / POINTS_PER_INCH)
    to_centre = ScaledTranslation(0.5, 0.5, cast(Affine2DBase, ax.transAxes))
    transform = to_inches + ax.figure.dpi_scale_trans + to_centre
    common: dict[str, Any] = {"transform": transform, "clip_on": False, "in_layout": False}
    centred: dict[str, Any] = {
        "ha": "center",
        "va": "center",
        "linespacing": LINE_SPACING,
        **common,
    }
    for curve in diagram.curves:
        xs, ys = zip(*curve.points, strict=True)
        stroke: dict[str, Any] = {
            "color": curve.colour,
            "linewidth": curve.width,
            "solid_capstyle": "butt",
        }
        ax.add_artist(
            Line2D(xs, ys, linestyle="solid", marker="none", zorder=0, **stroke, **common)
        )
        if curve.arrowhead:
            ax.add_artist(Polygon(curve.arrowhead, facecolor=curve.colour, linewidth=0, **common))
    for loop in diagram.loops:
        outline: dict[str, Any] = {"fill": False, "edgecolor": loop.colour, "linewidth": loop.width}
        ax.add_artist(Circle(loop.centre, loop.radius, **outline, **common))
    for letter, centre in diagram.nodes:
        paint: dict[str, Any] = {"facecolor": PALE_BLUE, "edgecolor": LINE_COLOUR, "linewidth": 1}
        ax.add_artist(Circle(centre, NODE_RADIUS, **paint, **common))
        ax.text(*centre, letter, size=12, color=TEXT_COLOUR, **centred)
    background = {"facecolor": rcParams["figure.facecolor"], "linewidth": 0, "pad": 0.5}
    for (text, size, colour), box in diagram.labels:
        ax.text(*box.centre, text, size=size, color=colour, bbox=background, **centred)
