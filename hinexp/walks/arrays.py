"""Array types of the kernels.

A *block* has shape `(node_count, LANE_COUNT)`: each query occupies one column, or SIMD lane.
A *transition* is the probability matrix of one edge type, and has one weight.
A *port* is a (node, transition) pair with outgoing links: one row of the stacked transitions.

Validating a config imports its methods, and numba is slow to import. This module, `graph` and
`solver` therefore do not import it, and a kernel is imported inside the function that calls it.
"""

from typing import Any, NamedTuple

from numpy.typing import NDArray

KernelArray = NDArray[Any]

LANE_COUNT = 32  # wide enough to amortize the loop overhead of low-degree nodes
CACHE_LINE_BYTES = 64


class CsrArrays(NamedTuple):
    """A CSR matrix. Unsigned indices let numba omit its check for negative indices."""

    starts: KernelArray
    columns: KernelArray
    weights: KernelArray


class TypedCsrArrays(NamedTuple):
    """A CSR matrix with a transition index for each entry, which selects the entry's weight."""

    starts: KernelArray
    columns: KernelArray
    weights: KernelArray
    transition_indices: KernelArray


class SparseBlock(NamedTuple):
    """A block with few distinct rows: row `i` is `values[slots[i]]`. `values[-1]` is zero."""

    slots: KernelArray
    values: KernelArray


class Ports(NamedTuple):
    """The stacked transition matrices, with the ports grouped by target node type."""

    probabilities: CsrArrays
    """Transition probabilities of shape `(port_count, node_count)`."""
    transposed: CsrArrays
    """The transpose of `probabilities`."""
    nodes: KernelArray
    """The source node of each port."""
    weights: KernelArray
    """The weight of each port's transition."""
    node_bounds: KernelArray
    """The offset of each node type among the nodes, followed by the node count."""
    port_bounds: KernelArray
    """The offset of each target node type among the ports, followed by the port count."""


class AdjointState(NamedTuple):
    """A reinforced fixed point `x`, and scratch blocks for its adjoint `a`."""

    x: KernelArray
    y: KernelArray
    """x^ρ."""
    u: KernelArray
    """α x / z for each port, where α is the weight of its transition."""
    z: KernelArray
    """P y."""
    inflow: KernelArray
    """Pᵀu."""
    ya: KernelArray
    """y · a."""
    v: KernelArray
    """P (y · a) / z."""
    uv: KernelArray
    """u · v."""
