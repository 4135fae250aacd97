"""The counts that the protocols give on the real data sets. Skipped where those are absent."""

import pytest

import hinexp
from hinexp.config.loading import load_config
from hinexp.experiment.data import ExperimentData
from hinexp.experiment.description import describe_experiment
from hinexp.reproduction.comparison import build_statistics_table
from hinexp.reproduction.sources import load_published_values
from hinexp.results.results import Results


def describe_config(name, data):
    return describe_experiment(ExperimentData(load_config(name, ["seeds=0"]), data))


@pytest.mark.parametrize(
    ("city", "nodes", "links", "queries"),
    [
        ("ca", [13492, 528, 18100, 12026, 4926], [52010, 199067, 5317, 169487], [3672, 436]),
        ("nyc", [12204, 344, 13665, 9689, 3015], [61272, 146218, 3645, 171113], [4440, 292]),
    ],
)
def test_meetup_counts_match_reference(real_data, city, nodes, links, queries):
    groups, tags = (
        describe_config(f"meetup_{city}{task}", real_data(f"meetup-{city}"))
        for task in ("", "_tags")
    )
    relations = groups["network"]["relations"]
    assert [record["count"] for record in groups["network"]["nodes"].values()] == nodes
    assert [
        relations[name]["links"] for name in ("user_group", "user_tag", "group_tag", "user_event")
    ] == links
    assert [record["splits"][0]["queries"] for record in (groups, tags)] == queries
    assert not groups["caveats"]


def test_hetrec_tags_split_counts_match_reference(real_data):
    (split,) = describe_config("hetrec_tags", real_data("hetrec-movielens"))["splits"]
    count_names = ("training links", "test links", "queries", "candidate targets")
    assert [split[name] for name in count_names] == [13127, 2404, 1914, 13222]


def test_restaurant_statistics_match_table_1_of_jiang_et_al(real_data):
    results = Results(describe_config("restaurant", real_data("restaurant")), None, None, None)
    for label, (published_cell, measured), _ in build_statistics_table(
        load_published_values()["statistics"][0], results
    ).rows:
        assert measured.value == pytest.approx(published_cell.value, abs=0.005), label


def test_next_item_popularity_on_beauty_matches_reference(real_data):
    relation = {"from": "user", "to": "item", "file": "Beauty.txt", "format": "adjacency"}
    nodes, relations = {"user": "U", "item": "I"}, {"bought": relation | {"ordered": True}}
    config = {
        "dataset": {"name": "s3rec-beauty"},
        "schema": {"nodes": nodes, "relations": relations},
        "task": "bought",
        "split": {"by": "time", "leave_out": 1, "after_search": "history"},
        "metrics": ["hit_rate@10", "ndcg@10"],
        "methods": {"Popularity": "popularity"},
    }
    table = hinexp.run(config, data=real_data("s3rec-beauty")).table
    assert table.loc["Popularity"].tolist() == pytest.approx([0.0115, 0.0054], abs=5e-5)
