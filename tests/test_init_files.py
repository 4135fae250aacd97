"""`hinexp init` reads each file format, and groups files into tables and splits."""

import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

from tests.init_support import GENRES, PAIRS, RATINGS, run_init, write_ratings, write_table
from tests.support import get_cli_error, get_links, load_experiment, run_cli


def write_adjacency_list(name, pairs, users=range(1, 21), shift=0):
    """Write a line of `pairs` for each of `users` to the file `name`, adding `shift` to ids."""
    lines = [[n + shift for n in (user, *(i for u, i in pairs if u == user))] for user in users]
    return write_table(name, lines, "", " ")


def test_adjacency_split_with_one_based_side_file_gets_an_offset():
    train, test = [p for n, p in enumerate(PAIRS) if n % 7], PAIRS[::7]
    write_adjacency_list("data/train.txt", train, shift=-1)
    write_adjacency_list("data/test.txt", test, shift=-1)
    write_table("data/item_brand.dat", [(item, item % 3) for item in range(1, 16)])
    write_table("data/README.txt", [["Made up"]])
    draft = run_init("data")
    assert draft.config["split"]["by"] == "files"
    assert draft.partition_sizes == [len(train), 0, len(test)]
    assert draft.node_counts == {"user": 20, "item": 15, "brand": 3}
    assert ("0", "1") in get_links(draft.network, "item_brand")
    assert "`offset` shifts them" in draft.questions


def test_test_file_without_training_file_is_skipped():
    draft = run_init(write_ratings(), write_table("more_test.csv", PAIRS[:9], "user_id item_id"))
    assert list(draft.relations) == ["ratings"]
    assert "Is there a training file" in draft.questions


def test_recbole_archive_yields_split_and_knowledge_graph():
    header = "user_id:token item_id:token"
    partitions = {"train": PAIRS[:80], "valid": PAIRS[80:88], "test": PAIRS[88:]}
    files = [
        write_table(f"shop.{partition}.inter", rows, header, "\t")
        for partition, rows in partitions.items()
    ]
    items = [(n, " ".join(GENRES[: 1 + n % 3])) for n in range(1, 16)]
    triples = [(100 + n, "ab"[n % 2], n % 4) for n in range(1, 16)]
    files += [
        write_table("shop.item", items, "item_id:token class:token_seq", "\t"),
        write_table("shop.kg", triples, "head_id:token relation_id:token tail_id:token", "\t"),
        write_table("shop.link", [(n, 100 + n) for n in range(1, 16)], "item_id entity_id", "\t"),
    ]
    with zipfile.ZipFile("shop.zip", "w") as archive:
        for file in files:
            archive.write(file)
    draft = run_init("shop.zip")
    assert draft.partition_sizes == [80, 8, 12]
    assert draft.node_counts == {"user": 20, "item": 15, "class": 3, "entity": 4}
    assert set(draft.network.relations) == {"shop", "class", "kg.a", "kg.b"}
    assert not draft.questions
    assert "Which entities of shop.kg" in run_init(*files[:-1]).questions


def test_json_lines_excel_and_matlab_tables_yield_the_same_task():
    keys = ["reviewerID", "asin", "overall", "unixReviewTime"]
    rows = [(*row, 1400000000 + 999 * n) for n, row in enumerate(RATINGS)]
    write_table("reviews.json", [[json.dumps(dict(zip(keys, row, strict=True)))] for row in rows])
    savemat("reviews.mat", {"rating": np.array(rows)})
    with pd.ExcelWriter("shop.xlsx") as workbook:
        pd.DataFrame(rows, columns=keys).to_excel(workbook, sheet_name="Reviews", index=False)
        brands = pd.DataFrame({"asin": range(1, 16), "brand": GENRES * 5})
        brands.to_excel(workbook, sheet_name="Products", index=False)
    for file in ("reviews.json", "reviews.mat", "shop.xlsx"):
        draft = run_init(file)
        assert list(draft.relations["reviews"]["columns"]) == ["from", "to", "value", "time"]
        assert draft.partition_sizes == [80, 0, 20]
    assert draft.endpoint_types["brand"] == ("item", "brand")


@pytest.mark.parametrize(
    ("name", "pattern", "partitions"),
    [
        ("lightkg-lastfm", "*", [17_350, 1_907, 1_916]),
        ("kgat-amazon-book", "*.txt", [652_514, 0, 193_920]),
    ],
)
def test_public_splits_have_expected_partition_sizes(real_data, name, pattern, partitions):
    assert run_init(*(real_data(name) / name).glob(pattern)).partition_sizes == partitions


