"""Matrices in text, sheets, binary files and memory give their links, or a clear error."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.io import mmwrite, savemat
from scipy.sparse import coo_array, csc_array, save_npz

from hinexp import UserError, build_network
from hinexp.support.errors import DataWarning
from tests.test_layouts import load_pairs, write_workbook
from tests.test_readers import load_links, load_table

BANNER = "%%MatrixMarket matrix coordinate real general\n"


def make_keys(*markers, **keys):
    columns = {"from": 1, "to": 2, "value": {"column": 3, "missing": list(markers)}}
    return {"dense": "matrix", "columns": columns, "weighted": True, **keys}


@settings(max_examples=15, deadline=None)
@given(
    arrays(int, st.tuples(st.integers(1, 5), st.integers(2, 5)), elements=st.integers(0, 3)),
    st.sampled_from(",;\t "),
)
def test_text_matrix_gives_its_nonzero_entries(matrix, separator):
    matrix[0, 0] = 1
    text = "\n".join(separator.join(map(str, row)) for row in matrix)
    expected = {(str(i), str(j)): value for (i, j), value in np.ndenumerate(matrix) if value}
    assert load_links(text, **make_keys(labels="none", skip_columns=0)) == expected


def test_text_matrix_with_count_column_and_marker():
    text = "2,-1.5,0,99\n1,99.00,9.9E+01,4\n2,3,,2\n"
    keys = make_keys("99", weighted=False)
    with pytest.raises(UserError, match="skip_columns: 1"):
        load_table(text, **keys)
    assert load_pairs(text, skip_columns=1, **keys) == ["0-0", "0-1", "1-2", "2-0", "2-2"]


def test_matrix_with_ids_in_text_and_in_a_sheet():
    expected = {("u", "b"): 4.5, ("v", "a"): 1}
    text = ";a;b\nu;NA;4,5\n\nv;1;0\n"
    assert load_links(text, **make_keys(labels="both")) == expected
    write_workbook(scores=[[None, "a", "b"], ["u", None, 4.5], ["v", 1, 0]])
    assert load_links(None, file="t.xlsx", **make_keys(labels="both")) == expected
    assert load_pairs("u,0,1\nv,1,0\n", dense="matrix", labels="rows") == ["u-1", "v-0"]
    assert load_pairs("a,b\n0,1\n1,0\n", dense="matrix", labels="columns") == ["0-b", "1-a"]


def test_pivot_table_with_totals_needs_a_condition():
    text, keys = ",a,b,All\nu,1,2,3\nTotal,1,2,3\n", {"dense": "matrix", "labels": "both"}
    with pytest.raises(UserError, match="last row, 'Total'"):
        load_table(text, **keys)
    with pytest.raises(UserError, match="last column, 'All'"):
        load_table(text, where={1: {"not": "Total"}}, **keys)
    assert load_pairs(text, where={1: {"not": "Total"}, 2: {"not": []}}, **keys) == [
        "u-All",
        "u-a",
        "u-b",
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1,0\n0,x\n", r"line 2, cell 2: 'x' is not a number.*`labels`"),
        ("1,0\n,\n0,1\n", "line 2 is blank"),
        (pd.DataFrame(np.eye(4)).to_csv(), "first row holds distinct whole numbers"),
        (pd.DataFrame(np.eye(5)).to_csv(header=False), "first column holds distinct whole"),
    ],
)
def test_ambiguous_text_matrix_is_rejected(text, message):
    with pytest.raises(UserError, match=message):
        load_table(text, dense="matrix")


def test_matrix_market_counts_from_1_and_skips_its_size_line():
    mmwrite("t.mtx", coo_array([[0, 2.5, 0], [3, 0, 0]]))
    keys = make_keys(dense=None)
    assert load_links(None, file="t.mtx", **keys) == {("1", "2"): 2.5, ("2", "1"): 3}
    with pytest.raises(UserError, match="format: mtx"):
        load_table(Path("t.mtx").read_text(), skip_rows=2, **keys)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("2 2 1000000000000\n1 1 1\n", "declares 1,000,000,000,000 entries"),
        ("2 2 1\n1 1 4,5\n", "line 3, '1 1 4,5'"),
        ("2 2 2\n1 1 4\n", "not a real Matrix Market matrix"),
    ],
)
def test_corrupt_matrix_market_file_is_rejected(body, message):
    with pytest.raises(UserError, match=message):
        load_table(BANNER + body, file="t.mtx")


def test_matrix_above_dimension_limit_is_rejected():
    square = coo_array(([1.0], ([0], [0])), shape=(10**12, 10**12))
    tall = csc_array(([1.0], ([0], [0])), shape=(2 * 10**9, 2))
    save_npz("t.npz", square)
    savemat("t.mat", {"links": tall})
    savemat("nested.mat", {"data": {"links": tall}})
    Path("t.mtx").write_text(f"{BANNER}{10**12} 2 1\n1 1 1\n")
    for file in ("t.npz", "t.mat", "nested.mat", "t.mtx"):
        with pytest.raises(UserError, match="at most 100,000,000"):
            load_table(None, file=file)
    with pytest.raises(UserError, match="at most 100,000,000"):
        build_network({"rated": {"from": "user", "to": "item", "data": square}})


def build_with_item_matrix(item_ids):
    frame = pd.DataFrame({"user": "u", "item": item_ids})
    return build_network(
        {
            "rated": {"from": "user", "to": "item", "data": frame},
            "topic": {"from": "item", "to": "topic", "data": np.eye(3)},
        }
    )


def test_matrix_whose_rows_match_no_id_is_rejected():
    with pytest.raises(UserError, match=r"item ids of a matrix \(topic.*0 to 2.*'a' \(rated"):
        build_with_item_matrix(["a", "b", "c"])
    save_npz("t.npz", coo_array(np.eye(3)))
    with pytest.raises(UserError, match=r"item ids of a matrix \(t.npz"):
        load_table(None, "item,genre\na,drama\n", file="t.npz")


def test_matrix_whose_rows_are_shifted_warns():
    with pytest.warns(DataWarning, match="1 of them are in no table.*such as '3'"):
        build_with_item_matrix([1, 2, 3])
    assert not build_with_item_matrix([0, 2]).notes
