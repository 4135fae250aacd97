"""A split leaves the network that reading only the visible rows would have given."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import hinexp
from hinexp import build_network
from tests.support import create_test_holdout, get_links

TIMED = {"from": "user", "to": "item", "value": "value", "time": "time"}


def create_random_rows(rng, count):
    return pd.DataFrame(
        {
            "user": rng.integers(6, size=count),
            "item": rng.integers(9, size=count),
            "tag": rng.integers(4, size=count),
            "value": rng.integers(1, 6, size=count),
            "time": rng.permutation(count),
        }
    )


def declare_user_item(rows, **keys):
    return {"from": "user", "to": "item", "data": rows, "columns": TIMED, **keys}


def find_rows_of_pairs(rows, pairs):
    return np.array([(str(u), str(i)) in pairs for u, i in zip(rows.user, rows.item, strict=True)])


def get_held_out_pairs(holdout):
    nodes = holdout.training.network.nodes
    users, items = holdout.links.nonzero()
    return {(nodes["user"].ids[u], nodes["item"].ids[i]) for u, i in zip(users, items, strict=True)}


def compute_link_time(rows, duplicates, threshold):
    """Return the time since which the merged value of one pair's `rows` is at least `threshold`."""
    merge = {"first": lambda values: values[0], "last": lambda values: values[-1], "count": len}
    merge |= {"sum": sum, "max": max}
    link_time, values = None, []
    for value, time in zip(rows.value, rows.time, strict=True):
        values.append(value)
        if merge[duplicates](values) < threshold:
            link_time = None
        elif link_time is None:
            link_time = time
    return link_time


@given(
    st.integers(0, 10**6),
    st.sampled_from(["first", "last", "count", "sum", "max"]),
    st.sampled_from(["query", "global"]),
    st.sampled_from([None, {"at_least": 2}]),
)
def test_repeated_pair_counts_only_rows_before_cutoff(seed, duplicates, per, keep):
    rng = np.random.default_rng(seed)
    buys, views = create_random_rows(rng, 150), create_random_rows(rng, 150)
    merging = {"duplicates": duplicates, "weighted": True, "keep": keep}

    def create_network(buys, views):
        relations = {
            "rated": declare_user_item(buys, **merging),
            "viewed": declare_user_item(views, **merging),
        }
        return build_network(relations).network

    test = create_test_holdout(create_network(buys, views), seed, by="time", per=per)
    is_held_out = find_rows_of_pairs(buys, get_held_out_pairs(test))
    link_times = [
        (user, compute_link_time(rows, duplicates, keep["at_least"] if keep else 0))
        for (user, _), rows in buys[is_held_out].sort_values("time").groupby(["user", "item"])
    ]
    held_out = pd.DataFrame(link_times, columns=["user", "time"])

    def select_past_rows(rows):
        cutoffs = rows.user.map(held_out.groupby("user").time.min()).fillna(np.inf)
        return rows[rows.time < (cutoffs if per == "query" else held_out.time.min())]

    expected = create_network(select_past_rows(buys[~is_held_out]), select_past_rows(views))
    actual = test.training.network
    assert get_links(actual, "viewed") == get_links(expected, "viewed")
    assert get_links(actual, "rated") == get_links(expected, "rated")


@given(st.integers(0, 10**6), st.sampled_from([None, "rated"]), st.booleans())
def test_rows_of_task_file_are_removed_with_their_pair(seed, task, filtered):
    rows = create_random_rows(np.random.default_rng(seed), 80)
    tagging = {"from": "item", "to": "tag", "duplicates": "count", "weighted": True}
    filters = {"passes": [{"user": {"rated": 6}}]} if filtered else None
    relations = {"rated": declare_user_item(rows), "tagged": tagging | {"data": rows}}
    network = build_network(relations, filters=filters, task=task).network
    test = create_test_holdout(network, seed)
    inner = test.training.holdout(seed)
    for training, removed_pairs in (
        (test.training, get_held_out_pairs(test)),
        (inner.training, get_held_out_pairs(test) | get_held_out_pairs(inner)),
    ):
        visible = rows[~find_rows_of_pairs(rows, removed_pairs)]
        expected = build_network({"tagged": tagging | {"data": visible}}).network
        assert get_links(training.network, "tagged") == get_links(expected, "tagged")


def run_popularity(task, split=None, **relations):
    config = {"task": task, "split": split or {}, "methods": {"P": "popularity"}}
    return hinexp.run(config, build_network(relations))


def create_sparse_pairs():
    pairs = np.random.default_rng(0).integers(100, size=(900, 2))
    return pd.DataFrame(pairs, columns=["user", "item"])


def test_two_step_copy_of_task_is_rejected():
    pairs = create_sparse_pairs().assign(order=range(900))
    with pytest.raises(hinexp.UserError, match=r"\[placed, holds\] alone leaks 100%"):
        run_popularity(
            "rated",
            rated={"from": "user", "to": "item", "data": pairs.copy()},
            placed={"from": "user", "to": "order", "data": pairs.copy()},
            holds={"from": "order", "to": "item", "data": pairs.copy()},
        )


def test_known_before_relation_keeps_its_rows():
    rows = create_random_rows(np.random.default_rng(0), 40)
    network = build_network(
        {"rated": declare_user_item(rows), "seen": declare_user_item(rows)}
    ).network
    training_network = create_test_holdout(network, 0, known_before=["seen"]).training.network
    assert get_links(training_network, "seen") == get_links(network, "seen")


@pytest.mark.parametrize("per", ["query", "global"])
def test_per_query_cutoff_adds_note_on_later_links(per):
    rows = create_random_rows(np.random.default_rng(0), 40)
    notes = run_popularity(
        "rated", {"by": "time", "per": per}, rated=declare_user_item(rows)
    ).manifest["notes"]
    assert any("later links are in the training" in note for note in notes) == (per == "query")


def test_shared_rows_are_removed_after_pickling():
    rows = create_random_rows(np.random.default_rng(0), 2000)
    tagged = {"from": "item", "to": "tag", "data": rows}
    network = build_network({"rated": declare_user_item(rows), "tagged": tagged}).network
    in_worker = pickle.loads(pickle.dumps(network, protocol=4))
    expected = create_test_holdout(network).training.network
    assert create_test_holdout(in_worker).training.network.fingerprint == expected.fingerprint


def test_copy_with_coarser_times_is_rejected_under_temporal_split():
    rows = create_sparse_pairs().assign(value=1, time=np.arange(900) + 0.5)
    relations = {
        "rated": declare_user_item(rows),
        "seen": declare_user_item(rows.assign(time=np.arange(900))),
    }
    with pytest.raises(hinexp.UserError, match="leaks 100%"):
        run_popularity("rated", {"by": "time", "leave_out": 1}, **relations)


def test_earlier_views_with_low_precision_are_accepted():
    orders = [np.random.default_rng(user).permutation(200) for user in range(40)]

    def rows(first, last, time):
        pairs = [(user, item) for user, order in enumerate(orders) for item in order[first:last]]
        return pd.DataFrame(pairs, columns=["user", "item"]).assign(value=1, time=time)

    buys = pd.concat([rows(10, 18, 2), rows(0, 2, 3)])
    results = run_popularity(
        "rated",
        {"by": "time"},
        rated=declare_user_item(buys),
        seen=declare_user_item(rows(0, 10, 1)),
    )
    assert len(results.table) == 1
