"""Variants of a table load as the same network, or raise an error that names the cause."""

import csv
import gzip
import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array

from hinexp import UserError, build_network
from hinexp.graph.nodes import normalise_text
from hinexp.support.escape import escape_csv_cell, unescape_csv_cell
from tests.support import get_links, load_experiment

CLEAN = "user,item,value\nu1,007,4.5\nu1,NA,3\nu2,café,1\n"
EXPECTED = {("u1", "007"): 4.5, ("u1", "NA"): 3, ("u2", "café"): 1}
VALUED = {"columns": {"from": "user", "to": "item", "value": "value"}, "weighted": True}
TIMED = {"columns": {"from": "user", "to": "item", "time": "time"}}


def load_table(content, side=None, item="I", file="t.csv", **keys):
    if content is not None:
        Path(file).write_bytes(content.encode() if isinstance(content, str) else content)
    relations = {"rated": {"from": "user", "to": "item", "file": file, **keys}}
    if side:
        Path("side.csv").write_text(side)
        relations["genre"] = {"from": "item", "to": "genre", "file": "side.csv"}
    schema = {"nodes": {"user": "U", "item": item, "genre": "G"}, "relations": relations}
    return load_experiment(
        {"schema": schema, "task": "rated", "methods": {"P": "popularity"}}
    ).loaded


def load_links(content, **keys):
    return get_links(load_table(content, **keys).network, "rated")


@pytest.mark.parametrize(
    "content",
    [
        *(CLEAN.replace(",", separator) for separator in (",", ";", "\t", "|", "::", ", ", "   ")),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\n\n"),
        CLEAN.replace("\n", ",\n"),
        CLEAN + ",,\n,,\n",
        CLEAN + CLEAN,
        CLEAN.rstrip(),
        "\ufeff" + CLEAN,
        "Ratings by user, item and value\n\n" + CLEAN,
        "sep=,\n" + CLEAN,
        CLEAN.replace("user,item,value", " USER ,Item,Value"),
        'note,value,item,user\n"a, ""b""\nc",4.5," 007 ",u1\n,3,NA,u1\n,1,café,"u2"\n',
    ],
)
def test_delimited_variants_load_same_links(content):
    assert load_links(content, **VALUED) == EXPECTED


def test_gzip_utf16_and_parquet_load_same_links():
    assert load_links(gzip.compress(CLEAN.encode()), file="t.csv.gz", **VALUED) == EXPECTED
    assert load_links(CLEAN.encode("utf-16"), encoding="utf-16", **VALUED) == EXPECTED
    pd.read_csv(io.StringIO(CLEAN), keep_default_na=False).to_parquet("t.parquet")
    assert load_links(None, file="t.parquet", **VALUED) == EXPECTED


ids = st.text(
    st.characters(codec="utf-8", exclude_categories=["Cc", "Zl", "Zp"]), min_size=1, max_size=60
)


@given(
    st.lists(st.tuples(ids, ids), min_size=1, max_size=8),
    st.sampled_from(",;\t|"),
    st.sampled_from([csv.QUOTE_ALL, csv.QUOTE_MINIMAL]),
)
def test_csv_writer_output_round_trips(rows, separator, quoting):
    rows = [(f"u{n}{user}.", f"{item}i") for n, (user, item) in enumerate(rows)]
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, quoting=quoting)
    writer.writerows(
        [("user", "item"), *((user, escape_csv_cell(item.strip())) for user, item in rows)]
    )
    actual = load_links(text.getvalue(), item={"letter": "I", "ids": "exact"})
    assert set(actual) == {
        (normalise_text(user), normalise_text(item.strip())) for user, item in rows
    }


@given(st.text('ab1,;\t" \n\r.-', max_size=40))
def test_arbitrary_text_loads_or_raises_user_error(body):
    try:
        assert all(user and item for user, item in load_links("user,item,value\n" + body, **VALUED))
    except UserError as error:
        assert "t.csv" in str(error) or "ids" in str(error)


@given(st.text("'=+-@1a.", max_size=5))
def test_csv_cell_escape_round_trips(text):
    assert unescape_csv_cell(escape_csv_cell(text)) == text
    assert escape_csv_cell(text)[:1] not in ("=", "+", "@")


