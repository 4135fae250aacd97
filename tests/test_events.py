"""Ordered events, repeats, the next-item protocol, and splits by date and by column."""

from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import hinexp
from hinexp import UserError, build_network
from hinexp.settings.task import Task
from hinexp.splitter.query_inputs import override_query_inputs
from hinexp.splitter.rules.base import parse_split
from hinexp.splitter.source import SplitId
from hinexp.splitter.split import make_split
from tests.support import create_test_holdout, get_links, load_experiment, run_cli, write_config

REPEATS = Task(relation="bought", allow_repeats=True)
NEXT_ITEM = {"by": "time", "leave_out": 1, "after_search": "history"}


def create_events(seed, event_count=120, user_count=8, item_count=9):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "user": rng.integers(user_count, size=event_count).astype(str),
            "item": rng.integers(item_count, size=event_count).astype(str),
            "time": np.arange(event_count),
        }
    )


def create_network(events, order="ordered", side_relations=None, **keys):
    relation = {"from": "user", "to": "item", "data": events, **keys}
    if order == "ordered":
        relation["ordered"] = True
    elif order == "timed":
        relation["data"] = events.sample(frac=1, random_state=0)
        relation["columns"] = {"from": "user", "to": "item", "time": "time"}
    return build_network({"bought": relation} | (side_relations or {}))


def get_histories(training, queries=None):
    users, items = (training.network.nodes[name].ids for name in ("user", "item"))
    queries = np.arange(len(users)) if queries is None else queries
    histories = zip(queries, training.get_query_history(queries), strict=True)
    return {users[query]: [items[item] for item in history] for query, history in histories}


def get_sequences(events):
    return events.groupby("user").item.agg(list).to_dict()


def get_pairs(holdout):
    users, items = (holdout.training.network.nodes[name].ids for name in ("user", "item"))
    return {(users[user], items[item]) for user, item in zip(*holdout.links.nonzero(), strict=True)}


@given(st.integers(0, 10**6), st.sampled_from(["ordered", "timed"]))
def test_leave_last_out_with_repeats_holds_out_the_last_event(seed, order):
    events = create_events(seed)
    network = create_network(events, order, duplicates="count", weighted=True).network
    test = create_test_holdout(network, seed, REPEATS, by="time", leave_out=1)
    sequences = get_sequences(events)
    assert get_pairs(test) == {(user, items[-1]) for user, items in sequences.items()}
    assert get_histories(test.training) == {user: items[:-1] for user, items in sequences.items()}
    counts = Counter((user, item) for user, items in sequences.items() for item in items[:-1])
    assert get_links(test.training.network, "bought") == counts
    queries = np.arange(len(sequences))
    assert test.candidates(queries).all()
    assert (
        test.training.get_query_links(queries, "counts")
        != test.training.get_query_links(queries, "weights")
    ).nnz == 0


@given(st.integers(0, 10**6), st.sampled_from(["ordered", "timed"]))
def test_leave_last_out_without_repeats_holds_out_the_last_new_target(seed, order):
    events = create_events(seed)
    network = create_network(events, order).network
    test = create_test_holdout(network, seed, "bought", by="time", leave_out=1)
    sequences = get_sequences(events)
    last_new = {user: list(dict.fromkeys(items))[-1] for user, items in sequences.items()}
    assert get_pairs(test) == set(last_new.items())
    assert get_histories(test.training) == {
        user: items[: items.index(last_new[user])] for user, items in sequences.items()
    }


@given(st.integers(0, 10**6), st.sampled_from([{}, {"per": "global"}, {"by": "time"}]))
def test_inner_holdouts_of_events_are_disjoint_from_training_events(seed, keys):
    events = create_events(seed)
    test = create_test_holdout(
        create_network(events).network, seed, REPEATS, validation=0.2, **keys
    )
    inner = test.training.holdout(seed)
    queries = np.arange(test.links.shape[0])
    outer_counts, inner_counts = (
        training.get_query_links(queries, "counts") for training in (test.training, inner.training)
    )
    assert ((outer_counts > inner_counts) != inner.links.astype(bool)).nnz == 0
    assert outer_counts.sum() + test.links.nnz <= len(events)


