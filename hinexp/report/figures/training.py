"""The plot of the validation curves that early stopping records."""

from collections import defaultdict
from collections.abc import Sequence

from hinexp.report.figures.charts import Series, XAxis, build_line_panel
from hinexp.report.figures.plot import Panel, Plot
from hinexp.report.figures.plot_data import MAX_LINE_COUNT, PlotData, is_number
from hinexp.report.styles import Style
from hinexp.results.manifest import FitRecord


def build_validation_curve(data: PlotData) -> Plot | None:
    """Build a panel for each early stopping metric of `data`, with a line for each fit."""
    labels = [
        label
        for label in dict.fromkeys([*data.top_labels, *data.compared_labels])
        if any(map(_has_validation_curve, data.records[label]["runs"]))
    ]
    styles = data.get_line_styles(labels if data.options.rows else labels[:MAX_LINE_COUNT])
    fits_by_metric = defaultdict(list)
    for label, style in styles.items():
        for fit in filter(_has_validation_curve, data.records[label]["runs"]):
            fits_by_metric[fit["learned"]["validation_curve"]["metric"]].append((style, fit))
    panels = [
        _build_panel(fits, f"Validation {data.get_metric_title(metric)}", len(fits_by_metric))
        for metric, fits in fits_by_metric.items()
    ]
    return Plot(panels, styles) if panels else None


def _has_validation_curve(fit: FitRecord) -> bool:
    """Return whether `fit` has a valid curve. A plug-in may use the same keys for other values."""
    match fit["learned"]:
        case {"validation_curve": {"metric": str(), "values": [*values]}, "best_step": int(step)}:
            is_numeric = all(value is None or is_number(value) for value in values)
            return is_numeric and 1 <= step <= len(values)
    return False


def _build_panel(fits: Sequence[tuple[Style, FitRecord]], y_label: str, panel_count: int) -> Panel:
    lines, markers, best_points = [], [], []
    for style, fit in fits:
        values = fit["learned"]["validation_curve"]["values"]
        best_step = fit["learned"]["best_step"]
        lines.append(Series(style._replace(marker=None), range(1, len(values) + 1), values))
        if is_number(best_value := values[best_step - 1]):
            markers.append(Series(style, [best_step], [best_value], has_line=False))
            best_points.append((best_step, best_value))
    x_axis = XAxis("Step", is_integer=True)
    return build_line_panel([*markers, *lines], x_axis, y_label, panel_count, circled=best_points)
