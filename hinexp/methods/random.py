"""Random scores."""

import numpy as np

from hinexp.graph.matrices import Array
from hinexp.methods.base import Scorer, State
from hinexp.methods.shared.task_links import TaskLinkMethod
from hinexp.splitter.training import Training


class Random(TaskLinkMethod):
    """Random scores: the chance-level baseline.

    Each score is uniform between 0 and 1, and is determined by the seed and the pair.

    >>> from hinexp.trainer.toy import recommend_books
    >>> recommend_books(Random(), "Ann")
    {'Solaris': 0.577, 'Emma': 0.391, 'Ulysses': 0.163}
    """

    thread_safe = True
    ignores_weights = True
    ignores_query_links = True

    def learn(self, training: Training, seed: int) -> State:
        return {"seed": seed}

    def scorer(self, state: State, training: Training) -> Scorer:
        def compute_scores(queries: Array) -> Array:
            # One generator per query makes its scores independent of the batch.
            rngs = (np.random.default_rng([state["seed"], query, 1]) for query in queries)
            return np.array([rng.random(training.links.shape[1]) for rng in rngs])

        return compute_scores
