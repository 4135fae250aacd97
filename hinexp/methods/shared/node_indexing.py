"""Conversion of a network to a `WalkGraph`, and the mapping of its nodes to block rows."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from hinexp.graph.matrices import Array, compute_reciprocals, scale_matrix
from hinexp.graph.network import Network
from hinexp.graph.schema import MetaPath, Step
from hinexp.splitter.training import Training
from hinexp.walks.graph import Transition, WalkGraph

MIN_WEIGHT = 1e-3
"""The lower bound of a learned weight. At 0, its gradient vanishes and it would remain 0."""


class Hop(NamedTuple):
    """A transition matrix between two named node types, and the schema steps that it represents."""

    source: str
    target: str
    matrix: csr_array
    steps: MetaPath


def build_typed_hops(network: Network) -> list[Hop]:
    """Build one row-normalized hop for each relation of `network` in each direction."""
    schema = network.schema
    return [
        Hop(*schema.get_node_types(step), network.transition(step), (step,))
        for step in schema.steps()
    ]


def build_pooled_hops(network: Network) -> list[Hop]:
    """Build the hops of `network` as an untyped graph, normalized over all links of a node."""
    inverse_degrees = {
        name: compute_reciprocals(compute_pooled_degrees(network, name)) for name in network.nodes
    }
    hops = []
    for step in network.schema.get_folded_steps():
        source, target = network.schema.get_node_types(step)
        transitions = scale_matrix(network.matrix(step), rows=inverse_degrees[source])
        hops.append(Hop(source, target, transitions, (step,)))
    return hops


def compute_pooled_degrees(network: Network, node_type: str) -> Array:
    """Return the weighted degree of each node of `node_type`, over all relations of `network`."""
    degrees = np.zeros(network.count_nodes(node_type))
    for step in network.schema.get_folded_steps(node_type):
        degrees += network.matrix(step).sum(axis=1, dtype=float)
    return degrees


def compute_relation_fractions(network: Network) -> Array:
    """Return the initial relative weight of each step in `network.schema.steps()`.

    It is 1, except in a knowledge graph, whose edge types divide a weight of 1 in proportion to
    their link counts. Otherwise hundreds of edge types would outweigh the task's relation.
    """
    schema = network.schema
    link_counts = {step: max(network.count_links(step.relation), 1) for step in schema.steps()}
    totals = Counter[Step]()
    for step, count in link_counts.items():
        totals[schema.fold_step(step)] += count
    return np.array([count / totals[schema.fold_step(step)] for step, count in link_counts.items()])


class NodeIndexing:
    """The `WalkGraph` of `hops`, with node types in breadth-first order from the query type."""

    def __init__(self, training: Training, hops: Sequence[Hop], dtype: Any = np.float32) -> None:
        sizes = {name: len(nodes) for name, nodes in training.network.nodes.items()}
        sizes |= {hop.target: hop.matrix.shape[1] for hop in hops}
        order = [training.query_type]
        for name in order:  # breadth first: the list grows as it is read
            for hop in hops:
                if hop.source == name and hop.target not in order:
                    order.append(hop.target)
        order += [name for name in sizes if name not in order]
        self.type_indices = {name: index for index, name in enumerate(order)}
        """The index of each node type in the graph. The query type has index 0."""
        self.hops, self.schema = hops, training.network.schema
        self.query_type, self.target_type = training.query_type, training.target_type
        transitions = [
            Transition(self.type_indices[hop.source], self.type_indices[hop.target], hop.matrix)
            for hop in hops
        ]
        self.graph = WalkGraph([sizes[name] for name in order], transitions, dtype)
        self.query_rows = self.get_rows(training.query_type)
        self.target_rows = self.get_rows(training.target_type)

    def get_rows(self, node_type: str) -> Array:
        """Return the block row of each node of `node_type`."""
        return np.asarray(self.graph.rows[self.type_indices[node_type]])

    def get_first_steps(self) -> list[Step]:
        """Return the first schema step of each hop."""
        return [hop.steps[0] for hop in self.hops]
