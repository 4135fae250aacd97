import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.sparse import csr_array
from sklearn.decomposition import NMF

from hinexp import UserError, build_network
from hinexp.evaluator.ordering import select_top_k
from hinexp.graph.schema import Step
from hinexp.methods.content_knn import ContentKnn
from hinexp.methods.path import Path
from hinexp.methods.shared import ridge
from hinexp.methods.shared.pathsim import factorize_denominator
from hinexp.methods.shared.sampling import sample_negatives
from hinexp.settings.task import Task
from hinexp.splitter.rules.base import parse_split
from hinexp.splitter.training import Training
from tests import oracles
from tests.support import compute_scores, create_full_training, create_random_network


def create_training_and_matrix(seed, **size):
    training = create_full_training(create_random_network(seed, **size))
    return training, training.links.toarray()


def compute_shrunk_cosines(vectors, shrink):
    lengths = np.linalg.norm(vectors, axis=1)
    cosines = oracles.divide(vectors @ vectors.T, np.outer(lengths, lengths) + shrink)
    return cosines * (1 - np.eye(len(vectors)))


@given(st.integers(0, 10**6), st.integers(1, 8), st.sampled_from([0, 0.5, 20]))
def test_knn_scores_match_dense_formulas(seed, neighbour_count, shrink):
    training, x = create_training_and_matrix(seed)
    hyperparameters = {"neighbours": neighbour_count, "shrink": shrink}
    expected_user_cf = oracles.keep_largest(compute_shrunk_cosines(x, shrink), neighbour_count) @ x
    expected_item_cf = (
        x @ oracles.keep_largest(compute_shrunk_cosines(x.T, shrink), neighbour_count).T
    )
    assert_allclose(
        compute_scores(training, method="user_cf", **hyperparameters), expected_user_cf, rtol=1e-6
    )
    assert_allclose(
        compute_scores(training, method="item_cf", **hyperparameters), expected_item_cf, rtol=1e-6
    )

    features = oracles.get_dense_matrix(training.network, Step("genre"))
    if seed % 2:
        features = features * np.log(len(features) / np.maximum((features > 0).sum(axis=0), 1))
    expected_content_knn = (
        x @ oracles.keep_largest(compute_shrunk_cosines(features, shrink), neighbour_count).T
    )
    actual = compute_scores(training, method="content_knn", idf=seed % 2, **hyperparameters)
    assert_allclose(actual[x == 0], expected_content_knn[x == 0], rtol=1e-6)


def test_content_knn_reads_a_knowledge_graph_and_links_between_targets():
    rated = pd.DataFrame({"user": ["u", "v", "v", "v", "v"], "item": list("abcde")})
    triples = pd.DataFrame(
        [("a", "actor", "x"), ("b", "director", "x"), ("c", "sequel", "a"), ("d", "actor", "y")],
        columns=["from", "type", "to"],
    )
    graph = {"from": "entity", "to": "entity", "data": triples, "columns": {c: c for c in triples}}
    network = build_network(
        {"rated": {"from": "user", "to": "item", "data": rated}, "kg": graph},
        nodes={"user": "U", "item": "I", "entity": {"letter": "E", "includes": "item"}},
    ).network
    scores = dict(
        zip(
            "abcde",
            compute_scores(create_full_training(network), method="content_knn")[0],
            strict=True,
        )
    )
    assert min(scores["b"], scores["c"]) > 0 == scores["d"] == scores["e"]


def test_content_knn_rejects_targets_without_side_relations():
    training = create_training_and_matrix(0)[0].drop_relations(["genre"])
    with pytest.raises(UserError, match="item has no relation but the task's, rated"):
        ContentKnn().learn(training, 0)


def test_content_knn_deduplicates_targets_with_equal_features():
    items = np.arange(3000)
    relations = {
        name: {"from": "item", "to": name, "data": pd.DataFrame({"item": items, name: items % 3})}
        for name in ("user", "genre")
    }
    task = Task(relation="user", reverse=True)
    training = Training.from_network(build_network(relations).network, task, parse_split({}))
    assert len(ContentKnn().learn(training, 0)["votes"]["data"]) == 3


def compute_pathsim(half):
    counts = half @ half.T
    return oracles.divide(2 * counts, counts.diagonal()[:, None] + counts.diagonal())


@given(st.integers(0, 10**6))
def test_pathsim_scores_match_dense_formula(seed):
    network = create_random_network(seed, users=40)
    x, genre, follows = (
        oracles.get_dense_matrix(network, Step(name)) for name in network.relations
    )
    cases = [
        ("rated", "UIGI", x @ compute_pathsim(genre)),
        ("rated", "UIUI", x @ compute_pathsim(x.T)),
        ("rated", "UIGIUI", compute_pathsim(x @ genre) @ x),
        ("rated", ["follows", "~follows", "rated"], compute_pathsim(follows) @ x),
        ("follows", "UIU", compute_pathsim(x)),
    ]
    task, path, expected = cases[seed % len(cases)]
    actual = compute_scores(
        create_full_training(network, task), method="path", path=path, measure="pathsim"
    )
    assert_allclose(actual, expected, rtol=1e-6)


