"""All times that are compared with each other get one unit, and contradictions are rejected."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from hinexp import UserError, build_network
from tests.test_ambiguous_inputs import parse_times
from tests.test_readers import TIMED, load_table


def write_times(name, cells, first_item=0):
    rows = (f"u,{item:04},{cell}\n" for item, cell in enumerate(cells, first_item))
    Path(name).write_text("user,item,time\n" + "".join(rows))
    return name


def load_files(*parts):
    files = [write_times(f"{index}.csv", cells, 100 * index) for index, cells in enumerate(parts)]
    return load_table(None, file=files, **TIMED).network.relations["rated"].times.tolist()


def load_relations(first, second, **formats):
    relations = {}
    for name, cells in {"first": first, "second": second}.items():
        frame = pd.DataFrame({"user": "u", "item": range(len(cells)), "time": cells})
        time_column = {"column": "time", "format": formats.get(f"{name}_format")}
        columns = TIMED["columns"] | {"time": time_column}
        relations[name] = {"from": "user", "to": "item", "data": frame, "columns": columns}
    return [item.times.tolist() for item in build_network(relations).network.relations.values()]


@pytest.mark.parametrize(
    "values",
    [
        np.arange(90) * 1000,
        np.arange(90) * 1000.5,
        np.arange(90) * 5e9,  # offsets, of which only the larger ones suggest milliseconds
    ],
)
def test_times_do_not_depend_on_partition_into_files(values):
    assert load_files(*np.split(values, 9)) == load_files(values)


def test_relations_share_one_inferred_unit():
    assert load_relations([0, 90_000], [40_000.5, 50_000]) == [[0, 90_000], [40_000.5, 50_000]]
    assert load_relations([5e10], [2e11]) == [[5e7], [2e8]]


def test_times_file_shares_the_inferred_unit():
    times_keys = {"file": write_times("when.csv", [40_000.5]), **TIMED}
    write_times("t.csv", [90_000])
    relation = load_table(None, times=times_keys, **TIMED).network.relations["rated"]
    assert relation.times.tolist() == [40_000.5]


def test_integers_are_spreadsheet_days_only_if_declared():
    assert load_files([45296, 45304]) == [45296, 45304]
    assert parse_times(["45296"], format="spreadsheet_days") == ["2024-01-05 00:00"]


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ([[1546300800000], [1546300801]], r"1.csv, line 2.*seconds.*0.csv.*milliseconds"),
        ([[20240105], [1546300801]], r"1.csv, line 2.*not a date in the format %Y%m%d"),
        ([[20240105, 20240231, 20240301]], r"0.csv, line 3.*20240231 is not a date"),
        ([["2024-01-05"], [45296]], r"1.csv, line 2.*cannot be compared.*0.csv"),
        ([[45296.5], [1546300801]], r"0.csv, line 2.*cannot be compared.*1.csv"),
    ],
)
def test_files_with_conflicting_units_are_rejected(parts, message):
    with pytest.raises(UserError, match=message):
        load_files(*parts)


def test_relations_in_two_units_need_a_declared_format():
    with pytest.raises(UserError, match="declare the unit of each column"):
        load_relations([1.5e9], [1.6e12])
    assert load_relations([1.5e9], [1.6e12], first_format="seconds") == [[1.5e9], [1.6e9]]


def test_undeclared_offsets_beside_declared_offsets_are_rejected():
    with pytest.raises(UserError, match="70000 has no unit"):
        load_relations([60_000], [70_000], first_format="milliseconds")


@pytest.mark.parametrize(
    ("cells", "time_format"),
    [
        (["1546300800", "1546300800000"], "seconds"),
        (["1546300800000", "1546300801"], "milliseconds"),
        (["45296", "1546300801"], "spreadsheet_days"),
        (["20240105", "2024115"], "%Y%m%d"),
        (["05/01/2024", "2024-01-06"], "%d/%m/%Y"),
        (["Fri 05/01/2024", "Mon 13/01/2024"], "%a %d/%m/%Y"),
        (["Sat 13/01/2024", "Mon 14/01/2024"], None),
        (["13/01/2024 8:00 AM", "13/01/2024 15:00 AM"], None),
    ],
)
def test_time_that_contradicts_its_format_is_rejected_with_its_row(cells, time_format):
    with pytest.raises(UserError, match="row 2, column t"):
        parse_times(cells, format=time_format)


def test_declared_formats_accept_valid_edge_cases():
    assert parse_times(["1122018"], format="%d%m%Y") == ["2018-12-01 00:00"]
    assert parse_times(["Sat 2024-01-06 01 +0900"], format="%a %Y-%m-%d %H %z") == [
        "2024-01-05 16:00"
    ]
    assert parse_times(["60000", "1728000000"], format="milliseconds")[1] == "1970-01-21 00:00"


def test_format_with_24_hour_clock_and_am_pm_is_rejected():
    with pytest.raises(UserError, match="needs both %I and %p"):
        parse_times(["2024-01-05 03:00 PM"], format="%Y-%m-%d %H:%M %p")


@pytest.mark.parametrize("dtype", [object, "float64", "int64", "datetime64[ns]"])
def test_empty_frame_with_time_column_builds_empty_relation(dtype):
    frame = pd.DataFrame({"user": [], "item": [], "time": pd.Series([], dtype=dtype)})
    network = build_network({"r": {"from": "user", "to": "item", "data": frame, **TIMED}}).network
    assert network.count_links("r") == 0
    assert network.relations["r"].times.tolist() == []
