"""The plots that compare the methods."""

from collections import defaultdict

from matplotlib.axes import Axes

from hinexp.evaluator.metrics import METRICS
from hinexp.report.figures.charts import (
    Series,
    XAxis,
    build_line_panel,
    build_row_panel,
    draw_interval,
)
from hinexp.report.figures.plot import Panel, Plot
from hinexp.report.figures.plot_data import PlotData
from hinexp.report.styles import PALE_BLUE
from hinexp.results.manifest import FriedmanRecord, get_task_node_types


def build_over_k(data: PlotData) -> Plot | None:
    """Build a panel for each top-k metric of `data`, over the cutoff k."""
    curves, styles = data.manifest["over_k"], data.get_line_styles(data.top_labels)
    panels = []
    for kind, values_by_label in curves.items():
        cutoffs = [int(k) for k in values_by_label[data.top_labels[0]]]
        series = [
            Series(style, cutoffs, list(values_by_label[label].values()))
            for label, style in styles.items()
        ]
        x_axis = XAxis("k", {k: str(k) for k in cutoffs}, extent=cutoffs, is_log=True)
        panels.append(build_line_panel(series, x_axis, f"{METRICS[kind].title}@k", len(curves)))
    return Plot(panels, styles)


def build_by_degree(data: PlotData) -> Plot | None:
    """Build a panel for each breakdown metric of `data`, by the query's training degree."""
    query_type, _ = get_task_node_types(data.manifest)
    return _build_breakdown(data, "degree", query_type)


def build_by_popularity(data: PlotData) -> Plot | None:
    """Build a panel for each breakdown metric of `data`, by the target's training degree."""
    _, target_type = get_task_node_types(data.manifest)
    return _build_breakdown(data, "popularity", target_type, role="recommended ")


def _build_breakdown(data: PlotData, name: str, node_type: str, role: str = "") -> Plot | None:
    breakdown = data.manifest["breakdowns"].get(name)
    if not breakdown or not breakdown["groups"] or not breakdown["means"]:
        return None
    groups = [
        f"{degrees}\n({count:,.0f})"
        for degrees, count in zip(breakdown["groups"], breakdown["counts"], strict=True)
    ]
    if len(set(get_task_node_types(data.manifest))) == 1:  # the type alone would be ambiguous
        node_type = role + node_type
    x_axis = XAxis.from_categories(f"Training links of the {node_type}", groups)
    styles, panels = data.get_line_styles(data.top_labels), []
    for metric, values_by_label in breakdown["means"].items():
        series = [
            Series(style, range(len(groups)), values_by_label[label])
            for label, style in styles.items()
        ]
        y_label = data.get_metric_title(metric, breakdown["metrics"][metric])
        panels.append(build_line_panel(series, x_axis, y_label, len(breakdown["means"])))
    return Plot(panels, styles)


def build_critical_difference(data: PlotData) -> Plot | None:
    """Build a panel of mean ranks for each Friedman test of `data`."""
    tests = data.manifest["friedman"]
    panels = [
        _build_rank_panel(data, test, title if len(tests) > 1 else "")
        for title, test in tests.items()
        if test["mean_ranks"].keys() & data.records.keys()
    ]
    return Plot(panels) if panels else None


def _build_rank_panel(data: PlotData, test: FriedmanRecord, title: str) -> Panel:
    ranks, radius = test["mean_ranks"], test["critical_difference"] / 2
    labels = sorted(filter(data.records.__contains__, ranks), key=ranks.__getitem__)

    def draw_rows(ax: Axes) -> None:
        best_rank = min(ranks.values())
        ax.axvspan(best_rank - radius, best_rank + radius, facecolor=PALE_BLUE, zorder=0)
        for index, label in enumerate(labels):
            rank = ranks[label]
            draw_interval(ax, rank, index, (rank - radius, rank + radius), data.get_style(label))

    p_value = "< .001" if test["p_value"] < 0.001 else f"= {test['p_value']:.3f}"
    statistics = [f"Friedman p {p_value}", f"CD = {2 * radius:.2f}", f"N = {test['queries']:,}"]
    caption = ", ".join(text.replace(" ", "\N{NO-BREAK SPACE}") for text in statistics)
    best = "(1 is best)" if len(labels) == len(ranks) else f"(1 is best of {len(ranks)})"
    best = best.replace(" ", "\N{NO-BREAK SPACE}")
    x_label = f"Mean rank by {data.main_metric_title} {best}\n{caption}"
    names = list(map(data.get_display_name, labels))
    return build_row_panel(names, draw_rows, XAxis(x_label), 185 if title else 260, title=title)


def build_diversity(data: PlotData) -> Plot | None:
    """Build a panel of the main metric of `data` against each of up to two diversity metrics."""
    metrics = data.manifest["metrics"]
    diversity_metrics = [name for name in metrics if metrics[name]["kind"] in ("ild", "coverage")][
        :2
    ]
    if not diversity_metrics:
        return None
    sweeps = defaultdict(list)
    for label in dict.fromkeys([*data.compared_labels, *data.top_labels]):
        sweeps[data.records[label]["sweep_of"]].append(label)
    lines = [
        line
        for labels in sweeps.values()
        for line in data.group_by_hyperparameter(data.get_first_swept_key(labels[0]), labels)
    ]
    panels = []
    for metric in diversity_metrics:
        series = [
            Series(
                data.get_style(labels[0]),
                [data.get_mean(label, metric) for label in labels],
                [data.get_mean(label) for label in labels],
            )
            for labels in lines
        ]
        x_axis = XAxis(data.get_metric_title(metric))
        panels.append(
            build_line_panel(series, x_axis, data.main_metric_title, len(diversity_metrics))
        )
    legend = {name: data.get_style(labels[0]) for name, labels in sweeps.items()}
    return Plot(panels, legend, legend_has_lines=False)
