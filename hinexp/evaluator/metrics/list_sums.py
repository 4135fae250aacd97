"""The squared norm of the sum of each list's vectors, which contains all pairwise cosines.

Summing a list's vectors is linear in their entries. By default a target has an entry for each of
its queries, so over all lists that is quadratic in the queries. Pairwise dot products avoid this,
but are quadratic in the targets that share a feature. A squared norm is a sum over the features, so
each feature uses the algorithm that is cheaper for it.
"""

import numpy as np
from scipy.sparse import csr_array

from hinexp.graph.matrices import Array, build_csr, count_row_entries, get_row_indices, replace_data

_LIST_BATCH_SIZE = 512
_PRODUCT_BATCH_SIZE = 2**21


def compute_squared_sum_norms(lists: Array, vectors: csr_array) -> Array:
    """Return |Σ v|² over the target vectors of each list.

    Args:
        lists: Target indices of shape `(query_count, k)`, padded with -1.
        vectors: Shape `(target_count, feature_count)`.
    """
    is_filled = lists >= 0
    is_listed = np.bincount(lists[is_filled], minlength=vectors.shape[0]) > 0
    # Keep only the listed targets, and re-index them.
    vectors, lists = vectors[is_listed], np.where(is_filled, is_listed.cumsum()[lists] - 1, -1)
    rows = np.nonzero(is_filled)[0]
    membership = build_csr(
        rows, lists[is_filled], np.ones(len(rows)), (len(lists), vectors.shape[0])
    )

    has_feature = replace_data(vectors, np.ones(vectors.nnz))
    summation_costs = membership.sum(axis=0) @ has_feature
    pairwise_costs = has_feature.sum(axis=0) ** 2
    is_pairwise = pairwise_costs < summation_costs
    lookup_cost = membership.nnz * lists.shape[1]
    if (summation_costs - pairwise_costs)[is_pairwise].sum() <= lookup_cost:
        return _compute_by_summation(membership, vectors)
    summed_norms = _compute_by_summation(membership, vectors[:, ~is_pairwise])
    return np.asarray(summed_norms + _compute_by_pairs(lists, membership, vectors[:, is_pairwise]))


def _compute_by_summation(membership: csr_array, vectors: csr_array) -> Array:
    """Sum the `vectors` of each list. `membership` is the 0/1 matrix of lists × targets."""
    squared_norms = np.empty(membership.shape[0])
    for start in range(0, len(squared_norms), _LIST_BATCH_SIZE):
        block = slice(start, start + _LIST_BATCH_SIZE)
        sums = membership[block] @ vectors
        squared_norms[block] = replace_data(sums, sums.data**2) @ np.ones(sums.shape[1])
    return squared_norms


def _compute_by_pairs(lists: Array, membership: csr_array, vectors: csr_array) -> Array:
    """Sum the pairwise dot products of `vectors` within `lists`, a batch of targets at a time."""
    target_count = vectors.shape[0]
    lists_by_target, by_feature = membership.T.tocsr(), vectors.T.tocsr()
    width = target_count + 1  # padding reads the first column, which stays 0
    columns_by_rank = np.ascontiguousarray(lists.T + 1)
    batch_size = max(_PRODUCT_BATCH_SIZE // width, 1)
    table, squared_norms = np.zeros(batch_size * width), np.zeros(len(lists))
    for start in range(0, target_count, batch_size):
        products = vectors[start : start + batch_size] @ by_feature
        cells = get_row_indices(products) * np.intp(width) + products.indices + 1
        table[cells] = products.data
        batch_lists = lists_by_target[start : start + batch_size]
        row_starts = np.repeat(
            np.arange(batch_lists.shape[0]) * width, count_row_entries(batch_lists)
        )
        totals = np.zeros(batch_lists.nnz)
        for columns in columns_by_rank:
            totals += table.take(row_starts + columns.take(batch_lists.indices))
        np.add.at(squared_norms, batch_lists.indices, totals)
        table[cells] = 0
    return squared_norms
