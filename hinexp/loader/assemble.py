"""Assembly of a network from a schema's tables, with counts of dropped and merged rows."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from hinexp.graph.network import Network
from hinexp.graph.nodes import Nodes
from hinexp.graph.records import Fields, get_pair_keys
from hinexp.graph.schema import Edge, Schema
from hinexp.loader.filters import apply_filters
from hinexp.loader.links import build_relation
from hinexp.loader.node_types import NodeTypes, collect_node_types
from hinexp.loader.partitions import PartitionedColumns, collect_partition_labels
from hinexp.loader.rows import ParsedEdges, add_time_fields, concatenate_edges
from hinexp.loader.shared_rows import SharedTables
from hinexp.loader.sources import count_rows, read_pairs
from hinexp.loader.store import TableStore
from hinexp.loader.triples import build_graph, collect_link_types, describe_similar_types
from hinexp.settings.base import prefix_config_errors
from hinexp.settings.data import RelationSettings, SchemaSettings
from hinexp.support.errors import UserError
from hinexp.support.timing import log_stage


@dataclass(frozen=True)
class LoadedNetwork:
    network: Network
    schema_settings: SchemaSettings
    load_statistics: Mapping[str, Any]
    """Counts of what was read, merged and dropped."""
    notes: Sequence[str]
    store: TableStore
    """The source of the tables."""


@log_stage("load the network")
def assemble_network(
    schema: SchemaSettings,
    store: TableStore,
    task_relation: str | None = None,
    partition_column: int | str | None = None,
) -> LoadedNetwork:
    """Read every declared file, build the relations, and apply the k-core filters.

    Args:
        schema: The declared node types, relations and filters.
        store: The source of the tables.
        task_relation: The name of the task's relation, or None if there is no task yet.
        partition_column: The column of the task's table that holds a predefined split.

    Returns:
        The network, with its load statistics and notes.
    """
    task_types = _get_task_node_types(schema, task_relation)
    tables, time_tables = {}, {}
    for name, relation in schema.relations.items():
        with prefix_config_errors("schema", "relations", name):
            if relation.resolved_columns.task_from and not task_types:
                raise UserError("task_from and task_to need a task.")
            is_task = name == task_relation
            relation_store = store.relabel_frames(name)
            columns = relation.resolved_columns
            if is_task and partition_column is not None:
                columns = PartitionedColumns.from_columns(columns, partition_column)
            tables[name] = read_pairs(relation_store, relation, columns, is_task, relation.weighted)
            if relation.times:
                time_tables[name] = read_pairs(
                    relation_store, relation.times, relation.times.columns
                )
    with prefix_config_errors("schema", "relations"):
        add_time_fields([*tables.values(), *time_tables.values()])
    node_types = collect_node_types(schema, store, tables, task_types or ())
    nodes, notes = node_types.nodes, list(node_types.notes)
    shared_tables = SharedTables(store, schema, task_relation)

    edges, relations, counts_by_name, id_counts = {}, {}, {}, {}
    for name, relation in schema.relations.items():
        with prefix_config_errors("schema", "relations", name):
            nodes_by_role = _get_nodes_by_role(relation, task_types, node_types.raw_nodes)
            link_types = (
                collect_link_types(tables[name]) if relation.resolved_columns.type else None
            )
            if link_types is not None:
                nodes_by_role["type"] = link_types
                notes += describe_similar_types(name, link_types.ids)
            labels = collect_partition_labels(tables[name])
            if labels:
                nodes_by_role["partition"] = Nodes(labels)
            row_counts = counts_by_name[name] = count_rows(tables[name])
            # `pop` frees each table's cells as soon as its rows are node indices.
            rows = _concatenate_tables(tables.pop(name), relation, nodes_by_role, shared_tables)
            id_counts[name] = _count_ids(rows)
            if schema.is_knowledge_graph(name):
                parts = build_graph(
                    name, rows, link_types, schema, nodes, node_types.entities, row_counts
                )
                for part_name, edge, part in parts:
                    edges[part_name], relations[part_name] = edge, part
                continue
            timed_pairs = (
                concatenate_edges(time_tables.pop(name), nodes_by_role) if relation.times else None
            )
            shape = len(nodes[relation.source]), len(nodes[relation.target])
            edges[name] = Edge(relation.source, relation.target, relation.undirected)
            may_be_task = task_relation in (None, name)
            relations[name] = build_relation(
                rows, relation, shape, timed_pairs, row_counts, may_be_task, labels
            )

    network = Network(Schema(schema.letters, edges), nodes, relations)
    network = shared_tables.add_unselected_rows(network)
    statistics = _describe_nodes(node_types) | {
        "relations": _drop_zero_counts(counts_by_name),
        "ids": id_counts,
        "filters": [],
    }
    if schema.filters:
        with prefix_config_errors("schema", "filters"):
            network, statistics["filters"] = apply_filters(network, schema.filters, task_types)
    return LoadedNetwork(network, schema, statistics, notes, store)


def _get_task_node_types(schema: SchemaSettings, name: str | None) -> tuple[str, str] | None:
    if name is None:
        return None
    if name not in schema.relations or schema.is_knowledge_graph(name):
        raise UserError(
            f"the task {name} must be a declared relation, and no part of a knowledge graph."
        )
    return schema.relations[name].source, schema.relations[name].target


def _get_nodes_by_role(
    relation: RelationSettings, task_types: tuple[str, str] | None, nodes: Mapping[str, Nodes]
) -> dict[str, Nodes]:
    by_role = {"source": nodes[relation.source], "target": nodes[relation.target]}
    if task_types:
        by_role |= {"task_from": nodes[task_types[0]], "task_to": nodes[task_types[1]]}
    return by_role


def _concatenate_tables(
    tables: Sequence[ParsedEdges],
    relation: RelationSettings,
    nodes_by_role: Mapping[str, Nodes],
    shared_tables: SharedTables,
) -> Fields:
    """Concatenate the rows of `tables`, with row ids only if another relation reads them too."""
    rows = concatenate_edges(tables, nodes_by_role)
    del rows["row"]
    shared_rows = shared_tables.get_row_ids(relation, tables)
    if shared_rows is not None:
        rows["row"] = shared_rows
    if (lookup_rows := shared_tables.get_event_lookup_ids(relation, tables)) is not None:
        rows["lookup_row"] = lookup_rows
    return rows


def _count_ids(rows: Fields) -> dict[str, int]:
    """Count the pairs in `rows`, the distinct pairs, and the distinct known ids of each role."""
    keys = np.sort(get_pair_keys(rows))
    duplicate_count = int(np.count_nonzero(keys[1:] == keys[:-1]))
    counts = {"pairs": len(keys), "distinct_pairs": len(keys) - duplicate_count}
    for role in ("source", "target", "task_from", "task_to"):
        if role in rows:
            known = rows[role][rows[role] >= 0]
            counts[role] = int(np.count_nonzero(np.bincount(known)))
    return counts


def _drop_zero_counts(counts_by_name: Mapping[str, Counter[str]]) -> dict[str, dict[str, int]]:
    return {name: dict(+row_counts) for name, row_counts in counts_by_name.items()}


def _describe_nodes(node_types: NodeTypes) -> dict[str, Any]:
    included = {
        name: {"type": entities.item_type, "count": entities.item_count}
        for name, entities in node_types.entities.items()
    }
    return {
        "nodes_read": {name: len(nodes) for name, nodes in node_types.raw_nodes.items()},
        "merged_ids": node_types.merged_counts,
        "included": included,
        "features": node_types.feature_statistics,
        "lists": _drop_zero_counts(node_types.list_rows),
        "mappings": _drop_zero_counts(node_types.mapping_rows),
    }
