"""The multivariate walk of Nandanwar et al. (eq. 10)."""

from typing import Any

import numpy as np

from hinexp.graph.matrices import Array, compute_reciprocals
from hinexp.methods.base import State
from hinexp.methods.shared.node_indexing import (
    MIN_WEIGHT,
    NodeIndexing,
    build_typed_hops,
    compute_relation_fractions,
)
from hinexp.methods.shared.walk_hyperparameters import FixedPointWalk, OtherTypes
from hinexp.methods.shared.walk_scorers import FixedPointScorer
from hinexp.splitter.training import Training
from hinexp.walks.arrays import SparseBlock
from hinexp.walks.solver import FixedPointSolver


def get_relaxation_factor(rho: float) -> float:
    """Return the over-relaxation factor for `rho`, which affects only the convergence speed.

    Reinforcement slows convergence, so the factor increases with `rho`.
    """
    return 1.1 + 0.2 * rho


class MultivariateWalk:
    """The walk on `training`. Its parameters are α for each step, then β for each node type."""

    def __init__(
        self, training: Training, other_types: OtherTypes = "damped", dtype: Any = np.float32
    ) -> None:
        indexing = NodeIndexing(training, build_typed_hops(training.network), dtype)
        self.indexing, self.alpha_count = indexing, len(indexing.hops)
        self._other_types = other_types
        step_target_types = [indexing.type_indices[hop.target] for hop in indexing.hops]
        self._target_types = np.array([*step_target_types, *indexing.type_indices.values()])
        """The index of the target node type of each parameter."""
        has_beta = [
            other_types != "no_restart" or name == indexing.query_type
            for name in indexing.type_indices
        ]
        self._fractions = np.concatenate([compute_relation_fractions(training.network), has_beta])

    def project_parameters(self, parameters: Array) -> Array:
        """Project `parameters` so that the weights into each type are positive and sum to 1."""
        clipped = np.maximum(parameters, MIN_WEIGHT * self._fractions)
        clipped[self._fractions == 0] = 0
        totals = np.bincount(self._target_types, clipped)[self._target_types]
        return np.asarray(clipped * compute_reciprocals(totals))

    def get_uniform_parameters(self) -> Array:
        """Return the parameter vector with equal weights into each node type."""
        return self.project_parameters(self._fractions)

    def build_state(self, parameters: Array) -> State:
        """Convert `parameters` to a state: `weights` by step, and `restart` by node type."""
        alphas, betas = (
            parameters[: self.alpha_count].tolist(),
            parameters[self.alpha_count :].tolist(),
        )
        return {
            "weights": dict(zip(map(str, self.indexing.get_first_steps()), alphas, strict=True)),
            "restart": dict(zip(self.indexing.type_indices, betas, strict=True)),
        }

    def build_restart(self, betas: Array, queries: Array) -> SparseBlock:
        """Build the block β·q for `queries`. `betas` has one value for each node type."""
        graph = self.indexing.graph
        query_restart = graph.build_indicator(0, queries, betas[0])
        if self._other_types != "uniform":
            return query_restart
        return graph.add_uniform_mass(query_restart, dict(enumerate(betas[1:], 1)))

    def compute_beta_gradient(self, restart_gradient: Array, queries: Array) -> Array:
        """Compute ∂loss/∂β for each node type from the block `restart_gradient` of `queries`."""
        indexing = self.indexing
        derivatives = np.zeros(len(indexing.type_indices))
        derivatives[0] = restart_gradient[
            indexing.query_rows[queries], np.arange(len(queries))
        ].sum()
        if self._other_types == "uniform":
            for type_index, rows in enumerate(indexing.graph.rows[1:], 1):
                derivatives[type_index] = restart_gradient[rows].sum(dtype=float) / max(
                    len(rows), 1
                )
        return derivatives

    def build_scorer(
        self, state: State, method: FixedPointWalk, rho: float = 0, summed: bool = False
    ) -> FixedPointScorer:
        """Build the scorer of the walk.

        Args:
            state: The weights, as returned by `build_state`.
            method: Provides `tolerance` and `max_sweeps`.
            rho: The reinforcement exponent.
            summed: Whether reinforcement uses the visits summed over all sweeps.
        """
        indexing, betas = self.indexing, state["restart"]
        weights = np.array([state["weights"][str(step)] for step in indexing.get_first_steps()])
        relaxation = 1 if summed else get_relaxation_factor(rho)
        solver = FixedPointSolver(
            indexing.graph, weights, method.tolerance, method.max_sweeps, rho, summed, relaxation
        )
        # A type with β = 0 uses the β of the query type, so that any node can be a query.
        restart = {name: beta or betas[indexing.query_type] for name, beta in betas.items()}
        background = betas if self._other_types == "uniform" else None
        return FixedPointScorer(indexing, solver, restart, background)
