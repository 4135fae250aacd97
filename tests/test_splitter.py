from itertools import islice

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hinexp import UserError, build_network
from hinexp.settings.task import Task
from hinexp.splitter.rules.base import parse_split
from hinexp.splitter.split import make_split
from tests.support import create_random_network, create_test_holdout, get_links

RATED = Task(relation="rated")


def declare_relation(source, target, rows, *roles, **keys):
    names = ["from", "to", *roles]
    columns = {name: name for name in names}
    return {
        "from": source,
        "to": target,
        "data": pd.DataFrame(rows, columns=names),
        "columns": columns,
        **keys,
    }


def create_network(**relations):
    return build_network(relations, task=next(iter(relations))).network


@given(
    st.integers(0, 10**6),
    st.sampled_from(
        [
            {},
            {"per": "global"},
            {"validation": 0.3},
            {"leave_out": 1},
            {"min_links": 4},
            {"cold": "queries"},
            {"cold": "targets"},
            {"folds": 3},
        ]
    ),
    st.booleans(),
)
def test_partitions_are_disjoint_and_cover_all_links(seed, keys, reverse):
    network, task = (
        create_random_network(seed, density=0.4),
        Task(relation="rated", reverse=reverse),
    )
    test = create_test_holdout(network, seed, task, **keys)
    validation = test.training.holdout(seed)
    parts = sum(
        part.toarray() for part in (test.links, validation.links, validation.training.links)
    )
    assert np.array_equal(parts, network.matrix(task.step).toarray())
    assert (
        not validation.training.network.matrix(task.step)
        .multiply(test.links + validation.links)
        .nnz
    )


def test_query_with_one_link_keeps_it_for_training():
    rows = [(user, item) for user, degree in enumerate([3, 1, 1, 1, 3]) for item in range(degree)]
    test = create_test_holdout(create_network(rated=declare_relation("user", "item", rows)), 0)
    assert test.links.sum(axis=1).tolist() == [1, 0, 0, 0, 1]
    assert test.training.links.sum(axis=1).tolist() == [2, 1, 1, 1, 2]


@given(st.integers(0, 10**6), st.sampled_from([0.1, 0.25, 0.5]))
def test_per_query_split_holds_out_rounded_fraction(seed, fraction):
    network = create_random_network(seed, density=0.5)
    degrees = network.get_degrees(RATED.step)
    held_out = create_test_holdout(network, seed, test=fraction, min_links=6).links.sum(axis=1)
    assert np.array_equal(held_out, np.rint(fraction * degrees) * (degrees >= 6))


@pytest.mark.parametrize("keys", [{}, {"per": "global"}, {"cold": "queries"}])
def test_each_link_is_in_exactly_one_fold(keys):
    network = create_random_network(0)
    folds = [create_test_holdout(network, 0, fold=fold, folds=4, **keys).links for fold in range(4)]
    assert np.array_equal(sum(folds).toarray(), network.matrix(RATED.step).toarray())


@pytest.mark.parametrize(("cold", "axis"), [("queries", 1), ("targets", 0)])
def test_cold_start_nodes_have_no_training_link(cold, axis):
    test = create_test_holdout(create_random_network(0), 0, cold=cold)
    assert not np.any(test.links.sum(axis=axis) * test.training.links.sum(axis=axis))


@given(st.integers(0, 10**6), st.sampled_from(["query", "global"]))
def test_temporal_split_has_no_training_link_after_a_test_link(seed, per):
    times = np.random.default_rng(seed).integers(9, size=(6, 8))
    rows = [(user, item, time) for (user, item), time in np.ndenumerate(times)]
    network = create_network(rated=declare_relation("user", "item", rows, "time"))
    held_out = create_test_holdout(network, seed, by="time", per=per).links.toarray() > 0
    axis = 1 if per == "query" else None
    assert np.all(
        times.max(axis, where=~held_out, initial=0) <= times.min(axis, where=held_out, initial=9)
    )


def test_temporal_split_breaks_ties_by_seed():
    network = create_network(
        rated=declare_relation("user", "item", [(0, item, 5) for item in range(5)], "time")
    )
    last = {
        create_test_holdout(network, seed, by="time", leave_out=1).links.indices[0]
        for seed in range(40)
    }
    assert last == set(range(5))


@pytest.mark.parametrize(
    ("per", "expected_links"),
    [
        ("query", {("a", "early"), ("b", "late")}),
        ("global", {("a", "early"), ("a", "late"), ("b", "late")}),
    ],
)
def test_temporal_split_drops_later_rows_of_side_relations(per, expected_links):
    rated = [("a", n, n) for n in range(5)] + [("b", n, 100 + n) for n in range(5)]
    tagged = [("a", "early", 1), ("a", "late", 50), ("b", "late", 50), ("b", "last", 200)]
    network = create_network(
        rated=declare_relation("user", "item", rated, "time"),
        uses=declare_relation("user", "tag", tagged, "time"),
    )
    test = create_test_holdout(network, 0, by="time", per=per)
    assert set(get_links(test.training.network, "uses")) == expected_links


def test_incomparable_time_units_are_rejected():
    network = create_network(
        rated=declare_relation(
            "user", "item", [(0, n, 1_700_000_000 + n) for n in range(5)], "time"
        ),
        uses=declare_relation("user", "tag", [(0, "a", 2024)], "time"),
    )
    with pytest.raises(UserError, match="cannot be compared"):
        create_test_holdout(network, 0, by="time")


