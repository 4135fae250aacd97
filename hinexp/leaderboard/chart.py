"""The leaderboard's figure: each method's recall relative to the best published result."""

import math
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from hinexp.leaderboard.benchmark_results import BenchmarkResult, list_non_baseline_labels
from hinexp.report.styles import TEXT_COLOUR, Style, assign_styles

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from hinexp.report.figures.plot import Plot

CAPTION = (
    "Recall relative to each benchmark's best published result. Bars are 95% confidence intervals "
    "over queries, and the shaded side is below that result."
)
_BEST_PUBLISHED, _PUBLISHED, _RUN_HERE = (
    "Best published",
    "Published baselines",
    "Best baseline run here",
)
# These are different methods for each benchmark, so they use no method's style.
_BASELINE_STYLES = {
    _BEST_PUBLISHED: Style(TEXT_COLOUR, None),
    _PUBLISHED: Style("#a8a8a8", "slab"),
    _RUN_HERE: Style(TEXT_COLOUR, "open square"),
}
_WIDTH = 400
_ROW_HEIGHT = 3
"""In multiples of the font size."""


class _Point(NamedTuple):
    """A relative gain over the best published recall, with its confidence interval."""

    benchmark: str
    label: str
    gain: float
    low: float = float("nan")
    high: float = float("nan")


def draw_chart(results: Sequence[BenchmarkResult]) -> bytes:
    """Return the figure of `results` as SVG. All must be comparable with published results."""
    from hinexp.report.figures.plot import create_figure, render_figure
    from hinexp.report.figures.rc import use_figure_rc

    with use_figure_rc():
        return render_figure(create_figure(_build_plot(results)), "svg")


def _build_plot(results: Sequence[BenchmarkResult]) -> "Plot":
    from hinexp.report.figures import charts
    from hinexp.report.figures.plot import Plot

    labels, titles = (
        list_non_baseline_labels(results),
        [result.benchmark.title for result in results],
    )
    baselines = [point for result in results for point in _build_baseline_points(result)]
    points = baselines + [
        point for result in results for point in _build_method_points(result, labels)
    ]
    # A label such as "HeteBlend" is its method's name, apart from the case.
    styles = assign_styles({label: label.lower() for label in labels})
    shown = {_BEST_PUBLISHED, *(point.label for point in baselines)}
    styles |= {label: style for label, style in _BASELINE_STYLES.items() if label in shown}
    # The methods of one benchmark are offset, so that their intervals do not overlap.
    offsets = {label: 0.6 * ((i + 0.5) / len(labels) - 0.5) for i, label in enumerate(labels)}

    def draw_rows(ax: "Axes") -> None:
        charts.draw_vertical_line(ax, 0, _BASELINE_STYLES[_BEST_PUBLISHED])
        for point in points:
            y = titles.index(point.benchmark) + offsets.get(point.label, 0)
            charts.draw_interval(ax, point.gain, y, (point.low, point.high), styles[point.label])
        low, _ = ax.set_xlim(ax.get_xlim())  # fixed, so that the shading does not extend the axis
        ax.axvspan(low, 0, facecolor="#f2f2f2", zorder=0)

    x_axis = charts.XAxis("Recall relative to the best published result", tick_format=_format_gain)
    panel = charts.build_row_panel(titles, draw_rows, x_axis, _WIDTH, row_height=_ROW_HEIGHT)
    return Plot([panel], styles, legend_has_lines=False)


def _format_gain(gain: float, _tick_index: float) -> str:
    percent = round(100 * gain, 6)
    return f"{percent:+g}%".replace("-", "−") if percent else "0%"


def _build_point(result: BenchmarkResult, label: str, *recalls: float) -> _Point:
    """Build a point from `recalls`: a mean, and optionally the ends of its interval."""
    best_recall = result.benchmark.best_published.values[0]
    return _Point(result.benchmark.title, label, *(recall / best_recall - 1 for recall in recalls))


def _build_baseline_points(result: BenchmarkResult) -> Iterator[_Point]:
    for baseline in result.benchmark.baselines:
        yield _build_point(result, _PUBLISHED, baseline.values[0])
    if result.best_baseline:
        yield _build_point(result, _RUN_HERE, result.best_baseline.estimates[0].mean)


def _build_method_points(result: BenchmarkResult, labels: Sequence[str]) -> Iterator[_Point]:
    for entry in result.method_results:
        recall = entry.estimates[0]
        if entry.label in labels and math.isfinite(recall.mean):
            yield _build_point(result, entry.label, recall.mean, recall.low, recall.high)
