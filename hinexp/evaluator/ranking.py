"""Ranking every candidate of each query, a block of queries at a time."""

import threading
from collections.abc import Callable

import numpy as np
from scipy.sparse import csr_array

from hinexp.evaluator.ordering import TargetRanker
from hinexp.evaluator.rankings import STORED_TOP_K, Rankings
from hinexp.graph.matrices import Array, count_row_entries
from hinexp.support.errors import UserError
from hinexp.support.resources import get_scratch_budget, get_thread_count, map_in_threads

QueryFunction = Callable[[Array], Array]
"""Query indices to an array of queries × targets."""


class NanScoreError(UserError):
    """A scorer returned NaN, which usually means that training diverged."""


def get_block_size(target_count: int) -> int:
    """Return the queries per scorer call: a multiple of 32, within memory for `target_count`."""
    max_query_count = get_scratch_budget() // (get_thread_count() * 64 * target_count)
    return 32 * int(np.clip(min(max_query_count, 2**19 // target_count) // 32, 1, 4))


def split_into_batches(queries: Array, size: int) -> list[Array]:
    """Split `queries` into consecutive batches of at most `size`."""
    return [queries[start : start + size] for start in range(0, len(queries), size)]


def get_scratch_bytes(scorer: QueryFunction) -> int:
    """Return the working memory of one call of `scorer`, which limits the concurrent calls."""
    return getattr(scorer, "scratch_bytes", 0)


def make_thread_safe(scorer: QueryFunction, thread_safe: bool) -> QueryFunction:
    """Return `scorer`, wrapped in a lock unless it is `thread_safe`."""
    if thread_safe:
        return scorer
    lock = threading.Lock()

    def score_with_lock(queries: Array) -> Array:
        with lock:
            return np.array(scorer(queries))  # a copy, in case the scorer reuses its buffer

    return score_with_lock


def compute_validated_scores(scorer: QueryFunction, queries: Array, target_count: int) -> Array:
    """Return `scorer(queries)`, checked for its dtype, NaN and `target_count` columns."""
    scores = np.asarray(scorer(queries))
    if scores.shape != (len(queries), target_count) or scores.dtype.kind not in "biuf":
        raise UserError(
            f"the scorer must return a dense array of shape {(len(queries), target_count)} "
            f"(queries × targets), and returned {scores.dtype} of shape {scores.shape}."
        )
    if np.isnan(scores.min()):
        raise NanScoreError("the scorer returned NaN.")
    return scores


def rank_queries(
    scorer: QueryFunction,
    candidates: QueryFunction,
    held_out: csr_array,
    queries: Array,
    seed: int = 0,
    thread_safe: bool = True,
    on_progress: Callable[[float], object] = lambda fraction: None,
) -> Rankings:
    """Rank the candidates of each query.

    Args:
        scorer: Maps query indices to their scores.
        candidates: Maps query indices to a boolean mask of their candidates.
        held_out: The held-out links, of shape `(query_count, target_count)`.
        queries: The indices of the queries to rank.
        seed: The seed that breaks ties.
        thread_safe: Whether `scorer` may be called concurrently.
        on_progress: Called with the completed fraction.

    Returns:
        The ranks of the held-out links and the top targets, in the order of `queries`.
    """
    target_count = held_out.shape[1]
    ranker, block_size = (
        TargetRanker(target_count, seed, len(queries)),
        get_block_size(target_count),
    )
    compute_scores = make_thread_safe(scorer, thread_safe)

    def rank_block(block: Array) -> Rankings:
        scores, is_candidate = (
            compute_validated_scores(compute_scores, block, target_count),
            candidates(block),
        )
        links = held_out[block]
        rank_counts = ranker.compute_ranks(scores, is_candidate, links, STORED_TOP_K)
        return Rankings(
            queries=block,
            # Row by row, as NumPy counts many times faster without an axis.
            candidates=np.array([np.count_nonzero(row) for row in is_candidate]),
            links=count_row_entries(links),
            above=rank_counts.above,
            tied=rank_counts.tied,
            top=np.where(rank_counts.is_candidate, rank_counts.top, -1).astype(np.int32),
        )

    blocks = split_into_batches(queries, block_size)
    block_rankings = []
    for rankings in map_in_threads(
        rank_block, blocks, get_scratch_bytes(scorer) + 16 * block_size * target_count
    ):
        block_rankings.append(rankings)
        on_progress(len(block_rankings) / len(blocks))
    return Rankings.concatenate(block_rankings)
