"""`hinexp table`, and the tables that a run writes."""

import copy
import csv
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

import hinexp
from hinexp.report.api import table
from hinexp.report.page import render_html_page
from hinexp.report.run_tables import render_table_files
from hinexp.report.tables import build_results_table
from hinexp.results.protocol import describe_protocol
from hinexp.support.escape import escape_latex
from tests.support import BOOKS, ROOT, get_cli_error, run_cli

EXAMPLE = BOOKS | {"dataset": {"dir": str(ROOT / "data" / "example")}}
SPECIAL_LABELS = ["a_b% & $c$ #1", "[x] \\y ~^{", "*<b>|α", "_" + "long " * 20 + "label"]
STORED_RUN = ROOT / "tests" / "format_2" / "run"
RAW_OPTIONS = {"rename": {"PageRank": r"PPR$_\alpha$"}, "caption": r"Top-$k$ \emph{accuracy}."}


class Misses(hinexp.Metric):
    higher_is_better = False

    def per_query(self, rankings, data):
        return rankings.sum_by_query(rankings.above >= self.k)


@pytest.fixture(scope="module")
def run():
    methods = {
        "Random": "random",
        "Popular": "popularity",
        "Walk": {"method": "rp3beta", "sweep": {"beta": [0.1, 0.5], "alpha": [1]}},
        "Near": {"method": "user_cf", "search": {"neighbours": [1, 2, 20]}, "section": "Tuned"},
    }
    config = {"methods": methods, "metrics": ["recall@5", "recall@10", "gini@5", Misses(10)]}
    return hinexp.run(EXAMPLE | config | {"compare_to": "Popular", "sample_queries": 140})


@pytest.fixture(scope="module")
def curve():
    methods = {"Popular": "popularity", "Near": "user_cf"}
    config = {"methods": methods, "learning_curve": [0.5], "metrics": ["recall@10"]}
    return hinexp.run(EXAMPLE | config | {"compare_to": "Popular"})


def parse_cells(markdown):
    """Return the cells of each Markdown row, keyed by its first cell."""
    lines = [line[2:-2].split(" | ") for line in markdown.splitlines() if line.startswith("| ")]
    return {label: rest for label, *rest in lines if label != "---"}


def replace_means(run, metric, means):
    """Return `run` without significance marks, with the first means of `metric` replaced."""
    metrics = run.metrics.assign(p_holm=1.0)
    metrics.loc[metrics.index[metrics["metric"] == metric][: len(means)], "mean"] = means
    return replace(run, metrics=metrics)


def test_significance_mark_follows_the_metric_direction(run):
    shown = parse_cells(table(run))
    assert [cell.endswith("++") for cell in shown["Near"]] == [True, True, False, True]
    assert [cell.endswith("-") for cell in shown["Random"][1:]] == [True, False, True]
    assert "++" in table(run, "text") and r"\scriptscriptstyle ++" in table(run, "latex")
    against_near = table(run, compare_to="Near")
    assert (
        parse_cells(against_near)["Popular"][-1].endswith("--")
        and "better than Near" in against_near
    )


def test_values_equal_after_rounding_tie(run):
    run = replace_means(run, "recall@5", [0.80004, 0.79996, 0.7004, 0.6996, 0.1])
    for digits, expected in (
        (4, ["**0.8000**", "**0.8000**", "*0.7004*", "0.6996"]),
        (3, ["**0.800**", "**0.800**", "*0.700*", "*0.700*"]),
    ):
        shown = list(parse_cells(table(run, metrics="recall@5", digits=digits)).values())
        assert [cell for (cell,) in shown[1:5]] == expected


def test_improvement_uses_the_best_selected_baseline(run):
    run = replace_means(replace_means(run, "recall@5", [0.6, 0.5, 0.8]), "gini@5", [0.3, 0.4, 0.1])
    options = {"metrics": ["recall@5", "gini@5"], "improvement": "Random"}
    assert parse_cells(table(run, **options))["Improvement"] == ["-25.0%", "-200.0%"]
    shown = parse_cells(table(run, rows=["Popular", "Random"], **options))
    assert shown["Improvement"] == ["+20.0%", "+25.0%"]


