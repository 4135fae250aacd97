"""Each supported file layout loads the expected links through config keys alone."""

import bz2
import gzip
import json
import zipfile
from datetime import datetime
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.io import savemat
from scipy.sparse import csr_array, save_npz

from hinexp import UserError
from hinexp.graph.schema import Step
from hinexp.loader import archives
from hinexp.loader.lists import parse_list_items
from hinexp.loader.pairs import read_split_part
from hinexp.loader.readers import inspect_table, read_table
from hinexp.loader.rows import read_rows
from hinexp.settings.source import Columns, Source
from tests.support import get_links, load_experiment
from tests.test_readers import CLEAN, EXPECTED, TIMED, VALUED, load_links, load_table


def load_pairs(content, **keys):
    return sorted(f"{user}-{item}" for user, item in load_links(content, **keys))


def make_target_keys(**column):
    return {"columns": {"from": "user", "to": {"column": "item", **column}}}


def write_zip(name, members):
    with zipfile.ZipFile(name, "w", zipfile.ZIP_DEFLATED) as archive:
        for member, content in members.items():
            archive.writestr(member, content)


def write_workbook(**sheets):
    workbook = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = workbook.create_sheet(name)
        for row in rows:
            sheet.append(row)
    workbook.save("t.xlsx")


RECORDS = [{"user": u, "item": i, "value": v} for (u, i), v in EXPECTED.items()]


@pytest.mark.parametrize(
    "text",
    [
        "\n".join(map(json.dumps, RECORDS)) + "\n\n",
        "\n".join(map(repr, RECORDS)),
        json.dumps(RECORDS, indent=1),
    ],
    ids=["lines", "Python", "array"],
)
def test_json_layouts_load_same_links(text):
    assert load_links(text, file="t.json", **VALUED) == EXPECTED
    assert load_links(gzip.compress(text.encode()), file="t.jsonl.gz", **VALUED) == EXPECTED
    with pytest.raises(UserError, match="format: jsonl"):
        load_table(text, file="t.txt")


def test_json_reads_nested_keys_and_long_ids_and_rejects_invalid_line():
    text = '{"user": 12345678901234567891, "also": {"bought": ["a", 7]}}\n{"user": 2, "also": {"bought": []}}\n'  # noqa: E501
    keys = {"file": "t.jsonl", "columns": {"from": "user", "to": "also.bought"}}
    assert load_pairs(text, **keys) == ["12345678901234567891-7", "12345678901234567891-a"]
    with pytest.raises(UserError, match="line 3 is not a JSON object"):
        load_table(text + '{"user": 3', **keys)


def test_workbook_loads_links_and_times():
    rows = [["Sales"], [], ["user", "item", "time"], [17, "007", datetime(2020, 1, 2)], []]
    write_workbook(notes=[["about", "this"]], sales=[*rows, [17.0, "b", datetime(2020, 1, 1, 6)]])
    assert load_pairs(None, file="t.xlsx") == ["17-007", "17-b"]
    times = load_table(None, file="t.xlsx", **TIMED).network.relations["rated"].times
    assert times[0] - times[1] == 18 * 3600


def test_two_matching_sheets_require_sheet_key():
    write_workbook(old=[["user", "item"], ["u", "a"]], new=[["user", "item"], ["u", "b"]])
    with pytest.raises(UserError, match=r"old, new. Choose one with `sheet`"):
        load_table(None, file="t.xlsx")
    assert load_pairs(None, file="t.xlsx", sheet="new") == ["u-b"]


def test_id_rounded_by_excel_is_rejected():
    write_workbook(sales=[["user", "item"], ["u", 1234567890123450000]])
    with pytest.raises(UserError, match=r"line 2, column item: the id .* was rounded"):
        load_table(None, file="t.xlsx")


