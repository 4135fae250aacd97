"""Compute metrics by query degree, by target popularity and by repeats, from the stored rankings.

All count training and validation links. A group is evaluated by the metric's own code, on rankings
filtered to the group, so a plug-in metric needs no further method.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array

from hinexp.evaluator.metrics.base import EvaluationData, Metric, compute_nanmean
from hinexp.evaluator.rankings import Rankings
from hinexp.graph.matrices import Array, build_csr, count_row_entries, get_row_indices, has_entries
from hinexp.results.manifest import BreakdownRecord, build_metric_record
from hinexp.support.errors import UserError

MAX_GROUP_COUNT = 5
"""The maximum number of groups, not counting the group of degree 0."""

WeightedValue = tuple[float, float]
"""A group's value on one split, and its weight in the mean over the splits."""
_MISSING_VALUE = (np.nan, 0.0)


def compute_group_bounds(degrees: Array) -> Array:
    """Return the lower bound of each group of `degrees`: 0, 1, and approximate quantiles.

    Equal degrees are in one group, and the last group has no upper bound.
    """
    distinct, counts = np.unique(degrees[degrees > 0], return_counts=True)
    if not len(distinct):
        return np.array([0, 1])
    fraction_below = (counts.cumsum() - counts) / counts.sum()
    boundary_indices = {
        int(np.abs(fraction_below - part / MAX_GROUP_COUNT).argmin())
        for part in range(1, MAX_GROUP_COUNT)
    }
    return np.array([0, 1, *distinct[sorted(boundary_indices - {0})]])


def format_group_names(lower_bounds: Array) -> list[str]:
    """Return a label such as "4–7" or "8+" for each of `lower_bounds`."""
    names = [
        str(low) if next_low == low + 1 else f"{low}–{next_low - 1}"
        for low, next_low in pairwise(lower_bounds)
    ]
    return [*names, f"{lower_bounds[-1]}+"]


def _filter_rankings(rankings: Rankings, link_mask: Array) -> Rankings:
    """Keep the test links in `link_mask`, and the queries that have one. No rank changes."""
    links = np.bincount(rankings.link_query_indices[link_mask], minlength=len(rankings.queries))
    query_indices = np.flatnonzero(links)
    return replace(
        rankings,
        queries=rankings.queries[query_indices],
        candidates=rankings.candidates[query_indices],
        links=links[query_indices],
        above=rankings.above[link_mask],
        tied=rankings.tied[link_mask],
        top=rankings.top[query_indices],
    )


def _filter_test_links(data: EvaluationData, link_mask: Array) -> EvaluationData:
    """Keep the test links in `link_mask`, which is in the order of `held_out_links.data`."""
    held_out = data.held_out_links
    queries, targets = get_row_indices(held_out)[link_mask], held_out.indices[link_mask]
    return replace(
        data, held_out_links=build_csr(queries, targets, held_out.data[link_mask], held_out.shape)
    )


def _measure_group(metric: Metric, rankings: Rankings, data: EvaluationData) -> WeightedValue:
    """Return the mean of `metric`, weighted by the number of queries that define it."""
    if not len(rankings.queries):
        return _MISSING_VALUE
    mean, by_query = metric.measure(rankings, data)
    return mean, int(np.count_nonzero(~np.isnan(by_query))) or len(rankings.queries)


