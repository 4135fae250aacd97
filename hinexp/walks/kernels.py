"""Compiled kernels over blocks. `arrays` defines the terms.

Every sweep takes two arrays of shape `(1, LANE_COUNT)`. `relaxation` holds each query's relaxation
factor. It is 0 for a converged query, whose result is therefore independent of the other queries in
the block. `change` receives each query's maximum relative L1 change over the node types.
"""

from typing import Any

import numpy as np

from hinexp.walks.arrays import AdjointState, CsrArrays, KernelArray, Ports, SparseBlock
from hinexp.walks.compiling import inline, kernel
from hinexp.walks.lanes import (
    broadcast_scalar,
    compute_maximum,
    compute_minimum,
    compute_sqrt,
    load_lanes,
    prefetch_row,
    store_lanes,
)

Vector = Any
PREFETCH_DISTANCE = 32
"""The number of links between the prefetch of a row and its use."""


@inline
def multiply_row(matrix: CsrArrays, row: int, block: KernelArray) -> Vector:
    """Return `matrix[row] @ block` as a SIMD vector."""
    total, last_link = broadcast_scalar(block, 0), np.uint64(len(matrix.columns) - 1)
    for link in range(matrix.starts[row], matrix.starts[row + 1]):
        prefetch_row(block, matrix.columns[min(np.uint64(link + PREFETCH_DISTANCE), last_link)])
        total = total + broadcast_scalar(block, matrix.weights[link]) * load_lanes(
            block, matrix.columns[link]
        )
    return total


@inline
def _compute_absolute(block: KernelArray, value: Vector) -> Vector:
    return compute_maximum(value, broadcast_scalar(block, 0) - value)


@inline
def _compute_relaxed(
    block: KernelArray, old: Vector, iterate: Vector, relaxation: Vector
) -> Vector:
    return (broadcast_scalar(block, 1) - relaxation) * old + relaxation * iterate


@inline
def _relax_row(
    block: KernelArray, row: int, iterate: Vector, relaxation: Vector
) -> tuple[Vector, Vector]:
    """Relax `block[row]` towards `iterate`. Return the new value and the absolute change."""
    old = load_lanes(block, row)
    new = _compute_relaxed(block, old, iterate, relaxation)
    store_lanes(block, row, new)
    return new, _compute_absolute(block, new - old)


@inline
def _compute_power(block: KernelArray, value: Vector, exponent: float) -> Vector:
    """Raise `value` to `exponent` in [0, 1) by repeated square roots, as SIMD has no `pow`."""
    result = broadcast_scalar(block, 1)
    for _ in range(32):
        if exponent == 0:
            break
        value, exponent = compute_sqrt(value), 2 * exponent
        if exponent >= 1:
            result, exponent = result * value, exponent - 1
    return result


@kernel
def multiply_rows(
    matrix: CsrArrays, order: KernelArray, block: KernelArray, out: KernelArray
) -> None:
    """Compute `out[order] = matrix @ block`."""
    for row in range(len(order)):
        store_lanes(out, order[row], multiply_row(matrix, row, block))


@kernel
def run_linear_sweep(
    matrix: CsrArrays,
    type_ranges: KernelArray,
    source: SparseBlock,
    x: KernelArray,
    relaxation: KernelArray,
    change: KernelArray,
) -> None:
    """Run one Gauss-Seidel sweep of x = matrix @ x + source, updating `x` in place.

    `type_ranges` has shape `(type_count, 2)`: the row range of each node type, in sweep order.
    """
    factor, max_change = load_lanes(relaxation, 0), broadcast_scalar(x, 0)
    for start, stop in type_ranges:
        change_norm = value_norm = broadcast_scalar(x, 0)
        for row in range(start, stop):
            iterate = multiply_row(matrix, row, x) + load_lanes(source.values, source.slots[row])
            new, absolute_change = _relax_row(x, row, iterate, factor)
            change_norm, value_norm = (
                change_norm + absolute_change,
                value_norm + _compute_absolute(x, new),
            )
        max_change = compute_maximum(max_change, change_norm / value_norm)
    store_lanes(change, 0, max_change)


