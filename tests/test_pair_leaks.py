"""A held-out pair leaves every relation between the task's node types, in every command."""

import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import hinexp
from hinexp import build_network
from tests.support import create_test_holdout, get_links, load_experiment, run_cli, write_config
from tests.test_leaks import (
    create_random_rows,
    declare_user_item,
    find_rows_of_pairs,
    get_held_out_pairs,
)


def create_noise(seed, links_per_user=15):
    rng = np.random.default_rng(seed)
    pairs = [(u, i) for u in range(200) for i in rng.choice(100, links_per_user, replace=False)]
    return pd.DataFrame(pairs, columns=["user", "item"])


def declare_relation(data, source="user", target="item", **keys):
    return {"from": source, "to": target, "data": data, **keys}


@given(st.integers(0, 10**6), st.booleans(), st.sampled_from(["random", "time"]))
def test_held_out_pairs_leave_untimed_relations_in_both_directions(seed, is_reversed, split_rule):
    rng = np.random.default_rng(seed)
    purchases, reviews = create_random_rows(rng, 80), create_random_rows(rng, 60)
    ends = ("item", "user") if is_reversed else ("user", "item")
    relations = {
        "rated": declare_user_item(purchases),
        "reviewed": declare_relation(reviews, *ends),
    }
    test = create_test_holdout(build_network(relations).network, seed, by=split_rule)
    inner = test.training.holdout(seed)
    for training, held_out in (
        (test.training, get_held_out_pairs(test)),
        (inner.training, get_held_out_pairs(test) | get_held_out_pairs(inner)),
    ):
        visible = declare_relation(reviews[~find_rows_of_pairs(reviews, held_out)], *ends)
        expected = build_network({"reviewed": visible}).network
        assert get_links(training.network, "reviewed") == get_links(expected, "reviewed")


def test_held_out_pairs_leave_the_pairs_below_a_threshold():
    rng = np.random.default_rng(0)
    reviews = declare_user_item(create_random_rows(rng, 200), keep={"at_least": 6})
    network = build_network(
        {"rated": declare_user_item(create_random_rows(rng, 80)), "low": reviews}
    ).network
    test = create_test_holdout(network)
    assert network.relations["low"].dropped.multiply(test.links).count_nonzero()
    assert not test.training.network.relations["low"].dropped.multiply(test.links).count_nonzero()


@pytest.mark.parametrize("is_known_before", [False, True])
def test_directed_task_loses_the_reverse_of_held_out_links(is_known_before):
    columns = {"from": "user", "to": "item"}
    follows = declare_relation(create_noise(0, 30), "user", "user", columns=columns, directed=True)
    network = build_network({"follows": follows}).network
    test = create_test_holdout(network, task="follows", known_before=["follows"] * is_known_before)
    assert bool(test.training.links.multiply(test.links.T).count_nonzero()) == is_known_before
    candidates = test.candidates(np.arange(network.count_nodes("user")))
    links = network.relations["follows"].links.toarray() > 0
    np.testing.assert_array_equal(candidates & links, test.links.toarray() > 0)


def test_removal_is_no_signal_when_a_dense_relation_is_independent_noise():
    class NotViewed(hinexp.Method):
        def scorer(self, state, training):
            views = training.network.relations["viewed"].links
            return lambda queries: -views[queries].toarray()

    relations = {
        "bought": declare_relation(create_noise(0)),
        "viewed": declare_relation(create_noise(1, 40)),
    }
    methods = {"Not viewed": NotViewed, "PageRank": "ppr", "HeteBlend": "heteblend"}
    config = {"task": "bought", "methods": methods, "metrics": ["auc"]}
    results = hinexp.run(config, build_network(relations))
    np.testing.assert_allclose(results.table["auc"], 0.5, atol=0.04)
    assert any("rows of viewed" in note for note in results.manifest["notes"])


def test_fitted_model_recommends_targets_of_a_side_relation():
    purchases, views = create_noise(0), create_noise(1, 40)
    network = build_network(
        {"bought": declare_relation(purchases), "viewed": declare_relation(views)}
    )
    config = {"task": "bought", "methods": {"Views": {"method": "path", "path": ["viewed"]}}}
    targets = hinexp.fit(config, "Views", network).recommend(0, k=5)["target"].astype(int)
    assert set(targets) <= set(views.item[views.user == 0])


@given(st.integers(0, 10**6), st.sampled_from([None, "rated"]), st.booleans())
def test_rows_of_other_event_types_that_name_a_held_out_pair_are_removed(seed, task, is_filtered):
    rng = np.random.default_rng(seed)
    events = create_random_rows(rng, 160).assign(event=rng.choice(["buy", "review"], 160))
    praised = {"duplicates": "count", "weighted": True}
    relations = {
        "rated": declare_user_item(events, where={"event": "buy"}),
        "praised": declare_relation(events, "user", "tag", where={"event": "review"}, **praised),
    }
    filters = {"passes": [{"item": {"rated": 4}}]} if is_filtered else None
    test = create_test_holdout(build_network(relations, filters=filters, task=task).network, seed)
    visible = events[
        (events.event == "review") & ~find_rows_of_pairs(events, get_held_out_pairs(test))
    ]
    expected = build_network(
        {"praised": declare_relation(visible, "user", "tag", **praised)}
    ).network
    assert get_links(test.training.network, "praised") == get_links(expected, "praised")


