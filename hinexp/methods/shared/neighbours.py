"""Cosine similarity, and sparse products pruned to the top k entries of each row."""

import operator
from collections.abc import Callable, Sequence
from functools import reduce

import numpy as np
from pydantic import Field
from scipy.sparse import csr_array, vstack

from hinexp.graph.matrices import (
    Array,
    compute_reciprocals,
    compute_squared_norms,
    count_row_entries,
    get_row_indices,
    keep_entries,
    normalise_rows_l2,
    replace_data,
    scale_matrix,
)
from hinexp.methods.shared.task_links import TaskLinkMethod
from hinexp.support.errors import UserError
from hinexp.support.resources import (
    get_scratch_budget,
    get_thread_count,
    map_in_threads,
    require_memory,
)

MAX_MULTIPLICATIONS = 2e10
"""The maximum number of multiplications in one pruned product, which takes several minutes."""

Adjustment = Callable[[csr_array, Array], csr_array]
"""Maps rows of a product, and the node index of each row, to the entries before pruning."""


class NeighbourhoodMethod(TaskLinkMethod):
    """A k-nearest-neighbour (kNN) method with cosine similarity."""

    neighbours: int = Field(default=50, ge=1)
    """k, the neighbourhood size. Neighbours that tie with the k-th are included."""
    shrink: float = Field(default=0, ge=0)
    """Shrinkage: added to the cosine's denominator to reduce similarities with little support."""

    thread_safe = True


class CosineSimilarity:
    """a·b / (|a| |b| + shrink) between the rows of `vectors`, `(node_count, feature_count)`."""

    def __init__(self, vectors: csr_array, shrink: float) -> None:
        unit_vectors = normalise_rows_l2(vectors)
        self.factors = [unit_vectors, unit_vectors.T.tocsr()]
        """Two matrices whose product is the cosines without shrinkage."""
        self._norms = np.sqrt(compute_squared_norms(vectors))
        self._shrink = shrink

    def apply_shrinkage(self, cosines: csr_array, nodes: Array) -> csr_array:
        """Apply shrinkage to the `cosines` of `nodes`, of shape `(len(nodes), node_count)`."""
        return self._shrink_cosines(cosines, self._norms[nodes])

    def _shrink_cosines(self, cosines: csr_array, row_norms: Array) -> csr_array:
        if not self._shrink:
            return cosines
        norm_products = (
            np.repeat(row_norms, count_row_entries(cosines)) * self._norms[cosines.indices]
        )
        return replace_data(cosines, cosines.data * norm_products / (norm_products + self._shrink))

    def find_neighbours(self, vectors: csr_array, nodes: Array, count: int) -> csr_array:
        """Return the top `count` similarities of `nodes`, of shape `(len(nodes), node_count)`.

        `vectors` has one row for each of `nodes`, which may be newer than its stored vector.
        """
        norms = np.sqrt(compute_squared_norms(vectors))
        cosines = scale_matrix(vectors, rows=compute_reciprocals(norms)) @ self.factors[1]
        return keep_top_k(drop_self_similarity(self._shrink_cosines(cosines, norms), nodes), count)

    def find_all_neighbours(self, count: int) -> csr_array:
        """Return `find_neighbours` of all nodes for `count` neighbours, in bounded memory."""
        return compute_pruned_product(self.factors, count, self._adjust_cosines)

    def _adjust_cosines(self, cosines: csr_array, nodes: Array) -> csr_array:
        return drop_self_similarity(self.apply_shrinkage(cosines, nodes), nodes)


def keep_top_k(matrix: csr_array, count: int) -> csr_array:
    """Keep the top `count` entries of each row of the non-negative `matrix`, including ties."""
    sizes = count_row_entries(matrix)
    width = int(sizes.max(initial=0))
    if width <= count:
        return matrix
    values = matrix.data.astype(np.float32)  # rounding restores ties that summation order broke
    padded = np.zeros((len(sizes), width), np.float32)
    padded[np.arange(width) < sizes[:, None]] = values
    padded.partition(width - count, axis=1)
    return keep_entries(matrix, values >= np.repeat(padded[:, width - count], sizes))


def drop_self_similarity(similarities: csr_array, nodes: Array) -> csr_array:
    """Drop the entry `(i, nodes[i])` from each row i of `similarities`."""
    return keep_entries(similarities, similarities.indices != nodes[get_row_indices(similarities)])


def compute_pruned_product(
    factors: Sequence[csr_array], count: int, adjust: Adjustment | None = None
) -> csr_array:
    """Multiply sparse matrices and keep the top entries of each row, in bounded memory.

    Args:
        factors: The non-negative matrices to multiply.
        count: The number of entries to keep in each row. Ties with the last are also kept.
        adjust: Applied to each chunk of rows before pruning.

    Returns:
        The pruned product.

    Raises:
        UserError: The product exceeds the limit on multiplications, or the available memory.
    """
    first, *rest = factors
    multiplication_counts = sum(
        _count_row_multiplications(factors[: end + 1]) for end in range(len(factors))
    )
    if np.sum(multiplication_counts) > MAX_MULTIPLICATIONS:
        raise UserError(
            f"finding the nearest neighbours of {first.shape[0]:,} nodes needs up to "
            f"{np.sum(multiplication_counts):.1e} multiplications, and the limit is "
            f"{MAX_MULTIPLICATIONS:.0e}. Reduce the network with schema.filters."
        )
    max_row_length = (
        int(min(np.max(multiplication_counts), max(factor.shape[1] for factor in factors))) + 1
    )
    max_chunk_entries = min(get_scratch_budget() // (48 * get_thread_count()), 2**19)
    chunk_size = max(max_chunk_entries // max_row_length, 1)
    kept_counts = []

    def prune_chunk(start: int) -> csr_array:
        block = reduce(operator.matmul, rest, first[start : start + chunk_size])
        if adjust:
            block = adjust(block, start + np.arange(block.shape[0]))
        block = keep_top_k(block, count)
        kept_counts.append(block.nnz)
        if len(kept_counts) % 64 == 0:
            require_memory(36 * sum(kept_counts), "keeping all tied neighbours")
        return block

    return vstack(
        list(map_in_threads(prune_chunk, range(0, first.shape[0], chunk_size))), format="csr"
    )


def _count_row_multiplications(factors: Sequence[csr_array]) -> Array:
    """Bound the multiplications by the last of `factors`, for each row of the product."""
    path_counts = count_row_entries(factors[-1]).astype(float)
    for factor in reversed(factors[:-1]):
        path_counts = replace_data(factor, np.ones(factor.nnz)) @ path_counts
    return np.asarray(np.minimum(path_counts, factors[-1].nnz))
