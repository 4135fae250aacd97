"""Parsing of a table into rows of two ids, with an optional value and time."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Literal

import numpy as np

from hinexp.graph.matrices import Array
from hinexp.graph.nodes import Nodes
from hinexp.graph.records import Fields
from hinexp.loader.cells import IdColumn, build_empty_id_error, read_ids
from hinexp.loader.id_mapping import map_to_node_indices
from hinexp.loader.numbers import is_missing, read_numbers
from hinexp.loader.table import JoinIndex, Table, are_positional
from hinexp.loader.time_units import TimeColumn, convert_to_seconds
from hinexp.loader.times import parse_time_column
from hinexp.settings.source import Columns

ValueKind = Literal["finite", "weights", "scores"]
"""Weights cannot be negative, and scores may be infinite."""

ID_ROLES = ("source", "target", "type", "task_from", "task_to", "partition")


@dataclass(frozen=True)
class ParsedEdges:
    """The pairs of one table, whose ids are indices into the labels of `ids`."""

    ids: Mapping[str, IdColumn]
    fields: Fields
    """One array for each key under `columns`, and `row`: the row index in the file, which is the
    same for every relation that reads the file, regardless of its `where`."""
    row_count: int
    """The number of rows in the file, including dropped ones."""
    dropped_counts: Mapping[str, int]
    """The number of rows that yield no pair, by the first reason that applies to each."""
    time_column: TimeColumn | None = None
    """The times as parsed. `add_time_fields` converts them to `fields["time"]`."""
    join: JoinIndex | None = None


def read_rows(
    table: Table, columns: Columns, *, requires_target: bool, value_kind: ValueKind = "finite"
) -> ParsedEdges:
    """Parse a table into pairs. A cell that lists several ids yields one pair for each.

    Args:
        table: The raw table.
        columns: The column of each role.
        requires_target: Whether an empty target is an error. Otherwise its row is dropped.
        value_kind: The valid range of the values.

    Returns:
        The pairs, with the counts of dropped rows.
    """
    ids = {
        role: read_ids(table, column)
        for role in ID_ROLES
        if (column := getattr(columns, role, None))
    }
    if are_positional(columns.column_keys):
        _validate_no_header_row(table, columns, ids)
    rows, dropped_counts = _select_usable_rows(
        table, columns, ids, requires_target and not table.is_adjacency_list
    )

    fields: Fields = {}
    for role, column_ids in ids.items():
        counts, labels = column_ids.expand_rows(rows)
        if (counts != 1).any():
            rows = np.repeat(rows, counts)
            fields = {name: np.repeat(array, counts) for name, array in fields.items()}
        fields[role] = labels
    if columns.value:
        fields["value"] = read_numbers(table, columns.value, rows, value_kind == "scores")[rows]
        negative_rows = rows[fields["value"] < 0]
        if value_kind == "weights" and len(negative_rows):
            column_key = columns.value.column_keys[0]
            remedy = f"To skip such rows, add where: {{{column_key}: {{at_least: 0}}}}."
            raise table.build_cell_error(
                negative_rows[0], column_key, f"a weight cannot be negative. {remedy}"
            )
    time_column = parse_time_column(table, columns.time, rows) if columns.time else None
    fields["row"] = table.get_file_rows(rows)
    return ParsedEdges(
        ids, fields, len(table) + table.filtered_row_count, dropped_counts, time_column, table.join
    )


def add_time_fields(declarations: Iterable[Sequence[ParsedEdges]]) -> None:
    """Set `fields["time"]`, in seconds, in all timed tables, with one unit inference for all.

    Args:
        declarations: The tables of each relation, and of each `times` key.
    """
    timed = [tables for tables in declarations if tables[0].time_column]
    groups = [[rows.time_column for rows in tables if rows.time_column] for tables in timed]
    for rows, seconds in zip(chain(*timed), chain(*convert_to_seconds(groups)), strict=True):
        rows.fields["time"] = seconds


def _select_usable_rows(
    table: Table, columns: Columns, ids: Mapping[str, IdColumn], requires_target: bool
) -> tuple[Array, dict[str, int]]:
    """Return the indices of the rows of `table` that yield a pair, and the dropped counts."""
    present = {role: column_ids.has_id for role, column_ids in ids.items()}
    for role in ("value", "time"):
        column = getattr(columns, role)
        if column and column.missing:
            present[role] = ~is_missing(table, column)
    usable = np.ones(len(table), bool)
    unmatched_count = int(np.count_nonzero(table.join.lookup_rows < 0)) if table.join else 0
    dropped_counts = {
        "without a match in the joined file": unmatched_count,
        "left out by where": table.filtered_row_count - unmatched_count,
    }
    for role, has_cell in present.items():
        if role in ids and (requires_target or role != "target"):
            blank_rows = ids[role].blank_rows[usable[ids[role].blank_rows]]
            if len(blank_rows):
                raise build_empty_id_error(table, getattr(columns, role), blank_rows[0])
        dropped_counts[f"without a {role}"] = int(np.count_nonzero(usable & ~has_cell))
        usable &= has_cell
    nonzero_counts = {reason: count for reason, count in dropped_counts.items() if count}
    return np.flatnonzero(usable).astype(np.int32), nonzero_counts


def _validate_no_header_row(table: Table, columns: Columns, ids: Mapping[str, IdColumn]) -> None:
    for role, column_ids in ids.items():
        has_digit = [bool(re.search(r"\d", label)) for label in column_ids.labels[:200]]
        if len(has_digit) <= 3 or has_digit[0] or not all(has_digit[1:]):
            continue
        if np.count_nonzero(column_ids.cell_indices == 0) == 1 or table.is_adjacency_list:
            raise table.build_cell_error(
                0,
                getattr(columns, role).column_keys[0],
                f"'{column_ids.labels[0]}' looks like a header or a title. Give column names "
                "instead of positions, or skip the line with `skip_rows`.",
            )


def concatenate_edges(parts: Sequence[ParsedEdges], nodes: Mapping[str, Nodes]) -> Fields:
    """Concatenate `parts`, mapping ids to indices in each role's `nodes`, or -1 if unknown."""
    mapped_parts = [
        part.fields
        | {
            role: map_to_node_indices(nodes[role], ids)[part.fields[role]]
            for role, ids in part.ids.items()
        }
        for part in parts
    ]
    return {
        name: np.concatenate([fields[name] for fields in mapped_parts]) for name in mapped_parts[0]
    }
