"""Top-k lists of all queries, from a scorer that is faster per target than per query."""

from collections.abc import Iterator
from typing import Protocol, runtime_checkable

import numpy as np

from hinexp.evaluator.ordering import get_tie_break_order
from hinexp.graph.matrices import Array, get_row_indices
from hinexp.models.lists import TopLists
from hinexp.splitter.training import ProgressCallback, Training

MAX_LIST_LENGTH = 100
"""All lists are in memory at once, and each insertion shifts the targets below it."""


@runtime_checkable
class ScoresByTarget(Protocol):
    """A scorer that can also compute the score matrix column by column."""

    @property
    def is_faster_by_target(self) -> bool:
        """Whether `iterate_scores_by_target` is the faster way to score all queries."""

    def iterate_scores_by_target(self, targets: Array) -> Iterator[Array]:
        """Yield finite scores of shape `(query_count, batch_size)` for batches of `targets`."""


def select_top_k_by_target(
    scorer: ScoresByTarget, training: Training, k: int, seed: int, on_progress: ProgressCallback
) -> TopLists:
    """Return the top-`k` candidates of all queries of `training`, with ties broken by `seed`."""
    from hinexp.models.kernels import merge_into_top_k

    query_count, target_count = training.links.shape
    # A target displaces only lower scores, so a tie goes to the one that is scored first.
    order = get_tie_break_order(target_count, seed)
    order = order[training.catalogue[order]]
    excluded = training.excluded.T.tocsr()
    top_targets = np.zeros((query_count, k), np.int32)
    top_scores = np.full((query_count, k), -np.inf, np.float32)
    scored_count = 0
    for scores in scorer.iterate_scores_by_target(order):
        targets = order[scored_count : scored_count + scores.shape[1]]
        batch_excluded = excluded[targets]
        scores[batch_excluded.indices, get_row_indices(batch_excluded)] = -np.inf
        merge_into_top_k(scores, targets, top_scores, top_targets)
        scored_count += len(targets)
        on_progress(scored_count / len(order))
    return TopLists(top_targets, top_scores, top_scores > -np.inf)
