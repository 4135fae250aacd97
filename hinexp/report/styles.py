"""The colour and the marker of each method, which are the same in every figure."""

from collections import Counter
from collections.abc import Collection, Mapping
from typing import NamedTuple

TEXT_COLOUR, PALE_BLUE, RED = "#1d2733", "#e8eef7", "#c0392b"
_MARKERS_BY_SHAPE = [
    ["circle"],
    ["square", "diamond", "slab"],
    ["up", "down", "left", "right"],
    ["star", "plus", "cross"],
    ["hourglass", "bow"],
]
"""The markers of one list look alike when they are small."""
_FILLED_MARKERS = [name for names in _MARKERS_BY_SHAPE for name in names]
MARKERS = [*_FILLED_MARKERS, *(f"open {name}" for name in _FILLED_MARKERS)]


class Style(NamedTuple):
    colour: str
    marker: str | None
    """One of `MARKERS`."""
    variant: int = 0
    """Selects the dash pattern, for lines that share a colour and a marker."""


# From the palettes for colour-blind readers by Okabe and Ito, and by Tol.
_BLUE, _VERMILION, _GREEN, _ORANGE = "#0072b2", "#d55e00", "#009e73", "#e69f00"
_PINK, _SKY, _BLACK, _GREY = "#cc79a7", "#56b4e9", "#000000", "#888888"
_WINE, _INDIGO, _OLIVE, _BROWN, _PURPLE = "#882255", "#332288", "#999933", "#663300", "#aa4499"
_COLOURS = [_VERMILION, _GREEN, _ORANGE, _PINK, _SKY, _WINE, _INDIGO, _OLIVE, _BROWN, _PURPLE]
"""For the methods without a built-in style."""
_RGB_WEIGHTS = (2, 4, 3)
"""They approximate the perceived difference of two colours."""

BUILT_IN_STYLES = {
    "heteblend": Style(_BLUE, "circle"),
    "ease": Style(_VERMILION, "square"),
    "rp3beta": Style(_GREEN, "up"),
    "ials": Style(_ORANGE, "diamond"),
    "ppr": Style(_PINK, "down"),
    "popularity": Style(_BLACK, "cross"),
    "random": Style(_GREY, "plus"),
    "item_cf": Style(_SKY, "open square"),
    "user_cf": Style(_BROWN, "open circle"),
    "content_knn": Style(_PURPLE, "open right"),
    "path": Style(_GREY, "open left"),
    "nmf": Style(_OLIVE, "open diamond"),
    "lfm": Style(_BROWN, "hourglass"),
    "bpr": Style(_OLIVE, "bow"),
    "lightgcn": Style(_WINE, "open up"),
    "simgcl": Style(_INDIGO, "open down"),
    "pathrank": Style(_PURPLE, "open star"),
    "heters": Style(_INDIGO, "open hourglass"),
    "hetelearn": Style(_WINE, "right"),
    "uni_heterec": Style(_SKY, "left"),
    "learn_heterec": Style(_INDIGO, "slab"),
    "div_heterec": Style(_WINE, "star"),
    "mmr": Style(_BROWN, "open bow"),
}
"""No two share a marker, so they differ in greyscale. Those of one colour are rarely compared."""


def assign_styles(methods: Mapping[str, str]) -> dict[str, Style]:
    """Return a style for each label of `methods`, which maps labels to method names.

    The first label of a built-in method gets that method's style. Any other gets the style that
    is most distinct from those before it.
    """
    styles: dict[str, Style] = {}
    for label, method in methods.items():
        if method in BUILT_IN_STYLES and BUILT_IN_STYLES[method] not in styles.values():
            styles[label] = BUILT_IN_STYLES[method]
    for label in methods:
        if label not in styles:
            styles[label] = choose_distinct_style(styles.values())
    return styles


def choose_distinct_style(styles: Collection[Style]) -> Style:
    """Return the colour and the marker that are most distinct from those of `styles`.

    Both are the rarest in `styles`. Among such, the colour is the farthest from its nearest
    neighbour in `styles`, and the marker has the rarest kind of shape.
    """
    colours = Counter(style.colour for style in styles)
    markers = Counter(style.marker for style in styles if style.marker)
    shapes = Counter(map(_get_shape, markers.elements()))

    def get_colour_key(colour: str) -> tuple[int, float]:
        distances = (_compute_colour_distance(colour, other) for other in colours)
        return colours[colour], -min(distances, default=0)

    return Style(
        min(_COLOURS, key=get_colour_key),
        min(MARKERS, key=lambda marker: (markers[marker], shapes[_get_shape(marker)])),
    )


def _get_shape(marker: str) -> int:
    name = marker.removeprefix("open ")
    return next(index for index, names in enumerate(_MARKERS_BY_SHAPE) if name in names)


def _compute_colour_distance(first: str, second: str) -> float:
    """Return the squared distance of the hex colours `first` and `second`, in weighted RGB."""
    channels = zip(_RGB_WEIGHTS, bytes.fromhex(first[1:]), bytes.fromhex(second[1:]), strict=True)
    return sum(weight * (one - other) ** 2 for weight, one, other in channels)