def test_cli_selects_orders_and_renames_methods_and_metrics(run):
    for name, contents in run.serialize_files().items():
        Path(name).write_bytes(contents if isinstance(contents, bytes) else contents.encode())
    options = ["--rows", "Near, Walk (beta=0.5, alpha=1),Popular", "--metrics", "Gini@5,recall@5"]
    options += ["--rename", "Walk", "RP3", "--rename", "recall@5", "R", "--rename", "Near", "kNN"]
    text = run_cli("table", ".", *options, "--rename", "Popular", "Top").stdout
    assert list(parse_cells(text)) == [
        "Method",
        "*Tuned*",
        "kNN",
        "",
        "RP3 (beta=0.5, alpha=1)",
        "Top",
    ]
    assert parse_cells(text)["Method"] == ["Gini@5", "R"]
    assert "better than Top" in text and "kNN: neighbours=20 (at the edge)" in text
    assert "over 4 methods" in text  # hiding rows does not weaken the correction
    prefix_matches = parse_cells(run_cli("table", ".", "--rows", "Wa*").stdout)
    assert {label.split()[0] for label in prefix_matches} == {"Method", "Walk"}
    assert "Did you mean 'Near'" in get_cli_error("table", ".", "--rename", "near", "x")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rows": ["Nera"]}, "Did you mean 'Near'"),
        ({"compare_to": "Nera"}, "Did you mean 'Near'"),
        ({"improvement": "Walk"}, "must name one method"),
        ({"improvement": "Near", "rows": ["Random"]}, "not among the rows"),
        ({"by": "train_share"}, "learning_curve"),
        ({"by": "degree", "metrics": ["gini@5"]}, "`breakdowns`"),
        ({"train_share": 0.5}, "no method has"),
        ({"label": "a}\\input{b", "format": "latex"}, "only letters"),
        ({"label": "tab:a"}, "for the format latex"),
        ({"raw_latex": True}, "for the format latex"),
        ({"std": True}, "several seeds"),
        ({"digits": 99}, "from 0 to 8"),
    ],
)
def test_table_rejects_invalid_options(run, options, message):
    with pytest.raises(hinexp.UserError, match=message):
        table(run, **options)


def test_custom_caption_keeps_the_caveats(run, curve):
    caveat = "seeded sample of at most 140 queries"
    alone = table(run, "latex", caption="Mine.", label="tab:a", notes=False)
    assert f"\\caption{{Mine ({caveat}).}}\n\\label{{tab:a}}" in alone
    both = table({"A": run, "B": curve}, "latex", caption="Mine", rename={"A": "C"})
    assert f"\\caption{{Mine (C: {caveat}).}}" in both
    assert r"\cmidrule(lr){2-2} \cmidrule(lr){3-3}" in both
    for table_format in ("markdown", "text", "csv"):
        assert caveat in table(run, table_format, caption="Mine", by="degree", notes=False)


def test_selected_hyperparameters_are_summarized_over_splits(run):
    manifest = copy.deepcopy(run.manifest)
    manifest["rows"]["Near"]["runs"] = [
        {"chosen": {"l2": l2, "k": k, "on": True}, "at_edge": ["l2"] if l2 > 100 else []}
        | {"validation": [{}] * 9}
        for l2, k in [(3.14159, 20), (12345.6, 5), (30.0, 5), (7.5, 5)]
    ]
    expected = "Near: l2=3.142 to 12346 (at the edge in 1 of 4 splits), k=5 or 20, on=true."
    assert "from 9 trials" in table(replace(run, manifest=manifest))
    for table_format in ("markdown", "text"):
        assert expected in table(replace(run, manifest=manifest), table_format).replace("\n", " ")
    latex = table(replace(run, manifest=manifest), "latex")
    assert "Near: l2=3.142 to 12346, k=5 or 20, on=true." in latex and "edge" not in latex
    assert "Selected" not in table(run, rows=["Random"])