def test_event_that_is_logged_twice_is_in_one_partition():
    events = create_events(0, item_count=1000).drop_duplicates(["user", "item"])
    network = create_network(pd.concat([events, events]), "timed").network
    test = create_test_holdout(network, 0, REPEATS)
    assert test.links.nnz and not test.links.multiply(test.training.links).count_nonzero()


def test_equal_times_are_not_ordered_by_id():
    events = pd.DataFrame(list(np.ndindex(50, 2)), columns=["user", "item"]).assign(time=1)
    training = load_training(create_network(events, "timed"))
    assert {tuple(items) for items in get_histories(training).values()} == {("0", "1"), ("1", "0")}


def load_training(network):
    return hinexp.Training.from_network(network.network, REPEATS, parse_split({}))


def test_history_without_an_order_is_rejected():
    with pytest.raises(UserError, match="ordered: true"):
        get_histories(load_training(create_network(create_events(0), None)))


def test_global_cutoff_on_positions_is_rejected():
    with pytest.raises(UserError, match="cannot be compared"):
        create_test_holdout(
            create_network(create_events(0)).network, 0, "bought", by="time", per="global"
        )


def test_order_alone_keeps_no_timed_copy_of_a_held_out_pair():
    events = create_events(0)
    columns = {"from": "user", "to": "item", "time": "time"}
    views = {"viewed": {"from": "user", "to": "item", "data": events.copy(), "columns": columns}}
    network = create_network(events, side_relations=views).network
    test = create_test_holdout(network, 0, "bought", by="time", leave_out=1)
    assert get_pairs(test).isdisjoint(get_links(test.training.network, "viewed"))


def test_pair_removal_does_not_mark_repeats():
    events = create_events(0)
    reviews = {"reviewed": {"from": "user", "to": "item", "data": events.copy()}}
    test = create_test_holdout(create_network(events, side_relations=reviews).network, 0, REPEATS)
    network = test.training.network
    assert get_links(network, "reviewed").keys() == get_links(network, "bought").keys()
    assert test.candidates(test.queries).all()


@given(st.integers(0, 10**6))
def test_validation_event_is_input_to_its_own_query_only(seed):
    events = create_events(seed)
    split = make_split(create_network(events).network, REPEATS, parse_split(NEXT_ITEM), seed)
    sequences, training = get_sequences(events), split.test.training
    assert get_pairs(split.validation) == {(user, items[-2]) for user, items in sequences.items()}
    expected = {user: items[:-2] for user, items in sequences.items()}
    with override_query_inputs(np.array([5, 2]), split.test.query_inputs):
        actual = get_histories(training, np.array([7, 5, 0, 2, 1, 3, 4, 6]))
    assert actual == expected | {user: sequences[user][:-1] for user in "25"}
    assert get_histories(training) == expected


class Successor(hinexp.Method):
    """Scores the target whose number follows that of the query's latest event."""

    def learn(self, training, seed):
        queries = np.arange(training.links.shape[0])
        return {"event_count": len(training.get_query_history(queries).targets)}

    def scorer(self, state, training):
        numbers = np.array(training.network.nodes["item"].ids, int)

        def score(queries):
            latest = [history[-1] for history in training.get_query_history(queries)]
            return numbers == numbers[latest][:, None] + 1

        return score


def test_next_item_protocol_scores_from_the_validation_event():
    Path("lines.txt").write_text("".join(f"u{u} {u} {u + 1} {u + 2} {u + 3}\n" for u in range(40)))
    relation = {"from": "user", "to": "item", "file": "lines.txt", "format": "adjacency"}
    schema = {
        "nodes": {"user": "U", "item": "I"},
        "relations": {"bought": relation | {"ordered": True}},
    }
    methods = {"Successor": Successor, "Popularity": "popularity", "PageRank": "ppr"}
    config = {"schema": schema, "task": "bought", "split": NEXT_ITEM, "methods": methods}
    results = hinexp.run(config | {"metrics": ["hit_rate@1"]})
    assert results.table.loc["Successor", "hit_rate@1"] == 1
    assert results.manifest["rows"]["Successor"]["runs"][0]["learned"] == {"event_count": 80}
    notes = [note for note in results.manifest["notes"] if "do not use" in note]
    assert [note.partition(":")[0] for note in notes] == ["PageRank"]
    test = load_experiment(config).source.get_holdout(SplitId(0), "test")
    assert set(test.candidates(test.queries).sum(axis=1)) == {43 - 3}


