"""Subsamples candidate lists, with importance weights that keep the softmax's sums unbiased."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hinexp.graph.matrices import Array
from hinexp.methods.blend.hyperparameters import Hyperparameters
from hinexp.methods.blend.reranking.candidates import CandidateLists


class TrainingExamples(NamedTuple):
    """Sampled candidates of the lists that contain a positive."""

    features: Array
    """Shape `(list_count, sample_size, feature_count)`."""
    deficit_features: Array
    """Shape `(list_count, sample_size, deficit_feature_count)`. See `degree_bias.py`."""
    logit_offsets: Array
    """Shape `(list_count, sample_size)`: stage 1 log-probability plus log importance weight."""
    labels: Array
    """Shape `(list_count, sample_size)`: a positive's weight in the loss, or 0 for a negative."""

    @classmethod
    def concatenate(cls, examples: Sequence["TrainingExamples"]) -> "TrainingExamples":
        """Concatenate the lists of all `examples`."""
        return cls(*map(np.concatenate, zip(*examples, strict=True)))


def sample_examples(
    lists: CandidateLists,
    features: Array,
    deficit_features: Array,
    labels: Array,
    rng: np.random.Generator,
    hyperparameters: Hyperparameters,
) -> TrainingExamples:
    """Sample each list by priority sampling (Duffield et al., 2007).

    Positives and candidates with a high stage 1 probability are favoured.

    Args:
        lists: Candidate lists that each contain a positive.
        features: Shape `(list_count, feature_count, list_length)`.
        deficit_features: Shape `(list_count, list_length, deficit_feature_count)`.
        labels: Shape `(list_count, list_length)`: a positive's weight, or 0 for a negative.
        rng: The source of the priorities.
        hyperparameters: Gives the sample size and the sampling weights.

    Returns:
        Up to `sampled_candidate_count` candidates of each list.
    """
    is_positive, rows = labels > 0, np.arange(len(labels))[:, None]
    weights = np.exp(hyperparameters.sampling_exponent * lists.log_probabilities) * lists.is_valid
    weights = weights / weights.sum(axis=1, keepdims=True)
    positive_counts = is_positive.sum(axis=1, keepdims=True)
    weights += hyperparameters.positive_sampling_mass * is_positive / positive_counts
    priorities = weights / (1 - rng.random(weights.shape))
    order, size = np.argsort(-priorities, axis=1), hyperparameters.sampled_candidate_count
    sampled, first_rejected = order[:, :size], order[:, size : size + 1]
    weights = np.take_along_axis(weights, sampled, axis=1)
    # The sum is 0 where a list is sampled whole.
    threshold = np.take_along_axis(priorities, first_rejected, axis=1).sum(axis=1, keepdims=True)
    importance_weights = np.where(weights > 0, np.maximum(1, threshold / (weights + 1e-30)), 1e-30)
    return TrainingExamples(
        features[rows, :, sampled],
        deficit_features[rows, sampled],
        (lists.log_probabilities[rows, sampled] + np.log(importance_weights)).astype(np.float32),
        (labels[rows, sampled] * importance_weights).astype(np.float32),
    )
