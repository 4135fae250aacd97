"""A run's metric values as table columns, before the methods are selected and ranked."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from hinexp.evaluator.significance import format_significance_mark
from hinexp.report.table_model import Cell, build_cell
from hinexp.results.comparisons import TRAINING_FRACTION_KEY, get_curve_labels, get_train_share
from hinexp.results.manifest import MetricRecord, VariantRecord
from hinexp.results.results import Results


@dataclass(frozen=True)
class MetricEntry:
    mean: float
    std: float = math.nan
    mark: str = ""


@dataclass(frozen=True)
class MetricColumn:
    metric: MetricRecord
    entries: dict[str, MetricEntry] = field(default_factory=dict)
    """By method label."""
    group_name: str = ""
    """The group of a breakdown, or the training fraction on a learning curve."""
    count: float | None = None
    """The size of that group."""

    def compute_objective_values(self, labels: Sequence[str]) -> dict[str, float]:
        """Return the defined means of `labels`, signed so that higher is better."""
        means = {label: self.entries[label].mean for label in labels if label in self.entries}
        sign = self.metric["sign"]
        return {label: sign * mean for label, mean in means.items() if not math.isnan(mean)}

    def build_cells(self, labels: Sequence[str], digits: int, std: bool) -> list[Cell]:
        """Return the ranked cells of `labels`, as mean ± standard deviation if `std`.

        Means that are equal at `digits` decimals tie.
        """
        rounded = {
            label: round(value, digits)
            for label, value in self.compute_objective_values(labels).items()
        }
        ranking = sorted(set(rounded.values()), reverse=True)
        cells = []
        for label in labels:
            if label not in rounded:
                cells.append(build_cell(None))
                continue
            entry = self.entries[label]
            cell = Cell(
                f"{entry.mean:z.{digits}f}",
                entry.mean,
                is_best=rounded[label] == ranking[0],
                is_second_best=rounded[label] in ranking[1:2],
                mark=entry.mark,
            )
            if math.isnan(entry.std):
                cells.append(cell)
            elif std:
                text = f"{cell.text} ± {entry.std:.{digits}f}"
                cells.append(cell._replace(text=text, std=entry.std))
            else:
                cells.append(cell._replace(std_text=f"±{entry.std:.{digits}f}"))
        return cells

    def compute_improvement(self, improved_label: str, labels: Sequence[str]) -> Cell:
        """Return the relative gain of `improved_label` over the best other method of `labels`."""
        values = self.compute_objective_values(labels)
        value = values.pop(improved_label, None)
        best_baseline = max(values.values(), default=0)
        if value is None or best_baseline == 0:
            return build_cell(None)
        gain = (value - best_baseline) / abs(best_baseline)
        return Cell(f"{gain:+.1%}", gain)


def get_metric_records(results: Results) -> list[dict[str, Any]]:
    """Return the rows of `results.metrics` as dictionaries, faster than `to_dict` does."""
    names = list(results.metrics)
    return [dict(zip(names, row, strict=True)) for row in results.metrics.to_numpy().tolist()]


def build_overall_columns(
    results: Results, metric: str, record: MetricRecord
) -> list[MetricColumn]:
    """Return the single column of `metric`, which is empty if `results` lack that metric."""
    entries = {}
    for row in get_metric_records(results):
        if row["metric"] == metric:
            mark = format_significance_mark(row["difference"] * record["sign"], row["p_holm"])
            entries[row["method"]] = MetricEntry(row["mean"], row["std"], mark)
    return [MetricColumn(record, entries)]


def build_learning_curve_columns(
    results: Results, metric: str, record: MetricRecord
) -> list[MetricColumn]:
    """Return a column of `metric` for each training fraction, keyed by learning curve label."""
    variants, (overall,) = results.manifest["rows"], build_overall_columns(results, metric, record)
    fractions = sorted(set(map(get_train_share, variants.values())))
    columns = {
        fraction: MetricColumn(record, group_name=format_percentage(fraction))
        for fraction in fractions
    }
    curve_labels = get_curve_labels(variants)
    for label, entry in overall.entries.items():
        columns[get_train_share(variants[label])].entries[curve_labels[label]] = entry
    return list(columns.values())


def build_breakdown_columns(
    results: Results, metric: str, record: MetricRecord, by: str
) -> list[MetricColumn]:
    """Return a column of `metric` for each group of the breakdown `by`."""
    breakdown, columns = results.get_breakdown_record(by), []
    for index, (group, count) in enumerate(
        zip(breakdown["groups"], breakdown["counts"], strict=True)
    ):
        means = {
            label: group_means[index]
            for label, group_means in breakdown["means"].get(metric, {}).items()
        }
        entries = {label: MetricEntry(mean) for label, mean in means.items() if mean is not None}
        columns.append(MetricColumn(record, entries, group, count))
    return columns


def format_percentage(fraction: float) -> str:
    """Format `fraction` as a percentage without trailing zeros."""
    return f"{100 * fraction:g}%"


def collapse_learning_curves(variants: Mapping[str, VariantRecord]) -> dict[str, VariantRecord]:
    """Return one record for each learning curve of `variants`, keyed by the curve's label."""
    curves, curve_labels = {}, get_curve_labels(variants)
    for label, row in variants.items():
        curve = row.copy()
        curve["swept"] = {
            key: value for key, value in row["swept"].items() if key != TRAINING_FRACTION_KEY
        }
        curves[curve_labels[label]] = curve
    return curves