def test_note_gives_the_fraction_of_untested_repeats():
    pairs = [(user, item) for item in (0, 1, 2, 3, 0, 1, 2) for user in range(5)]
    events = pd.DataFrame(pairs, columns=["user", "item"])
    config = {"task": "bought", "split": {"by": "time", "leave_out": 1}}
    results = hinexp.run(config | {"methods": {"P": "popularity"}}, create_network(events))
    assert any("75% of the 20 events in the held-out" in note for note in results.manifest["notes"])


class OwnCounts(hinexp.Method):
    def scorer(self, state, training):
        return lambda queries: training.get_query_links(queries, "counts").toarray()


def test_placebo_removes_the_signal_of_repeats():
    events = create_events(0, 1000, 200, 100)
    network = create_network(pd.concat([events] * 3))
    config = {"task": REPEATS.to_config(), "split": NEXT_ITEM, "methods": {"Own": OwnCounts}}
    assert hinexp.run(config, network).table.loc["Own", "auc"] > 0.9
    assert hinexp.run(config, network, placebo=True).manifest["placebo"]["beating"] == []


def write_file_config(split, task="bought", **keys):
    relation = {"from": "user", "to": "item", "file": "events.csv"} | keys
    schema = {"nodes": {"user": "U", "item": "I"}, "relations": {"bought": relation}}
    config = {"schema": schema, "task": task, "split": split, "methods": {"P": "popularity"}}
    return write_config(base=config)


def test_split_files_may_repeat_pairs_only_if_allowed():
    Path("train.csv").write_text("user,item,count\na,x,1\na,y,2\nb,x,3\n")
    Path("test.csv").write_text("user,item,count\na,x,10\nb,y,20\n")
    split = {"by": "files", "train": "train.csv", "test": "test.csv"}
    keys = {"file": ["train.csv", "test.csv"], "weighted": True}
    keys["columns"] = {"from": "user", "to": "item", "value": "count"}
    assert "allow_repeats" in run_cli("check", write_file_config(split, **keys), status=2).stderr
    config = write_file_config(split, REPEATS.to_config(), **keys)
    test = load_experiment(config).source.get_holdout(SplitId(0), "test")
    assert get_pairs(test) == {("a", "x"), ("b", "y")}
    assert get_links(test.training.network, "bought") == {
        ("a", "x"): 1,
        ("a", "y"): 2,
        ("b", "x"): 3,
    }


def test_export_lists_training_events_in_order():
    events = create_events(0)
    events.to_csv("events.csv", index=False)
    run_cli("export", write_file_config(NEXT_ITEM, REPEATS.to_config(), ordered=True))
    exported = pd.read_csv("results/books/splits/0/train.csv", dtype=str)
    assert exported.groupby("query").target.agg(list).to_dict() == {
        user: items[:-2] for user, items in get_sequences(events).items()
    }


def write_dated_config(**split):
    events = create_events(0, 60, item_count=1000).drop_duplicates(["user", "item"])
    events["time"] = pd.Timestamp("2024-03-01T06:00") + pd.to_timedelta(events.time, "D")
    events.to_csv("events.csv", index=False)
    columns = {"from": "user", "to": "item", "time": "time"}
    return events, write_file_config({"by": "time", **split}, columns=columns)


def test_split_at_dates_uses_and_prints_the_declared_cutoffs():
    events, config = write_dated_config(test_start="2024-04-15", validation_start="2024-04-01")
    split = load_experiment(config).source.get_split(SplitId(0))
    for holdout, start, end in (
        (split.test, "2024-04-15", "2025"),
        (split.validation, "2024-04-01", "2024-04-15"),
    ):
        period = events[events.time.between(start, end)]
        assert get_pairs(holdout) == set(zip(period.user, period.item, strict=True))
    assert 0 < split.validation.training.holdout(0).links.nnz < 31
    expected = "Cutoffs: validation links from 2024-04-01; test links from 2024-04-15."
    assert expected in run_cli("check", config).stdout


