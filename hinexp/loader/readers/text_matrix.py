"""A matrix in delimited text or a sheet: rows are `from` nodes, and columns are `to` nodes."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from hinexp.graph.matrices import Array
from hinexp.loader.numbers import match_markers
from hinexp.loader.table import ColumnKeys, Table, build_frame_table
from hinexp.loader.texts import NULLS, NULLS_AMONG_NUMBERS, factorize_cells, match_cells
from hinexp.settings.source import Source
from hinexp.support.errors import UserError

_NUMBER = re.compile(r"[-+]?[.,]?\d[\d.,\s]*([eE][-+]?\d+)?")
_ZERO = re.compile(r"[-+]?[.,]?0[0.,]*([eE][-+]?\d+)?")
_TOTAL = re.compile(r"(grand |sub)?totals?|sum|all", re.IGNORECASE)
_MIN_ID_COUNT = 4
"""Fewer distinct integers in a row or column do not suggest ids."""


def build_matrix_table(
    name: str,
    columns: Sequence[pa.ChunkedArray],
    lines: Array,
    source: Source,
    column_keys: ColumnKeys,
) -> Table:
    """Build a table of a matrix's entries: 1 is the row's id, 2 the column's id, 3 the entry.

    Args:
        name: The file's name, for messages.
        columns: The cells of the file as text, including any ids.
        lines: The line number of each row of `columns`.
        source: Its `skip_columns`, `labels` and the value's `missing` apply.
        column_keys: The columns to return.

    Raises:
        UserError: If an entry is not a number, or if a row or column seems to hold no entries.
    """
    all_cells = pd.Series(np.concatenate([np.asarray(column) for column in columns]), dtype=object)
    codes, texts = factorize_cells(all_cells)
    cells = np.array(texts, object)
    first_column = source.skip_columns or 0
    grid = codes.reshape(len(columns), len(lines)).T[:, first_column:]
    has_row_ids, has_column_ids = (source.labels in (axis, "both") for axis in ("rows", "columns"))
    is_filled = (cells != "")[codes].reshape(len(columns), -1).any(axis=0)
    if not has_row_ids:
        _validate_no_blank_row(name, is_filled, lines)
    grid, lines = grid[is_filled], lines[is_filled]
    top, left = int(has_column_ids), int(has_row_ids)
    entries, entry_lines = grid[top:, left:], lines[top:]
    if not entries.size:
        raise UserError(f"{name} has no entries. Check `skip_rows`, `skip_columns` and `labels`.")

    def locate_entry(row: int, column: int) -> str:
        return f"line {entry_lines[row]}, cell {first_column + left + column + 1}"

    is_empty = match_cells(texts, {"", *NULLS, *NULLS_AMONG_NUMBERS})
    is_marker = match_markers(texts, source.value_markers)
    is_number = np.array([bool(_NUMBER.fullmatch(text)) for text in texts])
    for row, column in np.argwhere(~(is_number | is_empty | is_marker)[entries])[:1]:
        cell = cells[entries[row, column]]
        raise UserError(
            f"{name}, {locate_entry(row, column)}: '{cell}' is not a number. "
            "If the first row or column holds ids, set `labels`. Otherwise use `skip_rows` or "
            "`skip_columns`, or list the cell under the value's `missing`."
        )
    if not any(map(_NUMBER.fullmatch, source.value_markers)):  # else 0 is a value like any other
        is_empty |= np.array([bool(_ZERO.fullmatch(text)) for text in texts])
    if has_row_ids:
        _validate_no_total(name, cells[grid[-1, 0]], 1, source)
    if has_column_ids:
        _validate_no_total(name, cells[grid[0, -1]], 2, source)
    if source.labels is None:
        _validate_no_ids(name, cells[entries[0]], cells[entries[:, 0]])
    if source.skip_columns is None:
        _validate_no_count_column(name, cells[entries[:, 0]], ~(is_empty | is_marker)[entries])

    # Markers stay, so that `check` counts them as rows without a value.
    entry_rows, entry_columns = np.nonzero(~is_empty[entries])
    frame = pd.DataFrame(
        {
            1: cells[grid[top:, 0]][entry_rows] if has_row_ids else entry_rows,
            2: cells[grid[0, left:]][entry_columns] if has_column_ids else entry_columns,
            3: cells[entries[entry_rows, entry_columns]],
        }
    )
    has_ids = {1: has_row_ids, 2: has_column_ids}
    return replace(
        build_frame_table(name, frame, column_keys),
        describe_row=lambda row: locate_entry(entry_rows[row], entry_columns[row]),
        index_columns=[column_key for column_key in has_ids if not has_ids[column_key]],
    )


def _validate_no_blank_row(name: str, is_filled: Array, lines: Array) -> None:
    is_inner_blank = ~is_filled[:-1] & is_filled[1:]
    if is_inner_blank.any():
        raise UserError(
            f"{name}, line {lines[is_inner_blank.argmax()]} is blank, and the rows of a matrix are "
            "nodes by their position. Remove the line, or fill it with the marker for no value."
        )


def _validate_no_total(name: str, last_id: str, column_key: int, source: Source) -> None:
    """Reject the margin of a pivot table, unless `where` has a condition on `column_key`."""
    if _TOTAL.fullmatch(last_id) and str(column_key) not in map(str, source.where):
        raise UserError(
            f"{name}: the last {'row' if column_key == 1 else 'column'}, '{last_id}', looks like a "
            f"total. Exclude it with `where: {{{column_key}: {{not: {last_id}}}}}`, or keep it "
            f"as a node with `where: {{{column_key}: {{not: []}}}}`."
        )


def _validate_no_ids(name: str, first_row: Array, first_column: Array) -> None:
    """Reject a first row or column of distinct integers, which may be ids or entries."""
    for axis, cells in {"row": first_row[1:], "column": first_column[1:]}.items():
        if len(set(cells)) == len(cells) >= _MIN_ID_COUNT and all(map(str.isdecimal, cells)):
            raise UserError(
                f"{name}: the first {axis} holds distinct whole numbers, which may be ids. Set "
                "`labels` to `rows` (each row starts with its id), `columns` (the first row holds "
                "the columns' ids), `both` or `none`."
            )


def _validate_no_count_column(name: str, first_column: Array, has_value: Array) -> None:
    counts = has_value[:, 1:].sum(axis=1)
    if len(counts) > 2 and counts.max() > 1 and list(first_column) == list(map(str, counts)):
        raise UserError(
            f"{name}: the first entry of each row equals the number of values after it. Set "
            "`skip_columns: 1` if that column is a count, or `skip_columns: 0` if it is a node."
        )
