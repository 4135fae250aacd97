"""Escaping of user text for terminals, spreadsheets, Markdown and LaTeX."""

import re
import textwrap

TERMINAL_WIDTH = 100
"""The column count at which terminal output is wrapped."""

# Includes bidirectional formatting characters, surrogates and noncharacters.
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
# Plain numbers are safe in a spreadsheet, and stay readable to other tools.
_FORMULA = re.compile(r"(?!'*-?[\d.]+$)'*[=+\-@]")
_GREEK = dict(
    zip(
        "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ",
        """alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma
        tau upsilon phi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega""".split(),  # noqa: SIM905
        strict=True,
    )
)
_LATEX = str.maketrans(
    {
        **{char: "\\" + char for char in "&%$#_{}"},
        **{char: f"{{{char}}}" for char in "[]*"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "`": r"\textasciigrave{}",
        '"': r"\texttt{\char34}",
        "|": r"\textbar{}",
        **{letter: f"$\\{name}$" for letter, name in _GREEK.items()},
        "±": r"$\pm$",
        "→": r"$\rightarrow$",
        "×": r"$\times$",
        "≤": r"$\le$",
        "≥": r"$\ge$",
        "−": "-",
    }
)


def escape_control_characters(text: str) -> str:
    """Escape control characters in `text`, as `\\x1b`. They affect terminals and break SVG."""
    return _CONTROL.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def escape_lines(text: str) -> str:
    """Escape the control characters in `text`, except for newlines."""
    return "\n".join(map(escape_control_characters, text.split("\n")))


def wrap_text(text: str, width: int = TERMINAL_WIDTH, indent: str = "") -> str:
    """Escape `text` and wrap it to `width` columns, with `indent` before each line."""
    escaped = escape_control_characters(re.sub(r"[\t\n]", " ", text))
    return textwrap.fill(
        escaped, width, initial_indent=indent, subsequent_indent=indent, break_on_hyphens=False
    )


def escape_csv_cell(text: str) -> str:
    """Prefix `text` with an apostrophe if a spreadsheet would evaluate it as a formula."""
    return "'" + text if _FORMULA.match(text) else text


def unescape_csv_cell(text: str) -> str:
    """Return the original of a `text` that `escape_csv_cell` returned."""
    return text[1:] if text[:1] == "'" and _FORMULA.match(text) else text


def escape_markdown(text: str) -> str:
    """Escape `text` as one line of literal Markdown."""
    # An underscore inside a word does not start emphasis.
    special = r"[\\`*|<>\[\]$~]|&(?=[#\w])|(?<![^\W_])_|_(?![^\W_])"
    return re.sub(special, r"\\\g<0>", escape_control_characters(text.replace("\n", " ")))


def escape_latex(text: str) -> str:
    """Escape `text` as one line of literal LaTeX."""
    escaped = escape_control_characters(text.replace("\n", " ")).translate(_LATEX)
    return re.sub("-(?=-)", "-{}", escaped)  # two hyphens would become a dash
