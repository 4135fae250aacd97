"""Stochastic gradient ascent on the transition weights of a k-step walk (Jiang et al.).

A sample is a query u, a positive target i and a negative target j. Its margin is r_i − r_j, where
r = Σ coefficients[t] Pᵗ e_u. Each sample occupies one SIMD lane. Nodes that no lane has reached are
skipped, and the last step is computed backwards from i and j, so a short walk reads few links.
"""

from typing import NamedTuple

import numpy as np

from hinexp.walks.arrays import CsrArrays, KernelArray, TypedCsrArrays
from hinexp.walks.compiling import kernel
from hinexp.walks.graph import WalkGraph, allocate_block
from hinexp.walks.kernels import multiply_row
from hinexp.walks.lanes import broadcast_scalar, load_lanes, store_lanes


class GraphArrays(NamedTuple):
    """The arrays of a `WalkGraph` that these kernels read."""

    probabilities: CsrArrays
    """Transition probabilities of shape `(port_count, node_count)`."""
    port_nodes: KernelArray
    port_transitions: KernelArray
    incoming: TypedCsrArrays


class MarginGradients:
    """Computes the margins of up to `LANE_COUNT` samples, and their gradients."""

    def __init__(self, graph: WalkGraph, coefficients: KernelArray) -> None:
        """Allocate blocks on `graph` for a walk whose step t has weight `coefficients[t]`."""
        self._graph, self._coefficients = graph, coefficients
        self._links = GraphArrays(
            graph.probabilities, graph.port_nodes, graph.port_transitions, graph.incoming
        )
        step_count = len(coefficients) - 1
        # At each step, a block is only valid in the rows that `_reached` marks for that step.
        self._visits = [graph.allocate_block() for _ in range(step_count)]
        self._adjoints = graph.allocate_block(), graph.allocate_block()
        self._reached = np.zeros((step_count, graph.size), bool)

    def __call__(
        self, weights: KernelArray, samples: KernelArray
    ) -> tuple[KernelArray, KernelArray]:
        """Compute the margins by a forward pass, and their gradients by backpropagation.

        Args:
            weights: The transition weights, of shape `(transition_count,)`.
            samples: Graph rows of (query, positive, negative), of shape `(sample_count, 3)`.

        Returns:
            The margins, of shape `(sample_count,)`, and their gradients with respect to `weights`,
            of shape `(sample_count, transition_count)`.
        """
        links, coefficients, visits, reached = (
            self._links,
            self._coefficients,
            self._visits,
            self._reached,
        )
        queries, positives, negatives = samples.T
        lanes, step_count = np.arange(len(samples)), len(coefficients) - 1
        reached[:] = False
        reached[0, queries] = True
        visits[0][queries] = 0
        visits[0][queries, lanes] = 1
        for t in range(1, step_count):
            _propagate_step(links, weights, visits[t - 1], reached[t - 1], visits[t], reached[t])

        # `adjoint` is the derivative of the margin with respect to the visits at step t.
        adjoint, previous_adjoint = self._adjoints
        gradients = allocate_block(len(weights), self._graph.dtype)
        _backpropagate_last_step(
            links,
            weights,
            coefficients[step_count],
            samples,
            visits[-1],
            reached[-1],
            adjoint,
            gradients,
        )
        for t in reversed(range(step_count)):
            adjoint[positives, lanes] += coefficients[t]
            adjoint[negatives, lanes] -= coefficients[t]
            if t > 0:
                _backpropagate_step(
                    links,
                    weights,
                    visits[t - 1],
                    reached[t - 1],
                    adjoint,
                    previous_adjoint,
                    gradients,
                )
                adjoint, previous_adjoint = previous_adjoint, adjoint
        return adjoint[queries, lanes].astype(float), gradients.T[lanes].astype(float, order="C")


@kernel
def _zero_rows(block: KernelArray, row_mask: KernelArray) -> None:
    for row in range(len(row_mask)):
        if row_mask[row]:
            store_lanes(block, row, broadcast_scalar(block, 0))


