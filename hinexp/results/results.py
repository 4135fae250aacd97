"""The results of a run, in memory and as files."""

import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from hinexp.results.comparisons import (
    add_significance_tests,
    choose_references,
    compute_objective_values,
    resolve_labels,
    restore_significance_tests,
)
from hinexp.results.csv_files import format_csv
from hinexp.results.manifest import FORMAT, BreakdownRecord, Manifest, get_caveats, read_manifest
from hinexp.results.protocol import describe_protocol
from hinexp.support.errors import UserError, build_unknown_name_error
from hinexp.support.escape import escape_lines, unescape_csv_cell
from hinexp.support.serialization import CorruptArchiveError, load_archive, serialize_archive

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_METRICS_OF_FORMAT_1 = {"method": str, "metric": str, "mean": float, "std": float, "p_value": float}
_TABLES = {
    "metrics": {
        **_METRICS_OF_FORMAT_1,
        "p_holm": float,
        "compared_to": str,
        "difference": float,
        "difference_low": float,
        "difference_high": float,
    },
    "by_seed": {"method": str, "seed": int, "fold": int, "metric": str, "value": float},
    "timings": {
        "method": str,
        "seed": int,
        "fit_seconds": float,
        "score_seconds": float,
        "fold": int,
    },
}
"""The columns that each table must have. Any others hold numbers."""

BREAKDOWNS = ("degree", "popularity", "repeat")
BREAKDOWN_SUBJECTS = "metric under the config's `breakdowns`"


@dataclass(eq=False, repr=False)
class Results:
    manifest: Manifest
    metrics: pd.DataFrame
    """`method`, `metric`, `mean` and `std` over the splits, and the test against the method
    `compared_to`: the raw `p_value`, the corrected `p_holm`, and the `difference` from that one
    with its 95% interval from `difference_low` to `difference_high`."""
    by_seed: pd.DataFrame
    timings: pd.DataFrame
    details: dict[str, Any] | None = None
    """`queries`, their ids; and `values`, an array over them for each metric and method."""
    folder: Path | None = None

    @classmethod
    def load(cls, folder: str | Path) -> "Results":
        """Load the results directory `folder`, of any released format."""
        folder = Path(folder)
        manifest = load_manifest(folder)
        metrics, by_seed, timings = (_read_table(folder, name, manifest) for name in _TABLES)
        try:
            details = load_archive(folder / "per_query.npz")
        except (FileNotFoundError, CorruptArchiveError):
            details = {}
        if details.get("key") != manifest["key"]:
            details = {}
        if "p_holm" not in metrics:
            metrics = _migrate_format_1_metrics(metrics, manifest, details)
        return cls(manifest, metrics, by_seed, timings, details or None, folder)

    @property
    def table(self) -> pd.DataFrame:
        """The mean metric values, methods × metrics."""
        wide = self.metrics.pivot(index="method", columns="metric", values="mean")
        return wide.loc[self.metrics["method"].unique(), self.metrics["metric"].unique()]

    def per_query(self, metric: str) -> pd.DataFrame:
        """Return the values of `metric`, queries × methods, averaged over the splits."""
        details = self._require_details()
        values = details["values"]
        name = resolve_metric_name(values, metric, "metric of this run")
        return pd.DataFrame(values[name], pd.Index(details["queries"], name="query"))

    def _require_details(self) -> dict[str, Any]:
        if not self.details:
            raise UserError(f"{self.folder} has no per-query values. Run its config again.")
        return self.details

    def retest_against(self, name: str) -> "Results":
        """Return a copy whose significance tests use the method `name` as `compare_to`."""
        resolve_labels(self.manifest["rows"], name)
        manifest, main = self.manifest.copy(), self.manifest["main_metric"]
        objective_values = compute_objective_values(
            self.metrics, main, manifest["metrics"][main]["sign"]
        )
        manifest["compare_to"], references = choose_references(
            manifest["rows"], name, objective_values
        )
        metrics = add_significance_tests(
            self.metrics, self._require_details()["values"], references
        )
        return replace(self, manifest=manifest, metrics=metrics)

    def breakdown(self, by: str, metric: str | None = None) -> pd.DataFrame:
        """Return a metric's values by group, methods × groups.

        Args:
            by: "degree" to group the queries, "popularity" to group the targets, or "repeat" to
                separate repeats from new targets under `task.allow_repeats`.
            metric: One of the config's `breakdowns`, by default the first.
        """
        record = self.get_breakdown_record(by)
        name = resolve_metric_name(
            record["means"], metric or next(iter(record["means"])), BREAKDOWN_SUBJECTS
        )
        frame = pd.DataFrame(
            record["means"][name], pd.Index(record["groups"], name=by), dtype=float
        )
        return frame.T.rename_axis("method")

    def get_breakdown_record(self, by: str) -> BreakdownRecord:
        """Return the manifest's breakdown for `by`, which is one of `BREAKDOWNS`."""
        if by not in BREAKDOWNS:
            raise build_unknown_name_error("breakdown", by, BREAKDOWNS)
        if by not in self.manifest["breakdowns"]:
            remedy = "It needs task.allow_repeats." if by == "repeat" else "Run its config again."
            raise UserError(f"{self.manifest['name']} has no breakdown by {by}. {remedy}")
        return self.manifest["breakdowns"][by]

    def plot(
        self,
        name: str,
        ax: "Axes | Sequence[Axes | None] | None" = None,
        size: float | tuple[float, float] | None = None,
        *,
        methods: Sequence[str] = (),
        rename: Mapping[str, str] | None = None,
    ) -> "Figure":
        """Draw one of the report's figures.

        Args:
            name: The figure's file name without its suffix, such as "learning_curve".
            ax: Existing axes to draw on, which keep their style. A figure of several panels takes
                a sequence with one for each panel, in which None skips a panel.
            size: The width, or (width, height), of a new figure in inches. Panels that do not fit
                side by side are stacked. By default, the size in the report.
            methods: The methods to draw, in order: labels, sweeps, or prefixes that end in `*`.
                By default, those in the report.
            rename: Display names for methods, sweeps and metrics.

        Returns:
            A new figure that is not registered with pyplot, or the figure of `ax`.

        Raises:
            UserError: If the run has no figure `name` (the message lists those that it has), or
                if `ax` or `size` does not fit it, or if `methods` or `rename` has an unknown name.
        """
        # The only import from a higher layer. It is deferred, since it loads matplotlib.
        from hinexp.report.figures.api import plot_results

        return plot_results(self, name, ax, size, methods, rename or {})

    def serialize_files(self) -> dict[str, str | bytes]:
        """Return the contents by file name. The manifest is last: it marks a complete directory."""
        caveats = get_caveats(self.manifest)
        note = {"note": "; ".join(caveats)} if caveats else {}
        tables = {name: getattr(self, name) for name in _TABLES}
        tables["breakdowns"] = self._build_breakdown_frame()
        files: dict[str, str | bytes] = {
            f"{name}.csv": format_csv(table.assign(**note)) for name, table in tables.items()
        }
        metadata = {"key": self.manifest["key"], "caveats": caveats}
        files["per_query.npz"] = serialize_archive((self.details or {}) | metadata)
        files["manifest.json"] = json.dumps(self.manifest, indent=1, ensure_ascii=False) + "\n"
        return files

    def _build_breakdown_frame(self) -> pd.DataFrame:
        records = []
        for by, record in self.manifest["breakdowns"].items():
            for metric, means_by_label in record["means"].items():
                for label, means in means_by_label.items():
                    groups = zip(record["groups"], record["counts"], means, strict=True)
                    records += [(label, metric, by, *group) for group in groups]
        frame = pd.DataFrame(records, columns=["method", "metric", "by", "group", "count", "mean"])
        return frame.astype({"mean": float})

    def __repr__(self) -> str:
        caveats = "".join(f"\n({caveat})" for caveat in get_caveats(self.manifest))
        notes = "".join(f"\n{note}" for note in self.manifest["notes"])
        protocol = f"\nProtocol: {describe_protocol(self.manifest)}."
        return escape_lines(f"{self.table.round(4)}{caveats}{protocol}{notes}")