class _DegreeGroups:
    """The groups of one split's queries."""

    def __init__(
        self,
        rankings: Rankings,
        data: EvaluationData,
        known_links: csr_array,
        lower_bounds: Array | None,
    ) -> None:
        degrees = count_row_entries(known_links)
        self.lower_bounds = (
            compute_group_bounds(degrees[rankings.queries])
            if lower_bounds is None
            else lower_bounds
        )
        self._query_groups = np.searchsorted(self.lower_bounds, degrees, side="right") - 1
        self._data, self.names = data, format_group_names(self.lower_bounds)
        self.counts = np.bincount(
            self._query_groups[rankings.queries], None, len(self.lower_bounds)
        )

    def measure(self, metric: Metric, rankings: Rankings) -> list[WeightedValue]:
        """Return the value of `metric` on `rankings` for each group."""
        groups = range(len(self.lower_bounds))
        if type(metric).overall is Metric.overall:
            # A query keeps its value, also one that depends on the other queries' lists.
            by_query = metric.measure(rankings, self._data).by_query
            parts = [by_query[self._query_groups == group] for group in groups]
            return [(float(compute_nanmean(part)), np.sum(~np.isnan(part))) for part in parts]
        ranked_groups = self._query_groups[rankings.queries][rankings.link_query_indices]
        held_out = self._query_groups[get_row_indices(self._data.held_out_links)]
        return [
            _measure_group(
                metric,
                _filter_rankings(rankings, ranked_groups == group),
                _filter_test_links(self._data, held_out == group),
            )
            for group in groups
        ]


class _PopularityGroups:
    """The groups of one split's targets."""

    def __init__(
        self,
        rankings: Rankings,
        data: EvaluationData,
        known_links: csr_array,
        lower_bounds: Array | None,
    ) -> None:
        degrees = np.bincount(known_links.indices, minlength=known_links.shape[1])
        targets = data.held_out_links[rankings.queries].indices  # in the order of `rankings.above`
        self.lower_bounds = (
            compute_group_bounds(degrees[targets]) if lower_bounds is None else lower_bounds
        )
        self._target_groups = np.searchsorted(self.lower_bounds, degrees, side="right") - 1
        self._link_groups = self._target_groups[targets]
        self._data, self.names = data, format_group_names(self.lower_bounds)
        held_out = self._target_groups[data.held_out_links.indices]
        self._group_data = [
            _filter_test_links(data, held_out == group) for group in range(len(self.lower_bounds))
        ]
        self.counts = np.bincount(self._link_groups, None, len(self.lower_bounds))

    def measure(self, metric: Metric, rankings: Rankings) -> list[WeightedValue]:
        """Return the value of `metric` on `rankings` for each group."""
        if metric.of_catalogue:
            return [
                self._measure_catalogue(metric, rankings, group)
                for group in range(len(self.lower_bounds))
            ]
        return [
            _measure_group(metric, _filter_rankings(rankings, self._link_groups == group), data)
            for group, data in enumerate(self._group_data)
        ]

    def _measure_catalogue(self, metric: Metric, rankings: Rankings, group: int) -> WeightedValue:
        """Measure the exposure of the targets of `group` over all ranked lists."""
        catalogue = self._data.catalogue & (self._target_groups == group)
        if not catalogue.any():
            return _MISSING_VALUE
        with np.errstate(invalid="ignore"):  # the lists may contain none of these targets
            return _measure_group(metric, rankings, replace(self._data, catalogue=catalogue))


class _RepeatGroups:
    """One split's test links to new targets, and those to targets that the query already has."""

    names = ("new", "repeat")

    def __init__(self, rankings: Rankings, data: EvaluationData, known_links: csr_array) -> None:
        held_out = data.held_out_links
        is_repeat = has_entries(known_links, get_row_indices(held_out), held_out.indices)
        self._group_data = [_filter_test_links(data, mask) for mask in (~is_repeat, is_repeat)]
        queries = rankings.queries[rankings.link_query_indices]
        is_repeat = has_entries(known_links, queries, held_out[rankings.queries].indices)
        self._link_masks = [~is_repeat, is_repeat]
        self.counts = np.sum(self._link_masks, axis=1)

    def measure(self, metric: Metric, rankings: Rankings) -> list[WeightedValue]:
        """Return the value of `metric` on `rankings` for each group."""
        return [
            _measure_group(metric, _filter_rankings(rankings, mask), data)
            for mask, data in zip(self._link_masks, self._group_data, strict=True)
        ]


