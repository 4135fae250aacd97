"""The numba kernel that maintains each query's top-k list."""

from hinexp.graph.matrices import Array
from hinexp.walks.compiling import kernel


@kernel
def merge_into_top_k(scores: Array, targets: Array, top_scores: Array, top_targets: Array) -> None:
    """Insert `targets`, whose scores are queries × targets, into lists of queries × k."""
    last_index = top_targets.shape[1] - 1
    for query in range(len(scores)):
        for column in range(len(targets)):
            score = scores[query, column]
            if score <= top_scores[query, last_index]:
                continue
            index = last_index
            while index > 0 and top_scores[query, index - 1] < score:
                top_scores[query, index] = top_scores[query, index - 1]
                top_targets[query, index] = top_targets[query, index - 1]
                index -= 1
            top_scores[query, index], top_targets[query, index] = score, targets[column]