def resolve_metric_name(names: Collection[str], requested: str, kind: str) -> str:
    """Return the entry of `names` for `requested`, or raise an "unknown `kind`" `UserError`.

    The names of built-in metrics are case-insensitive.
    """
    for name in (requested, requested.lower()):
        if name in names:
            return name
    raise build_unknown_name_error(kind, requested, names)


def load_manifest(folder: Path) -> Manifest:
    """Load the manifest of the directory `folder`, or raise `UserError` if it is invalid."""
    try:
        stored = json.loads((folder / "manifest.json").read_bytes())
        if stored["format"] <= FORMAT:
            return read_manifest(stored)
    except (OSError, ValueError, KeyError, TypeError, AttributeError, RecursionError):
        raise UserError(
            f"{folder} is not a results directory: it has no valid manifest.json."
        ) from None
    raise UserError(f"{folder} was written by a later version of hinexp. Upgrade to read it.")


def _migrate_format_1_metrics(
    metrics: pd.DataFrame, manifest: Manifest, details: dict[str, Any]
) -> pd.DataFrame:
    """Add the test columns. Format 1 stored only the raw p-values, all against `compare_to`."""
    reference = manifest["compare_to"]
    if not details:
        return restore_significance_tests(metrics, reference)
    references = {label: reference for label in manifest["rows"] if label != reference}
    return add_significance_tests(metrics, details["values"], references).assign(
        p_value=metrics["p_value"]
    )


def _read_table(folder: Path, name: str, manifest: Manifest) -> pd.DataFrame:
    path = folder / f"{name}.csv"
    try:
        if not path.read_bytes().endswith(b"\n"):
            raise ValueError("the file is truncated")
        frame = pd.read_csv(path, dtype=str, na_filter=False).drop(columns="note", errors="ignore")
        columns = _TABLES[name]
        if name == "metrics" and manifest["format"] == 1 and "p_holm" not in frame:
            columns = _METRICS_OF_FORMAT_1
        frame = frame.astype(dict.fromkeys(frame, float) | columns)
        for labels in frame.columns.intersection(["method", "compared_to"]):
            frame[labels] = frame[labels].map(unescape_csv_cell)
        _validate_table(frame, manifest)
    except (FileNotFoundError, ValueError, KeyError):
        raise UserError(f"{path} is not as hinexp wrote it. Run its config again.") from None
    return frame


def _validate_table(frame: pd.DataFrame, manifest: Manifest) -> None:
    """Raise `ValueError` unless `frame` has one row for each method, metric and split."""
    expected_row_count = len(manifest["rows"])
    if set(frame["method"]) != set(manifest["rows"]):
        raise ValueError("the methods differ from the manifest's")
    if "metric" in frame:
        expected_row_count *= len(manifest["metrics"])
        if set(frame["metric"]) != set(manifest["metrics"]):
            raise ValueError("the metrics differ from the manifest's")
    if "seed" in frame:
        expected_row_count *= len(manifest["splits"])
    keys = frame.columns.intersection(["method", "metric", "seed", "fold"])
    if len(frame) != expected_row_count or frame.duplicated(keys).any():
        raise ValueError("rows are missing or duplicated")
