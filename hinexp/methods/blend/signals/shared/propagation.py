"""Sparse propagation along a relation, at a bounded cost for each query.

A *frontier* holds the weights of the nodes that a block of queries has reached: a CSR matrix of
shape `(query_count, node_count)` with unsorted rows. A step follows about `link_budget` links per
query at most, those with most weight. So its cost grows neither with the network nor with its hubs.
"""

import threading

import numpy as np
from scipy.sparse import csr_array, eye_array

from hinexp.graph.matrices import (
    Array,
    compute_reciprocals,
    count_row_entries,
    keep_entries,
    replace_data,
)
from hinexp.methods.blend.hyperparameters import Hyperparameters
from hinexp.methods.blend.kernels.propagation import multiply_frontier, prune_rows
from hinexp.walks.arrays import CsrArrays
from hinexp.walks.graph import to_csr_arrays

_thread_state = threading.local()


def get_zeroed_buffer(size: int) -> Array:
    """Return this thread's float32 buffer of `size` zeros. The caller must restore the zeros."""
    if len(getattr(_thread_state, "buffer", ())) <= size:
        _thread_state.buffer = np.zeros(size + 1, np.float32)
    return np.asarray(_thread_state.buffer[:size])


def build_frontier(matrix: csr_array, node_factors: Array | None = None) -> CsrArrays:
    """Build a frontier from `matrix`, with each column multiplied by its `node_factors` entry."""
    frontier = to_csr_arrays(matrix, np.float32)
    if node_factors is None:
        return frontier
    weights = matrix.data * node_factors[matrix.indices]
    return frontier._replace(weights=weights.astype(np.float32))


def cube_weights(frontier: CsrArrays) -> CsrArrays:
    """Cube the weights of `frontier`, which favours a few close neighbours over many far ones."""
    weights = np.minimum(frontier.weights * 1e3, 1e8)  # avoids float32 underflow and overflow
    return frontier._replace(weights=weights * weights * weights)


class SparsePropagator:
    """Multiplies frontiers by a sparse matrix, within the link budget.

    Args:
        matrix: Shape `(source_count, destination_count)`.
        hyperparameters: Gives `link_budget` and `node_cost`.
        destination_priorities: Shape `(destination_count,)`. A row with more links than the budget
            keeps those with the largest product of weight and priority.
    """

    def __init__(
        self,
        matrix: csr_array,
        hyperparameters: Hyperparameters,
        destination_priorities: Array | None = None,
    ) -> None:
        self._link_budget = hyperparameters.link_budget
        matrix = _truncate_hubs(matrix, self._link_budget, destination_priorities)
        self.links, self._destination_count = to_csr_arrays(matrix, np.float32), matrix.shape[1]
        squared_norms = replace_data(matrix, np.square(matrix.data)).sum(axis=1)
        self._rms_weights = np.sqrt(
            squared_norms * compute_reciprocals(count_row_entries(matrix))
        ).astype(np.float32)
        self._node_costs = (count_row_entries(matrix) + hyperparameters.node_cost).astype(np.uint32)

    def propagate(self, frontier: CsrArrays) -> CsrArrays:
        """Return the pruned `frontier` times the matrix."""
        frontier, max_link_count = self.prune_frontier(frontier)
        starts = np.zeros_like(frontier.starts)
        nodes, weights = np.empty(max_link_count, np.uint32), np.empty(max_link_count, np.float32)
        buffer = get_zeroed_buffer(self._destination_count)
        multiply_frontier(self.links, frontier, buffer, CsrArrays(starts, nodes, weights))
        return CsrArrays(starts, nodes[: starts[-1]], weights[: starts[-1]])

    def prune_frontier(self, frontier: CsrArrays) -> tuple[CsrArrays, int]:
        """Return the part of `frontier` within the budget, and a bound on its number of links."""
        starts, nodes, weights, cost = prune_rows(
            frontier, self._node_costs, self._rms_weights, self._link_budget
        )
        return CsrArrays(starts, nodes, weights), cost


class IdentityPropagator(SparsePropagator):
    """The last step of a frontier that is already at the targets. It only sums duplicates."""

    def __init__(self, target_count: int, hyperparameters: Hyperparameters) -> None:
        super().__init__(eye_array(target_count, format="csr"), hyperparameters)

    def prune_frontier(self, frontier: CsrArrays) -> tuple[CsrArrays, int]:
        return frontier, len(frontier.columns)


def _truncate_hubs(matrix: csr_array, max_row_size: int, priorities: Array | None) -> csr_array:
    hubs = np.flatnonzero(count_row_entries(matrix) > max_row_size)
    if not len(hubs):
        return matrix
    is_kept, rng = np.ones(matrix.nnz, bool), np.random.default_rng(0)
    for hub in hubs:
        entries = slice(matrix.indptr[hub], matrix.indptr[hub + 1])
        # Ties are broken at random, since the order of ids could carry information.
        keys = matrix.data[entries] * rng.uniform(1, 1.001, entries.stop - entries.start)
        if priorities is not None:
            keys *= priorities[matrix.indices[entries]]
        is_kept[entries][np.argpartition(keys, -max_row_size)[:-max_row_size]] = False
    return keep_entries(matrix, is_kept)
