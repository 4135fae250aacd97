"""Repeats: how often, and how recently, the query itself has linked the target."""

from typing import Self

from hinexp.graph.schema import MetaPath, Schema
from hinexp.methods.blend.queries import QueryBlock
from hinexp.methods.blend.signals.base import FactoredValues, Signal
from hinexp.methods.blend.signals.context import (
    SignalContext,
    get_identity_propagator,
    get_recency_weighted_links,
)
from hinexp.methods.blend.signals.shared.propagation import build_frontier


class RepeatSignal(Signal):
    """The number of the query's events with the target. Two variants weight them by recency.

    It reads no other query's events, so it needs no cutoff.
    """

    is_pooled = False

    @classmethod
    def list_base_signals(cls, context: SignalContext, max_path_length: int) -> list[Self]:
        if not context.training.task.allow_repeats:
            return []
        return [cls(variant) for variant in ("count", *context.recency_variants)]

    def compute_values(self, context: SignalContext, queries: QueryBlock) -> FactoredValues:
        if self.variant == "count":
            counts = queries.get_task_links("counts")
        else:
            counts = get_recency_weighted_links(context, queries, self.variant)
        return FactoredValues(build_frontier(counts), get_identity_propagator(context))

    def get_explanation_paths(self, context: SignalContext) -> list[MetaPath]:
        return [(context.training.step,)]

    def get_importance_label(self, schema: Schema) -> str:
        return "the query's own events"
