"""The statistical tests of one claim on one experiment."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from hinexp.evaluator.metrics.base import parse_metric
from hinexp.evaluator.significance import SIGNIFICANCE_LEVEL, run_paired_t_test
from hinexp.reproduction.sources import Claim, PublishedTable, get_plan
from hinexp.results.results import Results

HOLDS, FAILS, INCONCLUSIVE = "holds", "does not hold", "inconclusive"
NOT_TESTABLE = "not testable"
WEAKEST_FIRST = (FAILS, INCONCLUSIVE, HOLDS)

Interval = tuple[float, float, float]
"""A mean difference, and the lower and upper ends of its confidence interval."""


class Evidence(NamedTuple):
    """The outcome of one claim on one experiment."""

    verdict: str
    summary: str
    """The comparison that decides the claim, as a phrase."""
    difference: Interval | None = None
    baselines: Sequence[str] = ()
    """All methods that the claim was tested against."""
    ratio: float | None = None
    """The deciding method's mean divided by the deciding baseline's."""


def evaluate_ranking_claim(
    claim: Claim, results: Results, suffix: str = "", excluded: Collection[str] = ()
) -> Evidence | None:
    """Test whether the methods of `claim` are above its baselines.

    Args:
        claim: A claim whose `test` is paired or friedman.
        results: The run to test it on.
        suffix: A label that also exists with this suffix is replaced by that variant.
        excluded: The labels to leave out.

    Returns:
        The evidence, or None if `results` lack the methods, the baselines or the suffix.
    """
    is_friedman = claim.get("test") == "friedman"
    # The first test covers the paper's methods, and any later one adds ours.
    friedman = next(iter(results.manifest["friedman"].values()), None) if is_friedman else None
    if is_friedman and not friedman:
        return None
    available = set(friedman["mean_ranks"] if friedman else results.manifest["rows"])
    methods, baselines = _select_labels(claim, results, available - set(excluded), suffix)
    has_suffix = any(label.endswith(suffix) for label in methods + baselines)
    if not (methods and baselines and has_suffix):
        return None
    if friedman:
        evidence = _compare_mean_ranks(
            claim, methods, baselines, friedman["mean_ranks"], friedman["critical_difference"]
        )
    else:
        evidence = _compare_means(claim, methods, baselines, results)
    if claim.get("negated"):
        return evidence._replace(verdict=FAILS if evidence.verdict == HOLDS else HOLDS)
    return evidence


def _select_labels(
    claim: Claim, results: Results, available: Collection[str], suffix: str
) -> tuple[list[str], list[str]]:
    """Return the labels of the claim's methods and of its baselines, among `available`."""
    variants = results.manifest["rows"]

    def resolve_labels(labels: Iterable[str]) -> list[str]:
        resolved = (label + suffix if label + suffix in variants else label for label in labels)
        return [label for label in resolved if label in available]

    if "baselines" in claim:
        baselines = claim["baselines"]
    elif "non_baselines" in claim:
        baselines = [label for label in variants if label not in claim["non_baselines"]]
    else:
        baselines = [label for label, variant in variants.items() if not variant["section"]]
    methods = resolve_labels(claim["methods"])
    return methods, [label for label in resolve_labels(baselines) if label not in methods]


def _compare_means(
    claim: Claim, methods: Sequence[str], baselines: Sequence[str], results: Results
) -> Evidence:
    metric = claim.get("metric", results.manifest["main_metric"])
    sign, factor = parse_metric(metric).sign, claim.get("factor", 1)
    values, means = sign * _get_paired_values(results, metric), results.table[metric]
    level = SIGNIFICANCE_LEVEL / (len(methods) * len(baselines))  # Bonferroni's correction

    def compute_interval(method: str, baseline: str) -> Interval:
        scaled = factor * values[baseline].to_numpy()
        return run_paired_t_test(values[method].to_numpy(), scaled, level)[:3]

    verdict, method, baseline = _find_deciding_pair(
        claim, methods, baselines, compute_interval, sign * means
    )
    multiple = f"{factor} × " if factor != 1 else ""
    summary = (
        f"{format_label(method)} {means[method]:.3f} against "
        f"{multiple}{format_label(baseline)} {means[baseline]:.3f}"
    )
    ratio = means[method] / means[baseline] if means[baseline] else None
    return Evidence(verdict, summary, compute_interval(method, baseline), baselines, ratio)


