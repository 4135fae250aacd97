"""Edge arrays and matrices in `.npy` files."""

from pathlib import Path

import numpy as np
import pytest

from hinexp.loader.readers import read_table
from hinexp.settings.source import Source
from hinexp.support.errors import UserError
from tests.init_support import PAIRS, run_init

EDGES = np.array([[0, 0, 1, 2], [5, 6, 5, 7]])


def read_array(array, **keys):
    np.save("edges.npy", array)
    table = read_table(Path("edges.npy"), Source(**keys), [1, 2])
    return [[int(cell) for cell in column] for column in table.columns.values()]


@pytest.mark.parametrize("dtype", ["<i8", ">i4", "u1", "f4", "U3"])
def test_edge_array_is_read_in_both_orientations(dtype):
    assert read_array(EDGES.astype(dtype)) == read_array(EDGES.T.astype(dtype)) == EDGES.tolist()


def test_dense_key_resolves_an_ambiguous_array():
    square = np.array([[0, 3], [4, 5]])
    assert read_array(square, dense="table") == [[0, 4], [3, 5]]
    assert read_array(square, dense="matrix") == [[0, 1, 1], [1, 0, 1]]


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (EDGES[:, :2], "exactly one dimension of size 2"),
        (np.arange(300).reshape(3, 100), "exactly one dimension of size 2"),
        (EDGES / 4, "fractional values"),
        (np.eye(2, 9), "only 0 and 1"),
        (EDGES[0], r"shape \(4,\)"),
        (EDGES[:, :0], r"shape \(2, 0\)"),
        (EDGES.astype(object), "without pickle"),
    ],
)
def test_array_that_is_no_edge_array_is_rejected(array, message):
    with pytest.raises(UserError, match=message):
        read_array(array)


@pytest.mark.parametrize("length", [0, 5, 40, 140])
def test_truncated_file_is_rejected(length):
    np.save("edges.npy", EDGES)
    Path("edges.npy").write_bytes(Path("edges.npy").read_bytes()[:length])
    with pytest.raises(UserError, match=r"edges\.npy is not a \.npy array"):
        read_table(Path("edges.npy"), Source(), [1, 2])


def test_edge_arrays_are_drafted_and_read_as_split_files():
    pairs = np.array(PAIRS)
    np.save("train.npy", pairs[np.arange(100) % 5 < 3].T)
    np.save("valid.npy", pairs[3::5])
    np.save("test.npy", pairs[4::5].T)
    assert run_init(".").partition_sizes == [60, 20, 20]
