"""The task's links as flat arrays, which is how split rules see them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from hinexp.graph.events import assign_event_ids, list_events, list_links
from hinexp.graph.matrices import Array, build_csr, encode_pairs, replace_data
from hinexp.graph.network import Network
from hinexp.graph.records import Fields, find_sorted_indices, get_pair_keys
from hinexp.graph.relation import Relation
from hinexp.graph.schema import Step
from hinexp.settings.task import Task


@dataclass(frozen=True, eq=False)
class TaskLinks:
    """The units that a split assigns: the task's links or, if repeats count, its events.

    Every array, and every mask, has one entry for each unit, in the same order.
    """

    network: Network
    step: Step
    has_repeats: bool = False
    """Whether the units are events, so that a pair may occur several times."""

    @classmethod
    def from_task(cls, network: Network, task: Task) -> "TaskLinks":
        """Return the units of `task` in `network`. Events get ids that survive a split."""
        relation = network.relations[task.relation]
        if not task.allow_repeats or relation.records is None:
            return cls(network, task.step)
        if (with_ids := assign_event_ids(relation)) is not relation:
            network = replace(network, relations={**network.relations, task.relation: with_ids})
        return cls(network, task.step, has_repeats=True)

    def __len__(self) -> int:
        return len(self.fields["source"])

    @property
    def stored_relation(self) -> Relation:
        """The task's relation in `network`."""
        return self.network.relations[self.step.relation]

    @cached_property
    def fields(self) -> Fields:
        """The units' `source` and `target` as stored, and any `value`, `time` and `position`."""
        return (list_events if self.has_repeats else list_links)(self.stored_relation)

    @cached_property
    def relation(self) -> Relation:
        """The relation with one entry for each unit in `values`, `times` and `positions`."""
        if not self.has_repeats:
            return self.stored_relation
        fields, shape = self.fields, self.stored_relation.links.shape
        entries = build_csr(fields["source"], fields["target"], np.ones(len(self)), shape)
        return Relation(
            entries, fields.get("value"), fields.get("time"), positions=fields.get("position")
        )

    @property
    def queries(self) -> Array:
        return self.fields["target" if self.step.reverse else "source"]

    @property
    def targets(self) -> Array:
        return self.fields["source" if self.step.reverse else "target"]

    @property
    def ids(self) -> Array:
        """An ascending id for each unit, which stays when other units are removed."""
        return self._get_unit_ids(self.fields)

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of queries and of targets."""
        query_type, target_type = self.network.schema.get_node_types(self.step)
        return self.network.count_nodes(query_type), self.network.count_nodes(target_type)

    @cached_property
    def reverse_indices(self) -> Array | None:
        """In an undirected relation, the index of each link's reverse. Otherwise None."""
        if not self.network.schema.edges[self.step.relation].undirected:
            return None
        link_indices = replace_data(self.relation.links, np.arange(len(self)))
        return np.asarray(link_indices.T.tocsr().data)

    def include_reverse_links(self, mask: Array) -> Array:
        """Extend `mask` to the reverse of each marked link, if the relation is undirected."""
        return mask if self.reverse_indices is None else mask | mask[self.reverse_indices]

    def build_matrix(self, mask: Array, data: Array | None = None) -> csr_array:
        """Return the units that `mask` marks as queries × targets, filled with `data` or ones.

        Of several events of one pair, the last gives the entry.
        """
        indices = np.flatnonzero(mask)
        queries, targets = self.queries[indices], self.targets[indices]
        if self.has_repeats:
            is_last = np.diff(encode_pairs(queries, targets), append=-1) != 0
            indices, queries, targets = indices[is_last], queries[is_last], targets[is_last]
        entries = np.ones(len(indices)) if data is None else data[indices]
        return csr_array((entries, (queries, targets)), self.shape)

    def find_units(self, sorted_ids: Array) -> Array:
        """Mark the units whose id is among `sorted_ids`."""
        return np.asarray(find_sorted_indices(self.ids, sorted_ids) >= 0)

    def map_rows_to_units(self) -> Array:
        """Return for each stored row of the task the index of its unit, or -1 if it is no link."""
        assert self.stored_relation.records is not None
        return find_sorted_indices(self._get_unit_ids(self.stored_relation.records.rows), self.ids)

    def remove_units(self, mask: Array) -> Relation:
        """Return the task's relation without the units that `mask` marks."""
        if not self.has_repeats:
            return self.stored_relation.select_links(~mask)
        return self.stored_relation.select_rows(~np.append(mask, False)[self.map_rows_to_units()])

    def _get_unit_ids(self, rows: Fields) -> Array:
        return rows["event"] if self.has_repeats else get_pair_keys(rows)
