"""The metric interface, and the parsing of names such as `ndcg@10`."""

from dataclasses import dataclass
from typing import ClassVar, Literal, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from hinexp.evaluator.metrics import METRICS
from hinexp.evaluator.rankings import STORED_TOP_K, Rankings
from hinexp.graph.matrices import Array
from hinexp.support.errors import UserError
from hinexp.support.limits import MAX_CUTOFF
from hinexp.support.registry import import_plugin


@dataclass(frozen=True, eq=False)
class EvaluationData:
    """What a metric may need besides the rankings."""

    training_links: csr_array
    """0/1, queries × targets."""
    held_out_links: csr_array
    """0/1, queries × targets."""
    catalogue: Array
    """For each target, whether it is ranked at all."""
    target_features: csr_array
    """Targets × their neighbours in the relation `diversity_by`."""


class MetricValue(NamedTuple):
    mean: float
    by_query: Array
    """One value for each node of the query type, or NaN where the metric is not defined."""


@dataclass(frozen=True)
class Metric:
    """A metric. Override `per_query`, or `overall` for one value of all lists together."""

    k: int | None = None
    """The cutoff: the 10 of `ndcg@10`."""

    title: ClassVar[str] = ""
    """The heading in a table. By default the name of the class."""
    cutoff: ClassVar[Literal["required", "optional", "none"]] = "required"
    higher_is_better: ClassVar[bool] = True
    max_k: ClassVar[int] = STORED_TOP_K
    """`rankings.top` ends at this rank. A metric that does not read it may allow more."""
    of_catalogue: ClassVar[bool] = False
    """Whether `overall` measures the lists' distribution over `data.catalogue`. A breakdown by
    popularity then restricts the catalogue, and not the test links."""

    def per_query(self, rankings: Rankings, data: EvaluationData) -> Array:
        """Return one value for each of `rankings.queries`. NaN excludes a query from the mean."""
        return np.full(len(rankings.queries), np.nan)

    def overall(self, rankings: Rankings, data: EvaluationData) -> float | None:
        """Return the metric value of `rankings`, or None for the mean of `per_query`."""
        return None

    def measure(self, rankings: Rankings, data: EvaluationData) -> MetricValue:
        """Compute the overall and per-query values of `rankings`, or raise `UserError`."""
        try:
            values = np.asarray(self.per_query(rankings, data), np.float64)
            overall = self.overall(rankings, data)
        except Exception as error:  # the metric may be a plug-in
            raise UserError(f"the metric {self} failed: {type(error).__name__}: {error}") from error
        if values.shape != rankings.queries.shape:
            raise UserError(
                f"the metric {self} must give one value for each of {len(rankings.queries):,} "
                f"queries, and gave an array of shape {values.shape}."
            )
        by_query = np.full(data.training_links.shape[0], np.nan)
        by_query[rankings.queries] = values
        return MetricValue(
            float(compute_nanmean(by_query) if overall is None else overall), by_query
        )

    @property
    def sign(self) -> int:
        """1 if higher values are better, and otherwise -1."""
        return 1 if self.higher_is_better else -1

    def __str__(self) -> str:
        name = METRICS.get_name(type(self))
        return f"{name}@{self.k}" if self.k else name

    def validate_cutoff(self) -> None:
        """Raise `UserError` if this metric does not accept the cutoff `k`."""
        name = METRICS.get_name(type(self))
        if self.k is None and self.cutoff != "required":
            return
        if self.cutoff == "none":
            raise UserError(f"{name} takes no cutoff. Remove @{self.k}.")
        if not self.k or self.k < 1:
            raise UserError(f"{name} needs a cutoff of 1 or more, as in {name}@10.")
        if self.k > min(self.max_k, MAX_CUTOFF):
            raise UserError(
                f"the limit for the cutoff of {name} is {self.max_k:,}. Lower the cutoff."
            )


def parse_metric(specification: object) -> Metric:
    """Parse a `specification`: `ndcg@10`, `module:Class@10`, a `Metric` or its class."""
    if isinstance(specification, Metric):
        metric = specification
    else:
        metric_class, k = specification, None
        if isinstance(specification, str):
            name, separator, cutoff = specification.partition("@")
            metric_class = (
                import_plugin(name) if ":" in name else METRICS[METRICS.validate_name(name.lower())]
            )
            if separator:
                k = int(cutoff[:20]) if cutoff.isdecimal() else 0
        if not (isinstance(metric_class, type) and issubclass(metric_class, Metric)):
            raise UserError(
                f"{specification!r} is neither a metric's name nor a subclass of hinexp.Metric."
            )
        metric = metric_class(k)
    metric.validate_cutoff()
    return metric


def compute_nanmean(values: Array, axis: int = 0) -> Array:
    """Return `np.nanmean(values, axis)`, without its warning for all-NaN slices."""
    is_defined = ~np.isnan(values)
    with np.errstate(invalid="ignore"):
        return np.asarray(np.sum(values, axis, where=is_defined) / is_defined.sum(axis))
