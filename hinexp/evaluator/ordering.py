"""The order of targets: by score, with ties broken by a seeded permutation."""

import sys
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from hinexp.evaluator.sort_keys import NON_CANDIDATE_KEY, extract_leading_bits
from hinexp.graph.matrices import Array, count_row_entries

MIN_SCORES_TO_IMPORT_NUMBA = 30_000_000
"""Importing numba takes about as long as sorting this many scores."""
MIN_SCORES_TO_LOAD_KERNELS = 3_000_000
"""The same for loading only the kernels, if a method has already imported numba."""
MAX_COUNTED_LINKS = 64
"""Counting takes a pass for each held-out link, so a query with more of them is sorted."""

_SORT_BATCH_SIZE = 2**16
"""The number of scores sorted at once, so that they fit in the CPU cache."""
_COPY_BLOCK_WIDTH = 256


class RankCounts(NamedTuple):
    above: Array
    """For each held-out link, the candidates with a higher score."""
    tied: Array
    """For each held-out link, the candidates with the same score, itself included."""
    top: Array
    """Shape `(query_count, min(count, target_count))`: top targets, then non-candidates."""
    is_candidate: Array
    """A boolean mask of the candidates in `top`."""


class TargetRanker:
    """Orders the targets of many queries. Sorting and counting give the same result."""

    def __init__(self, target_count: int, seed: int, query_count: int = 1) -> None:
        """Break ties by `seed`. The expected `query_count` selects the faster algorithm."""
        self._targets_by_key, self._tie_break_keys = _sample_tie_break_keys(target_count, seed)
        self._tie_break_mask = (1 << target_count.bit_length()) - 1
        min_score_count = (
            MIN_SCORES_TO_LOAD_KERNELS if "numba" in sys.modules else MIN_SCORES_TO_IMPORT_NUMBA
        )
        self._uses_counting = query_count * target_count >= min_score_count

    def compute_ranks(
        self, scores: Array, is_candidate: Array, links: csr_array, count: int
    ) -> RankCounts:
        """Compute the ranks of the held-out links, and each query's top targets.

        Args:
            scores: Shape `(query_count, target_count)`.
            is_candidate: A boolean mask of the same shape.
            links: The held-out links, of the same shape.
            count: The number of top targets to return per query.
        """
        query_count, target_count = scores.shape
        above, tied = np.zeros(links.nnz, np.int64), np.zeros(links.nnz, np.int64)
        top_keys = np.empty((query_count, min(count, target_count)), np.int64)
        starts, link_targets = links.indptr.astype(np.int64), links.indices.astype(np.int64)
        if self._uses_counting:
            from hinexp.evaluator.counting import count_ranks

            scores, is_candidate = _to_row_major(scores), np.require(is_candidate, bool, ["C", "W"])
            is_counted = count_row_entries(links) <= MAX_COUNTED_LINKS
            inputs = scores, is_candidate, np.flatnonzero(is_counted), starts, link_targets
            count_ranks(*inputs, self._tie_break_keys, self._tie_break_mask, above, tied, top_keys)
            first_rows, batch_size = np.flatnonzero(~is_counted), 1
        else:
            batch_size = max(_SORT_BATCH_SIZE // target_count, 1)
            first_rows = np.arange(0, query_count, batch_size)
        for start in first_rows.tolist():
            rows, batch_link_starts = (
                slice(start, start + batch_size),
                starts[start : start + batch_size + 1],
            )
            span = slice(batch_link_starts[0], batch_link_starts[-1])
            keys = self._compute_keys(scores[rows], is_candidate[rows])
            if span.start == span.stop:
                keys.partition(-top_keys.shape[1], axis=1)
            else:
                above[span], tied[span] = self._rank_by_sorting(
                    keys, batch_link_starts, link_targets[span]
                )
            top_keys[rows] = keys[:, -top_keys.shape[1] :]
        top_keys = np.sort(top_keys, axis=1)[:, ::-1]
        top = self._targets_by_key[top_keys & self._tie_break_mask]
        return RankCounts(above, tied, top, top_keys > NON_CANDIDATE_KEY + self._tie_break_mask)

    def select_top_k(self, scores: Array, is_candidate: Array, count: int) -> tuple[Array, Array]:
        """Return `top` and `is_candidate` of `compute_ranks` for `scores`, without any links."""
        rank_counts = self.compute_ranks(scores, is_candidate, csr_array(scores.shape), count)
        return rank_counts.top, rank_counts.is_candidate

    def _compute_keys(self, scores: Array, is_candidate: Array) -> Array:
        # Adding zero turns -0.0 into 0.0.
        bits = np.add(scores, 0.0, dtype=np.float64, order="C").view(np.int64)
        keys: Array = extract_leading_bits(bits, self._tie_break_mask)
        np.putmask(keys, ~is_candidate, NON_CANDIDATE_KEY)
        keys |= self._tie_break_keys
        return keys

    def _rank_by_sorting(
        self, keys: Array, link_starts: Array, link_targets: Array
    ) -> tuple[Array, Array]:
        """Sort each row of `keys`, and return `above` and `tied` of the links, in CSR form."""
        starts = link_starts - link_starts[0]
        row_of_link = np.repeat(np.arange(len(keys)), np.diff(starts))
        min_tied_keys = keys[row_of_link, link_targets] & ~self._tie_break_mask
        bounds = np.column_stack([min_tied_keys, min_tied_keys + self._tie_break_mask])
        keys.sort(axis=1)
        for row, start, stop in zip(keys, starts[:-1], starts[1:], strict=True):
            bounds[start:stop] = row.searchsorted(bounds[start:stop])
        return keys.shape[1] - bounds[:, 1], bounds[:, 1] - bounds[:, 0]


@lru_cache(maxsize=2)  # sampling takes longer than ranking one query
def _sample_tie_break_keys(target_count: int, seed: int) -> tuple[Array, Array]:
    """Return the target of each key and the key of each target, for `seed`. The higher key wins."""
    targets_by_key = get_tie_break_order(target_count, seed)[::-1]
    tie_break_keys = np.empty(target_count, np.int64)
    tie_break_keys[targets_by_key] = np.arange(target_count)
    return targets_by_key, tie_break_keys


def get_tie_break_order(target_count: int, seed: int) -> Array:
    """Return the order in which `seed` ranks `target_count` targets with equal scores."""
    return np.random.default_rng([seed, 2]).permutation(target_count)


def _to_row_major(scores: Array) -> Array:
    """Convert `scores` to a C-contiguous float32 or float64 array, as the kernels require."""
    dtype = np.float32 if scores.dtype == np.float32 else np.float64
    if scores.strides[1] == scores.itemsize:
        return np.require(scores, dtype, ["C", "W"])
    # Walks return a transposed array. An unblocked copy would read it once for each row.
    copy = np.empty(scores.shape, dtype)
    for start in range(0, scores.shape[1], _COPY_BLOCK_WIDTH):
        columns = slice(start, start + _COPY_BLOCK_WIDTH)
        copy[:, columns] = scores[:, columns]
    return copy


def select_top_k(scores: Array, candidates: Array, count: int, seed: int) -> tuple[Array, Array]:
    """Select each query's top targets.

    Args:
        scores: Shape `(query_count, target_count)`.
        candidates: A boolean mask of the same shape.
        count: The number of targets to select per query.
        seed: The seed that breaks ties.

    Returns:
        The target indices in rank order, and a mask of the candidates among them, both of shape
        `(query_count, min(count, target_count))`. Non-candidates pad a row with too few candidates.
    """
    return TargetRanker(scores.shape[1], seed, len(scores)).select_top_k(scores, candidates, count)