def test_pathsim_denominator_has_low_rank_for_many_degrees():
    degrees = np.geomspace(1, 1e4, 500)
    terms = np.array(factorize_denominator(degrees))
    assert len(terms) < 50
    assert_allclose(terms.T @ terms, 2 / (degrees[:, None] + degrees), rtol=1e-11)


@pytest.mark.parametrize("path", [["rated"], ["follows", "follows", "rated"]])
def test_pathsim_rejects_a_path_without_a_round_trip(path):
    with pytest.raises(UserError, match="comes back the way it went"):
        Path(path=path, measure="pathsim").validate_against(
            create_random_network(0).schema, Step("rated")
        )


def assert_is_ease(scores, x, l2, tolerance=1e-6):
    inverse = np.linalg.inv(x.T @ x + l2 * np.eye(x.shape[1]))
    expected = (x @ (-inverse / inverse.diagonal() * (1 - np.eye(x.shape[1]))))[x == 0]
    assert_allclose(scores[x == 0], expected, atol=tolerance * np.abs(expected).max() + 1e-12)


@pytest.mark.parametrize(("users", "items"), [(50, 12), (12, 50), (70, 40)])
def test_ease_matches_closed_form_for_tall_and_wide_matrices(users, items):
    training, x = create_training_and_matrix(0, users=users, items=items)
    assert_is_ease(compute_scores(training, method="ease", l2=3), x, 3)


def create_long_tailed_matrix(seed, users=120, items=90):
    """Create links with hubs on both sides, many nodes of degree 1, and some of degree 0."""
    probabilities = 30 / np.outer(np.arange(1, users + 1), np.arange(1, items + 1)) ** 0.9
    return (np.random.default_rng(seed).random(probabilities.shape) < probabilities) * 1.0


@given(st.integers(0, 10**6), st.integers(5, 120), st.sampled_from([1e-4, 1, 300]))
def test_ease_matches_closed_form_after_eliminating_low_degree_nodes(seed, users, l2):
    x = create_long_tailed_matrix(seed, users)
    assert_is_ease(ridge.RidgeScorer(csr_array(x), l2)(np.arange(users)), x, l2)


@pytest.mark.parametrize(("l2", "dtype"), [(1, np.float32), (1e-4, np.float64)])
def test_ease_core_is_small_and_float32_only_if_well_conditioned(monkeypatch, l2, dtype):
    monkeypatch.setattr(ridge, "MIN_FLOAT32_CORE_SIZE", 0)
    x = create_long_tailed_matrix(0)
    scorer = ridge.RidgeScorer(csr_array(x), l2)
    off_diagonal_block = scorer._core_inverse[0][1]
    assert off_diagonal_block.dtype == dtype
    assert off_diagonal_block.size and sum(off_diagonal_block.shape) < 0.7 * x.any(axis=0).sum()
    assert_is_ease(scorer(np.arange(len(x))), x, l2, tolerance=1e-4)


@pytest.mark.parametrize(
    ("alpha", "neighbour_count"), [(1, None), (0, None), (0.6, None), (1, 1), (0.6, 4)]
)
def test_rp3beta_scores_match_dense_formula(alpha, neighbour_count):
    training, x = create_training_and_matrix(1)
    forward, backward = ((links > 0) * oracles.normalise_rows(links) ** alpha for links in (x, x.T))
    similarities = oracles.divide(backward @ forward, x.sum(axis=0) ** 0.4)
    if neighbour_count:
        similarities = oracles.keep_largest(
            similarities * (1 - np.eye(len(similarities))), neighbour_count
        )
    actual = compute_scores(
        training, method="rp3beta", beta=0.4, alpha=alpha, neighbours=neighbour_count
    )
    assert_allclose(actual, forward @ similarities, rtol=1e-6)


def test_nmf_reconstruction_error_matches_scikit_learn():
    training, x = create_training_and_matrix(2, users=60, items=40)
    reference_error = NMF(4, init="nndsvda", max_iter=2000).fit(x).reconstruction_err_
    actual = compute_scores(training, method="nmf", factors=4)
    assert actual.min() >= 0
    assert np.linalg.norm(x - actual) < 1.01 * reference_error


def test_lfm_svd_scores_match_numpy_svd():
    training, x = create_training_and_matrix(3)
    basis = np.linalg.svd(x)[2][:3]
    assert_allclose(
        compute_scores(training, method="lfm", solver="svd", factors=3),
        x @ basis.T @ basis,
        atol=1e-5,
    )


