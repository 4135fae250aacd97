"""Detection of a table's separator and header line from its first lines."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple

from hinexp.loader.readers.quoting import QUOTED_CELL
from hinexp.loader.table import (
    ColumnKey,
    ColumnKeys,
    MissingColumnError,
    are_positional,
    locate_columns,
    normalise_column_name,
)
from hinexp.settings.source import Source
from hinexp.support.errors import UserError

SEPARATORS = ("\t", ";", ",", "|", "::", " ")
MAX_HEAD_LINES = 200
"""The number of lines that are searched for the header."""

_COMMENT = re.compile(r"[#%]( |$)")
"""The comment lines that precede the edge lists of SNAP and KONECT."""
_NUMBER = re.compile(r"[-+]?\d+([.,]\d+)?([eE][-+]?\d+)?")
_NUMBERED_ID = re.compile(r"\D{1,5}\d+")
_COMPLETE_QUOTED_CELL = (
    rf"(?<![^\n\t;,|:]) *+(?:{'|'.join(QUOTED_CELL.values())})(?= *(?:[\n\t;,|:]|\Z))"
)
_ROW = re.compile(rf"(?:{_COMPLETE_QUOTED_CELL}|[^\n])*")
"""A line, with the continuation lines of its quoted cells."""


class CsvDialect(NamedTuple):
    separator: str
    header: list[str]
    """The columns' names, or their positions as text."""
    has_header: bool
    start: int
    """The number of lines before the first data row."""

    def get_column_indices(self, name: str, column_keys: ColumnKeys) -> dict[ColumnKey, int]:
        """Map `column_keys` to indices in the header. None selects all unambiguous columns."""
        if column_keys is None and self.has_header:
            names = Counter(cell.strip() for cell in self.header)
            column_keys = [cell for cell, count in names.items() if cell and count == 1]
        return locate_columns(name, self.header, column_keys or range(1, len(self.header) + 1))


def get_head_lines(text: str) -> list[str]:
    """Return the first lines of `text`, without copying the rest."""
    lines: list[str] = []
    start = 0
    while start < len(text) and len(lines) < MAX_HEAD_LINES:
        end = text.find("\n", start)
        end = len(text) if end < 0 else end
        lines.append(text[start:end])
        start = end + 1
    return lines


def get_head_rows(text: str) -> list[str]:
    """Return the first lines of `text`, with each multiline record joined onto its last line."""
    lines: list[str] = []
    start = 0
    while start < len(text) and len(lines) < MAX_HEAD_LINES:
        match = _ROW.match(text, start)
        assert match
        lines += [""] * match[0].count("\n") + [match[0].replace("\n", " ")]
        start = match.end() + 1
    return lines


def is_blank(line: str) -> bool:
    """Return whether `line` contains only whitespace, separators and quotes."""
    return not line.strip(' \t,;|:"')


def split_line(line: str, separator: str, source: Source) -> list[str]:
    """Split `line` at `separator`, respecting quotes unless `source.quoted` is false."""
    delimited = "\x1f".join(line.split() if separator == " " else line.split(separator))
    if source.quoted is False or '"' not in line:
        return delimited.split("\x1f")
    try:
        unescaped = re.sub(r'\\"(?!\x1f|$)', '""', delimited)
        cells = next(csv.reader([unescaped], delimiter="\x1f", skipinitialspace=True))
    except csv.Error:  # a cell of more than 100 kB
        cells = delimited.split("\x1f")
    return [cell.replace("\x1f", separator) for cell in cells]


def detect_dialect(
    name: str, head: Sequence[str], source: Source, column_keys: ColumnKeys
) -> CsvDialect:
    """Detect the separator and the header of a delimited file.

    Args:
        name: The file's name, for messages.
        head: Its first lines.
        source: Its declared `separator`, `quoted` and `skip_rows` apply.
        column_keys: Names to find in a header, positions if there is none, or None to infer it.
    """
    separators = [source.separator] if source.separator else SEPARATORS
    if column_keys is not None and not are_positional(column_keys):
        lines = ["" if index < source.skip_rows else line for index, line in enumerate(head)]
        tables = {
            separator: [split_line(line, separator, source) for line in lines]
            for separator in separators
        }
        return find_header(name, tables, column_keys)
    comment_count = len(list(takewhile(_COMMENT.match, head)))
    source = source.model_copy(update={"skip_rows": max(source.skip_rows, comment_count)})
    min_width = max(map(int, column_keys)) if column_keys else 2
    separator, width = _find_separator(name, head, source, min_width)
    rows = [split_line(line, separator, source) for line in head]
    return infer_dialect(
        name, rows, separator, width, source.skip_rows, guess_header=column_keys is None
    )


def find_header(
    name: str, tables: dict[str, list[list[str]]], column_keys: Sequence[ColumnKey]
) -> CsvDialect:
    """Return the dialect whose header is the first line that contains all `column_keys`.

    `tables` maps each candidate separator to the first lines of the file `name`, split by it.
    """
    expected_names = set(map(normalise_column_name, column_keys))
    best_cells, best_score = [""], (-1, False)
    for line_index, splits in enumerate(zip(*tables.values(), strict=True)):
        for separator, cells in zip(tables, splits, strict=True):
            # A title may contain the column names, so whitespace is the separator of last resort.
            if separator == " " and _has_other_separator(tables, line_index + 1):
                continue
            match_count = len(expected_names.intersection(map(normalise_column_name, cells)))
            if match_count == len(expected_names):
                return CsvDialect(separator, cells, True, line_index + 1)
            if (match_count, len(cells) > 1) > best_score:
                best_cells, best_score = cells, (match_count, len(cells) > 1)
    try:
        locate_columns(name, best_cells, column_keys)
    except MissingColumnError as error:
        raise MissingColumnError(
            f"{error} A file without a header takes positions from 1."
        ) from None
    raise MissingColumnError(
        f"{name}: no line holds the columns {', '.join(map(str, column_keys))}."
    )


