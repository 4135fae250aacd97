"""The base of the rules whose partitions come with the data."""

from collections.abc import Mapping
from itertools import combinations

import numpy as np

from hinexp.graph.matrices import Array, count_within_runs, encode_pairs
from hinexp.splitter.links import TaskLinks
from hinexp.splitter.rules.base import DrawnSplit, SplitRule
from hinexp.splitter.rules.random import RandomSplit
from hinexp.support.errors import UserError

PartitionMasks = Mapping[str, Array]
"""For `train`, `test` and perhaps `validation`, a mask of the task's links."""


class PredefinedSplit(SplitRule):
    """A rule that draws nothing but its inner hold-outs, which are random."""

    def get_inner_rule(self, depth: int, fraction: float | None) -> DrawnSplit:
        return RandomSplit(per=self.per, min_links=self.min_links).get_inner_rule(depth, fraction)


def build_partition_masks(links: TaskLinks, pairs_by_part: Mapping[str, Array]) -> PartitionMasks:
    """Return a mask over `links` for each partition.

    If repeats count, a pair's earliest events go to the first partition that lists the pair, as
    many as it lists.

    Args:
        links: The task's links.
        pairs_by_part: Each partition's queries and targets, of shape `(2, pair_count)`, in the
            order train, validation, test.

    Raises:
        UserError: If two partitions share a link or an event.
    """
    keys = encode_pairs(links.queries, links.targets)
    keys_by_part = {part: np.sort(encode_pairs(*pairs)) for part, pairs in pairs_by_part.items()}
    if links.has_repeats:
        return _assign_events_by_count(links, keys, keys_by_part)
    masks = {
        part: links.include_reverse_links(np.isin(keys, part_keys))
        for part, part_keys in keys_by_part.items()
    }
    validate_disjoint(links, masks, "files")
    return masks


def validate_disjoint(links: TaskLinks, masks: PartitionMasks, noun: str) -> None:
    """Reject `masks` over `links` that overlap. `noun` names the partitions in the message."""
    for first, second in combinations(masks, 2):
        overlap_count = np.count_nonzero(masks[first] & masks[second])
        if not overlap_count:
            continue
        pair_count = overlap_count if links.reverse_indices is None else overlap_count // 2
        remedy = "If these are repeats, such as repurchases, set task.allow_repeats: true."
        if links.has_repeats:
            remedy = "They have equal times too, so each is one event. Remove it from one part."
        raise UserError(
            f"the {first} and {second} {noun} have {pair_count:,} pairs in common. {remedy}"
        )


def _assign_events_by_count(
    links: TaskLinks, keys: Array, keys_by_part: Mapping[str, Array]
) -> PartitionMasks:
    """Assign the events of each pair, which are adjacent in `keys`, to partitions in order."""
    counts_by_part = {
        part: np.searchsorted(part_keys, keys, "right") - np.searchsorted(part_keys, keys)
        for part, part_keys in keys_by_part.items()
    }
    is_first = np.diff(keys, prepend=-1) != 0
    pair_indices = is_first.cumsum() - 1
    # An event that was logged twice has two rows in the relation's own files, but one in an export.
    unit_indices = links.map_rows_to_units()
    row_counts = np.bincount(unit_indices[unit_indices >= 0])
    earlier_rows = row_counts.cumsum() - row_counts
    lists_rows = sum(counts_by_part.values()) > np.bincount(pair_indices)[pair_indices]
    occurrences = np.where(
        lists_rows, earlier_rows - earlier_rows[is_first][pair_indices], count_within_runs(is_first)
    )
    masks, starts = {}, np.zeros(len(keys), int)
    for part, counts in counts_by_part.items():
        masks[part] = (starts <= occurrences) & (occurrences < starts + counts)
        missing_count = np.count_nonzero(counts[is_first]) - len(np.unique(keys[masks[part]]))
        if missing_count:
            raise UserError(
                f"{missing_count:,} pairs of the {part} file have no event left after the earlier "
                "files. List every file of the split under the task relation's `file`, and no "
                "event, with its time, in two of them."
            )
        starts += counts
    return masks
