"""Arrays in MATLAB, NumPy and Matrix Market files: matrices, or tables with one link a row."""

import io
import re
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.io import loadmat, mminfo, mmread, whosmat
from scipy.io.matlab import MatReadError
from scipy.sparse import issparse, load_npz

from hinexp.graph.matrices import Array
from hinexp.loader.archives import open_zipped, read_bytes, read_text
from hinexp.loader.table import (
    ColumnKeys,
    Table,
    build_frame_table,
    list_matrix_entries,
    validate_column_count,
    validate_matrix_shape,
)
from hinexp.settings.source import Source
from hinexp.support.errors import UserError

MAX_TABLE_WIDTH = 50
"""A dense array with more columns is assumed to be a matrix."""

_PARSE_ERRORS = (
    ValueError,
    OverflowError,
    TypeError,
    LookupError,
    NotImplementedError,
    OSError,
    MemoryError,
)


def read_mat(path: Path, source: Source, column_keys: ColumnKeys) -> Table:
    """Read `column_keys` of the MATLAB file `path`, whose row and column ids are 1-based."""
    return _read_arrays(path.name, load_mat_arrays(path), source, column_keys, first_id=1)


def read_npz(path: Path, source: Source, column_keys: ColumnKeys) -> Table:
    """Read `column_keys` of the NumPy or SciPy file `path`, whose ids are 0-based."""
    return _read_arrays(path.name, load_npz_arrays(path), source, column_keys, first_id=0)


def read_matrix_market(path: Path, source: Source, column_keys: ColumnKeys) -> Table:
    """Read `column_keys` of the Matrix Market file `path`, whose ids are 1-based."""
    content = f"{read_text(path, source.encoding).strip()}\n".encode()
    try:
        row_count, column_count, entry_count, _, field, _ = mminfo(io.BytesIO(content))
        validate_matrix_shape(path.name, (row_count, column_count))
        if entry_count > 2 * len(content):  # SciPy would allocate the declared number
            raise ValueError(f"its header declares {entry_count:,} entries, which it cannot hold.")
        _validate_entry_lines(content, field)
        matrix = mmread(io.BytesIO(content), spmatrix=False)
    except UserError:
        raise
    except _PARSE_ERRORS as error:
        raise UserError(f"{path.name} is not a real Matrix Market matrix: {error}") from None
    return build_frame_table(path.name, list_matrix_entries(matrix, first_id=1), column_keys)


def _validate_entry_lines(content: bytes, field: str) -> None:
    """Raise `ValueError` for a line that SciPy would read in part, such as `1 2 4,5`."""
    if field == "complex":
        raise ValueError("its entries are complex.")
    characters = rb"-+\d\s" if field == "integer" else rb"-+\d\s.eE"
    if invalid := re.search(rb"(?m)^(?![ \t]*%%).*?[^%s].*" % characters, content):
        line = content.count(b"\n", 0, invalid.start()) + 1
        raise ValueError(f"line {line}, '{invalid[0].decode():.60}', holds no {field} entry.")


def load_mat_arrays(path: Path) -> dict[str, Any]:
    """Return each two-dimensional array of the MATLAB file `path`, by its dotted name."""
    content = io.BytesIO(read_bytes(path))
    try:
        for name, shape, kind in whosmat(content):
            if kind == "sparse":
                validate_matrix_shape(f"{path.name}, {name}", shape)
        variables = loadmat(content, struct_as_record=False, spmatrix=False)
    except UserError:
        raise
    except (MatReadError, zlib.error, *_PARSE_ERRORS) as error:
        raise UserError(
            f"{path.name} is not a MATLAB file of version 7.2 or less: {error}"
        ) from None
    return {
        array_name: array
        for name, variable in variables.items()
        for array_name, array in _iterate_nested_arrays(name, variable)
    }


