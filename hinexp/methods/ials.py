"""Implicit alternating least squares, from the `implicit` library."""

from functools import cache

import numpy as np
from pydantic import Field
from scipy.sparse import csr_matrix
from threadpoolctl import threadpool_limits

from hinexp.graph.matrices import Array, count_row_entries
from hinexp.methods.base import Scorer, State
from hinexp.methods.shared.factors import MatrixFactorization, require_factor_memory
from hinexp.methods.shared.limits import MAX_FACTORS, MAX_ITERATIONS
from hinexp.methods.shared.task_links import TaskWeights
from hinexp.splitter.training import Training
from hinexp.support.errors import require_extra
from hinexp.support.resources import get_openmp_thread_count


class Ials(MatrixFactorization):
    """Implicit alternating least squares. Needs the `ials` extra.

        minimise Σ c[u, i] (X[u, i] − p_u · q_i)² + l2 (‖P‖² + ‖Q‖²), and the score is p_u · q_i

    X is the task's 0/1 matrix, and the sum is over all pairs. c is `confidence` times the link's
    weight, and 1 without a link. Hu, Koren and Volinsky, "Collaborative Filtering for Implicit
    Feedback Datasets", ICDM 2008.

    >>> from hinexp.trainer.toy import first_choice
    >>> first_choice(Ials(factors=2, l2=1), "Ann")
    'Solaris'
    """

    factors: int = Field(default=32, ge=1, le=MAX_FACTORS)
    """The number of latent factors."""
    l2: float = Field(default=10, gt=0)
    """L2 regularization weight on the factors."""
    confidence: float = Field(default=5, gt=0)
    """Confidence of a link of weight 1, relative to 1 for an unobserved pair."""
    iterations: int = Field(default=15, ge=1, le=MAX_ITERATIONS)
    """The number of alternating least squares iterations."""

    def check_installed(self) -> None:
        require_extra("ials")

    def learn(self, training: Training, seed: int) -> State:
        from implicit.cpu.als import AlternatingLeastSquares

        require_factor_memory(training, self.factors, gram_count=1)
        with threadpool_limits(1, "blas"):  # implicit runs its own OpenMP threads
            model = AlternatingLeastSquares(
                factors=self.factors,
                regularization=self.l2,
                alpha=self.confidence,
                iterations=self.iterations,
                num_threads=get_openmp_thread_count(training.links.nnz),
                random_state=seed,
            )
            progress = training.progress(range(self.iterations))
            model.fit(
                csr_matrix(TaskWeights(training).matrix, dtype=np.float32),
                show_progress=False,
                callback=lambda *_: next(progress),
            )
        return {"queries": model.user_factors, "targets": model.item_factors}

    def scorer(self, state: State, training: Training) -> Scorer:
        """Return the scorer, which folds in a query whose input differs from its training links."""
        compute_fitted_scores = super().scorer(state, training)
        weights = TaskWeights(training, state)

        @cache
        def get_fold_in_terms() -> tuple[Array, Array]:
            factors = np.asarray(state["targets"], np.float64)
            return factors, factors.T @ factors + self.l2 * np.eye(factors.shape[1])

        def fold_in(targets: Array, link_weights: Array) -> Array:
            """Return one query's scores, with its factors solved for fixed target factors."""
            factors, gram = get_fold_in_terms()
            linked, confidences = factors[targets], self.confidence * link_weights
            system = gram + (linked.T * (confidences - 1)) @ linked
            return np.asarray(factors @ np.linalg.solve(system, confidences @ linked))

        def compute_scores(queries: Array) -> Array:
            scores, rows = compute_fitted_scores(queries), weights.get_query_rows(queries)
            changes = weights.compute_changes(queries, rows)
            if changes is not None:
                for row in np.flatnonzero(count_row_entries(changes)):
                    entries = slice(rows.indptr[row], rows.indptr[row + 1])
                    scores[row] = fold_in(rows.indices[entries], rows.data[entries])
            return scores

        return compute_scores
