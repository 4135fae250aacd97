"""Computes all verdicts, and builds all pages from them."""

from collections.abc import Mapping
from typing import NamedTuple

from hinexp.report.table_model import ReportTable
from hinexp.reproduction import detail_pages
from hinexp.reproduction.claim_verdicts import OWN_AUTHOR, evaluate_claim
from hinexp.reproduction.diagnosis import build_diagnosis
from hinexp.reproduction.diagnosis_runs import DiagnosisRun
from hinexp.reproduction.pages import DIAGNOSIS, Page
from hinexp.reproduction.sources import Runs, get_plan, load_published_values
from hinexp.reproduction.summary_page import build_summary_page
from hinexp.reproduction.table_verdicts import evaluate_table


class Document(NamedTuple):
    pages: list[Page]
    """The summary comes first."""
    overview: list[ReportTable]
    """The verdicts in tables that fit a terminal."""


def build_document(
    runs: Runs, diagnosis_runs: Mapping[str, DiagnosisRun], statuses: Mapping[str, str]
) -> Document:
    """Build the pages and the overview.

    Args:
        runs: The available results.
        diagnosis_runs: The further measurements of the Meetup runs, by experiment.
        statuses: Why each incomplete experiment is incomplete.
    """
    table_verdicts = [evaluate_table(table, runs) for table in load_published_values()["tables"]]
    claim_verdicts = {
        author: [evaluate_claim(claim, author, runs, diagnosis_runs) for claim in claims]
        for author, claims in get_plan()["claims"].items()
    }
    diagnosis = build_diagnosis(runs, diagnosis_runs)
    pages = [
        build_summary_page(runs, table_verdicts, claim_verdicts, diagnosis.findings),
        detail_pages.build_claims_page(claim_verdicts, runs),
        Page(DIAGNOSIS, diagnosis.blocks),
        detail_pages.build_tables_page(runs),
        detail_pages.build_heteblend_page(claim_verdicts[OWN_AUTHOR], runs),
        detail_pages.build_runs_page(runs, statuses),
    ]
    rows = [
        (title, " ".join([f"{verdict.capitalize()} (our data: {data}).", *notes]))
        for title, data, verdict, _, _, notes in table_verdicts
    ]
    return Document(pages, [ReportTable.from_values(["Published table", "Reproduces?"], rows)])
