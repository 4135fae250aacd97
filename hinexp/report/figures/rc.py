"""The matplotlib settings of all figures: hinexp's defaults, overridden by the user's."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib

from hinexp.report.styles import TEXT_COLOUR

_FONT_SIZE = 8
_RELATIVE_FONT_SIZES = {
    "xtick.labelsize": 0.9375,
    "ytick.labelsize": 0.9375,
    "axes.titlesize": 1.0625,
    "figure.titlesize": 1.125,
}
_DEFAULTS = {
    "font.size": _FONT_SIZE,
    "text.color": TEXT_COLOUR,
    "text.hinting": "no_hinting",  # so that the layout measures text as SVG and PDF set it
    "axes.edgecolor": TEXT_COLOUR,
    "axes.labelcolor": TEXT_COLOUR,
    "axes.linewidth": 0.7,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titley": 1.0,  # an automatic position measures the axes again on every draw
    "axes.grid": True,
    "axes.grid.axis": "y",
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": "#e3e7ed",
    "grid.linewidth": 0.5,
    "xtick.color": TEXT_COLOUR,
    "xtick.major.size": 3,
    "xtick.major.width": 0.7,
    "xtick.major.pad": 2.5,
    "ytick.color": TEXT_COLOUR,
    "ytick.left": False,
    "ytick.major.pad": 1.5,
    "lines.linewidth": 1.1,
    "lines.markersize": 4.8,
    "lines.markeredgewidth": 0.8,
    "legend.frameon": False,
    "legend.handlelength": 3.5,
    "legend.handletextpad": 0.5,
    "legend.columnspacing": 1.5,
    "legend.borderpad": 0.2,
    "svg.fonttype": "none",  # text stays editable
    "svg.hashsalt": "hinexp",  # element ids are random without a salt
    "pdf.fonttype": 42,  # TrueType, as publishers reject Type 3 fonts
}
_REQUIRED: Any = {
    "text.parse_math": False,
    "text.usetex": False,
    "axes.formatter.use_mathtext": False,
}
"""Labels are users' text, and must not be parsed as markup."""


@contextmanager
def use_figure_rc() -> Iterator[None]:
    """Apply hinexp's defaults inside the block, for the `rcParams` that the user has not set.

    Build, draw and save figures inside it. The previous `rcParams` are restored on exit.
    """
    current: Any = matplotlib.rcParams  # its keys are typed as literals
    built_in: Any = matplotlib.rcParamsDefault
    # The file is read too, since it may set a key to matplotlib's own default.
    in_file = matplotlib.rc_params_from_file(
        matplotlib.matplotlib_fname(), use_default_template=False
    )

    def is_user_set(key: str) -> bool:
        return key in in_file or current[key] != built_in[key]

    font_size = current["font.size"] if is_user_set("font.size") else _FONT_SIZE
    defaults = _DEFAULTS | {key: ratio * font_size for key, ratio in _RELATIVE_FONT_SIZES.items()}
    settings: Any = {key: value for key, value in defaults.items() if not is_user_set(key)}
    with matplotlib.rc_context(settings), use_literal_text():
        yield


@contextmanager
def use_literal_text() -> Iterator[None]:
    """Disable TeX and math parsing for the text that is created inside the block."""
    with matplotlib.rc_context(_REQUIRED), warnings.catch_warnings():
        # One warning per character and draw. The SVG leaves such characters to the viewer's fonts.
        warnings.filterwarnings("ignore", r"Glyph \d+ .* missing from font")
        yield
