"""Numba kernels of a training step. Each works on blocks of shape `(node_count, LANE_COUNT)`."""

from hinexp.walks.arrays import LANE_COUNT, CsrArrays, KernelArray
from hinexp.walks.compiling import create_kernel_decorator, kernel
from hinexp.walks.kernels import multiply_row
from hinexp.walks.lanes import (
    broadcast_scalar,
    compute_maximum,
    compute_sqrt,
    load_lanes,
    store_lanes,
)

# Adam's β₁, β₂ and ε, with the defaults of Kingma and Ba.
MEAN_DECAY = 0.9
SQUARE_DECAY = 0.999
EPSILON = 1e-8


@kernel
def add_product(
    matrix: CsrArrays,
    rows: KernelArray,
    block: KernelArray,
    base: KernelArray,
    base_weight: float,
    out: KernelArray,
) -> None:
    """Set `out[rows] = (matrix @ block + base_weight * base)[rows]`."""
    weight = broadcast_scalar(block, base_weight)
    for row in rows:
        store_lanes(out, row, multiply_row(matrix, row, block) + weight * load_lanes(base, row))


@kernel
def add_noise(
    block: KernelArray,
    rows: KernelArray,
    directions: KernelArray,
    direction_indices: KernelArray,
    out: KernelArray,
) -> None:
    """Set `out[rows] = (block + sign(block) * directions[direction_indices])[rows]`."""
    for row in rows:
        value = load_lanes(block, row)
        # SIMD division defines 0 / 0 as 0.
        sign = value / compute_maximum(value, broadcast_scalar(block, 0) - value)
        store_lanes(out, row, value + sign * load_lanes(directions, direction_indices[row]))


@create_kernel_decorator(fastmath={"reassoc", "contract"})
def compute_margins(
    block: KernelArray,
    queries: KernelArray,
    positives: KernelArray,
    negatives: KernelArray,
    out: KernelArray,
) -> None:
    """Write to `out` the partial sum over `block` of each query · (positive − negative)."""
    for triple in range(len(queries)):
        query, positive, negative = queries[triple], positives[triple], negatives[triple]
        total = block.dtype.type(0)
        for lane in range(LANE_COUNT):
            total += block[query, lane] * (block[positive, lane] - block[negative, lane])
        out[triple] = total


@kernel
def add_margin_gradients(
    block: KernelArray,
    queries: KernelArray,
    positives: KernelArray,
    negatives: KernelArray,
    slopes: KernelArray,
    out: KernelArray,
) -> None:
    """Add to `out` the gradient of Σ slope × margin with respect to `block`."""
    for triple in range(len(queries)):
        query, positive, negative = queries[triple], positives[triple], negatives[triple]
        slope = broadcast_scalar(block, slopes[triple])
        target_gradient = slope * load_lanes(block, query)
        difference = load_lanes(block, positive) - load_lanes(block, negative)
        store_lanes(out, query, load_lanes(out, query) + slope * difference)
        store_lanes(out, positive, load_lanes(out, positive) + target_gradient)
        store_lanes(out, negative, load_lanes(out, negative) - target_gradient)


@kernel
def apply_adam_step(
    weights: KernelArray,
    gradient: KernelArray,
    penalties: KernelArray,
    means: KernelArray,
    squares: KernelArray,
    learning_rate: float,
    step: int,
) -> None:
    """Apply Adam step number `step` (from 1) to `weights` and the moments, in place.

    The total gradient is `gradient` plus each row's entry of `penalties` times its weights. `means`
    and `squares` are the first and second moments.
    """
    mean_weight, square_weight = (
        broadcast_scalar(weights, 1 - MEAN_DECAY),
        broadcast_scalar(weights, 1 - SQUARE_DECAY),
    )
    # The moving averages start at zero, and these two factors correct that bias.
    step_size = broadcast_scalar(weights, learning_rate / (1 - MEAN_DECAY ** float(step)))
    square_correction = broadcast_scalar(weights, 1 / (1 - SQUARE_DECAY ** float(step)))
    for row in range(len(weights)):
        weight, mean, square = (
            load_lanes(weights, row),
            load_lanes(means, row),
            load_lanes(squares, row),
        )
        total_gradient = (
            load_lanes(gradient, row) + broadcast_scalar(weights, penalties[row]) * weight
        )
        mean = mean + mean_weight * (total_gradient - mean)
        square = square + square_weight * (total_gradient * total_gradient - square)
        denominator = compute_sqrt(square * square_correction) + broadcast_scalar(weights, EPSILON)
        store_lanes(means, row, mean)
        store_lanes(squares, row, square)
        store_lanes(weights, row, weight - step_size * mean / denominator)
