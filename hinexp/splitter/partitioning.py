"""Assignment of units, such as links or nodes, to the held-out partitions of a split."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from hinexp.graph.matrices import Array, argsort_indices


@dataclass(frozen=True)
class PartitionSizes:
    """How much of each group goes into each held-out partition."""

    fractions: Sequence[float]
    count: int | None = None
    """This many units instead of each fraction, but never a group's last unit."""
    fold: tuple[int, int] | None = None
    """The fold's index and the number of folds. The fold replaces the first fraction."""
    round_stochastically: bool = False
    """Round up with the probability of the remainder, so that small groups contribute too."""


def assign_partitions(
    group_ids: Array, priorities: Array | None, sizes: PartitionSizes, rng: np.random.Generator
) -> list[Array]:
    """Assign the units of highest priority in each group to the held-out partitions.

    Args:
        group_ids: The group of each unit, of shape `(unit_count,)`.
        priorities: A number for each unit, or None for a uniformly random assignment.
        sizes: The size of each partition within a group.
        rng: Breaks ties, and draws the fold offsets and stochastic roundings.

    Returns:
        A boolean mask over the units for each partition, the test partition first.
    """
    ranks, group_sizes = _rank_within_groups(group_ids, priorities, rng)
    group_count = group_ids.max(initial=0) + 1
    fractions = sizes.fractions
    bounds: list[Array] = [np.zeros(len(group_ids))]
    if sizes.fold:
        fold, fold_count = sizes.fold
        # Groups start at different folds, so that the folds are even.
        fold_offsets = rng.integers(fold_count, size=group_count)[group_ids]
        is_in_fold = (ranks + fold_offsets) % fold_count == fold
        ranks = _rank_within_groups(group_ids, is_in_fold, rng)[0]
        bounds.append(np.bincount(group_ids, is_in_fold)[group_ids])
        fractions = fractions[1:]
    for fraction in fractions:
        if sizes.count:
            bounds.append(np.minimum(bounds[-1] + sizes.count, group_sizes - 1))
        elif sizes.round_stochastically:
            bounds.append(
                bounds[-1] + np.floor(fraction * group_sizes + rng.random(group_count)[group_ids])
            )
        else:
            bounds.append(bounds[-1] + np.rint(fraction * group_sizes))
    return [(low <= ranks) & (ranks < high) for low, high in pairwise(bounds)]


def _rank_within_groups(
    group_ids: Array, priorities: Array | None, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Return each unit's rank by `priorities` within its group, and the group's size."""
    order = rng.permutation(len(group_ids))
    if priorities is not None:
        order = order[np.argsort(-priorities[order].astype(float), kind="stable")]
    order = order[argsort_indices(group_ids[order])]
    sizes = np.bincount(group_ids)
    ranks = np.empty(len(group_ids), int)
    ranks[order] = np.arange(len(group_ids)) - np.repeat(sizes.cumsum() - sizes, sizes)
    return ranks, sizes[group_ids]