@kernel
def _propagate_step(
    links: GraphArrays,
    weights: KernelArray,
    visits: KernelArray,
    reached: KernelArray,
    next_visits: KernelArray,
    next_reached: KernelArray,
) -> None:
    """Propagate `visits` by one step into `next_visits`, and mark the rows in `next_reached`."""
    probabilities = links.probabilities
    for port, node in enumerate(links.port_nodes):
        if not reached[node]:
            continue
        outflow = broadcast_scalar(visits, weights[links.port_transitions[port]]) * load_lanes(
            visits, node
        )
        for link in range(probabilities.starts[port], probabilities.starts[port + 1]):
            row = probabilities.columns[link]
            accumulated = (
                load_lanes(next_visits, row)
                if next_reached[row]
                else broadcast_scalar(next_visits, 0)
            )
            store_lanes(
                next_visits,
                row,
                accumulated + broadcast_scalar(next_visits, probabilities.weights[link]) * outflow,
            )
            next_reached[row] = True


@kernel
def _backpropagate_last_step(
    links: GraphArrays,
    weights: KernelArray,
    coefficient: float,
    samples: KernelArray,
    visits: KernelArray,
    reached: KernelArray,
    adjoint: KernelArray,
    gradients: KernelArray,
) -> None:
    """Backpropagate the last step, over the links into each sample's positive and negative."""
    incoming = links.incoming
    _zero_rows(adjoint, reached)
    for lane in range(len(samples)):
        for target, signed_coefficient in (
            (samples[lane, 1], coefficient),
            (samples[lane, 2], -coefficient),
        ):
            for link in range(incoming.starts[target], incoming.starts[target + 1]):
                node, transition = incoming.columns[link], incoming.transition_indices[link]
                if reached[node]:
                    flow = signed_coefficient * incoming.weights[link]
                    adjoint[node, lane] += weights[transition] * flow
                    gradients[transition, lane] += visits[node, lane] * flow


@kernel
def _backpropagate_step(
    links: GraphArrays,
    weights: KernelArray,
    visits: KernelArray,
    reached: KernelArray,
    next_adjoint: KernelArray,
    adjoint: KernelArray,
    gradients: KernelArray,
) -> None:
    """Backpropagate `next_adjoint` by one step into the `reached` rows of `adjoint`."""
    _zero_rows(adjoint, reached)
    for port, node in enumerate(links.port_nodes):
        if reached[node]:
            transition, flow = (
                links.port_transitions[port],
                multiply_row(links.probabilities, port, next_adjoint),
            )
            store_lanes(
                gradients,
                transition,
                load_lanes(gradients, transition) + load_lanes(visits, node) * flow,
            )
            store_lanes(
                adjoint,
                node,
                load_lanes(adjoint, node) + broadcast_scalar(adjoint, weights[transition]) * flow,
            )


@kernel
def apply_gradient_ascent(
    weights: KernelArray, gradients: KernelArray, learning_rate: float, min_weights: KernelArray
) -> tuple[float, float]:
    """Apply lines 5 to 9 of algorithm 1 once for each row of `gradients`.

    Args:
        weights: The transition weights, of shape `(transition_count,)`. Updated in place.
        gradients: Shape `(sample_count, transition_count)`.
        learning_rate: The initial step size, halved whenever a weight would become negative.
        min_weights: The lower bound of each weight before normalization.

    Returns:
        The final learning rate, and the sum of the L1 norms of the updates.
    """
    total_update_norm = 0.0
    for gradient in gradients:
        while (weights + learning_rate * gradient).min() < 0:
            learning_rate /= 2
        total_update_norm += learning_rate * np.abs(gradient).sum()
        weights[:] = np.maximum(weights + learning_rate * gradient, min_weights)
        weights /= weights.sum()
    return learning_rate, total_update_norm
