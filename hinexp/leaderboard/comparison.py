"""Compares a method's metric values with a published result or with a baseline's values."""

from collections.abc import Sequence
from statistics import geometric_mean
from typing import NamedTuple

import numpy as np

from hinexp.evaluator.significance import SIGNIFICANCE_LEVEL, run_paired_t_test
from hinexp.graph.matrices import Array


class MeanEstimate(NamedTuple):
    """A mean over queries, with the bounds of its 95% confidence interval."""

    mean: float
    low: float
    high: float


class Comparison(NamedTuple):
    """The result of comparing a method's mean with a reference value."""

    ratio: float
    """The method's mean divided by the reference value."""
    is_significant: bool
    """Whether the difference is significant at the 5% level, with queries as the sample."""

    @property
    def is_higher(self) -> bool:
        return self.ratio > 1

    @property
    def label(self) -> str:
        if not self.is_significant:
            return "not significant"
        return "above" if self.is_higher else "below"


def estimate_mean(values: Array) -> MeanEstimate:
    """Return the mean of `values`, of shape `(query_count,)`, with its 95% t-interval."""
    difference = run_paired_t_test(values, np.zeros(len(values)))
    return MeanEstimate(difference.mean, difference.low, difference.high)


def compare_with_published(estimate: MeanEstimate, published_value: float) -> Comparison:
    """Return the comparison of `estimate` with `published_value`.

    A published result has no per-query values, so only the interval of `estimate` is considered.
    """
    is_significant = published_value < estimate.low or estimate.high < published_value
    return Comparison(estimate.mean / published_value, is_significant)


def compare_with_baseline(values: Array, baseline_values: Array) -> Comparison:
    """Compare a method with a baseline by a paired t-test over queries.

    Args:
        values: The method's metric values, of shape `(query_count,)`. NaN means undefined.
        baseline_values: The baseline's values, for the same queries in the same order.

    Returns:
        The comparison of the means. Its ratio is infinite if only the baseline's mean is 0.
    """
    mean, baseline_mean = float(np.nanmean(values)), float(np.nanmean(baseline_values))
    is_significant = run_paired_t_test(values, baseline_values).p_value < SIGNIFICANCE_LEVEL
    if not baseline_mean:
        return Comparison(np.inf if mean else 1.0, is_significant)
    return Comparison(mean / baseline_mean, is_significant)


def compute_mean_ratio(comparisons: Sequence[Comparison]) -> float:
    """Return the geometric mean of the ratios of `comparisons`, or 0 if one ratio is 0."""
    ratios = [comparison.ratio for comparison in comparisons]
    return geometric_mean(ratios) if all(ratios) else 0.0
