"""Sets a published table beside runs: cell by cell on its own data, by method order on others."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from hinexp.config.bundled import list_bundled_configs
from hinexp.config.loading import load_config
from hinexp.evaluator.metrics.base import parse_metric
from hinexp.graph.matrices import Array
from hinexp.report.page import Block, Title
from hinexp.report.table_model import Cell, ReportTable
from hinexp.report.tables import build_metric_heading, format_caveats
from hinexp.reproduction.sources import (
    PublishedTable,
    Runs,
    format_run_title,
    load_published_values,
)
from hinexp.results.manifest import build_metric_record
from hinexp.results.results import Results

_MAX_PERMUTATION_COUNT = 2000


class OrderAgreement(NamedTuple):
    """How many pairs of methods are in the published order, summed over a table's columns."""

    agreeing_count: int
    pair_count: int
    chance_count: float
    """The expected `agreeing_count` if the method labels are shuffled."""
    p_value: float
    """The probability that shuffled labels reach `agreeing_count`."""

    def __str__(self) -> str:
        p_value = "< 0.001" if self.p_value < 0.001 else f"= {self.p_value:.3f}"
        counts = f"{self.agreeing_count} of {self.pair_count}"
        return f"{counts} (chance {self.chance_count:.0f}, p {p_value})"


def get_published_values(table: PublishedTable, keep_misprints: bool = False) -> pd.DataFrame:
    """Return `table` as methods × metrics, with NaN for misprints unless `keep_misprints`."""
    values = pd.DataFrame.from_dict(table["rows"], orient="index", columns=table["metrics"])
    if not keep_misprints:
        for label, metric in table.get("misprints", []):
            values.loc[label, metric] = np.nan
    return values


def get_measured_values(
    table: PublishedTable, results: Results, metric: str | None = None
) -> pd.DataFrame:
    """Return the means of `results` in the shape of `table`. `metric` replaces its only column."""
    columns = [metric] if metric else table["metrics"]
    values = results.table.reindex(index=list(table["rows"]), columns=columns)
    return values.set_axis(table["metrics"], axis=1)


def collect_measured_values(
    table: PublishedTable, runs: Runs
) -> dict[str, tuple[pd.DataFrame, Results]]:
    """Return, by column title, the values and the run for the stated protocol and for ours.

    Only those of `runs` count that are the experiments of `table` and not synthetic.
    """
    sources = {"Measured": (table["experiment"], None)}
    if interpretation := table.get("interpretation"):
        sources[interpretation["title"]] = (
            interpretation["experiment"],
            interpretation.get("metric"),
        )
    return {
        title: (get_measured_values(table, runs[name], metric), runs[name])
        for title, (name, metric) in sources.items()
        if name in runs and not runs[name].manifest["config"]["dataset"].get("synthetic")
    }


def build_cell_table(table: PublishedTable, runs: Runs) -> ReportTable:
    """Build a table of each published cell of `table` and its measured values in `runs`."""
    measured = collect_measured_values(table, runs)
    header, rows = ["Method", "Published"], []
    for title, (_, results) in measured.items():
        header += [title + format_caveats(results.manifest), "Difference"]
    for (label, metric), expected in get_published_values(table).stack().dropna().items():
        row = [label if len(table["metrics"]) == 1 else f"{label}, {format_metric(metric)}"]
        row.append(expected)
        for values, _ in measured.values():
            row += [values.loc[label, metric], _format_signed(values.loc[label, metric] - expected)]
        rows.append(row)
    interpretation = table.get("interpretation", {})
    notes = [interpretation["note"]] if interpretation.get("title") in measured else []
    return replace(ReportTable.from_values(header, rows), notes=notes)


def build_values_table(values: pd.DataFrame, title: str) -> ReportTable:
    """Build a table named `title` from `values`, methods × metrics."""
    headings = [build_metric_heading(build_metric_record(parse_metric(name))) for name in values]
    table = ReportTable.from_values(["Method"], values.itertuples(), title)
    return replace(table, headings=headings)


