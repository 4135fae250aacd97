"""Aggregate rankings into means, per-query values, cutoff curves and breakdowns."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from hinexp.evaluator.metrics.base import EvaluationData, Metric, compute_nanmean, parse_metric
from hinexp.execution.cache import JobResult
from hinexp.experiment.breakdowns import Breakdowns
from hinexp.graph.matrices import Array
from hinexp.results.manifest import round_float
from hinexp.splitter.source import SplitId

CUTOFFS = (1, 2, 3, 5, 10, 20, 50)
CURVE_METRICS = ("precision", "recall", "ndcg")

PerQueryValues = dict[str, dict[str, Array]]
"""By metric and method label, a value for each tested query."""


class MetricAccumulator:
    """Accumulates the metric values of job results, without keeping their rankings."""

    def __init__(
        self, metrics: Sequence[Metric], breakdown_metrics: Sequence[Metric], query_count: int
    ) -> None:
        self._metrics = metrics
        self._curve_metrics = [
            [parse_metric(f"{kind}@{k}") for k in CUTOFFS] for kind in CURVE_METRICS
        ]
        self.breakdowns = Breakdowns(breakdown_metrics)
        self._by_seed: list[tuple[Any, ...]] = []
        self._timings: list[tuple[Any, ...]] = []
        self._curves: dict[str, list[Array]] = defaultdict(list)
        # For each query, the sum of its values and their number.
        self._by_query: dict[tuple[str, str], Array] = defaultdict(
            lambda: np.zeros((2, query_count))
        )

    def add_result(
        self,
        label: str,
        split_id: SplitId,
        job_result: JobResult,
        data: EvaluationData,
        truncated: bool,
    ) -> None:
        """Evaluate the rankings of one method on one split.

        Args:
            label: The method's label.
            split_id: The split.
            job_result: The rankings and the timings.
            data: The split's evaluation data.
            truncated: Whether only the top of the rankings is known.
        """
        seed, fold = split_id.seed, split_id.fold
        self._timings.append((label, seed, job_result.fit_seconds, job_result.score_seconds, fold))
        for metric in self._metrics:
            mean, values = metric.measure(job_result.rankings, data)
            if truncated and metric.k is None:
                mean, values = np.nan, np.full(len(values), np.nan)
            defined = np.flatnonzero(~np.isnan(values))
            self._by_seed.append((label, seed, fold, str(metric), mean))
            sums, counts = self._by_query[str(metric), label]
            sums[defined] += values[defined]
            counts[defined] += 1
        self.breakdowns.add_rankings(label, job_result.rankings, data, truncated)
        curves = [
            [metric.per_query(job_result.rankings, data).mean() for metric in curve]
            for curve in self._curve_metrics
        ]
        self._curves[label].append(np.array(curves))

    def build_split_table(self) -> pd.DataFrame:
        """Return the value of each method, split and metric."""
        return pd.DataFrame(self._by_seed, columns=["method", "seed", "fold", "metric", "value"])

    def build_timing_table(self) -> pd.DataFrame:
        """Return the fit and score times of each method and split."""
        columns = ["method", "seed", "fit_seconds", "score_seconds", "fold"]
        return pd.DataFrame(self._timings, columns=columns).round(4)

    def build_means_table(self) -> pd.DataFrame:
        """Return the mean and standard deviation over the splits, by method and metric.

        The means are rounded as in the files, so that summation order does not break a tie.
        """
        split_values = defaultdict(list)
        for label, _, _, metric, value in self._by_seed:
            split_values[label, metric].append(value)
        records = []
        for (label, metric), values in split_values.items():
            defined = np.array([value for value in values if not np.isnan(value)])
            mean = defined.mean() if len(defined) else np.nan
            # Shifted by one of them, so that equal values have a deviation of exactly 0.
            std = (defined - defined[0]).std(ddof=1) if len(defined) > 1 else np.nan
            records.append((label, metric, round_float(mean), std))
        return pd.DataFrame(records, columns=["method", "metric", "mean", "std"])

    def compute_per_query_means(self) -> tuple[Array, PerQueryValues]:
        """Return the queries that any split tested, and their means over the splits."""
        tested_queries = np.flatnonzero(sum(counts for _, counts in self._by_query.values()))
        means: PerQueryValues = defaultdict(dict)
        for (metric, label), (sums, counts) in self._by_query.items():
            means[metric][label] = _divide_or_nan(sums[tested_queries], counts[tested_queries])
        return tested_queries, dict(means)

    def compute_cutoff_curves(self) -> dict[str, dict[str, dict[str, float | None]]]:
        """Return the means over the splits by metric kind, method label and cutoff."""
        curves: dict[str, dict[str, dict[str, float | None]]] = {kind: {} for kind in CURVE_METRICS}
        for label, split_values in self._curves.items():
            for kind, means in zip(
                CURVE_METRICS, compute_nanmean(np.array(split_values)), strict=True
            ):
                curves[kind][label] = dict(zip(map(str, CUTOFFS), means.tolist(), strict=True))
        return curves


def _divide_or_nan(sums: Array, counts: Array) -> Array:
    return np.asarray(sums / np.where(counts, counts, np.nan))
