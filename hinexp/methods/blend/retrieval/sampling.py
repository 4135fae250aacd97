"""Negative sampling: a weighted sample of candidates that estimates the softmax over all."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from hinexp.graph.matrices import Array, compute_reciprocals
from hinexp.methods.blend.folds import Batch
from hinexp.methods.blend.hyperparameters import Hyperparameters
from hinexp.methods.blend.retrieval.model import RetrievalModel, compute_signal_readers
from hinexp.methods.blend.retrieval.scores import count_true_per_row
from hinexp.methods.blend.signals.base import Signal


class CandidateSample(NamedTuple):
    """Sampled (query, target) pairs, grouped by query. Each query has a positive."""

    signal_values: Array
    """Shape `(pair_count, signal_count)`."""
    deficit_features: Array
    """Shape `(pair_count, feature_count)`. See `degree_bias.py`."""
    is_positive: Array
    """Shape `(pair_count,)`."""
    importance_weights: Array
    """Shape `(pair_count,)`: the inverse of each pair's inclusion probability."""
    group_sizes: Array
    """Shape `(query_count,)`: the number of pairs of each query."""

    @classmethod
    def concatenate(cls, samples: Sequence["CandidateSample"]) -> "CandidateSample":
        """Concatenate `samples` of the same signals."""
        return cls(*map(np.concatenate, zip(*samples, strict=True)))


def sample_candidates(
    batch: Batch, proposal_model: RetrievalModel, optional_signals: Sequence[Signal]
) -> CandidateSample:
    """Sample the positives and negatives of a batch, each pair independently.

    Args:
        batch: The queries, with their held-out links.
        proposal_model: Negatives to which it gives high scores are favoured, since they carry
            most of the softmax.
        optional_signals: Further signals to evaluate on the sample.

    Returns:
        The sample, with the proposal model's signals and then `optional_signals` as its columns.
    """
    context = proposal_model.context
    queries, trainable_mask, positive_mask = batch.build_labelled_queries()
    scores, base_readers = proposal_model.compute_scores(queries)
    probabilities = _convert_to_inclusion_probabilities(
        scores, trainable_mask, positive_mask, context.hyperparameters
    )
    is_sampled = batch.rng.random(probabilities.shape, np.float32) < probabilities
    is_sampled[~(is_sampled & positive_mask).any(axis=1)] = False
    query_indices, targets = _find_true_indices(is_sampled)
    readers = chain(base_readers, compute_signal_readers(context, optional_signals, queries))
    return CandidateSample(
        np.column_stack([read_values(query_indices, targets) for read_values in readers]),
        batch.fold.degree_bias.compute_deficit_features(targets),
        positive_mask[query_indices, targets],
        1 / np.minimum(probabilities[query_indices, targets], 1),
        np.unique(query_indices, return_counts=True)[1],
    )


def _convert_to_inclusion_probabilities(
    scores: Array, trainable_mask: Array, positive_mask: Array, hyperparameters: Hyperparameters
) -> Array:
    """Overwrite `scores` with inclusion probabilities, which are not yet capped at 1.

    Negatives get a mixture of the softmax of their scores and the uniform distribution. Positives
    get the uniform distribution. All arrays have shape `(query_count, target_count)`.
    """
    scores -= scores.max(axis=1, keepdims=True, where=trainable_mask, initial=-1e6)
    probabilities: Array = np.exp(np.clip(scores, -30, 0), out=scores)
    negative_mask = trainable_mask & ~positive_mask
    probabilities *= negative_mask
    uniform_fraction = hyperparameters.uniform_negative_fraction
    softmax_count = (1 - uniform_fraction) * hyperparameters.negative_sample_count
    uniform_count = uniform_fraction * hyperparameters.negative_sample_count
    totals = probabilities.sum(axis=1, keepdims=True)
    probabilities *= (softmax_count * compute_reciprocals(totals)).astype(np.float32)
    uniform = uniform_count * compute_reciprocals(count_true_per_row(negative_mask)[:, None])
    np.add(probabilities, uniform.astype(np.float32), out=probabilities, where=negative_mask)
    query_indices, targets = _find_true_indices(positive_mask)
    positive_counts = np.bincount(query_indices)[query_indices]
    probabilities[query_indices, targets] = hyperparameters.positive_sample_count / positive_counts
    return probabilities


def _find_true_indices(mask: Array) -> tuple[Array, Array]:
    """Return `np.nonzero(mask)` for a matrix, many times faster."""
    rows, columns = np.divmod(np.flatnonzero(mask), mask.shape[1])
    return rows, columns
