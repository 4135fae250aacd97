"""The `join` key: a many-to-one join of a relation's own tables with a lookup table."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from hinexp.graph.matrices import Array
from hinexp.graph.nodes import normalise_case, normalise_number
from hinexp.loader.cells import IdColumn, read_ids
from hinexp.loader.conditions import filter_rows
from hinexp.loader.table import (
    ColumnKey,
    JoinIndex,
    MissingColumnError,
    Table,
    are_positional,
    describe_concatenated_row,
    normalise_column_name,
)
from hinexp.settings.source import Column, Join, Source
from hinexp.support.errors import UserError, build_unknown_name_error

TableReader = Callable[[Source, Sequence[ColumnKey]], list[Table]]
"""Reads some columns of each file and sheet of a source."""


def _strip_zero_decimal(key: str) -> str:
    """Return `17` for the `key` `17.0`, which pandas writes in a column with a missing value."""
    return key[:-2] if key.endswith(".0") and key[:-2].isdecimal() else key


_KEY_NORMALISERS: dict[str | None, Callable[[str], str]] = {
    None: _strip_zero_decimal,
    "exact": str,
    "numbers": normalise_number,
    "ignore_case": normalise_case,
}
"""By the value of `join.ids`."""


def read_joined_tables(
    source: Source,
    join: Join,
    column_keys: Sequence[ColumnKey],
    read_own: TableReader,
    read_lookup: TableReader,
) -> list[Table]:
    """Read the tables of `source`, each joined with the lookup table and filtered by `where`.

    Args:
        source: The relation's own files, with its `where`.
        join: The lookup table's files, and the key columns.
        column_keys: The names of the columns to read, from either side.
        read_own: Reads the tables of `source`.
        read_lookup: Reads the tables of `join`.

    Returns:
        One table for each file and sheet of `source`, in its row order, without unmatched rows.

    Raises:
        UserError: If a column is unknown or ambiguous, a lookup key repeats, or no row matches.
    """
    if are_positional(column_keys):
        raise UserError("`join` needs files with a header. Give column names, not positions.")
    unfiltered = source.model_copy(update={"where": {}})
    own_names, lookup_names = _assign_columns(
        [*column_keys, *source.where],
        join,
        _read_header(read_own, unfiltered, join.on),
        _read_header(read_lookup, join, join.lookup_column),
    )
    lookup = _LookupTable(read_lookup(join, [join.lookup_column, *lookup_names.values()]), join)
    return [
        filter_rows(lookup.join_table(table, own_names, lookup_names), source)
        for table in read_own(unfiltered, [join.on, *own_names.values()])
    ]


def _read_header(read: TableReader, source: Source, key_column: str) -> Table:
    """Return the first table of `source` without its cells. `key_column` locates the header."""
    first_file = source.model_copy(update={"file": source.file[:1]})
    return replace(read(first_file, [key_column])[0], columns={})


def _assign_columns(
    column_keys: Sequence[ColumnKey], join: Join, own: Table, lookup: Table
) -> tuple[dict[ColumnKey, str], dict[ColumnKey, str]]:
    """Map each of `column_keys` to its name in the header of `own`, or else in that of `lookup`."""
    headers = {
        side: set(map(normalise_column_name, table.header))
        for side, table in (("file", own), ("join", lookup))
    }
    key_names = {normalise_column_name(join.on), normalise_column_name(join.lookup_column)}
    names_by_side: dict[str, dict[ColumnKey, str]] = {"file": {}, "join": {}}
    for column_key in column_keys:
        name = str(column_key)
        sides = [side for side in headers if normalise_column_name(name) in headers[side]]
        prefix, _, unqualified_name = name.partition(".")
        if not sides and prefix in headers:
            name, sides = unqualified_name, [prefix]
        if not sides:
            header = dict.fromkeys(cell.strip() for cell in (*own.header, *lookup.header))
            error = build_unknown_name_error("column", name, header)
            raise MissingColumnError(f"{own.name} and {lookup.name}: {error}")
        if len(sides) > 1 and key_names != {normalise_column_name(name)}:
            raise UserError(
                f"both {own.name} and {lookup.name} have a column '{name}'. Write `file.{name}` "
                f"for the first, or `join.{name}` for the second."
            )
        names_by_side[sides[0]][column_key] = name
    return names_by_side["file"], names_by_side["join"]


def _read_keys(table: Table, column_name: str) -> tuple[IdColumn, Array]:
    """Return the keys in `column_name` of `table`, and each row's label index, or -1 if empty."""
    keys = read_ids(table, Column(column=column_name, split=False))
    label_indices = np.full(len(table), -1, np.int32)
    rows = np.flatnonzero(keys.has_id)
    label_indices[rows] = keys.expand_rows(rows)[1]
    return keys, label_indices


