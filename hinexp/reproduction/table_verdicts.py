"""Decides whether a published table reproduces, from two tests: its values and its best method."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from hinexp.report.table_model import Cell, ReportTable
from hinexp.reproduction.claims import (
    FAILS,
    HOLDS,
    NOT_TESTABLE,
    combine_verdicts,
    evaluate_ranking_claim,
    find_best_method,
    format_label,
)
from hinexp.reproduction.comparison import format_metric, get_published_values
from hinexp.reproduction.sources import PublishedTable, Runs, get_plan, is_original
from hinexp.results.results import Results

MAX_MEAN_ERROR = 0.03
MAX_RATIO_FACTOR = 2
VERDICTS_BY_PASSED_COUNT = ("no", "partly", "yes")
RULES = (
    "A table gets two tests. Passing both is yes, one is partly, and neither is no.",
    "Values: on the paper's data, the mean absolute error is at most "
    f"{MAX_MEAN_ERROR}. On other crawls we compare ratios instead: the paper's best method over "
    f"each other method, in nDCG@10. Each ratio must be within a factor of {MAX_RATIO_FACTOR}. "
    "The table shows the worst.",
    "Best method: the paper's best method is significantly ahead of all others here too.",
)


class TableVerdict(NamedTuple):
    title: str
    data: str
    verdict: str
    values: str = ""
    best_method: str = ""
    notes: Sequence[str] = ()


class _Outcome(NamedTuple):
    verdict: str
    values: str
    """Describes the result of the test of the values."""
    best_method: str
    """Describes the result of the test of the best method."""


def evaluate_table(table: PublishedTable, runs: Runs) -> TableVerdict:
    """Give `table` a verdict from those of `runs` that have unchanged real data.

    The verdict follows the stated protocol, our default restart and all methods. Notes say what
    other interpretations give, and whether it rests on reconstructed methods.
    """
    plan = get_plan()
    originals = {name: results for name, results in runs.items() if is_original(results)}
    is_same_data = table["experiment"] in originals
    names = [table["experiment"]] if is_same_data else table.get("other_crawls", ())
    tested = [originals[name] for name in names if name in originals]
    if not tested:
        return _describe_untestable(table, runs)

    outcome, notes = _run_tests(table, tested, is_same_data), []
    for restart in plan["restart_interpretations"].values():
        label = find_best_method(table) + restart["suffix"]
        if tested_with_restart := [
            results for results in tested if label in results.manifest["rows"]
        ]:
            other = _run_tests(table, tested_with_restart, is_same_data, suffix=restart["suffix"])
            # A difference that only comes from fewer crawls is not the interpretation's.
            default = _run_tests(table, tested_with_restart, is_same_data)
            if other.verdict not in (outcome.verdict, default.verdict):
                notes.append(f"With {restart['phrase']}: {other.verdict}.")
    other = _run_tests(table, tested, is_same_data, excluded=plan["reconstructed_methods"])
    if other.verdict != outcome.verdict:
        labels = " and ".join(plan["reconstructed_methods"])
        notes.append(f"Without the reconstructed {labels}: {other.verdict}.")
    interpretation = table.get("interpretation")
    if interpretation and (results := originals.get(interpretation["experiment"])):
        other = _run_tests(table, [results], True, metric=interpretation.get("metric"))
        notes.append(f"With {interpretation['phrase']}: {other.verdict} ({other.values}).")
    crawls = f"{len(tested)} other crawl{'s' if len(tested) > 1 else ''}"
    return TableVerdict(table["title"], "the paper's" if is_same_data else crawls, *outcome, notes)


def _describe_untestable(table: PublishedTable, runs: Runs) -> TableVerdict:
    name, data = table["experiment"], "none"
    if name in runs:
        manifest, substitute = runs[name].manifest, get_plan()["substitutes"].get(name)
        data = ", ".join(manifest["caveats"]) or "a changed config"
        if substitute and manifest["changes"]:
            data = f"only {substitute['description']}"
    return TableVerdict(table["title"], data, NOT_TESTABLE)


def _run_tests(
    table: PublishedTable,
    runs: Sequence[Results],
    is_same_data: bool,
    suffix: str = "",
    excluded: Collection[str] = (),
    metric: str | None = None,
) -> _Outcome:
    """Run both tests. Each must pass on all `runs`. `metric` replaces the table's last one."""
    expected = get_published_values(table).iloc[:, -1].drop(list(excluded), errors="ignore")
    best, metric = find_best_method(table), metric or table["metrics"][-1]
    claim = {"methods": [best], "baselines": list(expected.index), "metric": metric}
    compare = _compare_values if is_same_data else _compare_ratios
    metric_title = format_metric(table["metrics"][-1])
    errors, verdicts, leaders = [], [], []
    for results in runs:
        means = results.table[metric]
        actual = pd.Series(
            {label: means.get(label + suffix, means[label]) for label in expected.index}
        )
        errors.append(compare(actual, expected, metric_title))
        evidence = evaluate_ranking_claim(claim, results, suffix)
        assert evidence
        verdicts.append(evidence.verdict)
        leaders.append(actual.idxmax())

    (error, error_description), best_verdict = max(errors), combine_verdicts(verdicts)
    are_values_close = error <= (MAX_MEAN_ERROR if is_same_data else MAX_RATIO_FACTOR)
    verdict = VERDICTS_BY_PASSED_COUNT[are_values_close + (best_verdict == HOLDS)]
    others = " or ".join(format_label(label) for label in dict.fromkeys(leaders) if label != best)
    if best_verdict == HOLDS:
        description = f"{best}, as published"
    elif best_verdict == FAILS and others:
        description = f"{others}, not {best}"
    else:
        description = f"{best} has no significant lead"
    return _Outcome(verdict, error_description, description)


def _compare_values(actual: pd.Series, expected: pd.Series, metric_title: str) -> tuple[float, str]:
    """Return the mean absolute error of `actual`, and a phrase for it."""
    error = float((actual - expected).abs().mean())
    return error, f"{metric_title} differs by {error:.3f} on average"


def _compare_ratios(actual: pd.Series, expected: pd.Series, metric_title: str) -> tuple[float, str]:
    """Return the largest factor between a ratio in `actual` and in `expected`, and a phrase."""
    best = expected.idxmax()
    actual, expected = compute_ratios(actual, best), compute_ratios(expected, best)
    factors = compute_ratio_factors(actual, expected)
    label = factors.idxmax()
    phrase = (
        f"{metric_title} of {best} ÷ {label}: "
        f"{actual[label]:.1f} here, {expected[label]:.1f} published"
    )
    return float(factors[label]), phrase


def compute_ratios(values: pd.Series, reference: str) -> pd.Series:
    """Return the value of `reference` divided by each other one of `values`, by method."""
    return values[reference] / values.drop(reference)


def compute_ratio_factors(actual: pd.Series, expected: pd.Series) -> pd.Series:
    """Return the factor, at least 1, between each `actual` ratio and the `expected` one."""
    return np.maximum(actual / expected, expected / actual).fillna(np.inf)


def build_verdict_table(verdicts: Sequence[TableVerdict]) -> ReportTable:
    """Build a table with one row for each of `verdicts`."""
    header = ["Published table", "Our data", "Reproduces?", "Values", "Best method here", "Note"]
    rows = [
        [title, data, Cell(verdict, is_best=True), values, best_method, " ".join(notes)]
        for title, data, verdict, values, best_method, notes in verdicts
    ]
    return ReportTable.from_values(header, rows)
