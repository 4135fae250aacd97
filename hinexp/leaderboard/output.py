"""Runs the leaderboard, and writes its page and its plot."""

from dataclasses import replace
from pathlib import Path

from hinexp.experiment.running import RunOptions
from hinexp.experiment.suite_output import SuiteOutput
from hinexp.leaderboard import chart
from hinexp.leaderboard.benchmark_results import BenchmarkResult
from hinexp.leaderboard.page import build_page
from hinexp.leaderboard.plan import LeaderboardPlan
from hinexp.leaderboard.runner import run_benchmarks
from hinexp.report.page import Image, render_markdown_page

GENERATED_MARKER = "<!-- Written by `hinexp leaderboard`. -->\n"
"""The last line of each file, which identifies it as generated in a git clone too."""


def run_leaderboard(
    plan: LeaderboardPlan, output_directory: Path, options: RunOptions
) -> tuple[list[BenchmarkResult], Path]:
    """Run the benchmarks, and write the page and the plot.

    Args:
        plan: The benchmarks and methods to run.
        output_directory: Receives the page, the plot and the subdirectory `leaderboard`.
        options: The execution options. Their `out` and `report` are ignored.

    Returns:
        The result of each benchmark, and the path of the page.

    Raises:
        UserError: If `plan` is invalid, or a file that hinexp did not write would be replaced.
    """
    configs = plan.load_configs()
    file_names = _get_file_names(plan, has_errors=False)
    SuiteOutput(output_directory, file_names, _is_generated).validate_ownership()
    options = replace(options, output_root=output_directory / "leaderboard", report=False)
    results = run_benchmarks(configs, plan, options)

    has_errors = any(result.errors for result in results)
    file_names = page_name, plot_name = _get_file_names(plan, has_errors)
    contents: dict[str, str | bytes] = {}
    plot = None
    comparable = [result for result in results if result.is_comparable]
    if comparable:
        plot = Image(chart.CAPTION, chart.draw_chart(comparable), plot_name)
        contents[plot_name] = plot.svg + GENERATED_MARKER.encode()
    markdown = render_markdown_page("Leaderboard", build_page(results, plot))
    contents[page_name] = f"{markdown}\n{GENERATED_MARKER}"
    output = SuiteOutput(output_directory, file_names, _is_generated)
    output.write_files(contents, outdated=[plot_name], print_message=options.print_message)
    return results, output_directory / page_name


def _get_file_names(plan: LeaderboardPlan, has_errors: bool) -> tuple[str, str]:
    """Return the names of the page and the plot, marked as partial by `plan` or `has_errors`.

    A partial leaderboard thus never replaces the full one.
    """
    stem = "leaderboard"
    if plan.placebo:
        stem += "+placebo"
    if not plan.is_full or has_errors:
        stem += "+partial"
    return f"{stem}.md", f"{stem}.svg"


def _is_generated(directory: Path, name: str) -> bool:
    """Return whether the file `name` in `directory` ends with `GENERATED_MARKER`."""
    return (directory / name).read_bytes().rstrip().endswith(GENERATED_MARKER.strip().encode())
