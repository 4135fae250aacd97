"""The scorers of the random walk methods."""

import threading
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from hinexp.graph.matrices import Array, compute_reciprocals, scale_matrix
from hinexp.graph.schema import MetaPath
from hinexp.methods.base import NodeQuery
from hinexp.methods.shared.node_indexing import Hop, NodeIndexing
from hinexp.support.resources import map_in_threads
from hinexp.walks.arrays import SparseBlock
from hinexp.walks.graph import solve_in_blocks, split_into_lane_blocks
from hinexp.walks.solver import FixedPointSolver

EXPLANATION_PATH_LENGTH = 4
"""Longer meta-paths are expanded only to explain a target that no shorter one reaches."""
_MAX_EXPLANATION_PATHS = 200
_MAX_CACHED_SCORES = 2**26


class WalkScorer(ABC):
    """The base class that provides scores, multi-node queries and explanations for a walk."""

    def __init__(self, indexing: NodeIndexing, weights: Array, coefficients: Array) -> None:
        """Store `weights`, one for each hop of `indexing`, and `coefficients`, by path length."""
        self.indexing, self._weights, self._coefficients = indexing, weights, coefficients
        self.scratch_bytes = 3 * indexing.graph.get_block_bytes()

    @abstractmethod
    def compute_visits(self, start: SparseBlock, query_types: Collection[str]) -> Array:
        """Return the block of visits from `start`, for queries with nodes of `query_types`."""

    def get_start_mass(self, query: NodeQuery) -> dict[str, float]:
        """Return the initial probability mass of each node of `query`, by node type."""
        return dict.fromkeys(query, 1 / sum(map(len, query.values())))

    @property
    def query_mass(self) -> float:
        """The initial probability mass of a single-node query."""
        query_type = self.indexing.query_type
        return self.get_start_mass({query_type: np.zeros(1)})[query_type]

    def get_transitions(self, query: NodeQuery) -> list[csr_array]:
        """Return the transition matrix of each hop in the walk from `query`."""
        return [hop.matrix for hop in self.indexing.hops]

    def __call__(self, queries: Array) -> Array:
        """Return the scores of `queries`, of shape `(len(queries), target_count)`."""
        indexing, mass = self.indexing, self.query_mass

        def solve_block(block: Array) -> Array:
            visits = self.compute_visits(
                indexing.graph.build_indicator(0, block, mass), [indexing.query_type]
            )
            return visits.take(indexing.target_rows, axis=0)

        return solve_in_blocks(solve_block, queries)

    def compute_query_visits(self, query: NodeQuery) -> Array:
        """Return the visits of the multi-node `query`, with one value for each block row."""
        mass = self.get_start_mass(query)
        rows = np.concatenate(
            [self.indexing.get_rows(name)[nodes] for name, nodes in query.items()]
        )
        values = np.repeat([mass[name] for name in query], [len(nodes) for nodes in query.values()])
        return self.compute_visits(
            self.indexing.graph.build_sparse_block(rows, values[:, None]), query
        )[:, 0]

    def score_nodes(self, query: NodeQuery) -> Array:
        """Return the scores of the multi-node `query`, of shape `(target_count,)`."""
        return np.asarray(self.compute_query_visits(query)[self.indexing.target_rows])

    def compute_contributions(self, query: NodeQuery, targets: Array) -> dict[MetaPath, Array]:
        """Return the contribution of each meta-path from `query` to the scores of `targets`."""
        indexing, hops = self.indexing, self._build_folded_hops(query)
        # The meta-paths of one length, each with its last node type and its visits in that type.
        frontier: list[tuple[MetaPath, str, Array]] = []
        for name, mass in self.get_start_mass(query).items():
            node_counts = np.bincount(query[name], minlength=len(indexing.get_rows(name)))
            frontier.append(((), name, mass * node_counts))
        contributions: dict[MetaPath, Array] = {}
        for length, coefficient in enumerate(self._coefficients[1:], 1):
            frontier = [
                (path + hop.steps, hop.target, visits @ hop.matrix)
                for path, name, visits in frontier
                for hop in hops
                if hop.source == name and visits.any()
            ]
            for path, name, visits in frontier:
                if name == indexing.target_type:
                    contributions[path] = contributions.get(path, 0) + coefficient * visits[targets]
            all_reached = np.all(np.sum(list(contributions.values()), axis=0) > 0)
            if length >= EXPLANATION_PATH_LENGTH and (
                all_reached or len(frontier) > _MAX_EXPLANATION_PATHS
            ):
                break
        return contributions

    def _build_folded_hops(self, query: NodeQuery) -> list[Hop]:
        """Build the weighted hops, merging a knowledge graph's edge types between two node types.

        Otherwise the number of meta-paths would grow by the number of edge types at each step.
        """
        indexing, matrices_by_hop = self.indexing, defaultdict(list)
        weighted_hops = zip(indexing.hops, self._weights, self.get_transitions(query), strict=True)
        for hop, weight, matrix in weighted_hops:
            steps = tuple(map(indexing.schema.fold_step, hop.steps))
            matrices_by_hop[hop.source, hop.target, steps].append(weight * matrix.tocoo())
        hops = []
        for (source, target, steps), parts in matrices_by_hop.items():
            weights = np.concatenate([part.data for part in parts])
            pairs = tuple(np.concatenate([part.coords for part in parts], axis=1))
            hops.append(Hop(source, target, csr_array((weights, pairs), parts[0].shape), steps))
        return hops


