"""Item-based kNN on attributes: targets whose attributes resemble those of the query's targets."""

from typing import NamedTuple, Self

import numpy as np

from hinexp.graph.schema import MetaPath, Schema
from hinexp.methods.blend.queries import QueryBlock
from hinexp.methods.blend.signals.base import FactoredValues, Signal, SignalInput
from hinexp.methods.blend.signals.context import SignalContext, cache_per_context
from hinexp.methods.blend.signals.shared.attributes import normalize_rows_with_shrinkage
from hinexp.methods.blend.signals.shared.histories import weight_history
from hinexp.methods.blend.signals.shared.meta_paths import list_similarity_paths
from hinexp.methods.blend.signals.shared.propagation import SparsePropagator, build_frontier


class _Variant(NamedTuple):
    takes_square_root: bool = False
    """Whether each attribute's sum is replaced by its root, which favours many weak matches."""
    is_recency_weighted: bool = False
    """Whether the query's targets are weighted by recency, instead of against popularity."""


_VARIANTS = {
    "sum": _Variant(),
    "root": _Variant(takes_square_root=True),
    "latest": _Variant(is_recency_weighted=True),
    "recent": _Variant(is_recency_weighted=True),
}


class SimilarTargetsSignal(Signal):
    """The weighted sum of the cosines between the target's attributes and each query target's."""

    @classmethod
    def list_base_signals(cls, context: SignalContext, max_path_length: int) -> list[Self]:
        if not context.target_attributes.steps:
            return []
        signals = [cls("sum"), cls("root")] if context.is_small else [cls("sum")]
        return signals + [cls(variant) for variant in context.recency_variants]

    @classmethod
    def list_optional_signals(cls, context: SignalContext, max_path_length: int) -> list[Self]:
        return [cls("root")] if context.target_attributes.steps else []

    def compute_values(self, context: SignalContext, queries: QueryBlock) -> FactoredValues:
        options = _VARIANTS[self.variant]
        to_attributes, to_targets = _get_attribute_propagators(context)
        history = build_frontier(weight_history(context, queries, self.variant))
        profile = to_attributes.propagate(history)
        if options.takes_square_root:
            profile = profile._replace(weights=np.sqrt(profile.weights))
        return FactoredValues(profile, to_targets)

    def get_explanation_paths(self, context: SignalContext) -> list[MetaPath]:
        steps = context.target_attributes.steps[: context.hyperparameters.max_relation_count]
        paths = list_similarity_paths(context.schema, steps)
        return [(context.training.step, *path) for path in paths]

    def get_importance_label(self, schema: Schema) -> str:
        return "targets with like attributes"

    @property
    def input_kind(self) -> SignalInput:
        if _VARIANTS[self.variant].is_recency_weighted:
            return SignalInput.ORDER
        return SignalInput.ATTRIBUTES


@cache_per_context
def _get_attribute_propagators(context: SignalContext) -> tuple[SparsePropagator, SparsePropagator]:
    """Return the propagators from the targets to their attributes, and back."""
    hyperparameters = context.hyperparameters
    attributes = normalize_rows_with_shrinkage(context.target_attributes.matrix, hyperparameters)
    return (
        SparsePropagator(attributes, hyperparameters),
        SparsePropagator(attributes.T.tocsr(), hyperparameters, context.target_degrees + 1),
    )
