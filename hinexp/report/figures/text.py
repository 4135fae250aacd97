"""Measuring, shortening and wrapping labels. Widths are in points."""

from functools import lru_cache

from matplotlib.font_manager import FontProperties, findfont
from matplotlib.textpath import text_to_path

from hinexp.support.escape import escape_control_characters, escape_lines

POINTS_PER_INCH = 72
LINE_SPACING = 1.25
_MAX_LABEL_LENGTH = 48
_MIN_LABEL_LENGTH = 8


def get_font(size: float | str | None = None) -> FontProperties:
    """Return the font file that `rcParams` select, at `size` (by default `font.size`)."""
    return FontProperties(fname=findfont(FontProperties()), size=size)


@lru_cache(maxsize=4096)
def measure_width(text: str, font: FontProperties) -> float:
    """Return the width of the longest line of `text` in `font`."""
    measure = text_to_path.get_text_width_height_descent
    return max(measure(line, font, ismath=False)[0] for line in text.split("\n"))


def shorten_label(label: str, max_length: int = _MAX_LABEL_LENGTH) -> str:
    """Escape the control characters of `label`, and cut it to `max_length` characters.

    The middle is cut, since similar labels tend to differ at their ends.
    """
    label = escape_control_characters(label)
    if len(label) <= max_length:
        return label
    tail_length = max_length // 2
    return f"{label[: max_length - tail_length - 1]}…{label[-tail_length:]}"


def fit_label(label: str, max_width: float, font: FontProperties) -> str:
    """Shorten `label` until it is at most `max_width` wide in `font`."""
    for max_length in range(_MAX_LABEL_LENGTH, _MIN_LABEL_LENGTH - 1, -2):
        shortened = shorten_label(label, max_length)
        if measure_width(shortened, font) <= max_width:
            break
    return shortened


def wrap_text(text: str, max_width: float, font: FontProperties) -> str:
    """Break `text` at spaces into lines that are at most `max_width` wide in `font`."""
    lines = []
    for paragraph in escape_lines(text).split("\n"):
        first_word, *words = paragraph.split(" ")
        lines.append(first_word)
        for word in words:
            if measure_width(f"{lines[-1]} {word}", font) <= max_width:
                lines[-1] += f" {word}"
            else:
                lines.append(word)
    return "\n".join(lines)
