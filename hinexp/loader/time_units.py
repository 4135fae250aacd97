"""Conversion of numeric times to seconds, with one unit inference for all compared columns."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hinexp.graph.matrices import Array
from hinexp.loader.dates import parse_dates
from hinexp.loader.table import ColumnKey, Table
from hinexp.support.errors import UserError

TICKS_PER_SECOND = {"seconds": 1, "milliseconds": 1e3, "microseconds": 1e6, "nanoseconds": 1e9}
SPREADSHEET_DAYS = "spreadsheet_days"
UNITS = (*TICKS_PER_SECOND, SPREADSHEET_DAYS)
DATES = "dates"
"""The unit of a column that was parsed from dates, and already holds seconds since 1970."""

MAX_ABS_SECONDS = 9.2e9
"""From 1678 to 2261. A date outside, such as 9999-12-31, is a placeholder."""
_RECENT_SECONDS = (3e8, 4e9)
"""From 1979 to 2096. A number that is in this range in some unit is assumed to have that unit."""
_RECENT_SPREADSHEET_DAYS = (30_000, 60_000)
"""From 1982 to 2064."""
_SPREADSHEET_DAY_OF_1970 = 25_569
_MAX_ORDINAL = 1e6
"""Numbers below this are years, positions or day numbers, and no Unix times."""
_COMPACT_FORMATS = {"%Y%m%d": 8, "%Y%m%d%H%M": 12, "%Y%m%d%H%M%S": 14}
"""The digit count of each date format that is a valid number too."""
_SAMPLE_SIZE = 1000


@dataclass(frozen=True)
class TimeColumn:
    """The times of one file, before their conversion to seconds."""

    values: Array
    unit: str | None
    """One of `UNITS`, `DATES`, or None if the unit must be inferred."""
    rows: Array
    """The table row of each value."""
    table: Table
    """Locates rows for error messages. It holds no columns, so that their memory is freed."""
    column_key: ColumnKey

    def reject_values(self, is_invalid: Array, problem: str) -> None:
        """Raise a `UserError` with `problem` and the line of the first flagged value, if any."""
        if is_invalid.any():
            raise self.build_error(problem, int(is_invalid.argmax()))

    def build_error(self, problem: str, index: int = 0) -> UserError:
        """Return the error that reports `problem` for the value at `index`."""
        return self.table.build_cell_error(
            self.rows[index], self.column_key, f"{self.values[index]:.16g} {problem}"
        )

    def __str__(self) -> str:
        return f"{self.table.name}, column {self.column_key}"


def suggest_format(column_key: ColumnKey, time_format: str) -> str:
    """Return the sentence that shows how to declare `time_format` for the column `column_key`."""
    return f'Set `format`, as in {{column: {column_key}, format: "{time_format}"}}.'


def convert_to_seconds(groups: Sequence[Sequence[TimeColumn]]) -> list[list[Array]]:
    """Convert time columns that are compared with each other to seconds since 1970.

    All columns without a declared unit get the same unit. Small numbers, such as years or
    positions, keep their order.

    Args:
        groups: For each declared time column, its `TimeColumn` in each file.

    Returns:
        The seconds of each column, nested like `groups`.

    Raises:
        UserError: If a value contradicts the declared or the inferred unit.
    """
    filled_groups = [[column for column in group if len(column.values)] for group in groups]
    for group in filter(None, filled_groups):
        if group[0].unit in UNITS:
            _validate_declared_unit(group, str(group[0].unit))
        else:
            _validate_same_scale(group)
            _validate_year_is_not_last([column for column in group if not column.unit])
    unit = _infer_unit([column for group in filled_groups for column in group])
    return [
        [_convert_values(column.values, column.unit or unit) for column in group]
        for group in groups
    ]


def _convert_values(values: Array, unit: str) -> Array:
    if unit in _COMPACT_FORMATS:
        return _parse_digits(values, _COMPACT_FORMATS[unit], unit)
    if unit == SPREADSHEET_DAYS:
        return np.asarray((values - _SPREADSHEET_DAY_OF_1970) * 86400)
    return values if unit in (DATES, "seconds") else values / TICKS_PER_SECOND[unit]


def _parse_digits(values: Array, digit_count: int, date_format: str) -> Array:
    distinct_values, codes = np.unique(values, return_inverse=True)
    cells = [f"{value:0{digit_count}.0f}" for value in distinct_values]
    return np.asarray(parse_dates(cells, date_format)[codes])


def _is_recent(values: Array, unit: str) -> Array:
    earliest, latest = (TICKS_PER_SECOND[unit] * seconds for seconds in _RECENT_SECONDS)
    return np.asarray((values > earliest) & (values < latest))


def _get_coarser_units(unit: str) -> list[str]:
    ticks = TICKS_PER_SECOND.get(unit, 0)
    return [other for other, other_ticks in TICKS_PER_SECOND.items() if other_ticks < ticks]


def _infer_unit(columns: Sequence[TimeColumn]) -> str:
    """Return the one unit or compact date format of those `columns` that declare none."""
    undeclared = [column for column in columns if not column.unit]
    if not undeclared:
        return "seconds"
    if date_format := _infer_compact_format(undeclared):
        return date_format
    largest = max(undeclared, key=lambda column: column.values.max())
    minimum, maximum = min(column.values.min() for column in undeclared), largest.values.max()
    first_day, last_day = _RECENT_SPREADSHEET_DAYS
    # Integers in this range are as likely to be a counter, so they are not converted.
    is_day_range = first_day <= minimum and maximum < last_day
    if is_day_range and any((column.values % 1).any() for column in undeclared):
        unit = SPREADSHEET_DAYS
    else:  # 1e11 seconds is the year 5138, so anything larger is in a finer unit
        units = (name for name, ticks in TICKS_PER_SECOND.items() if maximum / ticks < 1e11)
        unit = next(units, "nanoseconds")
    for coarser_unit in _get_coarser_units(unit):
        for column in undeclared:
            column.reject_values(
                _is_recent(column.values, coarser_unit),
                f"looks like {coarser_unit}, and {maximum:.0f} ({largest}) like {unit}. Convert "
                "the times to one unit, or declare the unit of each column. "
                + suggest_format(column.column_key, unit if column is largest else coarser_unit),
            )
    _validate_offsets_share_unit(columns, largest, unit)
    return unit


def _infer_compact_format(columns: Sequence[TimeColumn]) -> str | None:
    """Return the format of numbers such as 20240105. If one column has it, all must."""
    for date_format, digit_count in _COMPACT_FORMATS.items():
        dated = next((column for column in columns if _has_format(column, date_format)), None)
        if dated is None:
            continue
        for column in columns:
            is_date = _is_compact_date(column.values, digit_count, date_format)
            column.reject_values(
                ~is_date,
                f"is not a date in the format {date_format}, which most times in {dated} have. "
                "Correct it, list it under `missing`, or declare the format of each column. "
                + suggest_format(column.column_key, "seconds"),
            )
        return date_format
    return None


def _has_format(column: TimeColumn, date_format: str) -> bool:
    sample = column.values[:: 1 + len(column.values) // _SAMPLE_SIZE]
    return bool(_is_compact_date(sample, _COMPACT_FORMATS[date_format], date_format).mean() > 0.5)


def _is_compact_date(values: Array, digit_count: int, date_format: str) -> Array:
    century = values / 10 ** (digit_count - 2)
    is_date = (century >= 19) & (century < 22)
    if is_date.any():
        is_date[is_date] = ~np.isnan(_parse_digits(values[is_date], digit_count, date_format))
    return np.asarray(is_date)


def _validate_offsets_share_unit(
    columns: Sequence[TimeColumn], undeclared: TimeColumn, inferred_unit: str
) -> None:
    """Reject an inferred unit beside another declared one, if the times do not count from 1970."""
    for column in columns:
        if column.unit not in TICKS_PER_SECOND or column.unit == inferred_unit:
            continue
        latest_times = (
            _convert_values(column.values.max(keepdims=True), column.unit),
            _convert_values(undeclared.values.max(keepdims=True), inferred_unit),
        )
        if max(latest_times) < _RECENT_SECONDS[0]:
            raise undeclared.build_error(
                f"has no unit, and is compared with {column}, which is in {column.unit}. "
                + suggest_format(undeclared.column_key, column.unit)
            )


def _validate_declared_unit(columns: Sequence[TimeColumn], unit: str) -> None:
    """Reject values of `columns`, the files of one declaration, that cannot be in `unit`."""
    remedy = "Correct `format` or the value, or list the value under `missing`."
    for column in columns:
        column.reject_values(
            abs(_convert_values(column.values, unit)) >= MAX_ABS_SECONDS,
            f"is outside the years 1678 to 2261 with `format: {unit}`. {remedy}",
        )
    for coarser_unit in _get_coarser_units(unit):
        # Offsets from an arbitrary start pass through the coarser unit's range, and have values
        # outside both ranges too. Zero and negative values may be placeholders.
        are_unix_times = all(
            np.all(_is_recent(values, unit) | _is_recent(values, coarser_unit) | (values <= 0))
            for values in (column.values for column in columns)
        )
        for column in columns if are_unix_times else ():
            column.reject_values(
                _is_recent(column.values, coarser_unit),
                f"looks like {coarser_unit} since 1970, but `format` is {unit}. {remedy}",
            )


def _validate_same_scale(columns: Sequence[TimeColumn]) -> None:
    """Reject a declaration that has calendar times in some files and ordinals in the others."""
    ordinal = [c for c in columns if not c.unit and c.values.max() < _MAX_ORDINAL]
    calendar = [c for c in columns if c.unit or c.values.min() > _RECENT_SECONDS[0]]
    if ordinal and calendar and len(ordinal) + len(calendar) == len(columns):
        raise ordinal[0].build_error(
            f"cannot be compared with the dates or Unix times in {calendar[0]}. "
            "Write the times of all files of a relation in one format."
        )


def _validate_year_is_not_last(columns: Sequence[TimeColumn]) -> None:
    """Reject digits such as 31122018, 311218 or 12.2018, which are out of order as numbers."""
    if not columns or max(column.values.max() for column in columns) >= 32e6:
        return
    values = np.unique(np.concatenate([column.values for column in columns]))
    if values[-1] < 13:
        values = np.rint(values * 1e4)
    date_format = None
    if np.all((values > 1e4) & (abs(values % 1e4 - 2000) < 100)):
        date_format = "%d%m%Y"
    elif values[0] > 1e4 and values[-1] < 32e4 and np.all(values % 1 == 0):
        for short_format in ("%d%m%y", "%m%d%y"):
            seconds = _parse_digits(values, 6, short_format)
            if not np.isnan(seconds).any() and (np.diff(seconds) < 0).any():
                date_format = short_format
                break
    if date_format:
        raise columns[0].build_error(
            "and the other numbers look like dates that end in the year, and would be out of "
            f"order. {suggest_format(columns[0].column_key, date_format)} "
            "If they are not dates, the format is `seconds`."
        )
