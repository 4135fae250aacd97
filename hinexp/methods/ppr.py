"""Personalised PageRank, or the random walk with restart."""

from dataclasses import dataclass

import numpy as np
from pydantic import Field
from scipy.sparse import csr_array

from hinexp.graph.matrices import Array, compute_reciprocals
from hinexp.methods.base import NodeQuery, Scorer, State
from hinexp.methods.shared.node_indexing import (
    NodeIndexing,
    build_pooled_hops,
    compute_pooled_degrees,
)
from hinexp.methods.shared.walk_hyperparameters import FixedPointWalk
from hinexp.methods.shared.walk_scorers import FixedPointScorer
from hinexp.splitter.training import Training
from hinexp.walks.solver import FixedPointSolver


class Ppr(FixedPointWalk):
    """Personalised PageRank on the untyped graph: the random walk with restart (RWR).

        r = α Pᵀr + (1 − α) t

    P is the row-normalised matrix of all links, and t is the query's indicator vector. Haveliwala,
    "Topic-Sensitive PageRank", IEEE TKDE 2003.

    >>> from hinexp.trainer.toy import recommend_books
    >>> recommend_books(Ppr(alpha=0.8), "Ann")
    {'Solaris': 0.068, 'Emma': 0.026, 'Ulysses': 0.007}
    """

    alpha: float = Field(default=0.85, gt=0, le=1)
    """Damping factor, or 1 − the restart probability. 1 gives the limit: scores proportional to
    the degree within the query's connected component."""

    def scorer(self, state: State, training: Training) -> Scorer:
        """Return the scorer of the walk on the network of `training`. `state` is empty."""
        indexing = NodeIndexing(training, build_pooled_hops(training.network))
        if self.alpha == 1:
            return _build_stationary_scorer(indexing, training)
        weights = np.full(len(indexing.hops), self.alpha)
        # Young's optimal over-relaxation, for an iteration whose spectral radius is α.
        relaxation = 2 / (1 + (1 - self.alpha**2) ** 0.5)
        solver = FixedPointSolver(
            indexing.graph, weights, self.tolerance, self.max_sweeps, relaxation=relaxation
        )
        return FixedPointScorer(indexing, solver, 1 - self.alpha)


@dataclass(frozen=True)
class StationaryScorer:
    """The limit α → 1: each target's fraction of the total degree of the query's component."""

    indexing: NodeIndexing
    component_labels: Array
    degree_fractions: Array

    def __call__(self, queries: Array) -> Array:
        """Return the scores of `queries`, of shape `(len(queries), target_count)`."""
        return self._score_rows(self.indexing.query_rows[queries])

    def score_nodes(self, query: NodeQuery) -> Array:
        """Return the mean scores of the nodes of `query`, of shape `(target_count,)`."""
        rows = np.concatenate(
            [self.indexing.get_rows(name)[nodes] for name, nodes in query.items()]
        )
        return np.asarray(self._score_rows(rows).mean(axis=0))

    def _score_rows(self, rows: Array) -> Array:
        is_same_component = (
            self.component_labels[rows, None] == self.component_labels[self.indexing.target_rows]
        )
        return np.asarray(is_same_component * self.degree_fractions)


def _build_stationary_scorer(indexing: NodeIndexing, training: Training) -> StationaryScorer:
    from scipy.sparse.csgraph import connected_components

    links, size = indexing.graph.incoming, indexing.graph.size
    arrays = links.weights, links.columns.astype(np.int32), links.starts.astype(np.int32)
    component_labels = connected_components(csr_array(arrays, (size, size)), directed=False)[1]
    degrees = np.zeros(size)
    for name in indexing.type_indices:
        degrees[indexing.get_rows(name)] = compute_pooled_degrees(training.network, name)
    degree_fractions = (
        degrees * compute_reciprocals(np.bincount(component_labels, degrees))[component_labels]
    )
    return StationaryScorer(indexing, component_labels, degree_fractions[indexing.target_rows])
