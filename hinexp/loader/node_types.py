"""Collection of the nodes of every type from relations, node lists and mapping files."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from hinexp.graph.nodes import Nodes, normalise_number
from hinexp.loader.cells import IdColumn
from hinexp.loader.features import describe_features, read_features
from hinexp.loader.id_mapping import (
    collect_nodes,
    detect_list_separator,
    find_disjoint_relations,
    has_integer_ids,
    map_to_node_indices,
)
from hinexp.loader.matrix_ids import validate_matrix_ids
from hinexp.loader.rows import ParsedEdges, concatenate_edges
from hinexp.loader.sources import NodeList, count_rows, read_node_lists, read_pairs
from hinexp.loader.store import TableStore
from hinexp.loader.triples import Entities
from hinexp.settings.base import prefix_config_errors
from hinexp.settings.data import SchemaSettings
from hinexp.support.errors import UserError

IdColumns = dict[str, list[IdColumn]]
"""The columns that hold ids of one node type, by the relation or list that they belong to."""


@dataclass
class NodeTypes:
    raw_nodes: dict[str, Nodes] = field(default_factory=dict)
    """The nodes of each type, before items are removed from a knowledge graph's entities."""
    entities: dict[str, Entities] = field(default_factory=dict)
    merged_counts: dict[str, int] = field(default_factory=dict)
    """The number of raw ids that the `ids` key merged with another."""
    list_rows: dict[str, Counter[str]] = field(default_factory=dict)
    mapping_rows: dict[str, Counter[str]] = field(default_factory=dict)
    """For each type with a mapping file, the row count and the unmatched rows by reason."""
    notes: list[str] = field(default_factory=list)

    @property
    def nodes(self) -> dict[str, Nodes]:
        """The network's nodes."""
        return self.raw_nodes | {name: entities.others for name, entities in self.entities.items()}

    @property
    def feature_statistics(self) -> dict[str, list[dict[str, Any]]]:
        """A description of each feature that was read, by node type."""
        return {
            name: describe_features(nodes.features)
            for name, nodes in self.raw_nodes.items()
            if nodes.features
        }


def canonicalise_id(label: str) -> str:
    """Return the form of `label` that is equal for all ids that some `ids` value would merge."""
    return normalise_number(label).casefold()


def collect_node_types(
    schema: SchemaSettings,
    store: TableStore,
    tables: Mapping[str, list[ParsedEdges]],
    task_types: Sequence[str],
) -> NodeTypes:
    """Collect the nodes of every type, and match knowledge graph entities to items.

    Args:
        schema: The declared node types and relations.
        store: The source of node lists and mapping files.
        tables: The parsed files of each relation.
        task_types: The task's two node types, for which disjoint ids are an error, not a note.

    Returns:
        The nodes, with load statistics and notes.
    """
    node_types = NodeTypes()
    columns = _group_id_columns(schema, tables)
    for name, settings in schema.nodes.items():
        with prefix_config_errors("schema", "nodes", name):
            lists = read_node_lists(store.relabel_frames(f"{name} nodes"), settings)
        if lists:
            node_types.list_rows[name] = sum(
                (node_list.row_counts for node_list in lists), Counter()
            )
            columns[name][f"the list of {name} nodes"] = [node_list.ids for node_list in lists]
        id_columns = _flatten_columns(columns[name])
        nodes = _add_display_names(collect_nodes(name, id_columns, settings.ids), lists)
        if store.keeps_id_types and has_integer_ids(nodes, id_columns):
            nodes = replace(nodes, has_integer_ids=True)
        if settings.features:
            with prefix_config_errors("schema", "nodes", name):
                features, notes = read_features(settings.features, lists, nodes, store.directory)
            nodes = replace(nodes, features=features)
            node_types.notes += notes
        node_types.raw_nodes[name] = nodes
        if settings.ids in ("ignore_case", "numbers"):
            raw_ids = set().union(*(ids.labels for ids in id_columns))
            node_types.merged_counts[name] = len(raw_ids) - len(nodes)
        node_types.notes += _suggest_list_separators(id_columns) + validate_matrix_ids(
            name, nodes, id_columns
        )
        if problem := _describe_disjoint_ids(name, nodes, columns[name]):
            if name in task_types:
                raise UserError(problem)
            node_types.notes.append(problem)
    for name, settings in schema.nodes.items():
        if settings.includes:
            with prefix_config_errors("schema", "nodes", name, "includes"):
                node_types.entities[name] = _match_entities_to_items(
                    name, schema, store, columns, node_types
                )
    return node_types


