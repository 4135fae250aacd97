"""EASE's inverse, with dense algebra on only the high-degree core of the graph.

With s = √l2 and C = (XᵀX + l2·I)⁻¹, take the matrix over all queries and then all targets

    M = [ s·I    X  ]        M⁻¹ = [  …     XC  ]
        [  Xᵀ  −s·I ]              [ CXᵀ  −s·C  ]

Without the *core* nodes, the graph has only small connected components, whose submatrix R of M has
a sparse inverse. Eliminating them leaves the dense Schur complement S of the core, and exactly

    M⁻¹ = R⁻¹ + T S⁻¹ Tᵀ,    T = (I − R⁻¹M)[:, core],    S = M[core] T

The usual solution is the case in which the core is all targets.
"""

from typing import Any

import numpy as np
from scipy.linalg import get_blas_funcs, get_lapack_funcs
from scipy.sparse import block_array, csr_array, diags_array, eye_array
from scipy.sparse.csgraph import connected_components

from hinexp.graph.matrices import Array, count_row_entries, get_row_indices, scale_matrix
from hinexp.methods.shared.ridge_kernels import (
    CsrTuple,
    compute_product_diagonal,
    multiply_dense,
    select_periphery,
)
from hinexp.support.errors import UserError
from hinexp.support.resources import require_memory
from hinexp.walks.graph import SparseProduct, allocate_block, solve_in_blocks

MAX_COMPONENT_SIZE = 16
"""Larger components would barely reduce the core, and would make T denser."""
MIN_FLOAT32_CORE_SIZE = 4000
"""The minimum core size at which float32 saves enough time to justify its rounding error."""
MAX_FLOAT32_CONDITION = 1000
"""Up to this condition number of XᵀX + l2·I, float32 keeps at least four digits."""

PartitionedMatrix = list[list[Array]]
"""A dense matrix over the core as 2 × 2 submatrices: the core's queries, then its targets."""


