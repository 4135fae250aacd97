"""User-based kNN: the links of other queries, weighted by their cosine with the query."""

from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array

from hinexp.graph.matrices import Array, scale_matrix
from hinexp.graph.schema import MetaPath, Schema
from hinexp.methods.blend.queries import QueryBlock
from hinexp.methods.blend.signals.base import FactoredValues, Signal, SignalInput
from hinexp.methods.blend.signals.context import (
    SYMMETRIC,
    UNNORMALIZED,
    DegreeExponents,
    SignalContext,
    cache_per_context,
    get_step_propagator,
)
from hinexp.methods.blend.signals.shared.attributes import normalize_rows_with_shrinkage
from hinexp.methods.blend.signals.shared.meta_paths import list_similarity_paths
from hinexp.methods.blend.signals.shared.propagation import (
    SparsePropagator,
    build_frontier,
    cube_weights,
)


class _Variant(NamedTuple):
    compares_attributes: bool
    """Whether the cosine is between attributes. Otherwise it is between TF-IDF weighted links."""
    cubes_similarities: bool
    degree_exponents: DegreeExponents
    """The normalisation of the last step, from the similar queries to their targets."""


_VARIANTS = {
    "links": _Variant(False, True, UNNORMALIZED),
    "attributes": _Variant(True, False, SYMMETRIC),
    "attributes cubed": _Variant(True, True, SYMMETRIC),
}


class SimilarQueriesSignal(Signal):
    """The sum of the query's similarities to the queries that link the target."""

    @classmethod
    def list_base_signals(cls, context: SignalContext, max_path_length: int) -> list[Self]:
        signals = [cls("links")]
        if context.query_attributes.steps:
            signals.append(cls("attributes"))
            if context.is_small:
                signals.append(cls("attributes cubed"))
        return signals

    @classmethod
    def list_optional_signals(cls, context: SignalContext, max_path_length: int) -> list[Self]:
        return [cls("attributes cubed")] if context.query_attributes.steps else []

    def compute_values(self, context: SignalContext, queries: QueryBlock) -> FactoredValues:
        options = _VARIANTS[self.variant]
        if options.compares_attributes:
            profile = build_frontier(context.query_attributes.get_query_rows(queries))
            similarities = _get_attribute_propagator(context).propagate(profile)
        else:
            profile = build_frontier(queries.get_task_links(), _get_idf(context))
            similarities = _get_link_propagator(context).propagate(profile)
        if options.cubes_similarities:
            similarities = cube_weights(similarities)
        last_step = get_step_propagator(context, context.training.step, options.degree_exponents)
        return FactoredValues(similarities, last_step)

    def get_explanation_paths(self, context: SignalContext) -> list[MetaPath]:
        if not _VARIANTS[self.variant].compares_attributes:
            return [context.collaborative_path]
        steps = context.query_attributes.steps[: context.hyperparameters.max_relation_count]
        paths = list_similarity_paths(context.schema, steps)
        return [(*path, context.training.step) for path in paths]

    def get_importance_label(self, schema: Schema) -> str:
        compared = "attributes" if _VARIANTS[self.variant].compares_attributes else "links"
        return f"queries with like {compared}"

    @property
    def input_kind(self) -> SignalInput:
        if _VARIANTS[self.variant].compares_attributes:
            return SignalInput.ATTRIBUTES
        return SignalInput.LINKS


@cache_per_context
def _get_idf(context: SignalContext) -> Array:
    """Return each target's inverse document frequency, with the queries as the documents."""
    return np.asarray(np.log1p(context.links.shape[0] / (context.target_degrees + 1)))


@cache_per_context
def _get_link_propagator(context: SignalContext) -> SparsePropagator:
    return _build_cosine_propagator(context, scale_matrix(context.links, columns=_get_idf(context)))


@cache_per_context
def _get_attribute_propagator(context: SignalContext) -> SparsePropagator:
    return _build_cosine_propagator(context, context.query_attributes.matrix)


def _build_cosine_propagator(context: SignalContext, profiles: csr_array) -> SparsePropagator:
    """Build the propagator from a profile to its similarity with each row of `profiles`."""
    normalized = normalize_rows_with_shrinkage(profiles, context.hyperparameters)
    return SparsePropagator(normalized.T.tocsr(), context.hyperparameters)
