"""Each of HeteBlend's numba kernels, against a reference in NumPy or plain Python."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array, random_array

from hinexp.methods.blend.hyperparameters import Hyperparameters
from hinexp.methods.blend.kernels.embeddings import MAX_HISTORY_SIZE
from hinexp.methods.blend.kernels.propagation import prune_rows
from hinexp.methods.blend.kernels.sequences import collect_co_occurring_events
from hinexp.methods.blend.reranking.embeddings import Embedding, SimilarityInputs
from hinexp.methods.blend.retrieval.scores import ScoreAccumulator
from hinexp.methods.blend.signals.base import FactoredValues
from hinexp.methods.blend.signals.shared.propagation import (
    SparsePropagator,
    build_frontier,
    get_zeroed_buffer,
)
from hinexp.methods.blend.signals.shared.timeline import Timeline
from tests import oracles
from tests.heteblend_support import (
    build_relation,
    build_training,
    convert_to_dense,
    draw_random_pairs,
)


@pytest.mark.parametrize("seed", range(3))
def test_multiply_frontier_equals_matrix_product(seed):
    rng = np.random.default_rng(seed)
    frontier = random_array((9, 40), density=0.1, format="csr", rng=rng)
    matrix = random_array((40, 70), density=0.2, format="csr", rng=rng)
    product = SparsePropagator(matrix, Hyperparameters()).propagate(build_frontier(frontier))
    assert_allclose(convert_to_dense(product, 70), frontier.toarray() @ matrix, rtol=1e-5)
    assert not get_zeroed_buffer(70).any()


@pytest.mark.parametrize("budget", [1, 40, 120, 10_000])
def test_prune_rows_equals_greedy_selection_by_priority(budget):
    rng = np.random.default_rng(budget)
    # Distinct powers of two, so that each priority has a bucket of its own.
    priorities = rng.permuted(np.tile(2.0 ** np.arange(-10, 20), (6, 1)), axis=1)
    factors = (2.0 ** rng.integers(-3, 4, 30)).astype(np.float32)
    weights = priorities / factors * (rng.random((6, 30)) < 0.7)
    costs = rng.integers(1, 20, 30).astype(np.uint32)

    expected = np.zeros_like(weights)
    for query, row in enumerate(weights):
        for node in np.argsort(-row * factors):
            if costs @ (expected[query] > 0) < budget:
                expected[query, node] = row[node]

    *pruned, cost = prune_rows(build_frontier(csr_array(weights)), costs, factors, budget)
    assert_array_equal(convert_to_dense(pruned, 30), expected)
    assert cost == np.sum((expected > 0) * costs)


def test_prune_rows_breaks_ties_independently_of_id_order():
    frontier = build_frontier(csr_array(np.ones((1, 1000))))
    nodes = prune_rows(frontier, np.ones(1000, np.uint32), np.ones(1000, np.float32), 50)[1]
    assert len(nodes) == 50
    assert 400 < nodes.mean() < 600


@pytest.mark.parametrize(
    "max_dense_target_count", [1000, 0], ids=["add_dense_signal", "add_sparse_signal"]
)
def test_adding_signal_equals_weighted_log_features(max_dense_target_count):
    """The reader of the sparse form also covers `gather_entries`."""
    rng = np.random.default_rng(0)
    frontier = random_array((9, 40), density=0.05, format="csr", rng=rng)
    matrix = random_array((40, 70), density=0.2, format="csr", rng=rng).power(6)
    candidate_mask = rng.random((9, 70)) < 0.8
    product = (frontier @ matrix).toarray()
    expected = oracles.divide(product, np.mean(product, 1, keepdims=True, where=candidate_mask))
    expected_scores = 1 + 0.7 * np.log1p(expected / 0.1) - 0.3 * np.log1p(expected / 3)

    hyperparameters = Hyperparameters(max_dense_target_count=max_dense_target_count)
    accumulator = ScoreAccumulator(np.ones(70, np.float32), candidate_mask, hyperparameters)
    values = FactoredValues(build_frontier(frontier), SparsePropagator(matrix, hyperparameters))
    read_values = accumulator.add_signal(values, np.array([0.7, -0.3]))
    actual = read_values(np.arange(9)[:, None], np.arange(70))
    assert_allclose(actual, expected, rtol=3e-3, atol=1e-9)
    assert_allclose(accumulator.scores, expected_scores, atol=0.006)
    assert not get_zeroed_buffer(70).any()


@pytest.mark.parametrize("direction", [1, -1])
def test_collect_co_occurring_events_equals_literal_loops(direction):
    rng, pairs = np.random.default_rng(0), draw_random_pairs(12, 15, 9)
    rows = [(*pair, time) for pair, time in zip(pairs, rng.permutation(len(pairs)), strict=True)]
    training = build_training({"rated": build_relation("user", "item", rows)})
    events = Timeline(training, has_query_cutoffs=True).events
    histories = [np.flatnonzero(events.queries == query).tolist() for query in range(12)]
    cutoffs = np.array([history[-1] + 1 for history in histories])
    history_length, decay, max_anchor_count, window_size = 4, 0.8, 3, 2

    expected = np.zeros((12, 15))
    for query, cutoff in enumerate(cutoffs):
        for age, own_event in enumerate(histories[query][::-1][:history_length]):
            anchors = np.flatnonzero(events.targets[:cutoff] == events.targets[own_event])
            anchors = anchors[-max_anchor_count:]
            for anchor in anchors:
                history = histories[events.queries[anchor]][::direction]
                neighbours = history[history.index(anchor) + 1 :][:window_size]
                for distance, event in enumerate(neighbours, 1):
                    weight = decay**age / np.sqrt(len(anchors)) / (2 + distance)
                    expected[query, events.targets[event]] += weight * (event < cutoff)

    own_events = (
        np.arange(13, dtype=np.int32),
        events.query_starts,
        events.targets[np.hstack(histories)],
    )
    limits = history_length, decay, max_anchor_count, window_size
    actual = collect_co_occurring_events(events, *own_events, cutoffs, direction, *limits)
    assert expected.any(axis=1).all()
    assert_allclose(convert_to_dense(actual, 15), expected, rtol=1e-5)


def test_sum_linked_vectors_equals_matrix_product():
    rng = np.random.default_rng(0)
    vectors, factors = rng.standard_normal((30, 12), np.float32), rng.random(30)
    links = random_array((5, 20), density=0.3, format="csr", rng=rng)
    actual = Embedding(vectors, [12], factors).embed_queries(links, first_row=10)
    assert_allclose(actual, links @ (factors[:, None] * vectors)[10:], atol=1e-3)


def test_compare_candidates_equals_similarity_formulas():
    rng = np.random.default_rng(0)
    vectors, factors = rng.standard_normal((30, 12), np.float32), rng.random(30)
    link_mask = rng.random((5, 30)) < 0.3
    assert link_mask.sum(axis=1).max() <= MAX_HISTORY_SIZE
    candidates, probabilities = rng.integers(30, size=(5, 7)), rng.random((5, 7), np.float32)
    links, embedding = csr_array(link_mask * 1.0), Embedding(vectors, [3, 12], factors)
    inputs = SimilarityInputs.from_links(candidates, probabilities, links)
    actual = embedding.compute_similarities(embedding.embed_queries(links), inputs, 8)

    unit_vectors = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    for query, is_linked in enumerate(link_mask):
        query_vector = factors[is_linked] @ vectors[is_linked]
        centroid = probabilities[query] @ unit_vectors[candidates[query]]
        expected = []
        for rank in (3, 12):
            truncated = vectors[candidates[query], :rank]
            norms, products = np.linalg.norm(truncated, axis=1), truncated @ query_vector[:rank]
            expected += [products, products / norms, truncated @ centroid[:rank] / norms]
        cosines = unit_vectors[is_linked] @ unit_vectors[candidates[query]].T
        expected += [cosines.max(axis=0), np.log(np.mean((1 + cosines / 8) ** 64, axis=0))]
        assert_allclose(actual[query], expected, atol=3e-3)
