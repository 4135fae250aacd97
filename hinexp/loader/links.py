"""Conversion of rows to the links of a relation: duplicates, thresholds, weights and times."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from hinexp.graph.events import compute_positions
from hinexp.graph.matrices import Array
from hinexp.graph.records import (
    Fields,
    RelationRows,
    find_sorted_indices,
    get_pair_keys,
    merge_duplicates,
    sort_by_pair,
    take_rows,
)
from hinexp.graph.relation import Relation
from hinexp.settings.data import RelationSettings

_RELATIVE_TOLERANCE = 1e-12
"""A value that equals a mean must not fall below it through rounding."""


def build_relation(
    rows: Fields,
    settings: RelationSettings,
    shape: tuple[int, int],
    timed_pairs: Fields | None,
    row_counts: Counter[str],
    keep_events: bool = False,
    partition_labels: Sequence[str] | None = None,
) -> Relation:
    """Build a relation by merging duplicate rows and applying its value threshold.

    Args:
        rows: The parsed rows. They have the field `row` only if another relation reads their file.
        settings: The relation's config.
        shape: The source and target node counts.
        timed_pairs: The rows of the `times` file, if there is one.
        row_counts: Incremented for each row that yields no link, by reason.
        keep_events: Whether the rows that repeat a pair are needed as an interaction log.
        partition_labels: The values that `rows["partition"]` indexes, if there is that field.

    Returns:
        The relation, which retains its rows only if the splitter may need them.
    """
    undirected = settings.undirected
    if settings.source == settings.target:
        is_self_loop = rows["source"] == rows["target"]
        row_counts["linking a node to itself"] += int(is_self_loop.sum())
        rows = take_rows(rows, ~is_self_loop)
    if undirected:
        rows = _sort_endpoints(rows)
    if settings.ordered:
        rows["position"] = compute_positions(rows["source"], rows.get("time"))
    unsorted_rows, rows = rows, sort_by_pair(rows, settings.duplicates)
    pairs = merge_duplicates(rows, settings.duplicates)
    duplicate_count = len(rows["source"]) - len(pairs["source"])
    has_event_log = keep_events and duplicate_count > 0 and not undirected
    if has_event_log and "value" in rows and rows.keys().isdisjoint({"time", "position"}):
        # Only the file order tells which value belongs to which of a pair's events.
        rows = sort_by_pair(unsorted_rows, "first")
    del unsorted_rows
    row_counts["repeats merged"] += duplicate_count

    is_link = np.ones(len(pairs["source"]), bool)
    if settings.keep or settings.weighted:
        thresholds = _compute_thresholds(pairs, settings, shape[0])
        is_link = pairs["value"] >= thresholds[pairs["source"]]
        rows["threshold"] = thresholds[rows["source"]]
        row_counts["below the threshold"] += int((~is_link).sum())
    if timed_pairs:
        if undirected:
            timed_pairs = _sort_endpoints(timed_pairs)
        earliest = merge_duplicates(sort_by_pair(timed_pairs, "max"), "max")
        times = np.append(earliest["time"], np.nan)  # for the index -1
        time_indices = find_sorted_indices(get_pair_keys(pairs), get_pair_keys(earliest))
        lacks_time = is_link & (time_indices < 0)
        row_counts["without a time"] += int(lacks_time.sum())
        pair_indices = np.searchsorted(get_pair_keys(pairs), get_pair_keys(rows))
        rows = take_rows(
            rows | {"time": times[time_indices][pair_indices]}, ~lacks_time[pair_indices]
        )

    weighting = (settings.transform or "values") if settings.weighted else "ones"
    records = RelationRows(
        rows, settings.duplicates, undirected, weighting, partition_labels=partition_labels
    )
    relation = Relation.from_records(records, shape)
    value_depends_on_cutoff = (
        duplicate_count and "value" in pairs and "time" in pairs and not timed_pairs
    )
    if has_event_log or value_depends_on_cutoff or rows.keys() & {"row", "task_from", "partition"}:
        return relation
    return replace(relation, records=None)


def _sort_endpoints(rows: Fields) -> Fields:
    endpoints = rows["source"], rows["target"]
    return rows | {"source": np.minimum(*endpoints), "target": np.maximum(*endpoints)}


def _compute_thresholds(pairs: Fields, settings: RelationSettings, source_count: int) -> Array:
    """Return for each source node the minimum value at which its `pairs` are links."""
    thresholds = np.full(source_count, -np.inf)
    if settings.keep and settings.keep.at_least == "mean":
        totals = np.bincount(pairs["source"], pairs["value"], source_count)
        means = totals / np.maximum(np.bincount(pairs["source"], minlength=source_count), 1)
        thresholds = means - _RELATIVE_TOLERANCE * np.abs(means)
    elif settings.keep:
        thresholds[:] = settings.keep.at_least
    if settings.weighted:  # a pair of weight 0 is not a link
        thresholds = np.maximum(thresholds, np.finfo(np.float32).tiny)
    return thresholds
