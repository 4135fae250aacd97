"""Reading of node features, and their way through filters, the cache key and saved models."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import hinexp
from hinexp.graph.features import NodeFeatures
from hinexp.loader.assemble import assemble_network
from hinexp.loader.store import TableStore, list_input_files
from hinexp.loader.tfidf import compute_tfidf, split_terms
from hinexp.report.dataset import build_data_tables
from hinexp.settings.data import SchemaSettings
from hinexp.support.errors import UserError

LINKS = pd.DataFrame({"user": list("uuvvw"), "item": list("ababc")})
VECTORS = np.array([[1.5, -2], [0, 0], [0.25, 4]], np.float32)
"""The vectors of the items a, b and c. That of b is missing."""


def build_schema(features, file="items.csv", **keys):
    LINKS.to_csv("links.csv", index=False)
    item = {"letter": "I", "file": file, "columns": {"id": "id"}, "features": features} | keys
    relations = {"buys": {"from": "user", "to": "item", "file": "links.csv"}}
    return SchemaSettings.model_validate(
        {"nodes": {"user": "U", "item": item}, "relations": relations}
    )


def load_features(text, features, file="items.csv", **keys):
    if text is not None:
        Path(file).write_text(text)
    loaded = assemble_network(build_schema(features, file, **keys), TableStore())
    return loaded.network.nodes["item"].features


def build_network(items, features, links=LINKS, filters=None):
    item = {"data": items, "columns": {"id": "id"}, "features": features}
    relations = {"buys": {"from": "user", "to": "item", "data": links}}
    return hinexp.build_network(relations, {"item": item}, filters)


def assert_expected_vectors(features):
    (vectors,) = features.vectors.values()
    assert vectors.values.dtype == np.float32
    assert_array_equal(vectors.values, VECTORS)
    assert vectors.is_present.tolist() == [True, False, True]


@pytest.mark.parametrize(
    ("first", "second", "missing"),
    [
        ("[0.25, 4]", "[1.5, -2]", ""),
        ("[ 0.25  4.  ]", "[ 1.5e+00\n -2.0e+00]", "[]"),
        ("{0.25,4}", "{1.5,-2}", "NULL"),
        ("0.25 4", "1.5 -2", "NA"),
        ("0.25|4", "1.5|-2", "nan|nan"),
        ("0.25,4", "1.5,-2", "None"),
        ("0,25; 4", "1,5; -2", ""),
        ("0,25 4", "1,5 -2", ""),
        ("[np.float32(0.25), np.float32(4.0)]", "[np.float32(1.5), np.float32(-2.0)]", ""),
    ],
)
def test_vector_column_in_csv_is_aligned_by_id(first, second, missing):
    text = f'id,e\nc,"{first}"\nb,"{missing}"\na,"{second}"\n'
    assert_expected_vectors(load_features(text, {"vector": "e"}))


def test_vectors_are_equal_from_every_source():
    frame = pd.DataFrame({"id": ["c", "a", "b"], "e": [[0.25, 4], [1.5, -2], None]})
    frame.to_parquet("items.parquet")
    assert_expected_vectors(load_features(None, {"vector": "e"}, "items.parquet"))
    lines = "\n".join(map(json.dumps, frame.to_dict("records")))
    assert_expected_vectors(load_features(lines, {"vector": "e"}, "items.jsonl"))
    text = "id;x;y\nc;0,25;4\nb;;\na;1,5;-2\n"
    assert_expected_vectors(load_features(text, {"vector": ["x", "y"]}))
    frame["arrays"] = [VECTORS[2], VECTORS[0].astype(np.float16), np.nan]
    for vector in ("e", "arrays", np.array([VECTORS[2], VECTORS[0], [np.nan] * 2])):
        network = build_network(frame, {"vector": vector}).network
        assert_expected_vectors(network.nodes["item"].features)


def test_npy_rows_follow_the_lists_before_where_and_the_file_is_an_input():
    np.save("e.npy", [[9, 9], VECTORS[2], [8, 8], VECTORS[0]])
    Path("one.csv").write_text("id,sold\nb,0\nc,1\n")
    Path("two.csv").write_text("id,sold\nd,0\na,1\n")
    files, features = ["one.csv", "two.csv"], {"vector": "e.npy"}
    assert_expected_vectors(load_features(None, features, files, where={"sold": 1}))
    assert "e.npy" in list_input_files(build_schema(features, files))


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (np.ones((3, 2)), "has 3 rows, and the node list has 2"),
        (np.ones(2), r"has the shape \(2,\)"),
        (np.array([[1, 2], [3, np.inf]]), "e.npy, row 2: a value is infinite"),
        (np.array([[1], None], object), "saved without pickle"),
    ],
)
def test_invalid_npy_file_is_rejected(array, message):
    np.save("e.npy", array)
    with pytest.raises(UserError, match=message):
        load_features("id\na\nb\n", {"vector": "e.npy"})


@pytest.mark.parametrize(
    ("cells", "kind", "message"),
    [
        (["1 2 3", "1 2", "3 4"], "vector", "line 2, column e: the vector has length 3, and most"),
        (["1 2", "1 x", "3 4"], "vector", "line 3, column e: 'x' is not a"),
        (["1 2", "3 4", "1 1e40"], "vector", "line 4, column e: '1e40' is not a"),
        (["[1 ... 2]"] * 3, "vector", "line 2, column e: .*NumPy abbreviated"),
        (["1", "2", "3"], "vector", "move this one to `number`"),
        (["1", "", "cheap"], "number", "line 4, column e: 'cheap' is not a number"),
        (["$1", "€2", "$3"], "number", "line 2, column e: '.1' is not a number"),
        (["1", "1e40", "3"], "number", "line 3, column e: '1e40' is too large"),
    ],
)
def test_invalid_cell_is_rejected_with_its_row(cells, kind, message):
    with pytest.raises(UserError, match=message):
        load_features("id,e\na,{}\nb,{}\nc,{}\n".format(*cells), {kind: "e"})


@pytest.mark.parametrize(
    "cells",
    [
        ("1200.5", "", "3"),
        ("\uff11200.5", "", "3"),
        ("1.200,5", "N/A", "3"),
        ("$1,200.50", "NULL", "$3"),
        ("1200.5", "-1", "3"),
    ],
)
def test_numbers_are_read_in_common_notations(cells):
    column = {"column": "p", "missing": ["-1"]} if "-1" in cells else "p"
    features = load_features('id,p\na,"{}"\nb,{}\nc,{}\n'.format(*cells), {"number": column})
    assert_array_equal(features.numbers, [[1200.5], [np.nan], [3]])


def test_rows_of_one_node_are_merged_in_any_order():
    rows = ["a,red hat,1,1 2", "A,red hat,3,", "a,wool,,1 2", "c,red,5,0 1", "d,,,"]
    keys = {"text": "t", "number": "p", "vector": "e"}
    forward, backward = (
        load_features("\n".join(["id,t,p,e", *order]), keys, ids="ignore_case")
        for order in (rows, rows[::-1])
    )
    assert forward.fingerprint == backward.fingerprint
    assert_array_equal(forward.numbers[:, 0], [2, np.nan, 5, np.nan])
    assert forward.vectors["e"].values[0].tolist() == [1, 2]
    assert forward.is_present.tolist() == [True, False, True, False]
    assert_array_equal(
        forward.text.toarray(), compute_tfidf(["red hat wool", "", "red", ""])[0].toarray()
    )
    (note,) = assemble_network(build_schema(keys, ids="ignore_case"), TableStore()).notes
    assert "differ in the feature p, and their mean is used" in note


def test_tfidf_matches_its_formula():
    matrix, terms = compute_tfidf(["b A a", "?", "b"])
    weights = np.array([(1 + np.log(2)) * (1 + np.log(3 / 2)), 1])
    assert terms == ["a", "b"]
    assert_allclose(matrix.toarray(), [weights / np.linalg.norm(weights), [0, 0], [0, 1]], 1e-6)
    assert compute_tfidf(["", "!"])[0].shape == (2, 0)


def test_split_terms_handles_unspaced_scripts_and_combining_marks():
    assert split_terms("USB充电器 Café") == ["usb", "充", "电", "器", "充电", "电器", "café"]
    assert split_terms("हिन्दी किताब") == ["हिन्दी", "किताब"]


def test_split_terms_skips_html_markup():
    assert split_terms('<p class="x">Caf&eacute;<br/>1 < 2</p>') == ["café", "1", "2"]


def test_standardised_numbers_depend_only_on_ranks():
    numbers = np.array([[1, 1, 7], [2, 10, 7], [3, 1e9, 7], [np.nan] * 3], np.float32)
    scores = NodeFeatures(numbers=numbers).standardised_numbers
    assert_allclose(scores.T, [[-0.9674, 0, 0.9674, 0]] * 2 + [[0] * 4], atol=1e-4)


def test_features_follow_filters_and_change_the_fingerprint():
    items = pd.DataFrame({"id": ["c", "b", "a"], "p": [3, 2, 1], "t": ["x", "y", "z"]})
    links = LINKS.assign(item=list("bcbca"))
    keys = {"number": "p", "text": "t", "vector": np.eye(3)}
    network = build_network(items, keys, links, {"passes": [{"item": {"buys": 2}}]}).network
    features = network.nodes["item"].features
    assert features.numbers[:, 0].tolist() == [2, 3]
    assert [features.terms[index] for index in features.text.indices] == ["y", "x"]
    assert features.vectors["array 1"].values.argmax(axis=1).tolist() == [1, 0]
    variants = [(items, keys), (items.assign(p=0), keys), (items.assign(t="x"), keys)]
    variants.append((items, keys | {"vector": -np.eye(3)}))
    assert len({build_network(*variant).network.fingerprint for variant in variants}) == 4


def test_entities_keep_their_features_under_includes():
    entities = pd.DataFrame({"id": ["z", "a", "y"], "p": [3, 1, 2]})
    triples = pd.DataFrame({"h": ["a", "b"], "t": ["y", "z"]})
    graph = {"from": "entity", "to": "entity", "directed": True, "data": triples}
    relations = {"buys": {"from": "user", "to": "item", "data": LINKS}}
    relations["kg"] = graph | {"columns": {"from": "h", "to": "t"}}
    entity = {"data": entities, "columns": {"id": "id"}, "features": {"number": "p"}}
    loaded = hinexp.build_network(relations, {"entity": entity | {"includes": "item"}})
    nodes = loaded.network.nodes["entity"]
    assert (nodes.ids, nodes.features.numbers[:, 0].tolist()) == (["y", "z"], [2, 3])


def test_saved_model_and_report_keep_the_features():
    items = pd.DataFrame({"id": list("abcd"), "p": [1, 2, None, 4], "t": ["x y", "y", "x", ""]})
    loaded = build_network(items, {"number": "p", "text": "t", "vector": np.eye(4) + 1})
    config = {"task": "buys", "methods": {"C": "content_knn"}, "split": {"test": 0.5}}
    model = hinexp.fit(config, "C", loaded)
    model.save("model.npz")
    restored = hinexp.load_model("model.npz")
    assert restored.network.fingerprint == loaded.network.fingerprint
    pd.testing.assert_frame_equal(restored.recommend(), model.recommend())
    table = build_data_tables(hinexp.run(config, loaded).manifest)[1]
    assert [[cell.text for cell in row.cells] for row in table.rows] == [
        ["t", "text", "2", "3"],
        ["p", "number", "1", "3"],
        ["array 1", "vector", "4", "4"],
    ]


@pytest.mark.parametrize("dtype", ["int64", "Int32", "float64", "category", "uint64", "str"])
def test_recommend_returns_ids_that_merge_with_the_frame(dtype):
    links = pd.DataFrame({"user": [1, 1, 2, 2, 10], "item": [7, 8, 7, 9, 8]}).astype(dtype)
    if dtype == "uint64":
        links.loc[3, "item"] = 2**63 + 1
    loaded = hinexp.build_network({"buys": {"from": "user", "to": "item", "data": links}})
    hinexp.fit({"task": "buys", "methods": {"P": "ppr"}}, "P", loaded).save("model.npz")
    model = hinexp.load_model("model.npz")
    frame = model.recommend()
    assert set(frame["query"]) == set(links["user"])
    assert set(frame["target"]) == set(links["item"])
    assert len(frame.merge(links, left_on="target", right_on="item")) == 6
    assert set(model.recommend_from({"item": 7})["target"]) == set(links["item"][[1, 3]])


def test_recommend_returns_text_ids_from_a_parquet_file():
    pd.DataFrame({"user": [1, 1, 2], "item": [7, 8, 7]}).to_parquet("links.parquet")
    relations = {"buys": {"from": "user", "to": "item", "file": "links.parquet"}}
    schema = {"nodes": {"user": "U", "item": "I"}, "relations": relations}
    config = {"dataset": {"dir": "."}, "schema": schema, "task": "buys", "methods": {"P": "ppr"}}
    assert hinexp.fit(config, "P").recommend(2)["target"].tolist() == ["8"]
