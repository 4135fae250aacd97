"""The product of matrices along a meta-path, for blocks of queries."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.sparse import csr_array

from hinexp.graph.matrices import Array, get_row_indices
from hinexp.walks.graph import SparseProduct, allocate_block, solve_in_blocks

BlockStep = Callable[[Array], Array]
"""Propagates a block of shape `(node_count, LANE_COUNT)` by one step."""


class MatrixChain:
    """A matrix product, accumulated in float64 so that exact ties remain ties in float32.

    Each of `factors` is a matrix or a `BlockStep`.
    """

    def __init__(self, factors: Sequence[csr_array | BlockStep]) -> None:
        self._steps = [
            factor if callable(factor) else build_step_product(factor) for factor in factors
        ]

    def multiply(self, rows: csr_array) -> Array:
        """Return `rows` times the product, as a dense float32 matrix."""
        return solve_in_blocks(
            lambda indices: self.multiply_block(rows[indices]), np.arange(rows.shape[0])
        )

    def multiply_block(self, rows: csr_array) -> Array:
        """Return at most `LANE_COUNT` `rows` times the product, as a block with one lane each."""
        block = allocate_block(rows.shape[1], np.float64)
        block[rows.indices, get_row_indices(rows)] = rows.data
        for step in self._steps:
            block = step(block)
        return block


def build_step_product(matrix: csr_array) -> BlockStep:
    """Build a function that multiplies each lane of a block, as a row vector, by `matrix`."""
    return SparseProduct(matrix.T.tocsr(), np.float64)