class _LookupTable:
    """The concatenated tables of a `join`, indexed by their unique key."""

    def __init__(self, tables: Sequence[Table], join: Join) -> None:
        self._tables, self._join = tables, join
        self._name = tables[0].name + (", ..." if len(tables) > 1 else "")
        self._normalise_key = _KEY_NORMALISERS[join.ids]
        self._starts = np.cumsum([0, *map(len, tables)])[:-1]
        keys, rows = [], []
        for start, table in zip(self._starts, tables, strict=True):
            column, label_indices = _read_keys(table, join.lookup_column)
            labels = np.array(list(map(self._normalise_key, column.labels)), object)
            keys.append(labels[label_indices[label_indices >= 0]])
            rows.append(start + np.flatnonzero(label_indices >= 0))
        self._keys = pd.Index(np.concatenate(keys), dtype=object)
        self._rows = np.concatenate(rows).astype(np.int32)
        self._validate_unique_keys()

    def join_table(
        self,
        table: Table,
        own_names: Mapping[ColumnKey, str],
        lookup_names: Mapping[ColumnKey, str],
    ) -> Table:
        """Return the matched rows of `table`, with the columns `own_names` and `lookup_names`."""
        lookup_rows = self._find_rows(table)
        is_matched = lookup_rows >= 0
        matched = table if is_matched.all() else table.select_rows(is_matched)
        columns = {key: matched.columns[name] for key, name in own_names.items()}
        for key, name in lookup_names.items():
            cells = pd.concat([part.columns[name] for part in self._tables], ignore_index=True)
            columns[key] = cells.take(lookup_rows[is_matched])
        locators = [replace(part, columns={}) for part in self._tables]
        return replace(
            matched,
            name=f"{table.name} joined with {self._name}",
            columns={key: cells.reset_index(drop=True) for key, cells in columns.items()},
            has_semicolons=any(part.has_semicolons for part in (table, *self._tables)),
            join=JoinIndex(table.name, locators, self._starts, lookup_rows, set(lookup_names)),
        )

    def _find_rows(self, table: Table) -> Array:
        """Return the lookup row of each row of `table`, or -1 if it has none."""
        column, label_indices = _read_keys(table, self._join.on)
        labels = pd.Index(list(map(self._normalise_key, column.labels)), dtype=object)
        key_indices = self._keys.get_indexer(labels)
        if self._join.ids is None and (key_indices < 0).any():
            self._validate_no_near_matches(table, labels[key_indices < 0])
        if len(table) and (key_indices < 0).all():
            raise UserError(
                f"no key in {column.origin} (such as {list(labels[:3])}) occurs in {self._name}, "
                f"column {self._join.lookup_column} (such as {list(self._keys[:3])}). "
                "Check `join.on` and `join.key`."
            )
        rows_by_label = np.append(self._rows, np.int32(-1))[key_indices]
        return np.asarray(np.append(rows_by_label, np.int32(-1))[label_indices])

    def _validate_no_near_matches(self, table: Table, unmatched_keys: pd.Index) -> None:
        """Reject `unmatched_keys` of `table` that another value of `join.ids` would match."""
        for matching in ("numbers", "ignore_case"):
            normalise = _KEY_NORMALISERS[matching]
            unmatched_by_form = {normalise(key): key for key in unmatched_keys}
            for key in self._keys:
                if variant := unmatched_by_form.get(normalise(key)):
                    raise UserError(
                        f"the keys '{variant}' ({table.name}) and '{key}' ({self._name}) differ "
                        f"only in spelling. Under `join`, set `ids: {matching}` to match such "
                        "keys, or `ids: exact` to leave them unmatched."
                    )

    def _validate_unique_keys(self) -> None:
        if self._keys.is_unique:
            return
        key = self._keys[self._keys.duplicated()][0]
        first, second = (
            describe_concatenated_row(self._tables, self._starts, row)
            for row in self._rows[self._keys == key][:2]
        )
        raise UserError(
            f"{second}, column {self._join.lookup_column}: the key '{key}' is also in {first}. "
            "A join needs one row for each key in `join.file`. Swap `file` and `join.file`, or "
            "remove the duplicate row."
        )