def test_zip_member_is_selected_by_path():
    write_zip("one.zip", {"set/r.json": json.dumps(RECORDS), "__MACOSX/set/._r.json": "junk"})
    write_zip("two.zip", {"set/t.csv.bz2": bz2.compress(CLEAN.encode()), "README": "words"})
    assert load_links(None, file="one.zip", **VALUED) == EXPECTED
    assert load_links(None, file="two.zip/set/t.csv.bz2", **VALUED) == EXPECTED
    with pytest.raises(UserError, match=r"Name one, as in two.zip/set/t.csv.bz2"):
        load_table(None, file="two.zip")
    with pytest.raises(UserError, match=r"Did you mean 'set/t.csv.bz2'"):
        load_table(None, file="two.zip/t.csv.bz2")


@pytest.mark.parametrize("file", ["t.csv.gz", "t.zip", "t.xlsx", "t.npz"])
def test_file_above_decompression_limit_is_rejected(file, monkeypatch):
    monkeypatch.setattr(archives, "RATIO_CHECK_MIN_BYTES", 1000)
    if file.endswith(".gz"):
        Path(file).write_bytes(gzip.compress(b"0" * 10**6))
    else:
        write_zip(file, {"t.csv": "0" * 10**6})
    with pytest.raises(UserError, match="expands past the limit"):
        load_table(None, file=file)


def test_file_above_column_or_cell_limit_is_rejected():
    with pytest.raises(UserError, match="The limit is 10,000"):
        load_table("user,item" + ",x" * 10_000 + "\nu,a\n")
    workbook = openpyxl.Workbook()
    workbook.active["ZZ1000000"] = 1
    workbook.save("t.xlsx")
    with pytest.raises(UserError, match="The limit is 50,000,000 cells"):
        load_table(None, file="t.xlsx")


def test_recbole_atomic_files_load():
    text = "user:token\titem:token_seq\nu\ta b\nv\tb\n"
    assert load_pairs(text, file="t.inter") == ["u-a", "u-b", "v-b"]
    assert load_pairs(text, file="t.inter", **make_target_keys(split=False)) == ["u-a b", "v-b"]


def test_edge_list_comments_and_adjacency_punctuation_are_skipped():
    assert load_pairs("% bipartite\n% 2\n1 2\n2 3\n", columns={"from": 1, "to": 2}) == [
        "1-2",
        "2-3",
    ]
    assert load_pairs("1: [2, 3]\n2: []\n", format="adjacency") == ["1-2", "1-3"]


def test_counted_format_uses_line_index_as_id():
    assert load_pairs("2 5 6\n0\n1 5\n", format="counted") == ["0-5", "0-6", "2-5"]
    with pytest.raises(UserError, match="line 2 starts with '3', but 1 ids follow"):
        load_table("1 5\n3 6\n", format="counted")


def test_matrix_ids_are_0_based_in_scipy_and_1_based_in_matlab():
    matrix = csr_array([[0, 2.0], [3.0, 0]])
    save_npz("t.npz", matrix)
    savemat("t.mat", {"all": {"parts": np.array([None, matrix], object)[1:].repeat(2)}})
    assert load_pairs(None, file="t.npz") == ["0-1", "1-0"]
    assert load_pairs(None, file="t.mat", matrices="all.parts.2") == ["1-2", "2-1"]


def test_dense_array_loads_as_table_or_matrix():
    table = np.array([[user, 20 + 3 * user % 7, 5] for user in range(1, 13)])
    savemat("t.mat", {"table": table, "doubtful": [[4, 5], [3, 1]], "flags": [[0, 1], [1, 1]]})
    assert load_pairs(None, file="t.mat", matrices="table") == sorted(
        f"{u}-{i}" for u, i, _ in table
    )
    assert load_pairs(None, file="t.mat", matrices="flags") == ["1-2", "2-1", "2-2"]
    with pytest.raises(UserError, match="Set `dense: table`"):
        load_table(None, file="t.mat", matrices="doubtful")
    assert load_pairs(None, file="t.mat", matrices="doubtful", dense="table") == ["3-1", "4-5"]


