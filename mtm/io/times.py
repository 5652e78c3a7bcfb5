"""Parsing a column of times: dates with time zones, and the numbers that stand for dates."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.api.types import is_bool_dtype, is_datetime64_any_dtype, is_numeric_dtype

from mtm.errors import InputError
from mtm.io.cells import (
    describe_literal_option,
    format_cells,
    map_distinct,
    matches_all,
    reject_cells,
)
from mtm.io.missing_values import mask_value_markers
from mtm.io.numbers import cast_to_floats, downcast_to_integers, find_merged_numbers

ISO_DATE = r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[-+]\d\d:?\d\d)?)?"
INVALID_DATE_MESSAGE = "is not a date like 2020-03-25"

# pandas rejects zone names, and reads GMT+9 with the POSIX sign, so zones are split off first.
# A column has few distinct days and minutes, so parsing those separately is also fast.
_TIMESTAMP_PARTS = (
    r"^(?P<before>.*?)(?:T|\b)(?P<clock>\d\d?:\d\d)(?::(?P<seconds>[0-5]\d(?:[.,]\d+)?))?"
    r" ?(?P<meridiem>(?i:[ap]\.?m\b\.?))? ?(?P<zone>(?:[A-Z]{1,5}|utc|gmt)\b)?"
    r" ?(?P<offset>[-+](?:\d\d?:?[0-5]\d|\d\d?)\b(?: [A-Z]{3,5}\b)?(?: ?[(\[].*[)\]])?)?"
    r"(?P<after>(?:[ ,].*)?)$"
)
_YEAR_LAST = r"^(?:[A-Za-z]+,? )?(\d\d?)[-/.] ?(\d\d?)[-/.] ?(\d{4}|\d\d)\b,?(.*)"
_ISO_ORDERS = {"dmy": r"\3-\2-\1\4", "mdy": r"\3-\1-\2\4", "ymd": r"\1-\2-\3\4"}

_NORTH_AMERICAN_ZONES = {
    **{"EST": -5, "EDT": -4, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7},
    **{"AKST": -9, "AKDT": -8, "HST": -10, "ADT": -3, "NST": -3.5, "NDT": -2.5},
}
# Also China and Arabia Standard Time, so they count only beside another North American zone.
_AMBIGUOUS_ZONES = {"CST": -6, "AST": -4}
_ZONE_HOURS = {
    **{"": 0, "Z": 0, "UT": 0, "UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "BST": 1},
    **{"CET": 1, "CEST": 2, "MEZ": 1, "MESZ": 2, "EET": 2, "EEST": 3, "MSK": 3},
    **{"WAT": 1, "CAT": 2, "SAST": 2, "EAT": 3, "BRT": -3, "ART": -3},
    **{"PKT": 5, "WIB": 7, "HKT": 8, "SGT": 8, "JST": 9, "KST": 9},
    **{"AWST": 8, "ACST": 9.5, "ACDT": 10.5, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13},
    **_NORTH_AMERICAN_ZONES,
}

_DIGIT_FORMATS = {
    r"(1[5-9]|20)\d{4}": "%Y%m",
    r"(1[5-9]|20)\d{6}": "%Y%m%d",
    r"(19|20)\d{8}": "%Y%m%d%H",  # as Unix times, these are after 2030
    r"(1[5-9]|20)\d{10}": "%Y%m%d%H%M",
    r"(1[5-9]|20)\d{12}": "%Y%m%d%H%M%S",
}
_MIN_UNIX_SECONDS = 10**8  # 1973. A smaller number is more probably a count.
_UNIX_EPOCH = pd.Timestamp("1970-01-01")
_SPREADSHEET_EPOCH = pd.Timestamp("1899-12-30")
_SERIAL_RANGE = (15_000, 60_000)
_MIN_LATEST_SERIAL = 36_526  # 2000. Day counts from other epochs, as in R and Stata, are smaller.


def parse_dates(
    series: pd.Series, date_order: str | None = None, keep_numbers: bool = False
) -> pd.Series:
    """Parse timezone-naive dates, converting any time zone to UTC. Other numbers stay numbers.

    Args:
        series: Dates, strings, or numbers such as 20200325 and Unix times.
        date_order: `"dmy"`, `"mdy"` or `"ymd"`, for a column whose order is ambiguous.
        keep_numbers: Whether a column of numbers stays one, even if they could be dates.
    """
    if date_order not in (None, *_ISO_ORDERS):
        raise InputError(f'date_order must be "dmy", "mdy" or "ymd"; got {date_order!r}.')
    if is_datetime64_any_dtype(series):
        return parse_timestamps(series)
    if is_numeric_dtype(series):
        return series if keep_numbers else _parse_numeric_times(series, date_order)
    cells = mask_value_markers(series)
    if matches_all(cells, r"-?\d+(\.\d*)?([eE]\+?\d+)?"):
        floats = cast_to_floats(cells)
        is_merged = find_merged_numbers(cells, floats) & (floats % 1 > 0) & (floats < 10_000)
        reject_cells(cells, is_merged, "equals another time as a number. Write it like 2020-10")
        return parse_dates(downcast_to_integers(floats), date_order, keep_numbers)
    if matches_all(cells, ISO_DATE):
        times = parse_timestamps(cells)
    else:
        times = _parse_written_times(cells, date_order)
    reject_cells(series, times.isna() & cells.notna(), INVALID_DATE_MESSAGE)
    return times


def parse_timestamps(cells: pd.Series, date_format: str = "ISO8601") -> pd.Series:
    """Parse `cells` in pandas' `date_format` as timezone-naive UTC. An invalid cell is NaT."""
    parsed = pd.to_datetime(cells, format=date_format, utc=True, errors="coerce", cache=False)
    return parsed.dt.tz_localize(None).dt.as_unit("us")


