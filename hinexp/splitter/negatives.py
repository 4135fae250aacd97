"""Negative samples of a sampled protocol. They belong to the evaluator: no method sees them."""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from hinexp.graph.matrices import (
    Array,
    count_row_entries,
    get_row_indices,
    has_entries,
    keep_entries,
)
from hinexp.settings.candidates import Candidates
from hinexp.splitter.training import Holdout
from hinexp.support.errors import UserError
from hinexp.support.resources import require_memory

_VECTORISED_ROUND_COUNT = 6
"""Rounds of rejection sampling over all queries. After them, few queries still lack a negative."""


def add_sampled_negatives(
    holdout: Holdout, settings: Candidates, rng: np.random.Generator
) -> Holdout:
    """Return `holdout` with the negative samples that `settings` asks for, drawn from `rng`.

    A query with fewer negative candidates than that gets them all.
    """
    assert settings.negatives
    training, link_counts = holdout.training, count_row_entries(holdout.links).astype(np.int64)
    weights = training.catalogue.astype(float)
    if settings.draw == "popular":
        # Held-out links count too. Otherwise only a held-out target could have no training link.
        weights *= training.links.sum(axis=0) + holdout.links.sum(axis=0)
    sample_sizes = settings.negatives * (link_counts if settings.per == "link" else link_counts > 0)
    sample_sizes = np.minimum(sample_sizes, np.count_nonzero(weights))
    require_memory(64 * sample_sizes.sum(), f"drawing {sample_sizes.sum():,} negatives")
    negatives = sample_without_replacement(
        sample_sizes, weights, holdout.excluded + holdout.links, rng
    )
    return replace(holdout, negatives=negatives)


def sample_without_replacement(
    sample_sizes: Array, weights: Array, excluded: csr_array, rng: np.random.Generator
) -> csr_array:
    """Sample distinct columns for each row.

    Args:
        sample_sizes: The number of columns for each row.
        weights: The unnormalised probability of each column.
        excluded: The pairs that must not be sampled, rows × columns.
        rng: The source of randomness.

    Returns:
        A boolean matrix of the shape of `excluded`.
    """
    excluded = excluded.astype(bool)
    sampled = csr_array(excluded.shape, dtype=bool)

    def build_pair_matrix(rows: Array, columns: Array) -> csr_array:
        return csr_array((np.ones(len(rows), bool), (rows, columns)), excluded.shape)

    for _ in range(_VECTORISED_ROUND_COUNT):
        rows = np.repeat(np.arange(len(sample_sizes)), sample_sizes - count_row_entries(sampled))
        columns = rng.choice(len(weights), len(rows), p=weights / weights.sum())
        sampled = sampled + (build_pair_matrix(rows, columns) > excluded)

    # Where most draws are rejected, it is quicker to sample from the remaining columns.
    unavailable, missing_counts = excluded + sampled, sample_sizes - count_row_entries(sampled)
    extra_rows, extra_columns = [np.zeros(0, int)], [np.zeros(0, int)]
    for row in np.flatnonzero(missing_counts):
        remaining_weights = weights.copy()
        remaining_weights[
            unavailable.indices[unavailable.indptr[row] : unavailable.indptr[row + 1]]
        ] = 0
        count = min(missing_counts[row], np.count_nonzero(remaining_weights))
        if count:
            extra_columns.append(
                rng.choice(
                    len(remaining_weights),
                    count,
                    replace=False,
                    p=remaining_weights / remaining_weights.sum(),
                )
            )
            extra_rows.append(np.full(count, row))
    return sampled + build_pair_matrix(np.concatenate(extra_rows), np.concatenate(extra_columns))


def add_listed_negatives(holdout: Holdout, listed: csr_array) -> Holdout:
    """Return `holdout` with the negatives in `listed`, a matrix of queries × targets.

    `listed` may include the held-out links or not.

    Raises:
        UserError: If a test query has no negative.
    """
    queries, targets = get_row_indices(listed), listed.indices
    is_negative = ~has_entries(holdout.excluded + holdout.links, queries, targets)
    negatives = keep_entries(listed, is_negative & holdout.training.catalogue[targets])
    queries_without_negatives = holdout.queries[count_row_entries(negatives)[holdout.queries] == 0]
    if len(queries_without_negatives):
        training = holdout.training
        example = training.network.nodes[training.query_type].ids[queries_without_negatives[0]]
        raise UserError(
            f"candidates: the list has no negative for {len(queries_without_negatives):,} of the "
            f"{len(holdout.queries):,} test queries, such as '{example}'. "
            "Is it the list of this split?"
        )
    return replace(holdout, negatives=negatives)
