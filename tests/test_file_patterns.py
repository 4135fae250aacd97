"""Glob patterns in `file`."""

import zipfile
from pathlib import Path

import pytest

from hinexp.loader.file_patterns import expand_file_patterns
from hinexp.support.errors import MissingDataError
from tests.init_support import write_table
from tests.support import create_test_holdout, load_experiment

PARTS = ["part1.csv", "part2.csv", "part10.csv"]


@pytest.fixture(autouse=True)
def part_files(isolated):
    for index, name in enumerate(PARTS):
        rows = [(user, f"item{index}", f"shop{index}") for user in ("ann", "bob")]
        write_table(name, rows, "user item shop")


def load_parts(**side_relations):
    task = {"from": "user", "to": "item", "file": "part*.csv", "ordered": True}
    nodes = {"user": "U", "item": "I"} | ({"shop": "S"} if side_relations else {})
    return load_experiment(
        {
            "schema": {"nodes": nodes, "relations": {"saw": task, **side_relations}},
            "task": {"relation": "saw"},
            "methods": {"Popularity": {"method": "popularity"}},
        }
    )


def test_pattern_expands_in_natural_order_without_directories_or_duplicates():
    Path("part3.csv").mkdir()
    assert expand_file_patterns(Path(), ["part*.csv"]) == PARTS
    assert expand_file_patterns(Path(), ["part2.csv", "*"]) == [PARTS[1], PARTS[0], PARTS[2]]


def test_existing_name_with_wildcards_is_literal():
    Path("part[1].csv").touch()
    assert expand_file_patterns(Path(), ["part[1].csv"]) == ["part[1].csv"]


def test_pattern_matches_members_of_an_archive():
    with zipfile.ZipFile("all.zip", "w") as archive:
        for name in ["log/a10.csv", "log/a9.csv", "old/log/a1.csv", "log/b.csv"]:
            archive.writestr(name, "")
    expected = ["all.zip/log/a9.csv", "all.zip/log/a10.csv"]
    assert expand_file_patterns(Path(), ["all.zip/log/a*.csv"]) == expected


def test_pattern_without_a_match_is_rejected():
    for name in PARTS:
        Path(name).unlink()
    with pytest.raises(MissingDataError, match=r"'part\*.csv' matches no file"):
        _ = load_parts().inputs


def test_matches_are_hashed_inputs():
    assert list(load_parts().inputs) == PARTS
    write_table("part3.csv", [("cy", "item0", "shop0")], "user item shop")
    assert "part3.csv" in load_parts().inputs


def test_last_match_is_held_out_with_its_shared_rows():
    data = load_parts(visited={"from": "user", "to": "shop", "file": PARTS[1:]})
    holdout = create_test_holdout(data.loaded.network, task="saw", by="time", leave_out=1)
    assert holdout.links.toarray().tolist() == [[0, 0, 1]] * 2
    assert holdout.training.network.relations["visited"].links.toarray().tolist() == [[1, 0]] * 2
