"""Conversion of raw cells to strings, and detection of null markers."""

import json
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from hinexp.graph.matrices import Array

_SPREADSHEET_ERRORS = ("#N/A", "#DIV/0!", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!")
NULLS = frozenset({"NULL", "null", "\\N", "NaN", "nan", "<NA>", *_SPREADSHEET_ERRORS})
"""The null markers of databases, spreadsheets and pandas."""
NULLS_AMONG_NUMBERS = frozenset({"NA", "N/A", "n/a", "None", "Null"})
"""Null markers only in numeric columns, since they can be ids: `NA` is Namibia."""


def factorize_cells(column: pd.Series) -> tuple[Array, list[str]]:
    """Return an int32 code per row of `column`, and the stripped strings that the codes index."""
    try:
        codes, distinct_values = pd.factorize(column)
    except (TypeError, NotImplementedError):  # lists and objects cannot be hashed
        cells = pd.Series([_encode_container(cell) for cell in column.tolist()], dtype=object)
        codes, distinct_values = pd.factorize(cells)
    if pd.api.types.is_string_dtype(distinct_values):
        texts = [cell.strip() for cell in distinct_values.to_numpy(object).tolist()]
    else:
        exact_integer_limit = (
            2**24 if str(distinct_values.dtype).lower().startswith(("float32", "float[")) else 2**53
        )
        texts = [
            _format_cell(cell, exact_integer_limit)
            for cell in distinct_values.to_numpy(object).tolist()
        ]
    codes = codes.astype(np.int32)
    if (codes < 0).any():
        return np.where(codes < 0, len(texts), codes), [*texts, ""]
    return codes, texts


def find_null_markers(cells: Sequence[str]) -> set[str]:
    """Return the null markers among a column's distinct `cells`."""
    markers = set(NULLS.intersection(cells))
    ambiguous = NULLS_AMONG_NUMBERS.intersection(cells)
    if ambiguous:
        others = set(cells) - markers - ambiguous - {""}
        if others and all(re.fullmatch(r"-?(0|[1-9]\d*)([.,]\d+)?", cell) for cell in others):
            markers |= ambiguous
    return markers


def match_cells(cells: Sequence[str], values: set[str]) -> Array:
    """Return a boolean mask of the `cells` that are in `values`."""
    return np.fromiter(map(values.__contains__, cells), bool, len(cells))


def find_first_row(codes: Array, cell_mask: Array) -> int:
    """Return the first row whose cell, indexed by `codes`, is true in `cell_mask`."""
    return int(cell_mask[codes].argmax())


def _format_cell(cell: Any, exact_integer_limit: int) -> str:
    if isinstance(cell, float) and cell.is_integer():
        # pandas converts integers to floats if one is missing. Large ones have then lost digits,
        # and get an exponent so that they are rejected as ids.
        return str(int(cell)) if abs(cell) < exact_integer_limit else f"{cell:.5E}"
    if isinstance(cell, bytes):
        return cell.decode(errors="backslashreplace").strip()
    return str(cell).strip()


def _encode_container(cell: Any) -> Any:
    if isinstance(cell, list | tuple | set | dict | np.ndarray):
        return json.dumps(cell, ensure_ascii=False, default=_convert_to_builtin)
    return cell


def _convert_to_builtin(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    return list(value) if isinstance(value, set) else str(value)
