"""The weights with which a query's own targets enter its profile."""

import numpy as np
from scipy.sparse import csr_array

from hinexp.graph.matrices import Array, replace_data
from hinexp.methods.blend.queries import QueryBlock
from hinexp.methods.blend.signals.context import (
    SignalContext,
    cache_per_context,
    get_recency_weighted_links,
)


def weight_history(context: SignalContext, queries: QueryBlock, variant: str) -> csr_array:
    """Weight the task links of `queries`: by recency if `variant` says so, or against popularity.

    Returns:
        Shape `(query_count, target_count)`.
    """
    if variant in context.recency_variants:
        return get_recency_weighted_links(context, queries, variant)
    links = queries.get_task_links()
    return replace_data(links, links.data * _get_discounts(context)[links.indices])


@cache_per_context
def _get_discounts(context: SignalContext) -> Array:
    """Return a factor for each target: a popular one says less about the queries that link it."""
    exponent = context.hyperparameters.popularity_discount_exponent
    return np.asarray((context.target_degrees + 1) ** -exponent)
