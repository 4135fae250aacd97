"""The verdict rules, the diagnosis and the first page, on constructed results."""

from itertools import combinations, permutations

import numpy as np
import pandas as pd
import pytest

from hinexp import Results
from hinexp.methods.ppr import Ppr
from hinexp.report.page import render_markdown_page
from hinexp.reproduction import claims, comparison
from hinexp.reproduction.claim_verdicts import build_boundary_table, evaluate_claim
from hinexp.reproduction.claims import combine_verdicts, evaluate_ranking_claim
from hinexp.reproduction.diagnosis import build_diagnosis
from hinexp.reproduction.diagnosis_runs import load_diagnosis_run, save_diagnosis_run
from hinexp.reproduction.pages import MARK
from hinexp.reproduction.rwr_variants import iterate_rwr_variants
from hinexp.reproduction.sources import get_plan, load_published_values
from hinexp.reproduction.summary_page import build_summary_page
from hinexp.reproduction.table_verdicts import evaluate_table
from hinexp.splitter.source import SplitId
from tests.support import load_experiment

TABLE = {
    "title": "T",
    "experiment": "same",
    "other_crawls": ["a", "b"],
    "metrics": ["auc"],
    "rows": {"A": [0.9], "B": [0.8], "HeteRS": [0.1]},
}
PUBLISHED_MEANS = {"A": 0.9, "B": 0.8, "HeteRS": 0.1}


def build_results(means, metrics=("auc",), noise=0.1, caveats=(), **manifest):
    """Build results whose 400 per-query values have exactly the `means`, in all `metrics`."""
    rng = np.random.default_rng(0)
    errors = {label: rng.normal(0, noise, 400) for label in means}
    values = {label: means[label] + errors[label] - errors[label].mean() for label in means}
    rows = [(label, metric, mean) for label, mean in means.items() for metric in metrics]
    manifest = {
        "name": "x",
        "rows": {label: {"section": None, "runs": []} for label in means},
        "main_metric": metrics[0],
        "caveats": list(caveats),
        "config": {"split": {}, "dataset": {}},
        "changes": [],
        "friedman": {},
    } | manifest
    details = {"queries": list(range(400)), "values": dict.fromkeys(metrics, values)}
    frame = pd.DataFrame(rows, columns=["method", "metric", "mean"])
    return Results(manifest, frame, None, None, details)


@pytest.mark.parametrize(
    ("mean", "expected"), [(0.7, "holds"), (0.605, "inconclusive"), (0.5, "does not hold")]
)
def test_claim_verdict_follows_paired_difference(mean, expected):
    results = build_results({"A": mean, "B": 0.6, "C": 0.2})
    evidence = evaluate_ranking_claim({"methods": ["A"]}, results)
    assert (evidence.verdict, evidence.summary) == (expected, f"A {mean:.3f} against B 0.600")
    difference, low, high = evidence.difference
    assert low < difference == pytest.approx(mean - 0.6) and difference < high


@pytest.mark.parametrize(
    ("keys", "verdict", "summary"),
    [
        ({}, "holds", "A 0.700 against C"),
        ({"every": True}, "does not hold", "B 0.500 against C"),
        ({"factor": 2}, "does not hold", "A 0.700 against 2 × C"),
        ({"negated": True}, "does not hold", "A 0.700 against C"),
    ],
)
def test_claim_keys_change_verdict(keys, verdict, summary):
    results = build_results({"A": 0.7, "B": 0.5, "C": 0.6})
    evidence = evaluate_ranking_claim({"methods": ["A", "B"], "baselines": ["C"]} | keys, results)
    assert evidence.verdict == verdict and evidence.summary.startswith(summary)


@pytest.mark.parametrize(
    ("rank", "expected"), [(1.4, "holds"), (1.6, "inconclusive"), (2.6, "does not hold")]
)
def test_friedman_claim_uses_critical_difference(rank, expected):
    test = {"mean_ranks": {"A": rank, "B": 2, "C": 3}, "critical_difference": 0.5}
    results = build_results({"A": 0.9, "B": 0.1, "C": 0.1, "D": 1}, friedman={"all": test})
    claim = {"methods": ["A"], "test": "friedman"}
    assert evaluate_ranking_claim(claim, results).verdict == expected


