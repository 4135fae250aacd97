"""`hinexp init` verifies its draft, and asks about whatever may be wrong."""

import re

import pytest
import yaml

from tests.init_support import GENRES, PAIRS, RATINGS, run_init, write_ratings, write_table
from tests.support import get_links, load_experiment, run_cli


def parse_suggestion(draft, key):
    """Return the first YAML fragment for `key` in the questions of `draft`, as a dictionary."""
    return yaml.safe_load(re.search(rf"`({key}: [^`]*)`", draft.questions)[1])


def list_items(user):
    """Return the items of `user` in `PAIRS`."""
    return [item for other, item in PAIRS if other == user]


@pytest.mark.parametrize("prefix", ["A1", "word"])
def test_space_separated_ids_raise_a_question_whose_yaml_fixes_the_draft(prefix):
    rows = [
        (user, " ".join(f"{prefix}{chr(96 + item)}" for item in list_items(user)[start::2]))
        for user in range(1, 21)
        for start in (0, 1, 2)
    ]
    draft = run_init(write_table("history.csv", rows, "user item"))
    assert "history.csv, column item hold lists of ids" in draft.questions
    draft.relations["history"]["columns"] |= parse_suggestion(draft, "to")
    assert load_experiment(draft.config).loaded.network.count_links("history") == len(PAIRS)


def test_unused_list_of_known_text_ids_raises_a_question():
    names = ["ant", "bee", "cat", "dog", "eel", "fox"]
    rows = [(u, names[i % 6], f"{names[u % 6]} {names[(u + i) % 6]}") for u, i in PAIRS]
    item_table = write_table("items.csv", [(n, GENRES[len(n) % 3]) for n in names], "item_id genre")
    draft = run_init(write_table("log.csv", rows, "user_id item_id shown"), item_table)
    assert "log.csv, column shown hold lists of ids" in draft.questions


def test_unused_list_in_the_task_table_raises_a_question():
    rows = [(u, i, f"{GENRES[u % 3]}|{GENRES[(u + i) % 3]}") for u, i in PAIRS]
    draft = run_init(write_table("log.csv", rows, "user_id item_id moods"))
    assert parse_suggestion(draft, "to") == {"to": {"column": "moods", "split": "|"}}


@pytest.mark.parametrize(
    ("header", "values", "fragment"),
    [
        ("user item rating x_label", [0, 1, 2], "column x_label (0, 1, 2)"),
        ("user item rating part", ["prior", "train"], "column part (prior, train) assign rows"),
        ("user item rating fold", [1, 2, 3], "column fold (1, 2, 3) assign rows"),
        ("user item rating is_test", [0, 1], "column is_test (0, 1) assign rows"),
        ("user item price x_label", [0, 1, 2], "It was read as the value"),
    ],
)
def test_ignored_split_column_raises_a_question(header, values, fragment):
    rows = [(*row, values[n % len(values)]) for n, row in enumerate(RATINGS)]
    draft = run_init(write_table("data.csv", rows, header))
    assert fragment in draft.questions
    data = load_experiment(draft.config | parse_suggestion(draft, "split"))
    holdout = data.source.get_split(data.config.experiment.split_ids[0]).test
    assert holdout.links.nnz == sum(row[-1] == values[-1] for row in rows)


def test_split_that_is_not_the_task_raises_a_question():
    files = [
        write_table(f"{name}_{partition}.csv", rows[step::2], header)
        for name, header, rows in [
            ("ratings", "user_id item_id", PAIRS),
            ("views", "user_id item_id", [(u, i % 15 + 1) for u, i in PAIRS]),
        ]
        for step, partition in enumerate(["train", "test"])
    ]
    assert "Are views_train.csv, views_test.csv the split" in run_init(*files).questions


def test_split_in_a_skipped_subdirectory_raises_a_question():
    write_table("data/ratings.csv", RATINGS, "user_id item_id rating")
    write_table("data/fold1/test.csv", RATINGS[::5], "user_id item_id rating")
    assert "fold1 hold the split?" in run_init("data").questions


def test_link_type_column_raises_a_question_whose_yaml_selects_one_type():
    rows = [(u, 20 + i, 0) for u, i in PAIRS] + [(u, u % 4 + 1, 1) for u in range(5, 21)]
    draft = run_init(write_table("link.dat", rows, "", "\t"))
    assert "link.dat, column 3 (0, 1) give the type of each link?" in draft.questions
    draft.relations["link"] |= parse_suggestion(draft, "where")
    assert load_experiment(draft.config).loaded.network.count_links("link") == len(PAIRS)


def test_unused_type_column_of_a_side_table_raises_a_question():
    rows = [(u, u % 7 + 1, ["blocks", "likes"][n % 2]) for n, (u, _) in enumerate(PAIRS)]
    draft = run_init(write_ratings(), write_table("friends.csv", rows, "user_id friend_id status"))
    assert parse_suggestion(draft, "where") == {"where": {"status": "blocks"}}


