"""Tests of the commands `run`, `check`, `export` and `table`."""

import errno
import json
import os
import subprocess
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array

import hinexp
from hinexp.execution import cache
from hinexp.loader.synthetic import generate_tables
from hinexp.report.tables import build_results_table
from hinexp.settings.data import Synthetic
from tests.miniatures import TINY_MEETUP
from tests.support import BOOKS, HINEXP, get_cli_error, read_metrics, run_cli, write_config

pytestmark = pytest.mark.usefixtures("books")
NO_REPORT = "--no-report"
PLUGIN = """\
import os
import numpy as np
import hinexp

class Mine(hinexp.Method):
    power: float = 1

    def scorer(self, state, training):
        if os.path.exists("break"):
            raise RuntimeError("broken")
        degrees = training.links.sum(axis=0) + 1
        return lambda queries: np.tile(degrees**self.power * SIGN, (len(queries), 1))

SIGN = 1
"""


@pytest.fixture
def executed_labels(monkeypatch):
    """The labels of the jobs that were not reused."""
    labels, put = [], cache.JobCache.put

    def record(self, job, outcome):
        labels.append(job.label)
        put(self, job, outcome)

    monkeypatch.setattr(cache.JobCache, "put", record)
    return labels


def read_files(directory):
    return {path: path.read_bytes() for path in Path(directory).rglob("*") if path.is_file()}


def test_run_writes_metrics_timings_and_manifest():
    methods = BOOKS["methods"] | {
        "EASE": {"method": "ease", "search": {"l2": [1e-3, 30]}},
        "Walk": "hetelearn",
    }
    result = run_cli("run", write_config(methods=methods, seeds=[0, 1]), NO_REPORT)
    assert "nDCG@10" in result.stdout and "Written" not in result.stdout
    metrics, by_seed = read_metrics("results/books"), pd.read_csv("results/books/by_seed.csv")
    assert list(metrics)[:4] == ["method", "metric", "mean", "std"]
    walk_values = by_seed.query("method == 'Walk' and metric == 'auc'")["value"]
    assert metrics.iloc[-1][["mean", "std"]].tolist() == pytest.approx(
        [walk_values.mean(), walk_values.std()]
    )
    assert list(pd.read_csv("results/books/timings.csv"))[:4] == [
        "method",
        "seed",
        "fit_seconds",
        "score_seconds",
    ]
    manifest = json.loads(Path("results/books/manifest.json").read_text())
    assert set(manifest["inputs"]) == {"ratings.csv", "books.csv", "friends.csv"}
    assert manifest["rows"]["EASE"]["runs"][0]["chosen"] == {"l2": 30}
    assert sum(manifest["rows"]["Walk"]["runs"][1]["learned"]["weights"].values()) == pytest.approx(
        1
    )
    assert hinexp.Results.load("results/books").per_query("auc").shape[1] == 4


def test_search_uses_method_select_by_and_records_boundary():
    search = {"method": "rp3beta", "search": {"beta": [0, 0.5, 4]}}
    methods = {"novel": search | {"select_by": "novelty@10"}, "usual": search}
    records = hinexp.run(BOOKS | {"methods": methods}).manifest["rows"]
    (novel,), (usual,) = (records[label]["runs"] for label in methods)
    assert (novel["chosen"], novel["at_edge"]) == ({"beta": 4}, ["beta"])
    assert usual["chosen"]["beta"] < 4 and usual["at_edge"] == []


def test_run_with_overrides_lists_them_and_uses_separate_directory():
    run_cli("run", write_config(), NO_REPORT)
    before = read_files("results/books")
    assert (
        "--set seeds=[3] --only PageRank"
        in run_cli(
            "run", "books.yaml", "--set", "seeds=[3]", "--only", "PageRank", NO_REPORT
        ).stdout
    )
    (changed,) = Path("results").glob("books+*")
    assert set(read_metrics(changed)["method"]) == {"PageRank"}
    assert read_files("results/books") == before


