"""Parsing of dates, with a declared format or with every candidate format.

The time of day, time zone and weekday do not depend on the date format, so they are extracted
first. Each format then parses the remaining date for the entire column.
"""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from hinexp.graph.matrices import Array

FORMATS = (
    *("%d %m %Y", "%m %d %Y", "%Y %m %d", "%d %m %y", "%m %d %y", "%y %m %d", "%m %Y", "%Y %m"),
    *("%b %d %Y", "%b %Y %d", "%b %d %y", "%b %Y"),
)
"""Candidate formats for the output of `_normalise_date`, in which a month name comes first."""

ZONE_HOURS = {"z": 0, "utc": 0, "gmt": 0, "cet": 1, "cest": 2}
ZONE_HOURS |= {"est": -5, "edt": -4, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7}

_TIME_OF_DAY = re.compile(
    r"(?:t|at )?(?<!\d)(?P<hour>[01]?\d|2[0-3]):(?P<minute>[0-5]\d)"
    r"(?::(?P<second>[0-5]\d(?:[.,]\d+)?))?(?!\d)\s*(?:(?P<half>[ap])\.?m\.?)?"
    rf"\s*(?P<zone>{'|'.join(ZONE_HOURS)})?"
    r"\s*(?:(?P<sign>[-+])(?P<zone_hours>\d\d?):?(?P<zone_minutes>\d\d)?(?![\d/.-]))?"
    r"(?:\s*\(.*\))?"
)
_WEEKDAY = re.compile(r"\b(mon|tues?|wed(nes)?|thu(rs?)?|fri|sat(ur)?|sun)(day)?\b")
_WEEKDAY_NAMES = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_MAX_ZONE_SECONDS = 14 * 3600
_MONTH = re.compile(
    r"jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?"
    r"|sep(t|tember)?|oct(ober)?|nov(ember)?|dec(ember)?"
)


def _convert_timestamps(timestamps: pd.Series) -> Array:
    """Convert UTC `timestamps` to seconds since 1970, with NaN for missing values."""
    datetimes = timestamps.dt.tz_localize(None).to_numpy().astype("datetime64[us]")
    return np.asarray((datetimes - np.datetime64(0, "us")) / np.timedelta64(1, "s"))


def parse_dates(cells: Sequence[str], date_format: str) -> Array:
    """Return seconds since 1970 for each of `cells`, or NaN where it contradicts `date_format`."""
    if re.fullmatch(r"(%[YymdHMS]){2,}", date_format):
        cells = _pad_digits(cells, date_format)
    timestamps = pd.to_datetime(
        pd.Series(cells, dtype=object), format=date_format, utc=True, errors="coerce"
    )
    seconds = _convert_timestamps(timestamps)
    seconds[[cell in ("now", "today") for cell in cells]] = np.nan  # pandas parses these
    if "%a" in date_format.lower():  # pandas parses the weekday, and then ignores it
        weekdays = _parse_weekdays([cell.lower() for cell in cells])
        margin = _MAX_ZONE_SECONDS if "%z" in date_format.lower() else 0
        is_mismatch = [
            _has_other_weekday(seconds + shift, weekdays) for shift in (-margin, 0, margin)
        ]
        seconds[np.all(is_mismatch, axis=0)] = np.nan
    return seconds


def _pad_digits(cells: Sequence[str], date_format: str) -> list[str]:
    """Restore a lost leading zero, and blank other cells whose fields have no fixed position."""
    width = len(date_format) + 2 * date_format.count("%Y")
    min_width = width if date_format.startswith("%Y") else width - 1
    return [cell.zfill(width) if min_width <= len(cell) <= width else "" for cell in cells]


def _parse_weekdays(cells: Sequence[str]) -> Array:
    """Return the weekday that each lowercase cell names, from 0 for Monday, or -1."""
    matches = map(_WEEKDAY.search, cells)
    return np.array([_WEEKDAY_NAMES.index(match[0][:3]) if match else -1 for match in matches])


def _has_other_weekday(seconds: Array, weekdays: Array) -> Array:
    thursday = 3  # 1970-01-01
    with np.errstate(invalid="ignore"):
        return np.asarray((weekdays >= 0) & ((seconds // 86400 + thursday) % 7 != weekdays))


def parse_with_candidate_formats(cells: Sequence[str]) -> dict[str, Array]:
    """Map each of `FORMATS` to the Unix time of each of `cells`, or NaN where it does not match."""
    parts = [_split_date_and_time(cell.lower()) for cell in cells]
    codes, dates = pd.factorize(np.array([date for date, _ in parts], object))
    time_codes, times = pd.factorize(np.array([time_of_day for _, time_of_day in parts], object))
    words = pd.Series([_normalise_date(date) for date in dates], dtype=object)
    day_seconds = np.array([_parse_time_of_day(time_of_day) for time_of_day in times])[time_codes]
    weekdays = _parse_weekdays(list(dates))
    seconds_by_format = {}
    for date_format in FORMATS:
        midnights = _convert_timestamps(
            pd.to_datetime(words, format=date_format, utc=True, errors="coerce")
        )
        midnights[_has_other_weekday(midnights, weekdays)] = np.nan
        seconds_by_format[date_format] = midnights[codes] + day_seconds
    return seconds_by_format


def _split_date_and_time(cell: str) -> tuple[str, str]:
    """Split `cell` into the date and the time of day with its time zone."""
    # The time starts at most five characters before its colon, as in `at 10:00`.
    time_of_day = _TIME_OF_DAY.search(cell, max(cell.find(":") - 5, 0))
    if not time_of_day:
        return cell, ""
    return f"{cell[: time_of_day.start()]} {cell[time_of_day.end() :]}", time_of_day[0]


def _parse_time_of_day(text: str) -> float:
    """Return the seconds after midnight UTC in `text`, or NaN if invalid, like `15:00 am`."""
    time_of_day = _TIME_OF_DAY.match(text)
    if not time_of_day:
        return 0
    hour = int(time_of_day["hour"])
    if time_of_day["half"] == "a" and hour > 12:
        return np.nan
    if time_of_day["half"]:
        hour = hour % 12 + (12 if time_of_day["half"] == "p" else 0)
    minutes = 60 * (hour - ZONE_HOURS.get(time_of_day["zone"], 0)) + int(time_of_day["minute"])
    if time_of_day["sign"]:
        offset_minutes = 60 * int(time_of_day["zone_hours"]) + int(time_of_day["zone_minutes"] or 0)
        minutes -= offset_minutes if time_of_day["sign"] == "+" else -offset_minutes
    seconds = float((time_of_day["second"] or "0").replace(",", "."))
    return 60 * minutes + seconds


def _normalise_date(date: str) -> str:
    """Normalise `date` for `FORMATS`: `fri, 5th january 2024` becomes `jan 5 2024`."""
    stripped = re.sub(r"(?<=\d)(st|nd|rd|th)\b|[年月日]", " ", _WEEKDAY.sub(" ", date))
    words = re.findall(r"\d+|[^\W\d]+", stripped)
    months = [word[:3] for word in words if _MONTH.fullmatch(word)]
    others = [word for word in words if not _MONTH.fullmatch(word)]
    return " ".join(months + others) if len(words) > 1 else ""
