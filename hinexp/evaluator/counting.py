"""Numba kernels that rank without sorting, by counting the keys above a link's key.

Each inner loop is simple enough for the compiler to vectorise.
"""

import numpy as np

from hinexp.evaluator.sort_keys import NON_CANDIDATE_KEY, extract_leading_bits
from hinexp.graph.matrices import Array
from hinexp.walks.compiling import inline, kernel

CHUNK_SIZE = 1024
"""The number of keys compared with each held-out link while they are in the L1 cache."""

_extract_leading_bits = inline(extract_leading_bits)


@kernel
def count_ranks(
    scores: Array,
    is_candidate: Array,
    rows: Array,
    link_starts: Array,
    link_targets: Array,
    tie_break_keys: Array,
    tie_break_mask: int,
    above: Array,
    tied: Array,
    top_keys: Array,
) -> None:
    """Count the ranks of the held-out links, and select the top keys, for the queries in `rows`.

    Args:
        scores: Shape `(query_count, target_count)`.
        is_candidate: A boolean mask of the same shape.
        rows: The row indices to process.
        link_starts: The CSR `indptr` of the held-out links.
        link_targets: Their CSR `indices`.
        tie_break_keys: Shape `(target_count,)`.
        tie_break_mask: The bits of a sort key that store the tie-break key.
        above: Output, incremented per link: the candidates with a higher score.
        tied: Output, incremented per link: the candidates with the same score.
        top_keys: Output of shape `(query_count, k)`: the highest keys, unordered.
    """
    keys, maxima = np.empty(len(tie_break_keys), np.int64), np.empty(CHUNK_SIZE, np.int64)
    for row in rows:
        row_scores, row_is_candidate = scores[row], is_candidate[row]
        for column in range(CHUNK_SIZE):
            maxima[column] = NON_CANDIDATE_KEY
        for start in range(0, len(keys), CHUNK_SIZE):
            chunk_slice = slice(start, start + CHUNK_SIZE)
            chunk = keys[chunk_slice]
            _fill_keys(
                chunk,
                maxima,
                row_scores[chunk_slice],
                row_is_candidate[chunk_slice],
                tie_break_keys[chunk_slice],
                tie_break_mask,
            )
            for link in range(link_starts[row], link_starts[row + 1]):
                target = link_targets[link]
                min_tied_key = _compute_score_key(
                    row_scores[target], row_is_candidate[target], tie_break_mask
                )
                higher_count = not_lower_count = 0
                for column in range(len(chunk)):
                    higher_count += chunk[column] >= min_tied_key + tie_break_mask
                    not_lower_count += chunk[column] >= min_tied_key
                above[link] += higher_count
                tied[link] += not_lower_count - higher_count
        _select_top_keys(keys, maxima, top_keys[row])


@inline
def _compute_score_key(score: float, is_candidate: bool, tie_break_mask: int) -> int:
    """Return the sort key of `score` without its tie-break bits."""
    bits = np.float64(score + 0.0).view(np.int64)  # adding zero turns -0.0 into 0.0
    key: int = _extract_leading_bits(bits, tie_break_mask)
    return key if is_candidate else NON_CANDIDATE_KEY


@kernel
def _fill_keys(
    keys: Array,
    maxima: Array,
    scores: Array,
    is_candidate: Array,
    tie_break_keys: Array,
    tie_break_mask: int,
) -> None:
    """Write the `keys` of one chunk, and update the `maxima` of each position within a chunk."""
    for column in range(len(keys)):
        key = (
            _compute_score_key(scores[column], is_candidate[column], tie_break_mask)
            | tie_break_keys[column]
        )
        keys[column] = key
        maxima[column] = max(maxima[column], key)


@kernel
def _count_at_least(keys: Array, threshold: int) -> int:
    count = 0
    for position in range(len(keys)):
        count += keys[position] >= threshold
    return count


@kernel
def _find_threshold(keys: Array, count: int) -> int:
    """Bisect for a value that `count` of the `keys` reach, or all of them if there are fewer."""
    low, high = NON_CANDIDATE_KEY, ~NON_CANDIDATE_KEY
    while low + 1 < high:
        middle = (low & high) + ((low ^ high) >> 1)  # their mean, without overflow
        reached_count = _count_at_least(keys, middle)
        if reached_count == count:
            return middle
        if reached_count > count:
            low = middle
        else:
            high = middle
    return low


@kernel
def _select_top_keys(keys: Array, maxima: Array, top_keys: Array) -> None:
    """Fill `top_keys` with the k highest of `keys`, which is overwritten.

    A threshold that k `maxima` reach is reached by at least k keys, and seldom by many more. Only
    the positions of those maxima are searched.
    """
    threshold = _find_threshold(maxima, len(top_keys))
    columns, column_count = np.empty(CHUNK_SIZE, np.int64), 0
    for column in range(CHUNK_SIZE):
        columns[column_count] = column
        column_count += maxima[column] >= threshold
    selected_count = 0
    for start in range(0, len(keys), CHUNK_SIZE):
        for index in range(column_count):
            position = start + columns[index]
            if position < len(keys):
                key = keys[position]
                keys[selected_count] = key
                selected_count += key >= threshold
    threshold, top_count = _find_threshold(keys[:selected_count], len(top_keys)), 0
    for position in range(selected_count):
        if keys[position] >= threshold:
            top_keys[top_count] = keys[position]
            top_count += 1