class RidgeScorer:
    """Scores −XC / diag(C), which equal EASE's for the targets that a query is not linked to.

    Args:
        links: X, of shape `(query_count, target_count)`.
        l2: The regularization strength.

    Raises:
        UserError: The matrix is singular, or the core does not fit in memory.
    """

    def __init__(self, links: csr_array, l2: float) -> None:
        query_count, target_count = links.shape
        graph = csr_array(block_array([[None, links], [links.T, None]], format="csr"))
        is_core = _choose_core(graph, query_count)
        core, size = np.flatnonzero(is_core), int(is_core.sum())
        use_float32 = (
            size >= MIN_FLOAT32_CORE_SIZE
            and _bound_condition_number(links, l2) <= MAX_FLOAT32_CONDITION
        )
        self._dtype = np.dtype(np.float32 if use_float32 else np.float64)
        require_memory(
            self._dtype.itemsize * size**2, f"EASE's dense matrix of {size:,} × {size:,}"
        )

        signs = np.repeat([1.0, -1.0], [query_count, target_count])
        system = csr_array(graph + diags_array(np.sqrt(l2) * signs))
        sides = [core[core < query_count], core[core >= query_count]]
        identity = eye_array(len(signs), format="csr")
        try:
            periphery_inverse = _invert_components(system, np.flatnonzero(~is_core))
            to_core = [identity[:, side] - periphery_inverse @ system[:, side] for side in sides]
            self._core_inverse = _invert_core(
                _multiply_to_dense(system[sides[0]], to_core[0], self._dtype),
                _multiply_to_dense(system[sides[1]], to_core[0], self._dtype),
                _multiply_to_dense(-system[sides[1]], to_core[1], self._dtype),
            )
        except np.linalg.LinAlgError:
            raise UserError(f"EASE's matrix is singular with l2 = {l2:g}. Increase l2.") from None

        from_targets = [part[query_count:] for part in to_core]
        diagonal = periphery_inverse.diagonal()[query_count:] + self._compute_diagonal(from_targets)
        factor = np.sqrt(l2) / diagonal
        self._to_targets = SparseProduct(
            scale_matrix(csr_array(block_array([from_targets], format="csr")), rows=factor),
            self._dtype,
        )
        within_components = scale_matrix(periphery_inverse[:, query_count:], columns=factor)
        self._query_rows = [part[:query_count].astype(self._dtype) for part in to_core]
        self._query_rows.append(within_components[:query_count])
        # The targets' rows of M⁻¹ are −s·C, so this factor turns them into those of C.
        self._target_rows = [
            part / -np.sqrt(l2) for part in (*from_targets, within_components[query_count:])
        ]

    def __call__(
        self, queries: Array, changes: csr_array | None = None, addends: csr_array | None = None
    ) -> Array:
        """Return the scores of `queries`, of shape `(len(queries), target_count)`.

        Args:
            queries: Row indices of X.
            changes: Added to those rows before they are scored. C stays that of X.
            addends: Added to the scores, before they are rounded to float32.
        """

        def score_block(indices: Array) -> Array:
            scores = self._multiply_inverse(*(part[queries[indices]] for part in self._query_rows))
            if changes is not None:
                block_changes = changes[indices]
                scores += self._multiply_inverse(
                    *((block_changes @ part).astype(self._dtype) for part in self._target_rows)
                )
            if addends is not None:
                _add_to_block(scores, addends[indices])
            return scores

        return solve_in_blocks(score_block, np.arange(len(queries)))

    def _multiply_inverse(
        self, via_queries: csr_array, via_targets: csr_array, component_scores: csr_array
    ) -> Array:
        """Return a block of scores, `(target_count, LANE_COUNT)`, from its rows of T and R⁻¹."""
        (top_left, top_right), (bottom_left, bottom_right) = self._core_inverse
        in_core = allocate_block(len(top_left) + len(bottom_right), self._dtype)
        query_count, core_query_count = via_queries.shape[0], len(top_left)
        in_core[:core_query_count, :query_count] = (
            via_queries @ top_left + via_targets @ bottom_left
        ).T
        in_core[core_query_count:, :query_count] = (
            via_queries @ top_right + via_targets @ bottom_right
        ).T
        scores = self._to_targets(in_core)
        _add_to_block(scores, component_scores)
        return scores

    def _compute_diagonal(self, to_core: list[csr_array]) -> Array:
        """Return the diagonal of T S⁻¹ Tᵀ for the rows of T in `to_core`."""
        diagonal = np.zeros(to_core[0].shape[0])
        for left, dense_parts in zip(to_core, self._core_inverse, strict=True):
            transposed = _convert_to_csr_tuple(left.T.tocsr())
            for dense, right in zip(dense_parts, to_core, strict=True):
                diagonal += compute_product_diagonal(
                    transposed, dense, _convert_to_csr_tuple(right)
                )
        return diagonal


def _add_to_block(block: Array, rows: csr_array) -> None:
    """Add each of `rows` to its lane of `block`."""
    block[rows.indices, get_row_indices(rows)] += rows.data


def _choose_core(graph: csr_array, query_count: int) -> Array:
    """Return the mask of the core of `graph`: its high-degree nodes, or its smaller side."""
    degrees = count_row_entries(graph)
    is_query = np.arange(len(degrees)) < query_count
    smaller_side = min(is_query & (degrees > 0), ~is_query & (degrees > 0), key=np.count_nonzero)
    order = np.argsort(degrees, kind="stable")
    is_high_degree = select_periphery(graph.indptr, graph.indices, order, MAX_COMPONENT_SIZE)
    # A core of one side has the sparser T, which compensates for a few more nodes.
    return np.asarray(
        is_high_degree if is_high_degree.sum() < 0.95 * smaller_side.sum() else smaller_side
    )


def _bound_condition_number(links: csr_array, l2: float) -> float:
    """Bound the condition number of XᵀX + l2·I. Power iteration makes the bound nearly tight."""
    vector = np.ones(links.shape[1])
    for _ in range(8):
        previous, vector = vector, links.T @ (links @ vector) / l2 + vector
    return float(np.max(vector / previous))