def test_learning_curve_is_ranked_per_training_fraction(curve):
    shown = parse_cells(table(curve))
    assert shown["Near (train_share=0.5)"][0].startswith("**") and shown["Near"][0].startswith("**")
    assert "better than Popular at the same training fraction" in table(curve)
    by_fraction = parse_cells(table(curve, by="train_share"))
    assert by_fraction["Method"] == ["50%", "100%"]
    assert by_fraction["Near"] == shown["Near (train_share=0.5)"] + shown["Near"]
    assert list(parse_cells(table(curve, rows=["Near"], train_share=1))) == ["Method", "Near"]


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_compiles_without_overflow(run, curve):
    methods = dict.fromkeys(
        [*SPECIAL_LABELS, *(f"Row {number}" for number in range(50))], "popularity"
    )
    tall = hinexp.run(EXAMPLE | {"methods": methods, "metrics": ["auc"], "sample_queries": 5})
    files = render_table_files(run)
    floats = [
        files["table.tex"],
        files["breakdowns.tex"],
        table(tall, "latex", caption=SPECIAL_LABELS[0], rename={"auc": SPECIAL_LABELS[1]}),
        table([run] * 6, "latex", improvement="Near"),
        table([run] * 2, "latex", width="column", by="popularity"),
        table(curve, "latex", by="train_share"),
        table(STORED_RUN, "latex", std=True, raw_latex=True, **RAW_OPTIONS),
    ]
    start = r"\documentclass[twocolumn]{article}\usepackage{booktabs,graphicx}\begin{document}"
    Path("paper.tex").write_text("\n".join([start, *floats, r"\end{document}"]), "utf-8")
    command = ["pdflatex", "-draftmode", "-halt-on-error", "-interaction=nonstopmode", "paper"]
    process = subprocess.run(command, capture_output=True, text=True, errors="replace")
    assert process.returncode == 0, process.stdout
    assert "Overfull" not in process.stdout and "Float too large" not in process.stdout


@pytest.mark.parametrize(
    ("cold", "reverse", "expected"),
    [
        ("targets", False, "cold-start targets: only held-out book nodes are ranked"),
        ("queries", False, "cold-start queries: only held-out reader nodes are tested"),
        ("queries", True, "cold-start queries: only held-out book nodes are tested"),
    ],
)
def test_every_table_names_a_cold_start_protocol(run, cold, reverse, expected):
    keys = {"task": {"relation": "rated", "reverse": reverse}, "split": {"cold": cold}}
    results = hinexp.run(EXAMPLE | keys | {"methods": {"Popular": "popularity"}})
    outputs = [*render_table_files(results).values(), repr(results)]
    outputs += [text for name, text in results.serialize_files().items() if name.endswith(".csv")]
    for format in ("markdown", "latex", "csv", "text"):
        outputs.append(table(results, format, caption="Mine", notes=False))
        outputs.append(table({"warm": run, "new": results}, format, metrics=["recall@10"]))
    for output in outputs:
        assert expected in " ".join(output.split())
    assert "cold-start" not in table(run)


def test_table_by_train_share_keeps_labels_that_contain_the_key():
    methods = {
        "A": {"method": "popularity", "sweep": {"train_share": [0.5, 1]}},
        "A (train_share=0.25)": "random",
        "B": {"method": "rp3beta", "sweep": {"train_share": [0.25, 0.5], "beta": [0.1]}},
    }
    results = hinexp.run(EXAMPLE | {"methods": methods, "metrics": ["recall@10"]})
    lines = parse_cells(table(results, by="train_share"))
    is_filled = {label: [cell != "–" for cell in line] for label, line in lines.items()}
    assert is_filled == {
        "Method": [True, True, True],
        "A": [False, True, True],
        "A (train_share=0.25)": [False, False, True],
        "B (beta=0.1)": [True, True, False],
    }


def test_std_follows_the_mean_in_every_format():
    results = hinexp.Results.load(STORED_RUN)
    values = results.by_seed.query("method == 'Popularity' and metric == 'auc'")["value"]
    mean, std = f"{values.mean():.3f}", f"{values.std():.3f}"
    markdown = run_cli("table", STORED_RUN, "--std", "--digits", "3").stdout
    assert parse_cells(markdown)["Popularity"][0] == f"{mean} ± {std}--"
    assert f"{mean} ± {std}--" in table(results, "text", std=True, digits=3)
    assert rf"& {mean}$\pm${std}\rlap" in table(results, "latex", std=True, digits=3)
    row = next(csv.DictReader(table(results, "csv", std=True).splitlines()))
    assert float(row["run: AUC (std)"]) == pytest.approx(values.std())
    assert "±" not in table(results)


def test_raw_latex_keeps_user_labels_and_escapes_generated_text():
    raw = table(STORED_RUN, "latex", raw_latex=True, **RAW_OPTIONS)
    assert r"PPR$_\alpha$ (alpha=0.5) &" in raw and r"\caption{Top-$k$ \emph{accuracy}.}" in raw
    assert r"20\% test" in raw
    assert r"PPR\$\_\textbackslash{}alpha\$" in table(STORED_RUN, "latex", **RAW_OPTIONS)
    results = hinexp.run(EXAMPLE | {"methods": {"$a_1$": "popularity", "b_2": "random"}})
    raw = table(results, "latex", raw_latex=True)
    assert "\n$a_1$ &" in raw and "\nb\\_2 &" in raw


