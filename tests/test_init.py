"""`hinexp init` selects the task's table and columns."""

import shutil
from pathlib import Path

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

import hinexp
from hinexp.loader.config_inference import infer_config
from hinexp.support.errors import UserError
from tests.init_support import GENRES, PAIRS, RATINGS, run_init, write_table
from tests.support import get_cli_error, load_experiment, run_cli


def test_example_data_yields_expected_schema_without_questions(books):
    draft = run_init("books.csv", "friends.csv", "ratings.csv")
    assert draft.endpoint_types == {
        "ratings": ("reader", "book"),
        "genre": ("book", "genre"),
        "series": ("book", "series"),
        "friends": ("reader", "reader"),
    }
    assert "".join(draft.network.schema.letters.values()) == "RBGS"
    assert draft.relations["genre"]["columns"]["to"]["split"] == "|"
    assert draft.relations["friends"]["directed"] is False
    assert draft.config["task"] == {"relation": "ratings"}
    assert draft.config["split"] == {"by": "time", "per": "global", "test": 0.2}
    assert not draft.questions
    (fit,) = hinexp.run("draft.yaml", only=["PageRank"]).manifest["rows"]["PageRank"]["runs"]
    assert list(fit["chosen"]) == ["alpha"]


def test_headerless_files_are_read_by_position(miniatures):
    names = ("u.data", "u.item", "u.user")
    files = [shutil.copy(miniatures / "ml-100k" / name, ".") for name in names]
    assert "--encoding" in get_cli_error("init", *files)
    draft = run_init(*files, "--encoding", "latin-1")
    assert {source for source, _ in draft.endpoint_types.values()} == {"user", "item"}
    assert draft.relations["u_data"]["columns"] == {"from": 1, "to": 2, "value": 3, "time": 4}
    assert "There is no header" in draft.questions


