"""Sequential co-occurrence: what others linked just after, or just before, the query's targets."""

from typing import Self

from hinexp.graph.schema import MetaPath, Schema
from hinexp.methods.blend.kernels.sequences import collect_co_occurring_events
from hinexp.methods.blend.queries import QueryBlock
from hinexp.methods.blend.signals.base import FactoredValues, Signal, SignalInput
from hinexp.methods.blend.signals.context import (
    SignalContext,
    get_identity_propagator,
    get_timeline,
)
from hinexp.walks.arrays import CsrArrays

_DIRECTIONS = {"after": 1, "before": -1}


class SequenceSignal(Signal):
    """How often, and how closely, the target follows or precedes the query's latest targets."""

    @classmethod
    def list_base_signals(cls, context: SignalContext, max_path_length: int) -> list[Self]:
        return [cls(variant) for variant in _DIRECTIONS] if context.has_order else []

    def compute_values(self, context: SignalContext, queries: QueryBlock) -> FactoredValues:
        timeline, hyperparameters = get_timeline(context), context.hyperparameters
        histories = timeline.get_histories(queries)
        csr_arrays = collect_co_occurring_events(
            timeline.events,
            queries.node_weights.indptr,
            histories.offsets,
            histories.fields["target"],
            timeline.get_cutoffs(queries),
            _DIRECTIONS[self.variant],
            hyperparameters.sequence_history_length,
            hyperparameters.sequence_history_decay,
            hyperparameters.sequence_event_count,
            hyperparameters.sequence_window_size,
        )
        return FactoredValues(CsrArrays(*csr_arrays), get_identity_propagator(context))

    def get_explanation_paths(self, context: SignalContext) -> list[MetaPath]:
        return [context.collaborative_path]

    def get_importance_label(self, schema: Schema) -> str:
        return "linked in sequence"

    @property
    def input_kind(self) -> SignalInput:
        return SignalInput.ORDER
