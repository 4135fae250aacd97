"""Parsing of a raw time column: dates to seconds since 1970, and numbers unconverted."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from hinexp.graph.matrices import Array
from hinexp.loader.dates import parse_dates, parse_with_candidate_formats
from hinexp.loader.numbers import factorize_required_cells, read_numbers, validate_cells
from hinexp.loader.table import Table
from hinexp.loader.texts import find_first_row
from hinexp.loader.time_units import (
    DATES,
    MAX_ABS_SECONDS,
    UNITS,
    TimeColumn,
    convert_to_seconds,
    suggest_format,
)
from hinexp.settings.source import Column
from hinexp.support.errors import UserError


def read_times(table: Table, column: Column, required_rows: Array | None = None) -> Array:
    """Return the seconds in each row of a `column` that is compared with no other.

    Rows outside `required_rows` are not parsed, and get NaN.
    """
    rows = np.arange(len(table)) if required_rows is None else required_rows
    seconds = np.full(len(table), np.nan)
    seconds[rows] = convert_to_seconds([[parse_time_column(table, column, rows)]])[0][0]
    return seconds


def parse_time_column(table: Table, column: Column, rows: Array) -> TimeColumn:
    """Parse the given `rows` of `column`, and leave the unit of numbers to `convert_to_seconds`.

    Raises:
        UserError: If a cell is not a time in the column's format.
    """
    column_key, locator = column.column_keys[0], replace(table, columns={})
    seconds = (
        None if column.format in UNITS else _cast_timestamps(table.columns[column_key], column)
    )
    if seconds is None:
        if column.format in UNITS or (not column.format and _contains_numbers(table, column, rows)):
            numbers = read_numbers(table, column, rows)[rows]
            return TimeColumn(numbers, column.format, rows, locator, column_key)
        codes, cells = factorize_required_cells(table, column_key, rows)
        seconds = _parse_date_cells(table, column, codes, cells)[codes]
    problem = f"is not a time in the column's format. {suggest_format(column_key, '%d/%m/%Y')}"
    if column.format:
        problem = f"is not a time in the declared format '{column.format}'."
    validate_cells(table, column_key, ~np.isnan(seconds), rows, problem)
    is_in_range = abs(seconds) < MAX_ABS_SECONDS
    validate_cells(table, column_key, is_in_range, rows, "looks like a placeholder, not a time.")
    return TimeColumn(seconds[rows], DATES, rows, locator, column_key)


def _cast_timestamps(raw: pd.Series, column: Column) -> Array | None:
    """Cast `raw` to seconds if it has a date type or is all ISO 8601, or else return None."""
    try:
        cells = pa.array(raw)
        is_text = pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type)
        # A failing cast is slow, so the first cell decides whether to try.
        if is_text and not column.format and re.match(r"\d{4}-\d\d-\d\d", str(cells[0])):
            has_zone = re.search(r":\d\d(\.\d+)?[-+Z]", str(cells[0]))
            cells = cells.cast(pa.timestamp("us", "UTC" if has_zone else None))
        if not pa.types.is_timestamp(cells.type) and not pa.types.is_date(cells.type):
            return None
        microseconds = cells.cast(pa.timestamp("us"), safe=False).cast(pa.int64())
    except (pa.ArrowException, IndexError, OverflowError):
        return None
    return np.asarray(microseconds, np.float64) / 1e6


def _contains_numbers(table: Table, column: Column, rows: Array) -> bool:
    sample = table.columns[column.column_keys[0]].iloc[rows[:100]].tolist()
    number = re.compile(r"-?[\d,]*\.?[\d,]*([eE][-+]?\d+)?")
    return 2 * sum(bool(number.fullmatch(str(cell).strip())) for cell in sample) > len(sample)


def _parse_date_cells(table: Table, column: Column, codes: Array, cells: list[str]) -> Array:
    """Return the seconds since 1970 of each of the distinct `cells`, or NaN."""
    column_key = column.column_keys[0]
    if column.format:
        try:
            if "%" not in column.format and column.format != "ISO8601":
                raise ValueError(f"it is none of {', '.join(UNITS)}, and has no % directive")
            if ("%p" in column.format) != bool(re.search("%-?I", column.format)):
                raise ValueError("a 12-hour clock needs both %I and %p")
            return parse_dates(cells, column.format.replace("%-", "%"))
        except (ValueError, re.error) as error:
            raise UserError(
                f"column {column_key}: the format '{column.format}' fails: {error}."
            ) from None
    is_filled = np.array([cell != "" for cell in cells], bool)
    if cells and re.match(r"\d{8}T", cells[is_filled.argmax()]):  # ISO 8601 basic format
        seconds = parse_dates(cells, "ISO8601")
        if not np.isnan(seconds[is_filled]).any():
            return seconds
    seconds_by_format = parse_with_candidate_formats(cells)
    matching = {
        date_format: parsed
        for date_format, parsed in seconds_by_format.items()
        if not np.isnan(parsed[is_filled]).any()
    }
    if not matching:  # the caller rejects the first cell that the best format fails on
        return min(seconds_by_format.values(), key=lambda parsed: int(np.isnan(parsed).sum()))
    (date_format, seconds), *others = matching.items()
    for other_format, other_seconds in others:
        differs = is_filled & (seconds != other_seconds)
        if differs.any():
            row = find_first_row(codes, differs)
            cell = cells[codes[row]]
            separator = next(iter(re.findall(r"\d([-/.])\d", cell)), " ")
            first, second = (
                date_format.replace(" ", separator),
                other_format.replace(" ", separator),
            )
            raise table.build_cell_error(
                row,
                column_key,
                f"the date in '{cell}' fits both {first} and {second}. "
                + suggest_format(column_key, first),
            )
    return seconds
