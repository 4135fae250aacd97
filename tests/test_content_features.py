"""`content_knn` with node features, weights and repeats, against a literal version."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.stats import rankdata

import hinexp
from hinexp.methods.content_knn import ContentKnn
from hinexp.methods.shared import content
from hinexp.settings.task import Task
from hinexp.splitter.query_inputs import override_query_inputs
from hinexp.splitter.rules.random import RandomSplit
from hinexp.splitter.training import Training

USER_COUNT, ITEM_COUNT, COLD_COUNT = 12, 15, 3


def build_network(seed, featured_types):
    """Return the network, its link weights, and each type's content vectors."""
    rng = np.random.default_rng(seed)
    weights = rng.integers(1, 4, (USER_COUNT, ITEM_COUNT)) * (
        rng.random((USER_COUNT, ITEM_COUNT)) < 0.4
    )
    weights[:COLD_COUNT] = weights[:, :COLD_COUNT] = 0
    users, items = weights.nonzero()
    links = pd.DataFrame({"u": users + 10, "i": items + 10, "w": weights[users, items]})
    nodes, contents = {}, {}
    for name, count in ("user", USER_COUNT), ("item", ITEM_COUNT):
        profiles = rng.integers(0, count, count)  # so that some nodes are equal
        vectors, numbers = rng.normal(size=(count, 4))[profiles], rng.random(count)[profiles]
        words = rng.integers(0, 3, count)[profiles]
        frame = pd.DataFrame({"id": np.arange(count) + 10, "n": numbers, "t": words})
        nodes[name] = {"data": frame, "columns": {"id": "id"}}
        angles = np.pi * (rankdata(numbers) - 0.5) / count
        unit_vectors = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
        unit_vectors[profiles == profiles[-1]], vectors[profiles == profiles[-1]] = 0, np.nan
        parts = [unit_vectors, np.cos(angles), np.sin(angles), np.eye(3)[words]]
        contents[name] = np.column_stack(parts)
        if name in featured_types:
            nodes[name]["features"] = {"text": "t", "number": "n", "vector": vectors}
    columns = {"from": "u", "to": "i", "value": "w"}
    relation = {"from": "user", "to": "item", "data": links, "columns": columns, "weighted": True}
    return hinexp.build_network({"buys": relation}, nodes), weights, contents


def find_neighbours(vectors, is_eligible, count, shrink):
    norms = np.linalg.norm(vectors, axis=1)
    cosines = (vectors @ vectors.T / (np.outer(norms, norms) + shrink)).clip(0) * is_eligible
    np.fill_diagonal(cosines, 0)
    return cosines * (cosines >= np.sort(cosines)[:, [-count]] - 1e-9)


def create_training(loaded, **task_keys):
    return Training.from_network(loaded.network, Task(relation="buys", **task_keys), RandomSplit())


@pytest.mark.parametrize("featured_types", [["item"], ["user"], ["user", "item"]])
@pytest.mark.parametrize("seed", range(4))
def test_scores_match_the_literal_version_known_targets_included(seed, featured_types, monkeypatch):
    monkeypatch.setattr(content, "_MAX_CHUNK_ROW_COUNT", 4)
    loaded, weights, contents = build_network(seed, featured_types)
    count, shrink, is_warm = 2 + seed, seed % 2, weights.any(axis=1)
    item_neighbours = find_neighbours(contents["item"], True, count, shrink)
    borrowed = find_neighbours(contents["user"], is_warm, count, shrink) @ weights
    expected = weights @ item_neighbours.T if "item" in featured_types else borrowed
    if len(featured_types) == 2:
        expected[~is_warm] = (borrowed + borrowed @ item_neighbours.T / count)[~is_warm]
    training = create_training(loaded, allow_repeats=True)
    method = ContentKnn(neighbours=count, shrink=shrink)
    scores = method.scorer(method.learn(training, 0), training)(np.arange(USER_COUNT))
    assert_allclose(scores, expected, atol=1e-5)
    assert ((scores == 0) == (expected == 0)).all()


def test_scorer_reads_the_links_that_a_query_has_when_it_is_scored():
    training, newer = (create_training(build_network(seed, ["item"])[0]) for seed in (0, 1))
    method, queries = ContentKnn(), np.arange(USER_COUNT)
    state = method.learn(training, 0)
    scorer, expected = method.scorer(state, training), method.scorer(state, newer)(queries)
    assert not np.allclose(scorer(queries), expected)
    with override_query_inputs(queries, newer.query_inputs):
        assert_allclose(scorer(queries), expected)


class FeaturePlugin(hinexp.Method):
    def scorer(self, state, training):
        nodes = training.network.nodes
        users, items = (nodes[name].features.numbers[:, 0] for name in ("user", "item"))
        return lambda queries: 1 + np.outer(users[queries], items)


@pytest.mark.parametrize(
    ("method", "is_fallback"), [("content_knn", False), (FeaturePlugin, False), ("lfm", True)]
)
def test_fallback_spares_a_cold_query_only_if_the_method_reads_features(method, is_fallback):
    config = {"task": "buys", "methods": {"M": {"method": method}}}
    model = hinexp.fit(config, "M", build_network(0, ["user", "item"])[0])
    assert model.recommend(10, k=2)["fallback"].tolist() == [is_fallback] * 2


def test_features_rank_cold_targets_and_do_not_in_the_placebo():
    rng = np.random.default_rng(0)
    users = np.repeat(np.arange(200), 8)
    links = pd.DataFrame({"user": users, "item": users % 4 + 4 * rng.integers(0, 50, len(users))})
    items = pd.DataFrame({"id": range(200), "title": [f"kind{i % 4} n{i}" for i in range(200)]})
    item = {"data": items, "columns": {"id": "id"}, "features": {"text": "title"}}
    relations = {"buys": {"from": "user", "to": "item", "data": links}}
    loaded = hinexp.build_network(relations, {"item": item})
    config = {"task": "buys", "metrics": ["auc"], "methods": {"C": "content_knn"}}
    config["split"] = {"cold": "targets"}
    assert hinexp.run(config, loaded).table.auc.item() > 0.8
    assert hinexp.run(config, loaded, placebo=True).manifest["placebo"]["beating"] == []
