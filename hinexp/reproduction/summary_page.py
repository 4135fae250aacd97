"""The first page: which tables reproduce, the tables beside ours, the claims and the errata."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import pandas as pd

from hinexp.report.page import Block, Image, Link, Title
from hinexp.report.table_model import ReportTable
from hinexp.reproduction import chart, comparison, pages
from hinexp.reproduction.claim_verdicts import ClaimVerdict, build_claims_table
from hinexp.reproduction.claims import NOT_TESTABLE
from hinexp.reproduction.sources import (
    PublishedTable,
    Runs,
    format_run_title,
    get_plan,
    group_tables_by_task,
    is_original,
    load_published_values,
)
from hinexp.reproduction.table_verdicts import (
    RULES,
    VERDICTS_BY_PASSED_COUNT,
    TableVerdict,
    build_verdict_table,
)

_PAPERS = (
    "The papers are Nandanwar et al. (Div-HeteRec) and Jiang et al. (HeteLearn), both WSDM 2018."
)
_DATA = (
    "The Bangalore and Hyderabad crawls are not available, so we test Nandanwar et al. on Meetup "
    "crawls of California and New York. These are full, real networks of the same kind, so they "
    "can test the paper's ratios and best method. A no means that these do not hold there, not "
    "that the published values are wrong. A table is not testable if we have only synthetic data "
    "or an incomplete copy of its data set, such as the ratings of a few users."
)
_RECONSTRUCTION = (
    "Reconstructed means that we implemented a baseline from the short description by Jiang et "
    "al., not from its own paper, so it may differ from what they ran."
)


def build_summary_page(
    runs: Runs,
    table_verdicts: Sequence[TableVerdict],
    claim_verdicts: Mapping[str, Sequence[ClaimVerdict]],
    findings: Sequence[str],
) -> pages.Page:
    """Build the first page.

    Args:
        runs: The available results.
        table_verdicts: The verdict on each published table.
        claim_verdicts: The verdicts on the claims, by author.
        findings: The result of the diagnosis, in paragraphs.
    """
    counts = Counter(table.verdict for table in table_verdicts)
    verdict_names = *reversed(VERDICTS_BY_PASSED_COUNT), NOT_TESTABLE
    count_text = " ".join(f"{name.capitalize()}: {counts[name]}." for name in verdict_names)
    blocks: list[Block] = [
        f"{_PAPERS} Do their {len(table_verdicts)} result tables reproduce? {count_text}",
        build_verdict_table(table_verdicts),
        *RULES,
        _DATA,
        pages.RESTART_NOTE,
        _RECONSTRUCTION,
        Title("Published against measured"),
    ]
    if svg := chart.draw_chart(runs):
        blocks.append(Image(chart.CAPTION, svg, pages.CHART_PATH))
    blocks += _build_value_tables(runs)
    if findings:
        blocks.append(Title("Why do the published baselines collapse?"))
        blocks += ["This diagnosis changes no verdict. Its matches are hypotheses.", *findings]
    blocks.append(Title("Claims"))
    for author, data in get_plan()["claim_data"].items():
        blocks.append(build_claims_table(claim_verdicts[author], f"{author}, on {data}"))
    blocks.append(Title("Errata in the papers"))
    blocks.append(
        ReportTable.from_values(["Where", "Error"], load_published_values()["errata"].items())
    )
    blocks += [Link(title, file_name) for file_name, title in pages.PAGE_NAMES[1:]]
    return pages.Page(pages.SUMMARY, blocks)


def _build_value_tables(runs: Runs) -> Iterator[ReportTable]:
    """Yield the last column of each published table beside ours, from unchanged real data."""
    originals = {name: results for name, results in runs.items() if is_original(results)}
    for task, tables in group_tables_by_task().items():
        yield _build_crawl_table(task, tables, originals)
    for table in load_published_values()["tables"]:
        if "task" not in table and table["experiment"] in originals:
            agreement = comparison.compute_order_agreement(
                comparison.get_published_values(table),
                comparison.get_measured_values(table, originals[table["experiment"]]),
            )
            title = (
                f"{table['title']}, in {comparison.format_metric(table['metrics'][-1])}. "
                f"Pairs of methods in the published order: {agreement}"
            )
            yield replace(comparison.build_cell_table(table, originals), title=title)


def _build_crawl_table(task: str, tables: Sequence[PublishedTable], runs: Runs) -> ReportTable:
    metric = tables[0]["metrics"][-1]
    columns = {
        f"{table['crawl']}, published": comparison.get_published_values(table)[metric]
        for table in tables
    }
    for name in filter(runs.__contains__, tables[0]["other_crawls"]):
        crawl = format_run_title(name, runs[name]).removesuffix(f" {task}")
        columns[f"{crawl}, measured"] = comparison.get_measured_values(tables[0], runs[name])[
            metric
        ]
    title = f"Nandanwar et al.: {task}, in {comparison.format_metric(metric)}"
    return ReportTable.from_values(["Method", *columns], pd.DataFrame(columns).itertuples(), title)
