"""The pages that the first page links to, except the diagnosis."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from hinexp.report.page import Block, Image, Title
from hinexp.report.table_model import Cell, ReportTable
from hinexp.report.tables import build_results_table, format_caveats
from hinexp.reproduction import comparison, pages
from hinexp.reproduction.claim_verdicts import OWN_AUTHOR, ClaimVerdict, build_boundary_table
from hinexp.reproduction.diagnosis_runs import LEARNED_WALK, MAX_QUERY_COUNT, get_learned_weights
from hinexp.reproduction.sources import (
    PublishedTable,
    Runs,
    format_run_title,
    get_plan,
    group_tables_by_task,
    load_published_values,
)
from hinexp.results.results import Results

_CLAIM_RULES = (
    "A claim holds if its method is significantly above every baseline. It does not hold if the "
    "method is significantly below one, and is otherwise inconclusive. Over several experiments, "
    "the weakest outcome counts. Each row shows the pair of methods that decides it.",
    "Differences are paired over queries, each averaged over the splits first. Coverage is paired "
    "over splits. Intervals are 95% t-intervals, with Bonferroni's correction for several pairs.",
)
_PAPER_CLAIM_RULES = (
    "Friedman's test uses the best variant of each method. Its interval is the Bonferroni-Dunn "
    "critical difference. A significance star is tested as in the paper, without correction, and "
    "that claim holds only if all stars are reached. The other task's weights are tested on the "
    f"first split, with a seeded sample of at most {MAX_QUERY_COUNT} queries.",
    "A verdict needs real data, the paper's hyperparameters and its stated protocol. "
    f"{pages.RESTART_NOTE} One β is slow, so its claims are tested on New York only.",
)
_CAPTIONS = {
    "diversity": "Accuracy against diversity",
    "sweep": "HeteLearn over k and α",
    "critical_difference": "Friedman's test",
    "schema": "The schema",
}


def build_claims_page(verdicts: Mapping[str, Sequence[ClaimVerdict]], runs: Runs) -> pages.Page:
    """Build the page of the evidence for `verdicts`, by author, and of the weights in `runs`."""
    blocks: list[Block] = [*_CLAIM_RULES, *_PAPER_CLAIM_RULES]
    for author in verdicts:
        if author != OWN_AUTHOR:
            blocks += [Title(author), *_list_evidence_tables(verdicts[author])]
    blocks += _build_weights_section(runs)
    return pages.Page(pages.CLAIMS, blocks)


def build_heteblend_page(verdicts: Sequence[ClaimVerdict], runs: Runs) -> pages.Page:
    """Build the page of the `verdicts` on our own claims, and of the grid boundaries in `runs`."""
    blocks: list[Block] = [
        "HeteBlend is this project's own method. All values are nDCG@10. The baselines include "
        "variants that are tuned by nDCG@10 on validation links.",
        *_CLAIM_RULES,
        *_list_evidence_tables(verdicts),
    ]
    boundaries = build_boundary_table(get_plan()["claims"][OWN_AUTHOR], runs)
    if boundaries.rows:
        explanation = (
            "These baselines chose the lowest or highest value of a grid, so a wider grid might "
            "improve them. Each entry gives that value's lead on validation links."
        )
        blocks += [Title("Grid boundaries"), explanation, boundaries]
    return pages.Page(pages.HETEBLEND, blocks)


def _list_evidence_tables(verdicts: Sequence[ClaimVerdict]) -> list[ReportTable]:
    return [
        replace(verdict.evidence_table, notes=[" ".join(verdict.notes)] if verdict.notes else [])
        for verdict in verdicts
        if verdict.evidence_table.rows
    ]


def _build_weights_section(runs: Runs) -> list[Block]:
    columns = {}
    for tables in group_tables_by_task().values():
        for name in filter(runs.__contains__, tables[0]["other_crawls"]):
            if state := get_learned_weights(runs[name], LEARNED_WALK):
                restarts = {f"restart at {key}": beta for key, beta in state["restart"].items()}
                columns[format_run_title(name, runs[name])] = state["weights"] | restarts
    if not columns:
        return []
    rows = [
        [key, *(Cell(f"{weights[key]:.2f}", weights[key]) for weights in columns.values())]
        for key in next(iter(columns.values()))
    ]
    return [
        Title("Learned weights"),
        f"These are {LEARNED_WALK}'s on the first split. A tilde marks a relation in reverse. The "
        "weights into each node type sum to 1, its restart included.",
        ReportTable.from_values(["Weight", *columns], rows),
    ]


def build_tables_page(runs: Runs) -> pages.Page:
    """Build the page of every published cell beside its values in `runs`."""
    blocks: list[Block] = [
        "Pairs of methods in the published order are counted over all columns. Chance is the mean "
        "count with shuffled method labels, and p is how often a shuffle does as well. A high "
        "count says nothing about the size of the differences.",
    ]
    for table in load_published_values()["tables"]:
        blocks += [Title(table["title"]), *_compare_table(table, runs)]
    return pages.Page(pages.TABLES, [*blocks, Title("Data sets"), *_build_data_tables(runs)])


def _compare_table(table: PublishedTable, runs: Runs) -> Iterator[ReportTable]:
    if comparison.collect_measured_values(table, runs):
        yield comparison.build_cell_table(table, runs)
    else:
        values = comparison.get_published_values(table, keep_misprints=True)
        yield comparison.build_values_table(values, "Published")
    for name in filter(runs.__contains__, table.get("other_crawls", ())):
        values = comparison.get_measured_values(table, runs[name])
        yield comparison.build_values_table(values, format_run_title(name, runs[name]))
    names = comparison.list_other_experiments(table)
    if "task" not in table:  # the paper's own data sets
        names.insert(0, table["experiment"])
    if compared := {name: runs[name] for name in names if name in runs}:
        yield comparison.build_order_table(table, compared)


def _build_data_tables(runs: Runs) -> Iterator[ReportTable]:
    counts = {
        f"{city}, as published": sizes for city, sizes in load_published_values()["crawls"].items()
    }
    for name in filter(runs.__contains__, ("meetup_ca", "meetup_nyc", "meetup_blr", "meetup_hyd")):
        manifest = runs[name].manifest
        label, nodes = name + format_caveats(manifest), manifest["network"]["nodes"]
        counts[f"{label}, as read"] = manifest["reading"]["nodes_read"]
        counts[f"{label}, filtered"] = {key: record["count"] for key, record in nodes.items()}
    node_types = list(next(iter(counts.values())))
    header = ["Crawl", *(f"{name.title()}s" for name in node_types)]
    rows = [[label, *(sizes[name] for name in node_types)] for label, sizes in counts.items()]
    yield ReportTable.from_values(header, rows, "Nandanwar et al., table 1")
    for table in load_published_values()["statistics"]:
        if table["experiment"] in runs:
            yield comparison.build_statistics_table(table, runs[table["experiment"]])


def build_runs_page(runs: Runs, statuses: Mapping[str, str]) -> pages.Page:
    """Build the page of all `runs`. `statuses` has a text for each incomplete experiment."""
    blocks: list[Block] = ["Every mean is also in figures.csv."]
    if statuses:
        blocks.append(
            ReportTable.from_values(["Incomplete experiment", "Status"], statuses.items())
        )
    for name, results in runs.items():
        blocks += _describe_run(name, results)
    return pages.Page(pages.RUNS, blocks)


def _describe_run(name: str, results: Results) -> Iterator[Block]:
    assert results.folder
    table = build_results_table(results)
    rows_without_std = [
        row._replace(cells=[cell._replace(std_text="") for cell in row.cells]) for row in table.rows
    ]
    yield Title(table.title)
    yield replace(table, title="", rows=rows_without_std)
    for figure in get_plan()["pictures"].get(name, ()):
        path = results.folder / "figures" / f"{figure}.svg"
        if path.exists():
            caption = f"{_CAPTIONS[figure]}: {name}{format_caveats(results.manifest)}"
            yield Image(caption, path.read_bytes(), pages.get_picture_path(name, figure))