def test_rerun_executes_only_invalidated_jobs(executed_labels, monkeypatch):
    def run_and_list_executed(*options):
        executed_labels.clear()
        run_cli("run", write_config(), NO_REPORT, *options)
        return list(executed_labels)

    both = ["Popularity", "PageRank"]
    assert run_and_list_executed() == both
    assert (
        run_and_list_executed()
        == run_and_list_executed("--set", "metrics=[map, mrr@5, coverage@20]")
        == []
    )
    assert run_and_list_executed("--set", "methods.PageRank.alpha=0.5") == ["PageRank"]
    assert (
        run_and_list_executed("--fresh") == run_and_list_executed("--set", "split.test=0.3") == both
    )
    for path in Path("results/.jobs").iterdir():
        path.write_bytes(path.read_bytes()[:100])
    assert run_and_list_executed() == both
    with Path("friends.csv").open("a") as file:
        file.write("amber-fox,new-user\n")
    assert run_and_list_executed() == both
    monkeypatch.setattr(cache, "hash_method_code", lambda method: "other code")
    assert run_and_list_executed() == both


def test_plugin_is_searched_isolated_and_rerun_after_edit():
    def run(status=0):
        completed = subprocess.run(
            [*HINEXP, "run", "books.yaml", NO_REPORT], capture_output=True, text=True
        )
        assert completed.returncode == status, completed.stderr
        assert "Traceback" not in completed.stderr
        return completed

    Path("mine.py").write_text(PLUGIN)
    write_config(
        methods={
            "Mine": {"method": "mine:Mine", "search": {"power": [-1, 1]}},
            "Popularity": "popularity",
        }
    )
    Path("break").touch()
    assert "Mine failed: RuntimeError: broken (mine.py, line 10)" in run(1).stderr
    assert set(read_metrics("results/books")["method"]) == {"Popularity"}
    Path("break").unlink()
    run()
    table = hinexp.Results.load("results/books").table
    assert table.loc["Mine"].equals(table.loc["Popularity"])
    before = read_files("results/books")
    Path("mine.py").write_text(PLUGIN.replace("SIGN = 1", "SIGN = np.nan"))
    assert "Mine failed: the scorer returned NaN" in run(2).stderr
    assert read_files("results/books") == before


def test_full_disk_preserves_earlier_results(monkeypatch):
    run_cli("run", write_config(), NO_REPORT)
    before, write = read_files("results/books"), Path.write_bytes

    def write_until_disk_full(path, content):
        if content.startswith(b"method,metric"):
            write(path, content[:9])
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return write(path, content)

    monkeypatch.setattr(Path, "write_bytes", write_until_disk_full)
    assert "No space left" in get_cli_error("run", write_config(seeds=[5]), NO_REPORT)
    assert read_files("results/books") == before


def test_ranking_large_catalogue_uses_bounded_memory():
    size, rng = 100_000, np.random.default_rng(0)
    links = csr_array(
        (np.ones(5 * size), (np.repeat(np.arange(size), 5), rng.integers(size, size=5 * size))),
        (size, size),
    )
    network = hinexp.build_network({"rated": {"from": "user", "to": "item", "data": links}})
    tracemalloc.start()
    results = hinexp.run(
        {"task": "rated", "methods": {"P": "popularity"}, "sample_queries": 1000}, network
    )
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 400e6  # the scores of the sample alone would take 800 MB
    assert len(results.per_query("auc")) == 1000
    assert "sample of at most 1,000 queries" in repr(results)
    assert "One split with 1,000 test queries" in build_results_table(results).notes[0]


def test_synthetic_label_is_in_all_outputs_of_generated_data_only():
    tiny = "--set", f"dataset.synthetic={json.dumps(TINY_MEETUP)}", "--only", "RWR"
    assert "synthetic" in run_cli("run", "meetup_blr", *tiny, "--out", "synthetic").stdout
    (directory,) = Path("synthetic").glob("meetup*")
    for path, content in read_files(directory).items():
        assert b"synthetic" in content or path.suffix == ".pdf" or path.name.startswith("."), path
    Path("crawl").mkdir()
    for name, table in generate_tables(Synthetic(**TINY_MEETUP)).items():
        table.to_csv(f"crawl/{name}", index=False)
    assert (
        "synthetic"
        not in run_cli(
            "run", "meetup_blr", "--set", "dataset.dir=crawl", "--only", "RWR", NO_REPORT
        ).stdout
    )
    assert read_metrics(next(Path("results").glob("meetup*")))["mean"].equals(
        read_metrics(directory)["mean"]
    )


