"""PathSim as a factor of a `MatrixChain`, without materializing the similarity matrix."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array

from hinexp.graph.matrices import Array, compute_squared_norms
from hinexp.methods.shared.chains import MatrixChain, build_step_product
from hinexp.support.resources import map_in_threads
from hinexp.walks.graph import allocate_block, split_into_lane_blocks

RELATIVE_ERROR = 1e-12
"""The maximum relative error of a similarity, far below the float32 precision of the scores."""


class PathSim:
    """Multiplies blocks by S[a, b] = 2 M[a, b] / (M[a, a] + M[b, b]).

    M is the commuting matrix of the symmetric meta-path whose first half is `half_path`. The
    denominator is expanded into a few terms f(a) f(b), each of which needs one pass along the path.
    """

    def __init__(self, half_path: Sequence[csr_array]) -> None:
        return_path = [matrix.T.tocsr() for matrix in reversed(half_path)]
        self._steps = [build_step_product(matrix) for matrix in [*half_path, *return_path]]
        self._terms = factorize_denominator(_compute_commuting_diagonal(half_path))

    def __call__(self, block: Array) -> Array:
        """Return `S @ block`, where `block` has shape `(node_count, LANE_COUNT)`."""
        total, weighted = (
            allocate_block(len(block), np.float64),
            allocate_block(len(block), np.float64),
        )
        for term in self._terms:
            propagated = np.multiply(block, term[:, None], out=weighted)
            for step in self._steps:
                propagated = step(propagated)
            propagated *= term[:, None]
            total += propagated
        return total


def factorize_denominator(values: Array) -> list[Array]:
    """Return vectors f with Σ f[a] f[b] = 2 / (values[a] + values[b]) for positive `values`.

    This is the pivoted Cholesky decomposition, which has a closed form for a Cauchy matrix. The
    relative residual of entry [a, b] is always `residual[a] * residual[b]`. There is at most one
    term for each distinct value, and there are about 40 for values from 1 to 10,000.
    """
    terms = []
    residual = (values > 0).astype(np.float64)
    while np.abs(residual).max() ** 2 > RELATIVE_ERROR:
        pivot = values[np.abs(residual).argmax()]
        terms.append(residual * 2 * np.sqrt(pivot) / (values + pivot))
        residual *= (values - pivot) / (values + pivot)
    return terms


def _compute_commuting_diagonal(half_path: Sequence[csr_array]) -> Array:
    """Return M[a, a] for each node a."""
    if len(half_path) == 1:
        return compute_squared_norms(half_path[0])
    chain, nodes = MatrixChain(half_path[1:]), np.arange(half_path[0].shape[0])

    def count_paths(block_slice: slice) -> Array:
        rows = half_path[0][nodes[block_slice]]
        return np.asarray(np.square(chain.multiply_block(rows)).sum(axis=0)[: rows.shape[0]])

    return np.concatenate(list(map_in_threads(count_paths, split_into_lane_blocks(len(nodes)))))