@kernel
def run_reinforced_sweep(
    ports: Ports,
    rho: float,
    history_weight: float,
    source: SparseBlock,
    x: KernelArray,
    y: KernelArray,
    u: KernelArray,
    relaxation: KernelArray,
    change: KernelArray,
) -> None:
    """Run one sweep of x = y · Pᵀu + source, where y = x^ρ and u = α x / (P y).

    Args:
        ports: The probabilities P and the transition weights α.
        rho: The reinforcement exponent ρ.
        history_weight: 1 to accumulate `y` over the sweeps, or 0 to replace it.
        source: The restart distribution.
        x: The visits, a block over nodes. Updated in place, as are `y` and `u`.
        y: The reinforcement, a block over nodes.
        u: The normalized outflow, a block over ports.
        relaxation: The relaxation factor of each query.
        change: Receives the relative change of each query.
    """
    factor, max_change = load_lanes(relaxation, 0), broadcast_scalar(x, 0)
    for type_index in range(len(ports.node_bounds) - 1):
        rows = range(ports.node_bounds[type_index], ports.node_bounds[type_index + 1])
        for row in rows:
            store_lanes(
                y,
                row,
                broadcast_scalar(x, history_weight) * load_lanes(y, row)
                + _compute_power(x, load_lanes(x, row), rho),
            )
        for port in range(ports.port_bounds[type_index], ports.port_bounds[type_index + 1]):
            outflow = broadcast_scalar(x, ports.weights[port]) * load_lanes(x, ports.nodes[port])
            store_lanes(u, port, outflow / multiply_row(ports.probabilities, port, y))
        change_norm = value_norm = broadcast_scalar(x, 0)
        for row in rows:
            iterate = load_lanes(y, row) * multiply_row(ports.transposed, row, u)
            iterate = iterate + load_lanes(source.values, source.slots[row])
            # Bound over-relaxation away from zero, where a node converges slowly.
            old = load_lanes(x, row)
            new = compute_maximum(
                _compute_relaxed(x, old, iterate, factor),
                compute_minimum(old, broadcast_scalar(x, 0.7) * iterate),
            )
            store_lanes(x, row, new)
            change_norm, value_norm = (
                change_norm + _compute_absolute(x, new - old),
                value_norm + new,
            )
        max_change = compute_maximum(max_change, change_norm / value_norm)
    store_lanes(change, 0, max_change)


@kernel
def run_adjoint_sweep(
    ports: Ports,
    port_matrix: CsrArrays,
    rho: float,
    restart: SparseBlock,
    loss_gradient: SparseBlock,
    state: AdjointState,
    a: KernelArray,
    relaxation: KernelArray,
    change: KernelArray,
) -> None:
    """Run one sweep of a = loss_gradient + Jᵀa, where J is the reinforced walk's Jacobian.

    Args:
        ports: The probabilities and the transition weights.
        port_matrix: The weight of each port, of shape `(node_count, port_count)`.
        rho: The reinforcement exponent.
        restart: The restart distribution of the forward solve.
        loss_gradient: ∂loss/∂x.
        state: The fixed point. Its scratch blocks are updated in place.
        a: The adjoint, a block over nodes. Updated in place.
        relaxation: The relaxation factor of each query.
        change: Receives the relative change of each query.
    """
    factor, max_change = load_lanes(relaxation, 0), broadcast_scalar(a, 0)
    for type_index in range(len(ports.node_bounds) - 2, -1, -1):
        change_norm = value_norm = broadcast_scalar(a, 0)
        for row in range(ports.node_bounds[type_index], ports.node_bounds[type_index + 1]):
            x, y = load_lanes(state.x, row), load_lanes(state.y, row)
            inflow = load_lanes(state.inflow, row)
            reinforcement_term = y * (
                load_lanes(a, row) * inflow - multiply_row(ports.transposed, row, state.uv)
            )
            direct_term = x * (
                load_lanes(loss_gradient.values, loss_gradient.slots[row])
                + multiply_row(port_matrix, row, state.v)
            )
            # This equals x at the fixed point. Unlike x, it keeps the iteration stable at nodes
            # with near-zero visits, which may not have converged.
            next_x = y * inflow + load_lanes(restart.values, restart.slots[row])
            new, absolute_change = _relax_row(
                a,
                row,
                (direct_term + broadcast_scalar(a, rho) * reinforcement_term) / next_x,
                factor,
            )
            store_lanes(state.ya, row, y * new)
            # Weight the convergence test by the visits, as the gradient is.
            change_norm, value_norm = (
                change_norm + x * absolute_change,
                value_norm + x * _compute_absolute(a, new),
            )
        for port in range(ports.port_bounds[type_index], ports.port_bounds[type_index + 1]):
            v = multiply_row(ports.probabilities, port, state.ya) / load_lanes(state.z, port)
            store_lanes(state.v, port, v)
            store_lanes(state.uv, port, load_lanes(state.u, port) * v)
        max_change = compute_maximum(max_change, change_norm / value_norm)
    store_lanes(change, 0, max_change)


@kernel
def sum_by_transition(
    port_nodes: KernelArray,
    port_transitions: KernelArray,
    x: KernelArray,
    v: KernelArray,
    out: KernelArray,
) -> None:
    """Add `x[port_nodes[p]] * v[p]` to `out[port_transitions[p]]` for each port p."""
    for port in range(len(port_nodes)):
        store_lanes(
            out,
            port_transitions[port],
            load_lanes(out, port_transitions[port])
            + load_lanes(x, port_nodes[port]) * load_lanes(v, port),
        )
