"""RP3beta (Paudel et al., 2016)."""

import numpy as np
from pydantic import Field
from scipy.sparse import csr_array

from hinexp.graph.matrices import (
    Array,
    compute_reciprocals,
    normalise_rows,
    pack_csr,
    scale_matrix,
    unpack_csr,
)
from hinexp.methods.base import Scorer, State
from hinexp.methods.shared.chains import MatrixChain
from hinexp.methods.shared.neighbours import compute_pruned_product, drop_self_similarity
from hinexp.methods.shared.task_links import TaskLinkMethod, TaskWeights
from hinexp.splitter.training import Training


class Rp3Beta(TaskLinkMethod):
    """The three-step walk on the task's links, with a popularity penalty.

        W[j, i] = (P_backward P_forward)[j, i] / degree(i)^β,  scores = P_forward W

    Each transition probability is raised to the power α. Transitions and degrees use the task's
    weights. Paudel, Christoffel, Newell and Bernstein, "Updatable, Accurate, Diverse, and Scalable
    Recommendations for Interactive Applications", ACM TiiS 2016.

    >>> from hinexp.trainer.toy import recommend_books
    >>> recommend_books(Rp3Beta(beta=0.5), "Ann")
    {'Solaris': 0.137, 'Emma': 0.028, 'Ulysses': 0.0}
    """

    beta: float = Field(default=0.3, ge=0)
    """Scores are divided by the target's degree to this power."""
    alpha: float = Field(default=1, ge=0, le=2)
    """Each transition probability is raised to this power. At 0 the paths are only counted."""
    neighbours: int | None = Field(default=None, ge=1)
    """Top-k pruning: each of the query's targets contributes only to this many most similar
    targets, and to all that tie with the last. By default nothing is pruned."""

    thread_safe = True

    def learn(self, training: Training, seed: int) -> State:
        if self.neighbours is None:
            return {}
        factors = self._build_similarity_factors(TaskWeights(training).matrix)
        similarities = compute_pruned_product(factors, self.neighbours, drop_self_similarity)
        return {"votes": pack_csr(similarities)}

    def scorer(self, state: State, training: Training) -> Scorer:
        weights = TaskWeights(training, state)

        def take_first_step(queries: Array) -> csr_array:
            return self._build_transition(weights.get_query_rows(queries))

        if self.neighbours is None:
            # W is never formed, so time and memory are linear in the links.
            chain = MatrixChain(self._build_similarity_factors(weights.matrix))
            return lambda queries: chain.multiply(take_first_step(queries))
        similarities = unpack_csr(state["votes"])
        return lambda queries: (
            (take_first_step(queries) @ similarities).toarray().astype(np.float32)
        )

    def _build_transition(self, links: csr_array) -> csr_array:
        """Return the row-normalised `links`, with each probability raised to the power α."""
        transition = normalise_rows(links)
        transition.data **= self.alpha
        return transition

    def _build_similarity_factors(self, links: csr_array) -> list[csr_array]:
        """Return the two matrices whose product is W. The second has the popularity penalty."""
        penalties = compute_reciprocals(links.sum(axis=0)) ** self.beta
        return [
            self._build_transition(links.T.tocsr()),
            scale_matrix(self._build_transition(links), columns=penalties),
        ]
