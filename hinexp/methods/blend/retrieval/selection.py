"""Forward selection: adds the optional signals that raise the likelihood most."""

import numpy as np

from hinexp.graph.matrices import Array
from hinexp.methods.blend.hyperparameters import Hyperparameters
from hinexp.methods.blend.retrieval.loss import (
    FittedWeights,
    SoftmaxLoss,
    WeightPrior,
    fit_weights,
)
from hinexp.methods.blend.retrieval.sampling import CandidateSample


def select_signals(
    sample: CandidateSample, prior: WeightPrior, base_count: int, hyperparameters: Hyperparameters
) -> tuple[list[int], FittedWeights]:
    """Add signals in rounds, and refit the weights after each round.

    Args:
        sample: The values of all signals.
        prior: The prior of all signals.
        base_count: The number of leading signals that are always selected.
        hyperparameters: Gives the number and size of the rounds, and the minimum gain.

    Returns:
        The ascending indices of the selected signals, and their weights.
    """
    loss, selected = SoftmaxLoss(sample, prior, hyperparameters), list(range(base_count))
    min_gain = hyperparameters.min_likelihood_gain * prior.regularization_multiplier
    round_size = hyperparameters.signals_per_selection_round

    def fit_selected() -> FittedWeights:
        return fit_weights(
            sample._replace(signal_values=sample.signal_values[:, selected]),
            prior._replace(
                means=prior.means[selected], is_non_negative=prior.is_non_negative[selected]
            ),
            hyperparameters,
        )

    fitted = fit_selected()
    for _ in range(hyperparameters.selection_round_count):
        signal_weights = np.zeros(prior.means.shape)
        signal_weights[selected] = fitted.signal_weights
        weights = np.append(signal_weights, fitted.deficit_weights)
        added = _find_best_additions(
            loss, weights, selected, len(signal_weights), min_gain, round_size
        )
        if added:
            selected = sorted(selected + added)
            fitted = fit_selected()
        if len(added) < round_size:
            break
    return selected, fitted


def _find_best_additions(
    loss: SoftmaxLoss,
    weights: Array,
    selected: list[int],
    signal_count: int,
    min_gain: float,
    max_count: int,
) -> list[int]:
    """Find up to `max_count` signals greedily, from the quadratic approximation at `weights`."""
    gradient, hessian = loss.compute_derivatives(weights, loss.evaluate(weights)[1])
    fitted_columns = [2 * signal + feature for signal in selected for feature in (0, 1)]
    fitted_columns += range(2 * signal_count, len(weights))
    gradient, hessian = _eliminate_columns(gradient, hessian, fitted_columns)
    added: list[int] = []
    for _ in range(max_count):
        gains = [
            0 if signal in selected + added else _estimate_gain(gradient, hessian, signal)
            for signal in range(signal_count)
        ]
        best = int(np.argmax(gains))
        if gains[best] < min_gain:
            break
        added.append(best)
        gradient, hessian = _eliminate_columns(gradient, hessian, [2 * best, 2 * best + 1])
    return added


def _estimate_gain(gradient: Array, hessian: Array, signal: int) -> float:
    """Estimate by how much one Newton step on the two weights of `signal` lowers the loss."""
    pair = slice(2 * signal, 2 * signal + 2)
    return float(gradient[pair] @ np.linalg.lstsq(hessian[pair, pair], gradient[pair])[0] / 2)


def _eliminate_columns(gradient: Array, hessian: Array, columns: list[int]) -> tuple[Array, Array]:
    """Return the derivatives after minimising over `columns`: the Schur complement."""
    response = np.linalg.solve(hessian[np.ix_(columns, columns)], hessian[columns])
    return gradient - gradient[columns] @ response, hessian - hessian[:, columns] @ response
