"""Item-based collaborative filtering."""

import numpy as np
from scipy.sparse import csr_array

from hinexp.graph.matrices import Array, pack_csr, unpack_csr
from hinexp.methods.base import Scorer, State
from hinexp.methods.shared.neighbours import CosineSimilarity, NeighbourhoodMethod
from hinexp.methods.shared.task_links import TaskWeights
from hinexp.splitter.training import Training


class ItemCf(NeighbourhoodMethod):
    """Item-based kNN collaborative filtering with cosine similarity.

        score(u, i) = Σ cos(i, j) · X[u, j], over the targets j nearest to i
        cos(a, b) = a·b / (|a| |b| + shrink)

    X is the task's 0/1 or weighted matrix. The sum is not normalised, as in section 5.2.2 of
    Jiang et al. (2018).

    >>> from hinexp.trainer.toy import recommend_books
    >>> recommend_books(ItemCf(neighbours=4), "Ann")
    {'Solaris': 1.316, 'Emma': 0.289, 'Ulysses': 0.0}
    """

    def learn(self, training: Training, seed: int) -> State:
        cosines = CosineSimilarity(TaskWeights(training).matrix.T.tocsr(), self.shrink)
        nearest = cosines.find_all_neighbours(self.neighbours)
        return {"votes": pack_csr(csr_array(nearest.T))}

    def scorer(self, state: State, training: Training) -> Scorer:
        weights, similarities = TaskWeights(training, state), unpack_csr(state["votes"])

        def compute_scores(queries: Array) -> Array:
            scores = weights.get_query_rows(queries) @ similarities
            return np.asarray(scores.toarray(), np.float32)

        return compute_scores