def test_exported_split_reproduces_metric_values():
    run_cli(
        "export",
        write_config(split={"validation": 0.2}, seeds=[0, 1], methods={"L": "learn_heterec"}),
    )
    files = {
        part: f"results/books/splits/{{seed}}/{part}.csv"
        for part in ("train", "validation", "test")
    }
    file_split_config = write_config(
        "given", split={"by": "files", **files}, seeds=[0, 1], methods={"L": "learn_heterec"}
    )
    assert hinexp.run(file_split_config).table.equals(hinexp.run("books.yaml").table)
    overlapping = "split.validation=results/books/splits/0/test.csv"
    assert (
        f"{len(pd.read_csv('results/books/splits/0/test.csv'))} pairs in common"
        in get_cli_error("check", file_split_config, "--set", overlapping, "--set", "seeds=0")
    )


def test_export_names_cold_start_protocol():
    run_cli("export", write_config(split={"by": "cold", "cold": "queries"}))
    notes = pd.read_csv("results/books/splits/0/test.csv")["note"]
    assert set(notes) == {"cold-start queries: only held-out reader nodes are tested"}


def test_score_file_is_evaluated_and_checked_against_split():
    config = write_config(
        methods={"Popularity": "popularity", "Other": {"method": "scores", "file": "{seed}.csv"}}
    )
    run_cli("export", config)
    train, queries, targets = (
        pd.read_csv(f"results/books/splits/0/{name}.csv")
        for name in ("train", "queries", "targets")
    )
    targets["score"] = targets["target"].map(train["target"].value_counts()).fillna(0)
    scores = queries.merge(targets, how="cross")
    scores.to_csv("0.csv", index=False)
    table = hinexp.run(config).table
    assert table.loc["Other"].equals(table.loc["Popularity"])

    scores[scores["score"] > 8].to_csv("0.csv", index=False)
    table = hinexp.run(config).table
    assert np.isnan(table.loc["Other", "auc"])
    assert table.loc["Other", "ndcg@10"] == table.loc["Popularity", "ndcg@10"]
    unseen = scores.merge(train, how="left", indicator=True).query("_merge == 'left_only'")
    unseen[["query", "target", "score"]].to_csv("0.csv", index=False)
    assert "another split" in get_cli_error("run", config, "--set", "split.test=0.5", NO_REPORT)
    for records in (scores, scores.drop(columns="split")):
        records.to_csv("1.csv", index=False)
        assert "another split" in get_cli_error("run", config, "--set", "seeds=1", NO_REPORT)


def test_table_joins_runs():
    run_cli("run", write_config("first"), NO_REPORT)
    run_cli(
        "run",
        write_config(
            "second",
            methods={"PageRank": "ppr", "=1+1": "random", "NA": "random"},
            metrics=["auc", "mrr"],
        ),
        NO_REPORT,
    )
    lines = run_cli(
        "table", "results/first", "results/second", "--format", "csv"
    ).stdout.splitlines()
    assert lines[0] == "method,first: AUC,second: AUC,protocol"
    assert [line.split(",")[0] for line in lines[1:]] == ["Popularity", "PageRank", "'=1+1", "NA"]
    assert lines[3].split(",")[1:] == lines[4].split(",")[1:]
    assert (
        float(lines[2].split(",")[1])
        == hinexp.Results.load("results/first").table.loc["PageRank", "auc"]
    )
    assert "| Popularity |" in run_cli("table", "results/first", "results/second").stdout
    assert "not a results directory" in get_cli_error("table", "results")


def test_results_round_trip_through_files():
    config = write_config(metrics=["hit_rate@1000"], methods={"P": "popularity"})
    for changes in ([], ["metrics=[auc, novelty@10]"]):
        fresh = hinexp.run(config, out="results", changes=changes)
        pd.testing.assert_frame_equal(
            hinexp.Results.load(fresh.folder).table, fresh.table, check_exact=True
        )
    (fresh.folder / "metrics.csv").write_text("method;metric;mean\nP;auc;0,5\n")
    assert "metrics.csv is not as hinexp wrote it" in get_cli_error("table", fresh.folder)


def test_each_fold_is_a_separate_split():
    timings = hinexp.run(
        BOOKS | {"split": {"folds": 3}, "seeds": [0, 1]}, only=["Popularity"]
    ).timings
    assert timings[["seed", "fold"]].to_numpy().tolist() == [
        [seed, fold] for seed in (0, 1) for fold in range(3)
    ]


def test_friedman_test_ranks_one_of_two_tied_variants_of_the_reference():
    methods = {"A": "popularity", "Same": "popularity", "R": "random", "W": "rp3beta"}
    results = hinexp.run(write_config(methods=methods, compare_to="A"))
    (test,) = results.manifest["friedman"].values()
    assert set(test["mean_ranks"]) == {"A", "R", "W"}
