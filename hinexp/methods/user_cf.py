"""User-based collaborative filtering."""

import numpy as np

from hinexp.graph.matrices import Array
from hinexp.methods.base import Scorer, State
from hinexp.methods.shared.neighbours import CosineSimilarity, NeighbourhoodMethod
from hinexp.methods.shared.task_links import TaskWeights
from hinexp.splitter.training import Training


class UserCf(NeighbourhoodMethod):
    """User-based kNN collaborative filtering with cosine similarity.

        score(u, i) = Σ cos(u, v) · X[v, i], over the queries v nearest to u
        cos(a, b) = a·b / (|a| |b| + shrink)

    X is the task's 0/1 or weighted matrix. The sum is not normalised, as in section 5.2.1 of
    Jiang et al. (2018).

    >>> from hinexp.trainer.toy import recommend_books
    >>> recommend_books(UserCf(neighbours=2), "Ann")
    {'Solaris': 1.225, 'Emma': 0.408, 'Ulysses': 0.0}
    """

    def scorer(self, state: State, training: Training) -> Scorer:
        weights = TaskWeights(training, state)
        cosines = CosineSimilarity(weights.matrix, self.shrink)

        def compute_scores(queries: Array) -> Array:
            rows = weights.get_query_rows(queries)
            scores = cosines.find_neighbours(rows, queries, self.neighbours) @ weights.matrix
            return np.asarray(scores.toarray(), np.float32)

        return compute_scores
