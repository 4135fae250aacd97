"""The sampling, optimisation and features of HeteBlend's retrieval and reranking stages."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import approx_fprime, minimize
from scipy.sparse import random_array
from scipy.special import logsumexp

from hinexp.methods.blend.folds import build_batches, draw_folds
from hinexp.methods.blend.hyperparameters import Hyperparameters
from hinexp.methods.blend.queries import QueryBlock
from hinexp.methods.blend.reranking.candidates import CandidateLists, CandidateSelector
from hinexp.methods.blend.reranking.features import FeatureExtractor
from hinexp.methods.blend.reranking.mlp import Mlp, compute_gradients
from hinexp.methods.blend.reranking.sampling import TrainingExamples, sample_examples
from hinexp.methods.blend.reranking.svd import compute_truncated_svd
from hinexp.methods.blend.retrieval.loss import WeightPrior, fit_weights
from hinexp.methods.blend.retrieval.model import RetrievalModel
from hinexp.methods.blend.retrieval.sampling import CandidateSample, sample_candidates
from hinexp.methods.blend.signals.registry import list_base_signals
from tests import oracles
from tests.heteblend_support import build_context
from tests.pinned import build_pinned_network
from tests.support import create_full_training, create_random_network


def test_uniform_negatives_cover_targets_that_proposal_model_ignores():
    training = create_full_training(create_random_network(0, users=60, items=400, density=0.05))

    def estimate_covered_fraction(hyperparameters):
        batch = build_batches(draw_folds(training, 0, hyperparameters), 1000, 0)[0]
        signals = list_base_signals(batch.fold.context, 4)
        peaked_weights = np.full((len(signals), 2), 2.0)
        proposal_model = RetrievalModel(batch.fold.context, signals, peaked_weights, 0)
        sample = sample_candidates(batch, proposal_model, [])
        return sample.importance_weights.sum() / (400 * len(sample.group_sizes))

    assert estimate_covered_fraction(Hyperparameters()) == pytest.approx(0.95, abs=0.2)
    assert estimate_covered_fraction(Hyperparameters(uniform_negative_fraction=0)) < 0.5


def test_newton_minimum_equals_scipy_minimum():
    rng = np.random.default_rng(0)
    values, importance_weights = rng.exponential(size=(60, 20, 3)), rng.uniform(1, 3, (60, 20))
    is_positive = (rng.random((60, 20)) < values[..., 0] / 8) | (np.arange(20) == 0)
    features = np.log1p(values[..., None] / [0.1, 3]).reshape(60, 20, 6)
    labels = oracles.normalise_rows(is_positive * importance_weights)

    def compute_loss(weights):
        scores = features @ weights
        cross_entropy = logsumexp(scores, 1, importance_weights) - np.sum(labels * scores, 1)
        return cross_entropy.sum() + Hyperparameters.l2_penalty / 2 * np.sum((weights - 0.1) ** 2)

    sample = CandidateSample(
        values.reshape(-1, 3),
        np.zeros((1200, 0)),
        is_positive.ravel(),
        importance_weights.ravel(),
        np.full(60, 20),
    )
    prior = WeightPrior(np.full((3, 2), 0.1), np.zeros(3, bool))
    actual = fit_weights(sample, prior, Hyperparameters()).signal_weights
    assert_allclose(actual.ravel(), minimize(compute_loss, np.zeros(6)).x, atol=5e-3)


@pytest.mark.parametrize("shape", [(90, 70), (70, 90)])
def test_truncated_svd_equals_numpy_svd(shape):
    rng = np.random.default_rng(0)
    matrix = random_array(shape, density=0.1, format="csr", rng=rng)
    vectors, values = compute_truncated_svd(matrix, 40, rng, Hyperparameters())
    _, expected_values, expected_vectors = np.linalg.svd(matrix.toarray())
    assert_allclose(values[:15], expected_values[:15], rtol=1e-3)
    assert_allclose(np.abs(np.diag(expected_vectors[:5] @ vectors[:, :5])), 1, atol=1e-2)


@pytest.mark.parametrize("has_global_cutoff", [False, True])
def test_reranker_reads_time_signals_and_retrieval_score_only_under_global_cutoff(
    has_global_cutoff,
):
    context = build_context(
        create_full_training(build_pinned_network(True).network), has_global_cutoff
    )
    signals = list_base_signals(context, 4)
    untimed_count = sum(not signal.uses_order for signal in signals)
    assert untimed_count < len(signals)
    queries = QueryBlock.from_node_indices(context.training, np.arange(4))
    retrieval = RetrievalModel(context, signals, np.ones((len(signals), 2)), 0)
    scores, readers = retrieval.compute_scores(queries)
    lists = CandidateSelector(context, 0).select_candidates(scores, queries.candidate_mask)
    features = FeatureExtractor(context, signals, 0).compute_named_features(queries, lists, readers)
    expected_count = len(signals) if has_global_cutoff else untimed_count
    assert features["signals_at_small_scale"].shape == (4, expected_count, context.target_count)
    assert ("log_probability" in features) == ("log_rank" in features) == has_global_cutoff


def test_mlp_gradients_equal_finite_differences():
    rng = np.random.default_rng(0)
    shapes = [(4,), (4, 3), (3,), (3,), (2,)]
    batch = TrainingExamples(*map(rng.random, [(5, 6, 4), (5, 6, 2), (5, 6), (5, 6)]))

    def unflatten_parameters(parameters):
        arrays = np.split(parameters, np.cumsum([np.prod(shape) for shape in shapes])[:-1])
        *mlp_arrays, deficit_weights = map(np.reshape, arrays, shapes)
        return Mlp(*mlp_arrays), deficit_weights

    def compute_loss(parameters):
        mlp, deficit_weights = unflatten_parameters(parameters)
        logits = mlp.predict(batch.features.transpose(0, 2, 1))
        logits += batch.logit_offsets + batch.deficit_features @ deficit_weights
        return np.sum(batch.labels * (logsumexp(logits, 1, keepdims=True) - logits)) / 5

    parameters = rng.standard_normal(24)
    gradients = compute_gradients(*unflatten_parameters(parameters), batch, np.ones((5, 1, 3)))
    expected = approx_fprime(parameters, compute_loss)
    assert_allclose(np.concatenate(gradients, axis=None), expected, atol=1e-5)


def test_priority_sampling_preserves_list_totals():
    rng, shape = np.random.default_rng(0), (400, 200)
    log_probabilities, labels = rng.normal(-6, 1, shape), (rng.random(shape) < 0.05) * 1.0
    lists = CandidateLists(None, None, np.ones(shape, bool), log_probabilities)
    features, deficit_features = np.zeros((400, 1, 200)), np.zeros((*shape, 0))
    examples = sample_examples(lists, features, deficit_features, labels, rng, Hyperparameters())
    assert examples.logit_offsets.shape == (400, Hyperparameters.sampled_candidate_count)
    expected_total = np.exp(log_probabilities).sum()
    assert np.exp(examples.logit_offsets).sum() == pytest.approx(expected_total, rel=0.02)
    assert examples.labels.sum() == pytest.approx(labels.sum(), rel=0.02)
