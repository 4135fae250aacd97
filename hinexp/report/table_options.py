"""The options of a table, and the selection of its methods and metrics."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from hinexp.results.comparisons import VariantRecords, get_train_share, resolve_labels
from hinexp.results.manifest import MetricRecord
from hinexp.results.results import resolve_metric_name
from hinexp.support.errors import UserError


@dataclass(frozen=True)
class TableOptions:
    rows: Sequence[str] = ()
    """Labels of methods, or of whole sweeps, in the order to show. By default all."""
    metrics: Sequence[str] = ()
    """By default those that all runs have."""
    by: str | None = None
    """Splits each metric's column, by "degree", "popularity", "repeat" or "train_share"."""
    train_share: float | None = None
    """Keeps only the methods at this training fraction of a learning curve."""
    rename: Mapping[str, str] = field(default_factory=dict)
    """New names for methods, sweeps, sections, metrics, runs and the table's fixed headings."""
    improvement: str | None = None
    """The method whose relative gain over the best other method is shown in a footer row."""
    caption: str | None = None
    digits: int = 4
    notes: bool = True
    """If false, only the notes that are needed to read the values and marks remain."""
    advice: bool = True
    """Whether the notes include advice to the user, which does not belong in a paper."""
    std: bool = False
    """Whether cells show the standard deviation over the splits after the mean."""
    name_runs: bool = False
    """Whether the columns of a single run carry its name, as those of several do."""

    def get_display_name(self, name: str) -> str:
        """Return the replacement of `name` in `rename`, or `name` itself."""
        return self.rename.get(name, name)

    def get_method_name(self, label: str, sweep_of: str) -> str:
        """Return the display name of `label`. It follows a renaming of its sweep `sweep_of`."""
        if label in self.rename or not label.startswith(sweep_of):
            return self.get_display_name(label)
        return self.get_display_name(sweep_of) + label.removeprefix(sweep_of)

    def get_metric_name(self, name: str, record: MetricRecord) -> str:
        """Return the metric's display name. `rename` may have its config `name` or its title."""
        return self.rename.get(name, self.get_display_name(record["title"]))

    def select_methods(self, variants: VariantRecords) -> list[str]:
        """Return the labels to show of `variants`: by default those without a section first."""
        if self.rows:
            matches = (label for name in self.rows for label in _match_labels(variants, name))
            labels = list(dict.fromkeys(matches))
        else:
            sections = list(
                dict.fromkeys([None, *(variant["section"] for variant in variants.values())])
            )
            labels = sorted(variants, key=lambda label: sections.index(variants[label]["section"]))
        if self.train_share is not None:
            labels = [
                label for label in labels if get_train_share(variants[label]) == self.train_share
            ]
        if not labels:
            raise UserError(
                f"no method has train_share={self.train_share}. Use a fraction of the run."
            )
        return labels

    def select_metrics(
        self, metrics_by_run: Sequence[Mapping[str, MetricRecord]], kind: str
    ) -> dict[str, MetricRecord]:
        """Return the metrics to show of `metrics_by_run`. `kind` is for error messages."""
        known = {name: record for metrics in metrics_by_run for name, record in metrics.items()}
        names = [resolve_metric_name(known, name, kind) for name in self.metrics]
        if not names:
            names = [name for name in known if all(name in metrics for metrics in metrics_by_run)]
        if not names:
            raise UserError("the runs have no metric in common. Name some with --metrics.")
        return {name: known[name] for name in names}


def _match_labels(variants: VariantRecords, name: str) -> Sequence[str]:
    """Return the labels that `name` selects. A trailing `*` is a wildcard, unless in a label."""
    if name.endswith("*") and name not in variants:
        matches = [label for label in variants if label.startswith(name.removesuffix("*"))]
        if matches:
            return matches
    return resolve_labels(variants, name)
