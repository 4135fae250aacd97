"""Parsing of a raw column into numbers, with one decimal separator for the entire column."""

import re
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa

from hinexp.graph.matrices import Array
from hinexp.loader.table import ColumnKey, Table
from hinexp.loader.texts import factorize_cells, find_first_row, match_cells
from hinexp.settings.source import Column

_SPACE_IN_NUMBER = re.compile(r"(?<=\d)[ \u00a0\u202f](?=\d{3}(?!\d))")
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_PATTERN_BY_DECIMAL_SEPARATOR = {
    ".": re.compile(r"[-+]?(\d*|[1-9]\d{0,2}(,\d{3})+)(\.\d*)?([eE][-+]?\d+)?"),
    ",": re.compile(r"[-+]?(\d*|[1-9]\d{0,2}(\.\d{3})+)(,\d*)?([eE][-+]?\d+)?"),
}


def read_numbers(
    table: Table, column: Column, required_rows: Array | None = None, allow_infinite: bool = False
) -> Array:
    """Parse a column into numbers.

    Args:
        table: The raw table.
        column: The column, with its `decimal` key.
        required_rows: The indices of the rows that must be valid, or None for all.
        allow_infinite: Whether infinite values are valid.

    Returns:
        A float64 array with one value per row of `table`.
    """
    column_key = column.column_keys[0]
    numbers = _cast_column(table, column)
    if numbers is None:
        codes, cells = factorize_required_cells(table, column_key, required_rows)
        cells = [_SPACE_IN_NUMBER.sub("", cell) for cell in cells]
        normalised = pd.Series(_normalise_separators(table, column, codes, cells), dtype=object)
        numbers = np.array(pd.to_numeric(normalised, errors="coerce"), np.float64)[codes]
    is_valid = ~np.isnan(numbers) if allow_infinite else np.isfinite(numbers)
    validate_cells(table, column_key, is_valid, required_rows, "is not a number.")
    return numbers


def _cast_column(table: Table, column: Column) -> Array | None:
    """Cast `column` in one call if all cells are unambiguous numbers, or else return None."""
    raw = table.columns[column.column_keys[0]]
    if pd.api.types.is_numeric_dtype(raw):
        return np.asarray(raw.to_numpy(np.float64, na_value=np.nan))
    if column.decimal == "." or not (column.decimal or table.has_semicolons):
        with suppress(pa.ArrowException):
            return np.asarray(pa.array(raw).cast(pa.float64()))
    return None


def factorize_required_cells(
    table: Table, column_key: ColumnKey, required_rows: Array | None
) -> tuple[Array, list[str]]:
    """Factorize like `factorize_cells`, and blank the cells that are in no `required_rows`."""
    codes, cells = factorize_cells(table.columns[column_key])
    if required_rows is None:
        return codes, cells
    row_counts = np.bincount(codes[required_rows], minlength=len(cells))
    return codes, [
        cell if count else "" for cell, count in zip(cells, row_counts.tolist(), strict=True)
    ]


def is_missing(table: Table, column: Column) -> Array:
    """Return a boolean mask of the rows of `table` whose cell is in `column.missing`."""
    codes, cells = factorize_cells(table.columns[column.column_keys[0]])
    return np.asarray(match_markers(cells, column.missing)[codes])


def match_markers(cells: Sequence[str], markers: Sequence[str]) -> Array:
    """Return a flag for each of `cells` that is one of `markers`. `99.00` matches `99`."""
    is_marker = match_cells(cells, set(markers))
    marker_values = _parse_ungrouped_numbers(markers)
    if np.isnan(marker_values).all():
        return is_marker
    return np.asarray(is_marker | np.isin(_parse_ungrouped_numbers(cells), marker_values))


def _parse_ungrouped_numbers(cells: Sequence[str]) -> Array:
    """Return the number in each of `cells`, or NaN if it has none or may group thousands."""
    texts = ["" if _GROUPED.fullmatch(cell) else cell.replace(",", ".") for cell in cells]
    return np.array(pd.to_numeric(pd.Series(texts, dtype=object), errors="coerce"), np.float64)


def validate_cells(
    table: Table, column_key: ColumnKey, is_valid: Array, required_rows: Array | None, problem: str
) -> None:
    """Report `problem` for the first of `required_rows` (None: all) where `is_valid` is false."""
    invalid_rows = (
        np.flatnonzero(~is_valid)
        if required_rows is None
        else required_rows[~is_valid[required_rows]]
    )
    if len(invalid_rows):
        (cell,) = factorize_cells(table.columns[column_key].iloc[invalid_rows[:1]])[1]
        remedy = f"To skip such rows, set {{column: {column_key}, missing: ['{cell}']}}."
        raise table.build_cell_error(invalid_rows[0], column_key, f"'{cell}' {problem} {remedy}")


def _normalise_separators(
    table: Table, column: Column, codes: Array, cells: list[str]
) -> Sequence[str]:
    """Convert `cells` to Python's notation, and blank those with a different separator."""
    column_key = column.column_keys[0]
    ambiguous_separators = set(",." if table.has_semicolons else ",")
    has_separator = np.array([not ambiguous_separators.isdisjoint(cell) for cell in cells], bool)
    if column.decimal != "," and not has_separator.any():
        return cells
    matches = {
        separator: np.array([bool(pattern.fullmatch(cell)) for cell in cells], bool)
        for separator, pattern in _PATTERN_BY_DECIMAL_SEPARATOR.items()
    }
    if not column.decimal:
        only_point, only_comma = matches["."] & ~matches[","], matches[","] & ~matches["."]
        if only_point.any() and only_comma.any():
            first_row, row = sorted(
                [find_first_row(codes, only_point), find_first_row(codes, only_comma)]
            )
            raise table.build_cell_error(
                row,
                column_key,
                f"'{cells[codes[row]]}' and the preceding "
                f"'{cells[codes[first_row]]}' have different decimal separators. "
                "Use one decimal separator per column.",
            )
        if not (only_point | only_comma).any() and (matches["."] & has_separator).any():
            row = find_first_row(codes, matches["."] & has_separator)
            raise table.build_cell_error(
                row,
                column_key,
                f"'{cells[codes[row]]}' is ambiguous: it has a decimal or a thousands separator. "
                f'Set the decimal separator, as in {{column: {column_key}, decimal: "."}}.',
            )
    separator = column.decimal or ("," if matches[","].sum() > matches["."].sum() else ".")
    thousands_separator = "," if separator == "." else "."
    return [
        cell.replace(thousands_separator, "").replace(",", ".")
        if is_match or cell.isalpha()
        else ""
        for cell, is_match in zip(cells, matches[separator], strict=True)
    ]
