"""Beyond-accuracy metrics of the recommended lists, which do not use the test links."""

import numpy as np

from hinexp.evaluator.metrics.base import EvaluationData, Metric
from hinexp.evaluator.metrics.list_sums import compute_squared_sum_norms
from hinexp.evaluator.rankings import Rankings
from hinexp.graph.matrices import Array, count_row_entries, normalise_rows_l2


class IntraListDistance(Metric):
    """The mean of 1 − cosine over a list's pairs.

    Targets are vectors in the relation `diversity_by`. Those without a link in it are skipped.
    """

    title = "ILD"

    def per_query(self, rankings: Rankings, data: EvaluationData) -> Array:
        lists, unit_vectors = rankings.top[:, : self.k], normalise_rows_l2(data.target_features)
        has_features = (lists >= 0) & (count_row_entries(unit_vectors) > 0)[lists]
        # |Σ v|² is the number of vectors plus the cosines of all ordered pairs.
        squared_norms = compute_squared_sum_norms(np.where(has_features, lists, -1), unit_vectors)
        count = has_features.sum(axis=1)
        return np.asarray(
            np.clip(1 - _divide_or_nan(squared_norms - count, count * (count - 1)), 0, 1)
        )


class Novelty(Metric):
    """The list's mean of −log₂((the target's training links + 1) / (queries + 1))."""

    title = "Novelty"

    def per_query(self, rankings: Rankings, data: EvaluationData) -> Array:
        lists, links = rankings.top[:, : self.k], data.training_links
        self_information = -np.log2((links.sum(axis=0) + 1) / (links.shape[0] + 1))
        return _divide_or_nan(
            np.sum(self_information[lists], axis=1, where=lists >= 0), (lists >= 0).sum(axis=1)
        )


class Coverage(Metric):
    """The fraction of all candidate targets that are in some list."""

    title = "Coverage"
    of_catalogue = True

    def overall(self, rankings: Rankings, data: EvaluationData) -> float:
        return float(np.mean(_count_exposure(rankings.top[:, : self.k], data.catalogue) > 0))


class Gini(Metric):
    """Inequality of exposure. Lower is more even.

    Σ (2i − N − 1) cᵢ / (N Σ c), where c₁ ≤ … ≤ c_N count each target's lists.
    """

    title = "Gini"
    higher_is_better = False
    of_catalogue = True

    def overall(self, rankings: Rankings, data: EvaluationData) -> float:
        counts = np.sort(_count_exposure(rankings.top[:, : self.k], data.catalogue))
        n = len(counts)
        return float((2.0 * np.arange(1, n + 1) - n - 1) @ counts / (n * counts.sum()))


def _divide_or_nan(total: Array, count: Array) -> Array:
    """Return `total / count`, with NaN where `count` is 0."""
    return np.asarray(np.divide(total, count, out=np.full(len(total), np.nan), where=count > 0))


def _count_exposure(lists: Array, catalogue: Array) -> Array:
    """Count, for each target in `catalogue`, the `lists` that contain it."""
    return np.asarray(np.bincount(lists[lists >= 0], minlength=len(catalogue))[catalogue])
