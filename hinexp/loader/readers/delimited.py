"""Delimited text, parsed by Arrow. All cells remain strings."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from hinexp.graph.matrices import Array
from hinexp.loader.archives import read_text
from hinexp.loader.readers.header import CsvDialect, detect_dialect, get_head_lines, get_head_rows
from hinexp.loader.readers.json_lines import is_json
from hinexp.loader.readers.quoting import (
    TableBody,
    detect_escape,
    normalise_quotes,
    validate_multiline_records,
)
from hinexp.loader.readers.text_matrix import build_matrix_table
from hinexp.loader.table import (
    ColumnKey,
    ColumnKeys,
    MissingColumnError,
    Table,
    validate_column_count,
)
from hinexp.settings.source import Source
from hinexp.support.errors import UserError


class _RaggedRowError(Exception):
    def __init__(self, row: csv.InvalidRow) -> None:
        self.text: str = row.text
        self.cell_count: int = row.actual_columns


def read_delimited(path: Path, source: Source, column_keys: ColumnKeys) -> Table:
    """Read the columns `column_keys` of `path`, detecting what `source` leaves undeclared."""
    if path.suffix.lower() in (".ods", ".numbers"):
        raise UserError(f"{path.name} is not a text file. Save it as .xlsx or CSV.")
    text = read_text(path, source.encoding)
    if is_json(text):
        raise MissingColumnError(f"{path.name} holds JSON. Set `format: jsonl`.")
    if text.startswith("%%MatrixMarket"):  # its size line would be read as a link
        raise MissingColumnError(f"{path.name} holds a Matrix Market matrix. Set `format: mtx`.")
    is_matrix = source.dense == "matrix"
    head = get_head_lines(text)
    validate_column_count(path.name, max(head[0].count(separator) for separator in "\t;,|") + 1)
    if source.quoted is not False and any('"' in line for line in head):
        head = get_head_rows(text)
    dialect = detect_dialect(path.name, head, source, [1, 2] if is_matrix else column_keys)
    indices = {} if is_matrix else dialect.get_column_indices(path.name, column_keys)
    body = _extract_body(path.name, text, dialect)
    del text

    escape = detect_escape(body, source, len(dialect.header))
    if escape:
        body = normalise_quotes(body, escape)
    quoted = escape is not None
    columns = _parse_columns(body, dialect, quoted)
    lines = body.first_line + np.arange(len(columns[0]), dtype=np.int32)
    if quoted and len(lines) != body.text.count("\n") + 1:
        newline_counts = np.sum(
            [pc.count_substring(column, "\n").to_numpy() for column in columns], axis=0
        )
        lines += np.cumsum(newline_counts) - newline_counts
        if source.quoted is None:
            records = zip(
                lines[newline_counts > 0].tolist(),
                newline_counts[newline_counts > 0].tolist(),
                strict=True,
            )
            validate_multiline_records(body, list(records), len(columns))
    if is_matrix:
        table = build_matrix_table(path.name, columns, lines, source, column_keys)
        return replace(table, has_semicolons=dialect.separator == ";")
    return build_table(path.name, columns, lines, dialect, indices)


def build_table(
    name: str,
    columns: Sequence[pa.ChunkedArray],
    lines: Array,
    dialect: CsvDialect,
    indices: dict[ColumnKey, int],
) -> Table:
    """Build a table without blank rows and repeated headers.

    Args:
        name: The file's name, for messages.
        columns: All columns of the file, as strings.
        lines: The line number of each row.
        dialect: The header and separator.
        indices: Maps each selected column key to its index in `columns`.
    """
    is_row = np.ones(len(lines), bool)
    is_row[_find_equal_rows(columns, [""] * len(columns))] = False
    if dialect.has_header:
        is_row[_find_equal_rows(columns, dialect.header)] = False
    if not is_row.any():
        raise UserError(f"{name} has no rows.")
    selected = {}
    for column_key, index in indices.items():
        column = columns[index] if is_row.all() else columns[index].filter(pa.array(is_row))
        selected[column_key] = pd.Series(
            pd.arrays.ArrowExtensionArray(column), name=dialect.header[index]
        )
    if not is_row.all():
        lines = lines[is_row]
    return Table(
        name,
        selected,
        lambda row: f"line {lines[row]}",
        dialect.separator == ";",
        header=dialect.header,
    )


def _find_equal_rows(columns: Sequence[pa.ChunkedArray], cells: Sequence[str]) -> Array:
    def match_column(column: pa.ChunkedArray, cell: str) -> Array:
        return np.asarray(pc.equal(pc.ascii_trim_whitespace(column), cell.strip()))

    rows = np.flatnonzero(match_column(columns[0], cells[0]))
    for column, cell in zip(columns[1:], cells[1:], strict=False):
        if len(rows):
            rows = rows[match_column(column.take(rows), cell)]
    return rows


def _extract_body(name: str, text: str, dialect: CsvDialect) -> TableBody:
    """Return the data rows of `text`, with the single-byte separator that Arrow requires."""
    *preamble, rows = text.split("\n", dialect.start)
    rows = rows.rstrip("\n")
    if len(preamble) < dialect.start or not rows:
        raise UserError(f"{name} has no rows.")
    separator = dialect.separator
    if separator == " ":
        rows = rows.replace("\t", " ")
        while "  " in rows:
            rows = rows.replace("  ", " ")
        rows = rows.replace(" \n", "\n").replace("\n ", "\n").strip(" ")
    elif len(separator.encode()) > 1:
        rows, separator = rows.replace(separator, "\x1f"), "\x1f"
    return TableBody(name, rows, separator, dialect.start + 1)


def _parse_columns(body: TableBody, dialect: CsvDialect, quoted: bool) -> list[pa.ChunkedArray]:
    """Parse `body` into columns. Row lengths may differ only by trailing empty cells."""
    try:
        return _parse_with_arrow(body, len(dialect.header), quoted)
    except _RaggedRowError:
        width = max(number for number, cell in enumerate(dialect.header, 1) if cell.strip())
    body = _strip_trailing_separators(body, width, quoted)
    try:
        return _parse_with_arrow(body, width, quoted)
    except _RaggedRowError as row:
        line = body.get_line_number(f"\n{body.text}\n".find(f"\n{row.text}\n"))
        if row.cell_count < width:
            column = dialect.header[row.cell_count]
            problem = (
                f"the row ends after {row.cell_count} of {width} columns. Complete or remove it."
            )
        else:
            column = str(width + 1)
            problem = (
                f"the row has {row.cell_count} columns, not {width}. "
                "A cell that holds the separator needs quotes."
            )
        if not dialect.has_header:
            problem += " If each line is an id and its neighbours, set `format: adjacency`."
        if "\n" in row.text:
            problem += " A quote joins lines here: if quotes are text, set `quoted: false`."
        raise UserError(f"{body.name}, line {line}, column {column}: {problem}") from None


def _strip_trailing_separators(body: TableBody, width: int, quoted: bool) -> TableBody:
    separator, cell = (
        re.escape(body.separator),
        body.build_cell_pattern("doubled" if quoted else None),
    )
    blank = rf"^[ \t{separator}]++$"
    row = rf"^((?:(?>{cell}){separator}){{{width - 1}}}(?>{cell}))(?:{separator}[ {separator}]*+)?$"
    return body._replace(text=re.sub(f"{blank}|{row}", r"\1", body.text, flags=re.MULTILINE))


def _parse_with_arrow(body: TableBody, width: int, quoted: bool) -> list[pa.ChunkedArray]:
    errors = []

    def handle_invalid_row(row: csv.InvalidRow) -> str:
        errors.append(_RaggedRowError(row))
        return "error"

    names = [str(index) for index in range(width)]
    try:
        parsed = csv.read_csv(
            pa.BufferReader(f"{body.text}\n".encode()),
            csv.ReadOptions(column_names=names, use_threads=False, block_size=2**24),
            csv.ParseOptions(
                delimiter=body.separator,
                quote_char='"' if quoted else False,
                newlines_in_values=quoted,
                ignore_empty_lines=False,  # so that rows keep their line numbers
                invalid_row_handler=handle_invalid_row,
            ),
            csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        )
    except pa.ArrowInvalid as error:
        if errors:
            raise errors[0] from None
        raise UserError(f"{body.name} cannot be read as a table: {error}") from None
    return list(parsed.columns)