@pytest.mark.parametrize("index", [pd.Index([4, 9]), pd.RangeIndex(4, 10, 5)])
def test_parquet_loads_index_and_list_columns(index):
    pd.DataFrame({"item": [["a", "b"], ["a"]]}, index.rename("user")).to_parquet("t.parquet")
    assert load_pairs(None, file="t.parquet") == ["4-a", "4-b", "9-a"]


def test_backslash_escaped_quotes_are_parsed():
    text = '"user";"item"\n"u";"The \\"Rain\\"; a Diary"\n"u";"AC\\DC"\n"u";"C:\\\\"\n'
    assert load_pairs(text) == ["u-AC\\DC", "u-C:\\", 'u-The "Rain"; a Diary']


@pytest.mark.parametrize(
    "cell", ["[1, 2]", "['1', '2']", '["1","2"]', "[1 2]", "['1' '2']", "{1,2}", "('1', '2')"]
)
def test_bracketed_lists_are_parsed(cell):
    assert load_pairs(f"user\titem\nu\t{cell}\nv\t[]\n") == ["u-1", "u-2"]


@given(st.lists(st.text("ab'\", \\[é", min_size=1)))
def test_json_and_python_lists_round_trip(items):
    assert parse_list_items(json.dumps(items), None, None) == items
    assert parse_list_items(repr(items), None, None) == items


def test_object_lists_require_field_and_bracketed_ids_are_not_split():
    text = "user\titem\nu\t[{'id': 1, 'name': 'War'}, {'id': 2, 'name': 'Noir'}]\n"
    with pytest.raises(UserError, match=r"line 2.*`field`.*id, name"):
        load_table(text)
    assert load_pairs(text, **make_target_keys(field="name")) == ["u-Noir", "u-War"]
    assert load_pairs("user,item\nu,[REC]\nu,[deleted]\n") == ["u-[REC]", "u-[deleted]"]


def test_offset_shifts_1_based_ids():
    assert load_pairs("user,item\nu,1\nu,10\n", **make_target_keys(offset=-1)) == ["u-0", "u-9"]
    with pytest.raises(UserError, match=r"line 3.*count from 0"):
        load_table("user,item\nu,1\nu,0\n", **make_target_keys(offset=-1))


EVENTS = "user,item,event,stars\nu,a,view,\nu,b,buy,4.0\nv,c,buy,2\nv,d,cart,5\n"


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        ({"event": "buy"}, ["u-b", "v-c"]),
        ({"event": ["buy", "cart"], "stars": {"at_least": 4}}, ["u-b", "v-d"]),
        ({"event": {"not": "buy"}}, ["u-a", "v-d"]),
        ({"stars": 4}, ["u-b"]),
    ],
)
def test_where_filters_rows_by_column(where, expected):
    assert load_pairs(EVENTS, where=where) == expected
    row_counts = load_table(EVENTS, where=where).load_statistics["relations"]["rated"]
    assert row_counts == {"rows": 4, "left out by where": 4 - len(expected)}


def test_where_preserves_row_indices_and_line_numbers():
    Path("t.csv").write_text(EVENTS)
    columns = Columns.model_validate({"from": "user", "to": "item"})
    table = read_table(Path("t.csv"), Source(where={"event": ["buy", "cart"]}), columns.column_keys)
    assert read_rows(table, columns, requires_target=True).fields["row"].tolist() == [1, 2, 3]
    assert "line 3" in str(table.build_cell_error(0, "item", ""))
    with pytest.raises(UserError, match=r"leaves no row.*'view', 'buy'"):
        load_table(EVENTS, where={"event": "Buy"})


def test_node_list_supports_other_format_and_where():
    Path("n.json").write_text('{"id": "b", "t": "Bee", "ok": true}\n{"id": "c", "ok": false}\n')
    listed = {"file": "n.json", "columns": {"id": "id", "name": "t"}, "where": {"ok": True}}
    loaded = load_table("user,item\nu,a\nu,b\n", item={"letter": "I", **listed})
    assert loaded.network.nodes["item"].names == ["", "Bee"]
    assert loaded.load_statistics["lists"]["item"] == {"rows": 2, "left out by where": 1}


