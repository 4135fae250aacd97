"""The rows of a table behind a relation, and how duplicate rows merge into one pair.

A split removes rows, not only links: those that name a held-out pair, and those after a temporal
cutoff. The remaining rows are then merged again, as if the others had never been read.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from hinexp.graph.matrices import Array, compute_digest, encode_pairs

Fields = dict[str, Array]
"""Equally long arrays by name. `source` and `target` are node indices."""

Duplicates = Literal["first", "last", "count", "sum", "max"]


def take_rows(fields: Fields, selection: Array) -> Fields:
    """Index each array of `fields` by `selection`, a boolean mask or row indices."""
    return {name: array[selection] for name, array in fields.items()}


def get_pair_keys(fields: Fields) -> Array:
    """Return the `encode_pairs` key of the source and target of each row of `fields`."""
    return encode_pairs(fields["source"], fields["target"])


def find_sorted_indices(keys: Array, sorted_keys: Array) -> Array:
    """Return the index of each of `keys` in `sorted_keys`, or -1 where it is absent."""
    padded = np.append(sorted_keys, np.iinfo(np.int64).max)
    indices = np.searchsorted(padded, keys)
    return np.where(padded[indices] == keys, indices, -1)


def sort_by_pair(rows: Fields, duplicates: Duplicates) -> Fields:
    """Sort `rows` by pair. If `duplicates` needs it, then by time, or else in file order."""
    keys = get_pair_keys(rows)
    if duplicates not in ("first", "last"):
        return take_rows(rows, np.argsort(keys))
    if "position" in rows:
        return take_rows(rows, np.lexsort((rows["position"], keys)))
    if "time" in rows:
        tie_breaker = rows.get("value", rows["time"])
        return take_rows(rows, np.lexsort((tie_breaker, rows["time"], keys)))
    return take_rows(rows, np.argsort(keys, kind="stable"))


def merge_duplicates(rows: Fields, duplicates: Duplicates) -> Fields:
    """Merge sorted `rows` into distinct pairs, with the value that `duplicates` selects.

    A pair's time is its earliest or, under a threshold, the one since which it has been a link.
    """
    keys = get_pair_keys(rows)
    starts = np.flatnonzero(np.diff(keys, prepend=-(2**62)))
    counts = np.diff(starts, append=len(keys))
    constant_fields = rows.keys() & {"source", "target", "threshold"}
    pairs = {name: rows[name][starts] for name in constant_fields}
    order_fields = [name for name in ("position", "time") if name in rows]
    if order_fields and "threshold" in rows and len(starts) < len(keys):
        link_rows = _find_link_rows(rows, order_fields[0], starts, counts, duplicates)
        pairs |= {name: rows[name][link_rows] for name in order_fields}
    else:
        pairs |= {name: np.minimum.reduceat(rows[name], starts) for name in order_fields}
    if duplicates == "count":
        pairs["value"] = counts.astype(np.float64)
    elif "value" in rows:
        pairs["value"] = _merge_values(rows["value"], starts, counts, duplicates)
    return pairs


def _find_link_rows(
    rows: Fields, order_field: str, starts: Array, counts: Array, duplicates: Duplicates
) -> Array:
    """Return for each pair the row since which its merged value has reached `rows["threshold"]`.

    A pair that is rated low and later high is no link before the high rating. `starts` and
    `counts` delimit the rows of each pair. A pair that is no link gets its last row.
    """
    import pandas as pd  # slow to import, and split rules load this module with the config

    pair_indices = np.repeat(np.arange(len(starts)), counts)
    order = np.lexsort((rows[order_field], pair_indices))
    values = np.ones(len(order)) if duplicates == "count" else rows["value"][order]
    values_by_pair = pd.Series(values).groupby(pair_indices)
    if duplicates in ("count", "sum"):
        values = values_by_pair.cumsum().to_numpy()
    elif duplicates == "max":
        values = values_by_pair.cummax().to_numpy()
    elif duplicates == "first":
        values = np.repeat(values[starts], counts)
    next_row_if_below = np.where(values < rows["threshold"], np.arange(len(order)) + 1, 0)
    first_rows = np.maximum.reduceat(next_row_if_below, starts).clip(starts, starts + counts - 1)
    return np.asarray(order[first_rows])


def _merge_values(values: Array, starts: Array, counts: Array, duplicates: Duplicates) -> Array:
    if duplicates == "first":
        return values[starts]
    if duplicates == "last":
        return np.asarray(values[starts + counts - 1])
    combine = np.add if duplicates == "sum" else np.maximum
    return np.asarray(combine.reduceat(values, starts))


@dataclass(frozen=True, eq=False)
class RelationRows:
    """The unmerged rows of a relation, with the rules that merge them into links."""

    rows: Fields
    """Sorted by pair, with the lower end first if undirected. Beside `source` and `target`:

    - `value` and `time`, as read;
    - `position`, the row's index among those of its source, if the relation is ordered;
    - `partition`, an index into `partition_labels`;
    - `event`, from `assign_event_ids`;
    - `threshold`, the value that the pair needs to be a link;
    - `row`, which identifies a row of a file that another relation reads too;
    - `lookup_row`, the same for the row of a joined file;
    - `task_from` and `task_to`, the pair of the task that the row also names, or -1.
    """
    duplicates: Duplicates
    undirected: bool
    weighting: Literal["ones", "values", "log1p"]
    unselected_rows: Fields | None = None
    """The `source`, `target` and `row` of the rows that `where` left out of a shared file."""
    partition_labels: Sequence[str] | None = None
    """The distinct values of the column that a predefined split reads."""

    def select_rows(self, mask: Array) -> "RelationRows":
        """Return the rows that the boolean `mask` marks."""
        return replace(self, rows=take_rows(self.rows, mask))

    @property
    def fingerprint(self) -> str:
        arrays = [*self.rows.values(), *(self.unselected_rows or {}).values()]
        return compute_digest(self.duplicates, self.weighting, *self.rows, *arrays)
