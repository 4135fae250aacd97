"""kNN on the TF-IDF of the targets' text, or of the queries'."""

from dataclasses import replace
from typing import ClassVar

import numpy as np
from scipy.sparse import csr_array

from hinexp.graph.matrices import count_row_entries, get_row_indices
from hinexp.methods.blend.queries import QueryBlock
from hinexp.methods.blend.signals.base import FactoredValues
from hinexp.methods.blend.signals.context import (
    SYMMETRIC,
    SignalContext,
    cache_per_context,
    get_identity_propagator,
    get_step_propagator,
)
from hinexp.methods.blend.signals.shared.features import (
    FeatureSignal,
    Side,
    get_features,
    is_informative,
)
from hinexp.methods.blend.signals.shared.histories import weight_history
from hinexp.methods.blend.signals.shared.propagation import (
    SparsePropagator,
    build_frontier,
    cube_weights,
)


class TextSignal(FeatureSignal):
    """The sum of the cosines with the query's targets, or with the target's queries.

    The views `nearest` and `peers` cube each cosine, so that one close match outweighs weak ones.
    """

    views: ClassVar = {"targets": ("targets", "nearest"), "queries": ("queries", "peers")}

    @classmethod
    def list_informative_features(cls, context: SignalContext, side: Side) -> list[str]:
        return ["text"] if _has_informative_text(context, side) else []

    def compute_values(self, context: SignalContext, queries: QueryBlock) -> FactoredValues:
        if self.view == "nearest":
            return _sum_cubed_cosines(context, queries.get_task_links())
        from_terms = _get_propagator_from_terms(context, self.side)
        if self.side == "targets":
            history = build_frontier(weight_history(context, queries, self.view))
            return FactoredValues(_get_propagator_to_terms(context).propagate(history), from_terms)
        terms = build_frontier(queries.get_rows(_get_text(context, "queries")))
        cosines = from_terms.propagate(terms)
        last_step = get_step_propagator(context, context.training.step, SYMMETRIC)
        return FactoredValues(cube_weights(cosines) if self.view == "peers" else cosines, last_step)


def _sum_cubed_cosines(context: SignalContext, links: csr_array) -> FactoredValues:
    """Sum each target's cubed cosines with an evenly spaced sample of each row of `links`."""
    degrees = count_row_entries(links)
    strides = np.ceil(degrees / context.hyperparameters.nearest_history_length).astype(int)
    rows = get_row_indices(links)
    entries = np.flatnonzero((np.arange(links.nnz) - links.indptr[rows]) % strides[rows] == 0)
    terms = build_frontier(_get_text(context, "targets")[links.indices[entries]])
    cosines = cube_weights(_get_nearest_propagator(context).propagate(terms))
    # Joining the rows of a query lists a target several times, which the last step sums.
    starts = cosines.starts[np.searchsorted(entries, links.indptr)]
    return FactoredValues(cosines._replace(starts=starts), get_identity_propagator(context))


def _get_text(context: SignalContext, side: Side) -> csr_array:
    text = get_features(context, side).text
    assert text is not None
    return text


@cache_per_context
def _has_informative_text(context: SignalContext, side: Side) -> bool:
    text = get_features(context, side).text
    return text is not None and is_informative(context, side, text)


@cache_per_context
def _get_propagator_to_terms(context: SignalContext) -> SparsePropagator:
    return SparsePropagator(_get_text(context, "targets"), context.hyperparameters)


@cache_per_context
def _get_propagator_from_terms(context: SignalContext, side: Side) -> SparsePropagator:
    return SparsePropagator(_get_text(context, side).T.tocsr(), context.hyperparameters)


@cache_per_context
def _get_nearest_propagator(context: SignalContext) -> SparsePropagator:
    """Return the propagator from terms to targets, with the budget for one target of a query."""
    link_budget = context.hyperparameters.nearest_link_budget
    hyperparameters = replace(context.hyperparameters, link_budget=link_budget)
    return SparsePropagator(_get_text(context, "targets").T.tocsr(), hyperparameters)
