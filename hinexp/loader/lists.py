"""Parsing of cells that contain a list in JSON, Python, NumPy or PostgreSQL notation."""

import ast
import json
import re
import warnings
from collections.abc import Iterator, Sequence
from typing import Any

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_PARSE_ERRORS = (ValueError, SyntaxError, TypeError, RecursionError, MemoryError)


def parse_literal(text: str) -> Any:
    """Parse `text` as a JSON or Python literal, or return None. No code is executed."""
    try:
        return json.loads(text)
    except _PARSE_ERRORS:
        pass
    try:
        with warnings.catch_warnings(action="ignore"):  # about escapes that Python does not know
            return ast.literal_eval(text.strip())
    except _PARSE_ERRORS:
        return None


def is_list(cell: str) -> bool:
    """Return whether `cell` is enclosed in the brackets of a list, a set or a tuple."""
    brackets = cell[:1] + cell[-1:]
    return brackets in ("[]", "{}") or (brackets == "()" and cell[1] in "'\")")


def contains_lists(cells: Sequence[str]) -> bool:
    """Return whether the distinct `cells` are lists, and not ids like `[deleted]` or `{GUID}`."""
    sample = [cell for cell in cells[:2000] if cell]
    lists = [cell for cell in sample if is_list(cell)]
    if any(re.match(r""".\s*(["'{]|.$)""", cell) for cell in lists) and 10 * len(lists) > len(
        sample
    ):
        return True
    return 2 * len(lists) > len(sample) and any(
        re.search(r"[,|;]|^\[[\d\s]*\]$", cell) for cell in lists
    )


def parse_list_items(cell: str, separator: str | None, field: str | None) -> list[str]:
    """Return the ids in a list.

    Args:
        cell: The list, with its brackets.
        separator: The separator between items, or None to detect commas or spaces.
        field: The key of the id, if the items are objects.

    Raises:
        ValueError: If the list is malformed or truncated, or if its objects lack `field`.
    """
    content = cell[1:-1].strip()
    is_nested = content.startswith(("{", "[", "(")) or re.match(rf"(?:{_QUOTED})\s*:", content)
    if is_nested or (field and content):
        value = parse_literal(cell)
        if value is None:
            raise ValueError("the cell is neither JSON nor a Python value. Correct it.")
        return list(_iterate_leaves(value, field))
    # Not by `parse_literal`: Python would join NumPy's ['a' 'b'] into one string.
    if re.search(r"(^|[,\s])\.\.\.([,\s]|$)", re.sub(_QUOTED, "x", content)):
        raise ValueError("the list was truncated with '...' when it was saved. Save it as JSON.")
    if not separator or separator == ",":
        separator = "," if "," in content or re.search(r"[^\d\s.]", content) else " "
    delimiter = re.escape(separator)
    items = re.findall(
        rf"\s*(?:({_QUOTED})|((?:(?!{delimiter}).)+))(?:\s*{delimiter})?", content, re.DOTALL
    )
    return [
        _unquote_item(quoted) if quoted else _parse_unquoted_item(unquoted.strip())
        for quoted, unquoted in items
    ]


def _unquote_item(quoted: str) -> str:
    return str(parse_literal(quoted) or quoted[1:-1]) if "\\" in quoted else quoted[1:-1]


def _parse_unquoted_item(item: str) -> str:
    if item in ("None", "null"):
        return ""
    wrapped = re.fullmatch(r"""np\.\w+\(['"]?(.*?)['"]?\)|u['"](.*)['"]""", item)
    return (wrapped[1] or wrapped[2] or "") if wrapped else item


def _iterate_leaves(value: Any, field: str | None) -> Iterator[str]:
    if isinstance(value, dict):
        if field not in value:
            keys = ", ".join(map(str, value))
            raise ValueError(f"the cell holds objects. Set `field` to one of their keys: {keys}.")
        yield from _iterate_leaves(value[field], None)
    elif isinstance(value, list | tuple | set):
        for item in value:
            yield from _iterate_leaves(item, field)
    elif value is not None:
        yield str(value)
