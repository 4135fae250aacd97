"""The graph that embeddings are propagated over, with all node types in one index space."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from hinexp.graph.matrices import Array, compute_reciprocals, count_row_entries, scale_matrix
from hinexp.graph.schema import Step
from hinexp.splitter.training import Training


@dataclass(frozen=True, eq=False)
class NodeGraph:
    adjacency: csr_array
    """D^−½ A D^−½, nodes × nodes. It is symmetric, so backpropagation uses the same product."""
    query_rows: Array
    """The row of each query."""
    target_rows: Array
    """The row of each target."""

    @classmethod
    def from_training(cls, training: Training, side_weight: float = 0) -> "NodeGraph":
        """Build the graph of `training`. Task links have the weight 1, others `side_weight`."""
        network = training.network
        weights = {training.task.relation: 1.0}
        if side_weight:
            weights = dict.fromkeys(network.schema.edges, side_weight) | weights

        node_types = list(
            dict.fromkeys(
                end for name in weights for end in network.schema.get_node_types(Step(name))
            )
        )
        node_counts = [network.count_nodes(node_type) for node_type in node_types]
        offsets = dict(zip(node_types, np.cumsum([0, *node_counts]), strict=False))
        source_nodes, target_nodes, values = [], [], []
        for name, weight in weights.items():
            edge = network.schema.edges[name]
            sources, targets = network.get_pairs(Step(name))
            source_nodes.append(sources + offsets[edge.source])
            target_nodes.append(targets + offsets[edge.target])
            # An undirected relation already stores both directions.
            values.append(np.full(len(sources), weight / 2 if edge.undirected else weight))
        pairs = np.concatenate(source_nodes), np.concatenate(target_nodes)
        directed_links = csr_array(
            (np.concatenate(values), pairs), shape=(sum(node_counts), sum(node_counts))
        )
        links = directed_links + directed_links.T

        # Products are far faster when rows are sorted by their number of entries.
        order = np.lexsort(
            (count_row_entries(links), np.repeat(np.arange(len(node_types)), node_counts))
        )
        links = links[order][:, order].sorted_indices()
        row_of_node = np.argsort(order)

        def get_rows(node_type: str) -> Array:
            return np.asarray(row_of_node[offsets[node_type] :][: network.count_nodes(node_type)])

        scales = compute_reciprocals(np.sqrt(links.sum(axis=1)))
        adjacency = scale_matrix(links, rows=scales, columns=scales)
        return cls(adjacency, get_rows(training.query_type), get_rows(training.target_type))

    @property
    def size(self) -> int:
        return int(self.adjacency.shape[0])

    @property
    def is_linked(self) -> Array:
        """For each row, whether its node has any link."""
        return count_row_entries(self.adjacency) > 0
