"""Parsing of a feature column that holds one number a row, or none."""

import unicodedata
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd

from hinexp.graph.matrices import Array
from hinexp.loader.numbers import match_markers, read_numbers, validate_cells
from hinexp.loader.table import Table
from hinexp.loader.texts import NULLS, NULLS_AMONG_NUMBERS, factorize_cells
from hinexp.settings.source import Column
from hinexp.support.errors import UserError

MISSING_MARKERS = ("", *sorted(NULLS | NULLS_AMONG_NUMBERS))
MAX_FLOAT32 = float(np.finfo(np.float32).max)
_UNIT_SYMBOLS = "$€£¥₹%"
_BOOLEANS = {"true": "1", "false": "0"}


def read_feature_numbers(table: Table, column: Column) -> Array:
    """Return `column` of `table` as float32, with NaN for a missing value."""
    numbers = _parse_optional_numbers(table, column)
    is_valid = ~(np.abs(numbers) > MAX_FLOAT32)
    validate_cells(table, column.column_keys[0], is_valid, None, "is too large for a feature.")
    return numbers.astype(np.float32)


def _parse_optional_numbers(table: Table, column: Column) -> Array:
    if not column.missing:
        with suppress(UserError):  # a complete column of plain numbers needs no work per cell
            return read_numbers(table, column)
    (column_key,) = column.column_keys
    codes, cells = factorize_cells(table.columns[column_key])
    is_missing = match_markers(cells, [*MISSING_MARKERS, *column.missing])
    cells = [
        "" if missing else _BOOLEANS.get(cell.lower(), unicodedata.normalize("NFKC", cell))
        for cell, missing in zip(cells, is_missing.tolist(), strict=True)
    ]
    # A symbol that all values share has no effect. Different currencies remain an error.
    for symbol in _UNIT_SYMBOLS:
        if all(symbol in cell for cell in cells if cell):
            cells = [cell.replace(symbol, "").strip() for cell in cells]
    cleaned = replace(table, columns={column_key: pd.Series(np.array(cells, object)[codes])})
    numbers = read_numbers(cleaned, column, np.flatnonzero(~is_missing[codes]))
    return np.where(is_missing[codes], np.nan, numbers)
