"""The `where` key, which filters rows by the value of a column."""

from collections.abc import Sequence

import numpy as np

from hinexp.graph.matrices import Array
from hinexp.graph.nodes import normalise_number, normalise_text
from hinexp.loader.numbers import read_numbers
from hinexp.loader.table import ColumnKey, Table, are_positional
from hinexp.loader.texts import factorize_cells, find_null_markers, match_cells
from hinexp.settings.source import Column, Condition, Source
from hinexp.support.errors import UserError


def add_condition_columns(column_keys: Sequence[ColumnKey], source: Source) -> list[ColumnKey]:
    """Return `column_keys`, followed by the columns that `source.where` tests."""
    return [
        *column_keys,
        *(_resolve_column_key(key, are_positional(column_keys)) for key in source.where),
    ]


def filter_rows(table: Table, source: Source) -> Table:
    """Return the rows of `table` that satisfy `source.where`. An empty result is an error."""
    is_positional = are_positional(list(table.columns))
    for key, condition in source.where.items():
        column_key = _resolve_column_key(key, is_positional)
        mask = _evaluate_condition(table, column_key, condition)
        if not mask.any():
            examples = ", ".join(
                f"'{cell}'" for cell in factorize_cells(table.columns[column_key])[1][:10]
            )
            raise UserError(
                f"{table.name}: `where` leaves no row. Column {column_key} holds {examples}."
            )
        table = table.select_rows(mask)
    return table


def _resolve_column_key(key: ColumnKey, is_positional: bool) -> ColumnKey:
    """Convert a positional `key` back to an integer, since JSON stores keys as strings."""
    return int(key) if is_positional and str(key).isdecimal() else key


def _normalise_cell(cell: bool | str) -> str:
    """Normalise `cell`, so that `1`, `1.0`, `true` and `True` are equal."""
    text = normalise_text(str(cell))
    return {"true": "1", "false": "0"}.get(text.lower()) or normalise_number(text)


def _evaluate_condition(table: Table, column_key: ColumnKey, condition: Condition) -> Array:
    """Return a boolean mask of the rows of `table` that satisfy `condition`."""
    codes, cells = factorize_cells(table.columns[column_key])
    texts = np.array([_normalise_cell(cell) for cell in cells], object)
    is_match = ~np.isin(texts, [_normalise_cell(cell) for cell in condition.none_of])
    if condition.one_of is not None:
        is_match &= np.isin(texts, [_normalise_cell(cell) for cell in condition.one_of])
    if condition.at_least is None and condition.at_most is None:
        return np.asarray(is_match[codes])
    mask = (is_match & ~match_cells(cells, {""} | find_null_markers(cells)))[codes]
    numbers = read_numbers(table, Column(column=column_key), np.flatnonzero(mask))
    if condition.at_least is not None:
        mask &= numbers >= condition.at_least
    if condition.at_most is not None:
        mask &= numbers <= condition.at_most
    return np.asarray(mask)
