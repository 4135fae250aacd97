"""Ambiguous input is parsed correctly, or rejected with its line and a remedy."""

from datetime import UTC, datetime

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hinexp import UserError, build_network
from hinexp.loader.table import Table
from hinexp.loader.times import read_times
from hinexp.settings.source import Column
from tests.test_layouts import load_pairs, make_target_keys
from tests.test_readers import VALUED, load_table


def parse_times(cells, **keys):
    table = Table("t.csv", {"t": pd.Series(cells, dtype=object)})
    seconds = read_times(table, Column(column="t", **keys))
    return [f"{datetime.fromtimestamp(second, UTC):%Y-%m-%d %H:%M}" for second in seconds]


@pytest.mark.parametrize(
    "cells",
    [
        ["Fri 05/01/2024 8:00", "Sat 13/01/2024 15:00"],
        ["08:00 05/01/2024", "15:00 13/01/2024"],
        ["1/5/2024 8:00 AM", "1/13/2024 3:00:00 PM"],
        ["Fri Jan 05 2024 10:00:00 GMT+0200 (EET)", "Sat Jan 13 2024 10:00:00 GMT-0500 (EST)"],
        ["Fri Jan 05 08:00:00 +0000 2024", "Sat Jan 13 07:00:00 PST 2024"],
        ["05/Jan/2024:09:00:00 +0100", "13/Jan/2024:15:00:00 +0000"],
        ["January 5th, 2024 at 8:00am", "January 13th, 2024 at 3:00pm"],
        ["2024-01-05 08:00:00 UTC", "2024-01-13 15:00:00.5 UTC"],
        ["45296.3333334", "45304.625"],
        ["2024-01-05T10:00:00+02:00", "2024-01-13T15:00:00Z"],
        ["2024-01-05T10:00+02:00", "2024-01-13 15:00"],
        ["20240105T080000Z", "20240113T150000Z"],
        ["2024/01/05 08:00", "2024/1/13 15:00"],
        ["202401050800", "202401131500"],
        ["1.7044416e+12", "1705158000000"],
    ],
)
def test_time_formats_parse_to_same_utc_time(cells):
    assert parse_times(cells) == ["2024-01-05 08:00", "2024-01-13 15:00"]


@given(
    st.lists(st.datetimes(datetime(1980, 1, 1), datetime(2060, 1, 1)), min_size=1, max_size=4),
    st.sampled_from(["%d/%m/%Y", "%m/%d/%Y", "%y-%m-%d", "%d.%m.%y", "%a %m/%d/%y", "%d %b %Y"]),
)
def test_date_parses_correctly_or_requires_format(datetimes, date_format):
    cells = [value.strftime(f"{date_format} %H:%M") for value in datetimes]
    expected = [f"{value:%Y-%m-%d %H:%M}" for value in datetimes]
    try:
        assert parse_times(cells) == expected
    except UserError as error:
        assert "fits both" in str(error)
        assert parse_times(cells, format=f"{date_format} %H:%M") == expected


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["23-12-09", "24-01-05"], "row 1.*fits both %d-%m-%y and %y-%m-%d. Set `format`"),
        (["091223", "050124"], "end in the year.*Set `format`"),
        (["13/01/2024", "01/14/2024", "15/01/2024"], "row 2.*Set `format`"),
        (["1546300800000", "1546300801"], "row 2.*one unit"),
        (["2024-01-01", "9999-12-31"], "row 2.*missing: \\['9999-12-31'\\]"),
        (["2024-01-01", "now"], "row 2.*not a time"),
        (["5 Jan 10:00", "9 Dec 10:00"], "row 1.*not a time"),
    ],
)
def test_ambiguous_times_are_rejected(cells, expected):
    with pytest.raises(UserError, match=expected):
        parse_times(cells)


def test_datetime_dtype_converts_to_utc():
    datetimes = pd.to_datetime(["2024-01-05 09:00", "2024-01-13 16:00"]).tz_localize("Etc/GMT-1")
    assert parse_times(datetimes) == ["2024-01-05 08:00", "2024-01-13 15:00"]
    assert parse_times(datetimes.date) == ["2024-01-05 00:00", "2024-01-13 00:00"]
    with pytest.raises(UserError, match="row 2"):
        parse_times([datetimes[0], None])


def test_declared_time_format_is_applied_or_rejected():
    assert parse_times(["5/1/2024"], format="%-d/%-m/%Y") == ["2024-01-05 00:00"]
    assert parse_times(["60000"], format="milliseconds") == ["1970-01-01 00:01"]
    with pytest.raises(UserError, match="the format '%Q' fails"):
        parse_times(["5/1/2024"], format="%Q")


