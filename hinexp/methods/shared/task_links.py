"""The task's links as the input of a method, and the base class of methods that read no others."""

import numpy as np
from scipy.sparse import csr_array

from hinexp.graph.matrices import Array, replace_data
from hinexp.graph.schema import Step
from hinexp.methods.base import Method, State
from hinexp.splitter.training import Training

BINARY_LINKS_KEY = "binary_links"
"""True in the state of a stored model that was fitted on 0/1 links, though its task has weights."""


class TaskLinkMethod(Method):
    """A method that reads no side relation of the query."""

    def get_query_steps(self, training: Training) -> list[Step]:
        """Return the task's step: a query without a link on it is a cold-start query."""
        return [training.step]


class TaskWeights:
    """The weights of the task's links in `training`: ones, unless the task is `weighted`.

    A scorer passes its `state`, which may hold `BINARY_LINKS_KEY`.
    """

    def __init__(self, training: Training, state: State | None = None) -> None:
        weights = training.network.matrix(training.step)
        self._training = training
        self._is_binary = bool(state and state.get(BINARY_LINKS_KEY))
        self.matrix = (
            training.links
            if self._is_binary or not has_task_weights(training)
            else replace_data(weights, weights.data.astype(np.float64))
        )
        """The training links, of shape `(query_count, target_count)`."""

    def get_query_rows(self, queries: Array) -> csr_array:
        """Return the input links of `queries`, as `Training.get_query_links` does."""
        return self._training.get_query_links(queries, "ones" if self._is_binary else "weights")

    def compute_changes(self, queries: Array, rows: csr_array) -> csr_array | None:
        """Return the input `rows` of `queries` minus their training links, or None if equal."""
        stored = self._training.query_inputs.get_rows("links").take_queries(queries)
        # Comparing the arrays is several times faster than the subtraction.
        if (
            np.array_equal(rows.indptr, stored.offsets)
            and np.array_equal(rows.indices, stored.fields["target"])
            and (self._is_binary or np.array_equal(rows.data, stored.fields["weight"]))
        ):
            return None
        return rows - self.matrix[queries]


def has_task_weights(training: Training) -> bool:
    """Return whether any task link of `training` has a weight other than 1."""
    return bool((training.network.relations[training.task.relation].links.data != 1).any())