@pytest.mark.parametrize(
    ("header", "row", "columns"),
    [
        ("id user book", lambda n, u, i: (n, u, i), {"from": "user", "to": "book"}),
        ("", lambda n, u, i: (n, u, i, n % 5), {"from": 2, "to": 3, "value": 4}),
        (
            "order_id book_id customer_id",
            lambda n, u, i: (n // 2, i, u),
            {"from": "customer_id", "to": "book_id"},
        ),
        (
            "user age price thing",
            lambda n, u, i: (u, 20 + u % 9, i % 4, i),
            {"from": "user", "to": "thing"},
        ),
        (
            "",
            lambda n, u, i: (u, f"2010-10-19T10:{n % 60:02}:00Z", 30 + i / 7, -97 - i / 9, i),
            {"from": 1, "to": 5, "time": 2},
        ),
        (
            "user_id user_name item_id watch_time",
            lambda n, u, i: (u, f"n{u}", i, n),
            {"from": "user_id", "to": "item_id"},
        ),
    ],
    ids=["row number", "headerless row number", "orders", "measures", "coordinates", "duration"],
)
def test_non_id_columns_are_not_selected_as_endpoints(header, row, columns):
    draft = run_init(
        write_table("data.csv", [row(n, *pair) for n, pair in enumerate(PAIRS)], header)
    )
    assert draft.relations["data"]["columns"] == columns
    assert draft.network.count_links("data") == len(PAIRS)


def test_rows_without_query_id_are_skipped_with_a_question():
    rows = [(n // 3, f"S{i}", f"{u}.0" if n else "") for n, (u, i) in enumerate(PAIRS)]
    draft = run_init(write_table("sales.csv", rows, "InvoiceNo StockCode CustomerID"))
    assert draft.endpoint_types == {"sales": ("customer", "product")}
    assert draft.network.count_links("sales") == len(PAIRS) - 1
    assert "is empty in 1 rows" in draft.questions


def test_rows_with_binary_label_zero_are_not_links():
    rows = [(*pair, n % 2) for n, pair in enumerate(PAIRS)]
    draft = run_init(write_table("log.csv", rows, "user item clicked"))
    assert draft.network.count_links("log") == len(PAIRS) // 2
    assert "a binary label" in draft.questions


def test_node_table_without_links_is_rejected():
    books = [(n, f"T {n}", GENRES[n % 3]) for n in range(9)]
    assert "holds links" in get_cli_error(
        "init", write_table("books.csv", books, "book_id title genre")
    )


_COLUMN_NAMES = [
    "id",
    "user_id",
    "item",
    "tag",
    "rating",
    "date",
    "title",
    "friend",
    "no",
    "x: y",
    "7",
]
_VALUE_DOMAINS = [
    list("123456"),
    ["a", "A", "b", "c", ""],
    ["a|b", "b"],
    ["0", "1"],
    ["2020-01-31", "NULL"],
]


@st.composite
def generate_table(draw):
    """Return the rows of a small random table, with or without a header, using `draw`."""
    names = draw(st.lists(st.sampled_from(_COLUMN_NAMES), min_size=2, max_size=4, unique=True))
    columns = [st.sampled_from(draw(st.sampled_from(_VALUE_DOMAINS))) for _ in names]
    rows = draw(st.lists(st.tuples(*columns), min_size=2, max_size=12))
    return [names, *rows] if draw(st.booleans()) else rows


@settings(max_examples=25)
@given(
    st.dictionaries(
        st.sampled_from(["a", "train", "test", "kg", "users"]), generate_table(), min_size=1
    )
)
def test_random_tables_yield_valid_config_or_user_error(files):
    paths = [Path(write_table(f"{name}.tsv", rows, "", "\t")) for name, rows in files.items()]
    try:
        text, _ = infer_config(paths, {})
    except UserError:
        return
    schema = load_experiment(yaml.safe_load(text)).config.experiment.tables
    assert {file for source in schema.sources for file in source.file} <= set(map(str, paths))


def test_table_of_empty_lists_is_rejected():
    rows = [(n % 3, "[]") for n in range(9)]
    assert "holds links" in get_cli_error("init", write_table("a.csv", rows, "user items"))


def test_headerless_column_constant_per_item_is_an_attribute():
    draft = run_init(
        write_table("data.txt", [(u, i, 1 + i % 5, rating) for u, i, rating in RATINGS])
    )
    assert draft.relations["data"]["columns"] == {"from": 1, "to": 2, "value": 4}
    assert draft.relations["item_3"]["columns"] == {"from": 2, "to": 3}
    assert "Column 3 has one value for each item" in draft.questions
    draft = run_init(
        write_table("data.txt", [(u, i, f"c{i % 3}", GENRES[i % 3]) for u, i in PAIRS])
    )
    assert draft.node_counts == {"user": 20, "item": 15, "item_3": 3}
    assert "where" not in draft.questions and "Not used" not in draft.questions


def test_check_computes_mean_degree_over_distinct_pairs():
    run_init(
        write_table("sales.csv", [(u, i, GENRES[u % 3]) for u, i in PAIRS], "user item country")
    )
    lines = [" ".join(line.split()) for line in run_cli("check", "draft.yaml").stdout.splitlines()]
    assert "country U → C 100 20 20 3 1.00 6.67" in lines and "country 20" in lines
    assert load_experiment("draft.yaml").loaded.load_statistics["ids"]["country"]["pairs"] == 100


@pytest.mark.parametrize("spelling", [" Art film ", "Art\u00a0film", "art film"])
def test_attribute_is_detected_despite_one_spelling_variant(spelling):
    rows = [(u, i, "Art film" if i % 2 else "War") for u, i in PAIRS]
    Path("data.csv").write_text(
        "user,item,genre\n" + "".join(f"{u},{i},{g}\n" for u, i, g in [*rows, (21, 1, spelling)]),
        "utf-8",
    )
    assert run_init("data.csv").node_counts == {"user": 21, "item": 15, "genre": 2}
