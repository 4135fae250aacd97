"""Reading of the files that a relation, a node list or a mapping declares."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from hinexp.loader.cells import IdColumn, build_empty_id_error, read_ids
from hinexp.loader.rows import ParsedEdges, ValueKind, read_rows
from hinexp.loader.store import TableStore
from hinexp.loader.table import Table
from hinexp.loader.texts import factorize_cells
from hinexp.settings.nodes import NodeType
from hinexp.settings.source import Columns, Source


class NodeList(NamedTuple):
    ids: IdColumn
    names: Mapping[int, str]
    """The name to display, by the index of an id among `ids.labels`."""
    row_counts: Counter[str]
    """The number of rows, and of those that yield no node, by reason."""
    table: Table
    """The raw columns, with those of the features."""


def read_pairs(
    store: TableStore,
    source: Source,
    columns: Columns,
    requires_target: bool = False,
    weighted: bool = False,
) -> list[ParsedEdges]:
    """Read the pairs of each file and sheet of a declaration.

    Args:
        store: The source of the tables.
        source: The files and their format keys.
        columns: The column of each role.
        requires_target: Whether an empty target is an error.
        weighted: Whether the values are weights, which cannot be negative.

    Returns:
        One `ParsedEdges` per table.
    """
    value_kind: ValueKind = "weights" if weighted else "finite"
    tables = store.read_tables(source, columns.column_keys)
    return [
        read_rows(table, columns, requires_target=requires_target, value_kind=value_kind)
        for table in tables
    ]


def count_rows(tables: Sequence[ParsedEdges]) -> Counter[str]:
    """Count the rows of `tables`, and those that yield no pair, by reason."""
    row_counts = Counter({"rows": sum(rows.row_count for rows in tables)})
    for rows in tables:
        row_counts.update(rows.dropped_counts)
    return row_counts


def read_node_lists(store: TableStore, node_type: NodeType) -> list[NodeList]:
    """Read the ids, display names and raw features from each file of `node_type`, if it has any."""
    columns, features = node_type.columns, node_type.features
    if not columns:
        return []
    column_keys = columns.column_keys + (features.column_keys if features else [])
    lists = []
    for table in store.read_tables(node_type, column_keys):
        ids, names = read_ids(table, columns.id), {}
        if len(ids.blank_rows):
            raise build_empty_id_error(table, columns.id, ids.blank_rows[0])
        if columns.name:
            codes, cells = factorize_cells(table.columns[columns.name.column_keys[0]])
            counts, labels = ids.expand_rows(np.arange(len(table)))
            display_names = (cells[code] for code in np.repeat(codes, counts))
            names = dict(zip(labels.tolist(), display_names, strict=True))
        row_counts = Counter(
            {
                "rows": len(table) + table.filtered_row_count,
                "left out by where": table.filtered_row_count,
            }
        )
        row_counts["without an id"] = int(np.count_nonzero(~ids.has_id))
        lists.append(NodeList(ids, names, row_counts, table))
    return lists
