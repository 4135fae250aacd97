"""HeteBlend end to end on synthetic data: what it learns, what it ignores, and its inference."""

from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import hinexp
from hinexp.methods import heteblend
from hinexp.methods.blend.hyperparameters import Hyperparameters
from hinexp.methods.blend.signals import SIGNAL_FAMILIES, registry
from hinexp.methods.heteblend import HeteBlend
from hinexp.support.resources import thread_limit
from tests.heteblend_support import (
    build_genre_relations,
    build_noise_relations,
    build_relation,
    build_training,
    draw_random_pairs,
)


def run_experiment(relations, baselines=(), placebo=False, filters=None, **keys):
    methods = {"blend": "heteblend"} | {name: name for name in baselines}
    config = {"task": "rated", "methods": methods, "metrics": ["auc", "ndcg@10"], **keys}
    return hinexp.run(config, hinexp.build_network(relations, filters=filters), placebo=placebo)


def measure_auc(relations, **keys):
    return run_experiment(relations, **keys).table["auc"]["blend"]


# Learning


def test_conjunction_of_two_attributes_beats_single_path():
    """A user likes the items of one colour and one shape. Neither path alone identifies them."""
    rng = np.random.default_rng(0)
    users, items = rng.integers(5, size=(2, 200)), rng.integers(5, size=(2, 500))
    matches = (users[:, :, None] == items[:, None]).all(axis=0)
    rated = (matches & (rng.random(matches.shape) < 0.15)) * 1
    relations = {"rated": build_relation("user", "item", rated)}
    for name, user_values, item_values in zip(("colour", "shape"), users, items, strict=True):
        relations[f"likes_{name}"] = build_relation("user", name, np.eye(5)[user_values])
        relations[name] = build_relation("item", name, np.eye(5)[item_values])
    methods = {"blend": "heteblend", "colour": {"method": "path", "path": "UCI"}, "ease": "ease"}
    auc = run_experiment(relations, methods=methods).table["auc"]
    assert auc["blend"] > 0.97 > 0.93 > max(auc["colour"], auc["ease"])


def test_noise_relations_barely_change_auc_in_any_declaration_order():
    genres, noise = build_genre_relations(), build_noise_relations(50)
    results = run_experiment(noise | genres)
    auc = results.table["auc"]["blend"]
    assert auc == measure_auc(genres | dict(reversed(noise.items())))
    assert auc > measure_auc(genres) - 0.01 > 0.9
    importance = results.manifest["rows"]["blend"]["runs"][0]["learned"]["importance"]
    assert sum(lift for label, lift in importance.items() if "a1" in label) < 0.05


def test_learning_succeeds_with_large_test_fraction():
    relations = build_genre_relations(density=0.3)
    auc = run_experiment(relations, ["ease", "ppr"], split={"test": 0.7}).table["auc"]
    assert auc["blend"] > max(auc["ease"], auc["ppr"] - 0.01, 0.9)


@pytest.mark.parametrize("cold", ["queries", "targets"])
def test_side_relations_rank_cold_start_nodes(cold):
    assert measure_auc(build_genre_relations(), split={"cold": cold}) > 0.9


@pytest.mark.parametrize("directed", [False, True])
def test_links_within_one_node_type_are_predicted(directed):
    groups = np.arange(200) % 10
    friends = (groups[:, None] == groups) & (np.random.default_rng(0).random((200, 200)) < 0.3)
    np.fill_diagonal(friends, False)
    relations = {"rated": build_relation("user", "user", friends * 1, directed=directed)}
    assert measure_auc(relations) > 0.95


def test_sparse_signal_form_learns_with_small_link_budget(monkeypatch):
    overrides = partial(Hyperparameters, max_dense_target_count=0, link_budget=200)
    monkeypatch.setattr(heteblend, "Hyperparameters", overrides)
    assert measure_auc(build_genre_relations()) > 0.9


def test_learning_reports_monotonic_progress():
    fractions = []
    HeteBlend().learn(
        build_training(build_genre_relations()).attach_job_context(0, fractions.append), 0
    )
    assert len(fractions) > 20 and fractions == sorted(fractions) and fractions[-1] == 1


# Degree bias


@pytest.mark.parametrize("has_full_catalogue", [False, True])
def test_side_link_without_training_link_does_not_leak(has_full_catalogue):
    """The side table lists only the items that were ever sold."""
    pairs = draw_random_pairs(300, 4000, 8)
    sold_items = sorted({item for _, item in pairs})
    relations = {
        "rated": build_relation("user", "item", pairs),
        "kind": build_relation("item", "kind", [(item, item % 20) for item in sold_items]),
    }
    if has_full_catalogue:
        makers = [(item, item % 7) for item in range(4000)]
        relations["maker"] = build_relation("item", "maker", makers)
    assert measure_auc(relations) == pytest.approx(0.5, abs=0.04)