@pytest.mark.parametrize("method_config", [{"method": "lfm"}, {"method": "ials", "l2": 3}])
def test_factorisation_recovers_planted_communities(method_config):
    same_community = np.arange(90)[:, None] % 3 == np.arange(60) % 3
    rated = same_community & (np.random.default_rng(0).random(same_community.shape) < 0.6)
    network = build_network({"rated": {"from": "user", "to": "item", "data": rated * 1}}).network
    order = np.ix_(*(list(map(int, nodes.ids)) for nodes in network.nodes.values()))
    actual = compute_scores(create_full_training(network), factors=3, **method_config)
    assert (
        np.median(actual[(same_community & ~rated)[order]]) > actual[~same_community[order]].max()
    )


@given(st.integers(0, 10**6))
def test_negative_samples_cover_exactly_the_unlinked_targets(seed):
    rng = np.random.default_rng(seed)
    links = rng.random((4, 6)) < rng.random((4, 1)) * 1.3
    negatives = sample_negatives(csr_array(links), np.repeat(np.arange(4), 200), rng).reshape(
        4, 200
    )
    for row, actual in zip(links, negatives, strict=True):
        assert set(actual) == (set(np.flatnonzero(~row)) or {-1})


def test_mmr_order_matches_reference_greedy_selection():
    training, x = create_training_and_matrix(4, items=20)
    base, actual = (
        compute_scores(training, {"base": {}, "seed": 0}, **method_config)
        for method_config in (
            {"method": "ppr"},
            {
                "method": "mmr",
                "base": {"method": "ppr"},
                "diversity": 0.5,
                "depth": 8,
                "relation": "genre",
            },
        )
    )
    similarities = oracles.compute_cosines(
        oracles.get_dense_matrix(training.network, Step("genre"))
    )
    for user in range(5):
        remaining = [item for item in np.argsort(-base[user]) if not x[user, item]][:8]
        relevance = base[user] - base[user, remaining[-1]]
        selected = []
        while remaining:
            gains = [
                relevance[item] / relevance[[*selected, *remaining]].max()
                - max(similarities[item, selected], default=0)
                for item in remaining
            ]
            selected.append(remaining.pop(int(np.argmax(gains))))
        assert list(np.argsort(-actual[user])[:8]) == selected


@given(st.integers(0, 10**6), st.integers(1, 30))
def test_top_k_is_a_prefix_of_the_full_order(seed, count):
    rng = np.random.default_rng(seed)
    scores, is_candidate = rng.integers(3, size=(4, 25)), rng.random((4, 25)) < 0.7
    full_order = select_top_k(scores, is_candidate, 25, seed)[0]
    assert np.all(
        np.diff(np.take_along_axis(np.where(is_candidate, scores, -1), full_order, 1)) <= 0
    )
    assert np.array_equal(select_top_k(scores, is_candidate, count, seed)[0], full_order[:, :count])


def test_quadratic_methods_reject_oversized_input_before_training(monkeypatch):
    monkeypatch.setattr("hinexp.support.resources.get_memory_limit", lambda: 2**30)
    monkeypatch.setattr("hinexp.methods.shared.neighbours.MAX_MULTIPLICATIONS", 1e6)
    size, rng = 25_000, np.random.default_rng(0)
    pairs = rng.integers(size, size=(2, 20 * size))
    links = csr_array((np.ones(20 * size), tuple(pairs)), (size, size))
    training = create_full_training(
        build_network({"rated": {"from": "user", "to": "item", "data": links}}).network
    )
    with pytest.raises(UserError, match=r"2\d,\d+ × 2\d,\d+ needs about [\d,.]+ GB"):
        compute_scores(training, method="ease")
    with pytest.raises(UserError, match="multiplications, and the limit is"):
        compute_scores(training, method="item_cf")


@pytest.mark.parametrize(
    ("method", "key", "value"),
    [
        ("lfm", "factors", 500),
        ("lfm", "negatives", 500),
        ("nmf", "factors", 500),
        ("ials", "factors", 500),
        ("hetelearn", "steps", 100),
    ],
)
def test_hyperparameter_that_exceeds_memory_is_rejected(method, key, value, monkeypatch):
    monkeypatch.setattr("hinexp.support.resources.get_memory_limit", lambda: 200_000)
    with pytest.raises(UserError, match=f"{key}={value}.* GB of memory"):
        compute_scores(
            create_full_training(create_random_network(0)), method=method, **{key: value}
        )


def test_svd_is_deterministic_when_factors_exceed_the_matrix_rank():
    # ARPACK exhausts such a matrix's Krylov space, and restarts from an unseeded vector.
    links = (np.random.default_rng(0).random((140, 200)) < 0.01).astype(float)
    links[60:] = 0
    rated = {"from": "user", "to": "item", "data": links}
    training = create_full_training(build_network({"rated": rated}).network)
    scores = [compute_scores(training, method="lfm", solver="svd", factors=80) for _ in range(3)]
    assert all(np.array_equal(scores[0], other) for other in scores[1:])