class FixedPointScorer(WalkScorer):
    """The scorer of a walk that is iterated until convergence."""

    def __init__(
        self,
        indexing: NodeIndexing,
        solver: FixedPointSolver,
        restart: float | Mapping[str, float],
        background: Mapping[str, float] | None = None,
    ) -> None:
        """Create the scorer.

        Args:
            indexing: The graph and its node mapping.
            solver: The solver on that graph.
            restart: The restart mass, divided among all nodes of a query, or given by node type.
            background: The uniform restart mass of each type that has no node in the query.
        """
        super().__init__(indexing, solver.weights, np.ones(2 * EXPLANATION_PATH_LENGTH))
        self._solver, self._restart, self._background = solver, restart, background or {}
        self._lock = threading.Lock()
        self.scratch_bytes = solver.scratch_bytes

    def compute_visits(self, start: SparseBlock, query_types: Collection[str]) -> Array:
        """Return the fixed point for `start` plus the background outside `query_types`."""
        background = {
            self.indexing.type_indices[name]: mass
            for name, mass in self._background.items()
            if name not in query_types
        }
        return self._solver.solve(self.indexing.graph.add_uniform_mass(start, background))

    def get_start_mass(self, query: NodeQuery) -> dict[str, float]:
        """Return the restart mass of each node of `query`, by node type."""
        if isinstance(self._restart, Mapping):
            return {name: self._restart[name] / len(nodes) for name, nodes in query.items()}
        return {name: self._restart * mass for name, mass in super().get_start_mass(query).items()}

    def get_transitions(self, query: NodeQuery) -> list[csr_array]:
        """Return each hop's transition matrix, reinforced by the visits of `query` if ρ > 0."""
        if not self._solver.rho:
            return super().get_transitions(query)
        reinforcement = self.compute_query_visits(query).astype(float) ** self._solver.rho
        reinforced = []
        for hop in self.indexing.hops:
            target_reinforcement = reinforcement[self.indexing.get_rows(hop.target)]
            reinforced.append(
                scale_matrix(
                    hop.matrix,
                    compute_reciprocals(hop.matrix @ target_reinforcement),
                    target_reinforcement,
                )
            )
        return reinforced

    def __call__(self, queries: Array) -> Array:
        """Return the scores of `queries`, of shape `(len(queries), target_count)`."""
        # The solve direction depends only on the network, so a query's scores are reproducible.
        if self._is_linear_with_query_ratio(queries_per_target=8) and self._can_cache_all_scores:
            with self._lock:
                return np.asarray(self._all_scores[queries])
        return super().__call__(queries)

    @property
    def is_faster_by_target(self) -> bool:
        """Whether to score all queries by target, which agrees within the tolerance."""
        return (
            self._is_linear_with_query_ratio(queries_per_target=2)
            and not self._can_cache_all_scores
        )

    def _is_linear_with_query_ratio(self, queries_per_target: int) -> bool:
        is_linear = not self._solver.rho and not self._background
        indexing = self.indexing
        return is_linear and len(indexing.query_rows) >= queries_per_target * len(
            indexing.target_rows
        )

    @property
    def _can_cache_all_scores(self) -> bool:
        return len(self.indexing.query_rows) * len(self.indexing.target_rows) <= _MAX_CACHED_SCORES

    @cached_property
    def _all_scores(self) -> Array:
        """The score matrix, of shape `(query_count, target_count)`."""
        return np.hstack(
            list(self.iterate_scores_by_target(np.arange(len(self.indexing.target_rows))))
        )

    def iterate_scores_by_target(self, targets: Array) -> Iterator[Array]:
        """Yield a linear walk's scores for `targets`, in blocks `(query_count, ≤ LANE_COUNT)`."""
        indexing, solver, mass = self.indexing, self._solver, self.query_mass

        def solve_block(block_slice: slice) -> Array:
            indicator = indexing.graph.build_indicator(
                indexing.type_indices[indexing.target_type], targets[block_slice], mass
            )
            # A query's error accumulates over many solves, so each needs a smaller tolerance.
            adjoint = solver.solve_transposed(indicator, solver.tolerance / 30)
            scores = adjoint.take(indexing.query_rows, axis=0)[
                :, : block_slice.stop - block_slice.start
            ]
            return np.asarray(scores.clip(0))

        return map_in_threads(
            solve_block, split_into_lane_blocks(len(targets)), 2 * solver.scratch_bytes
        )

    def get_notes(self) -> list[str]:
        """Return a note if any walk reached `max_sweeps` without converging."""
        return (
            [describe_nonconvergence(self._solver.max_sweeps, "scoring")]
            if self._solver.has_unconverged_blocks
            else []
        )


def describe_nonconvergence(max_sweeps: int, stage: str) -> str:
    """Return the note for walks that reached `max_sweeps` in `stage`, learning or scoring."""
    return (
        f"some walks had not converged after {max_sweeps} sweeps in {stage}. Increase max_sweeps."
    )
