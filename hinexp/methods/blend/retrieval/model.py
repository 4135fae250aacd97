"""The log-linear model: the weighted sum of the signals' log features."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.sparse import csr_array

from hinexp.graph.matrices import Array
from hinexp.methods.blend.queries import QueryBlock
from hinexp.methods.blend.retrieval.scores import (
    ScoreAccumulator,
    SignalReader,
    compute_log_features,
)
from hinexp.methods.blend.signals.base import (
    FactoredValues,
    QueryIndependentSignal,
    Signal,
)
from hinexp.methods.blend.signals.context import (
    SignalContext,
    cache_per_context,
    get_identity_propagator,
)
from hinexp.methods.blend.signals.shared.propagation import build_frontier
from hinexp.support.randomness import create_rng
from hinexp.walks.arrays import CsrArrays


class RetrievalModel:
    """Stage 1 on one set of training data.

    Args:
        context: The data that the signals are computed on.
        signals: Fastest in the order of `Signal.get_sort_key`.
        weights: Shape `(signal_count, 2)`: one weight for each log feature.
        seed: Determines how ties are broken.
    """

    def __init__(
        self, context: SignalContext, signals: Sequence[Signal], weights: Array, seed: int
    ) -> None:
        self.context, self.signals, self.weights = context, signals, weights
        self.target_offsets = np.zeros(context.target_count, np.float32)
        """The part of each target's score that is the same for all queries."""
        for signal, signal_weights in zip(signals, weights, strict=True):
            if isinstance(signal, QueryIndependentSignal):
                values = _get_normalized_target_values(context, signal)
                features = compute_log_features(values, context.hyperparameters)
                self.target_offsets += features @ signal_weights
        # Ties are broken at random, since the order of ids could carry information.
        noise = create_rng(seed, "blend lots").random(context.target_count, np.float32)
        self.target_offsets += noise * np.float32(1e-3)

    def compute_scores(self, queries: QueryBlock) -> tuple[Array, list[SignalReader]]:
        """Return scores of shape `(query_count, target_count)`, and a reader for each signal."""
        context = self.context
        accumulator = ScoreAccumulator(
            self.target_offsets, queries.candidate_mask, context.hyperparameters
        )
        readers = [
            _add_signal(context, signal, weights, queries, accumulator)
            for signal, weights in zip(self.signals, self.weights, strict=True)
        ]
        return accumulator.scores, readers


def compute_signal_readers(
    context: SignalContext, signals: Sequence[Signal], queries: QueryBlock
) -> Iterator[SignalReader]:
    """Yield a reader for each of `signals` on `queries`, lazily so that each can be freed."""
    offsets = np.zeros(context.target_count, np.float32)
    accumulator = ScoreAccumulator(offsets, queries.candidate_mask, context.hyperparameters)
    for signal in signals:
        yield _add_signal(context, signal, np.zeros(2), queries, accumulator)


def _add_signal(
    context: SignalContext,
    signal: Signal,
    weights: Array,
    queries: QueryBlock,
    accumulator: ScoreAccumulator,
) -> SignalReader:
    if isinstance(signal, QueryIndependentSignal):  # its term is already in the target offsets
        target_values = _get_normalized_target_values(context, signal)
        return lambda query_indices, targets: np.asarray(target_values[targets])
    values = signal.compute_values(context, queries)
    if not isinstance(values, FactoredValues):
        frontier = _convert_to_frontier(signal, values, accumulator.scores.shape)
        values = FactoredValues(frontier, get_identity_propagator(context))
    return accumulator.add_signal(values, weights)


def _convert_to_frontier(
    signal: Signal, values: "Array | csr_array", shape: tuple[int, ...]
) -> CsrArrays:
    """Validate the `values` of `signal` against `shape`, and convert them for the kernels."""
    if not isinstance(values, np.ndarray):
        matrix = csr_array(values, dtype=np.float32)
        _validate_values(signal, matrix.data, matrix.shape, shape)
        return build_frontier(matrix)
    _validate_values(signal, values.astype(np.float32, copy=False), values.shape, shape)
    # Listing every entry is many times faster than finding the non-zero ones.
    starts = np.arange(shape[0] + 1, dtype=np.uint32) * np.uint32(shape[1])
    columns = np.tile(np.arange(shape[1], dtype=np.uint32), shape[0])
    return CsrArrays(starts, columns, np.ascontiguousarray(values, np.float32).ravel())


@cache_per_context
def _get_normalized_target_values(context: SignalContext, signal: QueryIndependentSignal) -> Array:
    """Return the values of `signal` divided by their mean over the catalogue."""
    values = signal.compute_target_values(context)
    _validate_values(signal, values, values.shape, (context.target_count,))
    mean = values[context.training.catalogue].mean()
    return np.asarray(values / (mean or 1), np.float32)


def _validate_values(
    signal: Signal, values: Array, shape: tuple[int, ...], expected_shape: tuple[int, ...]
) -> None:
    """Reject a `shape` or `values` that the kernels would silently misread."""
    name = type(signal).__name__
    if shape != expected_shape:
        raise ValueError(f"{name} returned the shape {shape}. Return the shape {expected_shape}.")
    invalid_values = values[~np.isfinite(values) | (values < 0)]
    if len(invalid_values):
        raise ValueError(f"{name} returned {invalid_values[0]}. Return finite values of 0 or more.")
