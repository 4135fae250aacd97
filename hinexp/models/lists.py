"""Top-k lists in which popular targets replace those that the method has no evidence for."""

from typing import NamedTuple

import numpy as np

from hinexp.evaluator.ordering import TargetRanker
from hinexp.evaluator.ranking import QueryFunction, get_block_size, split_into_batches
from hinexp.graph.matrices import Array

TIE_BREAK_SEED = 0


class TopLists(NamedTuple):
    """Three arrays of shape `(query_count, k)`, best target first."""

    targets: Array
    scores: Array
    filled: Array
    """False where a query has fewer than k candidates."""

    @property
    def is_fallback(self) -> Array:
        """Where the method's score is 0, so that popularity decides the target."""
        return np.asarray(self.filled & (self.scores == 0))


class ListBuilder:
    """Orders candidates by score, and those with the score 0 by their number of task links."""

    def __init__(self, popularity: Array, query_count: int) -> None:
        """Take each target's `popularity`, and the `query_count`, which selects the algorithm."""
        self._popularity = popularity
        self._ranker = TargetRanker(len(self._popularity), TIE_BREAK_SEED, query_count)

    def build_lists(self, scores: Array, candidates: Array, is_cold: Array, k: int) -> TopLists:
        """Build the top-k list of each query.

        Args:
            scores: The method's scores, of shape `(query_count, target_count)`.
            candidates: A boolean mask of the same shape.
            is_cold: A boolean mask of the queries whose scores are to be discarded.
            k: The maximum length of a list.

        Returns:
            The lists. A cold query, or one whose scores are all equal, has the score 0 throughout.
        """
        is_uninformative = is_cold | (scores == scores[:, :1]).all(axis=1)
        if is_uninformative.any():
            scores = np.where(is_uninformative[:, None], 0, scores)
        targets, filled = self._ranker.select_top_k(scores, candidates, k)
        lists = TopLists(targets, np.take_along_axis(scores, targets, axis=1), filled)
        rows = np.flatnonzero(lists.is_fallback.any(axis=1))
        if len(rows):
            self._insert_popular_targets(lists, rows, candidates[rows] & (scores[rows] == 0))
        return lists

    def fill_with_popular_targets(self, lists: TopLists, get_candidates: QueryFunction) -> None:
        """Apply the fallback in place to the lists of all queries.

        Args:
            lists: One list for each query, from a scorer without negative scores.
            get_candidates: Maps query indices to a new boolean mask of their candidates.
        """
        is_fallback = lists.is_fallback
        padded_rows = np.flatnonzero(is_fallback.any(axis=1))
        for rows in split_into_batches(padded_rows, get_block_size(len(self._popularity))):
            # A list that reaches the score 0 holds every candidate with a positive score.
            is_unscored = get_candidates(rows)
            is_scored = lists.filled[rows] & ~is_fallback[rows]
            is_unscored[is_scored.nonzero()[0], lists.targets[rows][is_scored]] = False
            self._insert_popular_targets(lists, rows, is_unscored)

    def _insert_popular_targets(self, lists: TopLists, rows: Array, is_unscored: Array) -> None:
        """Overwrite the fallback entries of `rows` with targets from their `is_unscored` mask."""
        selected = TopLists(*(array[rows] for array in lists))
        is_fallback, targets = selected.is_fallback, selected.targets
        counts = is_fallback.sum(axis=1)
        popularity = np.broadcast_to(self._popularity, is_unscored.shape)
        popular, _ = self._ranker.select_top_k(popularity, is_unscored, int(counts.max()))
        targets[is_fallback] = popular[np.arange(popular.shape[1]) < counts[:, None]]
        lists.targets[rows] = targets
