"""Replace a table of orders and a table of their items with one joined table."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from hinexp.loader.config_inference import vocabulary
from hinexp.loader.config_inference.column_profile import ColumnProfile
from hinexp.loader.config_inference.draft import ConfigDraft
from hinexp.loader.config_inference.table_profile import TableProfile
from hinexp.loader.joins import TableReader, read_joined_tables
from hinexp.loader.table import ColumnKey, normalise_column_name
from hinexp.settings.source import Join, Source
from hinexp.support.errors import UserError


def join_tables(draft: ConfigDraft, tables: Sequence[TableProfile]) -> list[TableProfile]:
    """Return `tables`, in which the only pair of orders and their items, if any, is joined.

    Only the key of a record, such as an order or a session, is certain to call for a join. A
    playlist may be the query itself. `draft` gets the questions about the join.
    """
    candidates = [
        (table, key, lookup, lookup_key)
        for lookup in tables
        if _count_columns(lookup, vocabulary.USERS) == 1
        and not _count_columns(lookup, vocabulary.ITEMS)
        for table in tables
        if _count_columns(table, vocabulary.ITEMS) and not _count_columns(table, vocabulary.USERS)
        for key in table.id_candidates
        if key.noun in vocabulary.RECORDS
        for lookup_key in lookup.id_candidates
        if lookup_key.noun == key.noun
        or (lookup_key.is_bare_id and lookup.has_word(frozenset({key.noun})))
    ]
    if len(candidates) != 1 or candidates[0][2].partitions:
        return list(tables)
    table, key, lookup, lookup_key = candidates[0]
    try:
        joined = _build_joined_table(table, key, lookup, lookup_key)
    except UserError as error:
        draft.add_question(f"Should {table} be joined with {lookup}? That failed: {error}")
        return list(tables)
    joins = [raw_table.join for raw_table in joined.raw_tables if raw_table.join]
    if unmatched_count := sum(np.count_nonzero(join.lookup_rows < 0) for join in joins):
        draft.add_question(
            f"{key} has no match in {lookup} in {unmatched_count:,} rows. May those be skipped?"
        )
    return [joined if other is table else other for other in tables if other is not lookup]


def build_join_options(
    key: ColumnProfile, lookup: TableProfile, lookup_key: ColumnProfile
) -> dict[str, Any]:
    """Return the `join` key that matches the column `key` with `lookup_key` of `lookup`."""
    options = {**lookup.source_options, "on": key.key}
    has_same_name = normalise_column_name(key.key) == normalise_column_name(lookup_key.key)
    return options if has_same_name else options | {"key": lookup_key.key}


def _count_columns(table: TableProfile, nouns: frozenset[str]) -> int:
    """Count the id columns of `table` that are named by one of `nouns`."""
    return sum(column.noun in nouns for column in table.id_candidates)


def _build_joined_table(
    table: TableProfile, key: ColumnProfile, lookup: TableProfile, lookup_key: ColumnProfile
) -> TableProfile:
    """Join `table` with `lookup` as the loader does, keeping all columns but the two keys."""
    column_keys: list[ColumnKey] = []
    for prefix, side, side_key, other in (
        ("file", table, key, lookup),
        ("join", lookup, lookup_key, table),
    ):
        other_names = set(map(normalise_column_name, other.raw_tables[0].header))
        column_keys += (
            f"{prefix}.{column.key}"
            if normalise_column_name(column.key) in other_names
            else column.key
            for column in side.columns
            if column is not side_key
        )
    options = build_join_options(key, lookup, lookup_key)
    join = Join.model_validate(options | {"key": lookup_key.key})
    raw_tables = read_joined_tables(
        Source(), join, column_keys, _create_reader(key), _create_reader(lookup_key)
    )
    reader_options = {**table.reader_options, "join": options}
    partitions = {
        name: replace(partition, reader_options=reader_options, raw_tables=[raw_table])
        for (name, partition), raw_table in zip(table.partitions.items(), raw_tables, strict=False)
    }
    return replace(
        table, reader_options=reader_options, raw_tables=raw_tables, partitions=partitions
    )


def _create_reader(column: ColumnProfile) -> TableReader:
    """Return a reader of the tables that contain `column`, which are already in memory."""
    return lambda _source, _column_keys: list(column.raw_tables)
