"""Kernels that divide a signal by its mean over the candidates, and add its features to scores.

Both compute `scores += Σ weights[i] · log(1 + values · inverse_scales[i])` for i in 0 and 1.
`scores` and `candidate_mask` have shape `(query_count, target_count)`, and `candidate_counts` has
the mask's row sums.
"""

import numpy as np

from hinexp.graph.matrices import Array
from hinexp.methods.blend.kernels.propagation import get_link_range
from hinexp.walks.arrays import CsrArrays
from hinexp.walks.compiling import create_kernel_decorator, inline, kernel

DROPPED_BITS = 15
"""Without these low bits and the sign, a float32 takes 16 bits, with a relative error of 0.2%."""


@create_kernel_decorator(fastmath={"contract", "reassoc"})
def add_dense_signal(
    matrix: CsrArrays,
    frontier: CsrArrays,
    buffer: Array,
    weights: Array,
    inverse_scales: Array,
    scores: Array,
    candidate_mask: Array,
    candidate_counts: Array,
    packed_values: Array,
) -> None:
    """Add the signal `frontier @ matrix`, and write its normalised values to `packed_values`.

    One query is processed at a time, so that `buffer` stays in the CPU cache. That has shape
    `(target_count,)`, and is zero before and after the call. `packed_values` is uint16.
    """
    coefficients = weights[0], weights[1], inverse_scales[0], inverse_scales[1]
    rounding = np.uint32(1 << DROPPED_BITS - 1)
    for query in range(len(scores)):
        for entry in range(frontier.starts[query], frontier.starts[query + 1]):
            weight = frontier.weights[entry]
            for link in get_link_range(matrix, frontier, entry):
                buffer[matrix.columns[link]] += weight * matrix.weights[link]
        total = np.float32(0)
        for target in range(len(buffer)):
            total += buffer[target] * np.float32(candidate_mask[query, target])
        inverse_mean = _invert_mean(total, candidate_counts[query])
        for target in range(len(buffer)):
            value = np.float32(buffer[target] * inverse_mean)
            buffer[target] = 0
            scores[query, target] += _compute_term(value, coefficients)
            bits = np.uint32(value.view(np.uint32) + rounding)
            packed_values[query, target] = bits >> DROPPED_BITS


def unpack_values(packed_values: Array) -> Array:
    """Convert the `packed_values` of `add_dense_signal` to float32."""
    return (packed_values.astype(np.uint32) << DROPPED_BITS).view(np.float32)


@create_kernel_decorator(error_model="numpy")
def add_sparse_signal(
    signal: CsrArrays,
    weights: Array,
    inverse_scales: Array,
    scores: Array,
    candidate_mask: Array,
    candidate_counts: Array,
) -> None:
    """Add `signal`, of shape `(query_count, target_count)`, and normalise it in place."""
    coefficients = weights[0], weights[1], inverse_scales[0], inverse_scales[1]
    for query in range(len(scores)):
        entries = slice(signal.starts[query], signal.starts[query + 1])
        targets, values = signal.columns[entries], signal.weights[entries]
        total = np.float32(0)
        for entry in range(len(values)):
            total += values[entry] * np.float32(candidate_mask[query, targets[entry]])
        inverse_mean, terms = _invert_mean(total, candidate_counts[query]), np.empty_like(values)
        for entry in range(len(values)):  # a separate loop, so that it is vectorised
            values[entry] *= inverse_mean
            terms[entry] = _compute_term(values[entry], coefficients)
        for entry in range(len(values)):
            scores[query, targets[entry]] += terms[entry]


@kernel
def gather_entries(matrix: CsrArrays, rows: Array, columns: Array, buffer: Array) -> Array:
    """Return `matrix[rows, columns]`. It is fastest if equal `rows` are adjacent.

    `buffer` has one element for each column of `matrix`, and is zero before and after the call.
    """
    values, index = np.empty(len(rows), np.float32), 0
    while index < len(rows):
        row = rows[index]
        for entry in range(matrix.starts[row], matrix.starts[row + 1]):
            buffer[matrix.columns[entry]] += matrix.weights[entry]
        while index < len(rows) and rows[index] == row:
            values[index] = buffer[columns[index]]
            index += 1
        for entry in range(matrix.starts[row], matrix.starts[row + 1]):
            buffer[matrix.columns[entry]] = 0
    return values


@inline
def _approximate_log(value: np.float32) -> np.float32:
    """Compute the logarithm to within 0.006 from the float's bits, ten times faster than `log`."""
    bits = np.float32(value).view(np.int32)
    linear = np.float32(np.int32(bits - np.int32(127 << 23)))
    mantissa = np.float32(np.int32(bits & np.int32(2**23 - 1)))
    correction = mantissa * (np.float32(0.3466) - np.float32(0.3466 * 2.0**-23) * mantissa)
    return np.float32((linear + correction) * np.float32(0.693147 * 2.0**-23))


@inline
def _compute_term(value: np.float32, coefficients: tuple[np.float32, ...]) -> np.float32:
    first_weight, second_weight, first_inverse_scale, second_inverse_scale = coefficients
    first_feature = _approximate_log(np.float32(1) + value * first_inverse_scale)
    second_feature = _approximate_log(np.float32(1) + value * second_inverse_scale)
    return np.float32(first_weight * first_feature + second_weight * second_feature)


@inline
def _invert_mean(total: np.float32, count: np.float32) -> np.float32:
    return np.float32(count / total if total > 1e-25 else 0)
