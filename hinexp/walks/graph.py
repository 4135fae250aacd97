"""Typed transition matrices in the memory layout of the kernels. `arrays` defines the terms."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array, vstack

from hinexp.walks.arrays import (
    CACHE_LINE_BYTES,
    LANE_COUNT,
    CsrArrays,
    KernelArray,
    Ports,
    SparseBlock,
    TypedCsrArrays,
)


class Transition(NamedTuple):
    """Transition probabilities from the nodes of one type to those of another."""

    source: int
    target: int
    matrix: csr_array


def to_csr_arrays(matrix: csr_array, dtype: Any) -> CsrArrays:
    """Convert `matrix` to kernel arrays with uint32 indices and values of type `dtype`."""
    return CsrArrays(
        matrix.indptr.astype(np.uint32),
        matrix.indices.astype(np.int32, copy=False).view(np.uint32),
        matrix.data.astype(dtype, copy=False),
    )


def split_into_lane_blocks(count: int) -> Iterator[slice]:
    """Split `range(count)` into slices of at most `LANE_COUNT` indices."""
    return (slice(start, min(start + LANE_COUNT, count)) for start in range(0, count, LANE_COUNT))


def solve_in_blocks(
    solve: Callable[[KernelArray], KernelArray], queries: KernelArray
) -> KernelArray:
    """Score `queries` in blocks of at most `LANE_COUNT`.

    Args:
        solve: Maps the queries of one block to scores of shape `(target_count, LANE_COUNT)`.
        queries: Query indices.

    Returns:
        Float32 scores of shape `(len(queries), target_count)`.
    """
    parts = []
    for block_slice in split_into_lane_blocks(len(queries)):
        block_queries = queries[block_slice]
        parts.append(solve(block_queries)[:, : len(block_queries)].T)
    return np.concatenate(parts, dtype=np.float32, casting="same_kind")


def allocate_block(
    row_count: int, dtype: Any, allocate: Callable[..., KernelArray] = np.zeros
) -> KernelArray:
    """Allocate a block aligned to cache lines, which saves a third of the memory traffic.

    Args:
        row_count: The number of rows.
        dtype: The element type.
        allocate: `np.zeros`, or `np.empty` to leave the block uninitialized.

    Returns:
        A C-contiguous array of shape `(row_count, LANE_COUNT)`.
    """
    buffer = allocate((row_count + 1) * LANE_COUNT, dtype)
    offset = -buffer.ctypes.data % (2 * CACHE_LINE_BYTES) // buffer.itemsize
    return buffer[offset : offset + row_count * LANE_COUNT].reshape(row_count, LANE_COUNT)


def pad_to_block(columns: KernelArray, dtype: Any) -> KernelArray:
    """Pad `columns` with zeros to a block of `dtype` and shape `(len(columns), LANE_COUNT)`."""
    block = allocate_block(len(columns), dtype)
    block[:, : columns.shape[1]] = columns
    return block


def _multiply(matrix: CsrArrays, order: KernelArray, block: KernelArray) -> KernelArray:
    """Return `matrix @ block`, with row i of the product stored at `order[i]`."""
    from hinexp.walks.kernels import multiply_rows

    out = allocate_block(len(order), block.dtype, np.empty)
    multiply_rows(matrix, order, block, out)
    return out


class SparseProduct:
    """Multiplies blocks by a sparse matrix. Short rows run much faster when sorted by length."""

    def __init__(self, matrix: csr_array, dtype: Any) -> None:
        self._order = np.argsort(np.diff(matrix.indptr), kind="stable")
        self._rows = to_csr_arrays(matrix[self._order], dtype)

    def __call__(self, block: KernelArray) -> KernelArray:
        """Return `matrix @ block`, where `block` has shape `(column_count, LANE_COUNT)`."""
        return _multiply(self._rows, self._order, block)


class WalkGraph:
    """A graph whose nodes are the rows of one block, sorted by node type and then by in-degree.

    Args:
        sizes: The node count of each type. Sweeps follow this order, so the query type comes first.
        transitions: The transition matrices between those types.
        dtype: The floating-point type of the probabilities and blocks.
    """

    def __init__(
        self, sizes: Sequence[int], transitions: Sequence[Transition], dtype: Any = np.float32
    ) -> None:
        self.transitions, self.dtype = transitions, dtype
        self.bounds = np.append(0, np.cumsum(sizes))
        self.size = int(self.bounds[-1])
        degrees = [np.zeros(size, int) for size in sizes]
        for transition in transitions:
            degrees[transition.target] += np.bincount(
                transition.matrix.indices, minlength=sizes[transition.target]
            )
        self.rows = [
            (start + np.argsort(np.argsort(degree, kind="stable"))).astype(np.int32)
            for start, degree in zip(self.bounds, degrees, strict=False)
        ]
        """For each node type, the block row of each node."""

        # Each port, a node with links in a transition, is one row of `_stacked`.
        parts, nodes, transition_indices = [], [], []
        for index in sorted(range(len(transitions)), key=lambda index: transitions[index].target):
            source, target, matrix = transitions[index]
            lengths = np.diff(matrix.indptr)
            source_nodes = np.argsort(lengths, kind="stable")[np.count_nonzero(lengths == 0) :]
            part = matrix[source_nodes]
            arrays = part.data.astype(dtype), self.rows[target][part.indices], part.indptr
            parts.append(csr_array(arrays, shape=(len(source_nodes), self.size)))
            nodes.append(self.rows[source][source_nodes])
            transition_indices.append(np.full(len(source_nodes), index, np.uint16))
        self._stacked = vstack(parts, format="csr")
        self.port_nodes = np.concatenate(nodes).view(np.uint32)
        self.port_transitions = np.concatenate(transition_indices)
        target_types = np.array([transition.target for transition in transitions])[
            self.port_transitions
        ]
        self._port_bounds = np.searchsorted(target_types, np.arange(len(sizes) + 1))

    @cached_property
    def probabilities(self) -> CsrArrays:
        """The stacked transition probabilities, of shape `(port_count, node_count)`."""
        return to_csr_arrays(self._stacked, self.dtype)

    @cached_property
    def _transposed(self) -> CsrArrays:
        return to_csr_arrays(self._stacked.T.tocsr(), self.dtype)

    @cached_property
    def _ports_by_node(self) -> tuple[KernelArray, KernelArray]:
        """The ports sorted by source node, and the offset of each node in that order."""
        order = np.argsort(self.port_nodes, kind="stable").astype(np.uint32)
        counts = np.bincount(self.port_nodes, minlength=self.size)
        return order, np.append(0, counts.cumsum()).astype(np.uint32)

    @cached_property
    def incoming(self) -> TypedCsrArrays:
        """The incoming links of each node, of shape `(node_count, node_count)`."""
        starts, ports, weights = self._transposed
        return TypedCsrArrays(starts, self.port_nodes[ports], weights, self.port_transitions[ports])

    @cached_property
    def outgoing(self) -> TypedCsrArrays:
        """The outgoing links of each node, of shape `(node_count, node_count)`."""
        order, port_offsets = self._ports_by_node
        starts, columns, weights = to_csr_arrays(self._stacked[order], self.dtype)
        transition_indices = np.repeat(self.port_transitions[order], np.diff(starts))
        return TypedCsrArrays(starts[port_offsets], columns, weights, transition_indices)

    def build_operator(self, weights: KernelArray, transposed: bool = False) -> CsrArrays:
        """Build Σ weights[r] · P_rᵀ over the transitions r, or its transpose if `transposed`."""
        links = self.outgoing if transposed else self.incoming
        weighted = links.weights * weights.astype(self.dtype).take(links.transition_indices)
        return CsrArrays(links.starts, links.columns, weighted)

    def build_ports(self, weights: KernelArray) -> Ports:
        """Build the port arrays for `weights`, which has one value for each transition."""
        weight = weights.astype(self.dtype)[self.port_transitions]
        return Ports(
            self.probabilities,
            self._transposed,
            self.port_nodes,
            weight,
            self.bounds,
            self._port_bounds,
        )

    def build_port_matrix(self, weights: KernelArray) -> CsrArrays:
        """Build the `(node_count, port_count)` matrix that has each port's entry of `weights`."""
        order, starts = self._ports_by_node
        return CsrArrays(starts, order, weights.astype(self.dtype)[self.port_transitions[order]])

    def get_block_bytes(self, per_port: bool = False) -> int:
        """Return the size of a block with one row for each node, or for each port if `per_port`."""
        rows = len(self.port_nodes) if per_port else self.size
        return int(rows * LANE_COUNT * np.dtype(self.dtype).itemsize)

    def allocate_block(self, per_port: bool = False) -> KernelArray:
        """Allocate a zero block with one row for each node, or for each port if `per_port`."""
        return allocate_block(len(self.port_nodes) if per_port else self.size, self.dtype)

    def build_sparse_block(self, rows: KernelArray, values: KernelArray) -> SparseBlock:
        """Build a block with `values`, of shape `(len(rows), query_count)`, at distinct `rows`."""
        slots = np.full(self.size, len(rows), np.uint32)
        slots[rows] = np.arange(len(rows))
        padded = np.zeros((len(rows) + 1, LANE_COUNT), self.dtype)
        padded[:-1, : values.shape[1]] = values
        return SparseBlock(slots, padded)

    def build_indicator(
        self, type_index: int, nodes: KernelArray, weight: float = 1
    ) -> SparseBlock:
        """Build a block whose lane i is `weight` at `nodes[i]` of type `type_index`, else 0."""
        distinct, slot = np.unique(nodes, return_inverse=True)
        values = weight * (np.arange(len(distinct))[:, None] == slot)
        return self.build_sparse_block(self.rows[type_index][distinct], values)

    def add_uniform_mass(self, source: SparseBlock, masses: Mapping[int, float]) -> SparseBlock:
        """Add a uniform distribution over some node types to every lane of a block.

        Args:
            source: A block that is zero in those types.
            masses: The total mass for each type index.

        Returns:
            The sum, with `source` unchanged.
        """
        if not masses:
            return source
        slots = source.slots + np.uint32(len(masses))
        uniform_rows = np.zeros((len(masses), LANE_COUNT), self.dtype)
        for slot, (type_index, mass) in enumerate(masses.items()):
            slots[self.rows[type_index]] = slot
            uniform_rows[slot] = mass / max(len(self.rows[type_index]), 1)
        return SparseBlock(slots, np.vstack([uniform_rows, source.values]))

    def multiply_block(self, matrix: CsrArrays, block: KernelArray) -> KernelArray:
        """Return `matrix @ block` as a new block."""
        return _multiply(matrix, np.arange(len(matrix.starts) - 1), block)