@pytest.mark.parametrize(
    ("train", "test", "suffix", "keys"),
    [
        ("0 1 2\n1 1\n", "0 \n1 2\n", "txt", {"format": "adjacency"}),
        ("2 1 2\n1 1\n", "0\n1 2\n", "dat", {"format": "counted"}),
        (
            '{"user": 0, "item": [1, 2]}\n{"user": 1, "item": 1}',
            '{"user": 1, "item": 2}',
            "json",
            {},
        ),
        (
            "user,item,n\n0,1,1\n0,2,1\n1,1,1",
            "user,item,n\n1,2,1\n0,9,0",
            "csv",
            {"where": {"n": 1}},
        ),
    ],
)
def test_split_file_loads_in_relation_layout(train, test, suffix, keys):
    write_zip("d.zip", {f"train.{suffix}": train, f"test.{suffix}": test})
    loaded = load_table(None, file=[f"d.zip/train.{suffix}", f"d.zip/test.{suffix}"], **keys)
    relation, task = loaded.schema_settings.relations["rated"], Step("rated")
    actual = read_split_part(
        Path(f"d.zip/test.{suffix}"), relation, loaded.store, loaded.network, task, False
    )
    assert actual.tolist() == [[1], [1]]


@pytest.mark.parametrize(
    ("text", "columns", "keys"),
    [
        ("Title\nuser,item\nu1,a\nu2,b\n", ["user", "item"], {}),
        ("u1\ti1\t5\nu2\ti1\t\nu3\ti2\t1\n", [1, 2, 3], {}),
        ("0 4 5\n1\n2 4\n", [1, 2], {"format": "adjacency"}),
        ("U_1 G_4 G_5\nU_2 G_4\n", [1, 2], {"format": "adjacency"}),
        ("2 4 1\n" * 300 + "3 4 1\n", [1, 2, 3], {}),
        ("id,genres\n1,a|b\n2,b|c\n3,a|c\n", ["id", "genres"], {}),
        ('"id";"place"\n"1";"a, b"\n"2";"b, c"\n"3";"a, c"\n', ["id", "place"], {}),
        ("2 4 5\n0\n1 4\n", [1, 2], {"format": "counted"}),
        ('{"a": 1, "b": {"c": 2}}\n', ["a", "b.c"], {"format": "jsonl"}),
    ],
)
def test_inspect_table_detects_format_keys(text, columns, keys):
    Path("t.txt").write_text(text)
    table = inspect_table(Path("t.txt"), Source())
    assert (list(table.columns), table.detected_options) == (columns, keys)


def load_sales_with_genres(task_sheet, side_sheet):
    old = [["user", "item"], ["u", "a"], ["u", "b"]]
    write_workbook(old=old, new=[["item", "user", "genre"], ["c", "u", "x"], ["d", "v", "y"]])
    relations = {
        "rated": {"from": "user", "to": "item", "file": "t.xlsx", "sheet": task_sheet},
        "genre": {"from": "item", "to": "genre", "file": "t.xlsx", "sheet": side_sheet},
    }
    schema = {"nodes": {"user": "U", "item": "I", "genre": "G"}, "relations": relations}
    return load_experiment(
        {"schema": schema, "task": "rated", "methods": {"P": "popularity"}}
    ).loaded.network


def test_sheets_are_concatenated_with_separate_row_ids():
    network = load_sales_with_genres(["old", "new"], "new")
    assert set(get_links(network, "rated")) == {("u", "a"), ("u", "b"), ("u", "c"), ("v", "d")}
    rated, genre = (network.relations[name].records.rows["row"] for name in ("rated", "genre"))
    assert rated.tolist() == [-1, -1, *genre]
    with pytest.raises(UserError, match="sheet old: unknown column 'genre'"):
        load_sales_with_genres("new", ["old", "new"])


def test_shared_workbook_requires_sheet_in_every_relation():
    with pytest.raises(UserError, match="Give `sheet` in the relation genre too"):
        load_sales_with_genres("new", None)