def test_star_counts_only_significant_lead_at_its_level():
    results = build_results({"A": 0.9, "B": 0.885, "HeteRS": 0.95})  # 0.01 < p < 0.05 for B
    strict, lenient = {"default": 0.01}, {"default": 0.01, "B": 0.05}
    outcomes = [
        claims.evaluate_stars(TABLE | {"star_levels": levels}, results, excluded)[:2]
        for levels, excluded in [(strict, ()), (lenient, ()), (lenient, ["HeteRS"])]
    ]
    assert outcomes == [
        ("does not hold", "0 of 2 stars are reached"),
        ("does not hold", "1 of 2 stars are reached"),
        ("holds", "1 of 1 stars are reached"),
    ]


@pytest.mark.parametrize(("rho", "expected"), [(0.25, "holds"), (0.0, "does not hold")])
def test_reinforcement_claim_needs_positive_rho_on_every_split(rho, expected):
    results = build_results({"A": 0.5})
    results.manifest["rows"]["A"]["runs"] = [{"chosen": {"rho": 0.5}}, {"chosen": {"rho": rho}}]
    assert claims.evaluate_reinforcement("A", results).verdict == expected


def test_other_protocol_decides_own_claim_but_not_published_one():
    runs = {
        "restaurant": build_results({"A": 0.7, "B": 0.6}),
        "hetrec_tags": build_results({"A": 0, "B": 0.6}),
    }
    claim = {"text": "A wins", "methods": ["A"], "experiments": list(runs)}
    outcome = evaluate_claim(claim, "Jiang et al.", runs, {})
    assert outcome.verdict == "holds"
    assert outcome.evidence_table.rows[1].cells[-1].text == "no verdict"
    assert evaluate_claim(claim, "hinexp", runs, {}).verdict == "does not hold"


def test_claim_notes_name_interpretation_and_reconstruction():
    runs = {"x": build_results({"A": 0.7, "A, one β": 0.5, "B": 0.6, "HeteRS": 0.8})}
    claim = {"text": "A wins", "methods": ["A"], "baselines": ["B"], "experiments": ["x"]}
    outcome = evaluate_claim(claim | {"depends_on_restart": True}, "them", runs, {})
    assert (outcome.verdict, outcome.notes) == (
        "holds",
        ["With no restart in other node types: does not hold."],
    )
    outcome = evaluate_claim(claim | {"baselines": ["B", "HeteRS"]}, "them", runs, {})
    assert outcome.notes == ["Rests on reconstructed methods. Without them: holds."]


def test_boundary_table_lists_baseline_at_grid_boundary():
    results = build_results({"A": 0.7, "B": 0.6})
    trials = [{"l2": 1, "auc": 0.3}, {"l2": 10, "auc": 0.5}, {"l2": 100, "auc": 0.55}]
    fit = {"chosen": {"l2": 100}, "validation": trials, "at_edge": ["l2"]}
    results.manifest["rows"]["B"]["runs"] = [fit, fit | {"at_edge": []}]
    claim = {"methods": ["A"], "experiments": ["x"], "metric": "auc"}
    (row,) = build_boundary_table([claim], {"x": results}).rows
    assert [cell.text for cell in row.cells] == ["B", "l2 = 100 on 1 of 2 splits, by up to 0.0500"]


def test_combine_verdicts_returns_weakest():
    assert combine_verdicts(["holds", "does not hold", "inconclusive"]) == "does not hold"
    assert combine_verdicts(["holds", "inconclusive"]) == "inconclusive"
    assert combine_verdicts([]) == "not testable"


