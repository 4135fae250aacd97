"""HeteBlend's signals: their values, their interface and their registry."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Barrier

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array

from hinexp.execution import versions
from hinexp.graph.schema import Step
from hinexp.methods.blend.hyperparameters import Hyperparameters
from hinexp.methods.blend.queries import QueryBlock
from hinexp.methods.blend.signals import SIGNAL_FAMILIES
from hinexp.methods.blend.signals.base import Signal
from hinexp.methods.blend.signals.context import cache_per_context
from hinexp.methods.blend.signals.degree import DegreeSignal
from hinexp.methods.blend.signals.meta_path import MetaPathSignal
from hinexp.methods.blend.signals.registry import (
    deserialize_signal,
    list_base_signals,
    list_optional_signals,
)
from hinexp.methods.blend.signals.shared.propagation import SparsePropagator, build_frontier
from hinexp.methods.heteblend import HeteBlend
from hinexp.support.errors import UserError
from tests import oracles
from tests.heteblend_support import (
    build_context,
    build_genre_relations,
    build_noise_relations,
    build_relation,
    build_training,
    compute_dense_signal,
    convert_to_dense,
    draw_random_pairs,
)
from tests.pinned import build_pinned_network
from tests.support import ROOT, compute_scores, create_full_training, create_random_network


def normalize_by_candidate_mean(values, queries):
    return oracles.divide(values, np.mean(values, 1, keepdims=True, where=queries.candidate_mask))


@pytest.mark.parametrize("path_letters", ["UIGI", "UIUI", "UIGIUI"])
def test_walk_signal_equals_normalized_path_probabilities(path_letters):
    training = create_full_training(create_random_network(0))
    queries = QueryBlock.from_node_indices(training, np.arange(8))
    signal = MetaPathSignal(
        "walk", training.network.schema.parse_meta_path(path_letters, "user", "item")
    )
    probabilities = compute_scores(training, method="path", path=path_letters)[:8]
    actual = compute_dense_signal(build_context(training), signal, queries)
    assert_allclose(actual, normalize_by_candidate_mean(probabilities, queries), rtol=3e-3)


def test_side_degree_signal_equals_degree_over_mean():
    training = create_full_training(create_random_network(0))
    queries = QueryBlock.from_node_indices(training, np.arange(1))
    signal, context = DegreeSignal(path=(Step("genre"),)), build_context(training)
    degrees = training.network.get_degrees(Step("genre"))
    assert_array_equal(signal.compute_values(context, queries), degrees[None])
    actual = compute_dense_signal(context, signal, queries)
    assert_allclose(actual, degrees[None] / degrees.mean(), rtol=1e-6)


def test_propagation_follows_heaviest_nodes_within_link_budget():
    rng = np.random.default_rng(0)
    matrix = rng.permuted(np.tile(np.arange(50) < 4, (20, 1)), axis=1) * 1.0
    weights = rng.permuted(np.tile(2.0 ** np.arange(20), (6, 1)), axis=1)
    hyperparameters = Hyperparameters(link_budget=3 * (4 + Hyperparameters.node_cost))
    propagator = SparsePropagator(csr_array(matrix), hyperparameters)
    actual = propagator.propagate(build_frontier(csr_array(weights)))
    assert_allclose(convert_to_dense(actual, 50), (weights * (weights >= 2**17)) @ matrix)


def test_hub_keeps_destinations_of_highest_priority():
    priorities = np.random.default_rng(0).permutation(100) + 1.0
    hub = csr_array(np.ones((1, 100)))
    propagator = SparsePropagator(hub, Hyperparameters(link_budget=12), priorities)
    actual = propagator.propagate(build_frontier(csr_array([[1.0]])))
    assert_array_equal(convert_to_dense(actual, 100)[0], priorities > 88)


def test_single_step_path_is_not_pruned():
    training = build_training(build_genre_relations())
    queries = QueryBlock.from_node_query(training, {"user": np.arange(3)}, 30)
    queries.candidate_mask[:] = True
    signal = MetaPathSignal("count", (training.step,))
    actual = compute_dense_signal(build_context(training, link_budget=30), signal, queries)
    assert_array_equal(actual[0] > 0, training.links[:3].sum(axis=0) > 0)


def test_path_enumeration_is_bounded_and_keeps_informative_paths():
    context = build_context(build_training(build_noise_relations(120) | build_genre_relations()))
    paths = {signal.path for signal in list_optional_signals(context, 5)}
    assert len(paths) < 120
    assert (Step("rated"), Step("genre"), Step("genre", reverse=True)) in paths


def test_secondary_variants_become_optional_on_large_data():
    training = build_training(build_genre_relations())
    small, large = build_context(training), build_context(training, max_small_link_count=0)
    demoted = set(list_base_signals(small, 3)) - set(list_base_signals(large, 3))
    assert {signal.variant for signal in demoted} == {"sharpened", "root", "attributes cubed"}
    assert demoted <= set(list_optional_signals(large, 3))


def test_time_signals_ignore_links_after_cutoff():
    rng = np.random.default_rng(0)
    rows = [(user, item, rng.integers(100)) for user, item in draw_random_pairs(40, 30, 12)]
    rows = [row for row in rows if row[0] or row[2] < 60]
    cutoff = max(time for user, _, time in rows if user == 0)
    # These keep the node indices equal in both networks.
    node_lists = {
        "town": build_relation("user", "town", np.ones((40, 1))),
        "shop": build_relation("item", "shop", np.ones((30, 1))),
    }

    def compute_time_signals(rows):
        training = build_training(node_lists | {"rated": build_relation("user", "item", rows)})
        context = build_context(training)
        queries = QueryBlock.from_node_indices(training, np.array([0]))
        signals = [signal for signal in list_base_signals(context, 4) if signal.uses_order]
        return [compute_dense_signal(context, signal, queries) for signal in signals]

    expected = compute_time_signals([row for row in rows if row[2] <= cutoff])
    assert len(expected) >= 5
    assert sum(values.any() for values in expected) >= 4
    assert_array_equal(compute_time_signals(rows), expected)


def test_link_and_attribute_signals_survive_serialization():
    context = build_context(
        create_full_training(build_pinned_network(True).network), has_global_cutoff=True
    )
    signals = list_base_signals(context, 3) + list_optional_signals(context, 3)
    other_families = {"repeats", "text", "vectors", "numbers", "predicted popularity"}
    assert {signal.family for signal in signals} == set(SIGNAL_FAMILIES) - other_families
    assert [deserialize_signal(signal.serialize()) for signal in signals] == signals


def test_deserializing_unknown_family_raises_user_error():
    with pytest.raises(UserError, match="signal family 'jaccard'"):
        deserialize_signal(["jaccard", ""])


def build_constant_signal(values):
    class ConstantSignal(Signal):
        def compute_values(self, context, queries):
            return values

    return ConstantSignal()


@pytest.mark.parametrize("convert", [np.asarray, csr_array])
def test_signal_may_return_dense_or_sparse_matrix(convert):
    training, values = (
        create_full_training(create_random_network(0)),
        np.random.default_rng(0).poisson(1, (3, 15)),
    )
    queries = QueryBlock.from_node_indices(training, np.arange(3))
    signal = build_constant_signal(convert(values))
    actual = compute_dense_signal(build_context(training), signal, queries)
    assert_allclose(actual, normalize_by_candidate_mean(values, queries), rtol=3e-3)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (np.ones((3, 16)), r"the shape \(3, 16\). Return the shape \(3, 15\)"),
        (np.full((3, 15), -1), "returned -1.0"),
        (np.full((3, 15), np.nan), "returned nan"),
    ],
)
def test_invalid_signal_values_are_rejected(values, message):
    training = create_full_training(create_random_network(0))
    queries = QueryBlock.from_node_indices(training, np.arange(3))
    with pytest.raises(ValueError, match=message):
        compute_dense_signal(build_context(training), build_constant_signal(values), queries)


def test_context_cache_builds_once_per_context_and_argument():
    training, calls, barrier = create_full_training(create_random_network(0)), [], Barrier(4)
    contexts = [build_context(training), build_context(training)]

    @cache_per_context
    def get_value(context, size):
        calls.append(size)
        return np.sort(np.random.default_rng(0).random(size))  # releases the GIL

    def call_after_barrier(context):
        barrier.wait()
        return get_value(context, 200_000)

    with ThreadPoolExecutor(4) as pool:
        values = list(pool.map(call_after_barrier, contexts * 2))
    assert values[0] is values[2] and values[0] is not values[1]
    assert len(get_value(contexts[0], 5)) == 5
    assert calls == [200_000, 200_000, 5]


def test_row_cache_distinguishes_matrices_after_deallocation():
    queries = QueryBlock.from_node_indices(
        create_full_training(create_random_network(0)), np.arange(3)
    )
    for width in range(1, 40):
        assert queries.get_rows(csr_array(np.ones((24, width)))).shape == (3, width)


def test_code_hash_reads_every_heteblend_module(monkeypatch):
    hashed_paths, read_bytes = set(), Path.read_bytes
    monkeypatch.setattr(Path, "read_bytes", lambda path: hashed_paths.add(path) or read_bytes(path))
    monkeypatch.setattr(versions, "_hash_method_files", versions._hash_method_files.__wrapped__)
    versions.hash_method_code(HeteBlend())
    modules = set((ROOT / "hinexp" / "methods" / "blend").rglob("*.py"))
    assert modules and modules <= hashed_paths
