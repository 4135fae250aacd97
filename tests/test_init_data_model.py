"""`hinexp init` on joins, split columns, order, repeats and node features."""

import pytest

from tests.init_support import PAIRS, run_init, write_ratings, write_table
from tests.support import get_links

ORDERS = [(order, order % 5, f"2024-01-{order:02}") for order in range(1, 21)]
USER_PAIRS = {(str(order % 5), str(product)) for order, product in PAIRS}


@pytest.mark.parametrize("key", ["order_id", "orderID", "id"])
def test_orders_and_their_lines_are_joined(key):
    lines = write_table("lines.csv", PAIRS, "order_id product_id")
    draft = run_init(lines, write_table("orders.csv", ORDERS, f"{key} user_id date"))
    assert draft.endpoint_types == {"lines": ("user", "product")}
    assert draft.relations["lines"]["columns"]["time"] == "date"
    assert set(get_links(draft.network, "lines")) == USER_PAIRS


def test_join_keeps_split_files_and_prefixes_common_columns():
    rows = [(order, product, f"2024-02-{order:02}") for order, product in PAIRS]
    write_table("lines_train.csv", rows[:70], "order_id product_id date")
    write_table("lines_test.csv", rows[70:], "order_id product_id date")
    orders = [(order, order, date) for order, _, date in ORDERS[1:]]
    write_table("orders.csv", orders, "order_id user_id date")
    draft = run_init(".")
    assert draft.relations["lines"]["columns"]["time"] == "file.date"
    assert draft.partition_sizes[2] == 30
    assert "has no match in orders.csv in 5 rows" in draft.questions


def test_orders_with_a_duplicate_key_are_not_joined():
    lines = write_table("lines.csv", PAIRS, "order_id product_id")
    draft = run_init(lines, write_table("orders.csv", ORDERS + ORDERS[:1], "order_id user_id date"))
    assert "the key '1' is also in orders.csv, line 2" in draft.questions
    assert not any("join" in relation for relation in draft.relations.values())


def test_column_of_partition_names_is_the_split():
    parts = ["Train", "Train", "Train", "val", "test"]
    rows = [(*pair, parts[index % 5]) for index, pair in enumerate(PAIRS)]
    draft = run_init(write_table("log.csv", rows, "user_id item_id part"))
    assert draft.partition_sizes == [60, 20, 20]
    assert not draft.questions


@pytest.mark.parametrize("is_sorted", [False, True])
def test_only_unsorted_lists_raise_the_order_question(is_sorted):
    lines = [
        [user, *sorted((item for other, item in PAIRS if other == user), reverse=not is_sorted)]
        for user in range(1, 21)
    ]
    draft = run_init(write_table("lists.txt", lines, separator=" "), "--format", "adjacency")
    assert ("`ordered: true`" in draft.questions) is not is_sorted


@pytest.mark.parametrize(
    ("repeat_count", "day", "asks"), [(25, 28, True), (2, 28, False), (25, 1, False)]
)
def test_many_repeats_at_later_times_raise_a_question(repeat_count, day, asks):
    rows = [(*pair, f"2024-01-{1 + index // 25:02}") for index, pair in enumerate(PAIRS)]
    rows += [(*pair, f"2024-01-{day:02}") for pair in PAIRS[:repeat_count]]
    questions = run_init(write_table("log.csv", rows, "user_id item_id date")).questions
    assert ("allow_repeats: true" in questions) is asks
    assert ("20% of the events" in questions) is asks


def test_features_omit_columns_that_may_summarise_the_links():
    rows = [
        (
            i,
            f"The Book {i}",
            f"A tale of {i} cats",
            f"Loved all {i} pages",
            i + 0.5,
            i * 2,
            i / 4,
            i + 1.5,
            f"[0.{i}25 -0.5]",
        )
        for i in range(1, 16)
    ]
    header = (
        "item_id title description top_review price num_ratings mean_rating avg_price embedding"
    )
    draft = run_init(write_ratings(), write_table("items.csv", rows, header))
    assert draft.config["schema"]["nodes"]["item"]["features"] == {
        "text": ["title", "description"],
        "number": ["price"],
        "vector": ["embedding"],
    }
    assert "{text: [top_review], number: [num_ratings, mean_rating, avg_price]}" in draft.questions
    assert "If they were trained on those links, they leak" in draft.questions
    assert "does not load" not in draft.questions


def test_table_of_vectors_becomes_a_node_list():
    rows = [(item, f"[0.{item}25 -0.5 1.25]") for item in range(1, 16)]
    draft = run_init(write_ratings(), write_table("vectors.csv", rows, "item_id embedding"))
    assert draft.config["schema"]["nodes"]["item"]["features"] == {"vector": ["embedding"]}
    assert list(draft.relations) == ["ratings"]
