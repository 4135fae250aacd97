"""Non-negative matrix factorisation by hierarchical alternating least squares."""

import numpy as np
from pydantic import Field
from threadpoolctl import threadpool_limits

from hinexp.graph.matrices import Array
from hinexp.methods.base import State
from hinexp.methods.shared.factors import MatrixFactorization, require_factor_memory
from hinexp.methods.shared.limits import MAX_FACTORS
from hinexp.splitter.training import Training


class Nmf(MatrixFactorization):
    """Non-negative factorisation of the 0/1 matrix.

        minimise ‖X − W Hᵀ‖² with W, H ≥ 0, and the scores are W Hᵀ

    Solved one factor at a time, as by Cichocki and Phan, "Fast Local Algorithms for Large Scale
    Nonnegative Matrix and Tensor Factorizations", 2009.

    >>> from hinexp.trainer.toy import first_choice
    >>> first_choice(Nmf(factors=2), "Ann")
    'Solaris'
    """

    factors: int = Field(default=20, ge=1, le=MAX_FACTORS)
    """The number of latent factors."""
    iterations: int = Field(default=200, ge=1)
    """The maximum number of coordinate descent iterations."""
    tolerance: float = Field(default=1e-4, ge=0)
    """Stop when an iteration lowers the squared error by less than this fraction."""

    ignores_weights = True

    def learn(self, training: Training, seed: int) -> State:
        require_factor_memory(training, self.factors, gram_count=3)
        # The matrices are tall and skinny, so BLAS threads would mostly synchronise.
        with threadpool_limits(1, "blas"):
            return self._factorise(training, seed)

    def _factorise(self, training: Training, seed: int) -> State:
        links = training.links
        rng = np.random.default_rng(seed)
        initial_scale = np.sqrt(links.nnz / np.prod(links.shape, dtype=float) / self.factors)
        # Both are factors × nodes, so that one factor is one contiguous row.
        query_factors, target_factors = (
            initial_scale * np.abs(rng.normal(size=(self.factors, node_count)))
            for node_count in links.shape
        )
        previous_error, notes = np.inf, []
        for _ in training.progress(range(self.iterations)):
            _update_factors(
                query_factors, (links @ target_factors.T).T, target_factors @ target_factors.T
            )
            cross_product, gram = (links.T @ query_factors.T).T, query_factors @ query_factors.T
            _update_factors(target_factors, cross_product, gram)
            error = (
                links.nnz
                - 2 * np.sum(cross_product * target_factors)
                + np.sum(gram * (target_factors @ target_factors.T))
            )
            if previous_error - error <= self.tolerance * abs(error) + 1e-12:
                break
            previous_error = error
        else:
            notes = [f"NMF had not converged after {self.iterations} iterations."]
        # Without this, rounding would order the nodes that have no link.
        query_factors[:, links.sum(axis=1) == 0] = 0
        target_factors[:, links.sum(axis=0) == 0] = 0
        return {"queries": query_factors.T, "targets": target_factors.T, "notes": notes}


def _update_factors(factors: Array, cross_product: Array, gram: Array) -> None:
    """Solve exactly for each row of `factors` in turn, in place, with the others fixed."""
    for k in np.flatnonzero(gram.diagonal()):
        factors[k] = np.maximum(factors[k] + (cross_product[k] - gram[k] @ factors) / gram[k, k], 0)
