"""kNN on the numbers, such as a price or an age, of the targets or of the queries."""

import numpy as np

from hinexp.graph.matrices import Array
from hinexp.methods.blend.signals.context import SignalContext, cache_per_context
from hinexp.methods.blend.signals.shared.dense import DenseFeatureSignal, build_profiles
from hinexp.methods.blend.signals.shared.features import Side, get_features, is_informative


class NumberSignal(DenseFeatureSignal):
    """How close the ranks of two nodes are, in all informative number columns together."""

    @classmethod
    def list_informative_features(cls, context: SignalContext, side: Side) -> list[str]:
        return ["numbers"] if _get_pooled_profiles(context, side).shape[1] else []

    def get_profiles(self, context: SignalContext) -> Array:
        return _get_pooled_profiles(context, self.side)


def build_column_profiles(context: SignalContext, side: Side, column: int) -> Array:
    """Expand the number column at index `column` of `side` in Gaussian radial basis functions.

    Returns:
        Profiles of shape `(node_count, center_count)`, whose products fall with the distance
        between two nodes' normal scores.
    """
    features, hyperparameters = get_features(context, side), context.hyperparameters
    assert features.numbers is not None and features.standardised_numbers is not None
    distances = features.standardised_numbers[:, [column]] - hyperparameters.number_centers
    activations = np.exp(-0.5 * (distances / hyperparameters.number_bandwidth) ** 2)
    return build_profiles(activations.astype(np.float32), ~np.isnan(features.numbers[:, column]))


@cache_per_context
def _get_pooled_profiles(context: SignalContext, side: Side) -> Array:
    """Concatenate the profiles of the informative columns, within the norm of one profile."""
    features = get_features(context, side)
    if features.numbers is None:
        return np.zeros((0, 0), np.float32)
    columns = range(len(features.number_columns))
    profiles = (build_column_profiles(context, side, column) for column in columns)
    informative = [profile for profile in profiles if is_informative(context, side, profile)]
    pooled = np.hstack([np.zeros((len(features.numbers), 0), np.float32), *informative])
    return np.asarray(np.rint(pooled / max(len(informative), 1) ** 0.5))