@pytest.mark.parametrize(
    ("split", "message"),
    [
        ({"test_start": "2030-01-01"}, "run from 2024-03-01 06:00:00 to"),
        ({"test_start": "01/04/2024"}, "no ISO date"),
        ({"test_start": "2024-04-01", "test": 0.1}, "test does not go with test_start"),
        ({"test_start": "2024-04-01", "per": "query"}, "per: global"),
        ({"test_start": "2024-04-01", "validation_start": "2024-04-02"}, "must be before"),
        ({"validation_start": "2024-04-01"}, "needs test_start"),
        ({"test": "2024-04-01"}, "test_start"),
    ],
)
def test_invalid_split_dates_are_rejected(split, message):
    assert message in run_cli("check", write_dated_config(**split)[1], status=2).stderr


@pytest.mark.parametrize("allow_repeats", [False, True])
def test_column_split_assigns_each_row_to_its_partition(allow_repeats):
    events = create_events(0)
    if not allow_repeats:
        events = events.drop_duplicates(["user", "item"])
    events["part"] = np.resize([0.0, 2, 0, 1, 0, 7], len(events))
    events.to_csv("events.csv", index=False)
    task = {"relation": "bought", "allow_repeats": allow_repeats}
    rule = {"by": "column", "column": "part", "train": 0, "validation": 1, "test": 2}
    config = write_file_config(rule, task, ordered=True)
    split = load_experiment(config).source.get_split(SplitId(0))
    for holdout, label in ((split.test, 2), (split.validation, 1)):
        rows = events[events.part == label]
        assert get_pairs(holdout) == set(zip(rows.user, rows.item, strict=True))
    expected = {user: [] for user in events.user} | get_sequences(events[events.part == 0])
    assert get_histories(split.validation.training) == expected
    in_memory = {"task": task, "split": rule, "methods": {"P": "popularity"}}
    assert hinexp.run(in_memory, create_network(events)).table.equals(hinexp.run(config).table)


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ({"train": "fit", "test": "dev"}, "holds Test, fit"),
        ({"train": "fit", "test": "test"}, "allow_repeats"),
        ({"train": "fit", "test": "FIT"}, "both list"),
    ],
)
def test_invalid_column_split_is_rejected(labels, message):
    create_events(0).assign(part=["fit", "Test"] * 60).to_csv("events.csv", index=False)
    config = write_file_config({"by": "column", "column": "part", **labels})
    assert message in run_cli("check", config, status=2).stderr


@pytest.mark.parametrize("order", ["ordered", "timed"])
def test_saved_model_keeps_its_events_and_recommends_repeats(order):
    events = create_events(0)
    config = {"task": REPEATS.to_config(), "methods": {"P": "popularity"}}
    hinexp.fit(config, "P", create_network(events, order)).save("p.model")
    model = hinexp.load_model("p.model")
    assert get_histories(load_training(model)) == get_sequences(events)
    assert len(model.recommend("0", k=20)) == events.item.nunique()


@pytest.mark.parametrize(
    ("split", "expected"),
    [
        (NEXT_ITEM, "(leave-1-out for test and for validation); validation links are excluded"),
        ({"by": "time", "test_start": 100}, "global temporal split (test from 100"),
        ({"by": "column", "column": "part", "train": 0, "test": 1}, "split by the column part;"),
    ],
)
def test_table_names_the_protocol_of_an_event_split(split, expected):
    network = create_network(create_events(0).assign(part=[0, 1] * 60), "timed")
    config = {"task": REPEATS.to_config(), "split": split, "methods": {"P": "popularity"}}
    text = " ".join(hinexp.table([hinexp.run(config, network)], "text").split())
    assert expected in text and "known ones included" in text
    assert "split." not in text.partition("Protocol")[2].partition(". ")[0]


def test_repeats_and_new_targets_are_evaluated_apart():
    sequences = {"a": "xyx", "b": "yzy", "c": "xyz"}
    rows = [(user, item) for user, items in sequences.items() for item in items]
    pd.DataFrame(rows, columns=["user", "item"]).to_csv("events.csv", index=False)
    config = write_file_config({"by": "time", "leave_out": 1}, REPEATS.to_config(), ordered=True)
    assert "for new targets and repeats" in run_cli("run", config, "--no-report").stdout
    results = hinexp.run(
        {"extends": str(config), "methods": {"P": OwnCounts}, "metrics": ["recall@2"]}
    )
    assert results.breakdown("repeat").loc["P"].to_dict() == {"new": 0, "repeat": 1}
    assert results.manifest["breakdowns"]["repeat"]["counts"] == [1, 2]


