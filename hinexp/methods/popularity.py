"""The most-popular baseline."""

import numpy as np

from hinexp.methods.base import Scorer, State
from hinexp.methods.shared.task_links import TaskLinkMethod
from hinexp.splitter.training import Training


class Popularity(TaskLinkMethod):
    """The target's number of training links, which is its number of distinct queries.

        score(u, i) = Σ_v X[v, i]

    X is the task's 0/1 matrix. Every query gets the same scores.

    >>> from hinexp.trainer.toy import recommend_books
    >>> recommend_books(Popularity(), "Ann")
    {'Emma': 4.0, 'Solaris': 2.0, 'Ulysses': 2.0}
    """

    floor: bool = False
    """Raise each degree to at least the minimum degree in the data, as `--placebo` does."""

    thread_safe = True
    ignores_weights = True
    ignores_query_links = True

    def scorer(self, state: State, training: Training) -> Scorer:
        degrees = training.links.sum(axis=0)
        if self.floor:
            degrees = np.maximum(degrees, training.least_degree)
        return lambda queries: np.broadcast_to(degrees, (len(queries), len(degrees)))
