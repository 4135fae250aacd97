"""Reading of vector features: columns of lists, groups of numeric columns, and `.npy` files.

Each becomes a float32 matrix with one row for each row of the node list, and NaN where a value is
missing.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from hinexp.graph.matrices import Array
from hinexp.loader.archives import is_existing_file
from hinexp.loader.feature_numbers import MAX_FLOAT32, MISSING_MARKERS, read_feature_numbers
from hinexp.loader.readers.npy import load_npy_array
from hinexp.loader.table import ColumnKey, Table
from hinexp.loader.texts import factorize_cells
from hinexp.settings.source import Column
from hinexp.support.errors import MissingDataError, UserError
from hinexp.support.resources import require_memory

_CHUNK_ROW_COUNT = 4096
_SAMPLE_SIZE = 200
_SCALAR = re.compile(r"[^\s,;|\[({]*|[-+]?\d+,\d+([eE][-+]?\d+)?")
_DECIMAL_COMMA = re.compile(r"[;|]|\d,\d+\s+[-+]?\d")
"""Matches a list with another separator than the comma, which is then a decimal mark."""


def read_vector_columns(
    tables: Sequence[Table], column_keys: Sequence[ColumnKey]
) -> dict[str, Array]:
    """Read the vectors in `column_keys` of the concatenated `tables`.

    Returns:
        One matrix for each column of lists, and one for all other columns together, by name.
    """
    list_keys = [
        key for key in column_keys if any(_has_lists(table.columns[key]) for table in tables)
    ]
    matrices = {str(key): _read_list_column(tables, key) for key in list_keys}
    scalar_keys = [key for key in column_keys if key not in list_keys]
    if len(scalar_keys) == 1:
        raise UserError(
            f"`features.vector`: column {scalar_keys[0]} of {tables[0].name} holds no lists of "
            "numbers. List all columns of the vector, or move this one to `number`."
        )
    if scalar_keys:
        columns = [
            np.concatenate([read_feature_numbers(table, Column(column=key)) for table in tables])
            for key in scalar_keys
        ]
        matrices[f"{scalar_keys[0]} to {scalar_keys[-1]}"] = np.column_stack(columns)
    return matrices


def read_vector_file(path: Path, tables: Sequence[Table]) -> Array:
    """Read the `.npy` file `path`, and return the rows that `where` kept of `tables`."""
    if not is_existing_file(path):
        raise MissingDataError(f"there is no file {path}.")
    matrix = load_npy_array(path)
    row_counts = [len(table) + table.filtered_row_count for table in tables]
    validate_vector_array(path.name, matrix, sum(row_counts))
    starts = np.cumsum([0, *row_counts[:-1]])
    rows = np.concatenate(
        [
            start + table.get_file_rows(np.arange(len(table)))
            for start, table in zip(starts, tables, strict=True)
        ]
    )
    matrix = matrix[rows]
    with np.errstate(over="ignore"):
        matrix = matrix.astype(np.float32, copy=False)
    if (is_invalid := np.isinf(matrix).any(axis=1)).any():
        raise UserError(
            f"{path.name}, row {rows[is_invalid.argmax()] + 1}: a value is infinite, or too large "
            "for a feature. Use NaN for a missing value."
        )
    return np.asarray(matrix)


def validate_vector_array(name: str, matrix: Array, row_count: int) -> None:
    """Reject `matrix`, called `name`, unless it has a vector for each of `row_count` rows."""
    if matrix.ndim != 2 or not matrix.shape[1] or matrix.dtype.kind not in "fiub":
        raise UserError(
            f"{name} has the shape {matrix.shape} and the type {matrix.dtype}. Vectors need a "
            "numeric matrix of shape (rows of the node list, dimension)."
        )
    if len(matrix) != row_count:
        raise UserError(
            f"{name} has {len(matrix):,} rows, and the node list has {row_count:,}. Row i must be "
            "the vector of the list's row i, counted before `where`."
        )


def _has_lists(column: pd.Series) -> bool:
    if pd.api.types.is_numeric_dtype(column):
        return False
    return not all(map(_SCALAR.fullmatch, _sample_cells(column)))


def _sample_cells(column: pd.Series) -> list[str]:
    """Return the first cells of `column` that are not missing, as text."""
    for start in range(0, len(column), _SAMPLE_SIZE):
        cells = factorize_cells(column.iloc[start : start + _SAMPLE_SIZE])[1]
        if cells := [cell for cell in cells if cell not in MISSING_MARKERS]:
            return cells
    return []


def _read_list_column(tables: Sequence[Table], column_key: ColumnKey) -> Array:
    chunks = [
        (table, start, *_parse_lists(table, column_key, start, lists))
        for table in tables
        for start, lists in _iterate_list_chunks(table.columns[column_key])
    ]
    all_lengths = np.concatenate([lengths for _, _, lengths, _ in chunks])
    if not all_lengths.any():
        raise UserError(
            f"all vectors in column {column_key} of {tables[0].name} are empty. "
            "Remove it from `features.vector`."
        )
    dimension = int(np.bincount(all_lengths[all_lengths > 0]).argmax())
    for table, start, lengths, _ in chunks:
        if (is_invalid := (lengths != dimension) & (lengths > 0)).any():
            raise table.build_cell_error(
                start + int(is_invalid.argmax()),
                column_key,
                f"the vector has length {lengths[is_invalid][0]:,}, and most have length "
                f"{dimension:,}. Correct it, or leave the cell empty.",
            )
    require_memory(4 * len(all_lengths) * dimension, f"the column {column_key}")
    matrix, offset = np.full((len(all_lengths), dimension), np.nan, np.float32), 0
    for _, _, lengths, values in chunks:
        matrix[offset + np.flatnonzero(lengths)] = values.reshape(-1, dimension)
        offset += len(lengths)
    return matrix


def _iterate_list_chunks(column: pd.Series) -> Iterator[tuple[int, pa.Array]]:
    """Yield the first row of each chunk of `column`, and its cells as lists of numbers or text."""
    for start in range(0, len(column), _CHUNK_ROW_COUNT):
        chunk, lists = column.iloc[start : start + _CHUNK_ROW_COUNT], None
        with suppress(pa.ArrowException):  # cells of mixed types are parsed as text
            lists = pa.chunked_array(pa.array(chunk, from_pandas=True)).combine_chunks()
        value_type = getattr(getattr(lists, "type", None), "value_type", pa.null())
        is_numeric = pa.types.is_floating(value_type) or pa.types.is_integer(value_type)
        is_list = is_numeric and not isinstance(lists, pa.DictionaryArray | pa.ExtensionArray)
        yield start, lists if is_list else _split_cells(chunk)


def _split_cells(column: pd.Series) -> pa.Array:
    """Split each cell of `column`, a list as JSON, NumPy or SQL write it, into its items."""
    codes, cells = factorize_cells(column)
    sample = " , ".join(cells[:_SAMPLE_SIZE])
    texts = pc.utf8_trim(pa.array(cells, pa.large_string()), "[](){} \n")
    if "np." in sample:
        texts = pc.replace_substring_regex(texts, r"np\.\w+\(|\)", "")
    texts = pc.replace_substring(texts, ",", "." if _DECIMAL_COMMA.search(sample) else " ")
    for character in ";|\"'":
        if character in sample:
            texts = pc.replace_substring(texts, character, " ")
    texts = pc.ascii_trim_whitespace(texts)
    return pc.ascii_split_whitespace(_replace_missing_markers(texts)).take(codes)


def _replace_missing_markers(texts: pa.Array) -> pa.Array:
    return pc.if_else(pc.is_in(texts, pa.array(MISSING_MARKERS, texts.type)), None, texts)


def _parse_lists(
    table: Table, column_key: ColumnKey, start: int, lists: pa.Array
) -> tuple[Array, Array]:
    """Return the lengths and the concatenated values of `lists`, the rows from `start`."""
    lengths, items = pc.list_value_length(lists).fill_null(0).to_numpy(), lists.flatten()
    if pa.types.is_large_string(items.type):
        items = _replace_missing_markers(items)
    try:
        values = items.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
        is_invalid = np.abs(values) > MAX_FLOAT32
    except pa.ArrowInvalid:
        values = np.array(pd.to_numeric(items.to_pandas(), errors="coerce"), np.float64)
        is_invalid = ~(np.abs(values) <= MAX_FLOAT32) & np.asarray(items.is_valid())
    if is_invalid.any():
        index = int(is_invalid.argmax())
        item = str(items[index].as_py())
        remedy = (
            "NumPy abbreviated the vector when it was saved as text. Save it as Parquet or `.npy`."
            if item == "..."
            else "Write a vector as in [0.1, -0.2], or leave the cell empty."
        )
        row = start + int(np.searchsorted(lengths.cumsum(), index, side="right"))
        raise table.build_cell_error(
            row, column_key, f"'{item:.60}' is not a finite 32-bit number. {remedy}"
        )
    return lengths, values.astype(np.float32)
