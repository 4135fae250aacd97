"""The stochastic gradient descent kernel of the latent factor model."""

import numpy as np

from hinexp.graph.matrices import Array
from hinexp.walks.compiling import create_kernel_decorator


@create_kernel_decorator(fastmath={"reassoc", "contract"})
def run_epoch(
    query_factors: Array,
    target_factors: Array,
    queries: Array,
    targets: Array,
    learning_rate: float,
    l2: float,
) -> None:
    """Run one epoch of SGD on the squared error, updating the factors in place.

    Args:
        query_factors: Shape `(query_count, factor_count)`.
        target_factors: Shape `(target_count, factor_count)`.
        queries: The query of each sample.
        targets: Shape `(len(queries), 1 + negative_count)`: a positive with label 1, followed by
            negatives with label 0. A target of -1 is skipped.
        learning_rate: The step size.
        l2: The regularization strength.
    """
    decay = np.float32(1 - learning_rate * l2)
    for row, query in enumerate(queries):
        for column, target in enumerate(targets[row]):
            if target < 0:
                continue
            p, q = query_factors[query], target_factors[target]
            score = np.float32(0)
            for k in range(len(p)):
                score += p[k] * q[k]
            label = np.float32(1 if column == 0 else 0)
            step = np.float32(learning_rate * (label - score))
            for k in range(len(p)):
                p[k], q[k] = decay * p[k] + step * q[k], decay * q[k] + step * p[k]
