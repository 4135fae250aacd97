"""The target's popularity in a window that ends at the query's cutoff."""

from typing import Self

import numpy as np

from hinexp.graph.schema import Schema
from hinexp.methods.blend.queries import QueryBlock
from hinexp.methods.blend.signals.base import FactoredValues, Signal, SignalInput
from hinexp.methods.blend.signals.context import (
    SignalContext,
    get_identity_propagator,
    get_timeline,
)
from hinexp.walks.arrays import CsrArrays


class RecentPopularitySignal(Signal):
    """The target's degree among the last links before the cutoff. `variant` names the window."""

    @classmethod
    def list_base_signals(cls, context: SignalContext, max_path_length: int) -> list[Self]:
        windows = context.hyperparameters.popularity_window_divisors
        return [cls(window) for window in windows] if context.has_timestamps else []

    def compute_values(self, context: SignalContext, queries: QueryBlock) -> FactoredValues:
        timeline, hyperparameters = get_timeline(context), context.hyperparameters
        divisor = hyperparameters.popularity_window_divisors[self.variant]
        cutoffs, degrees_by_cutoff = timeline.get_cutoffs(queries), {}
        for cutoff in np.unique(cutoffs):
            window_size = min(cutoff, hyperparameters.max_popularity_link_count) // divisor + 1
            window = timeline.events.targets[max(cutoff - window_size, 0) : cutoff]
            degrees_by_cutoff[cutoff] = np.unique(window, return_counts=True)
        targets, degrees = zip(*(degrees_by_cutoff[cutoff] for cutoff in cutoffs), strict=True)
        frontier = CsrArrays(
            np.cumsum([0, *map(len, targets)], dtype=np.uint32),
            np.concatenate(targets).astype(np.uint32),
            np.hstack(degrees, dtype=np.float32),
        )
        return FactoredValues(frontier, get_identity_propagator(context))

    def get_importance_label(self, schema: Schema) -> str:
        return "popular at the time"

    @property
    def input_kind(self) -> SignalInput:
        return SignalInput.ORDER
