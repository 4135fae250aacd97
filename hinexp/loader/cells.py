"""Parsing of a raw column into ids. Each distinct cell is parsed once."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from decimal import Decimal

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from hinexp.graph.matrices import Array, count_row_entries
from hinexp.graph.nodes import Nodes, normalise_text
from hinexp.loader.lists import contains_lists, is_list, parse_list_items
from hinexp.loader.numbers import read_numbers
from hinexp.loader.table import Table
from hinexp.loader.texts import factorize_cells, find_first_row, find_null_markers, match_cells
from hinexp.loader.vectors import are_vectors
from hinexp.settings.source import Column
from hinexp.support.errors import UserError
from hinexp.support.escape import unescape_csv_cell

_SCIENTIFIC = re.compile(r"\d(?:[.,](\d+))?[eE]\+(\d{1,3})")


@dataclass(frozen=True)
class IdColumn:
    """A column of ids. A cell holds one, several (a list, or `flags`) or none."""

    origin: str
    labels: Sequence[str]
    cell_indices: Array
    members: csr_array
    """Boolean (distinct cell count, label count): the ids in each cell."""
    blank_rows: Array
    """The rows whose cell is empty, though `missing` does not allow that."""
    are_indices: bool = False
    """Whether the ids are row or column numbers of a matrix."""
    is_numeric: bool = False
    """Whether the table held the ids as numbers, and not as text."""
    node_index_cache: dict[Nodes, Array] = field(default_factory=dict)
    """Caches the node index of each label, for each `Nodes` that was searched."""

    def expand_rows(self, rows: Array) -> tuple[Array, Array]:
        """Return the id count of each of `rows`, and their ids as concatenated label indices."""
        cells, sizes = self.cell_indices[rows], count_row_entries(self.members)
        if (sizes == 1).all():
            return np.ones(len(rows), np.int8), self.members.indices[cells]
        row_members = self.members[cells]
        return count_row_entries(row_members), row_members.indices

    @property
    def has_id(self) -> Array:
        """A boolean mask of the rows that have an id."""
        is_filled = count_row_entries(self.members) > 0
        return (
            np.ones(len(self.cell_indices), bool)
            if is_filled.all()
            else is_filled[self.cell_indices]
        )


class _InvalidCellError(Exception):
    """Raised with the index of a cell or of an id, and a description of the problem."""


def read_ids(table: Table, column: Column) -> IdColumn:
    """Parse `column` of `table` into ids, and raise `UserError` for an invalid cell."""
    if column.flags:
        flags = [
            read_numbers(table, Column(column=column_key)) > 0
            for column_key in column.flags.values()
        ]
        members = csr_array(np.column_stack(flags))
        return IdColumn(
            table.name, list(column.flags), np.arange(len(table)), members, np.zeros(0, int)
        )
    (column_key,) = column.column_keys
    codes, cells = factorize_cells(table.columns[column_key])
    id_cell_indices = np.arange(len(cells))
    try:
        ids = cells
        lists = _parse_lists(cells, column, str(table.columns[column_key].name))
        if lists is not None:
            ids = [item.strip() for items in lists for item in items]
            id_cell_indices = np.repeat(id_cell_indices, [len(items) for items in lists])
        null_markers = ({""} | find_null_markers(ids)) - set(column.not_missing)
        missing_markers = null_markers | set(column.missing)
        if not missing_markers.isdisjoint(ids):
            id_cell_indices = id_cell_indices[~match_cells(ids, missing_markers)]
            ids = [text for text in ids if text not in missing_markers]
        ids = _normalise_ids(ids, column.offset)
    except _InvalidCellError as error:
        index, problem = error.args
        row = find_first_row(codes, np.arange(len(cells)) == id_cell_indices[index])
        raise table.build_cell_error(row, column_key, problem) from None
    id_label_indices, labels = pd.factorize(np.array(ids, object))
    entries = id_cell_indices.astype(np.int32), id_label_indices.astype(np.int32)
    members = csr_array((np.ones(len(ids), bool), entries), shape=(len(cells), len(labels)))
    is_blank = match_cells(cells, null_markers - set(column.missing))
    blank_rows = np.flatnonzero(is_blank[codes] if is_blank.any() else [])
    origin, are_indices = f"{table.name}, column {column_key}", column_key in table.index_columns
    is_numeric = _is_numeric(table.columns[column_key])
    return IdColumn(origin, labels.tolist(), codes, members, blank_rows, are_indices, is_numeric)


def _is_numeric(column: pd.Series) -> bool:
    values = column.cat.categories if isinstance(column.dtype, pd.CategoricalDtype) else column
    return pd.api.types.infer_dtype(values) in ("integer", "floating", "mixed-integer-float")


def build_empty_id_error(table: Table, column: Column, row: int) -> UserError:
    """Return the error for `row` of `table`, which has no id in `column`."""
    column_key = column.column_keys[0]
    (cell,) = factorize_cells(table.columns[column_key].iloc[[row]])[1]
    remedy = f"To skip such rows, write {{column: {column_key}, missing: ['{cell}']}}."
    if not cell:
        return table.build_cell_error(row, column_key, f"the id is empty. {remedy}")
    problem = f"'{cell}' stands for an empty cell. {remedy} If it is an id, use `not_missing`."
    return table.build_cell_error(row, column_key, problem)


def _parse_lists(cells: Sequence[str], column: Column, header: str) -> list[list[str]] | None:
    """Return the ids in each of `cells`, or None if each cell is one id."""
    if column.split is False:
        return None
    separator = column.split or (" " if header.strip().endswith(":token_seq") else None)
    if are_vectors(cells, is_split=bool(separator)):
        raise _InvalidCellError(
            next(index for index, cell in enumerate(cells) if re.search(r"\d", cell)),
            "the column holds vectors of numbers, not ids. Read it in the node type's list, with "
            "`features: {vector: COLUMN}`. If each entire cell is an id, set `split: false`.",
        )
    has_brackets = bool(column.field) or contains_lists(cells)
    if not separator and not has_brackets:
        return None
    lists: list[list[str]] = []
    for index, cell in enumerate(cells):
        if cell in column.missing:
            lists.append([])
        elif has_brackets and is_list(cell):
            try:
                lists.append(parse_list_items(cell, separator, column.field))
            except ValueError as error:
                raise _InvalidCellError(index, str(error)) from None
        elif has_brackets and cell.startswith("["):
            raise _InvalidCellError(index, "the list has no closing bracket. Complete it.")
        else:
            lists.append(cell.split(separator) if separator else [cell])
    return lists


def _normalise_ids(ids: list[str], offset: int) -> list[str]:
    """Return the canonical form of `ids`, skipping the steps that no id needs."""
    joined = "".join(ids)
    if not joined.isascii():
        ids = [normalise_text(text) or text for text in ids]
    if "'" in joined:
        ids = [unescape_csv_cell(text) for text in ids]
    if "+" in joined:
        ids = [_expand_exponent(index, text) for index, text in enumerate(ids)]
    if offset:
        ids = [_apply_offset(index, text, offset) for index, text in enumerate(ids)]
    return ids


def _expand_exponent(index: int, text: str) -> str:
    """Expand the id `text` from scientific notation, or reject it if digits were lost."""
    match = _SCIENTIFIC.fullmatch(text)
    if not match:
        return text
    decimals, exponent = len(match[1] or ""), int(match[2])
    is_round = decimals == 0 and exponent < 11  # R writes 100000 as 1e+05
    if not is_round and (decimals < exponent or exponent > 15):
        raise _InvalidCellError(
            index,
            f"the id '{text}' was rounded, as spreadsheets and floats do to long numbers, so "
            "different ids may have become one. Export the column again as text.",
        )
    number = Decimal(text.replace(",", "."))
    return str(int(number)) if number == int(number) else text


def _apply_offset(index: int, text: str, offset: int) -> str:
    if not re.fullmatch(r"-?\d{1,30}(\.0+)?", text):
        raise _InvalidCellError(index, f"`offset` needs integer ids, not '{text}'.")
    number = int(text.partition(".")[0])
    if number >= 0 > number + offset:
        raise _InvalidCellError(
            index, f"`offset` makes the id {text} negative. Does the file count from 0?"
        )
    return str(number + offset)
