"""Removal of the rows at or after a temporal cutoff."""

from dataclasses import replace
from datetime import UTC, datetime
from typing import NamedTuple

import numpy as np

from hinexp.graph.events import list_links
from hinexp.graph.matrices import Array, remove_entries
from hinexp.graph.network import Network
from hinexp.graph.records import Fields, find_sorted_indices, get_pair_keys
from hinexp.graph.relation import Relation
from hinexp.graph.schema import Edge, Step
from hinexp.support.errors import UserError

_MAX_COUNTER_TIME, _MIN_EPOCH_TIME = 1e6, 1e8
"""Times below the first are not seconds since 1970, and those above the second are."""


class Cutoffs(NamedTuple):
    """Where the held-out period starts. A query without a held-out link has infinity."""

    times: Array | float | None
    """One time for all rows, or one for each query, which applies to that query's rows."""
    positions: Array | None
    """In an ordered task, the position of each query's first held-out event."""


def format_time(seconds: float) -> str:
    """Format `seconds` since 1970 as a UTC date, and a smaller number, such as a year, as it is."""
    if seconds < _MIN_EPOCH_TIME:
        return f"{seconds:.10g}"
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%d %H:%M:%S}".removesuffix(" 00:00:00")


def remove_rows_after_cutoff(
    network: Network, task: Step, cutoffs: Cutoffs, keep_ties: bool
) -> Network:
    """Return `network` without the rows at or after their cutoff.

    Args:
        network: Its task relation has already lost the held-out links.
        task: The task's step.
        cutoffs: Positions apply to the task alone, and times to every timed relation.
        keep_ties: Whether the task's repeats at exactly the cutoff time are training events.
    """
    query_type = network.schema.get_node_types(task)[0]
    task_relation = network.relations[task.relation]
    relations = dict(network.relations)
    relations[task.relation] = _filter_task_rows(network, task, cutoffs, keep_ties)
    for name, relation in network.relations.items():
        if name == task.relation or relation.times is None or cutoffs.times is None:
            continue
        _validate_comparable_times(name, relation, task.relation, task_relation)
        rows = list_links(relation) if relation.records is None else relation.records.rows
        edge = network.schema.edges[name]
        is_past = rows["time"] < _get_row_cutoffs(rows, edge, query_type, cutoffs.times)
        select = relation.select_links if relation.records is None else relation.select_rows
        relations[name] = select(is_past)
    return replace(network, relations=relations)


def _filter_task_rows(network: Network, task: Step, cutoffs: Cutoffs, keep_ties: bool) -> Relation:
    """Return the relation of `task` without the repeats after `cutoffs`. Its links all stay."""
    relation = network.relations[task.relation]
    if relation.records is None:
        return relation
    rows = relation.records.rows
    if cutoffs.positions is not None:
        is_past = rows["position"] < cutoffs.positions[rows["source"]]
    else:
        assert cutoffs.times is not None
        query_type = network.schema.get_node_types(task)[0]
        edge = network.schema.edges[task.relation]
        if isinstance(cutoffs.times, np.ndarray) and not edge.undirected:
            # Within one node type, the target's cutoff does not apply to the query's own events.
            row_cutoffs = cutoffs.times[rows["target" if task.reverse else "source"]]
        else:
            row_cutoffs = _get_row_cutoffs(rows, edge, query_type, cutoffs.times)
        is_past = rows["time"] <= row_cutoffs if keep_ties else rows["time"] < row_cutoffs
        # The split has chosen the training links, and some may tie with the cutoff.
        is_past |= _find_rows_until_link_time(relation)
    remaining = relation.select_rows(is_past)
    if relation.dropped is None:
        return remaining
    # A pair that is rated high before the cutoff and low after it is a training link.
    return replace(remaining, dropped=remove_entries(relation.dropped, remaining.links))


def _find_rows_until_link_time(relation: Relation) -> Array:
    """Mark the rows of `relation` up to the one that made their pair a link."""
    assert relation.records is not None and relation.times is not None
    rows = relation.records.rows
    link_indices = find_sorted_indices(get_pair_keys(rows), get_pair_keys(list_links(relation)))
    link_times = np.append(relation.times, np.nan)  # for the index -1
    return np.asarray(rows["time"] <= link_times[link_indices])


def _get_row_cutoffs(rows: Fields, edge: Edge, query_type: str, cutoffs: Array | float) -> Array:
    """Return the cutoff time of each of `rows`, or infinity for none."""
    sources, targets = rows["source"], rows["target"]
    if not isinstance(cutoffs, np.ndarray):
        return np.full(len(sources), cutoffs)
    row_cutoffs = np.full(len(sources), np.inf)
    for node_type, nodes in ((edge.source, sources), (edge.target, targets)):
        if node_type == query_type:
            row_cutoffs = np.minimum(row_cutoffs, cutoffs[nodes])
    return row_cutoffs


def _validate_comparable_times(
    name: str, relation: Relation, task_name: str, task: Relation
) -> None:
    assert relation.times is not None and task.times is not None
    low, high = sorted([relation.times.max(initial=0), task.times.max(initial=0)])
    if 0 < low < _MAX_COUNTER_TIME and high > _MIN_EPOCH_TIME:
        raise UserError(
            f"the times of {name} and {task_name} cannot be compared: one has dates, and "
            "the other small numbers such as years or positions."
        )
