"""`hinexp reproduce` with every bundled config, on miniature data."""

import json
import re
import shutil
from dataclasses import replace
from functools import cache
from pathlib import Path

import pandas as pd
import pytest

from hinexp import Results
from hinexp.config.bundled import list_bundled_configs
from hinexp.config.loading import load_config
from hinexp.reproduction import run_all
from hinexp.reproduction.pages import MARK, PAGE_NAMES
from hinexp.reproduction.sources import get_plan, load_published_values
from tests.miniatures import TINY_MEETUP
from tests.support import get_cli_error, read_metrics, run_cli

_FAST_HYPERPARAMETERS = {
    "hetelearn": {"draws": 64},
    "lfm": {"epochs": 2},
    "nmf": {"iterations": 3},
    "ials": {"iterations": 1},
    "heters": {"steps": 1},
    "learn_heterec": {"steps": 1},
    "div_heterec": {"steps": 1},
    "heteblend": {"method": "popularity"},  # it has its own tests
}


@cache
def load_bundled_config(name):
    return load_config(list_bundled_configs()[name])


@cache
def load_reduced_config(name, changes):
    """Load a bundled config with one seed, one trial in each search and little training."""
    config, methods = load_bundled_config(name), {}
    for label, method in config.experiment.methods.items():
        search = {key: values[:1] for key, values in method.search.items()}
        methods[label] = {"search": search, **_FAST_HYPERPARAMETERS.get(method.method, {})}
    reduced = {"extends": str(config.path), "seeds": [0], "methods": methods}
    if config.experiment.dataset.synthetic:
        reduced["dataset"] = {"synthetic": TINY_MEETUP}
    return replace(load_config(reduced, changes, name=name), path=config.path)


@pytest.fixture(autouse=True)
def reduced_configs(monkeypatch, without_figures):
    """Use the reduced configs, and draw no figure."""

    def load(path, changes=()):
        return load_reduced_config(path.stem, tuple(changes))

    monkeypatch.setattr(run_all, "load_config", load)


def read_files(directory):
    return {path: path.read_bytes() for path in Path(directory).rglob("*") if path.is_file()}


def read_pages():
    return {name: Path("results", name).read_text("utf-8") for name, _ in PAGE_NAMES}


def test_reproduce_runs_every_config_and_rerun_computes_nothing(miniatures, monkeypatch):
    run_cli("reproduce", "--data", miniatures, "--strict", "--jobs", 1)
    for name in get_plan()["experiments"]:
        metrics = read_metrics(f"results/{name}")
        assert set(metrics["method"]) == {row.label for row in load_bundled_config(name).variants}
        assert metrics["mean"].notna().all()
        assert {"precision@10", "recall@10", "ndcg@10", "auc"} <= set(metrics["metric"])
    assert "Against the paper" in Path("results/restaurant/report.html").read_text()
    all_metrics = pd.read_csv("results/figures.csv")
    assert list(all_metrics["experiment"].unique()) == get_plan()["experiments"]

    pages = read_pages()
    assert set(re.findall(r"\]\((.*)\)", pages["README.md"])) == pages.keys() - {"README.md"}
    assert all(table["title"] in pages["tables.md"] for table in load_published_values()["tables"])
    assert "Learned weights" in pages["claims.md"] and "the other task's" in pages["claims.md"]
    assert "Closest of all 72" in pages["diagnosis.md"]
    assert "Closest of all 72" in Path("results/index.html").read_text("utf-8")
    # The miniatures are not the published files, so they must decide nothing.
    assert set(re.findall(r"\| \*\*(.*?)\*\* \|", pages["README.md"])) == {"not testable"}
    assert "combinations" not in pages["README.md"] and "substitute data" in pages["diagnosis.md"]

    # The diagnosis reuses the run's weights, so without a departure it has the run's values.
    for name in ("meetup_nyc", "meetup_ca_tags"):
        masked = json.loads(Path(f"results/.jobs/diagnosis/{name}.json").read_text())["masked"]
        expected = Results.load(f"results/{name}").table["ndcg@10"].filter(masked).to_dict()
        assert len(expected) >= 8
        assert {label: masked[label]["ndcg@10"] for label in expected} == pytest.approx(expected)

    monkeypatch.setattr(run_all, "run_experiment", None)
    monkeypatch.setattr(run_all, "compute_diagnosis_run", None)
    run_cli("reproduce", "--data", miniatures)
    assert read_pages() == pages


