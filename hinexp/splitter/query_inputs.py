"""What is known of a query when it is scored: its links, and its events in order.

Under `after_search: history`, a query's validation events are input to its own scores, and to
nothing else. So they are in no `Training`: they exist only while that query is being scored.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from scipy.sparse import csr_array

from hinexp.graph.events import list_events
from hinexp.graph.matrices import Array, argsort_indices, encode_pairs, has_entries
from hinexp.graph.network import Network
from hinexp.graph.records import Fields, find_sorted_indices, take_rows
from hinexp.graph.schema import Step

InputKind = Literal["links", "events"]
_FIBONACCI_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True, eq=False)
class QueryHistory:
    """The events of several queries, oldest first. `history[i]` is the i-th query's targets."""

    offsets: Array
    """Shape `(query_count + 1,)`: the i-th query has the events `offsets[i]:offsets[i + 1]`."""
    targets: Array
    """The target index of each event."""
    times: Array | None
    """The time of each event in seconds, if the relation has times."""
    values: Array | None
    """The value of each event, if the relation has values."""

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, index: int) -> Array:
        index = range(len(self))[index]
        return self.targets[self.offsets[index] : self.offsets[index + 1]]


@dataclass(frozen=True, eq=False)
class RowsByQuery:
    """A table whose rows `offsets[i]:offsets[i + 1]` belong to the i-th query."""

    offsets: Array
    fields: Fields

    def take_queries(self, indices: Array) -> "RowsByQuery":
        """Return the rows of the queries at `indices`, in that order."""
        starts = self.offsets[indices]
        counts = self.offsets[indices + 1] - starts
        offsets = np.append(0, counts.cumsum())
        rows = np.repeat(starts - offsets[:-1], counts) + np.arange(offsets[-1])
        return RowsByQuery(offsets, take_rows(self.fields, rows))

    def append_queries(self, other: "RowsByQuery") -> "RowsByQuery":
        """Return these queries followed by those of `other`."""
        offsets = np.append(self.offsets, self.offsets[-1] + other.offsets[1:])
        fields = {name: np.append(rows, other.fields[name]) for name, rows in self.fields.items()}
        return RowsByQuery(offsets, fields)


@dataclass(frozen=True, eq=False)
class QueryInputs:
    """The links and the events of the task `step` in `network`, grouped by query."""

    network: Network
    step: Step
    latest_pairs: csr_array | None = None
    """The pairs, queries × targets, whose events come last among those of equal time."""

    @property
    def has_order(self) -> bool:
        """Whether times or positions order each query's events."""
        relation = self.network.relations[self.step.relation]
        return relation.times is not None or relation.positions is not None

    def get_rows(self, kind: InputKind) -> RowsByQuery:
        """Return the `target` of each link or event, by `kind`, with its other fields."""
        return self._links if kind == "links" else self._events

    @cached_property
    def _links(self) -> RowsByQuery:
        matrix = self.network.matrix(self.step)
        return RowsByQuery(matrix.indptr, {"target": matrix.indices, "weight": matrix.data})

    @cached_property
    def _events(self) -> RowsByQuery:
        events = list_events(self.network.relations[self.step.relation])
        queries, targets = events["source"], events["target"]
        if self.step.reverse:
            queries, targets = targets, queries
        if "position" in events:
            order = np.argsort(encode_pairs(queries, events["position"]))
        elif "time" in events:
            # Ids often follow popularity or first appearance, so they must not order equal times.
            tie_break_keys = encode_pairs(queries, targets).view(np.uint64) * _FIBONACCI_MULTIPLIER
            sort_keys = [tie_break_keys, events["time"], queries]
            if self.latest_pairs is not None:
                sort_keys.insert(1, has_entries(self.latest_pairs, queries, targets))
            order = np.lexsort(sort_keys)
        else:
            order = argsort_indices(queries)
        fields = {"target": targets} | {
            name: events[name] for name in ("time", "value") if name in events
        }
        query_count = self.network.count_nodes(self.network.schema.get_node_types(self.step)[0])
        offsets = np.append(0, np.bincount(queries, minlength=query_count).cumsum())
        return RowsByQuery(offsets, take_rows(fields, order))


@dataclass(eq=False)
class InputOverride:
    """Newer inputs for the queries of one call of a scorer."""

    sorted_queries: Array
    inputs: QueryInputs
    was_read: bool = False


_active_override: ContextVar[InputOverride | None] = ContextVar("input_override", default=None)


@contextmanager
def override_query_inputs(queries: Array, inputs: QueryInputs) -> Iterator[InputOverride]:
    """Within the block and its thread, read the links and events of `queries` from `inputs`."""
    override = InputOverride(np.unique(queries), inputs)
    token = _active_override.set(override)
    try:
        yield override
    finally:
        _active_override.reset(token)


def read_query_inputs(inputs: QueryInputs, kind: InputKind, queries: Array) -> RowsByQuery:
    """Return the rows of `kind` for `queries`: from the active override, or else from `inputs`."""
    queries, override = np.asarray(queries, np.intp), _active_override.get()
    if override is None:
        return inputs.get_rows(kind).take_queries(queries)
    is_overridden = find_sorted_indices(queries, override.sorted_queries) >= 0
    override.was_read |= bool(is_overridden.any())
    rows = override.inputs.get_rows(kind).take_queries(queries[is_overridden])
    if is_overridden.all():
        return rows
    rows = rows.append_queries(inputs.get_rows(kind).take_queries(queries[~is_overridden]))
    return rows.take_queries(np.argsort(np.argsort(~is_overridden, kind="stable")))
