"""One JSON object that maps each id to its neighbours: `{"7": [2, 3], "8": []}`."""

import json
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from hinexp.loader.archives import read_text
from hinexp.loader.lists import parse_literal
from hinexp.loader.table import ColumnKeys, Table, build_frame_table
from hinexp.settings.source import Source
from hinexp.support.errors import UserError


def read_json_map(path: Path, source: Source, column_keys: ColumnKeys) -> Table:
    """Read `column_keys` of the map in `path`: 1 is the key, and 2 each id in its list."""
    mapping = parse_single_object(read_text(path, source.encoding))
    if mapping is None:
        raise UserError(
            f"{path.name} is not one valid JSON object, which `format: json_map` requires. "
            "If each line is a record, set `format: jsonl`."
        )
    return build_map_table(path.name, mapping, column_keys)


def parse_single_object(text: str) -> dict[Any, Any] | None:
    """Return the JSON object or Python dictionary that is all of `text`, or else None."""
    if not re.match(r"\s*\{", text):
        return None
    try:
        value = json.loads(text, object_pairs_hook=_merge_repeated_keys)
    except (ValueError, RecursionError):
        has_several_records = re.search(r"\}\s*\n\s*\{", text)
        value = None if has_several_records else parse_literal(text)
    return value if isinstance(value, dict) else None


def _merge_repeated_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Concatenate the lists of a repeated key, of which `json` would keep only the last."""
    merged: dict[str, Any] = {}
    for key, value in pairs:
        if isinstance(value, list) and isinstance(merged.get(key), list):
            merged[key].extend(value)
        else:
            merged[key] = value
    return merged


def is_column_oriented(mapping: Mapping[Any, Any]) -> bool:
    """Return whether `mapping` may hold columns, as `{"user": [1, 2], "item": [3, 4]}` does."""
    are_lists = all(isinstance(value, list) for value in mapping.values())
    return are_lists and len(set(map(len, mapping.values()))) == 1


def is_id_map(mapping: Mapping[Any, Any]) -> bool:
    """Return whether the keys of `mapping` can only be ids, and not the names of columns."""
    if all(re.search(r"\d", str(key)) for key in mapping):
        return True
    are_lists = all(isinstance(value, list) for value in mapping.values())
    return are_lists and not is_column_oriented(mapping)


def format_json_value(value: Any) -> str:
    """Return `value` as the text of a cell. Null is an empty cell."""
    if value is None:
        return ""
    if isinstance(value, list | tuple | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    return str(value)


def build_map_table(name: str, mapping: Mapping[Any, Any], column_keys: ColumnKeys) -> Table:
    """Build a row for each key of `mapping` and each of its ids, or one with an empty id if none.

    Args:
        name: The file's name, for messages.
        mapping: An id, a list of ids or a list of objects under each key.
        column_keys: The columns to return, of 1 (the key) and 2 (the id).
    """
    if not mapping:
        raise UserError(f"{name} has no rows.")
    keys, neighbours = [], []
    for key, value in mapping.items():
        items = list(value) if isinstance(value, list | tuple | set) else [value]
        if isinstance(value, dict) or any(isinstance(item, list | tuple) for item in items):
            raise UserError(
                f"{name}, key '{key}': expected a list of ids, not {format_json_value(value):.60}. "
                "Save nested data as a table with one link in each row."
            )
        cells = [format_json_value(item) for item in items] or [""]
        keys += [str(key)] * len(cells)
        neighbours += cells
    table = build_frame_table(
        name, pd.DataFrame({1: keys, 2: neighbours}, dtype=object), column_keys
    )
    return replace(
        table,
        describe_row=lambda row: f"key '{keys[row]}'",
        is_adjacency_list=True,
        detected_options={"format": "json_map"},
    )