def _parse_written_times(cells: pd.Series, date_order: str | None) -> pd.Series:
    # Browsers and spreadsheets write a narrow space before AM, and some a Unicode minus sign.
    spaced = cells.str.replace("[ \t\xa0\u202f]+", " ", regex=True).str.replace("−", "-")
    spaced = spaced.str.replace(r"(?i) (\d\d?) ?([ap]m)\b", r" \1:00 \2", regex=True)
    matches = pc.extract_regex(pa.array(spaced), _TIMESTAMP_PARTS)
    parts = pa.Table.from_struct_array(matches).to_pandas().set_axis(cells.index)
    dates = (parts.before + parts.after).str.strip(" ,:").fillna(spaced)
    parts = parts.fillna({"clock": "00:00"}).fillna("")
    clocks = map_distinct("1970-01-01 " + parts.clock + " " + parts.meridiem, _parse_any_format)
    seconds = cast_to_floats("0" + parts.seconds.str.replace(",", "."))
    seconds -= 3600 * _get_utc_offsets(cells, parts.zone.str.upper(), parts.offset)
    date_order = date_order or _infer_date_order(cells, dates)
    days = map_distinct(dates, lambda distinct: _parse_days(distinct, date_order))
    return (
        (days + (clocks - _UNIX_EPOCH) + _to_timedeltas(seconds))
        .dt.as_unit("us")
        .rename(cells.name)
    )


def _get_utc_offsets(cells: pd.Series, zones: pd.Series, offsets: pd.Series) -> pd.Series:
    """Return each cell's hours east of UTC. An explicit offset overrides the zone's name."""
    is_north_american = zones.isin(list(_NORTH_AMERICAN_ZONES)).any()
    zone_hours = _ZONE_HOURS | _AMBIGUOUS_ZONES if is_north_american else _ZONE_HOURS
    hours = map_distinct(offsets, lambda distinct: distinct.map(_parse_offset).astype(float))
    hours = hours.fillna(map_distinct(zones, lambda distinct: distinct.map(zone_hours)))
    problem = "has an ambiguous or unknown time zone. Replace it with an offset, such as +05:30"
    reject_cells(cells, ~(hours.abs() <= 14), problem)
    return hours


def _parse_offset(offset: str) -> float:
    if not (match := re.match(r"([-+])(\d\d??):?(\d\d)?\b(?!:)", offset)):
        return np.nan
    hours = int(match[2]) + int(match[3] or 0) / 60
    return -hours if match[1] == "-" else hours


def _infer_date_order(cells: pd.Series, dates: pd.Series) -> str:
    """Return the one order of day and month for all `dates` like 25/03/2020."""
    codes, distinct = pd.factorize(dates, use_na_sentinel=False)
    fields = pd.Series(distinct).str.extract(_YEAR_LAST)[[0, 1, 2]].astype(float).take(codes)
    first, second, third = (fields[index] for index in range(3))
    # In 20-03-25, the field with fewer distinct values is more probably the year.
    if (
        first.max() > 12
        and (first.max() > 31 or first.nunique() < third.nunique())
        and matches_all(dates, r"\d\d-(0\d|1[0-2])-([0-2]\d|3[01])")
    ):
        problem = 'may start with the year. Pass date_order="ymd" or "dmy"'
        reject_cells(cells, first.notna(), f"{problem} (command line: data.date_order=ymd)")
    if first.max() <= 12 and second.max() <= 12:
        problem = (
            'may start with the day or the month. Pass date_order="dmy" or "mdy" (command line: '
            "data.date_order=dmy)"
        )
        reject_cells(cells, first.notna() & (first != second), problem)
    return "dmy" if (first > 12).sum() >= (second > 12).sum() else "mdy"


