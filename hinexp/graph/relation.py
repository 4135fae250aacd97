"""The links of one relation."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array

from hinexp.graph.matrices import (
    Array,
    build_csr,
    compute_digest,
    get_row_indices,
    has_entries,
    keep_entries,
    remove_entries,
    replace_data,
)
from hinexp.graph.records import Fields, RelationRows, get_pair_keys, merge_duplicates, take_rows


@dataclass(frozen=True, eq=False)
class Relation:
    """The links of one relation, with their values and times."""

    links: csr_array
    """The weights, `from` nodes × `to` nodes. An undirected relation is symmetric."""
    values: Array | None = None
    """Each link's rating or count, in the order of `links.data`."""
    times: Array | None = None
    """The time at which each pair became a link, in the order of `links.data`."""
    dropped: csr_array | None = None
    """The pairs whose value is too low to be a link."""
    records: RelationRows | None = None
    """The rows behind the links. They are stored only if they repeat a pair of the task, or if a
    split may have to remove some."""
    positions: Array | None = None
    """In an ordered relation, each link's index among the events of its source. An order is no
    clock: the positions of different sources must not be compared."""

    @classmethod
    def from_records(cls, records: RelationRows, shape: tuple[int, int]) -> "Relation":
        """Merge `records` into a relation whose matrix has `shape`."""
        pairs = merge_duplicates(records.rows, records.duplicates)
        if records.undirected:
            pairs = _add_reverse_pairs(pairs)
        dropped = None
        if "threshold" in pairs:
            is_link = pairs["value"] >= pairs["threshold"]
            below_threshold = take_rows(pairs, ~is_link)
            dropped = build_csr(
                below_threshold["source"],
                below_threshold["target"],
                np.ones(len(below_threshold["value"]), bool),
                shape,
            )
            pairs = take_rows(pairs, is_link)
        if records.weighting == "ones":
            weights = np.ones(len(pairs["source"]), np.float32)
        elif records.weighting == "log1p":
            weights = np.log1p(pairs["value"]).astype(np.float32)
        else:
            weights = pairs["value"].astype(np.float32)
        links = build_csr(pairs["source"], pairs["target"], weights, shape)
        return cls(
            links, pairs.get("value"), pairs.get("time"), dropped, records, pairs.get("position")
        )

    def select_links(self, mask: Array) -> "Relation":
        """Return the relation with the links that `mask`, in the order of `links.data`, marks."""
        if mask.all():
            return self
        records = self.records
        if records is not None:
            removed = replace_data(self.links, ~mask)
            rows = records.rows
            records = records.select_rows(~has_entries(removed, rows["source"], rows["target"]))
        return Relation(
            keep_entries(self.links, mask),
            None if self.values is None else self.values[mask],
            None if self.times is None else self.times[mask],
            self.dropped,
            records,
            None if self.positions is None else self.positions[mask],
        )

    def remove_pairs(self, pairs: csr_array) -> "Relation":
        """Return the relation without any link, row or dropped pair that is an entry of `pairs`."""
        if self.records is not None:
            rows = self.records.rows
            return self.select_rows(~has_entries(pairs, rows["source"], rows["target"]))
        remaining = self.select_links(
            ~has_entries(pairs, get_row_indices(self.links), self.links.indices)
        )
        if self.dropped is None:
            return remaining
        return replace(remaining, dropped=remove_entries(self.dropped, pairs))

    def select_rows(self, mask: Array) -> "Relation":
        """Rebuild the relation from the rows of `records` that `mask` marks."""
        assert self.records is not None
        if mask.all():
            return self
        return Relation.from_records(self.records.select_rows(mask), self.links.shape)

    @property
    def fingerprint(self) -> str:
        records = self.records.fingerprint if self.records else None
        return compute_digest(
            self.links, self.values, self.times, self.dropped, records, self.positions
        )


def _add_reverse_pairs(pairs: Fields) -> Fields:
    reversed_pairs = pairs | {"source": pairs["target"], "target": pairs["source"]}
    symmetric = {name: np.concatenate([pairs[name], reversed_pairs[name]]) for name in pairs}
    return take_rows(symmetric, np.argsort(get_pair_keys(symmetric)))
