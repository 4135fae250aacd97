"""Tests of the leaderboard on tiny synthetic benchmarks, and of its configs on the real ones."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import hinexp
from hinexp.config.loading import load_config
from hinexp.leaderboard.benchmark_results import BenchmarkResult, MethodResult
from hinexp.leaderboard.comparison import estimate_mean
from hinexp.leaderboard.page import build_overview
from hinexp.leaderboard.plan import LeaderboardPlan, parse_method_options
from hinexp.leaderboard.published_results import Benchmark, load_benchmark_registry
from hinexp.loader.download import get_known_checksums
from hinexp.loader.store import list_input_files
from tests.benchmark_miniatures import write_benchmarks
from tests.support import get_cli_error, run_cli

pytestmark = pytest.mark.usefixtures("without_figures")

PLUGIN_SOURCE = """
import numpy as np
from hinexp import Method

class Parity(Method):
    def scorer(self, state, training):
        nodes = training.network.nodes
        users = np.array(nodes[training.query_type].ids, int)
        items = np.array(nodes[training.target_type].ids, int)
        return lambda queries: 1.0 * (users[queries, None] % 2 == items % 2)

class Broken(Method):
    def scorer(self, state, training):
        raise ValueError("scorer error")
"""


@pytest.fixture(scope="module")
def data_directory(tmp_path_factory):
    return write_benchmarks(tmp_path_factory.mktemp("benchmarks"))


@pytest.fixture
def run_leaderboard(data_directory):
    Path("user_methods.py").write_text(PLUGIN_SOURCE)
    return lambda *arguments, status=0: run_cli(
        "leaderboard", "--data", data_directory, "--jobs", 1, *arguments, status=status
    )


def read_page(name="leaderboard+partial"):
    return Path(f"results/{name}.md").read_text("utf-8")


def test_every_benchmark_runs_with_added_method(run_leaderboard):
    added = "Walk: {method: ppr, alpha: 0.5}"
    run_leaderboard("--rows", "Popularity,Walk", "--method", added, "--set", "seeds=[0]")
    assert read_page().count("\n| Walk |") == read_page().count("\n| Popularity |") == 10
    # The miniatures are not the published files, so they are not comparable.
    assert read_page().count("(substitute data)") == 10
    assert (
        "not compared with published results" in read_page()
        and "Best published result;" not in read_page()
    )


def test_page_compares_all_methods_with_best_published_result(run_leaderboard, monkeypatch):
    monkeypatch.setattr("hinexp.experiment.data.find_substitute_files", lambda *arguments: [])
    run_leaderboard("--only", "lightkg-lastfm")
    rows = {line.split(" | ")[0][2:]: line for line in read_page().split("\n")}
    assert (
        "0.3053" in rows["AdaKG (CIKM 2026)"]
        and "Best published result; source: authors" in rows["AdaKG (CIKM 2026)"]
    )
    assert "mean of 3 seeds" in rows["HeteBlend"]
    assert "selected l2=" in rows["EASE"] and "seeds" not in rows["EASE"]
    assert "one seed" in rows["LightGCN (all relations)"] and "tuned in advance" in read_page()
    assert "## LightGCN" not in read_page()  # a baseline has no section in the overview
    assert "Of 1 benchmarks, HeteBlend is" in read_page()
    assert "HeteBlend" in Path("results/leaderboard+partial.svg").read_text("utf-8")

    run_leaderboard(
        "--only", "lightkg_lastfm", "--rows", "EASE", "--set", "split.after_search=train"
    )
    assert "(changed protocol)" in read_page() and "0.3053" not in read_page()


def test_slow_adds_untuned_embedding_baselines_and_keeps_tuned_ones(run_leaderboard):
    only = "--only", "kgat_amazon_book", "--rows", "BPR"
    assert "unknown method label" in get_cli_error("leaderboard", *only).lower()
    run_leaderboard(*only, "--slow")
    assert "\n| BPR |" in read_page() and "not tuned here" in read_page()
    plans = (LeaderboardPlan(["youshu"], include_slow_baselines=slow) for slow in (False, True))
    default, slow = (plan.load_configs()["youshu"] for plan in plans)
    assert default.experiment.methods == slow.experiment.methods


def test_failing_added_method_does_not_stop_others(run_leaderboard):
    added = (
        "--method",
        "user_methods:Parity",
        "--method",
        "user_methods:Broken",
        "--set",
        "seeds=[0]",
    )
    run_leaderboard("--only", "youshu", "--rows", "Popularity,Parity,Broken", *added, status=1)
    assert "## Parity" in read_page() and "| Popularity | **+" in read_page()
    assert "Broken failed" in read_page() and "scorer error" in read_page()


def test_placebo_writes_separate_page(run_leaderboard):
    stdout = run_leaderboard("--only", "youshu", "--rows", "RP3beta", "--placebo").stdout
    assert "passes" in stdout and "| Youshu | passes |" in read_page("leaderboard+placebo+partial")


def test_missing_data_writes_partial_page():
    assert "data is missing for ihgcl_amazon" in get_cli_error("leaderboard")
    assert read_page().count("Not run: data is missing") == 10
    assert not Path("results/leaderboard.md").exists()


def test_existing_user_file_is_rejected_before_any_run(data_directory):
    Path("results").mkdir()
    Path("results/leaderboard.md").write_text("my own notes")
    assert "did not write" in get_cli_error("leaderboard", "--data", data_directory)
    assert [path.name for path in Path("results").iterdir()] == ["leaderboard.md"]


def test_invalid_options_are_rejected():
    assert "Did you mean 'youshu'" in get_cli_error("leaderboard", "--only", "yoshu")
    assert "Did you mean 'EASE'" in get_cli_error("leaderboard", "--rows", "ease")
    assert "label EASE is reserved" in get_cli_error("leaderboard", "--method", "EASE: ppr")
    assert "the label A" in get_cli_error("leaderboard", "--method", "m:A", "--method", "n:A")


def test_parse_method_options_accepts_each_syntax():
    assert parse_method_options(["m:A", "{method: m:B, size: 2}", "Mine: {method: m:C}"]) == {
        "A": {"method": "m:A"},
        "B": {"method": "m:B", "size": 2},
        "Mine": {"method": "m:C"},
    }


def test_confidence_interval_matches_one_sample_t_test():
    values = np.random.default_rng(0).random(50)
    assert estimate_mean(values)[1:] == pytest.approx(
        stats.ttest_1samp(values, 0).confidence_interval()
    )


def test_overview_counts_losses_and_wins_symmetrically():
    def build_result(published_value):
        values = pd.Series(np.tile([0.1, 0.3], 50))  # 0.2 ± 0.02
        method_results = [
            MethodResult("Ours", False, [values], 1, 1.0, {}, []),
            MethodResult("Baseline", True, [values + np.tile([0.04, 0.06], 50)], 1, 1.0, {}, []),
        ]
        published = {"method": "R", "values": [published_value], "source": "notes"}
        return BenchmarkResult(
            "b", Benchmark(title="B", best_published=published), ["Recall"], method_results
        )

    _, summary, table = build_overview([build_result(value) for value in (0.1, 0.19, 0.21, 0.4)])
    assert [(row.cells[1].text, row.cells[1].is_best) for row in table.rows] == [
        ("+100.0% above", True),
        ("+5.3% not significant", False),
        ("−4.8% not significant", False),
        ("−50.0% below", True),
    ]
    assert table.rows[0].cells[4].text == "−20.0% below"
    assert "on 2 (1 significantly), and lower in some metric on 2 (1 significantly)" in summary
    assert summary.endswith("+0.1%.")


@pytest.mark.parametrize("name", load_benchmark_registry().benchmarks)
def test_each_benchmark_has_download_urls_and_published_sources(name):
    experiment, benchmark = load_config(name).experiment, load_benchmark_registry().benchmarks[name]
    assert (
        set(list_input_files(experiment.tables))
        == get_known_checksums(experiment.dataset.name).keys()
    )
    assert experiment.select_by == experiment.metrics[0]
    for published in [*benchmark.baselines, benchmark.best_published]:
        assert len(published.values) == len(experiment.metrics)
        assert published.source in load_benchmark_registry().sources


@pytest.mark.parametrize(
    ("name", "training_count", "test_count", "expected_metrics"),
    [
        ("ihgcl_amazon", 156_632, 39_159, [0.0488, 0.0342]),
        ("ihgcl_lastfm", 74_306, 18_528, [0.1026, 0.0973]),
        ("ihgcl_yelp", 158_760, 39_637, [0.0648, 0.0393]),
        ("ihgcl_douban_book", 633_649, 158_413, [0.0705, 0.0643]),
        ("lightkg_lastfm", 17_350, 1_916, [0.1192, 0.0365]),
        ("youshu", 34_416, 9_746, [0.2032, 0.1140]),
        ("boxgnn_lastfm", 54_617, 6_827, [0.0591, 0.0403]),
        ("boxgnn_movielens", 18_418, 2_303, [0.0440, 0.0278]),
        ("citeulike_a", 55_510, 149_476, [0.0040]),
        ("kgat_amazon_book", 652_514, 193_920, [0.0287, 0.0123]),
    ],
)
def test_real_benchmark_has_expected_split_and_popularity_metrics(
    real_data, name, training_count, test_count, expected_metrics
):
    data = real_data(name.replace("_", "-"))
    results = hinexp.run(name, changes=["seeds=[0]"], only=["Popularity"], data=data)
    split = results.manifest["splits"][0]
    assert (split["training links"], split["test links"]) == (training_count, test_count)
    assert results.table.loc["Popularity"].tolist() == pytest.approx(expected_metrics, abs=5e-5)
