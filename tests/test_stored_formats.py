"""Models and results directories written by releases 0.1.0 (format 1) and 0.2.0 (format 2)."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

import hinexp
from tests.support import ROOT, run_cli

FORMAT_1, FORMAT_2 = ROOT / "tests" / "format_1", ROOT / "tests" / "format_2"
MODEL_PATHS = sorted(ROOT.glob("tests/format_*/models/*.npz"))
REFITTED_MODEL_PATHS = sorted(FORMAT_1.glob("models/*heteblend*.npz"))


def format_model_id(path):
    return f"{path.parents[1].name}-{path.stem}"


@pytest.mark.parametrize(
    "path", [path for path in MODEL_PATHS if path not in REFITTED_MODEL_PATHS], ids=format_model_id
)
def test_stored_model_recommends_as_in_its_release(path):
    stored = pd.read_csv(
        path.parents[1] / "recommendations.csv", dtype={"query": str, "target": str, "name": str}
    )
    expected = stored[stored.pop("model") == path.stem].reset_index(drop=True)
    actual = hinexp.load_model(path).recommend(list(expected["query"].unique()), k=3)
    pd.testing.assert_frame_equal(actual[expected.columns], expected, rtol=1e-3, check_dtype=False)


@pytest.mark.parametrize("path", REFITTED_MODEL_PATHS, ids=format_model_id)
def test_format_1_heteblend_model_is_refitted_on_load(path):
    model = hinexp.load_model(path)
    other = hinexp.load_model(FORMAT_1 / "models" / "popularity.npz")
    assert model.network.fingerprint == other.network.fingerprint
    assert "fitted anew" in model.get_notes()[-1] and model.method.list_nested_methods()[-1].rerank
    ranking = model.recommend(k=2)
    assert ranking["query"].nunique() == 14 and ranking["name"].str.startswith("Item").all()
    model.save("model")
    pd.testing.assert_frame_equal(hinexp.load_model("model").recommend(k=2), ranking)


def load_and_check_metrics(directory):
    """Load a results directory, and compare its metrics with the stored files."""
    results = hinexp.Results.load(directory)
    assert results.per_query("auc").mean().tolist() == pytest.approx(results.table["auc"].tolist())
    stored = pd.read_csv(directory / "metrics.csv", keep_default_na=False, na_values="NaN")
    pd.testing.assert_frame_equal(results.metrics[stored.columns], stored)
    return results


def test_format_2_results_load_with_all_stored_fields():
    results = load_and_check_metrics(FORMAT_2 / "run")
    stored = json.loads((FORMAT_2 / "run" / "manifest.json").read_bytes())
    for key in stored.keys() - {"format"}:
        assert results.manifest[key] == stored[key], key
    expected_means = stored["breakdowns"]["degree"]["means"]["ndcg@10"]
    assert results.breakdown("degree").T.to_dict("list") == expected_means


def test_format_2_results_print_the_table_of_their_release():
    def extract_table_rows(text):
        return [line for line in text.splitlines() if line.startswith("|")]

    expected = extract_table_rows((FORMAT_2 / "table.txt").read_text("utf-8"))
    assert len(expected) == 6
    assert extract_table_rows(run_cli("table", FORMAT_2 / "run").stdout) == expected


@pytest.mark.parametrize("name", ["run", "early_run"])
def test_format_1_results_load_with_all_stored_fields(name):
    results = load_and_check_metrics(FORMAT_1 / name)
    stored = json.loads((FORMAT_1 / name / "manifest.json").read_bytes())
    by_degree, breakdown = stored.pop("by_degree"), results.breakdown("degree")
    assert breakdown.T.to_dict("list") == by_degree["means"]
    assert list(breakdown) == by_degree["links"]
    assert results.manifest["breakdowns"]["degree"]["counts"] == by_degree["queries"]
    for label, row in results.manifest["rows"].items():
        flat = [fit.pop("learned") | fit for fit in row["runs"]]
        assert row | {"runs": flat} == stored["rows"][label]
    completed = {"rows"} if name == "run" else {"rows", "friedman", "network"}
    for key in stored.keys() - completed:
        assert results.manifest[key] == stored[key], key


@pytest.mark.parametrize("has_values", [True, False])
def test_format_1_results_print_with_corrected_significance_marks(has_values):
    shutil.copytree(FORMAT_1 / "run", "old")
    if not has_values:
        Path("old/per_query.npz").unlink()
    # That release gave these cells ** and *, for p = .0098 and .031 among three rows.
    assert "| W (steps=2) | 0.5000- | 0.4670 | 0.7173 |" in run_cli("table", "old").stdout
    assert hinexp.Results.load("old").metrics["difference_low"].notna().any() == has_values
    assert "left out groups" in run_cli("table", "old", "--by", "degree").stdout
    assert "Run its config again" in run_cli("table", "old", "--by", "popularity", status=2).stderr
