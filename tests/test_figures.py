import io
import os
import shutil
import subprocess
import sys
from collections import Counter
from dataclasses import replace
from itertools import combinations, product
from pathlib import Path
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure
from matplotlib.text import Text

import hinexp
from hinexp.report.figures import FIGURES, build_plot, render_figures
from hinexp.report.figures.charts import Series, XAxis, build_line_panel, build_row_panel
from hinexp.report.figures.lines import get_line_properties
from hinexp.report.figures.plot import Plot, create_figure, render_figure
from hinexp.report.figures.plot_data import MAX_LINE_COUNT, PlotData
from hinexp.report.figures.rc import use_figure_rc
from hinexp.report.figures.schema_layout import lay_out_schema
from hinexp.report.styles import BUILT_IN_STYLES, MARKERS, RED, Style, assign_styles
from tests.support import BOOKS, ROOT, write_config

COLUMN_WIDTH = 3.3
COMPARISONS = ["over_k", "critical_difference", "by_degree", "by_popularity", "diversity"]
VARIATIONS = ["learning_curve", "ablation", "sweep"]
STYLE = Style(RED, "circle")


def draw_figure(plot, width=None):
    with use_figure_rc():
        return create_figure(plot, width)


def get_drawn_texts(figure):
    """Return the text and the bounding box of each label that a draw of `figure` renders."""
    texts, draw = [], Text.draw

    def record(text, renderer):
        draw(text, renderer)
        if text.get_visible() and text.get_text():
            texts.append((text.get_text(), text.get_window_extent(renderer)))

    with use_figure_rc(), pytest.MonkeyPatch.context() as patch:
        patch.setattr(Text, "draw", record)
        figure.draw_without_rendering()
    return texts


def assert_legible(figure):
    texts = get_drawn_texts(figure)
    assert texts
    assert not [(a, b) for (a, one), (b, other) in combinations(texts, 2) if one.overlaps(other)]
    page = figure.bbox.padded(0.5)
    assert not [text for text, box in texts if page.count_contains(box.corners()) < 4]


def get_svg_texts(svg):
    return [element.text for element in ElementTree.fromstring(svg).findall(".//{*}text")]


@pytest.fixture(scope="module")
def results():
    """More families than a figure has lines, and the reference is the worst of them."""
    methods = {
        f"Neighbours {count}": {"method": "user_cf", "neighbours": count, "family": f"n{count}"}
        for count in range(5, 5 + MAX_LINE_COUNT)
    }
    methods |= {
        "Chance": {"method": "random"},
        "Curve": {"method": "rp3beta", "sweep": {"train_share": [0.3, 0.6, 1]}},
        "Parts": {"method": "content_knn", "sweep": {"without": [[], "friend"]}},
        "Swept": {"method": "rp3beta", "sweep": {"beta": [0, 0.5]}},
        "Searched": {"method": "user_cf", "search": {"neighbours": [1, 10, 100]}},
    }
    keys = {"methods": methods, "compare_to": "Chance", "metrics": ["ndcg@10", "coverage@10"]}
    dataset = {"dir": str(ROOT / "data" / "example")}
    return hinexp.run(BOOKS | keys | {"dataset": dataset})


@pytest.fixture(scope="module")
def plot_data(results):
    return PlotData(results)


@pytest.fixture(scope="module")
def plots(plot_data):
    with use_figure_rc():
        return {name: build_plot(plot_data, name) for name in FIGURES}


@pytest.fixture(scope="module")
def figures(plots):
    return {name: draw_figure(plot) for name, plot in plots.items() if plot}


def get_reference_lines(figure):
    lines = [line for ax in figure.axes for line in ax.lines]
    lines += [line for legend in figure.legends for line in legend.get_lines()]
    return [line for line in lines if line.get_color() == BUILT_IN_STYLES["random"].colour]


@pytest.mark.parametrize("name", COMPARISONS)
def test_comparison_shows_the_reference_in_its_methods_style(figures, name):
    assert "Chance" in [text.get_text() for text in figures[name].findobj(Text)]
    markers = [line.get_marker() for line in get_reference_lines(figures[name])]
    assert markers.count("P") >= (1 if name == "critical_difference" else 2)  # with the legend's


@pytest.mark.parametrize("name", VARIATIONS)
def test_constant_reference_is_a_dashed_line_without_markers(plot_data, figures, name):
    line, legend_line = get_reference_lines(figures[name])
    assert line.get_marker() == legend_line.get_marker() == "none"
    assert line.is_dashed() and legend_line.is_dashed()
    values = line.get_xdata() if name == "ablation" else line.get_ydata()
    assert list(values) == [plot_data.get_mean("Chance")] * 2
    assert "Chance" in [text.get_text() for text in figures[name].legends[0].get_texts()]