def _group_id_columns(
    schema: SchemaSettings, tables: Mapping[str, list[ParsedEdges]]
) -> dict[str, IdColumns]:
    columns: dict[str, IdColumns] = {name: {} for name in schema.nodes}
    for name, relation in schema.relations.items():
        for role, node_type in (("source", relation.source), ("target", relation.target)):
            columns[node_type].setdefault(name, []).extend(rows.ids[role] for rows in tables[name])
    return columns


def _flatten_columns(columns: IdColumns) -> list[IdColumn]:
    return [ids for group in columns.values() for ids in group]


def _match_entities_to_items(
    name: str,
    schema: SchemaSettings,
    store: TableStore,
    columns: Mapping[str, IdColumns],
    node_types: NodeTypes,
) -> Entities:
    """Match the entities of type `name` to existing items. A knowledge graph adds no item."""
    includes = schema.nodes[name].includes
    assert includes is not None
    items, entities = node_types.raw_nodes[includes.type], node_types.raw_nodes[name]

    def validate_no_near_duplicates(node_type: str, extra_columns: list[IdColumn]) -> None:
        """Reject ids in `extra_columns` that would silently mismatch, as `17.0` and `17`."""
        if schema.nodes[node_type].ids is not None:
            return
        known = set(map(canonicalise_id, node_types.raw_nodes[node_type].ids))
        similar_columns = [
            replace(ids, labels=[label for label in ids.labels if canonicalise_id(label) in known])
            for ids in extra_columns
        ]
        collect_nodes(node_type, _flatten_columns(columns[node_type]) + similar_columns, None)

    if includes.columns:
        tables = read_pairs(store.relabel_frames(f"{name} mapping"), includes, includes.columns)
        validate_no_near_duplicates(includes.type, [rows.ids["source"] for rows in tables])
        validate_no_near_duplicates(name, [rows.ids["target"] for rows in tables])
        pairs = concatenate_edges(tables, {"source": items, "target": entities})
        item, entity = pairs["source"], pairs["target"]
        row_counts = node_types.mapping_rows[name] = count_rows(tables)
        row_counts[f"whose {includes.type} is in no other file"] = int((item < 0).sum())
        row_counts[f"whose {name} has no link"] = int(((item >= 0) & (entity < 0)).sum())
        remedy = f"Its `from` column holds {includes.type} ids, and its `to` column {name} ids."
    else:
        validate_no_near_duplicates(includes.type, _flatten_columns(columns[name]))
        item, entity = np.array(items.find_indices(entities.ids), int), np.arange(len(entities))
        remedy = "If a file says which is which, give it here with `type`, `file` and `columns`."
    matched = (item >= 0) & (entity >= 0)
    if not matched.any():
        raise UserError(f"no {name} is one of the {includes.type} nodes. {remedy}")
    entries = np.ones(matched.sum(), bool), (entity[matched], item[matched])
    return Entities.from_mapping(
        entities, includes.type, csr_array(entries, (len(entities), len(items)))
    )


def _add_display_names(nodes: Nodes, lists: Sequence[NodeList]) -> Nodes:
    names = [""] * len(nodes)
    for node_list in lists:
        node_indices = nodes.find_indices(node_list.ids.labels)
        for label, name in node_list.names.items():
            names[node_indices[label]] = name
    return replace(nodes, names=names) if any(names) else nodes


def _suggest_list_separators(columns: Sequence[IdColumn]) -> list[str]:
    hints = []
    for ids in columns:
        if separator := detect_list_separator(ids.labels):
            example = next(label for label in ids.labels if separator in label)
            hints.append(
                f"{ids.origin} has cells such as '{example}', which are read as one id. If they "
                f'are lists, give the column as {{column: ..., split: "{separator}"}}.'
            )
    return hints


def _describe_disjoint_ids(node_type: str, nodes: Nodes, columns: IdColumns) -> str | None:
    """Return a message if a relation's ids of `node_type` occur nowhere else, or else None."""
    node_masks = {name: np.zeros(len(nodes), bool) for name in columns}
    for name, group in columns.items():
        for ids in group:
            node_masks[name][map_to_node_indices(nodes, ids)] = True
    disjoint_relations = find_disjoint_relations(node_masks)
    if not disjoint_relations:
        return None
    name = disjoint_relations[-1]
    others = " or ".join(other for other in columns if other != name)
    return (
        f"no {node_type} id in {name} ({columns[name][0].origin}, such as "
        f"'{nodes.ids[int(node_masks[name].argmax())]}') occurs in {others}. "
        "Are its from and to columns swapped?"
    )
