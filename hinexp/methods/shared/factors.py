"""The base class of methods that score by a product of two factor matrices."""

import numpy as np

from hinexp.methods.base import Scorer, State
from hinexp.methods.shared.task_links import TaskLinkMethod
from hinexp.splitter.training import Training
from hinexp.support.resources import require_memory


class MatrixFactorization(TaskLinkMethod):
    """A method whose state has `queries` and `targets` of shape `(node_count, factor_count)`."""

    thread_safe = True

    def scorer(self, state: State, training: Training) -> Scorer:
        """Return a scorer of the dot products of the query and target factors in `state`."""
        query_factors = np.asarray(state["queries"], np.float64)
        target_factors = np.ascontiguousarray(state["targets"].T, np.float64)
        # Rounding to float32 removes the low-order bits, which depend on the block's shape.
        return lambda queries: (query_factors[queries] @ target_factors).astype(np.float32)


def require_factor_memory(training: Training, factor_count: int, gram_count: int = 0) -> None:
    """Raise `UserError` if training `factor_count` factors on `training` cannot fit in memory.

    Args:
        training: The data, whose queries and targets each get a factor vector.
        factor_count: The length of a factor vector.
        gram_count: How many matrices of shape `(factor_count, factor_count)` the solver holds.
    """
    node_count = sum(training.links.shape)
    require_memory(
        8 * factor_count * (2 * node_count + gram_count * factor_count),
        f"training factors={factor_count:,} for each of {node_count:,} nodes",
    )