def test_table_with_an_assigned_id_column_but_no_relation_raises_a_question():
    draft = run_init(
        write_ratings(), write_table("node.dat", [(n, f"n{n}", n % 3) for n in range(1, 16)])
    )
    assert "What does node.dat hold?" in draft.questions
    assert parse_suggestion(draft, "where") == {"where": {3: 1}}


def test_property_table_raises_a_question_whose_yaml_selects_one_property():
    rows = [(i, key, f"{key[0]}{i % 4}") for i in range(1, 16) for key in ("brand", "size")]
    draft = run_init(write_ratings(), write_table("facts.csv", rows, "item_id property value"))
    assert "nearly every item is linked to every property" in draft.questions
    draft.relations["facts"] |= parse_suggestion(draft, "where")
    draft.relations["facts"]["columns"] |= parse_suggestion(draft, "to")
    links = get_links(load_experiment(draft.config).loaded.network, "facts")
    assert set(links) == {(str(i), f"b{i % 4}") for i in range(1, 16)}


def test_attribute_that_no_two_items_share_raises_a_question():
    rows = [(n // 3 + 1, f"photo{n}") for n in range(45)]
    draft = run_init(write_ratings(), write_table("photos.csv", rows, "item_id photo_id"))
    assert "no photo is linked to more than one item" in draft.questions


def test_named_duplicate_of_the_task_raises_a_question():
    draft = run_init(write_ratings(), write_table("pairs.csv", PAIRS, "user_id item_id"))
    assert "duplicates the links of the task" in draft.questions


def test_relation_between_the_task_types_needs_no_task_columns():
    draft = run_init(write_ratings(), write_table("favorites.csv", PAIRS[::2], "user_id item_id"))
    assert draft.relations["favorites"]["columns"] == {"from": "user_id", "to": "item_id"}


def test_display_name_with_fewer_values_than_an_unused_one_raises_a_question():
    rows = [(i, f"Model {i}", GENRES[i % 3]) for i in range(1, 16)]
    draft = run_init(
        write_ratings(), write_table("items.csv", rows, "item_id prod_name product_type_name")
    )
    assert parse_suggestion(draft, "name") == {"name": "prod_name"}


@pytest.mark.parametrize("name", ["entries.csv", "playlist_tracks.csv"])
def test_uncertain_join_raises_a_question_whose_yaml_is_the_joined_task(name):
    entries = write_table(name, PAIRS, "playlist_id track_id")
    owners = write_table("lists.csv", [(n, n % 5) for n in range(1, 21)], "playlist_id user_id")
    draft = run_init(entries, owners)
    relation = yaml.safe_load(re.search(r"the task's relation: `([^`]*)`", draft.questions)[1])
    task_name = draft.config["task"]["relation"]
    draft.relations[task_name] = relation
    links = get_links(load_experiment(draft.config).loaded.network, task_name)
    assert set(links) == {(str(playlist % 5), str(track)) for playlist, track in PAIRS}


def test_task_without_a_shared_target_raises_a_question():
    draft = run_init(write_table("log.csv", [(n // 5, n) for n in range(100)], "user_id item_id"))
    assert "No item is linked to more than one user" in draft.questions


def test_explained_unused_columns_raise_no_question():
    header = "user_id item_id rating service_rating price weekday comment"
    rows = [(u, i, r, u % 3, i % 4 + 0.5, u % 7, f"Read it {u * i} times") for u, i, r in RATINGS]
    items = [(i, f"Film {i}", GENRES[i % 3], 1990 + i % 4) for i in range(1, 16)]
    files = (
        write_table("ratings.csv", rows, header),
        write_table("items.csv", items, "item_id title genre year"),
    )
    assert not run_init(*files).questions


def test_disconnected_relation_raises_a_question():
    draft = run_init(
        write_ratings(), write_table("other.txt", [(n % 3 + 1, n % 5) for n in range(15)])
    )
    assert "The relation other is disconnected from the task" in draft.questions
    assert "other is disconnected from the task" in run_cli("check", "draft.yaml").stdout


def test_ambiguous_date_format_raises_a_question():
    rows = [(*pair, f"0{1 + n % 9}/0{1 + n % 7}/2020") for n, pair in enumerate(PAIRS)]
    questions = run_cli("init", write_table("a.csv", rows, "user item date")).stderr
    assert "The draft does not load" in questions and "column date" in " ".join(questions.split())


def test_vector_column_of_the_task_table_is_skipped_with_a_question():
    rows = [(u, i, [i % 3 + 0.25, -0.5]) for u, i in PAIRS]
    draft = run_init(write_table("log.tsv", rows, "user_id item_id embedding", "\t"))
    assert list(draft.relations) == ["log"]
    assert draft.questions.count("column embedding") == 1
