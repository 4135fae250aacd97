"""Accuracy metrics, computed from the ranks of a query's test links.

A query has n test links, of which h are among its top k. Ties take their expected value under a
random order: a link that ties is equally likely to be at each rank that its tie covers.
"""

from collections.abc import Callable

import numpy as np

from hinexp.evaluator.metrics.base import EvaluationData, Metric, MetricValue, compute_nanmean
from hinexp.evaluator.rankings import Rankings
from hinexp.graph.matrices import Array, encode_pairs
from hinexp.support.limits import MAX_CUTOFF


class RankMetric(Metric):
    """A metric of the test links' ranks, which are stored at any depth."""

    max_k = MAX_CUTOFF

    def depth(self, rankings: Rankings) -> int:
        """Return the cutoff, or without one the length of the longest of `rankings`."""
        return self.k or int(rankings.candidates.max())


class Precision(RankMetric):
    """Hits among the top k, over k: h / k."""

    title = "Precision"

    def per_query(self, rankings: Rankings, data: EvaluationData) -> Array:
        k = self.depth(rankings)
        return _count_hits(rankings, k) / k


class Recall(RankMetric):
    """Hits among the top k, over the test links: h / n."""

    title = "Recall"

    def per_query(self, rankings: Rankings, data: EvaluationData) -> Array:
        return np.asarray(_count_hits(rankings, self.depth(rankings)) / rankings.links)


class Ndcg(RankMetric):
    """Σ over hits of 1 / log₂(rank + 1), over the same sum for min(n, k) hits at the top."""

    title = "nDCG"

    def per_query(self, rankings: Rankings, data: EvaluationData) -> Array:
        k = self.depth(rankings)
        gains = _compute_partial_sums(rankings, k, lambda rank: 1 / np.log2(rank + 1))
        low, high = _get_tie_span(rankings, k)
        dcg = rankings.sum_by_query((gains[high] - gains[low]) / rankings.tied)
        return np.asarray(dcg / gains[np.minimum(rankings.links, k)])


class HitRate(RankMetric):
    """1 if the top k contain a hit."""

    title = "Hit rate"

    def per_query(self, rankings: Rankings, data: EvaluationData) -> Array:
        return _compute_first_hit_gain(rankings, self.depth(rankings), np.ones_like)


class Mrr(RankMetric):
    """1 / the rank of the first hit."""

    title = "MRR"
    cutoff = "optional"

    def per_query(self, rankings: Rankings, data: EvaluationData) -> Array:
        return _compute_first_hit_gain(rankings, self.depth(rankings), lambda rank: 1 / rank)


class AveragePrecision(RankMetric):
    """Σ over hits of the precision at that rank, over min(n, k)."""

    title = "MAP"
    cutoff = "optional"

    def per_query(self, rankings: Rankings, data: EvaluationData) -> Array:
        k = self.depth(rankings)
        links_above, links_tied = _count_links_above_and_tied(rankings)
        harmonic = _compute_partial_sums(rankings, k, lambda rank: 1 / rank)
        low, high = _get_tie_span(rankings, k)
        # At rank r the link has links_above + 1 + (r - above - 1) · density hits, with itself.
        density = (links_tied - 1) / np.maximum(rankings.tied - 1, 1)
        constant = links_above + 1 - (rankings.above + 1) * density
        total = constant * (harmonic[high] - harmonic[low]) + density * (high - low)
        precisions = rankings.sum_by_query(total / rankings.tied)
        return np.asarray(precisions / np.minimum(rankings.links, k))


class Auc(RankMetric):
    """The fraction of (test link, other candidate) pairs that are ordered correctly.

    A query without other candidates is skipped.
    """

    title = "AUC"
    cutoff = "none"

    def per_query(self, rankings: Rankings, data: EvaluationData) -> Array:
        links = rankings.links.astype(np.float64)
        candidates = rankings.candidates[rankings.link_query_indices]
        outranked_counts = candidates - rankings.above - (rankings.tied + 1) / 2
        concordant_pairs = rankings.sum_by_query(outranked_counts) - links * (links - 1) / 2
        pairs = links * (rankings.candidates - links)
        return np.asarray(
            np.divide(concordant_pairs, pairs, out=np.full(len(pairs), np.nan), where=pairs > 0)
        )


class AucEmptyAsOne(Auc):
    """AUC, with 1 for a query that has no test link."""

    title = "AUC (empty=1)"

    def measure(self, rankings: Rankings, data: EvaluationData) -> MetricValue:
        by_query = np.ones(data.training_links.shape[0])
        by_query[rankings.queries] = self.per_query(rankings, data)
        return MetricValue(float(compute_nanmean(by_query)), by_query)


def _get_tie_span(rankings: Rankings, k: int) -> tuple[Array, Array]:
    """Return (low, high) per link: its tie covers the ranks low + 1 to high, clipped to `k`."""
    return np.minimum(rankings.above, k), np.minimum(rankings.above + rankings.tied, k)


def _count_hits(rankings: Rankings, k: int) -> Array:
    low, high = _get_tie_span(rankings, k)
    return rankings.sum_by_query((high - low) / rankings.tied)


def _compute_partial_sums(rankings: Rankings, k: int, term: Callable[[Array], Array]) -> Array:
    """Return Σ `term(rank)` over the first 0, 1, 2, ... ranks, up to `k`."""
    ranks = np.arange(1, min(k, rankings.candidates.max()) + 1)
    return np.append(0, term(ranks).cumsum())


def _count_links_above_and_tied(rankings: Rankings) -> tuple[Array, Array]:
    """Count, per link of `rankings`, its query's links with a higher and with an equal score."""
    keys = encode_pairs(rankings.link_query_indices, rankings.above)
    sorted_keys = np.sort(keys)
    first = np.searchsorted(sorted_keys, keys)
    query_start = (rankings.links.cumsum() - rankings.links)[rankings.link_query_indices]
    return first - query_start, np.searchsorted(sorted_keys, keys, side="right") - first


def _compute_first_hit_gain(rankings: Rankings, k: int, gain: Callable[[Array], Array]) -> Array:
    """Return each query's expected `gain(rank of the first hit)`, which is 0 beyond `k`."""
    links_above, links_tied = _count_links_above_and_tied(rankings)
    top_links = np.flatnonzero(links_above == 0)
    first_per_query = np.unique(rankings.link_query_indices[top_links], return_index=True)[1]
    cases = np.column_stack([rankings.above, rankings.tied, links_tied])[top_links[first_per_query]]
    unique_cases, case_indices = np.unique(cases, axis=0, return_inverse=True)
    expected = []
    for above, tied, hits in unique_cases.tolist():
        misses = np.arange(min(tied - hits + 1, max(k - above, 0)))
        hit_probability = hits / (tied - misses)
        no_earlier_hit_probability = np.append(1, np.cumprod(1 - hit_probability))[: len(misses)]
        expected.append(
            np.sum(no_earlier_hit_probability * hit_probability * gain(above + misses + 1))
        )
    return np.asarray(np.array(expected)[case_indices.ravel()])
