"""The baselines with link weights, repeats and validation events, against dense formulas."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array

import hinexp
from hinexp.graph.schema import Step
from hinexp.methods.base import parse_method
from hinexp.methods.popularity import Popularity
from hinexp.methods.scores import Scores, build_score_state
from hinexp.methods.shared.ridge import RidgeScorer
from hinexp.settings.task import Task
from hinexp.splitter.query_inputs import override_query_inputs
from hinexp.trainer.fitting import Ranker, fit_method
from tests import oracles
from tests.support import EVERY_METHOD, create_test_holdout
from tests.test_baselines import compute_pathsim, create_long_tailed_matrix
from tests.test_events import NEXT_ITEM, create_events

USER_COUNT, ITEM_COUNT = 40, 25
QUERIES = np.arange(USER_COUNT)
WEIGHT_NOTE = "it ignores the weights of rated."
INPUT_NOTE = "its scores do not use the query's validation links as input."


def create_network(weighted):
    events = create_events(0, 500, USER_COUNT, ITEM_COUNT)
    keys = {"duplicates": "count", "weighted": True} if weighted else {}
    items, genres = np.nonzero(np.random.default_rng(0).random((ITEM_COUNT, 5)) < 0.4)
    genre_links = csr_array((np.ones(len(items)), (items, genres)))
    return hinexp.build_network(
        {
            "rated": {"from": "user", "to": "item", "data": events, "ordered": True, **keys},
            "genre": {"from": "item", "to": "genre", "data": genre_links},
        }
    )


def create_holdout(weighted=False, allow_repeats=False, **keys):
    task = Task(relation="rated", allow_repeats=allow_repeats)
    return create_test_holdout(create_network(weighted).network, task=task, **NEXT_ITEM | keys)


def build_scorer(config, training):
    method = parse_method(config)
    return method.scorer(method.learn(training, 0), training)


def score_with_inputs(scorer, holdout, queries=QUERIES):
    with override_query_inputs(queries, holdout.query_inputs):
        return np.array(scorer(QUERIES))


def get_dense_links(network):
    return oracles.get_dense_matrix(network, Step("rated"))


def compute_nearest_cosines(left, right, shrink=2, count=4):
    norms = np.outer(np.linalg.norm(left, axis=1), np.linalg.norm(right, axis=1))
    cosines = left @ right.T / (norms + shrink) * (1 - np.eye(len(left)))
    return oracles.keep_largest(cosines, count)


def compute_ease_weights(x, l2):
    inverse = np.linalg.inv(x.T @ x + l2 * np.eye(x.shape[1]))
    return -inverse / inverse.diagonal() * (1 - np.eye(x.shape[1]))


def compute_rp3beta(inputs, x, count=None):
    first, backward, forward = (oracles.normalise_rows(links) ** 0.7 for links in (inputs, x.T, x))
    similarities = oracles.divide(backward @ forward, x.sum(axis=0) ** 0.3)
    if count:
        similarities = oracles.keep_largest(similarities * (1 - np.eye(x.shape[1])), count)
    return first @ similarities


KNN = {"neighbours": 4, "shrink": 2}
FORMULAS = {
    "ease": ({"method": "ease", "l2": 5}, lambda inputs, x: inputs @ compute_ease_weights(x, 5)),
    "item_cf": (
        {"method": "item_cf", **KNN},
        lambda inputs, x: inputs @ compute_nearest_cosines(x.T, x.T).T,
    ),
    "user_cf": (
        {"method": "user_cf", **KNN},
        lambda inputs, x: compute_nearest_cosines(inputs, x) @ x,
    ),
    "rp3beta": ({"method": "rp3beta", "alpha": 0.7}, compute_rp3beta),
    "pruned rp3beta": (
        {"method": "rp3beta", "alpha": 0.7, "neighbours": 4},
        lambda inputs, x: compute_rp3beta(inputs, x, 4),
    ),
    "path": (
        {"method": "path", "path": "UIUI"},
        lambda inputs, x: np.linalg.multi_dot(list(map(oracles.normalise_rows, (inputs, x.T, x)))),
    ),
    "pathsim": (
        {"method": "path", "path": "UIUI", "measure": "pathsim"},
        lambda inputs, x: inputs @ compute_pathsim(x.T),
    ),
}


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("name", FORMULAS)
def test_scores_of_all_targets_match_dense_formula(name, weighted):
    config, formula = FORMULAS[name]
    holdout = create_holdout(weighted, allow_repeats=True)
    x, inputs = map(get_dense_links, (holdout.training.network, holdout.query_inputs.network))
    assert (x.max() > 1) == weighted and (inputs != x).any()
    scorer = build_scorer(config, holdout.training)
    assert_allclose(scorer(QUERIES), formula(x, x), rtol=1e-5, atol=1e-7)
    assert_allclose(score_with_inputs(scorer, holdout), formula(inputs, x), rtol=1e-5, atol=1e-7)


def test_content_knn_scores_of_all_targets_match_dense_formula():
    holdout = create_holdout(weighted=True, allow_repeats=True)
    genres = oracles.get_dense_matrix(holdout.training.network, Step("genre"))
    inputs = get_dense_links(holdout.query_inputs.network)
    scorer = build_scorer({"method": "content_knn", "idf": False, **KNN}, holdout.training)
    expected = inputs @ compute_nearest_cosines(genres, genres).T
    assert_allclose(score_with_inputs(scorer, holdout), expected, rtol=1e-5, atol=1e-7)


@given(st.integers(0, 10**6), st.integers(5, 120))
def test_ease_scores_changed_rows_after_eliminating_low_degree_nodes(seed, user_count):
    rng, x = np.random.default_rng(seed), create_long_tailed_matrix(seed, user_count)
    x *= rng.integers(1, 5, x.shape)
    changes = (rng.random(x.shape) < 0.02) * 2.0
    scorer = RidgeScorer(csr_array(x), 3)
    actual = scorer(np.arange(user_count), csr_array(changes), csr_array(x + changes))
    assert_allclose(actual, (x + changes) @ compute_ease_weights(x, 3), rtol=1e-5, atol=1e-7)


def solve_least_squares(links, factors, confidence, l2):
    """Return the iALS factors of the rows of `links`, for the `factors` of its columns."""
    confidences, penalty = np.where(links, confidence * links, 1), l2 * np.eye(factors.shape[1])
    return np.array(
        [
            np.linalg.solve(factors.T * row @ factors + penalty, factors.T @ (row * is_linked))
            for row, is_linked in zip(confidences, links > 0, strict=True)
        ]
    )


@pytest.mark.parametrize("weighted", [False, True])
def test_ials_uses_weights_as_confidence_and_folds_in_only_changed_queries(weighted):
    holdout = create_holdout(weighted, allow_repeats=True)
    x, inputs = map(get_dense_links, (holdout.training.network, holdout.query_inputs.network))
    method = parse_method({"method": "ials", "factors": 3, "l2": 2, "confidence": 4})
    state = method.learn(holdout.training, 0)
    targets = state["targets"].astype(float)
    assert_allclose(targets, solve_least_squares(x.T, state["queries"], 4, 2), atol=1e-3)
    scorer, is_changed = method.scorer(state, holdout.training), (inputs != x).any(axis=1)
    assert is_changed.all() == weighted
    actual, expected = (
        score_with_inputs(scorer, holdout),
        solve_least_squares(inputs, targets, 4, 2),
    )
    assert_allclose(actual[is_changed], (expected @ targets.T)[is_changed], atol=1e-6)
    assert_array_equal(actual[~is_changed], scorer(QUERIES)[~is_changed])


def test_personal_popularity_orders_by_own_events_and_then_by_distinct_queries():
    holdout = create_holdout(allow_repeats=True)
    counted = create_holdout(weighted=True, allow_repeats=True)
    counts = get_dense_links(counted.query_inputs.network)
    degrees = (get_dense_links(counted.training.network) > 0).sum(axis=0)
    scorer = build_scorer({"method": "personal_popularity"}, holdout.training)
    for scores, own_counts in zip(score_with_inputs(scorer, holdout), counts, strict=True):
        assert_array_equal(np.argsort(scores, kind="stable"), np.lexsort((degrees, own_counts)))
    assert_array_equal(build_scorer({"method": "popularity"}, counted.training)([0])[0], degrees)


@pytest.mark.parametrize("name", ["ease", "personal_popularity"])
def test_saved_model_recommends_known_targets_with_their_scores(name):
    task, network = {"relation": "rated", "allow_repeats": True}, create_network(weighted=True)
    hinexp.fit({"task": task, "methods": {name: name}}, name, network).save("model.npz")
    x = get_dense_links(network.network)
    degrees = (x > 0).sum(axis=0)
    expected = (
        x @ compute_ease_weights(x, 100) if name == "ease" else x + degrees / (1 + max(degrees))
    )
    actual = hinexp.load_model("model.npz").recommend(k=ITEM_COUNT)["score"].to_numpy()
    assert_allclose(actual.reshape(x.shape), -np.sort(-expected), atol=1e-6)


def test_mmr_does_not_select_the_validation_target():
    holdout = create_holdout()
    is_new = get_dense_links(holdout.query_inputs.network) > holdout.training.links.toarray()
    config = {"method": "mmr", "base": {"method": "popularity"}, "depth": 3}
    scorer = build_scorer(config, holdout.training)
    assert is_new[QUERIES, scorer(QUERIES).argmax(axis=1)].any()
    assert not is_new[QUERIES, score_with_inputs(scorer, holdout).argmax(axis=1)].any()


PERSONAL_INPUT_METHODS = {
    "ease", "ials", "item_cf", "user_cf", "rp3beta", "top-k", "path", "pathsim", "mmr",
    "personal_popularity",
}  # fmt: skip


@pytest.mark.parametrize("name", EVERY_METHOD)
def test_validation_event_changes_only_the_scores_of_its_query(name):
    holdout = create_holdout(weighted=True, allow_repeats=True)
    config = EVERY_METHOD[name] | ({"l2": 1} if name == "ials" else {})
    scorer, is_even = build_scorer(config, holdout.training), QUERIES % 2 == 0
    without_inputs, with_inputs = np.array(scorer(QUERIES)), score_with_inputs(scorer, holdout)
    expected = np.where(is_even[:, None], with_inputs, without_inputs)
    assert_array_equal(score_with_inputs(scorer, holdout, QUERIES[is_even]), expected)
    assert_array_equal(scorer(QUERIES), without_inputs)
    if name in PERSONAL_INPUT_METHODS:
        assert (with_inputs != without_inputs).any(axis=1).mean() > 0.9


class CustomPopularity(Popularity):
    """A plug-in, which inherits no declaration."""


def collect_notes(config, holdout):
    method = parse_method(config)
    ranker = Ranker(method, fit_method(method, holdout.training, 0).state, holdout, 0)
    return [note for note in ranker(holdout.queries).notes if note in (WEIGHT_NOTE, INPUT_NOTE)]


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        ({"method": "ease"}, []),
        ({"method": "random"}, [WEIGHT_NOTE]),
        ({"method": "ppr"}, [INPUT_NOTE]),
        ({"method": "nmf"}, [WEIGHT_NOTE, INPUT_NOTE]),
        ({"method": CustomPopularity}, [INPUT_NOTE]),
        ({"method": "mmr", "base": {"method": "ease"}}, []),
        ({"method": "mmr", "base": {"method": "popularity"}}, [WEIGHT_NOTE]),
        ({"method": "mmr", "base": {"method": "nmf"}}, [WEIGHT_NOTE, INPUT_NOTE]),
    ],
)
def test_notes_name_ignored_weights_and_inputs(config, expected):
    assert collect_notes(config, create_holdout(weighted=True)) == expected
    assert collect_notes(config, create_holdout(after_search="train")) == []


@pytest.mark.parametrize(
    "name", [name for name, keys in EVERY_METHOD.items() if keys["method"] == name]
)
def test_scores_depend_on_weights_unless_declared_otherwise(name):
    scores = [
        build_scorer(EVERY_METHOD[name], create_holdout(weighted).training)(QUERIES)
        for weighted in (False, True)
    ]
    assert np.array_equal(*scores) == parse_method(EVERY_METHOD[name]).ignores_weights


@pytest.mark.parametrize("keys", [{"allow_repeats": True, "after_search": "train"}, {}])
def test_score_file_may_score_known_targets_under_repeats_or_history(keys):
    holdout = create_holdout(**keys)
    queries, targets = np.indices((USER_COUNT, ITEM_COUNT)).reshape(2, -1)
    rows = {"source": queries, "target": targets, "value": targets + 1.0}
    state = build_score_state(rows, [], holdout)
    notes = Ranker(Scores(file="scores.csv"), state, holdout, 0)(holdout.queries).notes
    assert not state["truncated"] and INPUT_NOTE not in notes
    with pytest.raises(hinexp.UserError, match="are training links here"):
        build_score_state(rows, [], replace(create_holdout(), query_inputs=None))
