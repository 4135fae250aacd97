"""Adjacency lists: each line holds the neighbours of one node."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from hinexp.graph.matrices import Array
from hinexp.loader.archives import read_text
from hinexp.loader.readers.header import get_head_lines
from hinexp.loader.table import ColumnKeys, Table, build_frame_table
from hinexp.settings.source import Source
from hinexp.support.errors import UserError

_ID = re.compile(r"(?=.*\d)[\w-]+")
_LEADING_PAIR = re.compile(r"^\(([\w-]+), ?([\w-]+)\)", re.MULTILINE)
"""Published lists of negatives often start each line with its test link, as in `(7,2) 3 5`."""


def read_adjacency(path: Path, source: Source, column_keys: ColumnKeys) -> Table:
    """Read `path`, with lines of `id neighbour ...`, as columns 1 (id) and 2 (neighbour)."""
    tokens, lengths = _read_tokens(path, source)
    lines = np.flatnonzero(lengths)
    node_ids = tokens.take((np.cumsum(lengths) - lengths)[lines])
    return _build_pair_table(
        path.name, node_ids, tokens, lengths[lines], lines + source.skip_rows + 1, column_keys
    )


def read_counted(path: Path, source: Source, column_keys: ColumnKeys) -> Table:
    """Read `path`, with lines of `count neighbour ...`, where 0-based line n is node n."""
    tokens, lengths = _read_tokens(path, source)
    lines = np.arange(len(lengths)) + source.skip_rows + 1
    if not lengths.all():
        raise UserError(
            f"{path.name}, line {lines[lengths.argmin()]} is blank, and lines are nodes by their "
            "position. Write 0 for a node without neighbours, or remove the line."
        )
    counts = tokens.take(np.cumsum(lengths) - lengths).to_pylist()
    for line, count, length in zip(lines, counts, lengths, strict=True):
        if count != str(length - 1):
            raise UserError(
                f"{path.name}, line {line} starts with '{count}', but {length - 1} ids follow. "
                "If each line starts with an id, set `format: adjacency`."
            )
    table = _build_pair_table(
        path.name, pa.array(np.arange(len(lines))), tokens, lengths, lines, column_keys
    )
    return replace(table, index_columns=[1])


def detect_list_format(text: str, source: Source) -> str | None:
    """Return `counted` or `adjacency` if the lines of `text` have that format, or else None."""
    separators = str.maketrans(",;", "  ")

    def split_tokens(line: str) -> list[str]:
        return line.replace(source.separator or " ", " ").translate(separators).split()

    lines = [line for line in get_head_lines(text)[source.skip_rows :] if line.strip()]
    rows = [split_tokens(line) for line in lines]
    lengths = {len(row) for row in rows}
    are_ids = all(_ID.fullmatch(token) for row in rows for token in row)
    if not are_ids or max(lengths, default=0) < 3:
        return None
    # Check every line, since a sorted table of three columns may start with many rows of 2.
    all_rows = (split_tokens(line) for line in text.rstrip().split("\n")[source.skip_rows :])
    if all(row[:1] == [str(len(row) - 1)] for row in all_rows):
        return "counted"
    # A table with empty cells has lines of differing lengths too, but as many separators in each.
    for separator in "\t,;":
        if separator in lines[0] and len({line.count(separator) for line in lines}) == 1:
            return None
    has_unique_sources = len({row[0] for row in rows if row}) == len(rows)
    return "adjacency" if has_unique_sources and len(lengths) > 1 else None


def _read_tokens(path: Path, source: Source) -> tuple[pa.Array, Array]:
    """Return all tokens of `path` in order, and the token count of each line."""
    text = read_text(path, source.encoding).rstrip()
    separator = source.separator or " "
    if _LEADING_PAIR.match(text):
        text = _LEADING_PAIR.sub(lambda pair: separator.join(pair.groups()), text)
    if not source.separator:
        text = text.replace(",", " ").replace(";", " ")
    if separator == " ":
        text = text.replace("\t", " ")
    lines = pa.array(text.split("\n")[source.skip_rows :], pa.large_string())
    if not len(lines):
        raise UserError(f"{path.name} has no rows.")
    cells = pc.split_pattern(lines, separator)
    trim_characters = " " if source.separator else " []:"  # as in `7: [2, 3]`
    if source.quoted is not False:
        trim_characters += '"'
    tokens = pc.utf8_trim(cells.flatten(), trim_characters)
    is_token = np.asarray(pc.not_equal(tokens, ""))
    token_lines = np.asarray(cells.value_parent_indices())[is_token]
    return tokens.filter(pa.array(is_token)), np.bincount(token_lines, minlength=len(lines))


def _build_pair_table(
    name: str,
    nodes: pa.Array,
    tokens: pa.Array,
    lengths: Array,
    lines: Array,
    column_keys: ColumnKeys,
) -> Table:
    """Build a row for each of `tokens` after a line's first, or one empty target if none."""
    is_first = np.zeros(len(tokens), bool)
    is_first[np.cumsum(lengths) - lengths] = True
    is_row = ~is_first | np.repeat(lengths == 1, lengths)
    row_lines = np.repeat(np.arange(len(lengths)), lengths)[is_row]
    neighbours = tokens.take(pa.array(np.flatnonzero(is_row), mask=is_first[is_row]))
    frame = pd.DataFrame(
        {
            1: pd.arrays.ArrowExtensionArray(nodes.take(row_lines)),
            2: pd.arrays.ArrowExtensionArray(neighbours),
        }
    )
    table = build_frame_table(name, frame, column_keys)
    return replace(
        table, describe_row=lambda row: f"line {lines[row_lines[row]]}", is_adjacency_list=True
    )
