"""The truncated singular value decomposition of a sparse matrix, by subspace iteration."""

import numpy as np
from scipy.sparse import csr_array

from hinexp.graph.matrices import Array
from hinexp.methods.blend.hyperparameters import Hyperparameters
from hinexp.walks.graph import SparseProduct, pad_to_block, split_into_lane_blocks


def compute_truncated_svd(
    matrix: csr_array, rank: int, rng: np.random.Generator, hyperparameters: Hyperparameters
) -> tuple[Array, Array]:
    """Compute the leading right singular vectors and singular values.

    Args:
        matrix: Shape `(row_count, column_count)`.
        rank: The maximum rank. It is lowered to fit the shape and `max_embedding_size`.
        rng: The source of the initial subspace.
        hyperparameters: Gives the size limit and the number of iterations.

    Returns:
        Vectors of shape `(column_count, rank)` and values of shape `(rank,)`. For a matrix without
        entries, they are zeros of rank 1.
    """
    row_count, column_count = matrix.shape
    max_rank = max(hyperparameters.max_embedding_size // column_count, 16)
    rank = min(rank, row_count, column_count, max_rank)
    if not matrix.nnz:
        return np.zeros((column_count, 1), np.float32), np.zeros(1, np.float32)
    forward, transposed = (
        SparseProduct(matrix, np.float32),
        SparseProduct(matrix.T.tocsr(), np.float32),
    )
    iteration_count = hyperparameters.svd_iteration_count
    if column_count <= row_count:
        return _decompose_gram([forward, transposed], (column_count, rank), iteration_count, rng)
    # The dense work is done on the shorter side, from which the other side follows.
    left, values = _decompose_gram([transposed, forward], (row_count, rank), iteration_count, rng)
    scaled_left = left / np.maximum(values, values[0] * 1e-3)
    return _apply_factors([transposed], scaled_left, column_count), values


def _decompose_gram(
    factors: list[SparseProduct],
    shape: tuple[int, int],
    iteration_count: int,
    rng: np.random.Generator,
) -> tuple[Array, Array]:
    """Return eigenvectors of `shape`, and root eigenvalues, of the product of two `factors`."""
    vectors = rng.random(shape, np.float32) - np.float32(0.5)
    for iteration in range(iteration_count + 1):
        vectors = _apply_factors(factors + factors if iteration else factors, vectors, shape[0])
        eigenvalues, rotation = np.linalg.eigh((vectors.T @ vectors).astype(float))
        norms = np.sqrt(np.maximum(eigenvalues, eigenvalues[-1] * 1e-7))
        vectors = vectors @ (rotation / norms).astype(np.float32)  # now orthonormal
    projected = vectors.T @ _apply_factors(factors, vectors, shape[0])
    eigenvalues, rotation = np.linalg.eigh(projected.astype(float))
    values = np.sqrt(np.maximum(eigenvalues[::-1], 0)).astype(np.float32)
    return vectors @ rotation[:, ::-1].astype(np.float32), values


def _apply_factors(factors: list[SparseProduct], vectors: Array, row_count: int) -> Array:
    """Multiply the columns of `vectors` by each of `factors` in turn, to `row_count` rows."""
    result = np.empty((row_count, vectors.shape[1]), np.float32)
    for columns in split_into_lane_blocks(vectors.shape[1]):
        block = pad_to_block(vectors[:, columns], np.float32)
        for factor in factors:
            block = factor(block)
        result[:, columns] = block[:, : columns.stop - columns.start]
    return result
