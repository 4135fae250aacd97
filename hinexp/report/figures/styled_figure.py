"""A `Figure` that keeps its style outside `use_figure_rc`, and that notebooks display."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib
from matplotlib.backend_bases import RendererBase
from matplotlib.figure import Figure

from hinexp.report.figures.rc import use_figure_rc


class StyledFigure(Figure):
    """Restores the `rcParams` that matplotlib reads only while it draws or saves.

    These select the font files, the style of new ticks, and how PDF and SVG embed text.
    """

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        rc: Any = matplotlib.rcParams  # `find_all` would resolve the backend, and import pyplot
        self._font_rc = {key: rc[key] for key in rc if key.startswith("font.")}

    def draw(self, renderer: RendererBase) -> None:
        with self._use_style():
            super().draw(renderer)

    def savefig(self, *args: Any, **kwargs: Any) -> None:
        with self._use_style():
            super().savefig(*args, **kwargs)

    def _repr_png_(self) -> bytes:
        """Return the image for IPython, which displays a plain `Figure` only after pyplot did."""
        buffer = io.BytesIO()
        self.savefig(buffer, format="png")
        return buffer.getvalue()

    @contextmanager
    def _use_style(self) -> Iterator[None]:
        with matplotlib.rc_context(self._font_rc), use_figure_rc():
            yield