def compute_order_agreement(expected: pd.DataFrame, actual: pd.DataFrame) -> OrderAgreement:
    """Compare the method order of two tables of methods × metrics.

    The columns are strongly correlated, so the permutation test shuffles whole rows of `actual`.
    It is exact for up to six methods. A tie does not count as agreement.
    """
    from scipy import stats

    actual = actual.dropna(how="all")
    if len(actual) < 2:
        return OrderAgreement(0, 0, 0, 1)
    first, second = np.triu_indices(len(actual), 1)
    expected_values, actual_values = expected.loc[actual.index].to_numpy(), actual.to_numpy()
    expected_differences = expected_values[first] - expected_values[second]

    def multiply_differences(order: Array) -> Array:
        differences = actual_values[order[first]] - actual_values[order[second]]
        return np.asarray(expected_differences * differences)

    identity = np.arange(len(actual))
    test = stats.permutation_test(
        (identity,),
        lambda order: np.count_nonzero(multiply_differences(order.astype(int)) > 0),
        permutation_type="pairings",
        n_resamples=_MAX_PERMUTATION_COUNT,
        alternative="greater",
        random_state=0,
    )
    pair_count = int(np.count_nonzero(~np.isnan(multiply_differences(identity))))
    chance_count = float(test.null_distribution.mean())
    return OrderAgreement(int(test.statistic), pair_count, chance_count, float(test.pvalue))


def build_order_table(table: PublishedTable, runs: Runs) -> ReportTable:
    """Build a table of the method order in `table` and in each of `runs`, with their agreement."""
    expected, metric = get_published_values(table), table["metrics"][-1]

    def format_order(values: pd.DataFrame) -> str:
        return " > ".join(values[metric].dropna().sort_values(ascending=False, kind="stable").index)

    rows = [["Published", format_order(expected), ""]]
    for name, results in runs.items():
        actual = get_measured_values(table, results)
        agreement = compute_order_agreement(expected, actual)
        rows.append([format_run_title(name, results), format_order(actual), str(agreement)])
    header = ["Data", f"Order by {format_metric(metric)}", "Pairs in the published order"]
    return ReportTable.from_values(header, rows)


def list_other_experiments(table: PublishedTable) -> list[str]:
    """Return the experiments that run the methods of `table` on other data."""
    return [*table.get("other_crawls", ()), *table.get("other_data", ())]


def compare_with_published(results: Results) -> list[Block]:
    """Return the blocks that compare `results` with the papers, for a bundled config's report."""
    if not _is_bundled(results):
        return []
    name, blocks = results.manifest["name"], list[Block]()
    for table in load_published_values()["tables"]:
        is_other = name in list_other_experiments(table)
        if collect_measured_values(table, {name: results}):
            blocks += [Title(table["title"], 3), build_cell_table(table, {name: results})]
        elif is_other or name == table["experiment"]:
            values = get_published_values(table, keep_misprints=True)
            blocks.append(Title(table["title"], 3))
            blocks.append(build_values_table(values, "As published, on other data"))
            if is_other:
                blocks.append(build_order_table(table, {name: results}))
    return blocks


def _is_bundled(results: Results) -> bool:
    """Compare the descriptions, since a user's config may have the name of a bundled one."""
    path = list_bundled_configs().get(results.manifest["name"])
    description = results.manifest["config"].get("description")
    return bool(path and description == load_config(path).experiment.description)


def build_statistics_table(table: Mapping[str, Any], results: Results) -> ReportTable:
    """Build a table of the data set statistics in `table` beside those read for `results`."""
    counts = results.manifest["reading"]

    def evaluate_expression(expression: str) -> float:
        match expression.split():
            case [relation, "per", column]:
                return float(counts["ids"][relation]["pairs"] / counts["ids"][relation][column])
            case [relation, column]:
                return int(counts["ids"][relation][column])
        return int(counts["nodes_read"][expression])

    def format_count(value: float) -> Cell:
        return Cell(f"{round(value, 3):,}", value)

    rows = [
        (label, format_count(expected), format_count(evaluate_expression(expression)))
        for label, (expected, expression) in table["rows"].items()
    ]
    title = table["title"] + format_caveats(results.manifest)
    return ReportTable.from_values(["", "Published", "Read here"], rows, title)


def format_metric(name: str) -> str:
    """Return the title of the metric `name`, such as nDCG@10."""
    return build_metric_record(parse_metric(name))["title"]


def _format_signed(value: float) -> Cell:
    return Cell("–") if np.isnan(value) else Cell(f"{value:+.4f}", value)
