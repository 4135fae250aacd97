"""`hinexp init` infers side relations, node types and knowledge graphs."""

import pytest

from tests.init_support import FRIENDS, GENRES, PAIRS, RATINGS, run_init, write_ratings, write_table
from tests.support import run_cli


def test_file_names_determine_node_types():
    movies = [
        (n, f"Film {n}, The" if n % 2 else f"Film {n}", "|".join(GENRES[: 1 + n % 2]))
        for n in range(1, 21)
    ]
    draft = run_init(
        write_table(
            "ratings.dat", [(*row, 980000000 + n) for n, row in enumerate(RATINGS)], "", "::"
        ),
        write_table("users.dat", [(n, "MF"[n % 2], 20 + n % 3) for n in range(1, 31)], "", "::"),
        write_table("movies.dat", movies, "", "::"),
    )
    assert draft.node_counts == {"user": 30, "movie": 20, "users_2": 2, "movies_3": 2}
    assert draft.network.nodes["movie"].get_display_name(0) == "Film 1, The"


def test_overlapping_small_integers_do_not_merge_node_types():
    users = [(n, n % 15 + 1 if n % 3 else "NULL", n % 4 + 1) for n in range(1, 21)]
    draft = run_init(write_ratings(), write_table("users.csv", users, "user_id age city_id"))
    assert draft.node_counts == {"user": 20, "item": 15, "city": 4}
    draft = run_init(
        write_table("user_bundle.txt", PAIRS),
        write_table("bundle_item.txt", [(n % 15, n) for n in range(40)]),
    )
    assert draft.endpoint_types["bundle_item"] == ("bundle", "item")


@pytest.mark.parametrize(
    ("name", "header", "rows", "directed"),
    [
        ("trust.txt", "", [(*pair, 1) for pair in FRIENDS], True),
        ("user_friends.txt", "", FRIENDS, False),
        ("net.csv", "user_id_1 user_id_2", FRIENDS, True),
        ("net.csv", "follower followee", FRIENDS, True),
        ("edges.txt", "", [(a, b) for a in range(1, 21) for b in (21 - a, 21 - a)], False),
    ],
)
def test_user_user_relation_and_its_direction_are_inferred(name, header, rows, directed):
    draft = run_init(write_table(name, rows, header), write_table("ratings.txt", RATINGS, "", " "))
    _, social = draft.relations.values()
    assert (social["from"], social["to"], social["directed"]) == ("user", "user", directed)
    assert draft.node_counts == {"user": 20, "item": 15}


def test_primary_key_is_found_beside_title_second_id_and_lists():
    rows = [(f"Title {n}", 700 + n, n, f'"{GENRES[: 1 + n % 3]}"', n % 4) for n in range(1, 19)]
    draft = run_init(
        write_ratings(), write_table("a.csv", rows, "title shop_item_id item_id genres pages")
    )
    assert draft.node_counts == {"user": 20, "item": 18, "genre": 3}
    assert draft.network.nodes["item"].get_display_name(0) == "Title 1"


def test_tags_on_task_pairs_get_task_columns():
    tagged = [(*pair, f"tag {n % 7}") for n, pair in enumerate(PAIRS)]
    tags = run_init(
        write_ratings(), write_table("tags.csv", tagged, "user_id item_id tag")
    ).relations["tags"]
    assert tags["columns"] == {
        "from": "item_id",
        "to": "tag",
        "task_from": "user_id",
        "task_to": "item_id",
    }
    in_own_file = run_init("tags.csv").relations["tag"]
    assert in_own_file["columns"] == {"from": "item_id", "to": "tag"}


def test_headerless_duplicate_of_the_task_is_skipped():
    draft = run_init(write_ratings(), write_table("pairs.txt", PAIRS))
    assert list(draft.relations) == ["ratings"]
    assert "duplicate the task's links" in draft.questions


@pytest.mark.parametrize(("name", "order"), [("facts.txt", (0, 1, 2)), ("kg.txt", (0, 2, 1))])
def test_headerless_triples_are_read_as_knowledge_graph(name, order):
    triples = [
        (n, predicate, 50 + n % 4 + len(predicate))
        for n in range(1, 16)
        for predicate in ("by", "topic")
    ]
    draft = run_init(
        write_ratings(), write_table(name, [[row[index] for index in order] for row in triples])
    )
    assert set(draft.network.relations) == {"ratings", "kg.by", "kg.topic"}
    assert draft.node_counts == {"user": 20, "item": 15, "entity": 7}


def test_row_of_totals_is_skipped_with_a_question():
    rows = [*((n, f"T {n}", GENRES[n % 3]) for n in range(1, 16)), ("Total", "", "")]
    draft = run_init(write_ratings(), write_table("items.csv", rows, "item_id title genre"))
    assert draft.node_counts["item"] == 15
    assert "'Total'" in draft.questions


def test_spelling_variants_in_knowledge_graph_raise_a_question():
    triples = [(f"{n}.0", "By" if n == 1 else "by", "xX"[n % 2]) for n in range(1, 16)]
    draft = run_init(write_ratings(), write_table("kg.csv", triples, "head relation tail"))
    assert draft.node_counts == {"user": 20, "item": 15, "entity": 1}
    assert "'By' and 'by' differ only in letter case" in draft.questions
    assert "differ only in letter case" in run_cli("check", "draft.yaml").stdout


def write_item_table(name, ids):
    """Write a node table whose last column `id` holds `ids`, and return its file `name`."""
    rows = [(f"\"['{GENRES[n % 3]}']\"", "en" if n % 2 else "fr", id) for n, id in enumerate(ids)]
    return write_table(name, rows, "genres language id")


