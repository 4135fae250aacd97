"""The `join` key of a relation: matching, errors, splits and leaks."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from hinexp import build_network
from hinexp.graph.schema import Step
from hinexp.settings.task import Task
from hinexp.support.errors import UserError
from tests.init_support import write_table
from tests.support import create_test_holdout, get_links, load_experiment, run_cli, write_config

LINES = [(1, "tea", 2), (1, "jam", 1), (2, "tea", 1), (3, "oat", 5), (4, "jam", 3), (4, "oat", 1)]
ORDERS = [(4, "bob", "test"), (3, "ann", "test"), (2, "bob", "train"), (1, "ann", "train")]
PAIRS = {(user, product) for user in ("ann", "bob") for product in ("tea", "jam", "oat")}
PURCHASES = {"from": "user", "to": "product", "file": "lines.csv"}
JOIN = {"file": "orders.csv", "on": "order"}


@pytest.fixture(autouse=True)
def shop_files(isolated):
    write_table("lines.csv", LINES, "order product quantity")
    write_table("orders.csv", ORDERS, "order user part")


def build_config(join=(), split=(), **keys):
    relation = PURCHASES | {"join": JOIN | dict(join)} | keys
    return {
        "schema": {"nodes": {"user": "U", "product": "P"}, "relations": {"bought": relation}},
        "task": {"relation": "bought"},
        "split": dict(split),
        "methods": {"Popularity": {"method": "popularity"}},
    }


def load_links(**keys):
    return get_links(load_experiment(build_config(**keys)).loaded.network, "bought")


def get_test_pairs(**keys):
    data = load_experiment(build_config(**keys))
    users, products = (data.loaded.network.nodes[name].ids for name in ("user", "product"))
    links = data.source.get_split(data.config.experiment.split_ids[0]).test.links
    return {
        (users[user], products[product]) for user, product in zip(*links.nonzero(), strict=True)
    }


@pytest.mark.parametrize("seed", range(3))
def test_join_of_frames_equals_pandas_merge(seed):
    rng = np.random.default_rng(seed)
    lines = pd.DataFrame(
        {"order": rng.integers(40, size=200), "product": rng.integers(9, size=200)}
    )
    lines["order"] = lines["order"].where(rng.random(200) < 0.9)  # floats, with NaN
    orders = pd.DataFrame({"id": rng.permutation(45)[:30], "user": rng.integers(8, size=30)})
    orders["weight"] = rng.integers(1, 9, 30)
    keys = {
        "from": "user",
        "to": "product",
        "columns": {"from": "user", "to": "product", "value": "weight"},
        "where": {"weight": {"at_least": 3}, "product": {"not": 0}},
        "duplicates": "sum",
        "weighted": True,
        "ordered": True,
    }
    merged = lines.merge(orders, how="left", left_on="order", right_on="id").dropna()
    join = {"data": orders, "on": "order", "key": "id"}
    joined = build_network({"bought": keys | {"data": lines, "join": join}})
    expected = build_network({"bought": keys | {"data": merged}})
    assert joined.network.fingerprint == expected.network.fingerprint
    counts = joined.load_statistics["relations"]["bought"]
    assert counts["without a match in the joined file"] == 200 - len(merged)
    assert (
        counts["left out by where"]
        == (expected.load_statistics["relations"]["bought"]["left out by where"])
    )


@pytest.mark.parametrize("name", ["orders.parquet", "orders.jsonl", "orders.xlsx", "orders.tsv"])
def test_join_reads_each_format_with_names(name):
    orders = pd.read_csv("orders.csv")
    orders.to_parquet("orders.parquet")
    orders.to_json("orders.jsonl", orient="records", lines=True)
    orders.to_excel("orders.xlsx", index=False)
    orders.to_csv("orders.tsv", sep="\t", index=False)
    assert set(load_links(join={"file": name})) == PAIRS


def test_check_counts_unmatched_rows():
    write_table("lines.csv", [*LINES, (9, "tea", 1), ("", "tea", 1)], "order product quantity")
    output = " ".join(run_cli("check", write_config(base=build_config())).stdout.split())
    assert "without a match in the joined file 2" in output


def test_key_with_a_zero_decimal_matches_the_integer():
    write_table("orders.csv", [(f"{order}.0", user) for order, user, _ in ORDERS], "order user")
    assert set(load_links()) == PAIRS


def test_keys_that_differ_in_spelling_need_the_ids_key():
    write_table("orders.csv", [("01", "ann"), (2, "bob")], "order user")
    with pytest.raises(UserError, match=r"'1' \(lines.csv\) and '01'.*`ids: numbers`"):
        load_links()
    assert len(load_links(join={"ids": "numbers"})) == 3
    assert set(load_links(join={"ids": "exact"})) == {("bob", "tea")}


@pytest.mark.parametrize(
    ("orders", "message"),
    [
        ([(1, "ann"), (2, "bob"), ("1.0", "cy")], "line 4, column order: the key '1' is.*line 2"),
        ([(7, "ann"), (8, "bob")], "no key in lines.csv, column order"),
        ([("", "ann")], "no key in lines.csv, column order"),
        ([(9, "cy"), (1, "ann"), (4, "")], "orders.csv, line 4, column user: the id is empty"),
    ],
)
def test_invalid_lookup_table_is_rejected(orders, message):
    write_table("orders.csv", orders, "order user")
    with pytest.raises(UserError, match=message):
        load_links()


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"columns": {"from": "usr", "to": "product"}}, "lines.csv and orders.csv: .*'user'"),
        ({"columns": {"from": 1, "to": 2}}, "not positions"),
        ({"join": {"where": {"part": "test"}}}, "move `where` to the relation"),
        ({"join": {"on": "quantity"}}, "orders.csv: unknown column 'quantity'"),
    ],
)
def test_invalid_join_keys_are_rejected(keys, message):
    with pytest.raises(UserError, match=message):
        load_links(**keys)


def test_cell_error_names_the_file_and_line_after_dropped_rows():
    columns = {"from": "user", "to": "product", "value": "quantity"}
    write_table("lines.csv", [(9, "tea", 1), *LINES, (4, "tea", "x")], "order product quantity")
    with pytest.raises(UserError, match=r": lines.csv, line 9, column quantity: 'x'"):
        load_links(columns=columns, where={"part": "test"})
    write_table("o1.csv", [(1, "ann", "2024-01-01"), (2, "bob", "2024-01-02")], "order user day")
    write_table("o2.csv", [(3, "ann", "2024-01-03"), (4, "bob", "")], "order user day")
    with pytest.raises(UserError, match=r": o2.csv, line 3, column day"):
        load_links(
            join={"file": "o?.csv"}, columns={"from": "user", "to": "product", "time": "day"}
        )


def test_column_in_both_files_needs_a_prefix():
    write_table(
        "orders.csv", [(order, user, 7) for order, user, _ in ORDERS], "order user Quantity"
    )

    def load_weight(name):
        columns = {"from": "user", "to": "product", "value": name}
        return load_links(columns=columns, weighted=True)["ann", "tea"]

    with pytest.raises(UserError, match=r"`file.quantity` for the first, or `join.quantity`"):
        load_weight("quantity")
    assert (load_weight("file.quantity"), load_weight("join.quantity")) == (2, 7)


def test_splits_apply_to_a_joined_relation():
    expected = {("ann", "oat"), ("bob", "jam"), ("bob", "oat")}
    by_column = {"by": "column", "column": "part", "train": "train", "test": "test"}
    assert get_test_pairs(split=by_column) == expected
    last_rows = get_test_pairs(split={"by": "time", "leave_out": 1}, ordered=True)
    assert last_rows == {("ann", "oat"), ("bob", "oat")}
    write_table("part1.csv", LINES[:3], "order product quantity")
    write_table("part2.csv", LINES[3:], "order product quantity")
    by_files = {"by": "files", "train": "part1.csv", "test": "part2.csv"}
    assert get_test_pairs(split=by_files, file="part*.csv") == expected


def test_lookup_file_is_a_hashed_input():
    before = load_experiment(build_config()).inputs
    Path("orders.csv").write_text("order,user\n1,cy\n")
    after = load_experiment(build_config()).inputs
    assert [name for name in after if after[name] != before[name]] == ["orders.csv"]


def create_noise_relations(*side_names):
    """Return random orders of one product each, whose store sells only that product."""
    rng = np.random.default_rng(0)
    pairs = rng.choice(30 * 40, 300, replace=False)
    orders = pd.DataFrame({"order": range(300), "user": pairs // 40, "store": pairs % 40})
    lines = pd.DataFrame({"order": range(300), "product": pairs % 40}).sample(
        frac=1, random_state=0
    )
    lines = pd.concat([lines, lines[:50]])  # many-to-one
    coupons = pd.DataFrame({"order": range(300), "coupon": pairs % 40})
    join = {"data": orders, "on": "order"}
    sides = {
        "contains": {"from": "order", "to": "product", "data": lines},
        "placed": {"from": "user", "to": "order", "data": orders},
        "visited": {"from": "user", "to": "store", "data": orders},
        "redeemed": {"from": "user", "to": "coupon", "data": coupons, "join": join},
    }
    task = {"from": "user", "to": "product", "data": lines, "join": join}
    return {"bought": task} | {name: sides[name] for name in side_names}


@pytest.mark.parametrize(
    "side_names",
    [("contains",), ("placed",), ("visited",), ("redeemed",), ("contains", "visited", "redeemed")],
)
def test_split_removes_side_rows_of_held_out_orders(side_names):
    network = build_network(create_noise_relations(*side_names), task="bought").network
    holdout = create_test_holdout(network, task="bought")
    training = holdout.training.network
    assert holdout.links.nnz > 40
    for name in side_names:
        assert training.count_links(name) == 300 - holdout.links.nnz
        if name in ("visited", "redeemed"):  # their targets have the ids of the products
            assert (training.matrix(Step(name)) != training.matrix(Step("bought"))).nnz == 0


def test_split_keeps_the_rows_of_a_joined_catalogue():
    rng = np.random.default_rng(0)
    sales = pd.DataFrame({"user": rng.integers(30, size=200), "sku": rng.integers(80, size=200)})
    catalogue = pd.DataFrame({"sku": range(80), "product": range(80), "brand": np.arange(80) % 5})
    join = {"data": catalogue, "on": "sku"}
    relations = {
        "bought": {"from": "user", "to": "product", "data": sales, "join": join},
        "brand": {"from": "product", "to": "brand", "data": catalogue},
    }
    holdout = create_test_holdout(build_network(relations, task="bought").network, task="bought")
    assert holdout.training.network.count_links("brand") == 80


def test_shared_lookup_frame_needs_the_task():
    with pytest.raises(UserError, match="Pass `task`"):
        build_network(create_noise_relations("placed"))


def test_split_removes_the_lookup_row_of_an_order_of_repeats():
    orders = pd.DataFrame({"order": range(4), "user": [0, 1, 0, 1], "store": range(4)})
    lines = pd.DataFrame({"order": range(4), "product": [0, 1, 0, 2]})
    join = {"data": orders, "on": "order"}
    relations = {
        "bought": {"from": "user", "to": "product", "data": lines, "join": join, "ordered": True},
        "contains": {"from": "order", "to": "product", "data": lines},
        "visited": {"from": "user", "to": "store", "data": orders},
    }
    network = build_network(relations, task="bought").network
    task = Task(relation="bought", allow_repeats=True)
    holdout = create_test_holdout(network, task=task, by="time", leave_out=1)
    assert set(get_links(holdout.training.network, "visited")) == {("0", "0"), ("1", "1")}


def test_split_files_of_a_named_data_set_may_match_a_pattern_in_a_subdirectory():
    Path("data/shop").mkdir(parents=True)
    Path("orders.csv").rename("data/shop/orders.csv")
    write_table("data/shop/lines/a.csv", LINES[:3], "order product quantity")
    write_table("data/shop/lines/b.csv", LINES[3:], "order product quantity")
    split = {"by": "files", "train": "lines/a.csv", "test": "lines/b.csv"}
    config = build_config(split=split, file="lines/*.csv") | {"dataset": {"name": "shop"}}
    Path("configs").mkdir()
    data = load_experiment(write_config("configs/shop", config))
    assert data.source.get_split(data.config.experiment.split_ids[0]).test.links.nnz == 3