def test_latex_omits_advice_and_keeps_the_facts_of_a_temporal_split():
    results = hinexp.run(EXAMPLE | {"split": {"by": "time"}, "methods": {"Top": "popularity"}})
    note = results.manifest["notes"][0]
    assert "split.per" in table(results)
    for latex in (table(results, "latex"), render_table_files(results)["table.tex"]):
        assert note.split(". ")[0] in latex and "split.per" not in latex


@pytest.mark.parametrize(
    ("fact", "advice"),
    [
        ("Possible leak: UTI finds most links.", " Use split.implied. Or split.known_before."),
        ("With split.per: query, later links leak. They stay in the training data.", ""),
        ("Near: the last epoch was the best.", " Raise `epochs`."),
        ("Near: it is a subsample.", " Increase train_share."),
        ("No id matches.", " Are the columns swapped?"),
        ("Li et al. Net failed: `x` is undefined.", ""),
    ],
)
def test_latex_note_keeps_facts_and_drops_advice(run, fact, advice):
    manifest = copy.deepcopy(run.manifest) | {"notes": [fact + advice], "failed": ["Li et al. Net"]}
    manifest["rows"]["Near"]["settings"]["train_share"] = 1
    assert escape_latex(fact) + "}" in table(replace(run, manifest=manifest), "latex")


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        (
            {},
            "per-reader random split (20% test); any validation links are drawn from the training "
            "links; full ranking of the book nodes",
        ),
        (
            {"split": {"by": "time", "per": "global", "test": 0.15, "validation": 0.1}},
            "global temporal split, latest links held out (15% test, 10% validation); validation "
            "links join the training data for the final fit; full ranking of the book nodes",
        ),
        (
            {"split": {"leave_out": 1, "validation": 0.1, "after_search": "mask"}, "candidates": 9},
            "per-reader random split (leave-1-out for test and for validation); validation links "
            "are excluded from the final fit and from the ranking; ranking against 9 uniformly "
            "sampled book nodes per reader",
        ),
        (
            {"split": {"cold": "targets", "folds": 2, "min_links": 3, "known_before": "friend"}},
            "cold-start split of random book nodes (2-fold cross-validation), for reader nodes "
            "with at least 3 links; any validation links are drawn from the training links; full "
            "ranking of the held-out book nodes; friend assumed known before the test links",
        ),
    ],
)
def test_every_table_format_names_the_protocol(keys, expected):
    results = hinexp.run(EXAMPLE | keys | {"methods": {"Popular": "popularity"}})
    outputs = [repr(results), *render_table_files(results).values()]
    outputs += [table(results, name, notes=False) for name in ("markdown", "latex", "csv", "text")]
    outputs.append(render_html_page("", [build_results_table(results)]))
    for output in outputs:
        assert f"Protocol: {expected}." in " ".join(output.replace(r"\%", "%").split())


def test_protocol_prints_unknown_rules_and_keys_verbatim(run, curve):
    manifest = copy.deepcopy(run.manifest)
    manifest["config"]["split"] |= {"by": "rarest", "after_search": "other"}
    manifest["config"]["task"]["new_key"] = True
    protocol = describe_protocol(manifest)
    for part in ("split by rarest", "split.test: 0.2", "after_search: other", "task.new_key: True"):
        assert part in protocol
    text = table({"A": run, "B": replace(run, manifest=manifest), "C": curve})
    assert "Protocol of A, C: per-reader" in text and "Protocol of B: split by rarest" in text


@pytest.mark.parametrize(
    ("fingerprints", "means", "unit"),
    [("ab", "Means of 2 splits with", "splits"), ("aa", "Means of 2 seeds on one split", "seeds")],
)
def test_notes_count_seeds_if_all_splits_are_equal(fingerprints, means, unit):
    results = hinexp.Results.load(STORED_RUN)
    for split, fingerprint in zip(results.manifest["splits"], fingerprints, strict=True):
        split["split"] = fingerprint
    text = table(results, std=True)
    assert means in text and f"standard deviation over the {unit}." in text