@pytest.mark.parametrize(
    ("name", "means", "expected"),
    [
        ("same", (0.88, 0.82, 0.14), "yes"),
        ("same", (0.86, 0.76, 0.06), "partly"),  # the mean error is 0.04
        ("same", (0.842, 0.84, 0.1), "no"),  # the highest mean, but not significantly
        ("same", (0.8, 0.81, 0.1), "no"),
        ("same", (0.84, 0.8, 0.1), "yes"),
        ("a", (0.45, 0.4, 0.09), "yes"),
        ("a", (0.45, 0.4, 0.11), "partly"),  # the ratio to HeteRS is 4.1, not 9
        ("a", (0.4, 0.45, 0.05), "partly"),
        ("a", (0.4, 0.45, 0.2), "no"),
    ],
)
def test_table_verdict_counts_passed_tests(name, means, expected):
    results = build_results(dict(zip(PUBLISHED_MEANS, means, strict=True)))
    assert evaluate_table(TABLE, {name: results}).verdict == expected


@pytest.mark.parametrize("caveat", ["synthetic data", "substitute data"])
def test_table_is_not_testable_on_data_with_caveat(caveat):
    results = build_results(PUBLISHED_MEANS, caveats=[caveat])
    assert evaluate_table(TABLE, {"same": results, "a": results})[1:3] == (caveat, "not testable")


def test_table_notes_name_reconstruction_and_fitted_interpretation():
    table = TABLE | {"interpretation": {"experiment": "fitted", "phrase": "a fitted split"}}
    runs = {
        "same": build_results({"A": 0.5, "B": 0.4, "HeteRS": 0.6}),
        "fitted": build_results(PUBLISHED_MEANS),
    }
    outcome = evaluate_table(table, runs)
    assert (outcome.verdict, outcome.best_method) == ("no", "HeteRS (reconstructed), not A")
    assert outcome.notes == [
        "Without the reconstructed HeteRS and PathRank: partly.",
        "With a fitted split: yes (AUC differs by 0.000 on average).",
    ]


@pytest.mark.parametrize(
    ("mean", "notes"), [(0.9, []), (0.7, ["With no restart in other node types: partly."])]
)
def test_restart_note_ignores_difference_from_fewer_crawls(mean, notes):
    runs = {
        "a": build_results({"A": 0.4, "B": 0.45, "HeteRS": 0.2}),
        "b": build_results(PUBLISHED_MEANS | {"A, one β": mean}),
    }
    outcome = evaluate_table(TABLE, runs)
    assert (outcome.data, outcome.verdict) == ("2 other crawls", "no")
    assert [note for note in outcome.notes if "restart" in note] == notes


def test_order_agreement_matches_enumeration():
    expected, actual = np.random.default_rng(1).random((2, 4, 3))

    def count_pairs(values):
        return sum(
            (expected[a, column] - expected[b, column]) * (values[a, column] - values[b, column])
            > 0
            for a, b in combinations(range(4), 2)
            for column in range(3)
        )

    counts = np.array([count_pairs(actual[list(order)]) for order in permutations(range(4))])
    agreement = comparison.compute_order_agreement(pd.DataFrame(expected), pd.DataFrame(actual))
    assert agreement == pytest.approx((counts[0], 18, 9, np.mean(counts >= counts[0])))


def test_order_table_accepts_run_with_one_method():
    table = comparison.build_order_table(TABLE, {"x": build_results({"A": 0.5})})
    assert table.rows[1].cells[1].text.startswith("0 of 0")


def test_summary_page_with_all_data_fits_line_limits():
    runs = {}
    for table in load_published_values()["tables"]:
        means = {label: values[-1] for label, values in table["rows"].items()}
        results = build_results(means, [table["metrics"][-1], "auc_empty_as_one"], noise=0.001)
        interpreted = table.get("interpretation", {}).get("experiment")
        runs |= dict.fromkeys(
            table.get("other_crawls", [table["experiment"], interpreted]), results
        )
    verdicts = [evaluate_table(table, runs) for table in load_published_values()["tables"]]
    claim_verdicts = {
        author: [evaluate_claim(claim, author, {}, {}) for claim in author_claims]
        for author, author_claims in get_plan()["claims"].items()
    }
    page = build_summary_page(runs, verdicts, claim_verdicts, ["On tags.", "On groups."])
    lines = render_markdown_page(page.name.title, [MARK, *page.blocks]).splitlines()
    assert len(lines) <= 200 and any(line.startswith("![") for line in lines)
    rows = [line for line in lines[:30] if line.startswith(("| Nandanwar", "| Jiang"))]
    assert len(rows) == 7 and all("| **yes** |" in row for row in rows[4:])
    assert "nDCG@10 of Div-HeteRec ÷" in rows[0] and " here, " in rows[0]
    assert "AUC differs by 0.000" in rows[4]
    first_screen = " ".join(lines[:30])
    assert "restart weight β" in first_screen and "Reconstructed means" in first_screen