def test_degree_below_k_core_threshold_does_not_leak():
    relations = {"rated": build_relation("user", "item", draw_random_pairs(500, 1000, 10))}
    filters = {"passes": [{"item": {"rated": 5}}]}
    auc = run_experiment(relations, ["popularity"], filters=filters).table["auc"]
    assert auc["popularity"] < 0.45
    assert auc["blend"] == pytest.approx(0.5, abs=0.04)  # three standard errors


@pytest.mark.parametrize("filters", [None, {"passes": [{"item": {"rated": 4}}]}])
def test_placebo_detects_no_leak(filters):
    rng = np.random.default_rng(0)
    pairs = sorted({(user, item) for user in range(300) for item in rng.zipf(1.15, 14) % 1500})
    genres = [(item, item % 9) for item in {item for _, item in pairs}]
    relations = {
        "rated": build_relation("user", "item", pairs),
        "genre": build_relation("item", "g", genres),
    }
    results = run_experiment(relations, placebo=True, filters=filters)
    assert results.manifest["placebo"]["beating"] == []


def test_zero_degree_is_learned_when_catalogue_has_unlinked_targets():
    """Nine tenths of the catalogue are never linked."""
    rated = np.zeros((200, 1000))
    for user, item in draw_random_pairs(200, 100, 5):
        rated[user, item] = 1
    assert measure_auc({"rated": build_relation("user", "item", rated)}) > 0.9


# Timestamps


def test_time_signals_do_not_expose_later_links_of_other_queries(monkeypatch):
    """Each item is bought on one day only, so the past says nothing about the next day."""
    rng = np.random.default_rng(1)
    items_by_day, first_days = rng.permutation(300).reshape(100, 3), rng.integers(90, size=300)
    rows = [
        (user, rng.choice(items_by_day[day]), day)
        for user, first_day in enumerate(first_days)
        for day in range(first_day, first_day + 10)
    ]

    def measure_ndcg():
        relations = {"rated": build_relation("user", "item", rows)}
        results = run_experiment(relations, split={"by": "time", "per": "query"})
        return results.table["ndcg@10"]["blend"]

    ndcg_with_time_signals = measure_ndcg()
    # Without attributes and a global cutoff, only these two families read timestamps.
    families = dict(SIGNAL_FAMILIES)
    del families["popular"], families["sequence"]
    monkeypatch.setattr(registry, "SIGNAL_FAMILIES", families)
    assert ndcg_with_time_signals < measure_ndcg() + 0.02


@pytest.mark.parametrize("per", ["query", "global"])
def test_sequence_signal_predicts_next_items(per):
    """Each user consumes consecutive items of one long series."""
    starts = np.random.default_rng(0).integers((150, 30), size=(200, 2))
    rows = [
        (user, (first_item + step) % 150, first_time + step)
        for user, (first_item, first_time) in enumerate(starts)
        for step in range(25)
    ]
    relations = {"rated": build_relation("user", "item", rows)}
    ndcg = run_experiment(relations, ["ease"], split={"by": "time", "per": per}).table["ndcg@10"]
    assert ndcg["blend"] > max(0.85, ndcg["ease"] + 0.1)


# Inference


@pytest.fixture(scope="module")
def model():
    config = {"task": "rated", "methods": {"blend": "heteblend"}}
    return hinexp.fit(config, "blend", hinexp.build_network(build_genre_relations()))


@pytest.mark.parametrize(
    "nodes",
    [{"item": [3, 11]}, {"genre": 3}, {"town": 3}, {"user": [3, 11]}, {"item": 3, "town": 3}],
)
def test_cold_start_query_gets_items_of_its_genre_with_explanations(model, nodes):
    ranking = model.recommend_from(nodes, k=5, explain=True)
    assert [int(target) % 8 for target in ranking["target"]] == [3] * 5
    assert all("→" in explanation for explanation in ranking["why"])


def test_explanation_names_attribute_path(model):
    ranking = model.recommend(3, k=5, explain=True)
    assert any("UIGI" in explanation for explanation in ranking["why"])


def test_scores_are_independent_of_block_and_thread_count():
    training, queries = build_training(build_genre_relations()), np.arange(150)
    scores = []
    for thread_count in (1, 3):
        token = thread_limit.set(thread_count)
        scorer = HeteBlend().scorer(HeteBlend().learn(training, 0), training)
        thread_limit.reset(token)
        scores.append(scorer(queries))
    assert_array_equal(*scores)
    assert_array_equal(scorer(queries[::-7]), scores[0][::-7])
    assert_array_equal(scorer(queries[40:41]), scores[0][40:41])