@pytest.mark.parametrize("name", [*COMPARISONS, *VARIATIONS, "search", "schema"])
def test_labels_are_legible_at_default_and_column_width(plots, figures, name):
    assert_legible(figures[name])
    figure = draw_figure(plots[name], COLUMN_WIDTH)
    assert figure.get_figwidth() == COLUMN_WIDTH
    assert_legible(figure)


@pytest.mark.parametrize("width", [None, COLUMN_WIDTH])
def test_long_and_many_labels_are_legible(width):
    names = [f"a category with a rather long name, number {index}" for index in range(30)]
    with use_figure_rc():
        x_axis = XAxis.from_categories("x", [f"value {index}" for index in range(30)])
        series = [Series(STYLE, range(30), range(30))]
        panels = [
            build_line_panel(series, x_axis, "y", 2, title=3 * names[0]),
            build_row_panel(names[:3], lambda ax: ax.plot([0.30001, 0.30002]), XAxis("x"), 230),
        ]
    plot = Plot(panels, dict.fromkeys(names[:3], STYLE), caveat=3 * names[0])
    assert_legible(draw_figure(plot, width))


@pytest.fixture(scope="module")
def stored_results():
    """Load a run of two splits with HeteBlend, and give one method validation curves."""
    results = hinexp.Results.load(ROOT / "tests" / "format_2" / "run")
    curves = [([0.1, 0.3, 0.2], 2), ([0.2, 0.1, 0.4, None], 3)]
    for fit, (values, step) in zip(
        results.manifest["rows"]["Popularity"]["runs"], curves, strict=True
    ):
        curve = {"metric": "ndcg@10", "values": values}
        fit["learned"] = {"validation_curve": curve, "best_step": step}
    results.manifest["rows"]["HeteBlend"]["runs"][0]["learned"]["validation_curve"] = [1, 2]
    return results


def test_validation_curve_has_a_line_per_split_and_circles_the_best_step(stored_results):
    figure = stored_results.plot("validation_curve", size=COLUMN_WIDTH)
    (ax,) = figure.axes
    second, first, *_, first_ring, second_ring = (line.get_xydata().tolist() for line in ax.lines)
    assert first == [[1, 0.1], [2, 0.3], [3, 0.2]] and len(second) == 4
    assert (first_ring, second_ring) == ([[2, 0.3]], [[3, 0.4]])
    (legend_text,) = figure.legends[0].get_texts()
    assert (legend_text.get_text(), ax.get_ylabel()) == ("Popularity", "Validation nDCG@10")
    assert all(tick == int(tick) for tick in ax.get_xticks())
    assert_legible(figure)


def test_importance_labels_use_the_node_types(stored_results):
    figure = stored_results.plot("importance", size=(COLUMN_WIDTH, 3))
    labels = [label.get_text() for label in figure.axes[0].get_yticklabels()]
    assert {"user similarity (links)", "item similarity (attributes)"} <= set(labels)
    assert tuple(figure.get_size_inches()) == (COLUMN_WIDTH, 3)
    assert_legible(figure)


def test_plot_keeps_its_style_when_saved_outside_the_rc_context(results):
    figure = results.plot("sweep")
    ((_, expected),) = render_figures(results, ["sweep"])
    buffer = io.BytesIO()
    figure.savefig(buffer, format="pdf", metadata={"CreationDate": None})
    assert buffer.getvalue() == expected.pdf
    assert figure._repr_png_().startswith(b"\x89PNG")


def test_plot_draws_on_given_axes_with_legend_and_caveat(results):
    synthetic = replace(results, manifest=results.manifest | {"caveats": ["synthetic data"]})
    figure = Figure()
    left, right = figure.subplots(1, 2)
    assert synthetic.plot("over_k", [left, None, right]) is figure
    assert (left.get_ylabel(), right.get_ylabel()) == ("Precision@k", "nDCG@k")
    assert "Chance" in [text.get_text() for text in right.get_legend().get_texts()]
    assert [text.get_text() for text in left.texts] == ["synthetic data"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"name": "swep"}, "Did you mean 'sweep'.*over_k, .*search, schema"),
        ({"name": "weights"}, "no data for the figure 'weights'. Available: over_k, .*search, sch"),
        ({"ax": Figure().subplots()}, "has 3 panel.*ax has 1"),
        ({"ax": Figure().subplots(), "size": 3}, "cannot be combined"),
        ({"ax": Figure()}, "must be a matplotlib Axes"),
        ({"size": (3, 0)}, "size must be"),
        ({"size": "wide"}, "size must be"),
        ({"size": (3.3, 2)}, "too small for 3 row"),
    ],
)
def test_plot_rejects_invalid_arguments(results, arguments, message):
    with pytest.raises(hinexp.UserError, match=message):
        results.plot(**{"name": "over_k"} | arguments)


