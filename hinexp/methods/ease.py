"""EASE (Steck, 2019)."""

from pydantic import Field

from hinexp.graph.matrices import Array
from hinexp.methods.base import Scorer, State
from hinexp.methods.shared.task_links import TaskLinkMethod, TaskWeights
from hinexp.splitter.training import Training


class Ease(TaskLinkMethod):
    """EASE: a linear item-to-item model in closed form.

        C = (XᵀX + l2·I)⁻¹,  B = −C / diag(C) with a zero diagonal,  scores = X B

    X is the task's 0/1 or weighted matrix. Memory is quadratic in the number of high-degree nodes,
    which is at most X's smaller side. Steck, "Embarrassingly Shallow Autoencoders for Sparse Data",
    WWW 2019.

    >>> from hinexp.trainer.toy import recommend_books
    >>> recommend_books(Ease(l2=2), "Ann")
    {'Solaris': 0.421, 'Emma': 0.039, 'Ulysses': -0.014}
    """

    l2: float = Field(default=100, gt=0)
    """L2 regularization weight (the ridge penalty)."""

    thread_safe = True

    def scorer(self, state: State, training: Training) -> Scorer:
        from hinexp.methods.shared.ridge import RidgeScorer  # imports numba and LAPACK

        weights = TaskWeights(training, state)
        ridge = RidgeScorer(weights.matrix, self.l2)

        def compute_scores(queries: Array) -> Array:
            rows = weights.get_query_rows(queries)
            # X B = X − XC / diag(C). Only a known target has the first term.
            known_links = rows if training.task.allow_repeats else None
            return ridge(queries, weights.compute_changes(queries, rows), known_links)

        return compute_scores