def create_follows(seed, event_count=600):
    follows = create_events(seed, event_count, user_count=30, item_count=30)
    columns = {"from": "user", "to": "item", "time": "time"}
    return {"from": "user", "to": "user", "data": follows, "columns": columns, "directed": True}


def test_per_query_cutoff_removes_the_reverse_of_a_held_out_link():
    relation = create_follows(0)
    one_way = relation["data"]
    relation["data"] = pd.concat(
        [one_way, one_way.rename(columns={"user": "item", "item": "user"})]
    )
    test = create_test_holdout(build_network({"bought": relation}).network, 0, "bought", by="time")
    assert not test.training.links.multiply(test.links.T).count_nonzero()


def test_per_query_cutoff_keeps_training_events_within_one_node_type():
    network = build_network({"bought": create_follows(0)}).network
    keys = {"by": "time", "leave_out": 1, "known_before": ["bought"]}
    test = create_test_holdout(network, 0, REPEATS, **keys)
    counts = test.training.get_query_links(np.arange(30), "counts")
    assert counts.sum() + test.links.nnz == len(network.relations["bought"].records.rows["time"])


@given(st.integers(0, 10**6), st.sampled_from(["train", "mask", "history"]), st.booleans())
def test_ranked_repeats_are_never_excluded(seed, after_search, has_one_type):
    events = create_events(seed, 300).assign(value=np.resize([1, 5, 2], 300))
    columns = {"from": "user", "to": "item", "time": "time", "value": "value"}
    views = {"viewed": {"from": "user", "to": "item", "data": events.copy()}}
    network = create_network(events, None, views, columns=columns, keep={"at_least": 4})
    if has_one_type:
        network = build_network({"bought": create_follows(seed)})
    task = REPEATS.model_copy(update={"exclude": "dropped"})
    rule = parse_split({"validation": 0.2, "after_search": after_search})
    split = make_split(network.network, task, rule, seed)
    for holdout in (split.test, split.validation):
        assert not holdout.links.multiply(holdout.excluded).count_nonzero()
        assert has_one_type or len(holdout.relevance_grades) == holdout.links.nnz


def test_row_that_is_logged_twice_moves_no_test_event_into_training():
    Path("train.csv").write_text("user,item,time\na,x,1\na,x,1\na,x,2\n")
    Path("test.csv").write_text("user,item,time\na,x,100\na,x,101\n")
    split = {"by": "files", "train": "train.csv", "test": "test.csv"}
    columns = {"from": "user", "to": "item", "time": "time"}
    files = ["train.csv", "test.csv"]
    config = write_file_config(split, REPEATS.to_config(), file=files, columns=columns)
    training = load_experiment(config).source.get_training(SplitId(0), "test")
    assert training.get_query_history(np.array([0])).times.tolist() == [1, 2]


def test_validation_event_is_last_among_equal_times():
    events = pd.DataFrame(list(np.ndindex(30, 6)), columns=["user", "item"]).assign(time=1)
    split = make_split(create_network(events, "timed").network, REPEATS, parse_split(NEXT_ITEM), 0)
    with override_query_inputs(np.arange(30), split.test.query_inputs):
        histories = get_histories(split.test.training)
    assert {(user, items[-1]) for user, items in histories.items()} == get_pairs(split.validation)


def test_global_cutoff_follows_the_order_among_equal_times():
    events = create_events(0).assign(time=1)
    columns = {"from": "user", "to": "item", "time": "time"}
    network = create_network(events, columns=columns).network
    training = create_test_holdout(network, 0, REPEATS, by="time", per="global").training
    sequences = get_sequences(events)
    for user, items in get_histories(training).items():
        assert items == sequences[user][: len(items)]


@pytest.mark.parametrize("split", [{"by": "random"}, {"leave_out": 1}, {"test": 0.1}])
def test_child_config_replaces_an_inherited_split_date(split):
    parent = write_dated_config(test_start="2024-04-15", validation_start="2024-04-01")[1]
    rule = load_experiment({"extends": str(parent), "split": split}).config.experiment.split
    assert getattr(rule, "test_start", None) is None
