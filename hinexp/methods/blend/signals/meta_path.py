"""The weight of a meta-path's instances from the query to the target."""

from typing import NamedTuple, Self

import numpy as np

from hinexp.graph.matrices import Array
from hinexp.graph.schema import MetaPath, Schema, Step
from hinexp.methods.blend.queries import QueryBlock
from hinexp.methods.blend.signals.base import FactoredValues, Signal, SignalInput
from hinexp.methods.blend.signals.context import (
    ROW_NORMALIZED,
    SYMMETRIC,
    UNNORMALIZED,
    DegreeExponents,
    SignalContext,
    cache_per_context,
    get_identity_propagator,
    get_recency_weighted_links,
    get_step_matrix,
    get_step_propagator,
)
from hinexp.methods.blend.signals.shared.meta_paths import enumerate_meta_paths
from hinexp.methods.blend.signals.shared.propagation import build_frontier, cube_weights
from hinexp.walks.arrays import CsrArrays

_MIN_DEGREE = 1e-6


class _Variant(NamedTuple):
    degree_exponents: DegreeExponents
    optional_lengths: range = range(0)
    """The path lengths at which forward selection tries the variant."""
    cubes_variant: str = ""
    """The variant whose frontier this one cubes before the last step, if any."""
    is_recency_weighted: bool = False
    """Whether the first step, which is the task's, weights the query's links by recency."""


_VARIANTS = {
    "walk": _Variant(ROW_NORMALIZED, range(1, 4)),
    "count": _Variant(UNNORMALIZED, range(1, 4)),
    "balanced": _Variant(SYMMETRIC, range(1, 6)),
    "sharpened": _Variant(SYMMETRIC, range(3, 6), cubes_variant="balanced"),
    "latest": _Variant(SYMMETRIC, is_recency_weighted=True),
    "recent": _Variant(SYMMETRIC, is_recency_weighted=True),
}


class MetaPathSignal(Signal):
    """The query's row in the product of the normalised adjacency matrices along `path`."""

    is_pooled = False

    @classmethod
    def list_base_signals(cls, context: SignalContext, max_path_length: int) -> list[Self]:
        if max_path_length < 3:
            return []
        path = context.collaborative_path
        signals = [cls("balanced", path)]
        if context.is_small:
            signals.append(cls("sharpened", path))
            if max_path_length >= 4:  # on small data three steps reach few targets
                signals.append(cls("walk", path + path[1:]))
        # Under per-query cutoffs, the path's later steps would read links after the cutoff.
        if not context.has_query_cutoffs:
            signals += [cls(variant, path) for variant in context.recency_variants]
        return signals

    @classmethod
    def list_optional_signals(cls, context: SignalContext, max_path_length: int) -> list[Self]:
        signals = [cls("sharpened", context.collaborative_path)] if max_path_length >= 3 else []
        return signals + [
            cls(variant, path)
            for path in enumerate_meta_paths(context, max_path_length)
            for variant, options in _VARIANTS.items()
            if len(path) in options.optional_lengths
        ]

    def compute_values(self, context: SignalContext, queries: QueryBlock) -> FactoredValues:
        options = _VARIANTS[self.variant]
        # Only the frontiers along this path stay cached, which bounds the memory.
        frontiers = queries.prefix_frontiers
        for variant, prefix in list(frontiers):
            if (variant, prefix) != (self._prefix_variant, self.path[: len(prefix)]):
                del frontiers[variant, prefix]
        if len(self.path) == 1:
            frontier = self._propagate_prefix(context, queries, self.path)
            return FactoredValues(frontier, get_identity_propagator(context))
        frontier = self._propagate_prefix(context, queries, self.path[:-1])
        if options.cubes_variant:
            frontier = cube_weights(frontier)
        last_step = get_step_propagator(context, self.path[-1], options.degree_exponents)
        return FactoredValues(frontier, last_step)

    def get_explanation_paths(self, context: SignalContext) -> list[MetaPath]:
        return [self.path]

    def get_importance_label(self, schema: Schema) -> str:
        return schema.format_meta_path(self.path)

    @property
    def input_kind(self) -> SignalInput:
        if _VARIANTS[self.variant].is_recency_weighted:
            return SignalInput.ORDER
        return SignalInput.LINKS

    def get_sort_key(self) -> tuple[str, str, MetaPath, str]:
        return self.family, self._prefix_variant, self.path, self.variant

    @property
    def _prefix_variant(self) -> str:
        """The variant that has the same frontiers before the last step."""
        return _VARIANTS[self.variant].cubes_variant or self.variant

    def _propagate_prefix(
        self, context: SignalContext, queries: QueryBlock, prefix: MetaPath
    ) -> CsrArrays:
        """Return the frontier after `prefix`, from the block's cache where possible."""
        key, exponents = (self._prefix_variant, prefix), _VARIANTS[self.variant].degree_exponents
        if key not in queries.prefix_frontiers:
            if len(prefix) == 1:
                frontier = self._build_first_frontier(context, queries)
            else:
                previous = self._propagate_prefix(context, queries, prefix[:-1])
                frontier = get_step_propagator(context, prefix[-1], exponents).propagate(previous)
            queries.prefix_frontiers[key] = frontier
        return queries.prefix_frontiers[key]

    def _build_first_frontier(self, context: SignalContext, queries: QueryBlock) -> CsrArrays:
        """Take the first step. The query's own degree only scales its row, so it is omitted."""
        step, options = self.path[0], _VARIANTS[self.variant]
        if options.is_recency_weighted:
            return build_frontier(get_recency_weighted_links(context, queries, self.variant))
        # A known query reaches a node without training links only by a validation link.
        unlinked_degree = _MIN_DEGREE if queries.node_indices is None else 1
        factors = _get_end_factors(context, step, options.degree_exponents[1], unlinked_degree)
        if step == context.training.step:
            return build_frontier(queries.get_task_links("weights"), factors)
        return build_frontier(queries.get_rows(get_step_matrix(context, step), step), factors)


@cache_per_context
def _get_end_factors(
    context: SignalContext, step: Step, exponent: float, unlinked_degree: float
) -> Array:
    """Return degree to the power of minus `exponent`, for each node that `step` leads to."""
    degrees = get_step_matrix(context, step).sum(axis=0)
    degrees[degrees == 0] = unlinked_degree
    return np.asarray(np.maximum(degrees, _MIN_DEGREE) ** -exponent)