@pytest.mark.parametrize("length", [7, 8, 15, 16, 17, 47, 48, 200])
def test_long_ids_are_not_truncated(length):
    names = ["x" * (length - 1) + end for end in "ab"]
    assert set(load_links(f"user,item\nu,{names[0]}\nu,{names[1]}\n")) == {
        ("u", name) for name in names
    }


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        *((f"u3,a,{cell}", "line 5, column value") for cell in ("-", "nan", "", "inf", "-2")),
        (",a,1", "line 5, column user"),
        ("u3,,1", "line 5, column item"),
        ("u3,a", "line 5, column value"),
        ("u3,a,4,5", "line 5, column 4"),
        ('u3,"a,1\nu4,b,2', "line 5: a quote is not closed"),
        ("u3,7.0,1", "ids: numbers"),
        ("u3,Café,1", "ids: ignore_case"),
    ],
)
def test_invalid_cell_error_names_location_or_remedy(row, expected):
    with pytest.raises(UserError, match=expected):
        load_table(CLEAN + row + "\n", **VALUED)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (CLEAN.encode("latin-1"), "t.csv is not utf-8.*`encoding`"),
        (CLEAN.encode("utf-16-le"), "`encoding`"),
        ("", "is empty"),
        ("user,item,value\n", "has no rows"),
        (CLEAN.replace("item", "items"), "Did you mean 'items'"),
        ('user,item,value\nu,a,"1,234"\n', "a decimal or a thousands separator"),
        ("user;item;value\nu;a;1.234\nu;b;12\n", "a decimal or a thousands separator"),
    ],
)
def test_invalid_file_error_names_cause(content, expected):
    with pytest.raises(UserError, match=expected):
        load_table(content, **VALUED)


def test_header_with_positional_columns_is_rejected():
    with pytest.raises(UserError, match="looks like a header"):
        load_table(
            "user,item\n" + "".join(f"{n},{n}\n" for n in range(9)), columns={"from": 1, "to": 2}
        )


def test_title_without_header_requires_skip_rows():
    text, columns = "Ratings\n" + "1,2\n3,4\n5,6\n", {"from": 1, "to": 2}
    with pytest.raises(UserError, match="skip_rows"):
        load_table(text, columns=columns)
    assert len(load_links(text, columns=columns, skip_rows=1)) == 3


def test_column_names_match_after_normalisation():
    assert set(load_links("User Id,Item\nu,a\n", columns={"from": "user_id", "to": "item"})) == {
        ("u", "a")
    }


def argsort_times(cells, **column):
    text = "user;item;time\n" + "".join(f"u;{item};{cell}\n" for item, cell in enumerate(cells))
    columns = TIMED["columns"] | {"time": {"column": "time", **column}}
    return np.argsort(load_table(text, columns=columns).network.relations["rated"].times).tolist()


@pytest.mark.parametrize(
    "cells",
    [
        ["1546300800", "999999999", "1546214400"],
        ["1546300800000", "999999999000", "1546214400000"],
        ["2019-01-01", "2018-02-03", "2018-12-31 10:00"],
        ["2019-01-01T00:30:00-02:00", "2019-01-01T03:00:00+09:00", "2019-01-01T01:00:00Z"],
        ["01/01/2019", "03/02/2018", "31/12/2018"],
        ["1/1/19", "2/3/18", "12/31/18"],
        ["1.1.2019 8:00", "3.2.2018 9:00", "31.12.2018 23:00"],
        ["1 Jan 2019", "Feb 3, 2018", "31-Dec-2018"],
        ["20190101", "20180203", "20181231"],
    ],
)
def test_time_formats_sort_chronologically(cells):
    assert argsort_times(cells) == [1, 2, 0]


@pytest.mark.parametrize(
    ("cells", "date_format"),
    [(["01122018", "31012018"], "%d%m%Y"), (["01.2019", "12.2018"], "%m.%Y")],
)
def test_numeric_dates_ending_in_year_require_format(cells, date_format):
    with pytest.raises(UserError, match="Set `format`"):
        argsort_times(cells)
    assert argsort_times(cells, format=date_format) == [1, 0]


def test_ambiguous_dates_require_format():
    with pytest.raises(UserError, match="Set `format`"):
        argsort_times(["01/02/2018", "02/01/2018"])
    assert argsort_times(["01/02/2018", "02/01/2018"], format="%d/%m/%Y") == [1, 0]