def _compare_mean_ranks(
    claim: Claim,
    methods: Sequence[str],
    baselines: Sequence[str],
    ranks: Mapping[str, float],
    critical_difference: float,
) -> Evidence:
    def compute_interval(method: str, baseline: str) -> Interval:
        lead = ranks[baseline] - ranks[method]
        return lead, lead - critical_difference, lead + critical_difference

    verdict, method, baseline = _find_deciding_pair(
        claim, methods, baselines, compute_interval, -pd.Series(ranks)
    )
    summary = (
        f"mean rank of {format_label(method)} {ranks[method]:.2f} against "
        f"{format_label(baseline)} {ranks[baseline]:.2f}"
    )
    return Evidence(verdict, summary, compute_interval(method, baseline), baselines)


def _find_deciding_pair(
    claim: Claim,
    methods: Sequence[str],
    baselines: Sequence[str],
    compute_interval: Callable[[str, str], Interval],
    scores: pd.Series,
) -> tuple[str, str, str]:
    """Return the verdict, with its deciding method and baseline. Higher `scores` are better."""
    outcomes = []
    for method in methods:
        verdicts = {
            label: classify_interval(compute_interval(method, label)) for label in baselines
        }
        verdict = combine_verdicts(verdicts.values())
        baseline = scores[[label for label in baselines if verdicts[label] == verdict]].idxmax()
        outcomes.append((verdict, method, baseline))
    outcomes.sort(key=lambda outcome: (WEAKEST_FIRST.index(outcome[0]), scores[outcome[1]]))
    return outcomes[0 if claim.get("every") else -1]


def _get_paired_values(results: Results, metric: str) -> pd.DataFrame:
    """Return queries × methods, or splits × methods if `metric` has no per-query values."""
    values = results.per_query(metric)
    if values.notna().any(axis=None):
        return values
    by_split = results.by_seed[results.by_seed["metric"] == metric]
    return by_split.pivot(index=["seed", "fold"], columns="method", values="value")


def evaluate_stars(table: PublishedTable, results: Results, excluded: Collection[str]) -> Evidence:
    """Test each significance star of `table` on `results`, except those of `excluded` labels.

    As in the paper, each is a paired t-test against the table's best method, without correction.
    """
    values, best = results.per_query(table["metrics"][-1]), find_best_method(table)
    levels = table["star_levels"]
    baselines = [label for label in table["rows"] if label != best and label not in excluded]
    star_count = 0
    for label in baselines:
        test = run_paired_t_test(values[best].to_numpy(), values[label].to_numpy())
        star_count += test.mean > 0 and test.p_value < levels.get(label, levels["default"])
    verdict = HOLDS if star_count == len(baselines) else FAILS
    return Evidence(verdict, f"{star_count} of {len(baselines)} stars are reached")


def evaluate_reinforcement(label: str, results: Results) -> Evidence | None:
    """Test whether the method `label` chose ρ > 0 on every split, or return None if it is fixed."""
    fits = results.manifest["rows"][label]["runs"]
    chosen = [fit["chosen"]["rho"] for fit in fits if "chosen" in fit]
    if not chosen:
        return None
    values = ", ".join(f"{rho:g}" for rho in chosen)
    return Evidence(HOLDS if all(chosen) else FAILS, f"validation chose ρ = {values}")


def evaluate_weight_transfer(own: Sequence[float], transferred: Sequence[float]) -> Evidence:
    """Test whether the per-query values with a task's `own` weights exceed the `transferred`."""
    interval = run_paired_t_test(np.array(own), np.array(transferred))[:3]
    summary = f"own weights {np.mean(own):.3f} against the other task's {np.mean(transferred):.3f}"
    return Evidence(classify_interval(interval), summary, interval)


def classify_interval(interval: Interval) -> str:
    """Return the verdict on the claim that the difference in `interval` is positive."""
    _, low, high = interval
    return HOLDS if low > 0 else FAILS if high < 0 else INCONCLUSIVE


def combine_verdicts(verdicts: Iterable[str]) -> str:
    """Return the weakest of `verdicts`, since one counterexample refutes a general claim."""
    return min(verdicts, key=WEAKEST_FIRST.index, default=NOT_TESTABLE)


def find_best_method(table: PublishedTable) -> str:
    """Return the label with the highest published value in the last column of `table`."""
    return str(max(table["rows"], key=lambda label: table["rows"][label][-1]))


def format_label(label: str) -> str:
    """Return `label`, marked if its method is a reconstruction."""
    is_reconstructed = label.split(",")[0] in get_plan()["reconstructed_methods"]
    return f"{label} (reconstructed)" if is_reconstructed else label
