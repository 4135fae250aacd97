"""Builds the leaderboard page: the overview of comparisons, then each benchmark's table."""

from collections.abc import Sequence

from hinexp.leaderboard.benchmark_results import (
    BenchmarkResult,
    MethodResult,
    list_non_baseline_labels,
)
from hinexp.leaderboard.comparison import Comparison, MeanEstimate, compute_mean_ratio
from hinexp.leaderboard.plan import EMBEDDING_BASELINES
from hinexp.leaderboard.published_results import PublishedResult, load_benchmark_registry
from hinexp.report.page import Block, Image, Title
from hinexp.report.table_model import Cell, ReportTable

_PROTOCOL_PARAGRAPHS = (
    "Each benchmark is read from its authors' files and follows their protocol: all items are "
    "ranked, and the final fit uses the training links only. Baselines are tuned on validation "
    "links by the first metric, unless a note says otherwise, and HeteBlend has its default "
    "hyperparameters everywhere. Those defaults were developed on validation links that include "
    "these benchmarks'.",
    "± is half of the 95% confidence interval over queries. A method is significantly above or "
    "below the best published result if that result lies outside the interval; the published "
    "result's own uncertainty is not known. The comparison with the best baseline that was run "
    "here is a paired t-test in recall. Seconds are those of one final fit and ranking, without "
    "any hyperparameter search.",
)


def build_overview(results: Sequence[BenchmarkResult]) -> list[Block]:
    """Return the blocks that summarise `results`, for the terminal and the top of the page."""
    if any(result.placebo_failures is not None for result in results):
        return _build_placebo_overview(results)
    blocks: list[Block] = []
    for label in list_non_baseline_labels(results):
        summary = _summarise_comparisons(label, results)
        blocks += [Title(label), summary, _build_comparison_table(label, results)]
    return blocks or [_build_best_baseline_table(results)]


def build_page(results: Sequence[BenchmarkResult], plot: Image | None) -> list[Block]:
    """Return all blocks of the page for `results`, with `plot` after the overview."""
    blocks = build_overview(results)
    if plot:
        blocks.append(plot)
    blocks += [Title("Evaluation protocol"), *_PROTOCOL_PARAGRAPHS]
    for result in results:
        blocks += _build_benchmark_section(result)
    blocks += [
        Title("Sources of the published results"),
        "The best published result is the best that was found, and later papers may be higher.",
        ReportTable.from_values(
            ["Source", "Description"], load_benchmark_registry().sources.items()
        ),
    ]
    return blocks


def _format_relative_change(ratio: float) -> str:
    """Return `ratio` − 1 as a signed percentage."""
    return f"{ratio - 1:+.1%}".replace("-", "−")


def _build_comparison_cell(comparison: Comparison | None) -> Cell:
    """Return a cell that is bold if `comparison` is significant, in either direction."""
    if comparison is None:
        return Cell("not compared")
    text = f"{_format_relative_change(comparison.ratio)} {comparison.label}"
    return Cell(text, is_best=comparison.is_significant)


def _summarise_comparisons(label: str, results: Sequence[BenchmarkResult]) -> str:
    """Return a paragraph that counts the wins and losses of the method `label` in `results`."""
    by_benchmark = []
    for result in results:
        method = result.get_method_result(label)
        if method and result.is_comparable:
            by_benchmark.append(result.compare_with_best_published(method))
    if not by_benchmark:
        return f"{label} is not compared with published results: no benchmark was run as published."
    wins = [metrics for metrics in by_benchmark if all(metric.is_higher for metric in metrics)]
    losses = [metrics for metrics in by_benchmark if metrics not in wins]
    significant_wins = sum(all(metric.is_significant for metric in metrics) for metrics in wins)
    significant_losses = sum(
        any(metric.is_significant and not metric.is_higher for metric in metrics)
        for metrics in losses
    )
    recall_ratio = compute_mean_ratio([metrics[0] for metrics in by_benchmark])
    return (
        f"Of {len(by_benchmark)} benchmarks, {label} is higher than the best published result in "
        f"every metric on {len(wins)} ({significant_wins} significantly), and lower in some metric "
        f"on {len(losses)} ({significant_losses} significantly). The geometric mean of its recall "
        f"relative to the best published results is {_format_relative_change(recall_ratio)}."
    )


def _build_comparison_table(label: str, results: Sequence[BenchmarkResult]) -> ReportTable:
    """Return a table with the comparisons of the method `label` on each of `results`."""
    header = ["Benchmark", "Recall", "Against best published", "Second metric", "Best baseline"]
    header += ["Against baseline", "Seconds"]
    rows: list[list[object]] = []
    for result in results:
        method, baseline = result.get_method_result(label), result.best_baseline
        if not method:
            rows.append([result.benchmark.title, "not run", *[None] * 5])
            continue
        comparisons = iter(result.compare_with_best_published(method))
        cells = [_build_comparison_cell(next(comparisons, None)) for _ in result.metric_titles]
        rows.append(
            [
                result.benchmark.title,
                method.estimates[0].mean,
                cells[0],
                cells[1] if len(cells) > 1 else None,
                baseline.label if baseline else None,
                _build_comparison_cell(result.compare_with_best_baseline(method)),
                _build_seconds_cell(method),
            ]
        )
    return ReportTable.from_values(header, rows)


