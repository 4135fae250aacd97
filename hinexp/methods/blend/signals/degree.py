"""Popularity: the target's degree in the task's relation, or in a side relation."""

from typing import Self

from hinexp.graph.matrices import Array
from hinexp.graph.schema import Schema
from hinexp.methods.blend.signals.base import QueryIndependentSignal
from hinexp.methods.blend.signals.context import SignalContext
from hinexp.methods.blend.signals.shared.meta_paths import build_path_sort_key


class DegreeSignal(QueryIndependentSignal):
    """The target's degree along the one step in `path`, which starts at the targets."""

    @classmethod
    def list_base_signals(cls, context: SignalContext, max_path_length: int) -> list[Self]:
        return [cls(path=(context.schema.back(context.training.step),))]

    @classmethod
    def list_optional_signals(cls, context: SignalContext, max_path_length: int) -> list[Self]:
        paths = [(step,) for step in context.schema.get_folded_steps(context.training.target_type)]
        paths.sort(key=build_path_sort_key(context))
        return [cls(path=path) for path in paths[: context.hyperparameters.max_degree_signal_count]]

    def compute_target_values(self, context: SignalContext) -> Array:
        if self.path[0] == context.schema.back(context.training.step):
            return context.target_degrees
        return context.training.network.get_degrees(self.path[0])

    def get_importance_label(self, schema: Schema) -> str:
        return f"degree in {self.path[0].relation}"
