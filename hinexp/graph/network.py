"""The typed graph: ids per node type, and one sparse matrix per relation."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from hinexp.graph.matrices import (
    Array,
    compute_digest,
    count_row_entries,
    get_row_indices,
    normalise_rows,
)
from hinexp.graph.nodes import Nodes
from hinexp.graph.relation import Relation
from hinexp.graph.schema import Schema, Step
from hinexp.support.errors import UserError


@dataclass(frozen=True, eq=False)
class Network:
    """A heterogeneous information network. An undirected relation is a symmetric matrix."""

    schema: Schema
    nodes: Mapping[str, Nodes]
    relations: Mapping[str, Relation]
    _matrix_cache: dict[Step, csr_array] = field(default_factory=dict, init=False, repr=False)

    def count_nodes(self, node_type: str) -> int:
        """Return the number of nodes of `node_type`."""
        return len(self.nodes[node_type])

    def matrix(self, step: Step) -> csr_array:
        """Return the link weights of `step`, of shape (source nodes, destination nodes).

        A folded step has the sum of its relations' weights.
        """
        if step in self._matrix_cache:
            return self._matrix_cache[step]
        if step.relation not in self.relations:
            matrix = self._sum_folded_relations(step)
        elif step.reverse:
            matrix = self.relations[step.relation].links.T.tocsr()
        else:
            return self.relations[step.relation].links
        # Each matrix takes memory for every node, too much to keep for hundreds of types.
        if self.schema.fold_step(step) == step:
            self._matrix_cache[step] = matrix
        return matrix

    def _sum_folded_relations(self, folded: Step) -> csr_array:
        steps = self.schema.unfold_step(folded)
        rows, columns = np.concatenate([self.get_pairs(step) for step in steps], axis=1)
        weights = np.concatenate([self.relations[step.relation].links.data for step in steps])
        shape = tuple(map(self.count_nodes, self.schema.get_node_types(folded)))
        return csr_array((weights, (rows, columns)), shape=shape)

    def transition(self, step: Step) -> csr_array:
        """Return `matrix(step)` with rows that sum to 1, or to 0 at a dangling node."""
        return normalise_rows(self.matrix(step))

    def get_pairs(self, step: Step) -> tuple[Array, Array]:
        """Return each link's source and destination under `step`, in the relation's order."""
        if step.relation not in self.relations:
            raise UserError(f"{step} stands for several relations. Name one of them here.")
        links = self.relations[step.relation].links
        rows = get_row_indices(links)
        return (links.indices, rows) if step.reverse else (rows, links.indices)

    def get_degrees(self, step: Step) -> Array:
        """Return the number of neighbours along `step` of each of its source nodes."""
        if step.reverse and step.relation in self.relations:
            links = self.relations[step.relation].links
            return np.bincount(links.indices, minlength=links.shape[1])
        return count_row_entries(self.matrix(step))

    def find_linked_nodes(self, node_type: str) -> Array:
        """Return for each node of `node_type` whether it has a link in any relation."""
        is_linked = np.zeros(self.count_nodes(node_type), bool)
        for step in self.schema.steps(node_type):
            is_linked |= self.get_degrees(step) > 0
        return is_linked

    def count_links(self, relation: str) -> int:
        """Return the number of links of `relation`. An undirected link counts once."""
        links = self.relations[relation].links
        if self.schema.edges[relation].undirected:
            return int(links.nnz + np.count_nonzero(links.diagonal())) // 2
        return int(links.nnz)

    def select_links(self, masks: Mapping[str, Array]) -> "Network":
        """Return the network with only the links that `masks` marks, by relation name."""
        changed = {name: self.relations[name].select_links(mask) for name, mask in masks.items()}
        return replace(self, relations={**self.relations, **changed})

    def drop_relations(self, names: Sequence[str]) -> "Network":
        """Return the network without `names`: relations, knowledge graphs or link types."""
        if not names:
            return self
        schema = self.schema.drop_relations(names)
        return Network(schema, self.nodes, {name: self.relations[name] for name in schema.edges})

    @cached_property
    def fingerprint(self) -> str:
        ids = ("\0".join(nodes.ids) for nodes in self.nodes.values())
        links = (relation.fingerprint for relation in self.relations.values())
        features = (
            f"{name} {nodes.features.fingerprint}"
            for name, nodes in self.nodes.items()
            if nodes.features
        )
        return compute_digest(repr(self.schema), *ids, *links, *features)
