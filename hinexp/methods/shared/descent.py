"""Algorithm 1 of Nandanwar et al.: learning the weights of the multivariate walk."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from hinexp.graph.matrices import Array
from hinexp.methods.base import State
from hinexp.methods.shared.multivariate import MultivariateWalk, get_relaxation_factor
from hinexp.methods.shared.walk_hyperparameters import GradientTrainedWalk
from hinexp.methods.shared.walk_scorers import describe_nonconvergence
from hinexp.splitter.training import Holdout
from hinexp.support.resources import map_in_threads
from hinexp.walks.graph import split_into_lane_blocks
from hinexp.walks.solver import FixedPointSolver

LossGradient = Callable[[Array, Array, Array | None], tuple[Array, Array]]
"""Maps the scaled scores of a query's positives and negatives, and the positives' relevance grades,
to the derivatives of the loss with respect to the positive and the negative scores."""

_MAX_PAIRS_PER_CHUNK = 2**16


@dataclass(frozen=True)
class PairwiseObjective:
    """A pairwise loss on held-out links, which are absent from the graph of the walk."""

    model: MultivariateWalk
    holdout: Holdout
    loss: LossGradient

    def compute_gradient(
        self, solver: FixedPointSolver, betas: Array, slope: float, queries: Array
    ) -> Array:
        """Compute the loss gradient of one block by one forward solve and one adjoint solve.

        Args:
            solver: The solver, with the current α as its weights.
            betas: The restart weight of each node type.
            slope: The factor λ by which the scores are scaled.
            queries: At most `LANE_COUNT` query indices.

        Returns:
            The gradient with respect to all α, followed by all β.
        """
        indexing, holdout = self.model.indexing, self.holdout
        restart = self.model.build_restart(betas, queries)
        visits = solver.solve(restart)
        scores = np.ascontiguousarray(visits[indexing.target_rows].T[: len(queries)]) * slope
        score_gradient = np.zeros_like(scores)
        for query_index, negative_mask in enumerate(holdout.training.candidates(queries)):
            start, stop = holdout.links.indptr[queries[query_index] : queries[query_index] + 2]
            positives = holdout.links.indices[start:stop]
            negative_mask[positives] = False
            grades = (
                None if holdout.relevance_grades is None else holdout.relevance_grades[start:stop]
            )
            derivatives = self.loss(
                scores[query_index, positives], scores[query_index, negative_mask], grades
            )
            score_gradient[query_index, positives], score_gradient[query_index, negative_mask] = (
                derivatives
            )
        visit_gradient = indexing.graph.build_sparse_block(
            indexing.target_rows, score_gradient.T * slope
        )
        alpha_gradient, restart_gradient = solver.compute_gradient(restart, visits, visit_gradient)
        return np.concatenate(
            [alpha_gradient, self.model.compute_beta_gradient(restart_gradient, queries)]
        )

    def compute_mean_score(self, solver: FixedPointSolver, betas: Array, queries: Array) -> float:
        """Return the mean candidate score of `queries`, with arguments as in `compute_gradient`."""
        scores = solver.solve(self.model.build_restart(betas, queries))[
            self.model.indexing.target_rows
        ].T
        mean = np.mean(scores[: len(queries)][self.holdout.training.candidates(queries)])
        return max(float(mean), 1e-12)


def run_gradient_descent(
    objective: PairwiseObjective, method: GradientTrainedWalk, rho: float, seed: int
) -> State:
    """Run projected stochastic gradient descent from uniform weights.

    Args:
        objective: The loss to minimize.
        method: The hyperparameters.
        rho: The reinforcement exponent.
        seed: The seed of the batch sampling.

    Returns:
        The state: `weights` (α), `restart` (β), `scale` (λ) and `notes`.
    """
    model, holdout = objective.model, objective.holdout
    rng = np.random.default_rng(seed)
    parameters, slope, notes = model.get_uniform_parameters(), method.scale, set()
    # Only the gradient's direction is used, so a larger tolerance is sufficient.
    stopping_criteria = method.tolerance**0.5, method.max_sweeps
    batch_size = min(method.batch, len(holdout.queries))
    for step in holdout.training.progress(range(1, method.steps + 1)):
        alphas, betas = parameters[: model.alpha_count], parameters[model.alpha_count :]
        solver = FixedPointSolver(
            model.indexing.graph,
            alphas,
            *stopping_criteria,
            rho,
            relaxation=get_relaxation_factor(rho),
        )
        batch = rng.choice(holdout.queries, batch_size, replace=False)
        blocks = [batch[block_slice] for block_slice in split_into_lane_blocks(len(batch))]
        if slope is None:
            slope = method.slope / objective.compute_mean_score(solver, betas, blocks[0])
        compute_block_gradient = partial(objective.compute_gradient, solver, betas, slope)
        gradient = np.sum(
            list(map_in_threads(compute_block_gradient, blocks, 4 * solver.scratch_bytes)), axis=0
        )
        gradient_norm = np.linalg.norm(gradient)
        if solver.has_unconverged_blocks:
            notes.add(describe_nonconvergence(method.max_sweeps, "learning"))
        if not np.isfinite(gradient_norm):
            notes.add("some gradient descent steps were skipped because their gradient diverged.")
        elif gradient_norm > 0:
            parameters = model.project_parameters(
                parameters - method.rate / step * gradient / gradient_norm
            )
    return model.build_state(parameters) | {"scale": slope, "notes": sorted(notes)}


def compute_sigmoid(values: Array) -> Array:
    """Compute the logistic sigmoid of `values` through tanh, which cannot overflow."""
    return np.asarray(0.5 + 0.5 * np.tanh(values / 2))


def sum_over_pairs(
    first: Array, second: Array, transform: Callable[[Array], Array]
) -> tuple[Array, Array]:
    """Sum `transform(σ(first[i] − second[j]))` over j and over i, in bounded memory.

    Returns:
        The row sums, with the shape of `first`, and the column sums, with the shape of `second`.
    """
    row_sums, column_sums = np.zeros_like(first), np.zeros_like(second)
    chunk_size = max(_MAX_PAIRS_PER_CHUNK // max(len(second), 1), 1)
    for start in range(0, len(first), chunk_size):
        terms = transform(compute_sigmoid(first[start : start + chunk_size, None] - second))
        row_sums[start : start + chunk_size] = terms.sum(axis=1)
        column_sums += terms.sum(axis=0)
    return row_sums, column_sums