class Breakdowns:
    """Accumulates the rankings of every method and split. The first split sets the bounds."""

    def __init__(self, metrics: Sequence[Metric]) -> None:
        self.notes: list[str] = []
        self._metrics = metrics
        self._data: EvaluationData | None = None
        self._known_links: csr_array | None = None
        self._allows_repeats = False
        self._groupings: dict[str, _DegreeGroups | _PopularityGroups | _RepeatGroups] = {}
        self._lower_bounds: dict[str, Array] = {}
        self._counts: dict[str, list[Array]] = defaultdict(list)
        # By the breakdown and the metric, then by the method's label: splits × groups.
        self._group_values: dict[tuple[str, str], dict[str, list[list[WeightedValue]]]] = (
            defaultdict(dict)
        )

    def set_known_links(self, links: csr_array, allows_repeats: bool = False) -> None:
        """Count the next split's degrees in `links`: its training and validation links.

        The default is `data.training_links`, which lacks the validation links unless
        `split.after_search` is `train`. With `allows_repeats`, test links that `links` has are
        also evaluated apart from the others.
        """
        self._known_links, self._allows_repeats = links, allows_repeats

    def add_rankings(
        self, label: str, rankings: Rankings, data: EvaluationData, truncated: bool
    ) -> None:
        """Evaluate the rankings of one method on one split, for every group.

        Args:
            label: The method's label.
            rankings: Its rankings.
            data: The split's evaluation data: the same object for all methods of one split.
            truncated: Whether only the top of the rankings is known.
        """
        if data is not self._data:
            self._begin_split(rankings, data)
        for by, grouping in self._groupings.items():
            for metric in self._metrics:
                group_values = [_MISSING_VALUE] * len(grouping.names)
                try:
                    if metric.k or not truncated:
                        group_values = grouping.measure(metric, rankings)
                except UserError as error:  # a plug-in that needs all queries must not fail the run
                    self.notes.append(f"The breakdown by {by} has gaps, as {error}")
                self._group_values[by, str(metric)].setdefault(label, []).append(group_values)

    def _begin_split(self, rankings: Rankings, data: EvaluationData) -> None:
        self._data = data
        known_links = data.training_links if self._known_links is None else self._known_links
        for by, group_class in (("degree", _DegreeGroups), ("popularity", _PopularityGroups)):
            groups = group_class(rankings, data, known_links, self._lower_bounds.get(by))
            self._groupings[by], self._lower_bounds[by] = groups, groups.lower_bounds
        if self._allows_repeats:
            self._groupings["repeat"] = _RepeatGroups(rankings, data, known_links)
        for by, grouping in self._groupings.items():
            self._counts[by].append(grouping.counts)

    def build_records(self) -> dict[str, BreakdownRecord]:
        """Return the manifest's record of each breakdown, by its name."""
        return {by: self._build_record(by) for by in self._groupings}

    def _build_record(self, by: str) -> BreakdownRecord:
        """Build the record of `by`, omitting groups that have neither a member nor a value."""
        counts = np.mean(self._counts[by], axis=0)
        is_used = counts > 0
        means: dict[str, dict[str, Array]] = {name: {} for name in map(str, self._metrics)}
        for name, means_by_label in means.items():
            for label, group_values in self._group_values[by, name].items():
                means_by_label[label] = _compute_weighted_means(np.array(group_values))
                is_used |= ~np.isnan(means_by_label[label])
        return {
            "groups": np.array(self._groupings[by].names)[is_used].tolist(),
            "counts": counts[is_used].tolist(),
            "metrics": {str(metric): build_metric_record(metric) for metric in self._metrics},
            "of_catalogue": [str(metric) for metric in self._metrics if metric.of_catalogue],
            "means": {
                name: {label: values[is_used].tolist() for label, values in means_by_label.items()}
                for name, means_by_label in means.items()
            },
        }


def _compute_weighted_means(weighted_values: Array) -> Array:
    """Average `weighted_values`, of shape splits × groups × (value, weight), over the splits."""
    values, weights = weighted_values[..., 0], weighted_values[..., 1]
    total = np.sum(weights, axis=0, where=~np.isnan(values))
    return np.asarray(np.nansum(values * weights, axis=0) / np.where(total, total, np.nan))
