"""BPR, LightGCN and SimGCL against their formulas, written out in float64."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from scipy.special import log_expit, log_softmax

import hinexp
from hinexp.methods.base import parse_method
from hinexp.methods.embedding import contrast, epochs, kernels
from hinexp.methods.embedding import method as embedding
from hinexp.methods.embedding.graph import NodeGraph
from hinexp.methods.embedding.model import EmbeddingModel
from hinexp.support.errors import UserError
from hinexp.support.resources import thread_limit
from hinexp.trainer.fitting import fit_method
from tests.support import (
    compute_scores,
    create_full_training,
    create_network_with_unsold_items,
    create_random_network,
    create_test_holdout,
)

FACTORS = 37  # one full shard, and part of another
METHOD_CONFIGS = [
    {"method": "bpr"},
    {"method": "lightgcn", "layers": 1},
    {"method": "lightgcn", "layers": 3, "relations": "all", "side_weight": 0.5},
    {"method": "simgcl", "layers": 1},
    {"method": "simgcl", "layers": 3, "relations": "all", "contrast": 0.3, "noise": 0.4},
]


def compute_reference_embeddings(adjacency, weights, objective, noises=None):
    layers = [weights]
    for layer in range(objective.layers):
        propagated = adjacency @ layers[-1]
        if noises is not None:
            propagated = propagated + np.sign(propagated) * noises[layer]
        layers.append(propagated)
    return np.mean(layers[1:] if objective.contrast else layers, axis=0)


def compute_reference_loss(adjacency, weights, objective, batch, views):
    final = compute_reference_embeddings(adjacency, weights, objective)
    query, positive, negative = (final[rows] for rows in batch)
    loss = -log_expit((query * positive).sum(axis=1) - (query * negative).sum(axis=1)).mean()
    loss += objective.l2 / 2 * sum((weights[rows] ** 2).sum(axis=1).mean() for rows in batch)
    if views:
        noisy = [
            compute_reference_embeddings(adjacency, weights, objective, views.directions[indices])
            for indices in views.direction_indices
        ]
        for rows in (views.queries, views.targets):
            first, second = (
                view[rows] / np.linalg.norm(view[rows], axis=1, keepdims=True) for view in noisy
            )
            logits = first @ second.T / objective.contrast.temperature
            loss -= objective.contrast.weight * log_softmax(logits, axis=1).diagonal().mean()
    return loss


class TrainingProblem:
    """A small graph with initial weights and a batch sampler."""

    def __init__(self, method_config):
        self.rng = np.random.default_rng(0)
        self.objective = parse_method(method_config | {"l2": 0.05}).build_objective()
        training = create_full_training(create_random_network(0, users=9, items=7, density=0.4))
        self.run = epochs.TrainingRun(training, self.objective, FACTORS, 0.1, 14, self.rng, None)
        adjacency = self.run.graph.adjacency
        self.adjacency = adjacency.toarray()
        self.initial_weights = self.rng.normal(0, 0.5, (len(self.adjacency), FACTORS)).astype(
            np.float32
        )
        self.model = EmbeddingModel(adjacency, self.initial_weights, self.objective, 0.1)

    def sample_batch(self):
        batch = next(self.run.iterate_batches())
        return batch, self.run.sample_views(batch)

    def estimate_gradient(self, weights, batch, views, entries):
        """Estimate the gradient at `entries` by central differences."""
        slopes = []
        for entry in entries:
            perturbation = np.zeros(weights.shape)
            perturbation[entry] = 1e-6
            above, below = (
                compute_reference_loss(self.adjacency, perturbed, self.objective, batch, views)
                for perturbed in (weights + perturbation, weights - perturbation)
            )
            slopes.append((above - below) / 2e-6)
        return np.array(slopes)

    def select_entries(self):
        """Select one dimension in each shard for every node."""
        nodes = range(len(self.initial_weights))
        return [(node, column) for node in nodes for column in (node % 32, 32 + node % 5)]


@pytest.mark.parametrize("method_config", METHOD_CONFIGS)
def test_gradients_equal_finite_differences(method_config, monkeypatch):
    monkeypatch.setattr(contrast, "_ROW_BATCH_SIZE", 4)
    problem = TrainingProblem(method_config)
    (batch, views), entries = problem.sample_batch(), problem.select_entries()
    problem.model.train_step(batch, views)
    # After one step, Adam's first moment is proportional to the gradient.
    first_moments = np.hstack([shard.means for shard in problem.model._shards])
    actual = first_moments / (1 - kernels.MEAN_DECAY)
    expected = problem.estimate_gradient(problem.initial_weights, batch, views, entries)
    assert np.abs(expected).max() > 1e-3
    assert [actual[entry] for entry in entries] == pytest.approx(expected, rel=1e-3, abs=1e-7)


@pytest.mark.parametrize("method_config", METHOD_CONFIGS[::2])
def test_training_steps_match_reference_adam(method_config):
    problem = TrainingProblem(method_config)
    entries = problem.select_entries()[::3]
    indices, mean, square = tuple(np.transpose(entries)), 0, 0
    for step in (1, 2, 3):
        before, (batch, views) = problem.model.get_weights(), problem.sample_batch()
        slope = problem.estimate_gradient(before, batch, views, entries)
        mean, square = 0.9 * mean + 0.1 * slope, 0.999 * square + 0.001 * slope**2
        update = mean / (1 - 0.9**step) / (np.sqrt(square / (1 - 0.999**step)) + 1e-8)
        problem.model.train_step(batch, views)
        assert problem.model.get_weights()[indices] == pytest.approx(
            before[indices] - 0.1 * update, abs=1e-4
        )
    expected = compute_reference_embeddings(
        problem.adjacency, problem.model.get_weights(), problem.objective
    )
    assert problem.model.compute_embeddings() == pytest.approx(expected, abs=1e-6)


def test_noise_has_the_configured_norm_and_differs_between_views():
    _, views = TrainingProblem(METHOD_CONFIGS[-1]).sample_batch()
    assert np.linalg.norm(views.directions, axis=1) == pytest.approx(0.4, rel=1e-5)
    assert (
        views.directions.min() > 0
        and (views.direction_indices[0] != views.direction_indices[1]).mean() > 0.9
    )


@pytest.mark.parametrize("side_weight", [0, 0.5])
@pytest.mark.parametrize("seed", range(3))
def test_adjacency_is_the_normalised_sum_of_relations(seed, side_weight):
    network = create_random_network(seed)
    rated, genre, follows = (
        1.0 * (network.relations[name].links.toarray() > 0)
        for name in ("rated", "genre", "follows")
    )
    among_users = side_weight * (follows + follows.T)
    links = np.block([[among_users, rated], [rated.T, np.zeros((rated.shape[1],) * 2)]])
    degrees = links.sum(axis=1)
    degrees[len(rated) :] += side_weight * genre.sum(axis=1)
    expected = links / np.sqrt(np.maximum(np.outer(degrees, degrees), 1e-9))
    graph = NodeGraph.from_training(create_full_training(network), side_weight)
    rows = np.concatenate([graph.query_rows, graph.target_rows])
    assert graph.adjacency.toarray()[np.ix_(rows, rows)] == pytest.approx(expected)
    assert graph.size == len(rows) + (genre.shape[1] if side_weight else 0)


def test_epoch_yields_each_link_once_with_a_negative_sample():
    rated = np.random.default_rng(0).random((9, 6)) < 0.5
    rated[0] = True  # has no negative sample, so it is skipped
    network = hinexp.build_network({"rated": {"from": "a", "to": "b", "data": 1.0 * rated}}).network
    objective = parse_method({"method": "bpr"}).build_objective()
    run = epochs.TrainingRun(
        create_full_training(network), objective, 2, 0.1, 4, np.random.default_rng(0), None
    )
    queries, positives, negatives = np.concatenate(list(run.iterate_batches()), axis=1)
    links = run.graph.adjacency.toarray() > 0
    assert links[queries, positives].all() and not links[queries, negatives].any()
    assert np.isin(negatives, run.graph.target_rows).all()
    assert len(set(zip(queries, positives, strict=True))) == len(queries) == rated[1:].sum()


@pytest.mark.parametrize("name", ["bpr", "lightgcn", "simgcl"])
def test_scores_are_identical_for_any_thread_count(name, monkeypatch):
    pools = []

    def create_recorded_pool(count):
        pools.append(count)
        return ThreadPoolExecutor(count)

    monkeypatch.setattr(epochs, "_MIN_LINKS_FOR_THREADS", 0)
    monkeypatch.setattr(epochs, "ThreadPoolExecutor", create_recorded_pool)
    training, scores = create_full_training(create_random_network(0)), []
    for count in (1, 2, 5):
        token = thread_limit.set(count)
        scores.append(
            compute_scores(training, method=name, factors=100, epochs=4, batch=30, patience=0)
        )
        thread_limit.reset(token)
    assert pools == [1, 4]
    assert np.array_equal(scores[0], scores[1]) and np.array_equal(scores[0], scores[2])


@pytest.mark.parametrize("split", [{}, {"validation": 0.2, "after_search": "mask"}])
def test_early_stopping_retrains_on_all_links_for_the_best_epochs(split, monkeypatch):
    values = iter([0.1, 0.3, 0.2, 0.3])
    monkeypatch.setattr("hinexp.splitter.training.Holdout.measure", lambda *_: next(values))
    training, fractions = (
        create_test_holdout(create_random_network(0, density=0.6), **split).training,
        [],
    )
    method_config = {"method": "lightgcn", "epochs": 50, "check_every": 3, "patience": 2}
    state = fit_method(parse_method(method_config), training, 0, on_progress=fractions.append).state
    assert state["epochs"] == 6 and "notes" not in state and next(values, None) is None
    fixed = compute_scores(training, method="lightgcn", epochs=6, patience=0)
    assert np.array_equal(compute_scores(training, state, **method_config), fixed)
    assert fractions == sorted(fractions) and 0.95 < fractions[-1] <= 1


def test_early_stopping_adds_a_note_if_the_last_epoch_is_best():
    state = parse_method({"method": "bpr", "epochs": 2}).learn(
        create_full_training(create_random_network(0)), 0
    )
    assert "Raise `epochs`" in state["notes"][0]


def test_validation_subsample_keeps_all_links_of_its_queries(monkeypatch):
    monkeypatch.setattr(embedding, "MAX_VALIDATION_QUERIES", 5)
    validation = create_full_training(create_random_network(0, density=0.6)).holdout(0)
    sample = embedding.subsample_validation_queries(validation, 0)
    assert len(sample.queries) == 5
    assert (sample.links[sample.queries] != validation.links[sample.queries]).nnz == 0


def test_knowledge_graph_scores_cold_start_targets():
    """Even users like even items, and only the graph tells which of the last ten are even."""
    users, items = np.nonzero(np.arange(20)[:, None] % 2 == np.arange(10) % 2)
    triples = pd.DataFrame({"head": np.arange(20), "tail": 100 + np.arange(20) % 2})
    triples["type"] = np.where(triples["head"] % 3, "made by", "sold by")
    graph = {"from": "item", "to": "entity", "data": triples}
    graph["columns"] = {"from": "head", "type": "type", "to": "tail"}
    rated = {"from": "user", "to": "item", "data": pd.DataFrame({"user": users, "item": items})}
    network = hinexp.build_network({"rated": rated, "kg": graph}).network
    user_ids, item_ids = (np.array(network.nodes[name].ids, int) for name in ("user", "item"))
    method_config = {"method": "lightgcn", "epochs": 30, "patience": 0}
    task_only, with_graph = (
        compute_scores(create_full_training(network), **method_config, relations=relations)[
            :, item_ids >= 10
        ]
        for relations in ("task", "all")
    )
    assert not np.ptp(task_only, axis=1).any()
    assert np.array_equal(item_ids[item_ids >= 10][with_graph.argmax(axis=1)] % 2, user_ids % 2)


@pytest.mark.parametrize("name", ["lightgcn", "simgcl"])
def test_all_relations_do_not_favour_targets_with_only_test_links(name):
    """The side table names unsold targets, but lacks many sold ones. The links are random."""
    network = create_network_with_unsold_items(items=1500, rows=1000, rows_per_user=10).network
    test = create_test_holdout(network)
    method = parse_method({"method": name, "relations": "all", "epochs": 20, "patience": 0})
    assert test.measure(method.scorer(method.learn(test.training, 0), test.training), "auc") < 0.53


@pytest.mark.parametrize(
    ("hyperparameters", "message"),
    [({"stop_by": "ndgc@10"}, "ndcg"), ({"factors": 10**12, "patience": 0}, "factors")],
)
def test_invalid_hyperparameters_are_rejected(hyperparameters, message):
    with pytest.raises((UserError, ValueError), match=message):
        compute_scores(
            create_full_training(create_random_network(0)), method="bpr", **hyperparameters
        )
