"""Excel workbooks. A sheet is read like delimited text: title rows may precede its header."""

import io
import re
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook

from hinexp.loader.archives import open_zipped, read_bytes
from hinexp.loader.readers.delimited import build_table
from hinexp.loader.readers.header import MAX_HEAD_LINES, find_header, infer_dialect
from hinexp.loader.readers.text_matrix import build_matrix_table
from hinexp.loader.table import (
    ColumnKeys,
    MissingColumnError,
    Table,
    are_positional,
    validate_column_count,
)
from hinexp.settings.source import Source
from hinexp.support.errors import UserError, build_unknown_name_error

MAX_CELLS = 50_000_000
"""The limit on a sheet's rows × columns, since calamine keeps empty cells in memory too."""
EXACT_INTEGER_LIMIT = 1e15
"""Excel keeps 15 digits of a number."""


def read_excel(path: Path, source: Source, column_keys: ColumnKeys) -> Table:
    """Read `source.sheet` of `path`, or else the only sheet that contains `column_keys`."""
    sheet_name = source.sheet[0] if source.sheet else None
    if len(source.sheet or []) > 1:  # `TableStore` requests a relation's sheets one at a time
        raise UserError(
            f"{path.name}: a file of a split is read from one `sheet`, not from a list."
        )
    sheets = _load_sheets(path, sheet_name)
    tables, errors = {}, []
    for sheet, rows in sheets.items():
        try:
            tables[sheet] = _read_sheet(f"{path.name}, sheet {sheet}", rows, source, column_keys)
        except MissingColumnError as error:
            errors.append(error)
    if not tables:
        raise errors[0] if errors else UserError(f"{path.name} is empty.")
    if len(tables) > 1:
        raise UserError(
            f"{path.name} has the sheets {', '.join(tables)}. Choose one with `sheet`, "
            "or list those to concatenate."
        )
    ((sheet, table),) = tables.items()
    return replace(
        table, detected_options={"sheet": sheet} if sheet_name or len(sheets) > 1 else {}
    )


def list_sheet_names(path: Path) -> list[str]:
    """Return the names of the non-empty sheets of the workbook `path`."""
    return list(_load_sheets(path, None))


def _load_sheets(path: Path, sheet_name: str | None) -> dict[str, list[list[Any]]]:
    content = read_bytes(path)
    if content.startswith(b"PK"):
        _validate_sheet_sizes(path.name, content)
    try:
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
        if sheet_name is not None and sheet_name not in workbook.sheet_names:
            name_error = build_unknown_name_error("sheet", sheet_name, workbook.sheet_names)
            raise UserError(f"{path.name}: {name_error}")
        # The library announces a new default for merged cells, which are not used here.
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            sheets = {
                name: workbook.get_sheet_by_name(name).to_python(skip_empty_area=False)
                for name in ([sheet_name] if sheet_name else workbook.sheet_names)
            }
    except CalamineError as error:
        raise UserError(
            f"{path.name} is not an Excel workbook ({error}). "
            "If it is text, set `format: delimited`."
        ) from None
    return {name: rows for name, rows in sheets.items() if rows}


def _validate_sheet_sizes(name: str, content: bytes) -> None:
    with open_zipped(name, content) as archive:
        for member in archive.namelist():
            if "worksheets/" not in member:
                continue
            sheet = archive.read(member)
            letters = set(re.findall(rb' r="([A-Z]{1,3})\d', sheet))
            width = max(map(_parse_column_letters, letters), default=0)
            height = max(map(int, re.findall(rb'row r="(\d{1,9})"', sheet)), default=0)
            validate_column_count(name, width)
            if width * height > MAX_CELLS:
                raise UserError(
                    f"{name} has a sheet of {height:,} rows and {width:,} columns. "
                    f"The limit is {MAX_CELLS:,} cells: save it as CSV."
                )


def _parse_column_letters(letters: bytes) -> int:
    number = 0
    for letter in letters:
        number = 26 * number + letter - ord("A") + 1
    return number


def _format_cell(cell: object) -> str:
    if isinstance(cell, float) and cell.is_integer():
        # Excel has rounded larger integers. The exponent makes the id parser reject them.
        return str(int(cell)) if abs(cell) < EXACT_INTEGER_LIMIT else f"{cell:.14E}"
    return str(cell)


def _read_sheet(name: str, rows: list[list[Any]], source: Source, column_keys: ColumnKeys) -> Table:
    head = [[_format_cell(cell) for cell in row] for row in rows[:MAX_HEAD_LINES]]
    if source.dense == "matrix":
        dialect = infer_dialect(name, head, "", len(head[0]), source.skip_rows, guess_header=False)
    elif column_keys is not None and not are_positional(column_keys):
        head = [[""] if index < source.skip_rows else row for index, row in enumerate(head)]
        dialect = find_header(name, {"": head}, column_keys)
    else:
        dialect = infer_dialect(name, head, "", len(head[0]), source.skip_rows, column_keys is None)
    columns = [
        pa.array([_format_cell(row[index]) for row in rows[dialect.start :]], pa.string())
        for index in range(len(dialect.header))
    ]
    lines = np.arange(dialect.start, len(rows)) + 1
    if source.dense == "matrix":
        return build_matrix_table(name, columns, lines, source, column_keys)
    return build_table(name, columns, lines, dialect, dialect.get_column_indices(name, column_keys))