@pytest.mark.parametrize(
    ("variant", "remedy"), [("17.0", "numbers"), ("017", "numbers"), ("A", "ignore_case")]
)
def test_near_duplicate_ids_across_files_require_ids_key(variant, remedy):
    files = "user,item\nu,17\nu,a\nu,b\n", f"item,genre\n{variant},g\nb,g\n"
    with pytest.raises(UserError, match=f"ids: {remedy}"):
        load_table(*files)
    sizes = [
        load_table(*files, item={"letter": "I", "ids": matching}).network.count_nodes("item")
        for matching in (remedy, "exact")
    ]
    assert sizes == [3, 4]


def test_swapped_columns_are_rejected():
    with pytest.raises(UserError, match="swapped"):
        load_table("user,item\nu,a\n", "item,genre\ndrama,a\n")


def test_empty_target_in_side_relation_is_counted():
    loaded = load_table("user,item\nu,a\n", "item,genre\na,drama\nb,\n")
    assert loaded.load_statistics["relations"]["genre"] == {"rows": 2, "without a target": 1}
    assert loaded.network.nodes["item"].ids == ["a", "b"]


def test_list_column_is_split_only_with_separator():
    assert 'split: "|"' in load_table("user,item\nu,a\n", "item,genre\na,Action|Comedy\n").notes[0]
    column = {"column": "item", "split": "|", "missing": ["none"]}
    assert set(
        load_links("user,item\nu,a| b\nv,none\n", columns={"from": "user", "to": column})
    ) == {
        ("u", "a"),
        ("u", "b"),
    }


@pytest.mark.parametrize(
    ("rule", "value"), [("first", 5), ("last", 1), ("count", 3), ("sum", 13), ("max", 7)]
)
def test_duplicate_rows_merge_by_rule(rule, value):
    columns = VALUED["columns"] | TIMED["columns"]
    text = "user,item,value,time\nu,a,7,20\nu,a,1,30\nu,a,5,10\n"
    relation = load_table(
        text, columns=columns, duplicates=rule, weighted=True, transform="log1p"
    ).network.relations["rated"]
    assert (relation.links.data, relation.times) == (pytest.approx(np.log1p(value)), 10)


def test_mean_threshold_keeps_links_at_or_above_mean():
    loaded = load_table(
        "user,item,value\nu,a,.1\nu,b,.2\nu,c,.3\nv,a,1\n", keep={"at_least": "mean"}, **VALUED
    )
    assert set(get_links(loaded.network, "rated")) == {("u", "b"), ("u", "c"), ("v", "a")}


def test_times_file_assigns_earliest_time():
    Path("when.csv").write_text("user,item,time\nu,a,9\nu,a,4\nu,z,1\n")
    loaded = load_table("user,item\nu,a\nu,b\n", times={"file": "when.csv", **TIMED})
    assert loaded.network.relations["rated"].times.tolist() == [4]
    assert loaded.load_statistics["relations"]["rated"]["without a time"] == 1


def test_adjacency_list_loads_with_irregular_whitespace():
    assert set(load_links("u a  b\r\n\r\nv\nw\tb \n", format="adjacency")) == {
        ("u", "a"),
        ("u", "b"),
        ("w", "b"),
    }


@pytest.mark.parametrize(("repeat", "expected_count"), [(False, 6), (True, 4)])
def test_k_core_filter_runs_once_or_until_convergence(repeat, expected_count):
    matrix = csr_array([[1, 1, 0, 0], [1, 1, 0, 0], [0, 1, 1, 0], [0, 0, 1, 0], [0, 0, 0, 1]])
    filters = {"passes": [{"user": {"rated": 2}, "item": {"rated": 2}}], "repeat": repeat}
    network = build_network(
        {"rated": {"from": "user", "to": "item", "data": matrix}}, filters=filters
    ).network
    assert network.count_links("rated") == expected_count


def test_frame_with_missing_values_keeps_integer_ids():
    frame = pd.DataFrame(
        {"user": pd.Categorical(["u", "v"], ["u", "v", "unused"]), "item": [17, None]}
    )
    network = build_network({"likes": {"from": "user", "to": "item", "data": frame}}).network
    assert (network.nodes["user"].ids, set(get_links(network, "likes"))) == (
        ["u", "v"],
        {("u", "17")},
    )
