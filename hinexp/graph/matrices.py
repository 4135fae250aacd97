"""Helpers for the sparse CSR matrices that hold links."""

import hashlib
from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

Array: TypeAlias = NDArray[Any]


def build_csr(rows: Array, columns: Array, data: Array, shape: tuple[int, int]) -> csr_array:
    """Build a CSR matrix of `shape` that keeps the order of `data`.

    `rows` and `columns` must be distinct pairs, sorted by row.
    """
    index_dtype = np.int32 if max(len(data), *shape) < 2**31 else np.int64
    starts = np.concatenate([[0], np.bincount(rows, minlength=shape[0]).cumsum()])
    return csr_array((data, columns.astype(index_dtype), starts.astype(index_dtype)), shape=shape)


def replace_data(matrix: csr_array, data: Array) -> csr_array:
    """Return the entries of `matrix` with the values `data`. The indices are not copied."""
    return csr_array((data, matrix.indices, matrix.indptr), shape=matrix.shape)


def pack_csr(matrix: csr_array) -> dict[str, Any]:
    """Convert `matrix` to a mapping of arrays, for a state or a model file."""
    return {name: getattr(matrix, name) for name in ("data", "indices", "indptr", "shape")}


def unpack_csr(packed: Mapping[str, Any]) -> csr_array:
    """Invert `pack_csr`. Raises `ValueError` if `packed` is no valid CSR matrix."""
    matrix = csr_array(
        (packed["data"], packed["indices"], packed["indptr"]), tuple(packed["shape"])
    )
    matrix.check_format()  # compiled loops do not check bounds
    return matrix


def count_row_entries(matrix: csr_array) -> Array:
    """Return the number of entries in each row of `matrix`."""
    return np.asarray(np.diff(matrix.indptr))


def get_row_indices(matrix: csr_array) -> Array:
    """Return the row index of each entry, in the order of `matrix.data`."""
    return np.repeat(
        np.arange(matrix.shape[0], dtype=matrix.indices.dtype), count_row_entries(matrix)
    )


def encode_pairs(rows: Array, columns: Array) -> Array:
    """Encode each pair of `rows` and `columns` as one int64 key, which sorts by row first."""
    return np.asarray((rows.astype(np.int64) << 32) | columns)


def argsort_indices(indices: Array) -> Array:
    """Return the stable sorting order of `indices`, which are below 2³¹.

    Sorting keys that carry their position is several times faster than `np.argsort`.
    """
    return np.asarray(np.sort(encode_pairs(indices, np.arange(len(indices)))) & 0xFFFFFFFF)


def count_within_runs(is_first: Array) -> Array:
    """Return each element's index within its run, where `is_first` marks the start of each run."""
    indices = np.arange(len(is_first))
    return np.asarray(indices - np.maximum.accumulate(np.where(is_first, indices, 0)))


def has_entries(matrix: csr_array, rows: Array, columns: Array) -> Array:
    """Return for each pair of `rows` and `columns` whether `matrix` is non-zero there."""
    if not len(rows):
        return np.zeros(0, bool)
    # Copies, since SciPy sets flags on the indices that unpickled arrays do not allow.
    return np.asarray(matrix[rows.copy(), columns.copy()] != 0)


def keep_entries(matrix: csr_array, mask: Array) -> csr_array:
    """Return the entries of `matrix` where `mask`, in the order of `matrix.data`, is true."""
    selected = np.flatnonzero(mask)
    index_dtype = np.int32 if max(len(selected), *matrix.shape) < 2**31 else np.int64
    starts = np.searchsorted(selected, matrix.indptr).astype(index_dtype)
    columns = matrix.indices[selected].astype(index_dtype, copy=False)
    return csr_array((matrix.data[selected], columns, starts), shape=matrix.shape)


def remove_entries(matrix: csr_array, pairs: csr_array) -> csr_array:
    """Return `matrix` without the entries that `pairs`, of the same shape, has."""
    return keep_entries(matrix, ~has_entries(pairs, get_row_indices(matrix), matrix.indices))


def compute_reciprocals(values: Array) -> Array:
    """Return 1 / `values`, with 0 where a value is 0."""
    return np.asarray(np.divide(1.0, values, out=np.zeros(values.shape), where=values != 0))


def scale_matrix(
    matrix: csr_array, rows: Array | None = None, columns: Array | None = None
) -> csr_array:
    """Multiply each entry of `matrix` by its factors in `rows` and `columns`, in float64."""
    data = matrix.data.astype(np.float64)
    if rows is not None:
        data *= np.repeat(rows, count_row_entries(matrix))
    if columns is not None:
        data *= columns[matrix.indices]
    return replace_data(matrix, data)


def normalise_rows(matrix: csr_array) -> csr_array:
    """Scale each row of `matrix` to sum to 1. An empty row stays empty."""
    return scale_matrix(matrix, rows=compute_reciprocals(matrix.sum(axis=1, dtype=np.float64)))


def compute_squared_norms(matrix: csr_array) -> Array:
    """Return the squared Euclidean norm of each row of `matrix`."""
    return np.asarray(replace_data(matrix, matrix.data.astype(np.float64) ** 2).sum(axis=1))


def normalise_rows_l2(matrix: csr_array) -> csr_array:
    """Scale each row of `matrix` to unit norm, so that products of rows are cosines."""
    return scale_matrix(matrix, rows=compute_reciprocals(np.sqrt(compute_squared_norms(matrix))))


def compute_digest(*parts: Array | csr_array | str | None) -> str:
    """Return the hexadecimal SHA-256 of all `parts` together."""
    hasher = hashlib.sha256()
    for part in parts:
        if isinstance(part, csr_array):
            hasher.update(compute_digest(part.indptr, part.indices, part.data).encode())
        elif isinstance(part, np.ndarray):
            hasher.update(np.ascontiguousarray(part).data)
        else:
            hasher.update(str(part).encode())
        hasher.update(b"\0")
    return hasher.hexdigest()