def test_missing_data_keeps_earlier_results_and_their_picture(miniatures):
    run_cli("reproduce", "--data", miniatures, "--only", "restaurant_sweep")
    Path("results/restaurant_sweep/figures").mkdir(exist_ok=True)
    Path("results/restaurant_sweep/figures/sweep.svg").write_text("<svg/>")
    before = read_files("results/restaurant_sweep")
    arguments = "--data", "nowhere", "--only", "restaurant_sweep", "--strict"
    assert "missing for restaurant_sweep" in get_cli_error("reproduce", *arguments)
    page = read_pages()["runs.md"]
    (status,) = re.findall(r"\| restaurant_sweep \|.*", page)
    assert "data is missing" in status and "from a previous run" in status
    assert "Not run" not in status and "nowhere" not in page and "| HeteLearn (steps=" in page
    assert before == read_files("results/restaurant_sweep")
    (picture,) = re.findall(r"\]\((.*)\)", page)
    assert Path("results", picture).read_text() == "<svg/>"
    assert "data:image/svg" in Path("results/index.html").read_text("utf-8")


def test_partial_run_in_clone_keeps_tracked_files_and_full_one_deletes_outdated(miniatures):
    Path("results/pictures").mkdir(parents=True)
    for name, text in {
        "README.md": f"# What reproduces\n\n{MARK}.\n\n[Old](old.md) [Mine](mine.md)",
        "old.md": f"# Old\n\n{MARK}.\n\n![Old](pictures/old.svg)",
        "pictures/old.svg": "<svg/>",
        "mine.md": "# Mine",
        "pictures/mine.svg": "<svg/>",
        "figures.csv": "experiment,method,metric,mean,std,p_value,note\n"
        "restaurant_sweep,A,auc,1,0,1,substitute data\n",
    }.items():
        Path("results", name).write_text(text)
    tracked = read_files("results")

    stderr = run_cli("reproduce", "--data", miniatures, "--only", "hetrec_items_sweep").stderr
    assert tracked.items() <= read_files("results").items()
    assert "are unchanged" in stderr and "restaurant_sweep" in stderr
    assert "hetrec_items_sweep (substitute data)" in Path("results/index.html").read_text("utf-8")

    run_cli("reproduce", "--data", miniatures, "--only", "restaurant_sweep")
    assert pd.read_csv("results/figures.csv")["experiment"].nunique() == 2
    deleted = tracked.keys() - read_files("results").keys()
    assert deleted == {Path("results/old.md"), Path("results/pictures/old.svg")}


@pytest.mark.parametrize(
    "name",
    ["README.md", "claims.md", "index.html", "figures.csv", "pictures/restaurant-schema.svg"],
)
def test_user_file_is_rejected_before_any_run(miniatures, name):
    Path("pictures").mkdir()
    Path(name).write_text(f"Mine, though not {MARK}.")
    before = read_files(".")
    arguments = "--data", miniatures, "--only", "restaurant", "--out", "."
    assert name in get_cli_error("reproduce", *arguments)
    assert read_files(".") == before


def test_substitute_run_is_labelled(miniatures):
    shutil.copytree(miniatures / "hetrec-movielens", "data/hetrec-movielens")
    Path("data/hetrec-movielens/user_ratedmovies-timestamps.dat").unlink()
    run_cli("reproduce", "--only", "hetrec_items_sweep")
    (directory,) = Path("results").glob("hetrec_items_sweep+*")
    assert json.loads((directory / "manifest.json").read_text())["caveats"] == ["substitute data"]
    (status,) = re.findall(r"\| hetrec_items_sweep \|.*", read_pages()["runs.md"])
    assert "The run on the full data is pending" in status and "Not run" not in status


def test_claims_name_existing_methods():
    suffixes = [restart["suffix"] for restart in get_plan()["restart_interpretations"].values()]
    for claim in (claim for claims in get_plan()["claims"].values() for claim in claims):
        configs = map(load_bundled_config, claim["experiments"])
        labels = {variant.label for config in configs for variant in config.variants}
        assert set(claim.get("methods", [])) <= labels, claim["text"]
        baselines = set(claim.get("baselines", [])) | set(claim.get("non_baselines", []))
        assert baselines <= labels, claim["text"]
        for suffix in suffixes if claim.get("depends_on_restart") else ():
            assert any(label + suffix in labels for label in {*claim["methods"], *baselines})
