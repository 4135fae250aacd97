"""The kernel of the sequence signal."""

from typing import NamedTuple

import numpy as np

from hinexp.graph.matrices import Array
from hinexp.walks.compiling import kernel


class EventIndex(NamedTuple):
    """The task's events, each identified by its index in time order."""

    queries: Array
    """The query of each event."""
    targets: Array
    """The target of each event."""
    query_starts: Array
    """The offset of each query in `events_by_query`, and the total."""
    events_by_query: Array
    """The events sorted by query, then by time."""
    positions: Array
    """The index of each event in `events_by_query`."""
    target_starts: Array
    """The offset of each target in `events_by_target`, and the total."""
    events_by_target: Array
    """The events sorted by target, then by time."""


@kernel
def collect_co_occurring_events(
    events: EventIndex,
    node_starts: Array,
    history_starts: Array,
    history_targets: Array,
    cutoffs: Array,
    direction: int,
    history_length: int,
    history_decay: float,
    max_anchor_count: int,
    window_size: int,
) -> tuple[Array, Array, Array]:
    """Collect the events that lie near a query's latest targets in the histories of all queries.

    An *anchor* is an event before the cutoff with one of those targets. An event at some distance
    from an anchor, in the same history, weighs history_decay^age / √anchor_count / (2 + distance).

    Args:
        events: All events.
        node_starts: The index of each query's first history, and the total. A query has one
            history for each of its nodes.
        history_starts: The offset of each history in `history_targets`, and the total.
        history_targets: The targets of each history, oldest first.
        cutoffs: For each query, the number of events that it may read.
        direction: 1 for the events after an anchor, and -1 for those before it.
        history_length: The number of a node's latest targets to start from.
        history_decay: The factor for each step of such a target's age.
        max_anchor_count: The number of latest anchors for each of those targets.
        window_size: The maximum distance from an anchor.

    Returns:
        The starts, columns and weights of a CSR matrix of shape `(query_count, target_count)`.
        A row may list a target several times.
    """
    query_of, target_of, query_starts, by_query, positions, target_starts, by_target = events
    capacity = node_starts[-1] * history_length * max_anchor_count * window_size
    starts, count = np.zeros(len(cutoffs) + 1, np.uint32), 0
    columns, weights = np.empty(capacity, np.uint32), np.empty(capacity, np.float32)
    for query in range(len(cutoffs)):
        for node in range(node_starts[query], node_starts[query + 1]):
            first, end = history_starts[node], history_starts[node + 1]
            for age in range(min(history_length, end - first)):
                target = history_targets[end - 1 - age]
                anchors = by_target[target_starts[target] : target_starts[target + 1]]
                anchors = anchors[: np.searchsorted(anchors, cutoffs[query])][-max_anchor_count:]
                weight = history_decay**age / np.sqrt(max(len(anchors), 1))
                for anchor in anchors:
                    other = query_of[anchor]
                    for distance in range(1, window_size + 1):
                        position = positions[anchor] + direction * distance
                        if not query_starts[other] <= position < query_starts[other + 1]:
                            break
                        event = by_query[position]
                        if event < cutoffs[query]:
                            columns[count] = target_of[event]
                            weights[count] = weight / (2 + distance)
                            count += 1
        starts[query + 1] = count
    return starts, columns[:count], weights[:count]
