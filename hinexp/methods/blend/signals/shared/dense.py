"""Signals of dense features: one product of the block's profiles with all targets' profiles.

Profiles are rounded to integers, so that every partial sum of a product is exact in float32.
Otherwise BLAS would round a query's values differently in blocks of different sizes.
"""

from abc import abstractmethod

import numpy as np

from hinexp.graph.matrices import Array, compute_reciprocals
from hinexp.methods.blend.queries import QueryBlock
from hinexp.methods.blend.signals.context import SignalContext, cache_per_context
from hinexp.methods.blend.signals.shared.features import FeatureSignal
from hinexp.methods.blend.signals.shared.histories import weight_history

PROFILE_NORM = 4000
"""Its square, with the rounding errors, is below 2²⁴, up to which float32 holds every integer."""


class DenseFeatureSignal(FeatureSignal):
    """The product of the query's and the target's profile, after `convert_similarities`.

    A query's profile is the weighted sum of its targets' profiles. In the view `queries`, a
    target's profile is the shrunk mean of its queries' profiles instead.
    """

    @abstractmethod
    def get_profiles(self, context: SignalContext) -> Array:
        """Return the result of `build_profiles` for the nodes of `side`, from a cache."""

    def compute_values(self, context: SignalContext, queries: QueryBlock) -> Array:
        profiles = self.get_profiles(context)
        if self.side == "targets":
            weights, target_profiles = weight_history(context, queries, self.view), profiles
        else:
            weights, target_profiles = queries.node_weights, _get_query_means(context, self)
        query_profiles = _quantize_rows(weights.astype(np.float32) @ profiles)
        return convert_similarities(query_profiles @ target_profiles.T)


def convert_similarities(values: Array) -> Array:
    """Replace `values` in place by max(1 + z/4, 0)⁴, where z is the z-score within their row.

    Its logarithm is about z near the mean, and unlike exp(z) it lets no outlier dominate the mean.
    """
    values -= values.mean(axis=1, keepdims=True)
    values *= compute_reciprocals(4 * values.std(axis=1, keepdims=True)).astype(np.float32)
    values += 1
    np.maximum(values, 0, out=values)
    values *= values
    values *= values
    return values


def build_profiles(values: Array, is_present: Array) -> Array:
    """Centre and quantise feature vectors.

    Args:
        values: Shape `(node_count, dimension)`.
        is_present: Shape `(node_count,)`: whether a node has the feature.

    Returns:
        Integers in float32, of the same shape. A row has about the norm `PROFILE_NORM`, or is 0.
    """
    total = values.sum(axis=0, dtype=float, where=is_present[:, None])
    centered = values - (total / max(is_present.sum(), 1)).astype(np.float32)
    centered[~is_present] = 0
    return _quantize_rows(centered)


def _quantize_rows(rows: Array) -> Array:
    """Scale the non-zero `rows` to `PROFILE_NORM` and round them, in place."""
    norms = np.sqrt(np.einsum("ij,ij->i", rows, rows, dtype=float))
    rows *= PROFILE_NORM * compute_reciprocals(norms)[:, None]
    return np.rint(rows, out=rows)


@cache_per_context
def _get_query_means(context: SignalContext, signal: DenseFeatureSignal) -> Array:
    """Return the shrunk and rounded mean of each target's queries' profiles."""
    means: Array = context.links.T @ signal.get_profiles(context)
    means /= (context.target_degrees + context.hyperparameters.feature_prior_link_count)[:, None]
    return np.rint(means, out=means)
