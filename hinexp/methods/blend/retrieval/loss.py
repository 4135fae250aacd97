"""The sampled softmax loss of the log-linear model, and its minimisation by Newton's method."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from hinexp.graph.matrices import Array
from hinexp.methods.blend.hyperparameters import Hyperparameters
from hinexp.methods.blend.retrieval.sampling import CandidateSample
from hinexp.methods.blend.retrieval.scores import compute_log_features

MAX_NEWTON_STEPS, MAX_STEP_HALVINGS = 50, 20
LOSS_TOLERANCE = 1e-3
"""Newton's method stops when a step lowers the loss per query by less than this."""


class WeightPrior(NamedTuple):
    """The regularisation and the constraints of the signals' weights."""

    means: Array
    """Shape `(signal_count, 2)`. The L2 penalty shrinks the weights towards these."""
    is_non_negative: Array
    """Shape `(signal_count,)`: whether a signal's weights are constrained to be non-negative."""
    regularization_multiplier: float = 1


class FittedWeights(NamedTuple):
    """The minimum of the loss."""

    signal_weights: Array
    """Shape `(signal_count, 2)`."""
    deficit_weights: Array
    """The weights of the degree-deficit features, which inference does not use."""
    lifts: Array
    """Shape `(signal_count,)`: each signal's mean term for positives, minus that for candidates."""


class SoftmaxLoss:
    """The softmax cross-entropy of the positives in `sample`, summed over queries, plus L2.

    Its parameter vector has two weights for each signal, and then those of the deficit features.
    """

    def __init__(
        self, sample: CandidateSample, prior: WeightPrior, hyperparameters: Hyperparameters
    ) -> None:
        log_features = compute_log_features(sample.signal_values, hyperparameters)
        log_features = log_features.reshape(len(log_features), -1)
        self.features = np.hstack([log_features, sample.deficit_features], dtype=np.float32)
        """Shape `(pair_count, weight_count)`."""
        self._prior_means = np.append(prior.means, np.zeros(sample.deficit_features.shape[1]))
        self._l2_penalty = hyperparameters.l2_penalty * prior.regularization_multiplier
        self._sample, self._group_starts = sample, np.append(0, sample.group_sizes.cumsum())
        self.labels = self.normalize_by_query(sample.is_positive * sample.importance_weights)
        """Shape `(pair_count,)`: each query's distribution over its positives."""

    def normalize_by_query(self, values: Array) -> Array:
        """Divide `values` of shape `(pair_count,)` by their sum within each query."""
        return np.asarray(values / self._reduce_by_query(np.add, values), np.float32)

    def evaluate(self, weights: Array) -> tuple[float, Array]:
        """Return the loss at `weights`, and the probabilities of shape `(pair_count,)`."""
        scores = (self.features @ weights.astype(np.float32)).astype(np.float64)
        scores -= self._reduce_by_query(np.maximum, scores)
        unnormalized = np.exp(scores) * self._sample.importance_weights
        totals = np.add.reduceat(unnormalized, self._group_starts[:-1])
        penalty = self._l2_penalty / 2 * np.sum((weights - self._prior_means) ** 2)
        loss = float(np.log(totals).sum() - self.labels @ scores + penalty)
        return loss, self.normalize_by_query(unnormalized)

    def compute_derivatives(self, weights: Array, probabilities: Array) -> tuple[Array, Array]:
        """Return the gradient and the Hessian at `weights`, given `evaluate`'s `probabilities`."""
        penalty_gradient = self._l2_penalty * (weights - self._prior_means)
        gradient = (probabilities - self.labels) @ self.features + penalty_gradient
        by_query = csr_array((probabilities, np.arange(len(probabilities)), self._group_starts))
        # Centring each query before the product keeps the Hessian positive definite in float32.
        deviations = np.repeat(by_query @ self.features, self._sample.group_sizes, axis=0)
        deviations -= self.features
        deviations *= np.sqrt(probabilities)[:, None]
        return gradient, deviations.T @ deviations + self._l2_penalty * np.eye(len(weights))

    def minimize(self, is_free: Array) -> Array:
        """Return the optimal weights, with those outside the mask `is_free` fixed at 0."""
        weights = self._prior_means * is_free
        loss, probabilities = self.evaluate(weights)
        for _ in range(MAX_NEWTON_STEPS):
            gradient, hessian = self.compute_derivatives(weights, probabilities)
            step, previous_loss = np.zeros(len(weights)), loss
            step[is_free] = np.linalg.solve(hessian[np.ix_(is_free, is_free)], gradient[is_free])
            for _ in range(MAX_STEP_HALVINGS):
                loss, probabilities = self.evaluate(weights - step)
                if loss <= previous_loss:
                    break
                step /= 2
            weights -= step
            if previous_loss - loss < LOSS_TOLERANCE * len(self._sample.group_sizes):
                break
        return np.asarray(weights)

    def _reduce_by_query(self, ufunc: np.ufunc, values: Array) -> Array:
        return np.repeat(ufunc.reduceat(values, self._group_starts[:-1]), self._sample.group_sizes)


def fit_weights(
    sample: CandidateSample, prior: WeightPrior, hyperparameters: Hyperparameters
) -> FittedWeights:
    """Minimise the loss on `sample`. A weight that violates the `prior`'s constraint becomes 0."""
    loss, weight_count = SoftmaxLoss(sample, prior, hyperparameters), prior.means.size
    deficit_count = sample.deficit_features.shape[1]
    is_constrained = np.append(prior.is_non_negative.repeat(2), np.zeros(deficit_count, bool))
    is_free = np.ones(len(is_constrained), bool)
    weights = loss.minimize(is_free)
    while np.any(is_constrained & (weights < 0)):
        is_free &= ~is_constrained | (weights >= 0)
        weights = loss.minimize(is_free)
    uniform = loss.normalize_by_query(sample.importance_weights)
    feature_gaps = (loss.labels - uniform) @ loss.features / len(sample.group_sizes)
    lifts = (weights * feature_gaps)[:weight_count].reshape(-1, 2).sum(axis=1)
    return FittedWeights(weights[:weight_count].reshape(-1, 2), weights[weight_count:], lifts)
