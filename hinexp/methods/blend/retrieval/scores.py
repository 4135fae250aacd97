"""Turns a signal into its term of the score.

A signal is divided by its mean over the query's candidates, and each value x then adds
v · log(1 + x / 0.1) + w · log(1 + x / 3). Up to `max_dense_target_count` targets, one vectorised
pass over all of them is fastest. Beyond that, only the non-zero values are visited.
"""

from collections.abc import Callable

import numpy as np

from hinexp.graph.matrices import Array
from hinexp.methods.blend.hyperparameters import Hyperparameters
from hinexp.methods.blend.kernels.scores import (
    add_dense_signal,
    add_sparse_signal,
    gather_entries,
    unpack_values,
)
from hinexp.methods.blend.queries import get_block_size
from hinexp.methods.blend.signals.base import FactoredValues
from hinexp.methods.blend.signals.context import SignalContext
from hinexp.methods.blend.signals.shared.features import SIDES, get_features
from hinexp.methods.blend.signals.shared.propagation import get_zeroed_buffer

SignalReader = Callable[[Array, Array], Array]
"""Returns a signal's normalised values at query indices within the block and target indices.
The two arguments are broadcast together."""


def compute_log_features(values: Array, hyperparameters: Hyperparameters) -> Array:
    """Return log(1 + `values` / scale) at both feature scales, of shape `(*values.shape, 2)`."""
    features = np.empty((*values.shape, 2), np.float32)
    for index, feature_scale in enumerate(hyperparameters.feature_scales):
        np.divide(values, feature_scale, out=features[..., index])
    features += 1
    return np.log(features, out=features)


def count_true_per_row(mask: Array) -> Array:
    """Return `mask.sum(axis=1)`, several times faster."""
    return np.array([np.count_nonzero(row) for row in mask])


class ScoreAccumulator:
    """The scores of a block of queries, to which signals are added one at a time.

    Args:
        target_offsets: The initial scores of every query, of shape `(target_count,)`.
        candidate_mask: Booleans of shape `(query_count, target_count)`.
        hyperparameters: The modelling constants.
    """

    def __init__(
        self, target_offsets: Array, candidate_mask: Array, hyperparameters: Hyperparameters
    ) -> None:
        self.scores = np.tile(target_offsets, (len(candidate_mask), 1))
        self._candidates = candidate_mask, count_true_per_row(candidate_mask).astype(np.float32)
        self._inverse_scales = (1 / np.array(hyperparameters.feature_scales)).astype(np.float32)
        self._is_dense = len(target_offsets) <= hyperparameters.max_dense_target_count

    def add_signal(self, values: FactoredValues, weights: Array) -> SignalReader:
        """Add the log features of `values` with `weights` of shape `(2,)`. Return their reader."""
        add = self._add_dense if self._is_dense else self._add_sparse
        return add(values, weights.astype(np.float32))

    def _add_dense(self, values: FactoredValues, weights: Array) -> SignalReader:
        target_count = self.scores.shape[1]
        packed = np.empty(self.scores.shape, np.uint16)
        add_dense_signal(
            values.last_step.links,
            values.last_step.prune_frontier(values.frontier)[0],
            get_zeroed_buffer(target_count),
            weights,
            self._inverse_scales,
            self.scores,
            *self._candidates,
            packed,
        )

        def read_values(query_indices: Array, targets: Array) -> Array:
            return unpack_values(packed.take(query_indices * target_count + targets))

        return read_values

    def _add_sparse(self, values: FactoredValues, weights: Array) -> SignalReader:
        target_count = self.scores.shape[1]
        signal = values.last_step.propagate(values.frontier)
        add_sparse_signal(signal, weights, self._inverse_scales, self.scores, *self._candidates)

        def read_values(query_indices: Array, targets: Array) -> Array:
            rows, columns = np.broadcast_arrays(query_indices, targets)
            buffer = get_zeroed_buffer(target_count)
            entries = gather_entries(signal, rows.flatten(), columns.flatten(), buffer)
            return np.asarray(entries.reshape(rows.shape))

        return read_values


def estimate_scratch_bytes(context: SignalContext, signal_count: int) -> int:
    """Estimate the memory for computing `signal_count` signals of one block of queries."""
    target_count, link_budget = context.target_count, context.hyperparameters.link_budget
    is_dense = target_count <= context.hyperparameters.max_dense_target_count
    signal_bytes = 2 * target_count if is_dense else 16 * link_budget
    query_bytes = signal_bytes * signal_count + 8 * target_count + 64 * link_budget
    features = [get_features(context, side) for side in SIDES]
    if any(side.vectors or side.numbers is not None for side in features):
        # Their signals have a value for every target, which the sparse form stores with its index.
        query_bytes += target_count * (16 if is_dense else 16 + 8 * signal_count)
    return get_block_size(context.training) * query_bytes
