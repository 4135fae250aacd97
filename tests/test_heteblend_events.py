"""HeteBlend on ordered events, on repeats, and under the next-item protocol. All synthetic."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import hinexp
from hinexp.methods.blend.queries import QueryBlock
from hinexp.methods.blend.signals.context import get_timeline
from hinexp.methods.blend.signals.registry import list_base_signals
from hinexp.methods.blend.signals.repeats import RepeatSignal
from hinexp.methods.heteblend import HeteBlend
from hinexp.settings.task import Task
from hinexp.splitter.query_inputs import override_query_inputs
from tests.heteblend_support import build_context, get_node_numbers
from tests.support import create_test_holdout

NEXT_ITEM = {"by": "time", "leave_out": 1, "after_search": "history"}


def build_event_network(sequences, has_times=False):
    """Build a network in which user i has the i-th of `sequences`, and each item has a kind."""
    events = pd.DataFrame(
        [
            (user, item, user % 7 + position)
            for user, items in enumerate(sequences)
            for position, item in enumerate(items)
        ],
        columns=["from", "to", "time"],
    )
    columns = {name: name for name in events.columns[: 2 + has_times]}
    bought = {"data": events, "columns": columns, "ordered": not has_times}
    kinds = np.eye(10)[np.arange(100) // 10]
    return hinexp.build_network(
        {
            "bought": {"from": "user", "to": "item", **bought},
            "kind": {"from": "item", "to": "kind", "data": kinds},
        }
    )


def draw_walks(user_count=150):
    """Draw sequences in which each item follows its predecessor in a hidden cycle."""
    rng = np.random.default_rng(0)
    return rng.permutation(100)[(rng.integers(100, size=(user_count, 1)) + np.arange(8)) % 100]


def draw_habits(user_count=150):
    """Draw sequences of four random items for each user, with unequal frequencies."""
    rng = np.random.default_rng(0)
    return [
        rng.choice(rng.choice(100, 4, replace=False), 14, p=[0.6, 0.2, 0.1, 0.1])
        for _ in range(user_count)
    ]


def build_config(allow_repeats, **methods):
    return {
        "task": {"relation": "bought", "allow_repeats": allow_repeats},
        "split": NEXT_ITEM,
        "methods": {"blend": "heteblend", **methods},
        "metrics": ["hit_rate@1", "ndcg@10", "auc"],
    }


def create_next_item_holdout(sequences, has_times, allow_repeats):
    network = build_event_network(sequences, has_times).network
    task = Task(relation="bought", allow_repeats=allow_repeats)
    return create_test_holdout(network, 0, task, **NEXT_ITEM)


@pytest.mark.parametrize("allow_repeats", [False, True])
def test_next_item_is_predicted_from_the_validation_event(allow_repeats):
    results = hinexp.run(build_config(allow_repeats), build_event_network(draw_walks()))
    assert results.table.loc["blend", "hit_rate@1"] > 0.9
    assert not [note for note in results.manifest["notes"] if "do not use" in note]


@pytest.mark.parametrize("allow_repeats", [False, True])
@pytest.mark.parametrize("has_times", [False, True])
def test_validation_event_changes_only_its_own_query_scores(has_times, allow_repeats):
    sequences, scores = draw_walks(60), []
    for validation_item in np.setdiff1d(np.arange(100), sequences[0])[:2]:
        sequences[0, -2] = validation_item
        test = create_next_item_holdout(sequences, has_times, allow_repeats)
        if not scores:
            state = HeteBlend().learn(test.training, 0)
        scorer = HeteBlend().scorer(state, test.training)
        with override_query_inputs(test.queries, test.query_inputs):
            scores.append(scorer(test.queries))
    assert_array_equal(scores[0][1:], scores[1][1:])
    assert np.abs(scores[0][0] - scores[1][0]).max() > 0.1
    with override_query_inputs(np.array([9]), test.query_inputs):
        assert_array_equal(scorer(np.array([9]))[0], scores[1][9])


@pytest.mark.parametrize("allow_repeats", [False, True])
@pytest.mark.parametrize("has_times", [False, True])
def test_histories_have_validation_events_and_the_timeline_has_none(has_times, allow_repeats):
    sequences = [items.tolist() for items in draw_habits(30) if len(set(items)) == 4]
    test = create_next_item_holdout(sequences, has_times, allow_repeats)
    if not allow_repeats:
        sequences = [list(dict.fromkeys(items)) for items in sequences]
    with override_query_inputs(test.queries, test.query_inputs):
        timeline = get_timeline(build_context(test.training))  # built lazily, as in a scorer
        queries = QueryBlock.from_node_indices(test.training, test.queries)
        histories, events = timeline.get_histories(queries), timeline.events
    item_numbers = get_node_numbers(test.training, "item")
    actual = np.split(item_numbers[histories.fields["target"]], histories.offsets[1:-1])
    for query, user in enumerate(get_node_numbers(test.training, "user")):
        items = sequences[user]
        assert actual[query].tolist() == items[:-1]
        assert item_numbers[events.targets[events.queries == query]].tolist() == items[:-2]
        assert queries.candidate_mask[query, item_numbers == items[-2]] == allow_repeats


def test_positions_of_different_queries_are_not_compared():
    context = build_context(create_next_item_holdout(draw_walks(), False, False).training)
    families = {signal.family for signal in list_base_signals(context, 4) if signal.uses_order}
    assert "sequence" in families and "popular" not in families
    event_queries = get_timeline(context).events.queries
    assert np.count_nonzero(np.diff(event_queries)) == 149  # no two queries are interleaved
    assert abs(np.corrcoef(event_queries, np.arange(len(event_queries)))[0, 1]) < 0.2


def test_repeat_signals_equal_decayed_event_counts():
    sequences = draw_habits(5)
    training = create_next_item_holdout(sequences, False, True).training
    context, queries = build_context(training), QueryBlock.from_node_indices(training, np.arange(5))
    for variant, half_life in {"count": np.inf, "latest": 3, "recent": 12}.items():
        frontier = RepeatSignal(variant).compute_values(context, queries).frontier
        entries = slice(*frontier.starts[2:4])
        expected = np.bincount(sequences[2][:-2], 0.5 ** (np.arange(12)[::-1] / half_life), 100)
        actual = np.bincount(frontier.columns[entries], frontier.weights[entries], 100)
        assert_allclose(actual, expected[get_node_numbers(training, "item")], rtol=1e-6)


class OwnCounts(hinexp.Method):
    def scorer(self, state, training):
        return lambda queries: training.get_query_links(queries, "counts").toarray()


def test_repeats_are_ranked_as_well_as_by_own_counts():
    table = hinexp.run(build_config(True, own=OwnCounts), build_event_network(draw_habits())).table
    assert table.loc["blend", "ndcg@10"] > table.loc["own", "ndcg@10"] - 0.02 > 0.7


def test_repeat_is_explained_by_the_query_own_link():
    model = hinexp.fit(build_config(True), "blend", build_event_network(draw_habits()))
    assert "UI " in model.recommend(0, k=1, explain=True)["why"].item()
    assert len(model.recommend_from({"user": [0, 1], "kind": 2}, k=3, explain=True)) == 3


@pytest.mark.parametrize("allow_repeats", [False, True])
def test_placebo_detects_no_leak_with_order(allow_repeats):
    network = build_event_network(draw_habits() if allow_repeats else draw_walks())
    results = hinexp.run(build_config(allow_repeats), network, placebo=True)
    assert results.manifest["placebo"]["beating"] == []
