"""The figures of a run. matplotlib is imported only when one is drawn."""

from collections.abc import Iterable, Iterator
from pkgutil import resolve_name
from typing import TYPE_CHECKING, NamedTuple

from hinexp.report.figures.plot_data import PlotData
from hinexp.results.manifest import get_caveats, get_task_node_types
from hinexp.results.results import Results
from hinexp.support.errors import UserError

if TYPE_CHECKING:
    from hinexp.report.figures.plot import Plot

FIGURES = {
    "over_k": ("comparisons:build_over_k", "The top-k metrics over k."),
    "critical_difference": (
        "comparisons:build_critical_difference",
        "Mean ranks of each family's best method. A bar outside the shaded band differs from the "
        "best at the .05 level (Bonferroni–Dunn).",
    ),
    "by_degree": (
        "comparisons:build_by_degree",
        "Results by the {query}'s training links, with the number of test queries in brackets.",
    ),
    "by_popularity": (
        "comparisons:build_by_popularity",
        "Results by the {target}'s training links, with the number of test links in brackets.",
    ),
    "diversity": (
        "comparisons:build_diversity",
        "Accuracy against diversity. A line joins the variants of a sweep.",
    ),
    "learning_curve": (
        "variations:build_learning_curve",
        "Results by the fraction of the training links that is used. The test links stay the same.",
    ),
    "ablation": (
        "variations:build_ablation",
        "Results without a relation or a component, and the change from the unablated method.",
    ),
    "sweep": ("variations:build_sweep", "Each sweep, over its first hyperparameter."),
    "search": (
        "variations:build_search",
        "Each search trial on the first split's validation links. The selected one is circled.",
    ),
    "validation_curve": (
        "training:build_validation_curve",
        "The validation metric at each step of early stopping, with a line for each seed and "
        "fold. The best step is circled.",
    ),
    "importance": (
        "network:build_importance",
        "How far each of HeteBlend's signals lifts held-out links above other candidates.",
    ),
    "weights": (
        "network:build_weights",
        "The learned weight of each relation in each direction, as a mean over the splits.",
    ),
    "schema": (
        "network:build_schema",
        "The network, with its numbers of nodes and links. The task's relation is red.",
    ),
}
"""By file name, in the report's order: the function that builds each plot, and its caption."""


class RenderedFigure(NamedTuple):
    caption: str
    svg: bytes
    pdf: bytes


def build_plot(data: PlotData, name: str) -> "Plot | None":
    """Build the plot `name`, or None if `data` lacks its values. Call it inside `use_figure_rc`."""
    plot: Plot | None = resolve_name(f"{__name__}.{FIGURES[name][0]}")(data)
    if plot is None:
        return None
    legend = {data.get_display_name(label): style for label, style in plot.legend.items()}
    if len(legend) < len(plot.legend):
        raise UserError(
            f"rename={data.options.rename} gives two methods the same name. Use distinct names."
        )
    return plot._replace(legend=legend, caveat="; ".join(get_caveats(data.manifest)))


def render_figures(results: Results, names: Iterable[str]) -> Iterator[tuple[str, RenderedFigure]]:
    """Yield the name and the files of each figure among `names` that `results` has data for."""
    from hinexp.report.figures.plot import create_figure, render_figure
    from hinexp.report.figures.rc import use_figure_rc

    data, (query_type, target_type) = PlotData(results), get_task_node_types(results.manifest)
    for name in names:
        with use_figure_rc():
            plot = build_plot(data, name)
            if plot is None:
                continue
            figure = create_figure(plot)
            svg, pdf = render_figure(figure, "svg"), render_figure(figure, "pdf")
        yield (
            name,
            RenderedFigure(FIGURES[name][1].format(query=query_type, target=target_type), svg, pdf),
        )
