"""Parsing dates, time zones and numeric times."""

from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest

from mtm import InputError
from mtm.io.times import parse_dates


@pytest.mark.parametrize(
    "cells",
    [
        ["2020-04-03", "2020-03-25T00:00:00"],
        ["03/04/2020", "25/03/2020"],
        ["4/3/20", "3/25/20"],
        ["3.4.2020", "25.3.2020"],
        [20200403, 20200325],
        ["20200403", "20200325"],
        [202004030000, 202003250000],
        ["20200403000000", "20200325000000"],
        ["2020/04/03", "2020/3/25"],
        ["3 Apr 2020", "March 25th, 2020"],
        ["03-Apr-20", "25-Mar-20"],
        ["4/3/2020 12:00 AM", "3/25/2020 12:00 AM"],
        ["2020-04-03T05:30+05:30", "2020-03-24T20:00-0400"],
        ["Fri Apr 03 00:00:00 +0000 2020", "Wed Mar 25 00:00:00 +0000 2020"],
        [date(2020, 4, 3), pd.Timestamp("2020-03-25 01:00", tz="Europe/Paris")],
    ],
    ids=lambda cells: str(cells[0]),
)
def test_dates_are_parsed(cells):
    expected = np.array(["2020-04-03", "2020-03-25", "NaT"], "datetime64[us]")
    np.testing.assert_array_equal(parse_dates(pd.Series([*cells, None])), expected, strict=True)


def test_ambiguous_date_requires_date_order(read_corpus):
    content = "text,day\nwords,01/01/2020\nwords,03/04/2020\n"
    with pytest.raises(InputError, match=r"row 2: '03/04/2020'.*date_order=\"dmy\" or \"mdy\""):
        read_corpus(content, time="day")
    for order, month in {"dmy": 4, "mdy": 3}.items():
        assert read_corpus(content, time="day", date_order=order).frame.day[1].month == month


@pytest.mark.parametrize("invalid", ["03/25/2020", "31/02/2020", "March", "wave 2", "2020-25-03"])
def test_invalid_or_inconsistent_date_is_rejected(invalid):
    with pytest.raises(InputError, match=f"row 3: '{invalid}' is not a date"):
        parse_dates(pd.Series(["25/03/2020", "26/03/2020", invalid]))


def test_integers_in_a_date_format_are_parsed_as_dates():
    assert parse_dates(pd.Series([202012, 202101])).diff()[1].days == 31
    with pytest.raises(InputError, match="row 3: '20210231' is not a date"):
        parse_dates(pd.Series([20201231, 20210101, 20210231]))


def test_years_and_waves_stay_numbers():
    for times in [202011, 202012, 202013], [2020.25, 2020.5], [1, 50_000, 3_000_000]:
        assert parse_dates(pd.Series(times)).tolist() == times
    assert parse_dates(pd.Series(["2019", "2020"])).tolist() == [2019, 2020]
    assert parse_dates(pd.Series(["01", "NA", "02"])).tolist() == [1, pd.NA, 2]


@pytest.mark.parametrize(
    "cell",
    [
        "2021/03/04 11:30:00 PM GMT+9",
        "2021/03/04 8:00 PM UTC+05:30",
        "2021-03-04 09:30 EST",
        "2021-03-04 09:30:00 -05",
        "2021-03-04T15:30:00.000+01:00[Europe/Paris]",
        "2021-03-04 14:30:00 +0000 UTC",
        "2021-03-04 14:30:00 UTC",
        "20210304T143000Z",
        "March 4, 2021 at 7:30\u202fAM PDT",
        "4 Mar 2021 8pm GMT+5:30",
        "4 Mar 2021, 15:30 CET",
        "23:30 JST, 4 March 2021",
        "Thu Mar 04 14:30:00 +0000 2021",
        "Thu Mar  4 06:30:00 PST 2021",
        "Thu Mar 04 2021 22:30:00 GMT+0800 (China Standard Time)",
        "Thu, 04 Mar 2021 08:30:00 -0600 (CST)",
        "Thu, 04 Mar 2021 14:30:00 GMT",
        "04MAR2021:14:30:00",
        1614868200,
        1614868200.0,
        "1614868200000",
        1614868200_000_000,
        1614868200_000_000_000,
        44259.6041666667,
    ],
)
def test_time_is_converted_to_utc(cell):
    assert parse_dates(pd.Series([cell])).tolist() == [pd.Timestamp("2021-03-04 14:30")]


def test_historical_date_is_parsed():
    assert parse_dates(pd.Series(["3 March 1620"]))[0].date() == date(1620, 3, 3)


def test_fraction_of_a_second_is_kept():
    for cell in "4 Mar 2021 14:30:00.25", 1614868200.25, 1614868200250:
        assert parse_dates(pd.Series([cell]))[0] == pd.Timestamp("2021-03-04 14:30:00.25")


def test_cst_is_central_time_only_beside_other_american_zones():
    times = parse_dates(pd.Series(["2021-03-04 08:30 CST", "2021-07-04 09:30 CDT"]))
    assert times.dt.hour.tolist() == [14, 14]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["2021-03-04 08:30 CST"], "time zone"),
        (["2021-03-04 08:30 IST"], "time zone"),
        (["2021-03-04 25:30 EST"], "is not a date"),
        (["March 25", "March 26"], "is not a date"),
        (["09:30"], "is not a date"),
        (["20200325 0930 GMT+9"], "is not a date"),
        (["today"], "is not a date"),
        (["2020.1", "2020.10"], "equals another time"),
        ([1614868200, 1614868201, 0], "row 3: '0' is not a plausible Unix time"),
        ([18346, 18400], "may count days"),
        ([250320, 10420], "two-digit year"),
        ([3042020, 4052020], "date_order"),
    ],
    ids=str,
)
def test_ambiguous_time_is_rejected(cells, message):
    with pytest.raises(InputError, match=message):
        parse_dates(pd.Series(cells))


@pytest.mark.parametrize("date_format", ["%d/%m/%y", "%d-%b-%y", "%d.%m.%y %H:%M"])
def test_two_digit_year_is_never_in_the_future(date_format):
    today, later = date.today(), date.today() + timedelta(days=40)
    days = [date(1965, 3, 25), date(2000, 2, 29), today, later.replace(later.year - 100, day=15)]
    cells = pd.Series([day.strftime(date_format) for day in days])
    assert parse_dates(cells).dt.date.tolist() == days


def test_digits_with_the_year_last_are_dates(read_column):
    expected = [pd.Timestamp("2020-03-25"), pd.Timestamp("2020-04-01")]
    for cells in ["25032020", "01042020"], ["3252020", "4012020"]:
        assert read_column(cells, time="x").tolist() == expected


def test_literal_time_column_keeps_its_numbers(read_column):
    assert read_column([43915, 43922], time="x", literal_columns="x").tolist() == [43915, 43922]


def test_leading_two_digit_year_requires_date_order():
    cells = pd.Series(["20-03-25", "20-03-26"])
    with pytest.raises(InputError, match='date_order="ymd"'):
        parse_dates(cells)
    expected = [date(2020, 3, 25), date(2020, 3, 26)]
    assert parse_dates(cells, "ymd").dt.date.tolist() == expected
    assert parse_dates(pd.Series(["25-03-20", "26-03-20"])).dt.date.tolist() == expected
