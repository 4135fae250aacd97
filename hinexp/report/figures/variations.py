"""The plots over a method's training data, components or hyperparameters."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from matplotlib import rcParams
from matplotlib.axes import Axes

from hinexp.report.figures.charts import (
    MAX_PANEL_COUNT,
    Series,
    XAxis,
    build_line_panel,
    build_row_panel,
    draw_interval,
    draw_vertical_line,
)
from hinexp.report.figures.plot import Panel, Plot
from hinexp.report.figures.plot_data import PlotData, is_number
from hinexp.report.figures.text import shorten_label
from hinexp.report.styles import Style
from hinexp.results.comparisons import TRAINING_FRACTION_KEY, WITHOUT_KEY

_MAX_LABELLED_VALUES = 7


def build_learning_curve(data: PlotData) -> Plot | None:
    """Build a panel of the main metric of `data` over the fraction of training links."""
    curves = [
        sorted(curve, key=data.get_train_share)
        for curve in data.group_by_hyperparameter(TRAINING_FRACTION_KEY, data.records)
    ]
    curves_by_label = {label: curve for curve in curves if len(curve) > 1 for label in curve}
    if not curves_by_label:
        return None
    labels = [label for label in data.top_labels if label in curves_by_label]
    styles = data.get_line_styles(labels or [next(iter(curves_by_label))])
    series = [
        Series(
            style,
            [data.get_train_share(point) for point in curves_by_label[label]],
            [data.get_mean(point) for point in curves_by_label[label]],
        )
        for label, style in styles.items()
    ]
    legend = {
        data.get_group_label(TRAINING_FRACTION_KEY, label): style for label, style in styles.items()
    }
    reference = None
    if data.reference is not None and data.reference not in styles:
        reference = _get_reference_line(data, data.reference)
        legend[data.reference] = reference[1]
    x_axis, y_label = XAxis("Fraction of the training links"), data.main_metric_title
    return Plot([build_line_panel(series, x_axis, y_label, 1, reference=reference)], legend)


def build_ablation(data: PlotData) -> Plot | None:
    """Build a panel for each ablated method of `data`, all on one scale."""
    groups = data.group_by_hyperparameter(WITHOUT_KEY, data.full_data_labels)
    groups = [labels for labels in groups if any(map(data.is_ablated, labels))][:MAX_PANEL_COUNT]
    if not groups:
        return None
    means = [data.get_mean(label) for labels in groups for label in labels]
    x_axis = XAxis(data.main_metric_title, extent=means)
    panels = [_build_ablation_panel(data, labels, x_axis) for labels in groups]
    if data.reference is None:
        return Plot(panels)
    return Plot(panels, {data.reference: _get_reference_line(data, data.reference)[1]})


def _build_ablation_panel(data: PlotData, labels: Sequence[str], x_axis: XAxis) -> Panel:
    labels = sorted(labels, key=data.is_ablated)
    names = [
        data.options.rename.get(label, f"without {data.records[label]['swept'][WITHOUT_KEY]}")
        if data.is_ablated(label)
        else "full method"
        for label in labels
    ]
    full_mean = math.nan if data.is_ablated(labels[0]) else data.get_mean(labels[0])

    def draw_rows(ax: Axes) -> None:
        if data.reference is not None:
            draw_vertical_line(ax, *_get_reference_line(data, data.reference))
        for index, label in enumerate(labels):
            mean = data.get_mean(label)
            draw_interval(ax, mean, index, (full_mean, mean), data.get_style(label))
            if data.is_ablated(label) and is_number(mean - full_mean) and full_mean != 0:
                ax.annotate(
                    f"{(mean - full_mean) / abs(full_mean):+.1%}".replace("-", "−"),
                    (1, index),
                    (5, 0),
                    xycoords=ax.get_yaxis_transform(),
                    textcoords="offset fontsize",
                    ha="right",
                    va="center_baseline",
                    size=rcParams["ytick.labelsize"],
                )

    title = data.get_display_name(data.get_group_label(WITHOUT_KEY, labels[0]))
    return build_row_panel(names, draw_rows, x_axis, 265, title=title)


def _get_reference_line(data: PlotData, label: str) -> tuple[float, Style]:
    """Return the mean of `label` and its style: dashed, and without markers, which mean data."""
    return data.get_mean(label), data.get_style(label)._replace(marker=None, variant=1)


def build_sweep(data: PlotData) -> Plot | None:
    """Build a panel for each sweep of `data`, with a line for each value of its further keys."""
    sweeps = defaultdict(list)
    for label in data.compared_labels:
        if data.get_first_swept_key(label):
            sweeps[data.records[label]["sweep_of"], data.get_first_swept_key(label)].append(label)
    sweep_keys = [key for key, labels in sweeps.items() if len(labels) > 1][:MAX_PANEL_COUNT]
    panels, legend = [], {}
    for name, key in sweep_keys:
        values = {label: str(data.records[label]["swept"][key]) for label in sweeps[name, key]}
        categories = list(dict.fromkeys(values.values()))
        series = []
        for variant, line in enumerate(data.group_by_hyperparameter(key, values)):
            style = data.get_style(line[0])._replace(variant=variant)
            legend[data.get_group_label(key, line[0])] = style
            positions = [categories.index(values[label]) for label in line]
            series.append(Series(style, positions, [data.get_mean(label) for label in line]))
        reference = None
        if data.reference is not None and data.reference not in values:
            reference = _get_reference_line(data, data.reference)
            legend[data.reference] = reference[1]
        x_axis = XAxis.from_categories(key, list(map(shorten_label, categories)))
        y_label = data.main_metric_title
        panels.append(
            build_line_panel(
                series,
                x_axis,
                y_label,
                len(sweep_keys),
                title=data.get_display_name(name),
                reference=reference,
            )
        )
    return Plot(panels, legend) if panels else None


def build_search(data: PlotData) -> Plot | None:
    """Build a panel for each searched hyperparameter of `data`, the reference's first."""
    searched = [
        (label, key)
        for label in data.prepend_reference([*data.top_labels, *data.compared_labels])
        for key in data.records[label]["runs"][0].get("chosen", {})
    ][:MAX_PANEL_COUNT]
    panels = [_build_search_panel(data, label, key, len(searched)) for label, key in searched]
    return Plot(panels) if panels else None


