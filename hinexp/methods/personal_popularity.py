"""The baseline of a query's own most frequent targets."""

from hinexp.methods.base import Scorer, State
from hinexp.methods.shared.task_links import TaskLinkMethod
from hinexp.splitter.training import Training


class PersonalPopularity(TaskLinkMethod):
    """The query's own most frequent targets, then the most popular ones.

        score(u, i) = events(u, i) + degree(i) / (1 + the largest degree)

    A target's degree is its number of distinct queries. The second term is below 1, so it only
    breaks ties. Without `task.allow_repeats`, the ranking is that of `popularity`.

    >>> from hinexp.trainer.toy import recommend_books
    >>> recommend_books(PersonalPopularity(), "Ann")
    {'Emma': 0.8, 'Solaris': 0.4, 'Ulysses': 0.4}
    """

    thread_safe = True
    ignores_weights = True

    def scorer(self, state: State, training: Training) -> Scorer:
        degrees = training.links.sum(axis=0)
        tie_breaks = degrees / (1 + degrees.max())
        return lambda queries: training.get_query_links(queries, "counts").toarray() + tie_breaks
