"""Solvers for random walks: fixed points with their gradients, and k-step walks."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from hinexp.walks.arrays import LANE_COUNT, AdjointState, CsrArrays, KernelArray, Ports, SparseBlock
from hinexp.walks.graph import WalkGraph


@dataclass(eq=False)
class FixedPointSolver:
    """Solves x = Σ weight · Pᵀx + restart, where P is vertex-reinforced if `rho` > 0."""

    graph: WalkGraph
    weights: KernelArray
    tolerance: float
    max_sweeps: int
    rho: float = 0
    summed: bool = False
    """Whether reinforcement uses the visits summed over all sweeps."""
    relaxation: float = 1
    """The over-relaxation factor. It is reset to 1 for a query whose change increases."""
    has_unconverged_blocks: bool = False
    """Whether any block has reached `max_sweeps` without converging."""

    @cached_property
    def _operator(self) -> CsrArrays:
        return self.graph.build_operator(self.weights)

    @cached_property
    def _transposed_operator(self) -> CsrArrays:
        return self.graph.build_operator(self.weights, transposed=True)

    @cached_property
    def _ports(self) -> Ports:
        return self.graph.build_ports(self.weights)

    @cached_property
    def _type_ranges(self) -> KernelArray:
        return np.column_stack([self.graph.bounds[:-1], self.graph.bounds[1:]])

    @property
    def scratch_bytes(self) -> int:
        """The scratch memory of one `solve`. A gradient needs up to four times as much."""
        nodes = self.graph.get_block_bytes()
        return 2 * nodes + self.graph.get_block_bytes(per_port=True) if self.rho else nodes

    def solve(self, restart: SparseBlock) -> KernelArray:
        """Return the fixed point for `restart`, of shape `(node_count, LANE_COUNT)`."""
        from hinexp.walks import kernels

        x = self.graph.allocate_block()
        linear_sweep = partial(
            kernels.run_linear_sweep, self._operator, self._type_ranges, restart, x
        )
        if not self.rho:
            self._iterate_until_converged(linear_sweep, self.tolerance, self.relaxation)
            return np.maximum(x, 0, out=x) if self.relaxation > 1 else x
        # Reinforcement preserves zeros, so start from an approximate unreinforced solution.
        self._iterate_until_converged(
            linear_sweep, self.tolerance**0.25, relaxation=1, record_nonconvergence=False
        )
        y, u = self.graph.allocate_block(), self.graph.allocate_block(per_port=True)
        arguments = self._ports, float(self.rho), float(self.summed), restart, x, y, u
        self._iterate_until_converged(
            partial(kernels.run_reinforced_sweep, *arguments), self.tolerance, self.relaxation
        )
        return x

    def solve_transposed(self, loss_gradient: SparseBlock, tolerance: float) -> KernelArray:
        """Solve the adjoint system of a linear walk.

        Args:
            loss_gradient: ∂loss/∂x.
            tolerance: The relative L1 error at which the iteration stops.

        Returns:
            ∂loss/∂restart, of shape `(node_count, LANE_COUNT)`.
        """
        from hinexp.walks import kernels

        a = self.graph.allocate_block()
        type_ranges = self._type_ranges[::-1].copy()
        self._iterate_until_converged(
            partial(
                kernels.run_linear_sweep, self._transposed_operator, type_ranges, loss_gradient, a
            ),
            tolerance,
            self.relaxation,
        )
        return a

    def compute_gradient(
        self, restart: SparseBlock, x: KernelArray, loss_gradient: SparseBlock
    ) -> tuple[KernelArray, KernelArray]:
        """Differentiate a loss through the fixed point by one adjoint solve.

        Args:
            restart: The restart distribution.
            x: The result of `solve(restart)`.
            loss_gradient: ∂loss/∂x.

        Returns:
            ∂loss/∂weights summed over the queries, of shape `(transition_count,)`, and
            ∂loss/∂restart, of shape `(node_count, LANE_COUNT)`.
        """
        from hinexp.walks import kernels

        graph = self.graph
        if self.rho:
            a, v = self._solve_reinforced_adjoint(restart, x, loss_gradient)
        else:
            a = self.solve_transposed(loss_gradient, self.tolerance)
            v = graph.multiply_block(graph.probabilities, a)
        sums = np.zeros((len(self.weights), LANE_COUNT), graph.dtype)
        kernels.sum_by_transition(graph.port_nodes, graph.port_transitions, x, v, sums)
        return sums.sum(axis=1, dtype=np.float64), a

    def _solve_reinforced_adjoint(
        self, restart: SparseBlock, x: KernelArray, loss_gradient: SparseBlock
    ) -> tuple[KernelArray, KernelArray]:
        from hinexp.walks import kernels

        graph, ports = self.graph, self._ports
        y = np.power(x, graph.dtype(self.rho), out=graph.allocate_block())
        z = graph.multiply_block(graph.probabilities, y)
        u = np.multiply(
            x.take(ports.nodes, 0), ports.weights[:, None], out=graph.allocate_block(per_port=True)
        )
        np.divide(u, z, out=u, where=z > 0)
        inflow = graph.multiply_block(ports.transposed, u)
        scratch = (
            graph.allocate_block(),
            graph.allocate_block(per_port=True),
            graph.allocate_block(per_port=True),
        )
        state = AdjointState(x, y, u, z, inflow, *scratch)
        a = graph.allocate_block()
        arguments = (
            ports,
            graph.build_port_matrix(self.weights),
            float(self.rho),
            restart,
            loss_gradient,
            state,
            a,
        )
        self._iterate_until_converged(
            partial(kernels.run_adjoint_sweep, *arguments), self.tolerance, self.relaxation
        )
        return a, state.v

    def _iterate_until_converged(
        self,
        sweep: Callable[[KernelArray, KernelArray], None],
        tolerance: float,
        relaxation: float,
        record_nonconvergence: bool = True,
    ) -> None:
        """Repeat `sweep` until each query's estimated relative error is within `tolerance`."""
        factors = np.full((1, LANE_COUNT), relaxation, self.graph.dtype)
        change, previous_change = np.zeros_like(factors), np.ones_like(factors)
        rounding_error = 8 * np.finfo(factors.dtype).eps
        for sweep_index in range(self.max_sweeps):
            sweep(factors, change)
            # At a contraction factor `rate`, the remaining error is change * rate / (1 - rate).
            rate = np.clip(change / previous_change, 0.5, 0.999)
            factors[change <= np.maximum(tolerance * (1 - rate) / rate, rounding_error)] = 0
            if not factors.any():
                return
            if sweep_index >= 10:
                # Disable over-relaxation for a query whose change still increases.
                factors[(change > previous_change) & (factors > 1)] = 1
            previous_change = np.maximum(change, rounding_error)
        if record_nonconvergence:
            self.has_unconverged_blocks = True


def sum_walk_steps(
    graph: WalkGraph, operator: CsrArrays, start: SparseBlock, coefficients: KernelArray
) -> KernelArray:
    """Compute Σ coefficients[t] · Pᵗ start by Horner's method.

    Args:
        graph: The graph that defines the block rows.
        operator: P, from `graph.build_operator`.
        start: The initial distribution of each query.
        coefficients: The weight of each walk length, starting at length 0.

    Returns:
        The visits, of shape `(node_count, LANE_COUNT)`.
    """
    rows = np.flatnonzero(start.slots < len(start.values) - 1)
    x = graph.allocate_block()
    for index, coefficient in enumerate(coefficients[::-1]):
        if index:
            x = graph.multiply_block(operator, x)
        x[rows] += coefficient * start.values[start.slots[rows]]
    return x
