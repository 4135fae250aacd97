"""The plots of the network, and of what methods learned about its parts."""

from statistics import fmean

from matplotlib.axes import Axes

from hinexp.methods import METHODS
from hinexp.report.figures.charts import XAxis, build_row_panel
from hinexp.report.figures.plot import Plot
from hinexp.report.figures.plot_data import PlotData
from hinexp.report.figures.schema import build_schema_panel
from hinexp.results.manifest import get_task_node_types

_MAX_SIGNALS = 14
_SIGNAL_NAMES = {
    "targets with like attributes": "{target} similarity (attributes)",
    "queries with like attributes": "{query} similarity (attributes)",
    "queries with like links": "{query} similarity (links)",
    "popular at the time": "recent {target} popularity",
    "linked in sequence": "{target} sequence",
}
"""Axis labels by the key of the manifest's `importance`. Any other key is its own label."""


def build_schema(data: PlotData) -> Plot | None:
    """Build the diagram of the network of `data`, with node and link counts."""
    network, task = data.manifest["network"], data.manifest["config"]["task"]["relation"]
    return Plot([build_schema_panel(network, task)])


def build_weights(data: PlotData) -> Plot | None:
    """Build a diagram of the learned relation weights for up to two methods of `data`."""
    network, task = data.manifest["network"], data.manifest["config"]["task"]["relation"]
    panels = [
        build_schema_panel(network, task, weights, title=data.get_display_name(label))
        for label, weights in list(_average_learned_values(data, "weights").items())[:2]
    ]
    return Plot(panels) if panels else None


def build_importance(data: PlotData) -> Plot | None:
    """Build a bar chart of the strongest signals of the first HeteBlend in `data`."""
    learned = _average_learned_values(data, "importance")
    if not learned:
        return None
    label, lifts = next(iter(learned.items()))
    strongest = sorted(lifts, key=lambda signal: -abs(lifts[signal]))[:_MAX_SIGNALS]
    signals = sorted(strongest, key=lambda signal: -lifts[signal])

    def draw_rows(ax: Axes) -> None:
        values = [lifts[signal] for signal in signals]
        ax.barh(range(len(signals)), values, height=0.6, color=data.get_style(label).colour)

    x_axis = XAxis("Mean lift of the score (nats)")
    query_type, target_type = get_task_node_types(data.manifest)
    names_by_key = {
        key: name.format(query=query_type, target=target_type)
        for key, name in _SIGNAL_NAMES.items()
    }
    names = [names_by_key.get(signal, signal) for signal in signals]
    return Plot(
        [build_row_panel(names, draw_rows, x_axis, 230, title=data.get_display_name(label))]
    )


def _average_learned_values(data: PlotData, key: str) -> dict[str, dict[str, float]]:
    """Return the mean over splits of the learned mapping `key`, for the top built-in methods."""
    means_by_label = {}
    for label in data.prepend_reference(data.top_labels):
        variant = data.records[label]
        mappings = [fit["learned"][key] for fit in variant["runs"] if fit["learned"].get(key)]
        if mappings and variant["settings"]["method"] in METHODS:
            means_by_label[label] = {
                name: fmean(mapping.get(name) or 0 for mapping in mappings) for name in mappings[0]
            }
    return means_by_label