def _invert_components(system: csr_array, nodes: Array) -> csr_array:
    """Invert the submatrix of `system` on `nodes`, by connected component. The rest is 0."""
    submatrix = system[nodes][:, nodes]
    component = connected_components(submatrix, directed=False)[1]
    order = np.argsort(component, kind="stable")
    sizes = np.bincount(component)[component[order]]
    values, rows, columns = [], [], []
    for size in np.unique(sizes):
        # All components of one size are inverted in one call.
        members = order[sizes == size]
        entries = submatrix[members][:, members].tocoo()
        stack = np.zeros((len(members), size))
        stack[entries.row, entries.col % size] = entries.data
        values.append(np.linalg.inv(stack.reshape(-1, size, size)).ravel())
        rows.append(nodes[members].repeat(size))
        columns.append(nodes[members].reshape(-1, size).repeat(size, axis=0).ravel())
    pairs = np.concatenate(rows), np.concatenate(columns)
    return csr_array((np.concatenate(values), pairs), shape=system.shape)


def _convert_to_csr_tuple(matrix: csr_array) -> CsrTuple:
    """Convert `matrix` to arrays with unsigned indices, which numba does not test for sign."""
    return matrix.indptr.astype(np.uint64), matrix.indices.astype(np.uint32), matrix.data


def _multiply_to_dense(left: csr_array, right: csr_array, dtype: Any) -> Array:
    out = np.empty((left.shape[0], right.shape[1]), dtype)
    multiply_dense(_convert_to_csr_tuple(left), _convert_to_csr_tuple(right), out)
    return out


def _invert_core(first: Array, below: Array, second: Array) -> PartitionedMatrix:
    """Invert [[P, B], [Bᵀ, −N]] in place, given `first` = P, `below` = Bᵀ and `second` = N.

    P and N are positive definite, so two Cholesky factorizations suffice. With Y = P⁻¹B and
    Z = (N + BᵀY)⁻¹, the inverse is [[P⁻¹ − Y Z Yᵀ, Y Z], [Z Yᵀ, −Z]].
    """
    # LAPACK works in place on the transposes, and on their upper triangles only.
    first, cross, second = first.T, below.T, second.T
    solve, add_square = get_blas_funcs(("trsm", "syrk"), (cross,))
    first = _factorize_cholesky(first)
    if cross.size:
        cross = solve(1, first, cross, trans_a=True, overwrite_b=True)
        second = add_square(1, cross, beta=1, c=second, trans=True, overwrite_c=True)
        cross = solve(1, first, cross, overwrite_b=True)  # Y
    first, second = _invert_from_cholesky(first), _factorize_cholesky(second)
    if cross.size:
        cross = solve(1, second, cross, side=True, overwrite_b=True)  # its square is Y Z Yᵀ
        first = add_square(-1, cross, beta=1, c=first, overwrite_c=True)
        cross = solve(1, second, cross, side=True, trans_a=True, overwrite_b=True)  # Y Z
    second = _invert_from_cholesky(second)
    second *= -1
    return [[_symmetrize(first).T, np.ascontiguousarray(cross)], [cross.T, _symmetrize(second).T]]


def _factorize_cholesky(matrix: Array) -> Array:
    factor, failed = get_lapack_funcs("potrf", (matrix,))(matrix, clean=False, overwrite_a=True)
    if failed:
        raise np.linalg.LinAlgError
    return np.asarray(factor)


def _invert_from_cholesky(factor: Array) -> Array:
    if not factor.size:
        return factor
    return np.asarray(get_lapack_funcs("potri", (factor,))(factor, overwrite_c=True)[0])


def _symmetrize(matrix: Array, band_size: int = 128) -> Array:
    """Copy the upper triangle of `matrix` to the lower, by bands to avoid a second matrix."""
    for start in range(0, len(matrix), band_size):
        stop = start + band_size
        diagonal_block = matrix[start:stop, start:stop]
        diagonal_block[:] = np.triu(diagonal_block) + np.triu(diagonal_block, 1).T
        matrix[stop:, start:stop] = matrix[start:stop, stop:].T
    return matrix