def build_diagnosis_run(unmasked_rwr):
    """Build tag values in which only RWR's ratio differs from the published one."""
    means = {"RWR": 0.2, "NMF": 0.02, "Uni-HeteRec": 0.04, "Learn-HeteRec": 0.2, "Div-HeteRec": 0.1}
    for suffix in (", one β", ", uniform q"):
        means |= {f"{name}-HeteRec{suffix}": 0.9 for name in ("Uni", "Learn", "Div")}
    values = {
        label: dict.fromkeys(["ndcg@10", "precision@1", "precision@10"], mean)
        for label, mean in means.items()
    }
    unmasked = values | {
        "RWR": values["RWR"] | {"ndcg@10": unmasked_rwr},
        "Learn-HeteRec": values["NMF"],
    }
    return {"key": "k", "masked": values, "unmasked": unmasked, "rwr_variants": []}


@pytest.mark.parametrize(
    ("unmasked_rwr", "phrases"),
    [
        (0.01, ["1 of 9 combinations", "RWR matches with training links left in the baselines'"]),
        (0.15, ["none of 9 combinations", "RWR never matches"]),
    ],
)
def test_diagnosis_finds_departure_that_gives_published_ratios(unmasked_rwr, phrases):
    runs = {"meetup_ca_tags": build_results({"A": 1})}
    (finding,) = build_diagnosis(
        runs, {"meetup_ca_tags": build_diagnosis_run(unmasked_rwr)}
    ).findings
    assert all(phrase in finding for phrase in phrases), finding


def test_diagnosis_run_cache_rejects_other_key_and_corrupt_file(tmp_path):
    path, diagnosis_run = tmp_path / "diagnosis" / "x.json", build_diagnosis_run(0.1)
    save_diagnosis_run(path, diagnosis_run)
    assert (load_diagnosis_run(path, "k"), load_diagnosis_run(path, "other")) == (
        diagnosis_run,
        None,
    )
    path.write_text("{")
    assert load_diagnosis_run(path, "k") is None


def test_rwr_variants_match_dense_solutions(books):
    training = load_experiment().source.get_training(SplitId(0), "test")
    network, alpha = training.network, 0.85
    sizes = {name: len(nodes) for name, nodes in network.nodes.items()}
    starts = dict(zip(sizes, np.cumsum([0, *sizes.values()]), strict=False))
    indices = {name: starts[name] + np.arange(size) for name, size in sizes.items()}
    identity = np.eye(sum(sizes.values()))
    adjacency, typed = np.zeros((2, *identity.shape))
    for step in network.schema.steps():
        source, target = network.schema.get_node_types(step)
        block = np.ix_(indices[source], indices[target])
        adjacency[block] += network.matrix(step).toarray()
        typed[block] += network.transition(step).toarray() / len(network.schema.steps(source))
    degrees = np.maximum(adjacency.sum(axis=1), 1e-9)
    at_query = identity[indices[training.query_type][0]]
    uniform = np.concatenate([np.full(size, 1 / size) for size in sizes.values()])
    expected_walks = [
        *((adjacency / degrees[:, None], other, at_query) for other in (0.15, 0.5, 0.99)),
        (adjacency / np.sqrt(np.outer(degrees, degrees)), alpha, at_query),
        (adjacency / degrees, alpha, at_query),
        (typed, alpha, at_query),
        (typed, alpha, uniform),
    ]
    variants = iterate_rwr_variants(Ppr(alpha=alpha, tolerance=1e-6), training)
    for (label, scorer), (matrix, damping, restart) in zip(variants, expected_walks, strict=True):
        visits = np.linalg.solve(identity - damping * matrix.T, restart)
        expected, actual = visits[indices[training.target_type]], scorer(np.array([0]))[0]
        assert actual / actual.sum() == pytest.approx(expected / expected.sum(), abs=1e-4), label
