"""The tables that every run writes."""

import re

from hinexp.report.formats import format_markdown_table
from hinexp.report.latex import format_latex_table
from hinexp.report.table_model import ReportTable
from hinexp.report.table_options import TableOptions
from hinexp.report.tables import build_comparison_table, build_results_table
from hinexp.results.results import Results


def build_breakdown_tables(results: Results, only: str | None = None) -> list[ReportTable]:
    """Return a table for each metric of each breakdown of `results`, or of the breakdown `only`."""
    runs = {results.manifest["name"]: results}
    return [
        build_comparison_table(runs, TableOptions(metrics=[metric], by=by, notes=False))
        for by, record in results.manifest["breakdowns"].items()
        if only in (None, by)
        for metric in record["metrics"]
    ]


def render_table_files(results: Results) -> dict[str, str]:
    """Return the Markdown and LaTeX tables of `results`, by file name."""
    main, breakdowns = build_results_table(results), build_breakdown_tables(results)
    label = "tab:" + re.sub(r"[^A-Za-z0-9_]+", "-", results.manifest["name"])
    floats = [
        format_latex_table(table, f"{label}:breakdown-{number}")
        for number, table in enumerate(breakdowns, 1)
    ]
    return {
        "table.md": format_markdown_table(main),
        "table.tex": format_latex_table(build_results_table(results, advice=False), label),
        "breakdowns.md": "\n".join(map(format_markdown_table, breakdowns)),
        "breakdowns.tex": "\n".join(floats),
    }