def test_breakdown_axes_name_the_node_types(figures):
    assert figures["by_degree"].axes[0].get_xlabel() == "Training links of the reader"
    assert figures["by_popularity"].axes[0].get_xlabel() == "Training links of the book"


def test_figure_names_a_cold_start_protocol(results):
    config = results.manifest["config"] | {"split": {"by": "cold", "cold": "targets"}}
    cold = replace(results, manifest=results.manifest | {"config": config})
    ((_, rendered),) = render_figures(cold, ["sweep"])
    assert "cold-start targets: only held-out book nodes are ranked" in get_svg_texts(rendered.svg)


def test_drawing_is_deterministic_and_restores_rc_params(results):
    before = matplotlib.rcParams.copy()
    ((_, first),), ((_, second),) = (
        render_figures(results, ["sweep"]),
        render_figures(results, ["sweep"]),
    )
    assert first == second
    assert b"dc:date" not in first.svg and b"CreationDate" not in first.pdf
    assert dict.items(matplotlib.rcParams) == dict.items(before)


def test_run_imports_matplotlib_only_for_figures_and_follows_matplotlibrc(books):
    # 10 is matplotlib's own default, and not hinexp's.
    Path("matplotlibrc").write_text("font.size: 10\ngrid.color: 123456\ntext.usetex: True\n")
    config = write_config(methods={"Popular": "popularity"})
    program = f"""
import sys, hinexp
from hinexp.report import figures, files
results = hinexp.run({str(config)!r})
files.render_report_files(results, report=False)
assert "matplotlib" not in sys.modules
sys.stdout.buffer.write(next(figures.render_figures(results, ["by_degree"]))[1].svg)
assert "matplotlib.pyplot" not in sys.modules
"""
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    svg = subprocess.check_output([sys.executable, "-c", program], env=environment)
    assert b"stroke: #123456" in svg and b" 10px" in svg and b" 8px" not in svg
    assert "Popular" in get_svg_texts(svg)


def test_comparisons_exclude_subsampled_and_ablated_variants(plot_data):
    assert len(plot_data.top_labels) == MAX_LINE_COUNT
    assert set(plot_data.records) - set(plot_data.compared_labels) == {
        "Curve (train_share=0.3)",
        "Curve (train_share=0.6)",
        "Parts (without friend)",
    }


def test_search_circles_the_best_trial(figures):
    trials, ring = figures["search"].axes[0].lines
    points = trials.get_xydata()
    assert len(set(points[:, 1])) == 3
    assert ring.get_xydata().tolist() == [points[points[:, 1].argmax()].tolist()]


def test_built_in_methods_differ_without_colour():
    markers = [style.marker for style in BUILT_IN_STYLES.values()]
    assert len(set(markers)) == len(markers) and set(markers) <= set(MARKERS)


@given(
    st.dictionaries(
        st.text("abé", max_size=4),
        st.sampled_from([*BUILT_IN_STYLES, "my:Method"]),
        max_size=len(MARKERS),
    )
)
def test_built_in_style_is_independent_of_other_methods(methods):
    styles = assign_styles(methods)
    assert len({style.marker for style in styles.values()}) == len(methods)
    first_labels = {method: label for label, method in reversed(methods.items())}
    for method in first_labels.keys() & BUILT_IN_STYLES.keys():
        assert styles[first_labels[method]] == BUILT_IN_STYLES[method]


def test_markers_and_dash_variants_all_differ():
    styles = [Style(RED, marker, variant) for marker in MARKERS for variant in range(6)]
    assert len({repr(get_line_properties(style)) for style in styles}) == len(styles)


def test_panel_draws_on_given_axes_with_gaps_for_undefined_values():
    series = Series(STYLE, range(4), [0.1, 0.3, None, 0.2])
    ax = Figure().subplots()
    build_line_panel([series], XAxis.from_categories("x", "abcd"), "y", 1).draw(ax)
    np.testing.assert_equal(ax.lines[0].get_ydata(), [0.1, 0.3, np.nan, 0.2])
    ticks = [(label.get_position()[0], label.get_text()) for label in ax.get_xticklabels()]
    assert ticks == list(enumerate("abcd"))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("values", [[None, np.nan], [0, 0]])
