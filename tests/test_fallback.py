"""The popularity fallback of `recommend`, and its independence of BLAS's threads."""

import io

import numpy as np
import pandas as pd
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import hinexp
from hinexp.models.lists import ListBuilder
from tests.support import EVERY_METHOD, run_cli

ITEMS_BY_POPULARITY = [f"i{item}" for item in range(8)]
SHORT_TRAINING = {"steps": 2}
METHODS = EVERY_METHOD | {
    "heters": {"method": "heters", **SHORT_TRAINING},
    "learn_heterec": {"method": "learn_heterec", **SHORT_TRAINING},
    "div_heterec": {"method": "div_heterec", **SHORT_TRAINING},
    "hetelearn": {"method": "hetelearn", "draws": 64},
    "held out": {"method": "hetelearn", "draws": 64, "positives": "held_out"},
    "background": {"method": "uni_heterec", "other_types": "uniform"},
    "social path": {"method": "path", "path": ["friend", "rated"]},
    "social mmr": {"method": "mmr", "base": {"method": "ppr"}},
    "without friend": {"method": "heteblend", "rerank": False, "without": "friend"},
}
USES_FRIENDS = {
    *("ppr", "limit", "pathrank", "heters", "hetelearn", "held out", "uni_heterec", "background"),
    *("learn_heterec", "div_heterec", "lightgcn", "simgcl", "heteblend", "first stage"),
    *("social path", "social mmr"),
}


@pytest.fixture(scope="module")
def network():
    """`social` has only a friend. `cold` has only a friend who has no other link."""
    rng = np.random.default_rng(0)
    rated = [(f"u{u}", f"i{i}") for i in range(8) for u in rng.permutation(30)[: 26 - 3 * i]]
    rated += [("niche", "rare"), ("niche 2", "rare"), ("niche 2", "rarer")]
    genres = [(item, f"g{index % 2}") for index, item in enumerate(ITEMS_BY_POPULARITY)]
    relations = {
        "rated": ("user", "item", rated),
        "genre": ("item", "genre", [*genres, ("unsold", "g2")]),
        "friend": ("user", "user", [("social", "u0"), ("cold", "cold 2"), ("u1", "u2")]),
    }
    declared = {
        name: {"from": source, "to": target, "data": pd.DataFrame(pairs, columns=["a", "b"])}
        | {"columns": {"from": "a", "to": "b"}}
        for name, (source, target, pairs) in relations.items()
    }
    declared["friend"]["directed"] = False
    return hinexp.build_network(declared)


def fit_model(network, method):
    return hinexp.fit({"task": "rated", "methods": {"M": method}}, "M", network)


def assert_is_popularity_fallback(frame):
    assert frame["target"].tolist() == ITEMS_BY_POPULARITY[:3]
    assert frame["fallback"].all() and not frame["score"].any()


@pytest.mark.parametrize("label", METHODS)
def test_recommend_falls_back_only_without_a_usable_link(label, network):
    model = fit_model(network, METHODS[label])
    assert_is_popularity_fallback(model.recommend("cold", k=3))
    lists = dict(list(model.recommend(k=3).groupby("query")))
    assert_is_popularity_fallback(lists["cold"])
    if label in USES_FRIENDS:
        assert not lists["social"]["fallback"].iloc[0]
    else:
        assert_is_popularity_fallback(lists["social"])
    assert not lists["u1"]["fallback"].iloc[0]


@pytest.mark.parametrize("method", ["item_cf", "ease", "ppr"])
def test_recommend_pads_a_short_list_with_popular_targets(method, network):
    frame = fit_model(network, method).recommend("niche", k=4)
    assert (frame["target"][0], frame["fallback"][0]) == ("rarer", False)
    assert_is_popularity_fallback(frame[1:])


@pytest.mark.parametrize("label", ["ppr", "background", "first stage"])
def test_recommend_from_falls_back_only_for_disconnected_nodes(label, network):
    model = fit_model(network, METHODS[label])
    for nodes in ({"user": "cold"}, {"item": "unsold"}):
        frame = model.recommend_from(nodes, k=3, explain=True)
        assert_is_popularity_fallback(frame)
        assert frame["why"][0] == "fallback by popularity (26 in rated)"
    assert not model.recommend_from({"user": "cold", "genre": "g1"}, k=3)["fallback"].any()


def test_recommend_command_marks_the_fallback_in_both_formats(network):
    fit_model(network, "ppr").save("model")
    result = run_cli("recommend", "model", "--all", "-k", 3, "--explain", "--format", "csv")
    frame = pd.read_csv(io.StringIO(result.stdout))
    assert list(frame) == ["query", "rank", "target", "name", "score", "why", "fallback"]
    assert_is_popularity_fallback(frame.query("query == 'cold'"))
    assert frame["why"].str.startswith("fallback").equals(frame["fallback"])
    assert f"fallback: {frame['fallback'].sum()}." in result.stderr
    lines = run_cli("recommend", "model", "niche", "-k", 2).stdout.splitlines()
    assert [line.endswith("popular") for line in lines[2:4]] == [False, True]
    assert "fallback" not in run_cli("recommend", "model", "social", "-k", 1).output


@pytest.mark.parametrize("seed", range(5))
def test_build_lists_equals_sorting_by_score_and_popularity(seed):
    rng = np.random.default_rng(seed)
    scores = rng.normal(size=(20, 12)) * (rng.random((20, 12)) < 0.5)
    scores[0] = 0.25
    candidates, is_cold = rng.random((20, 12)) < 0.7, rng.random(20) < 0.2
    popularity, k = rng.permutation(12), 3 * seed + 1
    lists = ListBuilder(popularity, 20).build_lists(scores, candidates, is_cold, k)
    scores[0] = scores[is_cold] = 0
    for query in range(20):
        order = np.lexsort((-popularity, -scores[query]))
        expected, filled = order[candidates[query, order]][:k], lists.filled[query]
        assert lists.targets[query, filled].tolist() == expected.tolist()
        assert lists.is_fallback[query, filled].tolist() == (scores[query, expected] == 0).tolist()


class BlasThreadScorer:
    """Scores each target by its index, times BLAS's number of threads."""

    def __init__(self, target_count):
        self.target_count = target_count

    def __call__(self, queries):
        return np.tile(self.score_nodes({}), (len(queries), 1))

    def score_nodes(self, query):
        pools = [pool for pool in threadpool_info() if pool["user_api"] == "blas"]
        return np.arange(self.target_count) * max(pool["num_threads"] for pool in pools)


class BlasThreadMethod(hinexp.Method):
    def scorer(self, state, training):
        return BlasThreadScorer(training.links.shape[1])


def test_recommend_scores_do_not_depend_on_blas_threads(network):
    model, frames = fit_model(network, BlasThreadMethod), []
    for thread_count in (1, 2):
        with threadpool_limits(thread_count, "blas"):
            frames.append(pd.concat([model.recommend("u0"), model.recommend_from({"genre": "g0"})]))
    pd.testing.assert_frame_equal(*frames)