def test_every_dropped_row_is_counted():
    text = "user,item,value,time\nu,a,1,2024-01-01\n,a,1,\nu,b,?,2024-01-01\nu,c,1,9999-12-31\n"
    columns = {
        "from": {"column": "user", "missing": [""]},
        "to": "item",
        "value": {"column": "value", "missing": ["?"]},
        "time": {"column": "time", "missing": ["9999-12-31"]},
    }
    row_counts = load_table(text, columns=columns).load_statistics["relations"]["rated"]
    assert row_counts == {
        "rows": 4,
        "without a source": 1,
        "without a value": 1,
        "without a time": 1,
    }


def test_stray_quotes_that_merge_rows_require_quoted_key():
    text = 'user,item,note\na,x,"12 inch\nb,y,z\nc,w,7"\nd,q,k\n'
    with pytest.raises(UserError, match="line 2: a quote opens here and closes on line 4"):
        load_table(text)
    assert load_pairs(text, quoted=False) == ["a-x", "b-y", "c-w", "d-q"]
    assert load_pairs(text, quoted=True) == ["a-x", "d-q"]


def test_quote_that_encloses_no_cell_is_literal():
    assert load_pairs('user\titem\nu\t"Weird" Al\nv\tb\n') == ['u-"Weird" Al', "v-b"]


def test_error_line_number_counts_multiline_cells():
    with pytest.raises(UserError, match="line 5, column value"):
        load_table('note,user,item,value\n"a\nb",u,a,1\n\n,u,b,x\n', **VALUED)


def test_wrong_separator_error_suggests_detected_one():
    with pytest.raises(UserError, match=r"line 1: the separator .* seems to be whitespace"):
        load_table("u a\nu b\n", separator="\t", columns={"from": 1, "to": 2})


def test_mixed_decimal_marks_are_rejected():
    with pytest.raises(UserError, match=r"line 3.*different decimal separators"):
        load_table("user;item;value\nu;a;4.5\nu;b;4,5\n", **VALUED)


def test_thousands_separator_parses_in_values_and_is_rejected_in_ids():
    text = "user;item;value\nu;a;1\u00a0234,5\n"
    assert load_table(text, **VALUED).network.relations["rated"].values.tolist() == [1234.5]
    with pytest.raises(UserError, match="ids: numbers"):
        load_table("user,item\nu,7\nu,1001\n", "item,genre\n7,a\n1 001,a\n")


def test_scientific_notation_ids_are_rejected_if_rounded():
    with pytest.raises(UserError, match=r"line 3, column item: the id '9.78014E\+12' was rounded"):
        load_table("user,item\nu,9780140449136\nu,9.78014E+12\n")
    assert load_pairs("user,item\nu,1e+05\nu,1.200e+01\nu,1e5\n") == ["u-100000", "u-12", "u-1e5"]
    frame = pd.DataFrame({"user": ["u"], "item": [float(2**60)]})
    with pytest.raises(UserError, match="was rounded"):
        build_network({"likes": {"from": "user", "to": "item", "data": frame}})


def test_unicode_equivalent_ids_are_merged():
    text = "user,item\nJos\u00e9,x\nJose\u0301,y\nA B,x\nA\u00a0B,y\n\ufeffuser,item\n"
    users = load_table(text).network.nodes["user"]
    assert (users.ids, users.find_indices(["Jose\u0301"])) == (["A B", "Jos\u00e9"], [1])


def test_full_width_ids_require_ids_key():
    text = "user,item\nu,Drama\nv,\uff24\uff52\uff41\uff4d\uff41\n"
    with pytest.raises(UserError, match=r"Unicode form.*ids: ignore_case"):
        load_table(text)
    assert (
        load_table(text, item={"letter": "I", "ids": "ignore_case"}).network.count_nodes("item")
        == 1
    )


@pytest.mark.parametrize("marker", ["NULL", "\\N", "nan", "NA", "#REF!"])
def test_null_markers_count_as_empty_cells(marker):
    text = f"user,item\nu,1\nu,{marker}\n"
    with pytest.raises(UserError, match=r"line 3, column item: .* stands for an empty cell"):
        load_table(text)
    assert load_pairs(text, **make_target_keys(missing=[marker])) == ["u-1"]
    assert load_pairs(text, **make_target_keys(not_missing=[marker])) == sorted(
        ["u-1", f"u-{marker}"]
    )
    side = load_table("user,item\nu,a\n", f"item,genre\na,7\na,{marker}\n")
    assert side.load_statistics["relations"]["genre"] == {"rows": 2, "without a target": 1}
