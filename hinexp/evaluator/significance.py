"""Significance tests over queries, whose metric values are first averaged over seeds.

Seeds reuse the same queries, so they are not independent samples. `scipy.stats` is slow to import,
so it is imported only when a test is computed.
"""

import math
from typing import NamedTuple

import numpy as np

from hinexp.graph.matrices import Array

SIGNIFICANCE_LEVEL = 0.05
STRICT_LEVEL = 0.01
_MIN_RELATIVE_STD = 1e-13
"""Differences that vary less than this fraction of their mean are constant but for rounding."""


class PairedTestResult(NamedTuple):
    mean: float
    low: float
    high: float
    p_value: float


def run_paired_t_test(
    first: Array, second: Array, level: float = SIGNIFICANCE_LEVEL
) -> PairedTestResult:
    """Run the paired t-test of `first` − `second` over the queries where both are defined.

    Args:
        first: Metric values of shape `(query_count,)`, NaN where undefined.
        second: The values to subtract, of the same shape.
        level: The significance level. The confidence interval covers `1 - level`.

    Returns:
        The mean difference, its interval and the two-sided p-value. With fewer than two pairs, the
        last three are NaN. A constant difference has the p-value 0, or 1 if it is zero.
    """
    differences = np.asarray(first, np.float64) - second
    differences = differences[~np.isnan(differences)]
    mean = float(differences.mean()) if len(differences) else math.nan
    if len(differences) < 2:
        return PairedTestResult(mean, math.nan, math.nan, math.nan)
    if differences.std() <= _MIN_RELATIVE_STD * abs(mean):
        return PairedTestResult(mean, mean, mean, float(mean == 0))
    from scipy import stats

    test = stats.ttest_1samp(differences, 0)
    low, high = test.confidence_interval(1 - level)
    return PairedTestResult(mean, float(low), float(high), float(test.pvalue))


def apply_holm_correction(p_values: Array) -> Array:
    """Return the Holm-corrected `p_values`, in their order. NaN is not counted, and stays NaN.

    The i-th smallest of m is multiplied by m − i + 1, and raised to at least its predecessor.
    """
    test_count = np.count_nonzero(~np.isnan(p_values))
    ascending_order = np.argsort(p_values)[:test_count]  # NaN sorts last
    scaled = p_values[ascending_order] * np.arange(test_count, 0, -1)
    corrected = np.full(len(p_values), np.nan)
    corrected[ascending_order] = np.minimum(np.maximum.accumulate(scaled), 1)
    return corrected


def format_significance_mark(gain: float, p_value: float) -> str:
    """Return + or - by the sign of `gain` if `p_value` is significant; two at `STRICT_LEVEL`."""
    sign = "+" if gain > 0 else "-"
    if p_value < STRICT_LEVEL:
        return sign + sign
    return sign if p_value < SIGNIFICANCE_LEVEL else ""


class FriedmanResult(NamedTuple):
    mean_ranks: list[float]
    """1 is best."""
    p_value: float
    critical_difference: float
    """Bonferroni-Dunn's: mean ranks that are further apart differ significantly."""
    queries: int


def run_friedman_test(values: Array) -> FriedmanResult | None:
    """Run Friedman's test over the queries where every method has a value.

    Args:
        values: Metric values of shape `(method_count, query_count)`. Higher is better.

    Returns:
        The test, or None with fewer than three methods or two queries. If the methods tie on every
        query, the p-value is 1.
    """
    values = values[:, ~np.isnan(values).any(axis=0)].astype(np.float64)
    method_count, query_count = values.shape
    if method_count < 3 or query_count < 2:
        return None
    from scipy import stats

    mean_ranks = stats.rankdata(-values, axis=0).mean(axis=1)
    is_all_tied = (values == values[0]).all()
    p_value = 1.0 if is_all_tied else float(stats.friedmanchisquare(*values).pvalue)
    quantile = float(stats.norm.isf(SIGNIFICANCE_LEVEL / (2 * (method_count - 1))))
    standard_error = math.sqrt(method_count * (method_count + 1) / (6 * query_count))
    return FriedmanResult(mean_ranks.tolist(), p_value, quantile * standard_error, query_count)