def test_rows_whose_id_column_holds_another_node_type_are_kept():
    rng = np.random.default_rng(0)
    events = create_random_rows(rng, 160).assign(event=rng.choice(["buy", "join"], 160))
    columns = {"from": "user", "to": "item"}
    relations = {
        "rated": declare_user_item(events, where={"event": "buy"}),
        "joined": declare_relation(
            events, "user", "club", columns=columns, where={"event": "join"}
        ),
    }
    network = build_network(relations).network
    assert get_links(create_test_holdout(network).training.network, "joined") == get_links(
        network, "joined"
    )


@pytest.mark.parametrize(
    ("task_file", "side_file"),
    [
        ("sales.zip", "sales.zip/sales.csv"),
        ("sales.csv", "exports/../sales.csv"),
        ("sales.csv", "link.csv"),
    ],
)
def test_one_file_under_two_names_shares_its_rows(task_file, side_file):
    sales = create_noise(0)
    sales.assign(brand=sales.item // 4).to_csv("sales.csv", index=False)
    with zipfile.ZipFile("sales.zip", "w") as archive:
        archive.write("sales.csv")
    Path("exports").mkdir()
    Path("link.csv").symlink_to("sales.csv")

    def get_training_links(task_file, side_file):
        relations = {
            "rated": {"from": "user", "to": "item", "file": task_file},
            "likes": {"from": "user", "to": "brand", "file": side_file},
        }
        schema = {"nodes": {"user": "U", "item": "I", "brand": "B"}, "relations": relations}
        network = load_experiment({"schema": schema, "task": "rated"}).loaded.network
        return get_links(create_test_holdout(network).training.network, "likes")

    assert get_training_links(task_file, side_file) == get_training_links("sales.csv", "sales.csv")


def write_order_config(order_fraction):
    """Write a config in which user → order → item repeats this fraction of the task's pairs."""
    purchases = create_noise(0)
    purchases.to_csv("purchases.csv", index=False)
    orders = purchases.sample(frac=order_fraction, random_state=0).rename_axis("order")
    orders.to_csv("orders.csv")
    relations = {
        "bought": {"from": "user", "to": "item", "file": "purchases.csv"},
        "placed": {"from": "user", "to": "order", "file": "orders.csv"},
        "holds": {"from": "order", "to": "item", "file": "orders.csv"},
    }
    schema = {"nodes": {"user": "U", "item": "I", "order": "O"}, "relations": relations}
    return write_config(base={"schema": schema, "task": "bought", "methods": {"P": "popularity"}})


COMMANDS = [["run", "--no-report"], ["export"], ["fit", "P", "--out", "p.model"]]


@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: command[0])
def test_every_command_rejects_a_leaking_path(command):
    result = run_cli(command[0], write_order_config(1.0), *command[1:], status=2)
    assert "[placed, holds]" in result.stderr


@pytest.mark.parametrize("command", [*COMMANDS, ["check"]], ids=lambda command: command[0])
def test_every_command_warns_of_a_partly_leaking_path(command):
    assert "Possible leak: UOI" in run_cli(command[0], write_order_config(0.7), *command[1:]).output


def test_python_fit_warns_of_a_partly_leaking_path():
    with pytest.warns(hinexp.DataWarning, match="Possible leak: UOI"):
        hinexp.fit(write_order_config(0.7), "P")


@pytest.mark.parametrize(
    ("duplicates", "early_rating", "late_rating", "expected_part"),
    [
        ("last", 1, 5, "test"),
        ("max", 1, 5, "test"),
        ("sum", 2, 2, "test"),
        ("max", 5, 1, "training"),
        ("last", 5, 1, "training"),
    ],
)
def test_pair_rated_on_both_sides_of_the_cutoff_is_in_one_part(
    duplicates, early_rating, late_rating, expected_part
):
    rows = [(index % 5, index, 5, index + 1) for index in range(20)]
    rows += [("x", "y", early_rating, 0), ("x", "y", late_rating, 100)]
    ratings = pd.DataFrame(rows, columns=["user", "item", "value", "time"])
    rated = declare_user_item(ratings, duplicates=duplicates, keep={"at_least": 4})
    network = build_network({"rated": rated}).network
    test = create_test_holdout(network, by="time", per="global")
    pair = network.nodes["user"].ids.index("x"), network.nodes["item"].ids.index("y")
    relation = test.training.network.relations["rated"]
    parts = {"test": test.links, "training": relation.links, "dropped": relation.dropped}
    assert [name for name, pairs in parts.items() if pairs[pair]] == [expected_part]


def test_placebo_fails_when_removal_marks_targets_that_every_query_viewed():
    views = pd.DataFrame(list(np.ndindex(200, 20)), columns=["user", "item"])
    relations = {"bought": declare_relation(create_noise(0)), "viewed": declare_relation(views)}
    config = {"task": "bought", "methods": {"PageRank": "ppr"}, "metrics": ["ndcg@10"]}
    results = hinexp.run(config, build_network(relations), placebo=True)
    assert results.manifest["placebo"]["beating"] == ["PageRank"]
