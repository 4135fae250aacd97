"""Knowledge graphs: mapping of entities to items, and conversion of triples to relations."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from hinexp.graph.matrices import Array, count_row_entries, get_row_indices
from hinexp.graph.nodes import Nodes
from hinexp.graph.records import Fields, take_rows
from hinexp.graph.relation import Relation
from hinexp.graph.schema import Edge
from hinexp.loader.links import build_relation
from hinexp.loader.rows import ParsedEdges
from hinexp.settings.data import SchemaSettings
from hinexp.support.errors import UserError
from hinexp.support.resources import require_memory

MAX_LINK_TYPES = 2000
"""A column with more distinct values is almost certainly not the relation type."""
_BYTES_PER_NODE = 4
"""The memory that a relation's CSR matrix needs per source node."""


@dataclass(frozen=True)
class Entities:
    """A node type some of whose ids are items: nodes of the type named by `includes`."""

    item_type: str
    others: Nodes
    """The entities that are not items. Only these remain nodes of this type."""
    node_mapping: csr_array
    """Boolean (entity count, `len(others)` + item count). Several items may share an entity."""

    @classmethod
    def from_mapping(cls, entities: Nodes, item_type: str, item_mapping: csr_array) -> "Entities":
        """Partition `entities` by `item_mapping`, a boolean (entity count, item count) matrix."""
        is_other = count_row_entries(item_mapping) == 0
        others = entities.select_nodes(is_other)
        rows = np.concatenate([np.flatnonzero(is_other), get_row_indices(item_mapping)])
        columns = np.concatenate([np.arange(len(others)), len(others) + item_mapping.indices])
        shape = len(entities), len(others) + item_mapping.shape[1]
        return cls(item_type, others, csr_array((np.ones(len(rows), bool), (rows, columns)), shape))

    @property
    def item_count(self) -> int:
        """The number of items that are mapped to an entity."""
        nodes = np.unique(self.node_mapping.indices)
        return len(nodes) - len(self.others)

    def map_to_nodes(self, rows: Fields, endpoint: str) -> Fields:
        """Map the field `endpoint` of `rows` from entities to nodes; add `{endpoint}_is_item`."""
        copy_count = count_row_entries(self.node_mapping)[rows[endpoint]].sum()
        require_memory(
            8 * len(rows) * copy_count, "a copy of each triple for each item of its entity"
        )
        mapping = self.node_mapping[rows[endpoint]]
        if mapping.nnz > len(rows[endpoint]):
            rows = take_rows(rows, get_row_indices(mapping))
        is_item = mapping.indices >= len(self.others)
        nodes = np.where(is_item, mapping.indices - len(self.others), mapping.indices)
        return rows | {endpoint: nodes.astype(np.int32), f"{endpoint}_is_item": is_item}


def collect_link_types(tables: Sequence[ParsedEdges]) -> Nodes:
    """Return the sorted values of the `type` column of `tables`, as `Nodes` for index lookup."""
    types = sorted(set().union(*(rows.ids["type"].labels for rows in tables)))
    if len(types) > MAX_LINK_TYPES:
        raise UserError(
            f"the type column holds {len(types):,} different values, and the limit is "
            f"{MAX_LINK_TYPES:,}. Is it the column of the tails? Leave `type` out to read the "
            "triples as one relation."
        )
    return Nodes(types)


def describe_similar_types(graph: str, types: Iterable[str]) -> list[str]:
    """Return a note for the first two `types` of `graph` that differ only in letter case.

    This is no error, because some public knowledge graphs distinguish such types.
    """
    first_by_key: dict[str, str] = {}
    for link_type in sorted(types):
        variant = first_by_key.setdefault(link_type.casefold(), link_type)
        if variant != link_type:
            return [
                f"In {graph}, the types '{variant}' and '{link_type}' differ only in letter case. "
                "They are read as two. If they are one, use one spelling in the file."
            ]
    return []


def build_graph(
    name: str,
    rows: Fields,
    types: Nodes | None,
    schema: SchemaSettings,
    nodes: Mapping[str, Nodes],
    entities: Mapping[str, Entities],
    row_counts: Counter[str],
) -> Iterator[tuple[str, Edge, Relation]]:
    """Build one relation for each link type and each pair of node types that its triples join.

    Args:
        name: The name of the declared knowledge graph.
        rows: The triples, with entity indices. `rows["type"]` indexes `types`.
        types: The link types, or None without a `type` column.
        schema: The declared node types and relations.
        nodes: The nodes of each type, without the entities that are items.
        entities: The item mapping of each node type that has `includes`.
        row_counts: Incremented for each row that yields no link, by reason.

    Returns:
        An iterator over the name, schema edge and links of each relation.
    """
    settings = schema.relations[name]
    declared_types = {"source": settings.source, "target": settings.target}
    rows["is_loop"] = (rows["source"] == rows["target"]) & (settings.source == settings.target)
    for endpoint, node_type in declared_types.items():
        if node_type in entities:
            rows = entities[node_type].map_to_nodes(rows, endpoint)
    # The self-loop of an entity that two items share must not join those two.
    rows = take_rows(rows, ~rows.pop("is_loop") | (rows["source"] == rows["target"]))
    if settings.undirected and settings.source in entities:
        rows = _orient_from_items(rows)

    parts = {}
    for row_indices in _group_rows(rows, ["type", "source_is_item", "target_is_item"]):
        first_row = take_rows(rows, row_indices[0])
        source, target = (
            entities[node_type].item_type if first_row.get(f"{endpoint}_is_item") else node_type
            for endpoint, node_type in declared_types.items()
        )
        link_type = None if types is None else types.ids[int(first_row["type"])]
        undirected = settings.copy_with_node_types(source, target).undirected
        parts[Edge(source, target, undirected, name, link_type)] = row_indices
    row_count = sum(len(nodes[edge.source]) for edge in parts)
    require_memory(_BYTES_PER_NODE * row_count, f"a graph of {len(parts):,} relations")

    for field in ("type", "source_is_item", "target_is_item"):
        rows.pop(field, None)
    part_counts = Counter(edge.type for edge in parts)
    for edge, row_indices in parts.items():
        shape = len(nodes[edge.source]), len(nodes[edge.target])
        part_settings = settings.copy_with_node_types(edge.source, edge.target)
        relation = build_relation(
            take_rows(rows, row_indices), part_settings, shape, None, row_counts
        )
        is_only_part = part_counts[edge.type] == 1
        yield edge.type_name if is_only_part else edge.get_full_name(schema.letters), edge, relation


def _orient_from_items(rows: Fields) -> Fields:
    """Make the item the source of undirected `rows`, so that both directions are one link."""
    swap = rows["target_is_item"] & ~rows["source_is_item"]
    swapped = dict(rows)
    for head, tail in (("source", "target"), ("source_is_item", "target_is_item")):
        swapped[head] = np.where(swap, rows[tail], rows[head])
        swapped[tail] = np.where(swap, rows[head], rows[tail])
    return swapped


def _group_rows(rows: Fields, fields: Sequence[str]) -> list[Array]:
    """Return the indices of each group of `rows` by `fields`. All but the first are boolean."""
    keys = np.zeros(len(rows["source"]), np.int16)  # NumPy sorts these in linear time
    for field in fields:
        keys = (2 * keys + rows.get(field, 0)).astype(np.int16)
    order = np.argsort(keys, kind="stable")
    groups = np.split(order, np.flatnonzero(np.diff(keys[order])) + 1)
    return [group for group in groups if len(group)]
