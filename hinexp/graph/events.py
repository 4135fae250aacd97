"""A relation as an interaction log: one event for each row, repeats included."""

from dataclasses import replace

import numpy as np

from hinexp.graph.matrices import Array, argsort_indices, get_row_indices, has_entries
from hinexp.graph.records import Fields, get_pair_keys, take_rows
from hinexp.graph.relation import Relation


def compute_positions(sources: Array, times: Array | None) -> Array:
    """Return the position of each row among those of its source, counted from 0.

    Args:
        sources: The source node of each row, in file order.
        times: If given, they order the rows, and the file order only breaks ties.
    """
    order = np.arange(len(sources)) if times is None else np.argsort(times, kind="stable")
    order = order[argsort_indices(sources[order])]
    counts = np.bincount(sources)
    positions = np.empty(len(sources), np.int32)
    positions[order] = np.arange(len(sources)) - np.repeat(counts.cumsum() - counts, counts)
    return positions


def assign_event_ids(relation: Relation) -> Relation:
    """Return `relation` with an ascending `event` id in each row, a pair's earliest row first.

    Rows that agree in the pair and the time are one event that was logged twice, unless the
    relation is ordered. A relation that has no stored rows, or already has the ids, is unchanged.
    """
    records = relation.records
    if records is None or records.undirected or "event" in records.rows:
        return relation
    rows = records.rows
    order_field = "position" if "position" in rows else "time"
    keys = get_pair_keys(rows)
    is_new_event = np.ones(len(keys), bool)
    if order_field in rows and len(keys):
        # The rows are sorted by pair already, so only those of repeated pairs need sorting.
        is_same_pair = np.diff(keys) == 0
        repeated = np.flatnonzero(np.append(is_same_pair, False) | np.append(False, is_same_pair))
        order = np.arange(len(keys))
        order[repeated] = repeated[np.lexsort((rows[order_field][repeated], keys[repeated]))]
        rows = take_rows(rows, order)
        is_new_event[1:] = ~is_same_pair | (np.diff(rows[order_field]) != 0)
    return replace(relation, records=replace(records, rows=rows | {"event": is_new_event.cumsum()}))


def list_links(relation: Relation) -> Fields:
    """Return `source`, `target`, and any `value`, `time` and `position` for `relation`."""
    optional = {"value": relation.values, "time": relation.times, "position": relation.positions}
    fields = {name: array for name, array in optional.items() if array is not None}
    return {"source": get_row_indices(relation.links), "target": relation.links.indices} | fields


def list_events(relation: Relation) -> Fields:
    """Return the events of `relation`, sorted by pair, with the fields of `list_links`.

    Every row of a pair that is a link counts, whatever its own value.
    """
    records = assign_event_ids(relation).records
    if records is None or records.undirected:
        return list_links(relation)
    rows = records.rows
    is_event = np.diff(rows["event"], prepend=-1) != 0
    if relation.dropped is not None:
        is_event &= has_entries(relation.links, rows["source"], rows["target"])
    return take_rows(rows, is_event)
