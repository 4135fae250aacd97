"""The output files that present a run: its tables, its figures and its HTML report."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
import yaml

from hinexp.report import figures
from hinexp.report.dataset import build_data_tables, build_mean_cell
from hinexp.report.page import Block, CodeBlock, Image, Title, render_html_page
from hinexp.report.run_tables import build_breakdown_tables, render_table_files
from hinexp.report.table_model import ReportTable
from hinexp.report.tables import build_results_table
from hinexp.results.manifest import FitRecord
from hinexp.results.results import Results

REPORT_FILES = [
    "report.html",
    *(f"figures/{name}.{kind}" for name in figures.FIGURES for kind in ("svg", "pdf")),
]
"""All possible report files. Those that a new report does not have are removed."""


def render_report_files(
    results: Results, report: bool, comparison: Sequence[Block] = ()
) -> dict[str, str | bytes]:
    """Render the output files of `results`.

    Args:
        results: The run.
        report: Whether to render the figures and the HTML report, besides the tables.
        comparison: Blocks that compare the run with a published table.

    Returns:
        The contents by file name.
    """
    files: dict[str, str | bytes] = {**render_table_files(results)}
    if not report:
        return files
    table, images = build_results_table(results), []
    for name, rendered in figures.render_figures(results, figures.FIGURES):
        files |= {f"figures/{name}.svg": rendered.svg, f"figures/{name}.pdf": rendered.pdf}
        images.append(Image(rendered.caption, rendered.svg, f"figures/{name}.svg"))
    blocks: list[Block] = [Title("Results"), replace(table, title="")]
    if comparison:
        blocks += [Title("Against the paper"), *comparison]
    blocks += [Title("Figures"), *images]
    breakdowns = build_breakdown_tables(results)
    if breakdowns:
        blocks += [Title("Breakdowns"), *breakdowns]
    blocks += [Title("Hyperparameters and run times"), _build_hyperparameter_table(results)]
    blocks += [
        Title("Data"),
        *build_data_tables(results.manifest),
        *_build_provenance_blocks(results),
    ]
    return files | {"report.html": render_html_page(table.title, blocks)}


def _build_hyperparameter_table(results: Results) -> ReportTable:
    seconds = defaultdict(list)
    for timing in results.timings.to_dict("records"):
        seconds[timing["method"]].append((timing["fit_seconds"], timing["score_seconds"]))
    rows = []
    for label, variant in results.manifest["rows"].items():
        times = map(build_mean_cell, np.mean(seconds[label], axis=0))
        rows.append(
            [
                label,
                *times,
                _format_selections(variant["runs"]),
                _format_mapping(variant["settings"]),
            ]
        )
    header = ["Method", "Fit (s)", "Score (s)", "Selected on validation", "Fixed hyperparameters"]
    return ReportTable.from_values(header, rows)


def _format_selections(fits: Sequence[FitRecord]) -> str:
    """Format the hyperparameters selected in `fits`, with their counts over several splits."""
    counts = Counter[str]()
    for fit in fits:
        if "chosen" in fit:
            at_edge = ", ".join(fit.get("at_edge", []))
            counts[
                _format_mapping(fit["chosen"]) + (f" [at the edge: {at_edge}]" if at_edge else "")
            ] += 1
    if len(fits) == 1:
        return "".join(counts)
    return "; ".join(f"{choice} ({count}×)" for choice, count in counts.most_common())


def _format_mapping(mapping: Mapping[str, object]) -> str:
    return ", ".join(f"{key}={value}" for key, value in mapping.items())


def _build_provenance_blocks(results: Results) -> Iterator[Block]:
    manifest = results.manifest
    yield Title("Config and hashes")
    if manifest["inputs"]:
        yield ReportTable.from_values(["Input", "SHA-256"], manifest["inputs"].items())
    yield f"Versions: {_format_mapping(manifest['versions'])}."
    yield CodeBlock(
        "The resolved config",
        yaml.safe_dump(manifest["config"], sort_keys=False, allow_unicode=True),
    )
