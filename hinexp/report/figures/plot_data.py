"""The selection of the methods that the figures show, and their styles."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import TypeGuard

from hinexp.evaluator.metrics import METRICS
from hinexp.report.styles import Style, assign_styles, choose_distinct_style
from hinexp.report.table_options import TableOptions
from hinexp.results.comparisons import (
    TRAINING_FRACTION_KEY,
    WITHOUT_KEY,
    format_group_label,
    get_train_share,
    is_ablated,
)
from hinexp.results.manifest import MetricRecord
from hinexp.results.results import Results

MAX_LINE_COUNT = 10
"""More lines cannot be distinguished."""
_MAX_LINES_PER_SWEEP = 3
"""They differ only in their dash patterns."""


def is_number(value: object) -> TypeGuard[float]:
    """Return whether `value` is a finite number. An undefined metric value is None or NaN."""
    return isinstance(value, int | float) and not isinstance(value, bool) and math.isfinite(value)


class PlotData:
    """The manifest, mean metric values and method styles of a run, as the figures read them."""

    def __init__(self, results: Results, options: TableOptions | None = None) -> None:
        """Read `results`. Of `options`, `rows` selects the methods and `rename` names them."""
        self.manifest, self.options = results.manifest, options or TableOptions()
        variants = self.manifest["rows"]
        labels = self.options.select_methods(variants) if self.options.rows else variants
        self.records = {label: variants[label] for label in labels}
        """The selected methods."""
        reference = self.manifest["compare_to"]
        self.reference = reference if reference in self.records else None
        self.main_metric = self.manifest["metrics"][self.manifest["main_metric"]]
        self.main_metric_title = self.get_metric_title(self.manifest["main_metric"])
        metrics = results.metrics
        keys = zip(metrics["method"], metrics["metric"], strict=True)
        self._means = dict(zip(keys, metrics["mean"], strict=True))
        self._methods_by_sweep = {
            variant["sweep_of"]: variant["settings"]["method"] for variant in variants.values()
        }
        self._styles = assign_styles(self._methods_by_sweep)

        self.full_data_labels = self._select_full_data_labels()
        """All methods, with each learning curve reduced to its largest training fraction."""
        self.compared_labels = self.full_data_labels
        """Those that `options` selects, or by default those that are not ablated."""
        self.top_labels = self.full_data_labels
        """Those that `options` selects, or by default the reference and the best, best first."""
        if not self.options.rows:
            self.compared_labels = self._select_unablated_labels(self.full_data_labels)
            self.top_labels = self._select_top_labels(reference)

    def prepend_reference(self, labels: Iterable[str]) -> list[str]:
        """Return the reference, if it is selected, and then `labels`, without duplicates."""
        return [label for label in dict.fromkeys([self.reference, *labels]) if label is not None]

    def get_display_name(self, label: str) -> str:
        """Return the name to draw for `label`, which names a method or a group of its variants."""
        if label in self.records:
            return self.options.get_method_name(label, self.records[label]["sweep_of"])
        sweeps = filter(label.startswith, self._methods_by_sweep)
        return self.options.get_method_name(label, max(sweeps, key=len, default=label))

    def get_mean(self, label: str, metric: str | None = None) -> float:
        """Return the mean of `metric`, by default the main metric, for the method `label`."""
        return float(self._means[label, metric or self.manifest["main_metric"]])

    def get_metric_title(self, name: str, record: MetricRecord | None = None) -> str:
        """Return the title of the metric `name`, from `record`, the run or the built-in class."""
        record = record or self.manifest["metrics"].get(name)
        if record:
            return self.options.get_metric_name(name, record)
        kind = name.partition("@")[0]
        return f"{METRICS[kind].title}{name.removeprefix(kind)}" if kind in METRICS else name

    def get_style(self, label: str) -> Style:
        """Return the style of the method `label`. All variants of a sweep share it."""
        return self._styles[self.records[label]["sweep_of"]]

    def get_line_styles(self, labels: Iterable[str]) -> dict[str, Style]:
        """Return a distinct style for each of `labels`.

        The first variants of a sweep differ in their dash patterns, and further ones in colour.
        """
        use_counts = Counter[Style]()
        styles: dict[str, Style] = {}
        for label in labels:
            style = self.get_style(label)
            if use_counts[style] < _MAX_LINES_PER_SWEEP:
                styles[label] = style._replace(variant=use_counts[style])
            else:
                styles[label] = choose_distinct_style([*self._styles.values(), *styles.values()])
            use_counts[style] += 1
        return styles

    def group_by_hyperparameter(self, key: str, labels: Iterable[str]) -> list[list[str]]:
        """Split `labels` into groups of variants that differ only in the hyperparameter `key`."""
        groups = defaultdict(list)
        for label in labels:
            groups[self.get_group_label(key, label)].append(label)
        return list(groups.values())

    def get_group_label(self, key: str, label: str) -> str:
        """Return the label shared by the variants that differ from `label` only in `key`."""
        return format_group_label(self.records[label], key)

    def get_train_share(self, label: str) -> float:
        """Return the fraction of the training links that the method `label` uses."""
        return get_train_share(self.records[label])

    def get_first_swept_key(self, label: str) -> str:
        """Return the first swept hyperparameter of the method `label`, or "" if there is none."""
        return next(
            (
                key
                for key in self.records[label]["swept"]
                if key not in (TRAINING_FRACTION_KEY, WITHOUT_KEY)
            ),
            "",
        )

    def is_ablated(self, label: str) -> bool:
        """Return whether the method `label` omits a relation or a component in an ablation."""
        return is_ablated(self.records[label])

    def _select_full_data_labels(self) -> list[str]:
        return [
            max(curve, key=self.get_train_share)
            for curve in self.group_by_hyperparameter(TRAINING_FRACTION_KEY, self.records)
        ]

    def _select_unablated_labels(self, labels: list[str]) -> list[str]:
        """Drop the ablated `labels`, except in an ablation that has no unablated variant."""
        unablated_labels = []
        for ablation in self.group_by_hyperparameter(WITHOUT_KEY, labels):
            unablated_labels += [
                label for label in ablation if not self.is_ablated(label)
            ] or ablation
        return unablated_labels

    def _select_top_labels(self, reference: str) -> list[str]:
        """Return `reference` and the best methods: one per family if there are too many."""

        def get_sort_key(label: str) -> float:
            mean = self.get_mean(label)
            return -self.main_metric["sign"] * mean if is_number(mean) else float("inf")

        ranked, counts_by_sweep = [], Counter[str]()
        for label in sorted(self.compared_labels, key=get_sort_key):
            counts_by_sweep[self.records[label]["sweep_of"]] += 1
            if counts_by_sweep[self.records[label]["sweep_of"]] <= _MAX_LINES_PER_SWEEP:
                ranked.append(label)
        if len(ranked) > MAX_LINE_COUNT:
            best = {self.records[label]["family"]: label for label in reversed(ranked)}
            ranked = [label for label in ranked if label in best.values()]
        others = [label for label in ranked if label != reference][: MAX_LINE_COUNT - 1]
        return sorted([reference, *others], key=get_sort_key)
