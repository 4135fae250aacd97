"""Ticks of a horizontal axis whose labels do not overlap, at any width of the figure."""

from collections.abc import Sequence
from itertools import pairwise

from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.ticker import Locator

from hinexp.report.figures.text import POINTS_PER_INCH, get_font, measure_width

LABEL_GAP = 5
"""The minimum distance between two tick labels, in points."""


class _ThinningLocator(Locator):
    """Keeps every n-th tick of another locator, with the smallest n at which the labels fit."""

    def __init__(self, ax: Axes) -> None:
        self._ax = ax
        self._base = ax.xaxis.get_major_locator()
        self._font = get_font(rcParams["xtick.labelsize"])

    def nonsingular(self, v0: float, v1: float) -> tuple[float, float]:
        return self._base.nonsingular(v0, v1)

    def __call__(self) -> Sequence[float]:
        low, high = self._ax.get_xlim()
        ticks = [tick for tick in self._base() if low <= tick <= high]
        if len(ticks) < 2:
            return ticks
        labels = self._ax.xaxis.get_major_formatter().format_ticks(ticks)
        pixels = self._ax.get_xaxis_transform().transform([(tick, 0) for tick in ticks])[:, 0]
        centres = pixels * POINTS_PER_INCH / self._ax.figure.dpi
        half_widths = [(measure_width(label, self._font) + LABEL_GAP) / 2 for label in labels]
        for stride in range(1, len(ticks) + 1):
            pairs = pairwise(range(0, len(ticks), stride))
            if all(centres[j] - centres[i] >= half_widths[i] + half_widths[j] for i, j in pairs):
                break
        return ticks[::stride]


def thin_x_ticks(ax: Axes) -> None:
    """Make `ax` skip those ticks of its current x locator whose labels would overlap."""
    ax.xaxis.set_major_locator(_ThinningLocator(ax))