def test_panel_of_undefined_or_constant_values_is_legible(values):
    x_axis = XAxis("x", extent=[2, 8], is_log=True)
    with use_figure_rc():
        series = [Series(STYLE, [3, 4], values)]
        panel = build_line_panel(series, x_axis, "y", 1, reference=(np.nan, STYLE))
    figure = draw_figure(Plot([panel]))
    assert_legible(figure)
    assert [label.get_text() for label in figure.axes[0].get_xticklabels()] == ["2", "5"]


def build_network_record(ends):
    relations = {name: {"from": a, "to": b, "links": 12345} for name, (a, b) in ends.items()}
    types = dict.fromkeys(end for pair in ends.values() for end in pair)
    nodes = {name: {"letter": name[0].upper(), "count": 98765} for name in types}
    return {"nodes": nodes, "relations": relations}


TYPES = st.sampled_from(["user", "item", "a type with a long name", "tag", "city", "venue"])


@given(st.lists(st.tuples(TYPES, TYPES), min_size=1, max_size=9), st.booleans())
def test_schema_labels_do_not_overlap(pairs, weighted):
    ends = {f"relation number {number}": pair for number, pair in enumerate(pairs)}
    ends |= dict.fromkeys(["follows", "trusts", "blocks"], (pairs[0][0], pairs[0][0]))
    weights = {way + name: 0.25 for name in ends for way in ("", "~")} if weighted else None
    labels = lay_out_schema(build_network_record(ends), "trusts", weights).labels
    assert not any(one.overlaps(other) for (_, one), (_, other) in combinations(labels, 2))
    text = " ".join(label.text for label, _ in labels)
    assert all(name in text for name in ("follows", "trusts", "blocks"))


def test_arrow_direction_matches_the_weighted_step():
    network = build_network_record({"rated": ("user", "item"), "sold to": ("item", "user")})
    for step, target in {"rated": "I", "~rated": "U", "sold to": "U", "~sold to": "I"}.items():
        weights = dict.fromkeys(["rated", "~rated", "sold to", "~sold to"], 0.1) | {step: 1}
        diagram = lay_out_schema(network, "rated", weights)
        tip_x, _ = max(diagram.curves, key=lambda curve: curve.width).arrowhead[0]
        assert min(diagram.nodes, key=lambda node: abs(node[1][0] - tip_x))[0] == target


@pytest.mark.parametrize("weighted", [False, True])
def test_schema_merges_knowledge_graph_relations(weighted):
    network = build_network_record({"played": ("user", "item"), "is": ("item", "entity")})
    del network["relations"]["is"]
    for number, (a, b) in product(range(30), product(["item", "entity"], repeat=2)):
        part = {"from": a, "to": b, "links": 5, "graph": "kg", "type": str(number)}
        network["relations"][f"kg.{number}@{a}{b}"] = part
    weights = dict.fromkeys(network["relations"], 0.01) if weighted else None
    placed = lay_out_schema(network, "played", weights).labels
    labels = Counter(line for label, _ in placed for line in label.text.split("\n"))
    assert labels["0.30"] == 2 if weighted else labels["kg (30 types)"] == labels["300"] == 1


SPECIAL_LABEL = "_<α&Ж>(a\\b)$x^$"


def render_label_everywhere(label, file_format):
    with use_figure_rc():
        x_axis = XAxis.from_categories(label, [label.rstrip("\x1b")])
        panel = build_line_panel([Series(STYLE, [0], [1])], x_axis, label, 1, title=label)
        figure = create_figure(Plot([panel], {label: STYLE}, caveat=label))
        return render_figure(figure, file_format)


@pytest.mark.filterwarnings("error")
def test_svg_keeps_labels_as_literal_text():
    texts = Counter(get_svg_texts(render_label_everywhere(SPECIAL_LABEL + "書\x1b", "svg")))
    assert (texts[SPECIAL_LABEL + r"書\x1b"], texts[SPECIAL_LABEL + "書"]) == (5, 1)


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="needs poppler")
def test_pdf_keeps_labels_as_text_in_an_embedded_truetype_font():
    Path("figure.pdf").write_bytes(render_label_everywhere(SPECIAL_LABEL, "pdf"))
    assert (
        subprocess.check_output(["pdftotext", "figure.pdf", "-"], text=True).count(SPECIAL_LABEL)
        == 6
    )
    fonts = subprocess.check_output(["pdffonts", "figure.pdf"], text=True).splitlines()[2:]
    assert fonts and all("TrueType" in font and "yes yes yes" in font for font in fonts)