def _build_best_baseline_table(results: Sequence[BenchmarkResult]) -> ReportTable:
    """Return a table with the best baseline on each of `results`."""
    rows: list[list[object]] = []
    for result in results:
        title, baseline = result.benchmark.title, result.best_baseline
        if baseline:
            comparison = next(iter(result.compare_with_best_published(baseline)), None)
            cell = _build_comparison_cell(comparison)
            rows.append([title, baseline.label, baseline.estimates[0].mean, cell])
        else:
            rows.append([title, "not run", None, None])
    return ReportTable.from_values(
        ["Benchmark", "Best baseline", "Recall", "Against best published"], rows
    )


def _build_placebo_overview(results: Sequence[BenchmarkResult]) -> list[Block]:
    """Return the blocks that state whether each of `results` passes the placebo test."""
    rows = []
    for result in results:
        if result.placebo_failures is None:
            cell = Cell("not run")
        elif result.placebo_failures:
            cell = Cell(f"FAILS: {', '.join(result.placebo_failures)}", is_best=True)
        else:
            cell = Cell("passes")
        rows.append([result.benchmark.title, cell])
    criterion = "The targets are shuffled, so no method should beat both Random and Popularity."
    return [Title("Placebo"), criterion, ReportTable.from_values(["Benchmark", "Result"], rows)]


def _build_benchmark_section(result: BenchmarkResult) -> list[Block]:
    """Return the title, the table and the notes of `result`."""
    benchmark = result.benchmark
    suffix = f" ({'; '.join(result.caveats)})" if result.caveats else ""
    blocks: list[Block] = [Title(benchmark.title + suffix)]
    if result.method_results:
        blocks.append(f"The config {result.name} has {result.split_description}")
        blocks.append(_build_benchmark_table(result))
    return [*blocks, *benchmark.caveats, *benchmark.baseline_notes, *result.notes]


def _build_benchmark_table(result: BenchmarkResult) -> ReportTable:
    """Return a table of the methods in `result`, after the published results if comparable."""
    benchmark = result.benchmark
    rows: list[list[object]] = []
    maxima = [
        max(method.estimates[column].mean for method in result.method_results)
        for column in range(len(result.metric_titles))
    ]
    if result.is_comparable:
        maxima = list(map(max, maxima, benchmark.best_published.values))
        for baseline in benchmark.baselines:
            rows.append(_build_published_row(baseline, "Published baseline", maxima))
        rows.append(_build_published_row(benchmark.best_published, "Best published result", maxima))
    for method in result.method_results:
        cells = map(_build_estimate_cell, method.estimates, maxima)
        rows.append([method.label, *cells, _build_seconds_cell(method), _describe_run(method)])
    return ReportTable.from_values(["Method", *result.metric_titles, "Seconds", "Origin"], rows)


def _build_published_row(
    published: PublishedResult, origin: str, maxima: Sequence[float]
) -> list[object]:
    """Return the table row of `published` from `origin`, bold where it equals `maxima`."""
    cells = [
        Cell(f"{value:.4f}", value, is_best=value == maximum)
        for value, maximum in zip(published.values, maxima, strict=True)
    ]
    return [published.method, *cells, None, f"{origin}; source: {published.source}"]


def _build_estimate_cell(estimate: MeanEstimate, maximum: float) -> Cell:
    """Return a cell with `estimate` and its margin of error, bold if it equals `maximum`."""
    text = f"{estimate.mean:.4f} ± {estimate.high - estimate.mean:.4f}"
    return Cell(text, estimate.mean, is_best=estimate.mean == maximum)


def _build_seconds_cell(method: MethodResult) -> Cell:
    """Return a cell with the time that `method` took to fit and to rank."""
    return Cell(f"{method.seconds:.1f}", method.seconds)


def _describe_run(method: MethodResult) -> str:
    """Return the seed count and the selected hyperparameters of `method` as text."""
    parts = ["Run here"]
    if method.seed_count > 1:
        parts.append(f"mean of {method.seed_count} seeds")
    elif method.label in EMBEDDING_BASELINES:
        parts.append("one seed")
    assignments = [
        f"{name}={value}" + (" (grid boundary)" if name in method.boundary_hyperparameters else "")
        for name, value in method.selected_hyperparameters.items()
    ]
    if assignments:
        parts.append(f"selected {', '.join(assignments)}")
    return "; ".join(parts)
