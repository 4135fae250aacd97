"""Fits stage 1: samples candidates, selects signals and finds their weights."""

from collections.abc import Iterator, Sequence

import numpy as np

from hinexp.graph.matrices import Array
from hinexp.methods.blend.folds import Batch, map_batches
from hinexp.methods.blend.retrieval.loss import WeightPrior
from hinexp.methods.blend.retrieval.model import RetrievalModel
from hinexp.methods.blend.retrieval.sampling import CandidateSample, sample_candidates
from hinexp.methods.blend.retrieval.selection import select_signals
from hinexp.methods.blend.signals.base import Signal
from hinexp.methods.blend.signals.registry import list_base_signals, list_optional_signals
from hinexp.support.errors import UserError


def fit_retrieval(
    batches: Sequence[Batch], max_path_length: int, seed: int, progress: Iterator[int]
) -> tuple[list[Signal], Array, Array]:
    """Select the signals of the log-linear model, and fit their weights.

    Args:
        batches: The training queries. The first batch's fold determines which signals are tried.
        max_path_length: The maximum length of the meta-paths to try.
        seed: Determines how the proposal model breaks ties.
        progress: Is advanced once for each batch.

    Returns:
        The signals with a non-zero weight in evaluation order, their weights of shape
        `(signal_count, 2)`, and their lifts of shape `(signal_count,)`.

    Raises:
        UserError: If the sample has no positive.
    """
    context = batches[0].fold.context
    hyperparameters = context.hyperparameters
    base_signals = list_base_signals(context, max_path_length)
    optional_signals = list_optional_signals(context, max_path_length)
    signals, base_count = base_signals + optional_signals, len(base_signals)
    prior_means = np.zeros((len(signals), 2))
    prior_means[:base_count] = hyperparameters.prior_weight

    # Negatives are proposed by the base signals at their prior weights.
    proposal_models = {
        fold_context: RetrievalModel(fold_context, base_signals, prior_means[:base_count], seed)
        for fold_context in {batch.fold.context for batch in batches}
    }

    def sample_batch(batch: Batch) -> CandidateSample:
        return sample_candidates(batch, proposal_models[batch.fold.context], optional_signals)

    sample = CandidateSample.concatenate(map_batches(sample_batch, batches, base_count, progress))
    if not len(sample.group_sizes):
        raise UserError(
            f"too few training links ({context.links.nnz} after the hold-out) to fit HeteBlend: "
            "no held-out link is a candidate. Use more data, or a method without training, "
            "such as ppr."
        )

    prior = WeightPrior(
        prior_means,
        np.array([signal.can_reveal_future(context) for signal in signals]),
        hyperparameters.get_regularization_multiplier(context.has_global_cutoff),
    )
    indices, fitted = select_signals(sample, prior, base_count, hyperparameters)
    selected = [signals[index] for index in indices]
    non_zero = np.flatnonzero(fitted.signal_weights.any(axis=1))
    order = sorted(non_zero, key=lambda index: selected[index].get_sort_key())
    return [selected[index] for index in order], fitted.signal_weights[order], fitted.lifts[order]
