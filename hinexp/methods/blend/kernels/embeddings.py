"""Kernels for embeddings that are stored as norms and 16-bit unit vectors.

A candidate is multiplied by `LANE_COUNT` *probe* vectors in one SIMD operation: the query's vector
and the centroid of its candidates, each truncated at every rank, and then its linked targets.
"""

import numpy as np

from hinexp.graph.matrices import Array
from hinexp.walks.arrays import LANE_COUNT, CsrArrays
from hinexp.walks.compiling import create_kernel_decorator, inline, kernel
from hinexp.walks.lanes import broadcast_scalar, load_lanes, prefetch_row, store_lanes

MAX_RANK_COUNT = 3
FIRST_HISTORY_PROBE = 2 * MAX_RANK_COUNT
MAX_HISTORY_SIZE = LANE_COUNT - FIRST_HISTORY_PROBE
QUANTIZATION_SCALE = 2**15 - 1
"""Unit vectors are stored as int16 multiples of its inverse, since memory access dominates."""
PREFETCH_DISTANCE = 8
"""The number of candidates between prefetching a vector and reading it."""
ROW_TILE_SIZE = 4
"""The number of candidates that `_multiply_tiles` processes at once, to overlap their latency."""


@kernel
def sum_linked_vectors(links: CsrArrays, row_factors: Array, unit_vectors: Array) -> Array:
    """Return `(links * row_factors) @ unit_vectors`, of shape `(query_count, dimension)`."""
    sums = np.zeros((len(links.starts) - 1, unit_vectors.shape[1]), np.float32)
    for query in range(len(sums)):
        for link in range(links.starts[query], links.starts[query + 1]):
            row = links.columns[link]
            weight = links.weights[link] * row_factors[row]
            for axis in range(unit_vectors.shape[1]):
                sums[query, axis] += weight * np.float32(unit_vectors[row, axis])
    return sums


@create_kernel_decorator(fastmath={"contract"}, error_model="numpy")
def compare_candidates(
    unit_vectors: Array,
    norms: Array,
    ranks: Array,
    query_vectors: Array,
    candidates: Array,
    probabilities: Array,
    history: Array,
    history_sizes: Array,
    sharpness: float,
    candidate_buffer: Array,
    probes: Array,
    products: Array,
    similarities: Array,
) -> None:
    """Compute the similarities of `Embedding.compute_similarities`, the last without its log.

    Args:
        unit_vectors: int16 of shape `(row_count, dimension)`.
        norms: Shape `(row_count, rank_count)`: each vector's norm when truncated at each rank.
        ranks: Ascending, with `dimension` as the last.
        query_vectors: Shape `(query_count, dimension)`.
        candidates: Row indices of shape `(query_count, list_length)`.
        probabilities: The candidates' weights in the centroid, of the same shape.
        history: Row indices of shape `(query_count, MAX_HISTORY_SIZE)`.
        history_sizes: The number of valid entries in each row of `history`.
        sharpness: The inverse temperature of the soft maximum.
        candidate_buffer: Zeros of shape `(padded_length, dimension)`, where the list length is
            padded to a multiple of `ROW_TILE_SIZE`.
        probes: Aligned zeros of shape `(dimension, WIDTH)`.
        products: An aligned buffer of shape `(padded_length, WIDTH)`.
        similarities: The zeroed output, of shape `(query_count, 3 * rank_count + 2, list_length)`.
    """
    dimension, list_length = unit_vectors.shape[1], candidates.shape[1]
    step = np.float32(1 / QUANTIZATION_SCALE)
    for query in range(len(candidates)):
        centroid, output = np.zeros(dimension, np.float32), similarities[query]
        for index in range(list_length):
            later_candidate = candidates[query, min(index + PREFETCH_DISTANCE, list_length - 1)]
            _prefetch_row(unit_vectors, later_candidate)
            _prefetch_row(norms, later_candidate)
            vector = unit_vectors[candidates[query, index]]
            probability = probabilities[query, index]
            for axis in range(dimension):
                candidate_buffer[index, axis] = np.float32(vector[axis]) * step
                centroid[axis] += probability * candidate_buffer[index, axis]
        for level in range(len(ranks)):
            for axis in range(ranks[level]):
                probes[axis, 2 * level] = query_vectors[query, axis]
                probes[axis, 2 * level + 1] = centroid[axis]
        for link in range(history_sizes[query]):
            vector = unit_vectors[history[query, link]]
            for axis in range(dimension):
                probes[axis, FIRST_HISTORY_PROBE + link] = np.float32(vector[axis]) * step
        _multiply_tiles(candidate_buffer, probes, products)

        for index in range(list_length):
            norm = norms[candidates[query, index]]
            for level in range(len(ranks)):
                query_product = products[index, 2 * level] * norm[-1]
                centroid_product = products[index, 2 * level + 1] * norm[-1]
                output[3 * level, index] = query_product
                output[3 * level + 1, index] = query_product / norm[level]
                output[3 * level + 2, index] = centroid_product / norm[level]
        _pool_history_cosines(products, history_sizes[query], sharpness, output[-2], output[-1])


@inline
def _prefetch_row(matrix: Array, row: int) -> None:
    width = matrix.shape[1]
    for chunk in range(row * width // LANE_COUNT, (row + 1) * width // LANE_COUNT + 1):
        prefetch_row(matrix, chunk)


@kernel
def _multiply_tiles(vectors: Array, probes: Array, products: Array) -> None:
    """Compute `products = vectors @ probes`."""
    for row in range(0, len(vectors), ROW_TILE_SIZE):
        tile = vectors[row : row + ROW_TILE_SIZE]
        first = second = third = fourth = broadcast_scalar(probes, 0)
        for axis in range(len(probes)):
            values = load_lanes(probes, axis)
            first = first + broadcast_scalar(probes, tile[0, axis]) * values
            second = second + broadcast_scalar(probes, tile[1, axis]) * values
            third = third + broadcast_scalar(probes, tile[2, axis]) * values
            fourth = fourth + broadcast_scalar(probes, tile[3, axis]) * values
        store_lanes(products, row, first)
        store_lanes(products, row + 1, second)
        store_lanes(products, row + 2, third)
        store_lanes(products, row + 3, fourth)


@kernel
def _pool_history_cosines(
    products: Array, history_size: int, sharpness: float, maxima: Array, exponential_means: Array
) -> None:
    """Write each candidate's maximum cosine c with the history, and the mean of e^(sharpness·c).

    The exponential e^x is approximated by (1 + x / 64)^64.
    """
    if not history_size:
        exponential_means[:] = 1
        return
    cosines, weight = np.empty_like(exponential_means), np.float32(1 / history_size)
    slope = np.float32(sharpness / 64)
    maxima[:] = -1
    for link in range(history_size):
        for index in range(len(cosines)):
            cosines[index] = products[index, FIRST_HISTORY_PROBE + link]
        for index in range(len(cosines)):
            maxima[index] = max(maxima[index], cosines[index])
            power = np.float32(1) + cosines[index] * slope
            for _ in range(6):  # six squarings give the 64th power
                power *= power
            exponential_means[index] += weight * power