@pytest.mark.parametrize("shift", [5, 500], ids=["overlapping", "disjoint"])
@pytest.mark.parametrize("order", [1, -1])
def test_node_table_with_alternate_key_is_joined_through_mapping_file(shift, order):
    links = write_table("links.csv", [(n, n + shift) for n in range(1, 16)], "item_id shop_id")
    item_table = write_item_table("items.csv", range(1 + shift, 16 + shift))
    draft = run_init(write_ratings(), *[links, item_table][::order])
    assert draft.endpoint_types == {
        "ratings": ("user", "item"),
        "shop": ("item", "shop"),
        "genre": ("shop", "genre"),
        "language": ("shop", "language"),
    }
    assert draft.node_counts["item"] == draft.node_counts["shop"] == 15
    assert "links.csv, column shop_id" in draft.questions


def test_alternate_key_is_used_only_if_named_or_better_matching():
    links = write_table("links.csv", [(n, n + 1) for n in range(1, 16)], "item_id shop_id")
    shelves = write_table(
        "shelves.csv", [(2 + n % 15, n % 4) for n in range(30)], "shop_id shelf_id"
    )
    draft = run_init(write_ratings(), write_item_table("items.csv", range(1, 16)), shelves, links)
    assert draft.endpoint_types["genre"] == ("item", "genre")
    assert (draft.endpoint_types["shop"], draft.endpoint_types["shelves"]) == (
        ("item", "shop"),
        ("shop", "shelf"),
    )


def test_partially_matching_numeric_ids_raise_a_question():
    assert (
        "Only 67% of them match"
        in run_init(write_ratings(), write_item_table("items.csv", range(6, 21))).questions
    )
    assert not run_init(write_ratings(), write_item_table("items.csv", range(1, 21))).questions


def test_primary_key_is_found_in_last_column():
    rows = [(f'"{[n, 40 + n % 4]}"', n) for n in range(1, 16)]
    draft = run_init(write_ratings(), write_table("credits.csv", rows, "cast id"))
    assert draft.endpoint_types["cast"] == ("item", "cast")
    assert "Does column id of credits.csv hold item ids?" in draft.questions


@pytest.mark.parametrize(
    ("ids", "names", "field"), [(6, 6, "name"), (6, 3, "id"), (3, 6, "id")], ids=str
)
def test_object_lists_use_names_only_if_one_to_one_with_ids(ids, names, field):
    rows = [(n, [{"id": n % ids, "name": f"Actor {n % names}"}]) for n in range(1, 16)]
    draft = run_init(write_ratings(), write_table("credits.tsv", rows, "item_id cast", "\t"))
    assert draft.relations["cast"]["columns"]["to"]["field"] == field
    assert draft.node_counts["cast"] == ids


@pytest.mark.parametrize("order", [1, -1])
def test_duplicate_side_relation_with_timestamps_is_preferred(order):
    timestamped_rows = [(*pair, n % 7, 1400000000 + n) for n, pair in enumerate(PAIRS)]
    task = write_table(
        "ratings.csv", [(u, i, time) for u, i, _, time in timestamped_rows], "user item time"
    )
    duplicates = [
        write_table("tagged.csv", [row[:3] for row in timestamped_rows], "user item tag_id"),
        write_table("tagged-timestamps.csv", timestamped_rows, "user item tag_id timestamp"),
    ]
    other = write_table(
        "suggested.csv", [row[:3] for row in timestamped_rows[:50]], "user item tag_id"
    )
    draft = run_init(task, *duplicates[::order], other)
    assert list(draft.relations) == ["ratings", "tagged_timestamps", "suggested"]
    assert "Does tagged.csv duplicate the links of tagged-timestamps.csv?" in draft.questions


def test_category_id_and_name_yield_one_relation():
    rows = [(u, i, GENRES[i % 6 % 3], 70 + i % 6) for u, i in PAIRS]
    draft = run_init(write_table("visits.csv", rows, "user item category category_id"))
    assert draft.node_counts == {"user": 20, "item": 15, "category": 6}
    assert draft.network.nodes["category"].get_display_name(0) == "Drama"
    rows = [(i, GENRES[i % 3], i % 6) for i in range(1, 16)]
    draft = run_init(
        write_ratings(), write_table("items.csv", rows, "item_id category category_id")
    )
    assert draft.node_counts == {"user": 20, "item": 15, "category": 6}


def test_generated_type_name_is_marked_for_renaming():
    movies = write_table("items.dat", [(n, f"Film {n}", GENRES[n % 3]) for n in range(1, 16)])
    lines = run_cli("init", write_ratings(), movies).stdout.splitlines()
    (marked_line,) = (line for line in lines if "# rename" in line)
    assert marked_line.startswith("    items_3:") and "items.dat, column 3" in marked_line


def test_bare_id_matching_primary_and_alternate_key_raises_a_question():
    item_table = write_item_table("items.csv", range(1, 41))
    links = write_table("links.csv", [(n, 41 - n) for n in range(1, 41)], "item_id shop_id")
    assert (
        "Or does it hold those of links.csv, column shop_id?"
        in run_init(write_ratings(), item_table, links).questions
    )
    write_table(
        links, [(n if n < 16 else 100 + n, 41 - n) for n in range(1, 41)], "item_id shop_id"
    )
    assert run_init(write_ratings(), item_table, links).endpoint_types["genre"] == ("shop", "genre")
