"""The latent factor model."""

from typing import Literal

import numpy as np
from pydantic import Field
from scipy.sparse import csr_array

from hinexp.graph.matrices import Array, get_row_indices
from hinexp.methods.base import State
from hinexp.methods.shared.factors import MatrixFactorization, require_factor_memory
from hinexp.methods.shared.limits import MAX_FACTORS, MAX_ITERATIONS, MAX_NEGATIVES
from hinexp.methods.shared.sampling import sample_negatives
from hinexp.splitter.training import Training
from hinexp.support.errors import UserError
from hinexp.support.resources import require_memory

_BYTES_PER_NEGATIVE = 32
"""Its query, its target, and two copies while an epoch is shuffled."""


class Lfm(MatrixFactorization):
    """Latent factors, by gradient descent on sampled negatives or by truncated SVD.

        minimise Σ (X[u, i] − p_u · q_i)² + l2 (‖p_u‖² + ‖q_i‖²), and the score is p_u · q_i

    The sum is over the links and negative samples. `svd` is the PureSVD of Cremonesi, Koren and
    Turrin, "Performance of Recommender Algorithms on Top-N Recommendation Tasks", RecSys 2010.

    >>> from hinexp.trainer.toy import recommend_books
    >>> recommend_books(Lfm(factors=2, solver="svd"), "Ann")
    {'Solaris': 0.579, 'Emma': 0.007, 'Ulysses': -0.174}
    """

    factors: int = Field(default=20, ge=1, le=MAX_FACTORS)
    """The number of latent factors."""
    solver: Literal["sgd", "svd"] = "sgd"
    """Stochastic gradient descent, or truncated SVD, which ignores the hyperparameters below."""
    l2: float = Field(default=0.01, ge=0)
    """L2 regularization weight on the factors."""
    rate: float = Field(default=0.05, gt=0)
    """The learning rate."""
    epochs: int = Field(default=30, ge=1, le=MAX_ITERATIONS)
    """Passes over the links."""
    negatives: int = Field(default=3, ge=1, le=MAX_NEGATIVES)
    """Negative samples per link."""

    ignores_weights = True

    def learn(self, training: Training, seed: int) -> State:
        links, rng = training.links, np.random.default_rng(seed)
        if self.solver == "svd":
            require_factor_memory(training, min(self.factors, *links.shape))
            basis = _compute_right_singular_vectors(links, self.factors, rng)
            return {"queries": links @ basis, "targets": basis}
        return self._fit_by_sgd(training, rng)

    def _fit_by_sgd(self, training: Training, rng: np.random.Generator) -> State:
        from hinexp.methods.shared.sgd import run_epoch

        links = training.links
        require_factor_memory(training, self.factors)
        require_memory(
            _BYTES_PER_NEGATIVE * self.negatives * links.nnz,
            f"drawing negatives={self.negatives:,} for each of {links.nnz:,} links",
        )
        query_factors, target_factors = (
            (rng.random((node_count, self.factors)) / self.factors**0.5).astype(np.float32)
            for node_count in links.shape
        )
        queries = get_row_indices(links)
        for _ in training.progress(range(self.epochs)):
            negatives = sample_negatives(links, np.repeat(queries, self.negatives), rng)
            targets = np.column_stack([links.indices, negatives.reshape(-1, self.negatives)])
            order = rng.permutation(links.nnz)
            run_epoch(
                query_factors, target_factors, queries[order], targets[order], self.rate, self.l2
            )
        if not np.isfinite(query_factors).all():
            raise UserError(f"gradient descent diverged with rate={self.rate:g}. Lower `rate`.")
        return {"queries": query_factors, "targets": target_factors}


def _compute_right_singular_vectors(links: csr_array, rank: int, rng: np.random.Generator) -> Array:
    """Return a basis of shape `(target_count, at most rank)`, with rounding errors set to 0."""
    from scipy.sparse.linalg import svds

    # Near full rank, ARPACK restarts from random vectors that no seed controls.
    if 4 * rank < min(links.shape):
        _, values, vectors = svds(links, rank, v0=rng.random(min(links.shape)))
    else:
        _, values, vectors = np.linalg.svd(links.toarray(), full_matrices=False)
        values, vectors = values[:rank], vectors[:rank]
    basis = vectors[values > 1e-6 * values.max()].T
    return np.where(np.abs(basis) < 1e-12, 0, basis)
