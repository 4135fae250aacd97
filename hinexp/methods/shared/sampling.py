"""Uniform negative sampling."""

import numpy as np
from scipy.sparse import csr_array

from hinexp.graph.matrices import Array, count_row_entries, get_row_indices


def sample_negatives(links: csr_array, queries: Array, rng: np.random.Generator) -> Array:
    """Sample one negative target uniformly for each query.

    Args:
        links: The positives, of shape `(query_count, target_count)`.
        queries: Query indices, which may repeat.
        rng: The random number generator.

    Returns:
        For each of `queries`, a target that it is not linked to, or -1 if there is none.
    """
    target_count, rows = links.shape[1], get_row_indices(links).astype(np.int64)
    negative_counts = target_count - count_row_entries(links)[queries]
    ranks = (rng.random(len(queries)) * negative_counts).astype(np.int64)
    # The negative of rank n follows every positive that has at most n negatives before it.
    negatives_before = links.sorted_indices().indices - (np.arange(links.nnz) - links.indptr[rows])
    # The keys sort by row first, so one binary search handles all queries.
    keys = rows * (target_count + 1) + negatives_before
    positions = np.searchsorted(
        keys, queries.astype(np.int64) * (target_count + 1) + ranks, side="right"
    )
    return np.where(negative_counts > 0, ranks + positions - links.indptr[queries], -1)
