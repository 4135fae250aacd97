"""One array in a NumPy `.npy` file: an edge array, unless `dense` says otherwise."""

import io
from pathlib import Path
from tokenize import TokenError

import numpy as np
import pandas as pd

from hinexp.graph.matrices import Array
from hinexp.loader.archives import read_bytes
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


def read_npy(path: Path, source: Source, column_keys: ColumnKeys) -> Table:
    """Read `column_keys` of the array in `path`. An edge array has the shape (2, n) or (n, 2)."""
    array = _load_array(path, "biuf" if source.dense == "matrix" else "biufSU")
    if source.dense == "matrix":
        validate_matrix_shape(path.name, array.shape)
        return build_frame_table(path.name, list_matrix_entries(array, first_id=0), column_keys)
    if source.dense is None:
        _validate_edge_array(path.name, array)
        array = array.T if len(array) == 2 else array
    validate_column_count(path.name, array.shape[1])
    frame = pd.DataFrame(array, columns=range(1, array.shape[1] + 1))
    return build_frame_table(path.name, frame, column_keys)


def load_npy_array(path: Path) -> Array:
    """Return the array in the `.npy` file `path`, which must not need pickle."""
    content = io.BytesIO(read_bytes(path))
    try:
        return np.asarray(np.lib.format.read_array(content, allow_pickle=False))
    except (ValueError, OverflowError, MemoryError, SyntaxError, TokenError) as error:
        raise UserError(
            f"{path.name} is not a .npy array of numbers or strings, saved without pickle: {error}"
        ) from None


def _load_array(path: Path, dtype_kinds: str) -> Array:
    """Return the non-empty 2-D array in `path`, whose `dtype.kind` must be among `dtype_kinds`."""
    array = load_npy_array(path)
    if array.ndim != 2 or not array.size or array.dtype.kind not in dtype_kinds:
        raise UserError(
            f"{path.name} has the shape {array.shape} and the dtype {array.dtype}. Save the links "
            "as an array of ids with the shape (2, n) or (n, 2)."
        )
    return array.astype(array.dtype.newbyteorder("="), copy=False)


def _validate_edge_array(name: str, array: Array) -> None:
    """Reject the `array` of the file `name`, unless its shape and values are those of edges."""
    if array.shape.count(2) != 1:
        problem = "An edge array has exactly one dimension of size 2"
    elif array.dtype.kind == "f" and (array[np.isfinite(array)] % 1).any():
        problem = "Its fractional values are not ids"
    elif array.dtype.kind in "biuf" and array.size > 8 and ((array == 0) | (array == 1)).all():
        problem = "It holds only 0 and 1, as a matrix does"
    else:
        return
    raise UserError(
        f"{name} has the shape {array.shape}. {problem}. Set `dense: table` if each row is a "
        "link, or `dense: matrix` if its rows and columns are nodes."
    )
