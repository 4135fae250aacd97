"""A key that would have no effect is an error, and so is a column that holds no ids."""

import json

import numpy as np
import pandas as pd
import pytest

import hinexp
from hinexp import UserError, build_network
from hinexp.loader.readers import inspect_table
from hinexp.settings.source import FORMAT_KEYS, FORMATS, Source
from hinexp.support.errors import DataWarning
from tests.test_layouts import load_pairs, make_target_keys, write_zip
from tests.test_readers import CLEAN, TIMED, load_table


def test_every_source_key_is_assigned_to_formats():
    assert {*FORMAT_KEYS, "file", "format", "where"} == set(Source.get_key_names())
    assert all(set(format.keys) <= set(Source.get_key_names()) for format in FORMATS.values())


@pytest.mark.parametrize(
    ("file", "keys"),
    [
        ("t.csv", {"sheet": "a"}),
        ("t.csv", {"matrices": "a"}),
        ("t.txt", {"escape": "backslash", "format": "adjacency"}),
        ("t.txt", {"dense": "matrix", "format": "counted"}),
        ("t.json", {"skip_rows": 1}),
        ("t.json", {"separator": ";"}),
        ("t.xlsx", {"encoding": "latin-1"}),
        ("t.parquet", {"quoted": False}),
        ("t.npz", {"skip_columns": 1, "dense": "matrix"}),
        ("t.mtx", {"skip_rows": 2}),
    ],
)
def test_key_of_another_format_is_rejected(file, keys):
    with pytest.raises(UserError, match=f"`{next(iter(keys))}` does not apply to {file}"):
        load_table(CLEAN, file=file, **keys)


def test_keys_follow_the_format_inside_an_archive_and_of_any_listed_file():
    write_zip("t.zip", {"t.json": '{"user": "u", "item": "a"}'})
    with pytest.raises(UserError, match="whose format is jsonl"):
        load_table(None, file="t.zip", separator=";")
    load_table("user;item\nv;b\n")
    assert load_pairs(None, file=["t.zip", "t.csv"], separator=";") == ["u-a", "v-b"]


def test_inspect_table_reports_only_applicable_keys(tmp_path):
    (tmp_path / "t.json").write_text('{"user": "u", "item": "a"}')
    assert (
        inspect_table(tmp_path / "t.json", Source(separator=";", skip_rows=1)).detected_options
        == {}
    )


def make_columns(role, **column):
    return {"columns": {"from": "user", "to": "item", role: {"column": "value", **column}}}


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        (make_target_keys(decimal=","), "`decimal` does not apply to the `to` column"),
        (make_target_keys(format="%Y"), "`format` does not apply to the `to` column"),
        (make_target_keys(field="id", split=False), "`field` does not apply"),
        (make_target_keys(column=None, flags={"a": "value"}, offset=1), "`offset` does not apply"),
        (make_columns("value", split="|"), "`split` does not apply to the `value` column"),
        (make_columns("time", offset=3600), "`offset` does not apply to the `time` column"),
        ({"skip_columns": 1}, "only with `dense: matrix`"),
        ({"quoted": False, "escape": "doubled"}, "`escape` does not apply"),
        ({"item": {"letter": "I", "where": {"a": 1}}}, "`where` does not apply to a node type"),
        (
            {"times": {"file": "t.csv", "columns": TIMED["columns"] | {"value": "value"}}},
            "`value` does not apply to the columns of `times`",
        ),
    ],
)
def test_key_without_effect_is_rejected(keys, message):
    with pytest.raises(UserError, match=message):
        load_table(CLEAN, **keys)


def test_skip_rows_applies_above_a_header():
    assert load_pairs("item,user\nuser,item\nu,a\n", skip_rows=1) == ["u-a"]


def build_from_items(cells, column=None, **keys):
    frame = pd.DataFrame({"user": [f"u{row}" for row in range(len(cells))], "item": cells})
    relation = {
        "from": "user",
        "to": "item",
        "data": frame,
        **make_target_keys(**column or {}),
        **keys,
    }
    return build_network({"rated": relation})


def test_file_key_on_a_data_frame_is_rejected():
    with pytest.raises(UserError, match="`skip_rows` does not apply to a table in memory"):
        build_from_items(["a"], skip_rows=1)


