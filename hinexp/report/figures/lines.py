"""Translating a method's `Style` into the properties of a matplotlib line."""

from typing import Any

from matplotlib import rcParams
from matplotlib.path import Path

from hinexp.report.styles import Style


def _create_polygon(*vertices: tuple[float, float]) -> Path:
    return Path([*vertices, vertices[0]], closed=True)


_MARKERS: dict[str, tuple[str | Path, float]] = {
    "circle": ("o", 1),
    "square": ("s", 0.88),
    "diamond": ("D", 0.9),
    "up": ("^", 1.1),
    "down": ("v", 1.1),
    "left": ("<", 1.1),
    "right": (">", 1.1),
    "star": ("*", 1.5),
    "plus": ("P", 1.2),
    "cross": ("X", 1.15),
    "hourglass": (_create_polygon((-1, -1), (1, -1), (-1, 1), (1, 1)), 1),
    "bow": (_create_polygon((-1.1, -1), (-1.1, 1), (1.1, -1), (1.1, 1)), 1.1),
    "slab": (_create_polygon((-0.5, -1.3), (0.5, -1.3), (0.5, 1.3), (-0.5, 1.3)), 1.3),
}
"""Each marker, and the multiple of `lines.markersize` at which all look equally large."""
_DASH, _DOT = (4.1, 1.8), (1.0, 1.45)


def get_line_properties(style: Style, has_line: bool = True) -> dict[str, Any]:
    """Return the `Line2D` keywords that draw `style`, as markers only unless `has_line`."""
    properties: dict[str, Any] = {
        "color": style.colour,
        "linestyle": _get_linestyle(style.variant) if has_line else "none",
        "marker": "none",
    }
    if style.marker:
        marker, scale = _MARKERS[style.marker.removeprefix("open ")]
        is_open = style.marker.startswith("open ")
        properties |= {
            "marker": marker,
            "markersize": scale * rcParams["lines.markersize"],
            "markerfacecolor": rcParams["axes.facecolor"] if is_open else style.colour,
        }
    return properties


def _get_linestyle(variant: int) -> str | tuple[float, tuple[float, ...]]:
    """Return solid, dashed, dotted, and then a dash with one dot, two dots and so on."""
    if variant == 0:
        return "solid"
    return 0, {1: _DASH, 2: _DOT}.get(variant, _DASH + _DOT * (variant - 2))
