"""JSON Lines: one object a line. An array of objects, or one object of lists, is read too."""

import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from hinexp.loader.archives import read_text
from hinexp.loader.lists import parse_literal
from hinexp.loader.readers.json_map import (
    build_map_table,
    format_json_value,
    is_column_oriented,
    is_id_map,
    parse_single_object,
)
from hinexp.loader.table import (
    ColumnKeys,
    MissingColumnError,
    Table,
    are_positional,
    build_frame_table,
    locate_columns,
    normalise_column_name,
    validate_column_count,
)
from hinexp.settings.source import Source
from hinexp.support.errors import UserError


def is_json(text: str) -> bool:
    """Return whether `text` starts with a JSON object, or an array of objects."""
    return bool(re.match(r"""\s*(\[\s*)?\{\s*(["'])[^"'\n]*\2\s*:""", text))


def read_json_lines(path: Path, source: Source, column_keys: ColumnKeys) -> Table:
    """Read the keys `column_keys` of the records in `path`.

    A nested key is the column `outer.inner`. An absent key is an empty cell.
    """
    text = read_text(path, source.encoding)
    single_object = parse_single_object(text)
    if single_object and (table := _read_single_object(path.name, single_object, column_keys)):
        return table
    is_array = bool(re.match(r"\s*\[", text))
    records = _parse_array(path.name, text) if is_array else _parse_lines(text)
    record_numbers = []
    cells: dict[str, dict[int, Any]] = {}
    for row, (number, record) in enumerate(records):
        if not isinstance(record, dict):
            raise UserError(
                f"{path.name}, {'item' if is_array else 'line'} {number} is not a JSON object. "
                "Give each object one line, or set `format: delimited` if this is a table."
            )
        record_numbers.append(number)
        for key, value in _flatten_record(record):
            if key not in cells:
                validate_column_count(path.name, len(cells) + 1)
                cells[key] = {}
            cells[key][row] = value
    if not cells:
        raise UserError(f"{path.name} has no rows.")
    header = list(cells)
    columns = {}
    for column_key, index in locate_columns(path.name, header, column_keys or header).items():
        values_by_row = cells[header[index]]
        texts = [format_json_value(values_by_row.get(row)) for row in range(len(record_numbers))]
        columns[column_key] = pd.Series(texts, dtype=object, name=header[index])
    return Table(
        path.name,
        columns,
        lambda row: f"{'item' if is_array else 'line'} {record_numbers[row]}",
        header=header,
    )


def _read_single_object(
    name: str, mapping: Mapping[Any, Any], column_keys: ColumnKeys
) -> Table | None:
    """Read a file of one object as an id map or as columns. Return None if it is one record."""
    has_positions = column_keys is not None and are_positional(column_keys)
    if is_id_map(mapping) and (column_keys is None or has_positions):
        return build_map_table(name, mapping, column_keys)
    remedy = "If it maps each id to a list of ids, set `format: json_map`, with columns 1 and 2."
    if has_positions:
        raise UserError(f"{name} is one JSON object. {remedy} Otherwise name its columns.")
    keys = {normalise_column_name(key) for key, _ in _flatten_record(mapping)}
    are_lists = all(isinstance(value, list) for value in mapping.values())
    if (are_lists or is_id_map(mapping)) and keys.isdisjoint(
        map(normalise_column_name, column_keys or keys)
    ):
        missing_key = next(iter(column_keys or ()))
        raise MissingColumnError(
            f"{name} is one JSON object without the key '{missing_key}'. {remedy}"
        )
    if not are_lists:
        return None
    if not is_column_oriented(mapping):
        raise UserError(f"{name} is one JSON object of lists that differ in length. {remedy}")
    validate_column_count(name, len(mapping))
    columns = {str(key): list(map(format_json_value, values)) for key, values in mapping.items()}
    return build_frame_table(name, pd.DataFrame(columns, dtype=object), column_keys)


def _parse_lines(text: str) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip():
            yield number, parse_literal(line)


def _parse_array(name: str, text: str) -> Iterator[tuple[int, Any]]:
    try:
        return enumerate(json.loads(text), 1)
    except (ValueError, RecursionError) as error:
        raise UserError(f"{name} is neither JSON Lines nor one JSON array: {error}.") from None


def _flatten_record(record: Mapping[Any, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _flatten_record(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value