def _build_search_panel(data: PlotData, label: str, key: str, panel_count: int) -> Panel:
    fit = data.records[label]["runs"][0]
    chosen, trials = fit["chosen"], fit["validation"]
    metric = next(name for name in trials[0] if name not in chosen)
    search_space = data.manifest["config"]["methods"][data.records[label]["sweep_of"]]["search"]
    x_axis, positions = _build_search_axis(key, [trial[key] for trial in trials], search_space[key])
    series = Series(data.get_style(label), positions, [trial[metric] for trial in trials], False)
    circled = [
        (position, trial[metric])
        for position, trial in zip(positions, trials, strict=True)
        if chosen.items() <= trial.items() and is_number(trial[metric])
    ]
    y_label = f"Validation {data.get_metric_title(metric)}"
    return build_line_panel(
        [series], x_axis, y_label, panel_count, title=data.get_display_name(label), circled=circled
    )


def _build_search_axis(key: str, values: list[Any], space: Any) -> tuple[XAxis, list[float]]:
    """Return the axis of `key` and the positions of `values`. `space` is a list or a range."""
    if isinstance(space, dict):  # the whole range, so that what was not tried shows too
        extent = [space["low"], space["high"]]
        return XAxis(key, extent=extent, is_log=bool(space.get("log"))), values
    if all(map(is_number, values)):
        if min(values) > 0 and max(values) >= 100 * min(values):
            return XAxis(key, extent=values, is_log=True), values
        categories = sorted(set(values))
        if len(categories) > _MAX_LABELLED_VALUES:
            return XAxis(key), values
        names = [f"{value:g}" for value in categories]
    else:
        values = list(map(str, values))
        categories = list(dict.fromkeys(values))
        names = list(map(shorten_label, categories))
    return XAxis.from_categories(key, names), list(map(categories.index, values))
