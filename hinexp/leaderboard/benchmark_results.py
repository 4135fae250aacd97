"""Holds the results of all methods on one benchmark."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from hinexp.experiment.suite import ExperimentError
from hinexp.leaderboard.comparison import (
    Comparison,
    MeanEstimate,
    compare_with_baseline,
    compare_with_published,
    estimate_mean,
)
from hinexp.leaderboard.published_results import Benchmark
from hinexp.results.manifest import VariantRecord
from hinexp.results.results import Results


@dataclass(frozen=True, eq=False)
class MethodResult:
    """The result of one method on one benchmark."""

    label: str
    is_baseline: bool
    per_query_values: Sequence[pd.Series]
    """One series for each metric, indexed by query id and averaged over the seeds."""
    seed_count: int
    seconds: float
    """The mean time over the seeds to fit and to rank, without the hyperparameter search."""
    selected_hyperparameters: Mapping[str, Any]
    """The values that a hyperparameter search selected."""
    boundary_hyperparameters: Sequence[str]
    """The names of those whose selected value is on the boundary of the search grid."""

    @cached_property
    def estimates(self) -> list[MeanEstimate]:
        return [estimate_mean(values.to_numpy()) for values in self.per_query_values]


@dataclass(frozen=True, eq=False)
class BenchmarkResult:
    """The results of all methods on one benchmark."""

    name: str
    """The name of the bundled config."""
    benchmark: Benchmark
    metric_titles: Sequence[str] = ()
    method_results: Sequence[MethodResult] = ()
    """Empty if no method finished."""
    split_description: str = ""
    notes: Sequence[str] = ()
    caveats: Sequence[str] = ()
    """Why the results are not comparable with published ones, such as "substitute data"."""
    errors: Sequence[ExperimentError] = ()
    placebo_failures: Sequence[str] | None = None
    """The methods that beat Random and Popularity on shuffled targets. None without a placebo."""

    @property
    def is_comparable(self) -> bool:
        return bool(self.method_results) and not self.caveats

    @property
    def best_baseline(self) -> MethodResult | None:
        """Select by the first metric on the test links, which favours the baselines."""
        baselines = [method for method in self.method_results if method.is_baseline]
        return max(baselines, key=lambda method: method.estimates[0].mean, default=None)

    def get_method_result(self, label: str) -> MethodResult | None:
        """Return the result of the method `label`, or None if it did not finish."""
        return next((method for method in self.method_results if method.label == label), None)

    def compare_with_best_published(self, method: MethodResult) -> list[Comparison]:
        """Return a comparison of `method` for each metric, or none unless `is_comparable`."""
        if not self.is_comparable:
            return []
        published_values = self.benchmark.best_published.values
        return list(map(compare_with_published, method.estimates, published_values))

    def compare_with_best_baseline(self, method: MethodResult) -> Comparison | None:
        """Return the comparison of `method` in the first metric, or None if no baseline ran."""
        if not self.best_baseline:
            return None
        values, baseline = method.per_query_values[0].align(self.best_baseline.per_query_values[0])
        return compare_with_baseline(values.to_numpy(), baseline.to_numpy())


def build_method_result(
    label: str, is_baseline: bool, results: Results, search_record: VariantRecord
) -> MethodResult:
    """Extract one method's result from the results of an experiment.

    Args:
        label: The method's label in `results`.
        is_baseline: Whether the method is a baseline.
        results: The experiment that provides the metric values and the timings.
        search_record: The method's manifest entry in the experiment that tuned it.

    Returns:
        The method's per-query values, mean time and selected hyperparameters.
    """
    timings = results.timings[results.timings["method"] == label]
    first_fit = search_record["runs"][0] if search_record["runs"] else None
    return MethodResult(
        label,
        is_baseline,
        [results.per_query(metric)[label] for metric in results.manifest["metrics"]],
        seed_count=len(timings),
        seconds=float((timings["fit_seconds"] + timings["score_seconds"]).mean()),
        selected_hyperparameters=first_fit.get("chosen", {}) if first_fit else {},
        boundary_hyperparameters=first_fit.get("at_edge", []) if first_fit else [],
    )


def list_non_baseline_labels(results: Sequence[BenchmarkResult]) -> list[str]:
    """Return the labels of the non-baseline methods in `results`: HeteBlend and added ones."""
    methods = (method for result in results for method in result.method_results)
    return list(dict.fromkeys(method.label for method in methods if not method.is_baseline))