def _parse_days(dates: pd.Series, date_order: str) -> pd.Series:
    has_century = dates.str.contains(r"\d{4}")
    # pandas' dayfirst is only a preference, so the year goes first, which fixes the order.
    is_year_last = dates.str.match(_YEAR_LAST)
    dates = dates.str.replace(_YEAR_LAST, _ISO_ORDERS[date_order], regex=True)
    dates = dates.mask(is_year_last & has_century & (date_order == "ymd"))
    dates = dates.mask(is_year_last & ~has_century, "20" + dates)
    # pandas would read "today", and would take any run of digits for a date.
    dates = dates.mask(dates.str.contains("(?i:GMT|UTC) ?[-+]"))  # a zone after no clock time
    days = _parse_any_format(
        dates.where(dates.str.contains(r"\d") & ~dates.str.fullmatch(r"\d{5,7}"))
    )
    is_future = days > pd.Timestamp.now() + pd.Timedelta(days=1)  # a day covers any time zone
    days = days.mask(is_future & ~has_century, days - pd.DateOffset(years=100))
    return days.where(days.dt.year >= 1000)  # a date without a year gets the year 1


def _parse_any_format(cells: pd.Series) -> pd.Series:
    return parse_timestamps(cells, "mixed")


def _parse_numeric_times(times: pd.Series, date_order: str | None) -> pd.Series:
    if is_bool_dtype(times) or not times.count():
        return times
    numbers = times.astype(float)
    median = numbers.abs().median()
    if not median >= _SERIAL_RANGE[0]:  # years, waves and the like
        return times
    if numbers.dropna().between(*_SERIAL_RANGE).all():
        return _parse_serial_numbers(times, numbers)
    digits = format_cells(downcast_to_integers(numbers.round().where(numbers.abs() < 1e15)))
    for pattern, date_format in _DIGIT_FORMATS.items():
        parsed = parse_timestamps(digits.where(digits.str.fullmatch(pattern)), date_format)
        is_invalid = parsed.isna() & times.notna()
        # Six digits with a 13th month are a year and its week.
        if parsed.count() > is_invalid.sum() and not (date_format == "%Y%m" and is_invalid.any()):
            reject_cells(digits, is_invalid, INVALID_DATE_MESSAGE)
            return parsed
    if median >= _MIN_UNIX_SECONDS:
        return _parse_unix_times(times, numbers)
    if digits.str.fullmatch(r"[1-3]?\d[0-3]\d(19|20)\d\d").sum() > times.count() / 2:
        dates = digits.str.replace(r"^(\d\d?)(\d\d)(\d{4})$", r"\1/\2/\3", regex=True)
        return parse_dates(dates, date_order)
    is_week = matches_all(digits, r"(19|20)\d\d[0-5]\d")
    if not is_week and matches_all(digits, r"([1-3]?\d[0-3]\d\d\d|\d\d[01]\d[0-3]\d)"):
        _reject_numbers(times, times.notna(), "may be a date with a two-digit year, in any order")
    return times


def _parse_serial_numbers(times: pd.Series, numbers: pd.Series) -> pd.Series:
    """Parse a spreadsheet's dates, which count days."""
    parsed = _SPREADSHEET_EPOCH + _to_timedeltas((numbers * 86_400).round())
    if numbers.max() < _MIN_LATEST_SERIAL or _find_far_future(parsed).any():
        _reject_numbers(times, times.notna(), "may count days from 1900, 1960 or 1970")
    return parsed


def _parse_unix_times(times: pd.Series, numbers: pd.Series) -> pd.Series:
    """Parse seconds to nanoseconds. Each unit has its own magnitude, so a column may mix them."""
    magnitudes = numbers.abs().where(numbers.abs() >= _MIN_UNIX_SECONDS)
    unit_exponents = np.log10(magnitudes / _MIN_UNIX_SECONDS) // 3 * 3
    seconds = numbers / 10 ** unit_exponents.fillna(unit_exponents.mode()[0])
    # Exports write 0 and -1 for an unknown time.
    is_valid = seconds.abs().between(1e4, 1e10) & ~(unit_exponents > 9)
    parsed = _UNIX_EPOCH + _to_timedeltas(seconds.where(is_valid))
    is_invalid = times.notna() & (parsed.isna() | _find_far_future(parsed))
    _reject_numbers(
        times, is_invalid, "is not a plausible Unix time. If it is unknown, list it in missing"
    )
    return parsed


def _to_timedeltas(seconds: pd.Series) -> pd.Series:
    microseconds = (seconds * 1e6).round().to_numpy().astype("timedelta64[us]")
    return pd.Series(microseconds, seconds.index, name=seconds.name)


def _find_far_future(times: pd.Series) -> pd.Series:
    return times > pd.Timestamp.now() + pd.DateOffset(years=1)


def _reject_numbers(times: pd.Series, is_invalid: pd.Series, problem: str) -> None:
    reject_cells(
        times,
        is_invalid,
        f"{problem}. Write dates like 2020-03-25, or to keep the numbers pass "
        + describe_literal_option(times.name),
    )
