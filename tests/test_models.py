import io
import re
import sys
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import hinexp
from hinexp.methods.shared import walk_scorers
from hinexp.support.serialization import load_archive, serialize_archive
from tests.support import BOOKS, EVERY_METHOD, get_cli_error, get_links, run_cli, write_config

pytestmark = pytest.mark.usefixtures("books")
CONFIG = BOOKS | {"methods": EVERY_METHOD}


@pytest.mark.parametrize("label", EVERY_METHOD)
def test_saved_model_recommends_the_same_unseen_targets(label):
    model = hinexp.fit(CONFIG, label)
    model.save("model")
    actual = hinexp.load_model("model").recommend(k=5)
    pd.testing.assert_frame_equal(actual, model.recommend(k=5))
    assert len(actual) == 150 * 5
    assert (actual.groupby("query")["score"].diff().dropna() <= 0).all()
    rated = pd.read_csv("ratings.csv")  # the low ratings that `keep` dropped are among them
    assert actual.merge(rated, left_on=["query", "target"], right_on=["reader_id", "book_id"]).empty


@pytest.mark.parametrize("k", [1, 7, 100])
def test_lists_scored_by_target_match_lists_scored_by_query(k, monkeypatch):
    rng = np.random.default_rng(0)
    # The last users are disconnected from the rest, so that nearly all their scores tie at 0.
    users = [*rng.integers(150, size=900), 150, 151]
    items = [*rng.integers(70, size=900), 70, 71]
    pd.DataFrame({"user": users, "item": items}).to_csv("bought.csv", index=False)
    bought = {"from": "user", "to": "item", "file": "bought.csv"}
    config = {
        "schema": {"nodes": {"user": "U", "item": "I"}, "relations": {"bought": bought}},
        "task": {"relation": "bought"},
        "methods": {"P": {"method": "ppr", "tolerance": 1e-6}},
    }
    model = hinexp.fit(config, "P")
    expected = model.recommend(k=k)
    monkeypatch.setattr(walk_scorers, "_MAX_CACHED_SCORES", 0)
    monkeypatch.setattr(walk_scorers.FixedPointScorer, "__call__", None)
    pd.testing.assert_frame_equal(model.recommend(k=k), expected, rtol=1e-4, atol=0)


def test_fit_and_recommend_commands_print_lists_and_errors():
    run_cli(
        "fit",
        write_config(methods={"EASE": {"method": "ease", "search": {"l2": [1e-3, 30]}}}),
        "EASE",
        "--out",
        "m",
    )
    assert hinexp.load_model("m").method.l2 == 30
    all_lists = pd.read_csv(
        io.StringIO(run_cli("recommend", "m", "--all", "-k", 2, "--format", "csv").stdout)
    )
    assert len(all_lists) == 300
    top_name = all_lists.query("query == 'red-owl'")["name"].iloc[0]
    assert top_name in run_cli("recommend", "m", "red-owl").stdout.splitlines()[2]
    assert "Similar: red-owl" in get_cli_error("recommend", "m", "red-ow")
    assert "gives no explanations" in get_cli_error("recommend", "m", "red-owl", "--explain")
    assert "not a hinexp model" in get_cli_error(
        "fit", "books.yaml", "EASE", "--out", "ratings.csv"
    )
    assert "takes no query of several" in get_cli_error("recommend", "m", "--from", "genre=travel")
    assert "Did you mean 'EASE'" in get_cli_error("fit", "books.yaml", "ease", "--out", "m")


@pytest.mark.parametrize("label", ["ppr", "pathrank", "heters", "div_heterec", "hetelearn"])
def test_recommend_from_a_genre_returns_its_targets(label):
    actual = hinexp.fit(CONFIG, label).recommend_from({"genre": ["mystery"]}, k=5)
    assert (
        pd.read_csv("books.csv", index_col="book_id")
        .loc[actual["target"], "genres"]
        .str.contains("mystery")
        .all()
    )


@pytest.mark.parametrize(
    "label",
    [
        "ppr",
        "path",
        "pathrank",
        "learn_heterec",
        "div_heterec",
        "hetelearn",
        "heteblend",
        "first stage",
    ],
)
def test_explanation_paths_follow_existing_links(label):
    model = hinexp.fit(CONFIG, label)
    titles = pd.read_csv("books.csv", index_col="book_id")["title"]
    links = {
        frozenset(titles.get(end, end) for end in pair)
        for name in model.network.relations
        for pair in get_links(model.network, name)
    }
    for row in model.recommend("red-owl", k=3, explain=True).itertuples():
        for explanation in row.why.split("\n"):
            path, instance = re.fullmatch(r"(\w+) \d+%: (.*)", explanation).groups()
            nodes = instance.split(" → ")
            assert (nodes[0], nodes[-1], len(nodes)) == ("red-owl", row.name, len(path))
            assert all(frozenset(pair) in links for pair in pairwise(nodes))


def test_path_contributions_of_a_short_walk_sum_to_its_score():
    scorer = hinexp.fit(CONFIG, "hetelearn")._scorer
    contributions = scorer.compute_contributions({"reader": np.array([3])}, np.arange(120))
    assert sum(contributions.values()) == pytest.approx(scorer(np.array([3]))[0], rel=1e-5)


@pytest.mark.parametrize(
    "method_config",
    [{"method": "untrusted:Thing"}, {"method": "mmr", "base": {"method": "untrusted:Thing"}}],
)
def test_stored_plugin_is_imported_only_with_allow_plugin(method_config):
    hinexp.fit(CONFIG, "popularity").save("m")
    Path("m").write_bytes(serialize_archive(load_archive(Path("m")) | {"method": method_config}))
    Path("untrusted.py").write_text("open('ran', 'w').close()")
    sys.modules.pop("untrusted", None)
    assert "--allow-plugin" in get_cli_error("recommend", "m", "red-owl")
    assert not Path("ran").exists()
    get_cli_error("recommend", "m", "red-owl", "--allow-plugin")
    assert Path("ran").exists()


def test_recommend_rejects_invalid_and_newer_model_files():
    hinexp.fit(CONFIG, "popularity").save("m")
    np.savez("pickled.npz", index=np.array([{}], object))
    Path("truncated").write_bytes(Path("m").read_bytes()[:-50])
    for name in ("pickled.npz", "truncated", "books.csv"):
        assert "not a hinexp model" in get_cli_error("recommend", name, "red-owl")
    Path("m").write_bytes(serialize_archive(load_archive(Path("m")) | {"format": 1000}))
    assert "later version" in get_cli_error("recommend", "m", "red-owl")