def test_implied_links_are_removed_with_held_out_link():
    pairs = [(user, group) for user in range(3) for group in range(5)]
    network = create_network(
        rated=declare_relation("user", "group", pairs),
        attends=declare_relation("user", "event", pairs),
        hosts=declare_relation("group", "event", [(n, n) for n in range(5)]),
    )
    test = create_test_holdout(network, 0, implied=["UEG"], validation=0.2)
    for training in (test.training, test.training.holdout(0).training):
        assert get_links(training.network, "attends") == get_links(training.network, "rated")
    assert len(get_links(training.network, "attends")) == 9


def test_rows_that_name_a_held_out_pair_are_removed():
    rows = [(0, f"tag {item}", 0, item) for item in range(5)] + [
        (0, "all", 0, item) for item in range(5)
    ]
    network = create_network(
        rated=declare_relation("user", "item", [(0, item) for item in range(5)]),
        uses=declare_relation("user", "tag", rows, "task_from", "task_to"),
    )
    training_network = create_test_holdout(network, 0).training.network
    assert {tag for _, tag in get_links(training_network, "uses")} == {"all"} | {
        f"tag {item}" for _, item in get_links(training_network, "rated")
    }


def test_link_time_ignores_removed_rows():
    rows = [(0, "tag", 0, item, 10 - item) for item in (3, 4)]
    network = create_network(
        rated=declare_relation(
            "user", "item", [(0, item, 100 + item) for item in range(5)], "time"
        ),
        uses=declare_relation("user", "tag", rows, "task_from", "task_to", "time"),
    )
    training = create_test_holdout(network, 0, by="time").training
    uses = training.network.relations["uses"]
    assert (uses.records.rows["task_to"].tolist(), uses.times.tolist()) == ([3], [7])
    assert not training.holdout(0).training.network.count_links("uses")


@given(st.integers(0, 10**6), st.sampled_from([{}, {"per": "global"}, {"cold": "queries"}]))
def test_undirected_link_is_in_one_partition(seed, keys):
    pairs = np.random.default_rng(seed).integers(15, size=(90, 2))
    network = create_network(
        friend=declare_relation("user", "user", np.vstack([pairs, pairs[:, ::-1]]), directed=False)
    )
    test = create_test_holdout(network, seed, Task(relation="friend"), **keys)
    held_out, training_links = test.links.toarray(), test.training.links.toarray()
    assert np.array_equal(held_out, held_out.T)
    assert np.array_equal(held_out + training_links, network.relations["friend"].links.toarray())
    assert not test.training.candidates(np.arange(len(held_out))).diagonal().any()


def test_task_keys_restrict_candidates():
    network = create_network(
        rated=declare_relation(
            "user", "item", [(0, item, item) for item in range(8)], "value", keep={"at_least": 2}
        ),
        genre=declare_relation("item", "genre", [(item, "g") for item in range(1, 10)]),
    )

    def get_negative_candidates(**keys):
        test = create_test_holdout(network, 0, Task(relation="rated", **keys), test=0.5)
        return set(np.flatnonzero(test.training.candidates(np.array([0]))[0])) - set(
            test.links.indices
        )

    assert get_negative_candidates() == {0, 1, 8, 9}
    assert get_negative_candidates(exclude="dropped") == {8, 9}
    assert get_negative_candidates(candidates="genre") == {1, 8, 9}
    assert get_negative_candidates(candidates="rated") == {0, 1}


def test_split_without_test_links_is_rejected():
    with pytest.raises(UserError, match="no test links are left"):
        create_test_holdout(
            create_network(rated=declare_relation("user", "item", [(0, 0), (1, 1)])), 0
        )


@pytest.mark.parametrize("entropy", [lambda seed: seed, lambda seed: [seed, 2]])
def test_default_rng_of_seed_differs_from_split_rng(entropy):
    pairs = [(user, item) for user in range(3) for item in range(100)]
    network = create_network(rated=declare_relation("user", "item", pairs))
    for seed in range(3):
        test = create_test_holdout(network, seed, cold="targets")
        for holdout in (test, test.training.holdout(seed)):
            cold = np.unique(holdout.links.indices)
            pool = np.union1d(cold, holdout.training.links.indices)
            drawn_first = np.random.default_rng(entropy(seed)).permutation(pool)[: len(cold)]
            assert len(np.intersect1d(cold, drawn_first)) < 0.6 * len(cold)


def test_cold_start_targets_are_ranked_among_themselves():
    test = create_test_holdout(create_random_network(0, items=60), 0, cold="targets")
    for holdout in (test, test.training.holdout(0)):
        ranked = holdout.candidates(holdout.queries).any(axis=0)
        assert np.array_equal(ranked, holdout.links.sum(axis=0) > 0)


@pytest.mark.parametrize("after_search", ["train", "mask", "rank"])
def test_after_search_controls_validation_links_in_final_fit(after_search):
    network = create_random_network(0, density=0.6)
    rule = parse_split({"validation": 0.2, "after_search": after_search})
    split = make_split(network, RATED, rule, 0)
    validation = split.validation.links.toarray() > 0
    trained_on = split.test.training.links.toarray() > 0
    ranked = split.test.candidates(np.arange(len(validation)))
    assert validation.any()
    assert set(trained_on[validation]) == {after_search == "train"}
    assert set(ranked[validation]) == {after_search == "rank"}
    if after_search != "train":
        assert not split.test.training.holdout(0).links.toarray()[validation].any()


def test_inner_holdout_fraction_is_independent_of_test_fraction():
    training = create_test_holdout(
        create_random_network(0, users=300, density=0.4), 0, test=0.7
    ).training
    for holdout in islice(training.iterate_holdouts(0, fraction=0.15), 3):
        assert holdout.links.nnz == pytest.approx(0.15 * training.links.nnz, rel=0.25)
