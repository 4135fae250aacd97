"""The popularity that a target's features predict, which a cold-start target has too."""

from typing import Self

import numpy as np
from scipy.sparse import csr_array

from hinexp.graph.matrices import Array
from hinexp.graph.schema import Schema
from hinexp.methods.blend.signals.base import QueryIndependentSignal, SignalInput
from hinexp.methods.blend.signals.context import SignalContext
from hinexp.methods.blend.signals.numbers import build_column_profiles
from hinexp.methods.blend.signals.shared.dense import convert_similarities
from hinexp.methods.blend.signals.shared.features import get_features
from hinexp.methods.blend.signals.vectors import get_vector_profiles


class FeaturePopularitySignal(QueryIndependentSignal):
    """The sum of the other linked targets' centred log degrees, each times its similarity.

    `variant` is the kind of feature, followed for a number or a vector by a space and its name.
    """

    @classmethod
    def list_optional_signals(cls, context: SignalContext, max_path_length: int) -> list[Self]:
        features = get_features(context, "targets")
        variants = [] if features.text is None else ["text"]
        variants += [f"number {name}" for name in features.number_columns]
        variants += [f"vector {name}" for name in features.vectors]
        return [cls(variant) for variant in variants]

    def compute_target_values(self, context: SignalContext) -> Array:
        profiles, is_linked = self._get_profiles(context), context.links.sum(axis=0) > 0
        log_degrees = np.log1p(context.target_degrees, dtype=np.float32)
        deviations = (log_degrees - log_degrees[is_linked].mean()) * is_linked
        # A target's own degree is left out, or the model would not apply to cold-start targets.
        own_terms = deviations * (profiles * profiles).sum(axis=1)
        predictions = profiles @ (deviations @ profiles) - own_terms
        return np.asarray(convert_similarities(predictions[None])[0])

    def get_importance_label(self, schema: Schema) -> str:
        return f"popularity predicted by {self.variant}"

    @property
    def input_kind(self) -> SignalInput:
        return SignalInput.ATTRIBUTES

    def _get_profiles(self, context: SignalContext) -> "Array | csr_array":
        features = get_features(context, "targets")
        kind, _, name = self.variant.partition(" ")
        if kind == "number":
            return build_column_profiles(context, "targets", features.number_columns.index(name))
        if kind == "vector":
            return get_vector_profiles(features.vectors[name])
        assert features.text is not None
        return features.text
