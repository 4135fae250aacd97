"""Draws the published value and the measured values of each method."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

import pandas as pd

from hinexp.report.styles import TEXT_COLOUR, Style
from hinexp.reproduction.comparison import (
    collect_measured_values,
    format_metric,
    get_measured_values,
    get_published_values,
)
from hinexp.reproduction.sources import (
    Runs,
    group_tables_by_task,
    is_original,
    load_published_values,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from hinexp.report.figures.plot import Panel

CAPTION = (
    "Published and measured values. The Meetup panels have a marker for each crawl. Our crawls are "
    "not the paper's, so compare the patterns there and not the levels."
)
_PUBLISHED, _MEASURED, _INTERPRETED = "Published", "Measured", "Measured, under a fitted protocol"
_STYLES = {
    _PUBLISHED: Style(TEXT_COLOUR, "open square"),
    _MEASURED: Style("#0072b2", "circle"),
    _INTERPRETED: Style("#e69f00", "plus"),
}
_PANEL_WIDTH = 170


class _PanelData(NamedTuple):
    title: str
    series: Sequence[tuple[str, pd.Series]]
    """Each has a key of `_STYLES` and a value by method. The first is a published one."""


def draw_chart(runs: Runs) -> bytes | None:
    """Return an SVG of those of `runs` that have unchanged real data, or None if there are none."""
    originals = {name: results for name, results in runs.items() if is_original(results)}
    panels = list(_collect_panel_data(originals))
    if not panels:
        return None
    from hinexp.report.figures.plot import Plot, create_figure, render_figure
    from hinexp.report.figures.rc import use_figure_rc

    legend = {kind: _STYLES[kind] for panel in panels for kind, _ in panel.series}
    with use_figure_rc():
        plot = Plot(list(map(_build_panel, panels)), legend, legend_has_lines=False)
        return render_figure(create_figure(plot), "svg")


def _collect_panel_data(runs: Runs) -> Iterator[_PanelData]:
    for task, tables in group_tables_by_task().items():
        if crawls := [runs[name] for name in tables[0]["other_crawls"] if name in runs]:
            frames = [(_PUBLISHED, get_published_values(table)) for table in tables]
            frames += [(_MEASURED, get_measured_values(tables[0], results)) for results in crawls]
            series = [(kind, frame.iloc[:, -1]) for kind, frame in frames]
            yield _PanelData(f"Meetup {task}", series)
    for table in load_published_values()["tables"]:
        if measured := collect_measured_values(table, runs):
            series = [(_PUBLISHED, get_published_values(table).iloc[:, -1])]
            for title, (frame, _) in measured.items():
                series.append((title if title == _MEASURED else _INTERPRETED, frame.iloc[:, -1]))
            yield _PanelData(table["title"].split(": ")[-1], series)


def _build_panel(data: _PanelData) -> "Panel":
    from hinexp.report.figures import charts
    from hinexp.report.figures.lines import get_line_properties

    first = data.series[0][1]

    def draw_rows(ax: "Axes") -> None:
        for kind, values in data.series:
            properties = get_line_properties(_STYLES[kind], has_line=False)
            ax.plot(values.to_numpy(), range(len(values)), clip_on=False, **properties)

    x_axis = charts.XAxis(format_metric(str(first.name)))
    labels = list(first.index)
    return charts.build_row_panel(labels, draw_rows, x_axis, _PANEL_WIDTH, title=data.title)