def test_encoding_option_with_file_name_applies_to_that_file_only():
    Path("items.csv").write_text("item_id,name\n1,Björk\n2,Can\n", "utf-8")
    Path("all users.csv").write_text("user_id,name\n1,Zoë\n2,Al\n", "latin-1")
    files = write_ratings(), "items.csv", "all users.csv"
    assert "--encoding 'all users.csv=latin-1'" in " ".join(get_cli_error("init", *files).split())
    nodes = run_init(*files, "--encoding", "all users.csv=latin-1").network.nodes
    assert (nodes["item"].get_display_name(0), nodes["user"].get_display_name(0)) == (
        "Björk",
        "Zoë",
    )
    nodes = run_init(*files, "--encoding", "items.csv=utf-8", "--encoding", "latin-1").network.nodes
    assert (nodes["item"].get_display_name(0), nodes["user"].get_display_name(0)) == (
        "Björk",
        "Zoë",
    )
    assert "Did you mean 'items.csv'" in get_cli_error(
        "init", *files, "--encoding", "item.csv=cp1252"
    )
    assert "unknown encoding" in get_cli_error("init", *files, "--encoding", "items.csv=latin-99")


@pytest.mark.parametrize("header", ["", "user item review", 'user item "the\nreview"'])
@pytest.mark.parametrize("line_break_count", [1, 70])
def test_quoted_cells_with_line_breaks_preserve_links(header, line_break_count):
    review = '"Good, ""very""' + "\nand so on" * line_break_count + '"'
    rows = [header.split(" ")] if header else []
    draft = run_init(write_table("data.csv", rows + [(*pair, review) for pair in PAIRS]))
    assert set(get_links(draft.network, "data")) == {(str(u), str(i)) for u, i in PAIRS}


def test_worksheets_with_equal_headers_are_merged():
    sales = pd.DataFrame([(u, i, GENRES[i % 3]) for u, i in PAIRS], None, ["user", "item", "genre"])
    with pd.ExcelWriter("shop.xlsx") as workbook:
        sales[:60].to_excel(workbook, sheet_name="Spring", index=False)
        sales[60:].to_excel(workbook, sheet_name="Autumn", index=False)
        brands = pd.DataFrame({"item": range(1, 16), "brand": GENRES[:1] * 5 + ["B"] * 10})
        brands.to_excel(workbook, sheet_name="Products", index=False)
    draft = run_init("shop.xlsx")
    sheets = {name: keys["sheet"] for name, keys in draft.relations.items()}
    assert sheets == {"shop": ["Spring", "Autumn"], "genre": sheets["shop"], "brand": "Products"}
    assert draft.network.count_links("shop") == len(PAIRS)
    assert "parts of one table" in draft.questions


def test_json_maps_from_id_to_ids_are_a_split():
    for name, pairs in {"train.json": PAIRS[1::2], "test.json": PAIRS[::2]}.items():
        item_lists = {user: [i for u, i in pairs if u == user] for user in range(1, 21)}
        Path(name).write_text(json.dumps(item_lists))
    draft = run_init("train.json", "test.json")
    assert draft.partition_sizes == [50, 0, 50]
    assert not draft.questions


def build_matrix_rows(missing):
    """Return `RATINGS` as the rows of a matrix, with `missing` in all other cells."""
    rating_by_pair = {(user, item): rating for user, item, rating in RATINGS}
    return [[rating_by_pair.get((u, i), missing) for i in range(1, 16)] for u in range(1, 21)]


def test_text_matrix_is_read_with_the_suggested_option_and_raises_a_question():
    file = write_table("scores.csv", [[5, *row] for row in build_matrix_rows(99)])
    assert "--dense matrix" in " ".join(run_cli("init", file).stderr.split())
    draft = run_init(file, "--dense", "matrix", "--skip-columns", 1)
    assert draft.node_counts == {"user": 20, "item": 15}
    assert "`value: {column: 3, missing: ['99']}`" in draft.questions
    draft.relations["scores"]["columns"]["value"] = {"column": 3, "missing": ["99"]}
    assert load_experiment(draft.config).loaded.network.count_links("scores") == len(PAIRS)


def test_pivot_tables_are_read_with_the_suggested_labels_option():
    rows = [[f"u{number}", *row] for number, row in enumerate(build_matrix_rows(""))]
    ratings = write_table("ratings.csv", [["", *(f"i{n}" for n in range(15))], *rows])
    topics = write_table(
        "topics.csv", [["", "a", "b"], *([f"i{n}", n % 2, 1 - n % 2] for n in range(15))]
    )
    assert "--labels" in get_cli_error("init", ratings, "--dense", "matrix")
    draft = run_init(ratings, topics, "--dense", "matrix", "--labels", "both")
    assert draft.network.count_links("ratings") == len(PAIRS)
    assert draft.endpoint_types["topics"][0] == "item"
