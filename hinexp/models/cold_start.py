"""Detection of cold-start queries: those without any link or feature that the method can use."""

from functools import cached_property
from typing import Protocol, runtime_checkable

import numpy as np
from scipy.sparse import coo_array

from hinexp.graph.matrices import Array, count_row_entries
from hinexp.graph.schema import Step
from hinexp.methods.base import Method, NodeQuery
from hinexp.methods.mmr import Mmr
from hinexp.splitter.training import Training


@runtime_checkable
class DeclaresQuerySteps(Protocol):
    """A method that reads only some of a query's relations."""

    def get_query_steps(self, training: Training) -> list[Step]:
        """Return the steps from the query type whose links personalise the scores."""


class ColdStartDetector:
    """Decides from the graph alone, since the scores of untrained factors look like any others."""

    def __init__(self, method: Method, training: Training) -> None:
        while isinstance(method, Mmr):
            method = method.base
        self._training = training
        # A plug-in that declares nothing may read anything.
        is_undeclared = bool(method.list_plugins()) and not isinstance(method, DeclaresQuerySteps)
        self._uses_features = getattr(method, "uses_features", is_undeclared)
        if isinstance(method, DeclaresQuerySteps):
            self._steps = method.get_query_steps(training)
        else:
            self._steps = training.network.schema.get_folded_steps(training.query_type)

    def find_cold_queries(self, queries: Array) -> Array:
        """Return a boolean mask over `queries` of those without a usable link or feature."""
        is_cold = np.ones(len(queries), bool)
        if self._training.step in self._steps:
            is_cold = count_row_entries(self._training.links)[queries] == 0
        if is_cold.any():
            is_cold &= ~self._has_usable_link[queries]
        return np.asarray(is_cold & ~self._has_features(self._training.query_type, queries))

    def is_cold_node_query(self, query: NodeQuery) -> bool:
        """Return whether no node of `query` has usable features or reaches another target."""
        return not any(
            (self._reaches_target[name][nodes] | self._has_features(name, nodes)).any()
            for name, nodes in query.items()
        )

    def _has_features(self, node_type: str, nodes: Array) -> Array:
        """Return for each of `nodes` whether it has features that the method reads."""
        features = self._training.network.nodes[node_type].features
        if features is None or not self._uses_features:
            return np.zeros(len(nodes), bool)
        return np.asarray(features.is_present[nodes])

    @cached_property
    def _has_usable_link(self) -> Array:
        """For each query, whether it has a link on the method's steps and a path to a target."""
        training = self._training
        has_link = np.zeros(training.links.shape[0], bool)
        for step in self._steps:
            has_link |= count_row_entries(training.network.matrix(step)) > 0
        # A task link is itself a path to a target.
        if has_link[count_row_entries(training.links) == 0].any():
            has_link &= self._reaches_target[training.query_type]
        return has_link

    @cached_property
    def _reaches_target(self) -> dict[str, Array]:
        """By node type, whether each node's component contains another candidate target."""
        from scipy.sparse.csgraph import connected_components

        network = self._training.network
        indices, node_count = {}, 0
        for name, nodes in network.nodes.items():
            indices[name] = node_count + np.arange(len(nodes))
            node_count += len(nodes)
        sources, destinations = [], []
        for name, edge in network.schema.edges.items():
            rows, columns = network.get_pairs(Step(name))
            sources.append(indices[edge.source][rows])
            destinations.append(indices[edge.target][columns])
        pairs = np.concatenate(sources), np.concatenate(destinations)
        adjacency = coo_array((np.ones(len(pairs[0]), bool), pairs), (node_count, node_count))
        components = connected_components(adjacency, directed=False)[1]
        is_target = np.zeros(node_count, bool)
        is_target[indices[self._training.target_type]] = self._training.catalogue
        other_target_counts = np.bincount(components, is_target)[components] - is_target
        return {name: other_target_counts[nodes] > 0 for name, nodes in indices.items()}
