"""Detection of a delimited file's quoting convention, and of stray quotes that merge rows."""

import re
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from hinexp.settings.source import Source
from hinexp.support.errors import UserError

QUOTED_CELL = {"doubled": r'"(?:[^"]|"")*"', "backslash": r'"(?:[^"\\]|\\(?s:.)|"")*"'}


class TableBody(NamedTuple):
    """The lines below the header, with a separator of one character."""

    name: str
    text: str
    separator: str
    first_line: int

    def get_line_number(self, position: int) -> int:
        """Return the file's line number of the character at `position` in `text`."""
        return self.first_line + self.text.count("\n", 0, position)

    def build_cell_pattern(self, escape: str | None) -> str:
        """Return a regular expression for one cell. Without an `escape`, quotes are literal."""
        separator = re.escape(self.separator)
        if not escape:
            return rf"[^{separator}\n]*"
        padding = "" if self.separator == " " else " *"
        unquoted = rf'[^" {separator}\n][^{separator}\n]*'
        return rf"{padding}(?:{QUOTED_CELL[escape]}{padding}|{unquoted})?"


def detect_escape(body: TableBody, source: Source, width: int) -> str | None:
    """Return the quote escape style of `body`, or None if its quotes are literal text.

    Args:
        body: The data rows.
        source: Its `quoted` and `escape` apply.
        width: The column count.

    Returns:
        A key of `QUOTED_CELL`, or None.
    """
    if source.quoted is False or '"' not in body.text:
        return None
    escapes = [source.escape] if source.escape else list(QUOTED_CELL)
    valid_length = 0
    for escape in escapes:
        valid_length = max(valid_length, _measure_valid_prefix(body, escape))
        if valid_length == len(body.text):
            return escape
    lines = body.text.split("\n")
    # Titles such as `"Weird" Al` start with a quote that encloses no cell.
    are_paired = all(line.count('"') % 2 == 0 for line in lines)
    if source.quoted and are_paired:
        return escapes[0]
    if not source.quoted and (are_paired or body.separator == "\t"):
        are_rare = 2 * sum('"' in line for line in lines) <= len(lines)
        if are_rare and all(line.count(body.separator) == width - 1 for line in lines if line):
            return None
    raise UserError(
        f"{body.name}, line {body.get_line_number(valid_length)}: a quote is not closed at the "
        "end of its cell. If quotes are ordinary text here, set `quoted: false`. Otherwise double "
        "the quotes inside the cell."
    )


def normalise_quotes(body: TableBody, escape: str) -> TableBody:
    """Rewrite the quoted cells of `body` for Arrow: no leading spaces, and doubled inner quotes.

    Arrow's own escape option would also drop the backslash of `\\N` and `AC\\DC`.
    """
    start = rf"(^|{re.escape(body.separator)})"
    if escape == "doubled" and not _contains_pattern(body.text, rf'(?m){start} +"'):
        return body

    def rewrite_cell(match: re.Match[str]) -> str:
        cell = match[2]
        if escape == "backslash" and "\\" in cell:
            cell = re.sub(r'\\(["\\])', lambda pair: '""' if pair[1] == '"' else "\\", cell)
        return match[1] + cell

    quoted_cell = re.compile(rf"{start} *({QUOTED_CELL[escape]})", re.MULTILINE)
    return body._replace(text=quoted_cell.sub(rewrite_cell, body.text))


def validate_multiline_records(body: TableBody, records: list[tuple[int, int]], width: int) -> None:
    """Reject multiline records whose lines are complete rows by themselves.

    A stray quote at the start of one cell and another at the end of a later one cause them.

    Args:
        body: The data rows.
        records: The first line number and the newline count of each multiline record.
        width: The column count.
    """
    lines = body.text.split("\n")
    ambiguous = []
    for line, newline_count in records:
        start = line - body.first_line
        spanned = lines[start : start + newline_count + 1]
        if all(text.count(body.separator) == width - 1 for text in spanned if text.strip()):
            ambiguous.append((line, line + newline_count))
    # Among many cells of several lines, a short one may look like rows by chance.
    if 10 * len(ambiguous) < len(records):
        ambiguous = [(first, last) for first, last in ambiguous if last - first > 8]
    if ambiguous:
        first, last = ambiguous[0]
        raise UserError(
            f"{body.name}, line {first}: a quote opens here and closes on line {last}, but these "
            "lines look like rows of their own. Set `quoted: false` if they are, or `quoted: true` "
            "if they are one cell."
        )


def _contains_pattern(text: str, pattern: str) -> bool:
    return bool(pc.match_substring_regex(pa.scalar(text, pa.large_string()), pattern).as_py())


def _measure_valid_prefix(body: TableBody, escape: str) -> int:
    """Return the length of the prefix of `body` that has only valid cells, in linear time."""
    cells = rf"\A(?:{body.build_cell_pattern(escape)}(?:{re.escape(body.separator)}|\n|\z))*"
    rest = pc.replace_substring_regex(pa.scalar(body.text, pa.large_string()), cells, "")
    return len(body.text) - len(rest.as_py())
