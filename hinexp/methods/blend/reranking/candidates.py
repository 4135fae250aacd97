"""The candidate lists: each query's best targets by the stage 1 score."""

from typing import NamedTuple

import numpy as np

from hinexp.evaluator.ordering import TargetRanker
from hinexp.graph.matrices import Array
from hinexp.methods.blend.signals.context import SignalContext


class CandidateLists(NamedTuple):
    """One list for each query. Unless noted, arrays have shape `(list_count, list_length)`."""

    query_indices: Array
    """Shape `(list_count, 1)`: the index of each list's query in its block."""
    targets: Array
    """By descending stage 1 score."""
    is_valid: Array
    """False for the padding of a query that has fewer candidates than `list_length`."""
    log_probabilities: Array
    """The log-softmax of the stage 1 scores within each list."""

    def select_lists(self, indices: Array) -> "CandidateLists":
        """Return the lists at `indices`."""
        return CandidateLists(*(array[indices] for array in self))


class CandidateSelector:
    """Selects lists among the targets of `context`, and breaks ties by `seed`."""

    def __init__(self, context: SignalContext, seed: int) -> None:
        self._ordering = TargetRanker(context.target_count, seed, context.links.shape[0])
        self._list_length = context.hyperparameters.candidate_list_length

    def select_candidates(self, scores: Array, mask: Array) -> CandidateLists:
        """Select the best `scores` within `mask`. Both have shape `(query_count, target_count)`."""
        targets, is_valid = self._ordering.select_top_k(scores, mask, self._list_length)
        query_indices = np.arange(len(scores))[:, None]
        logits = np.where(is_valid, scores[query_indices, targets], np.float32(-1e30))
        logits = np.maximum(logits - logits.max(axis=1, keepdims=True), -30)
        log_probabilities = logits - np.log(np.exp(logits).sum(axis=1, keepdims=True))
        return CandidateLists(query_indices, targets, is_valid, log_probabilities)