def load_npz_arrays(path: Path) -> dict[str, Any]:
    """Return the sparse matrix that `save_npz` wrote to `path`, or else its 2-D arrays by name."""
    content = read_bytes(path)
    with open_zipped(path.name, content) as archive:
        is_sparse = "format.npy" in archive.namelist()
        try:
            if is_sparse:
                matrix = load_npz(io.BytesIO(content))
                if hasattr(matrix, "check_format"):
                    matrix.check_format()
                return {"matrix": matrix}
            with np.load(io.BytesIO(content), allow_pickle=False) as arrays:
                return {name: array for name, array in arrays.items() if _is_matrix(array)}
        except _PARSE_ERRORS as error:
            raise UserError(f"{path.name} is not a file of numeric arrays: {error}") from None


def _is_matrix(value: Any) -> bool:
    is_array = issparse(value) or isinstance(value, np.ndarray)
    return is_array and value.ndim == 2 and value.dtype.kind in "biuf"


def _iterate_nested_arrays(array_name: str, value: Any) -> Iterator[tuple[str, Any]]:
    if _is_matrix(value):
        yield array_name, value
    elif hasattr(value, "_fieldnames"):  # a struct
        for name in value._fieldnames:
            yield from _iterate_nested_arrays(f"{array_name}.{name}", getattr(value, name))
    elif isinstance(value, np.ndarray) and value.dtype == object:  # cells, or structs
        for index, cell in np.ndenumerate(value.squeeze()):
            yield from _iterate_nested_arrays(
                ".".join([array_name, *(str(i + 1) for i in index)]), cell
            )


def _read_arrays(
    name: str, arrays: Mapping[str, Any], source: Source, column_keys: ColumnKeys, first_id: int
) -> Table:
    available = ", ".join(list(arrays)[:40]) or "none"
    if not source.matrices and len(arrays) != 1:
        raise UserError(
            f"{name}: choose among its matrices with `matrices`. They are: {available}."
        )
    options: dict[str, Any] = {"matrices": source.matrices or list(arrays)}
    parts = []
    for array_name in options["matrices"]:
        if array_name not in arrays:
            raise UserError(f"{name} has no matrix {array_name}. Its matrices are: {available}.")
        array = arrays[array_name]
        validate_matrix_shape(f"{name}, {array_name}", array.shape)
        if issparse(array) and source.dense == "table" and column_keys is not None:
            raise UserError(
                f"`dense: table` does not apply to {name}, {array_name}, which is sparse."
            )
        if not issparse(array):
            options["dense"] = source.dense or _infer_dense_kind(
                f"{name}, {array_name}", array, column_keys
            )
        if issparse(array) or options["dense"] == "matrix":
            parts.append(list_matrix_entries(array, first_id))
        else:
            validate_column_count(name, array.shape[1])
            parts.append(pd.DataFrame(array, columns=range(1, array.shape[1] + 1)))
    if len(arrays) == 1 and "dense" not in options:
        options = {}
    return replace(
        build_frame_table(name, pd.concat(parts, ignore_index=True), column_keys),
        detected_options=options,
    )


def _infer_dense_kind(name: str, array: Array, column_keys: ColumnKeys) -> str:
    """Infer whether `array` is a `matrix` or a `table`, and reject it if that is ambiguous."""
    height, width = array.shape
    if any(isinstance(column_key, int) and column_key > 3 for column_key in column_keys or ()):
        return "table"
    mostly_zero = 2 * np.count_nonzero(array) < array.size
    if width == 1 or width > MAX_TABLE_WIDTH or mostly_zero or np.isin(array, (0, 1)).all():
        return "matrix"
    ids = array[:, :2].astype(np.float64)
    # A sorted integer column suggests ids, since a matrix's columns are interchangeable.
    starts_with_ids = (ids % 1 == 0).all() and (np.diff(ids, axis=0) >= 0).all(axis=0).any()
    if starts_with_ids and height >= 10 and 2 * len(np.unique(ids, axis=0)) > height:
        return "table"
    raise UserError(
        f"{name} is a dense array of {height:,} × {width}. Set `dense: table` if each row is a "
        "link, or `dense: matrix` if its rows and columns are nodes."
    )
