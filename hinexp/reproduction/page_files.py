"""Writes the files of `reproduce` beside the directories of its runs."""

import csv
import re
from collections.abc import Callable, Sequence
from pathlib import Path

import pandas as pd

from hinexp.experiment.suite_output import SuiteOutput
from hinexp.report.page import Block, Image, Link, Title, render_html_page, render_markdown_page
from hinexp.reproduction.pages import CHART_PATH, MARK, PAGE_NAMES, SUMMARY, Page, get_picture_path
from hinexp.reproduction.sources import Runs, get_plan
from hinexp.results.csv_files import format_csv

HTML_FILE, METRICS_FILE = "index.html", "figures.csv"
_COLUMNS = ["experiment", "method", "metric", "mean", "std", "p_value", "note"]
_PAGE_START = re.compile(rf"# .*\n\n{MARK}")
_PAGE_LINK = re.compile(r"\]\(([\w-]+\.md)\)")
_PICTURE_LINK = re.compile(r"\]\((pictures/[\w-]+\.svg)\)")


def get_page_output(output_directory: Path) -> SuiteOutput:
    """Return the files that `reproduce` may write or delete in `output_directory`."""
    generated = _find_generated_files(output_directory)
    names = [HTML_FILE, METRICS_FILE, CHART_PATH, *(page.file_name for page in PAGE_NAMES)]
    for experiment, figures in get_plan()["pictures"].items():
        names += [get_picture_path(experiment, figure) for figure in figures]
    return SuiteOutput(
        output_directory, sorted({*names, *generated}), lambda _, name: name in generated
    )


def write_pages(
    output_directory: Path, pages: Sequence[Page], runs: Runs, print_message: Callable[[str], None]
) -> None:
    """Write the HTML file, and also the tracked files unless they would lose an experiment.

    A clone has the tracked files without their runs, so a partial run must not replace them.

    Args:
        output_directory: Where to write. Its outdated pages and pictures are deleted.
        pages: The summary, and then the pages that it links to.
        runs: The results that the pages show.
        print_message: Receives the paths.
    """
    output = get_page_output(output_directory)
    html_path, summary_path = output_directory / HTML_FILE, output_directory / SUMMARY.file_name
    contents: dict[str, str | bytes] = {HTML_FILE: _render_html(pages)}
    if lost := _find_lost_experiments(output_directory, runs):
        output.write_files(contents, [], print_message)
        print_message(
            f"Written to {html_path}. {summary_path} and its linked pages are unchanged, since "
            f"{output_directory} has no run to replace their results for: {', '.join(lost)}."
        )
        return
    contents[METRICS_FILE] = _format_metrics_csv(runs)
    for (file_name, title), blocks in pages:
        contents |= {block.path: block.svg for block in blocks if isinstance(block, Image)}
        contents[file_name] = render_markdown_page(title, [f"{MARK}.", *blocks])
    output.write_files(contents, output.file_names, print_message)
    print_message(f"Written to {summary_path} and {html_path}")


def _render_html(pages: Sequence[Page]) -> str:
    """Render `pages` as one file, in which each linked page is a section."""
    summary, *linked_pages = pages
    blocks: list[Block] = [block for block in summary.blocks if not isinstance(block, Link)]
    for page in linked_pages:
        blocks.append(Title(page.name.title))
        blocks += [
            Title(block.text, block.level + 1) if isinstance(block, Title) else block
            for block in page.blocks
        ]
    return render_html_page(summary.name.title, [*blocks, f"{MARK}."])


def _read_text(path: Path) -> str:
    return path.read_text("utf-8", "replace") if path.is_file() else ""


def _find_generated_files(directory: Path) -> set[str]:
    """Return the files whose content, or a link in a generated page, shows them to be generated."""
    generated = set()
    html = _read_text(directory / HTML_FILE)
    if f"<title>{SUMMARY.title}</title>" in html and MARK in html:
        generated.add(HTML_FILE)
    if _read_text(directory / METRICS_FILE).startswith(",".join(_COLUMNS) + "\n"):
        generated.add(METRICS_FILE)
    linked_names = _PAGE_LINK.findall(_read_text(directory / SUMMARY.file_name))
    for name in {*linked_names, *(page.file_name for page in PAGE_NAMES)}:
        if _PAGE_START.match(text := _read_text(directory / name)):
            generated |= {name, *_PICTURE_LINK.findall(text)}
    return generated


def _format_metrics_csv(runs: Runs) -> str:
    tables = [
        results.metrics.assign(experiment=name, note="; ".join(results.manifest["caveats"]))
        for name, results in runs.items()
    ]
    metrics = pd.concat(tables) if tables else pd.DataFrame(columns=_COLUMNS)
    return format_csv(metrics[_COLUMNS].round({"mean": 6, "std": 6}))


def _find_lost_experiments(directory: Path, runs: Runs) -> list[str]:
    """Return the experiments in the metrics file that `runs` lack, or have only with caveats."""
    records = csv.DictReader(_read_text(directory / METRICS_FILE).splitlines())
    had_caveats = {record.get("experiment"): bool(record.get("note")) for record in records}
    return [
        name
        for name in get_plan()["experiments"]
        if name in had_caveats
        and (name not in runs or (runs[name].manifest["caveats"] and not had_caveats[name]))
    ]
