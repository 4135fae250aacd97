"""The task's events in order, and each query's history and cutoff."""

import numpy as np
from scipy.sparse import csr_array

from hinexp.graph.matrices import Array, count_row_entries, encode_pairs
from hinexp.graph.records import take_rows
from hinexp.methods.blend.kernels.sequences import EventIndex
from hinexp.methods.blend.queries import QueryBlock
from hinexp.splitter.query_inputs import RowsByQuery
from hinexp.splitter.training import Training


class Timeline:
    """The *events* of `training`, each identified by its index in time order.

    An event is a link or, under `allow_repeats`, each occurrence of one. If the task has an order
    but no times, the queries follow each other in a pseudo-random order, so that positions are
    compared only within a query.

    A query's *cutoff* is the number of events that it may read: those that are no later than its
    own last event if `has_query_cutoffs`, and otherwise all.
    """

    def __init__(self, training: Training, has_query_cutoffs: bool) -> None:
        self._training, self._has_query_cutoffs = training, has_query_cutoffs
        query_count, self._target_count = training.links.shape
        # Not `get_query_history`, which would add the validation events of the queries in scoring.
        self._histories = (
            training.query_inputs.get_rows("events")
            if training.task.allow_repeats
            else _sort_links_by_query(training)
        )
        queries, fields = _get_row_owners(self._histories), self._histories.fields
        if "time" in fields:
            order = np.lexsort((_hash_pairs(queries, fields["target"]), fields["time"]))
            self._sorted_times = fields["time"][order]
        else:
            order = np.argsort(_hash_pairs(np.zeros_like(queries), queries), kind="stable")
        query_starts, events_by_query = _group_events(queries[order], query_count)
        # Each query's events keep the order of its history, in which positions break equal times.
        positions = np.argsort(events_by_query)
        targets = fields["target"][positions]
        self.events = EventIndex(
            queries[order],
            targets,
            query_starts,
            events_by_query,
            positions,
            *_group_events(targets, self._target_count),
        )

    def get_histories(self, queries: QueryBlock) -> RowsByQuery:
        """Return the events of each of `queries.nodes`, oldest first, with validation events."""
        return queries.get_or_build("histories", lambda: self._read_histories(queries))

    def get_cutoffs(self, queries: QueryBlock) -> Array:
        """Return the cutoff of each of `queries`. A cold-start query may read all events."""
        is_cold_start = queries.extra_links or np.any(count_row_entries(queries.node_weights) != 1)
        if is_cold_start or not self._has_query_cutoffs:
            return np.full(len(queries), len(self.events.targets))
        histories = self.get_histories(queries)
        last_times = np.append(0, histories.fields["time"])[histories.offsets[1:]]
        cutoffs = np.searchsorted(self._sorted_times, last_times, side="right")
        return np.where(np.diff(histories.offsets) > 0, cutoffs, 0)

    def get_recency_weights(self, queries: QueryBlock, half_life: int) -> csr_array:
        """Return the links of `queries`, each with the sum of its events' 0.5^(age / `half_life`).

        An event's age is the number of later events of its query.
        """

        def build_weights() -> csr_array:
            histories = self.get_histories(queries)
            offsets, targets = histories.offsets, histories.fields["target"]
            ages = np.repeat(offsets[1:] - 1, np.diff(offsets)) - np.arange(len(targets))
            arrays = 0.5 ** np.minimum(ages / half_life, 30), targets.copy(), offsets.copy()
            weights = csr_array(arrays, (len(histories.offsets) - 1, self._target_count))
            weights.sum_duplicates()
            return queries.sum_node_rows(weights, self._training.step)

        return queries.get_or_build(("recency", half_life), build_weights)

    def _read_histories(self, queries: QueryBlock) -> RowsByQuery:
        nodes, histories = queries.nodes, self._histories.take_queries(queries.nodes)
        if self._training.task.allow_repeats:
            return self._read_events(nodes)
        has_new_links = count_row_entries(queries.get_node_links()) > np.diff(histories.offsets)
        if not has_new_links.any():
            return histories
        both = histories.append_queries(_drop_repeats(self._read_events(nodes)))
        return both.take_queries(np.arange(len(nodes)) + len(nodes) * has_new_links)

    def _read_events(self, nodes: Array) -> RowsByQuery:
        history = self._training.get_query_history(nodes)
        times = {} if history.times is None else {"time": history.times}
        return RowsByQuery(history.offsets, {"target": history.targets} | times)


def _sort_links_by_query(training: Training) -> RowsByQuery:
    """Return the task's links as histories, in the order of their positions or else their times."""
    relation = training.network.relations[training.task.relation]
    queries, targets = training.network.get_pairs(training.step)
    order_keys = relation.times if relation.positions is None else relation.positions
    assert order_keys is not None
    order = np.lexsort((_hash_pairs(queries, targets), order_keys, queries))
    times = {} if relation.times is None else {"time": relation.times}
    offsets = _count_offsets(queries, training.links.shape[0])
    return RowsByQuery(offsets, take_rows({"target": targets} | times, order))


def _drop_repeats(histories: RowsByQuery) -> RowsByQuery:
    """Keep only the first event of each target in each of `histories`."""
    owners = _get_row_owners(histories)
    pair_keys = encode_pairs(owners, histories.fields["target"])
    first_events = np.sort(np.unique(pair_keys, return_index=True)[1])
    offsets = np.searchsorted(first_events, histories.offsets)
    return RowsByQuery(offsets, take_rows(histories.fields, first_events))


def _get_row_owners(histories: RowsByQuery) -> Array:
    """Return for each event of `histories` the index of its history."""
    return np.repeat(np.arange(len(histories.offsets) - 1), np.diff(histories.offsets))


def _hash_pairs(first: Array, second: Array) -> Array:
    """Return keys that break ties, since the order of ids could carry information."""
    return np.asarray(encode_pairs(first, second).astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15))


def _count_offsets(nodes: Array, node_count: int) -> Array:
    """Return the start offset of each node in the sorted `nodes`, and the total."""
    return np.append(0, np.bincount(nodes, minlength=node_count).cumsum())


def _group_events(nodes: Array, node_count: int) -> tuple[Array, Array]:
    """Return each node's start offset, and the events sorted by their `nodes`, then by time."""
    return _count_offsets(nodes, node_count), np.argsort(nodes, kind="stable")