def infer_dialect(
    name: str, rows: Sequence[list[str]], separator: str, width: int, start: int, guess_header: bool
) -> CsvDialect:
    """Infer the dialect of a table whose column names are not declared.

    Args:
        name: The file's name, for messages.
        rows: The cells of its first lines.
        separator: The separator between cells.
        width: The column count.
        start: The number of lines to skip.
        guess_header: Whether the first complete row may be a header.
    """
    nonblank_rows = {
        number: [cell.strip() for cell in row]
        for number, row in enumerate(rows)
        if number >= start and "".join(row).strip()
    }
    complete_rows = [
        n for n, row in nonblank_rows.items() if len(row) >= width and sum(map(bool, row)) > 1
    ]
    if (
        guess_header
        and complete_rows
        and _is_header(
            nonblank_rows[complete_rows[0]], [nonblank_rows[n] for n in complete_rows[1:]]
        )
    ):
        return CsvDialect(separator, rows[complete_rows[0]], True, complete_rows[0] + 1)
    first = min(nonblank_rows, default=None)
    if width > 1 and first is not None and not any(nonblank_rows[first][1:]):
        is_sentence = len(nonblank_rows[first]) == 1 or len(nonblank_rows[first][0].split()) > 1
        if is_sentence:
            raise UserError(
                f"{name}, line {first + 1} has one cell only. If it is a title, skip it with "
                "`skip_rows`, or name the columns in place of their positions."
            )
    return CsvDialect(separator, [str(number + 1) for number in range(width)], False, start)


def _has_other_separator(tables: dict[str, list[list[str]]], start: int) -> bool:
    return any(len(row) > 1 for separator in "\t;," for row in tables.get(separator, [])[start:])


def _is_header(first: list[str], later_rows: list[list[str]]) -> bool:
    """Return whether the row `first` has no number, and no cell that recurs in its column."""
    others = [row for row in later_rows if row != first]
    for index, cell in enumerate(first):
        column = [row[index] for row in others if index < len(row)]
        if _NUMBER.fullmatch(cell) or (cell and cell in column):
            return False
        pattern = re.sub(r"\d+", "0", cell)
        if _NUMBERED_ID.fullmatch(cell) and any(re.sub(r"\d+", "0", c) == pattern for c in column):
            return False  # u1 above u2
    return True


def _find_modal_width(lines: Sequence[str], separator: str, source: Source) -> tuple[int, int]:
    """Return the most frequent cell count of `lines` (the first in a tie), and its frequency."""
    widths = Counter(len(split_line(line, separator, source)) for line in lines)
    multicolumn_widths = [(width, count) for width, count in widths.most_common() if width > 1]
    return multicolumn_widths[0] if multicolumn_widths else (1, len(lines))


def _find_separator(
    name: str, head: Sequence[str], source: Source, min_width: int
) -> tuple[str, int]:
    """Return the separator that gives most lines of `head` one cell count, and that count."""
    lines_by_number = {
        number: line
        for number, line in enumerate(head, 1)
        if number > source.skip_rows and not is_blank(line)
    }
    lines = list(lines_by_number.values())
    if not lines:
        raise UserError(f"{name} has no rows.")
    widths, counts = {}, {}
    for separator in SEPARATORS:
        width, count = _find_modal_width(lines, separator, source)
        if width >= max(min_width, 2) and count > 0.6 * len(lines):
            widths[separator], counts[separator] = width, count
    has_decimal_commas = not any(re.search(r"\D,|,\D", line) for line in lines)
    if has_decimal_commas and len(widths.keys() - {" "}) > 1:
        widths.pop(",", None)
    candidates = ["\t"] if "\t" in widths else [s for s in widths if s != " "] or list(widths)
    # A character inside cells, such as `|` between genres, is absent from some line or the header.
    max_count = max((counts[separator] for separator in candidates), default=0)
    candidates = [separator for separator in candidates if counts[separator] == max_count]
    if source.separator:
        width = _find_modal_width(lines, source.separator, source)[0]
        if width < min_width and candidates:
            detected = "whitespace" if candidates[0] == " " else repr(candidates[0])
            raise MissingColumnError(
                f"{name}, line {min(lines_by_number)}: the separator {source.separator!r} gives "
                f"no column {min_width}. It seems to be {detected}: omit or correct `separator`."
            )
        return source.separator, width
    if len(candidates) == 1:
        return candidates[0], widths[candidates[0]]
    if candidates:
        alternatives = " or ".join(map(repr, candidates))
        raise UserError(f"{name}: the separator could be {alternatives}. Set `separator`.")
    if min_width == 1:
        return "\t", 1
    raise MissingColumnError(
        f"{name}, from line {min(lines_by_number)}: no usual separator gives most lines "
        f"{min_width} columns or more. Set `separator`, or `format: adjacency` if each line is an "
        "id and its neighbours."
    )
