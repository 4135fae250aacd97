"""The compiled kernels of `ridge.py`. A sparse matrix is passed as its CSR arrays."""

import numpy as np

from hinexp.graph.matrices import Array
from hinexp.walks.compiling import kernel

CsrTuple = tuple[Array, Array, Array]
"""Row offsets, column indices and values."""


@kernel
def select_periphery(starts: Array, neighbours: Array, order: Array, max_size: int) -> Array:
    """Greedily select nodes whose induced subgraph has only small components, by union-find.

    Args:
        starts: The CSR row offsets of the adjacency matrix.
        neighbours: Its column indices.
        order: All nodes, in the order in which they are considered.
        max_size: The maximum size of a connected component of selected nodes.

    Returns:
        A mask that is true for the nodes that were not selected: the core.
    """
    parent = np.full(len(order), -1)
    size = np.full(len(order), 1)
    last_visitor = np.full(len(order), -1)
    roots = np.full(max_size, -1)
    for node in order:
        merged_size, root_count = 1, 0
        for root in neighbours[starts[node] : starts[node + 1]]:
            if parent[root] < 0:
                continue
            while parent[root] != root:
                root = parent[root]
            if last_visitor[root] != node:
                last_visitor[root] = node
                merged_size += size[root]
                if merged_size > max_size:
                    break
                roots[root_count] = root
                root_count += 1
        if merged_size <= max_size:
            parent[node], size[node] = node, merged_size
            for index in range(root_count):
                parent[roots[index]] = node
    return parent < 0


@kernel
def multiply_dense(left: CsrTuple, right: CsrTuple, out: Array) -> None:
    """Compute `out = left @ right` for a dense `out`, accumulating in float64."""
    left_starts, left_columns, left_values = left
    right_starts, right_columns, right_values = right
    sums = np.zeros(out.shape[1])
    for row in range(len(out)):
        for entry in range(left_starts[row], left_starts[row + 1]):
            inner_index, value = left_columns[entry], left_values[entry]
            for right_entry in range(right_starts[inner_index], right_starts[inner_index + 1]):
                sums[right_columns[right_entry]] += value * right_values[right_entry]
        for column in range(len(sums)):
            out[row, column] = sums[column]
            sums[column] = 0


@kernel
def compute_product_diagonal(left_transposed: CsrTuple, dense: Array, right: CsrTuple) -> Array:
    """Return the diagonal of `left @ dense @ right.T`, reading `dense` by rows for locality."""
    left_starts, left_rows, left_values = left_transposed
    right_starts, right_columns, right_values = right
    diagonal = np.zeros(len(right_starts) - 1)
    for inner_index in range(len(dense)):
        dense_row = dense[inner_index]
        for entry in range(left_starts[inner_index], left_starts[inner_index + 1]):
            row, total = left_rows[entry], 0.0
            for right_entry in range(right_starts[row], right_starts[row + 1]):
                total += dense_row[right_columns[right_entry]] * right_values[right_entry]
            diagonal[row] += left_values[entry] * total
    return diagonal
