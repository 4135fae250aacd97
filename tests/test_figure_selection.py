"""The `methods` and `rename` of `Results.plot`, shared validation panels, and plug-in styles."""

import pytest
from matplotlib.text import Text

import hinexp
from hinexp.report.figures.plot_data import PlotData
from hinexp.report.styles import BUILT_IN_STYLES, assign_styles
from tests.support import BOOKS, ROOT

FIGURE_NAMES = [
    *("over_k", "critical_difference", "by_degree", "by_popularity", "diversity"),
    *("learning_curve", "ablation", "sweep", "search", "validation_curve"),
]


@pytest.fixture(scope="module")
def results():
    """Every figure has Shown and Hidden, and the reference is neither."""
    walk = {
        "method": "rp3beta",
        "search": {"alpha": [0.5, 1]},
        "sweep": {"beta": [0, 0.5], "without": [[], "friend"], "train_share": [0.5, 1]},
    }
    methods = {"Reference": "popularity"} | {
        label: walk | {"family": label} for label in ("Shown", "Hidden")
    }
    keys = {"methods": methods, "compare_to": "Reference", "metrics": ["ndcg@10", "coverage@10"]}
    results = hinexp.run(BOOKS | keys | {"dataset": {"dir": str(ROOT / "data" / "example")}})
    for variant in results.manifest["rows"].values():
        for fit in variant["runs"]:
            curve = {"metric": "ndcg@10", "values": [0.1, 0.3, 0.2]}
            fit["learned"] = {"validation_curve": curve, "best_step": 2}
    return results


def get_legend_labels(figure):
    return [text.get_text() for text in figure.legends[0].get_texts()]


@pytest.mark.parametrize("name", FIGURE_NAMES)
def test_plot_selects_and_renames_methods(results, name):
    rename = {"Shown": "Ours", "ndcg@10": "Gain"}
    figure = results.plot(name, methods=["Sh*"], rename=rename)
    text = " ".join(item.get_text() for item in figure.findobj(Text))
    assert "Ours" in text and ("Gain" in text or name == "over_k")
    assert not [word for word in ("Shown", "Hidden", "Reference", "nDCG@10") if word in text]


def test_plot_draws_selected_ablated_variant_in_given_order(results):
    labels = ["Shown (beta=0, without friend)", "Reference"]
    assert get_legend_labels(results.plot("by_degree", methods=labels)) == labels


def test_validation_curves_of_one_metric_share_a_panel(results):
    figure = results.plot("validation_curve", size=3.15)
    assert len(figure.axes) == 1 and len(get_legend_labels(figure)) == 5
    assert figure.get_figheight() < 4


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"methods": ["Shwon"]}, "Did you mean 'Shown'"),
        ({"rename": {"Shwon": "Ours"}}, "to rename"),
        ({"rename": {"Shown": "Hidden"}}, "the same name"),
        ({"name": "sweep", "methods": "Reference"}, "figure 'sweep' with methods="),
    ],
)
def test_plot_rejects_invalid_selection(results, arguments, message):
    with pytest.raises(hinexp.UserError, match=message):
        results.plot(**{"name": "over_k"} | arguments)


@pytest.mark.parametrize("label", ["GCN", "Mine", "SVD", "Two towers"])
def test_plugin_style_is_unlike_present_styles(label):
    style = assign_styles({"Popularity": "popularity", "EASE": "ease", label: "my:Method"})[label]
    assert style.colour not in (BUILT_IN_STYLES["ease"].colour, BUILT_IN_STYLES["ials"].colour)
    assert style.marker.removeprefix("open ") not in ("cross", "plus", "square", "diamond")


def test_built_in_metric_outside_the_table_has_its_title(results):
    data = PlotData(results)
    assert [data.get_metric_title(name) for name in ("recall@5", "my:M")] == ["Recall@5", "my:M"]
