"""HeteBlend on synthetic node features: text, vectors and numbers."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import hinexp
from hinexp.methods.blend.queries import QueryBlock
from hinexp.methods.blend.signals.feature_popularity import FeaturePopularitySignal
from hinexp.methods.blend.signals.registry import (
    deserialize_signal,
    list_base_signals,
    list_optional_signals,
)
from hinexp.methods.blend.signals.text import TextSignal
from hinexp.methods.blend.signals.vectors import VectorSignal
from hinexp.methods.heteblend import HeteBlend
from tests.heteblend_support import (
    build_context,
    build_genre_relations,
    build_relation,
    compute_dense_signal,
    get_node_numbers,
)
from tests.support import create_full_training

KINDS = ["text", "vector", "number"]
RETRIEVAL = {"task": "rated", "methods": {"blend": {"method": "heteblend", "rerank": False}}}


def build_node_list(genres, kinds, seed=0):
    """Describe nodes whose features of `kinds` reveal their `genres`. The last node has none."""
    rng, count = np.random.default_rng(seed), len(genres)
    table = pd.DataFrame(
        {
            "text": [f"the genre{genre} word{rng.integers(30)}" for genre in genres],
            "vector": list(5 + np.eye(8, 24)[genres] + rng.normal(0, 0.1, (count, 24))),
            "number": np.exp(genres + rng.random(count) / 2),
        }
    ).reindex(range(count + 1))
    features = {kind: kind for kind in kinds}
    return {"data": table.assign(id=table.index), "columns": {"id": "id"}, "features": features}


def build_feature_network(kinds, is_informative=True):
    """Build 150 users and 240 items with links, and after them 16 of each without any."""
    rng, nodes = np.random.default_rng(1), {}
    for seed, (node_type, count) in enumerate({"user": 166, "item": 256}.items()):
        genres = np.arange(count) % 8 if is_informative else rng.integers(8, size=count)
        nodes[node_type] = build_node_list(genres, kinds, seed)
        if not kinds:
            del nodes[node_type]["features"]
    pairs = np.argwhere(build_genre_relations(density=0.25)["rated"]["data"]).tolist()
    return hinexp.build_network({"rated": build_relation("user", "item", pairs)}, nodes)


def build_feature_training(kinds=KINDS, is_informative=True):
    return create_full_training(build_feature_network(kinds, is_informative).network)


@pytest.mark.parametrize("cold", ["targets", "queries"])
@pytest.mark.parametrize("kind", KINDS)
def test_feature_ranks_cold_start_nodes(kind, cold):
    config = RETRIEVAL | {"split": {"cold": cold}, "metrics": ["auc"]}
    assert hinexp.run(config, build_feature_network([kind])).table.auc.item() > 0.9


def test_uninformative_features_leave_the_scores_unchanged():
    scores = []
    for kinds in ([], KINDS):
        training, method = build_feature_training(kinds, False), HeteBlend(rerank=False)
        scores.append(method.scorer(method.learn(training, 0), training)(np.arange(150)))
    assert_allclose(*scores, atol=1e-3)


def test_number_predicts_the_popularity_of_cold_start_targets():
    rng = np.random.default_rng(0)
    prices = rng.random(400)
    pairs = np.argwhere(rng.random((200, 400)) < 0.01 + 0.2 * (prices < 0.2)).tolist()
    table = pd.DataFrame({"id": range(400), "price": prices})
    items = {"data": table, "columns": {"id": "id"}, "features": {"number": "price"}}
    network = hinexp.build_network(
        {"rated": build_relation("user", "item", pairs)}, {"item": items}
    )
    results = hinexp.run(RETRIEVAL | {"split": {"cold": "targets"}, "metrics": ["auc"]}, network)
    assert results.table.auc.item() > 0.75
    importance = results.manifest["rows"]["blend"]["runs"][0]["learned"]["importance"]
    assert next(iter(importance)) == "popularity predicted by number price"


def test_target_signals_equal_their_formulas():
    training = build_feature_training()
    context, queries = build_context(training), QueryBlock.from_node_indices(training, np.arange(9))
    features, degrees = training.network.nodes["item"].features, training.links.sum(axis=0)
    weights = training.links[:9].toarray() * (degrees + 1) ** -0.2
    text, vectors = features.text.toarray(), features.vectors["vector"]
    centered = vectors.values - vectors.values[vectors.is_present].mean(axis=0)
    unit = centered / np.linalg.norm(centered, axis=1)[:, None] * vectors.is_present[:, None]
    products = weights @ unit @ unit.T
    z_scores = (products - products.mean(axis=1)[:, None]) / products.std(axis=1)[:, None]
    for signal, expected in [
        (TextSignal("targets text"), weights @ text @ text.T),
        (TextSignal("nearest text"), training.links[:9] @ (text @ text.T) ** 3),
        (VectorSignal("targets vector"), np.maximum(1 + z_scores / 4, 0) ** 4),
    ]:
        expected /= expected.mean(axis=1, keepdims=True, where=queries.candidate_mask)
        assert_allclose(compute_dense_signal(context, signal, queries), expected, rtol=0.01)


def test_predicted_popularity_ignores_the_target_own_degree():
    table = pd.DataFrame({"id": range(4), "title": ["aa", "aa", "bb", "bb"]})
    items = {"data": table, "columns": {"id": "id"}, "features": {"text": "title"}}
    pairs = [(user, item) for item, degree in enumerate([9, 1, 3, 3]) for user in range(degree)]
    network = hinexp.build_network(
        {"rated": build_relation("user", "item", pairs)}, {"item": items}
    )
    context = build_context(create_full_training(network.network))
    values = FeaturePopularitySignal("text").compute_target_values(context)
    assert values[1] > values[2] == values[3] > values[0]


def test_feature_signals_survive_serialization():
    context = build_context(build_feature_training())
    signals = list_base_signals(context, 1) + list_optional_signals(context, 1)
    assert {signal.family for signal in signals} >= {
        "text",
        "vectors",
        "numbers",
        "predicted popularity",
    }
    assert [deserialize_signal(signal.serialize()) for signal in signals] == signals


def test_saved_model_scores_unlinked_nodes_in_any_block_and_explains():
    config = {"task": "rated", "methods": {"blend": "heteblend"}}
    hinexp.fit(config, "blend", build_feature_network(KINDS)).save("blend.model")
    model = hinexp.load_model("blend.model")
    ranking = model.recommend(3, k=40, explain=True)
    assert {243, 251} <= set(map(int, ranking["target"]))  # the unlinked items of its genre
    for ranking in (
        model.recommend(155, k=5, explain=True),
        model.recommend_from({"item": 243}, k=5, explain=True),
    ):
        assert [int(target) % 8 for target in ranking["target"]] == [3] * 5

    training = create_full_training(model.network)
    scorer = HeteBlend().scorer(HeteBlend().learn(training, 0), training)
    scores = scorer(np.arange(167))
    users, items = get_node_numbers(training, "user"), get_node_numbers(training, "item")
    is_unlinked = (users >= 150) & (users < 166)
    assert_array_equal(items[scores[is_unlinked].argmax(axis=1)] % 8, users[is_unlinked] % 8)
    assert_array_equal(scorer(np.array([40])), scores[[40]])
    assert_array_equal(scorer(np.arange(167)[::-7]), scores[::-7])


@pytest.mark.parametrize("split", [{}, {"cold": "targets"}])
def test_placebo_detects_no_leak_with_features(split):
    config = {"task": "rated", "methods": {"blend": "heteblend"}, "split": split}
    results = hinexp.run(config, build_feature_network(KINDS), placebo=True)
    assert results.manifest["placebo"]["beating"] == []