@pytest.mark.parametrize("keys", [{"format": "json_map"}, {"columns": {"from": 1, "to": 2}}])
@pytest.mark.parametrize(
    "text",
    [
        '{"1": [3, 4], "2": [], "5": ["a"]}',
        '{\n "1": [3],\n "2": null,\n "5": "a",\n "1": [4]\n}\n',
        "{1: [3, 4], 2: [], 5: ['a']}",
    ],
)
def test_json_map_gives_each_keys_links(text, keys):
    assert load_pairs(text, file="t.json", **keys) == ["1-3", "1-4", "5-a"]
    row_counts = load_table(text, file="t.json", **keys).load_statistics["relations"]["rated"]
    assert row_counts == {"rows": 4, "without a target": 1}


def test_json_map_has_no_limit_on_keys():
    text = json.dumps({user: [user % 7] for user in range(10_001)})
    assert load_table(text, file="t.json", format="json_map").network.count_links("rated") == 10_001


def test_json_object_of_columns_is_read_row_by_row():
    assert load_pairs('{"user": ["u", "v"], "item": ["a", "b"]}', file="t.json") == ["u-a", "v-b"]


@pytest.mark.parametrize(
    ("text", "keys", "message"),
    [
        ('{"1": [3, 4], "2": [5]}', {}, "without the key 'user'.*format: json_map"),
        ('{"ann": [3], "bob": [5]}', {"columns": {"from": 1, "to": 2}}, "format: json_map"),
        ('{"user": [3, 4], "item": [5]}', {}, "differ in length"),
        ('{"1": [[3, 1700]]}', {"format": "json_map"}, "key '1': expected a list of ids"),
        ('{"1": {"title": "x"}}', {"format": "json_map"}, "key '1': expected a list of ids"),
        ('{"1": [3]}\n{"2": [4]}', {"format": "json_map"}, "not one valid JSON object"),
    ],
)
def test_ambiguous_json_object_is_rejected(text, keys, message):
    with pytest.raises(UserError, match=message):
        load_table(text, file="t.json", **keys)


@pytest.mark.parametrize(
    ("cells", "column"),
    [
        (list(np.random.default_rng(0).normal(size=(3, 4))), {}),
        ([[0.5, 0.25], [1.0, 0.5]], {}),
        ([[0, 1, 0], [1, 0, 0]], {}),
        (["[-0.1  0.2\n 0.3]", "[0.4 0.5 0.6]"], {}),
        (["0.123 0.456", "0.789 0.1"], {"split": " "}),
        (["0.123 0.4 0.5 0.6", "0.7 0.8 0.9 1.0"], {}),
    ],
)
def test_vector_column_is_rejected(cells, column):
    with pytest.raises(UserError, match="row 1, column item: the column holds vectors of numbers"):
        build_from_items(cells, column)


@pytest.mark.parametrize(
    ("cells", "column", "id_count"),
    [
        ([[1, 2], [3, 4]], {}, 4),
        ([[17.0, 18.0], [19.0, 17.0]], {}, 3),
        (["[250.01, 401.9]", "[428.2]"], {}, 3),
        ([["250.01", "401.9"], ["428.2", "401.9"]], {}, 3),
        (["51.5074 -0.1278", "48.8566 2.3522"], {}, 2),
        (["[0.5 0.25]", "[0.1 0.2]"], {"split": False}, 2),
    ],
)
def test_numeric_ids_are_not_detected_as_vectors(cells, column, id_count):
    assert build_from_items(cells, column).network.count_nodes("item") == id_count


def test_error_names_the_relation_that_reads_a_shared_frame():
    frame = pd.DataFrame({"item": ["a", "b"], "genre": ["x", "y"], "word": ["Red", "red"]})
    relations = {name: {"from": "item", "to": name, "data": frame} for name in ("genre", "word")}
    with pytest.raises(UserError, match=r"'Red' \(word, column word\)"):
        build_network(relations)


def test_loader_note_is_a_warning_and_reaches_the_manifest():
    frame = pd.DataFrame([(u, f"{i}|x") for u in range(4) for i in range(u, u + 5)])
    relation = {"from": "user", "to": "item", "data": frame, "columns": {"from": 1, "to": 2}}
    with pytest.warns(DataWarning, match="read as one id") as records:
        network = build_network({"rated": relation})
    assert records[0].filename == __file__
    results = hinexp.run({"task": "rated", "methods": {"P": "popularity"}}, network)
    assert str(records[0].message) in results.manifest["notes"]
