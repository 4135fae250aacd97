import shutil

import pytest

import hinexp
from tests.support import BOOKS, ROOT, run_cli, write_config

SPECIAL_LABELS = [
    "<b>x</b>",
    "a_b% & $c$ #1",
    "a|b",
    "=1+1",
    "[x] \\y ~^",
    "_" + "long " * 20 + "label",
]
FIGURES = ["over_k", "critical_difference", "by_degree", "by_popularity", "diversity", "sweep"]
FIGURES += ["importance", "weights", "schema"]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    directory = tmp_path_factory.mktemp("report")
    kinds = ["popularity", "random", "rp3beta", "user_cf", "learn_heterec", "heteblend"]
    methods = dict(zip(SPECIAL_LABELS, kinds, strict=True))
    methods["Walk"] = {"method": "ppr", "sweep": {"alpha": [0.3, 0.8]}, "section": "<i>More</i>"}
    metrics = [f"{kind}@{k}" for kind in ("precision", "recall", "ndcg") for k in (1, 2, 3, 5, 10)]
    keys = {"methods": methods, "metrics": [*metrics, "auc", "ild@10"], "seeds": [0, 1]}
    config = write_config(
        directory / "odd", BOOKS, dataset={"dir": str(ROOT / "data" / "example")}, **keys
    )
    return directory / "odd", run_cli("run", config, "--out", directory).stdout


def test_terminal_table_is_printable_and_fits_100_columns(run):
    assert max(map(len, run[1].splitlines())) <= 100
    assert run[1].replace("\n", "").isprintable()
    assert all(f"Recall@{k}" in run[1] for k in (1, 2, 3, 5, 10))


def test_labels_are_escaped_in_csv_and_markdown(run):
    assert "\n'=1+1," in (run[0] / "metrics.csv").read_text()
    assert list(hinexp.Results.load(run[0]).table.index[:6]) == SPECIAL_LABELS
    markdown = (run[0] / "table.md").read_text()
    assert r"| \<b\>x\</b\> |" in markdown and r"| a\|b |" in markdown


def test_run_saves_each_figure_as_svg_and_pdf(run):
    saved = {path.name for path in (run[0] / "figures").iterdir() if path.stat().st_size > 1000}
    assert saved == {f"{name}.{kind}" for name in FIGURES for kind in ("svg", "pdf")}


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")
def test_html_report_sorts_and_fits_in_a_browser(run):
    from playwright.sync_api import sync_playwright

    table, url = hinexp.Results.load(run[0]).table, (run[0] / "report.html").as_uri()
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        requests, errors = [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(url)
        first, second = page.locator("table").all()[:2]  # the main table is too wide for one
        labels = first.locator("tbody").first.locator("th")
        assert labels.all_text_contents() == SPECIAL_LABELS
        best = first.locator("b").count() + second.locator("b").count()
        assert best == (table.round(4) == table.round(4).max()).sum().sum()
        assert first.locator("sup").count() > 0
        for ascending in (False, True):
            first.get_by_role("button", name="Recall@10").click()
            assert labels.all_text_contents() == list(
                table["recall@10"][SPECIAL_LABELS].sort_values(ascending=ascending).index
            )
        shown = page.evaluate("[...document.images].filter(image => image.naturalWidth).length")
        assert shown == len(FIGURES)
        page.set_viewport_size({"width": 1265, "height": 800})  # 1,280 less a scroll bar
        hidden = "frames => frames.map(frame => frame.scrollWidth - frame.clientWidth)"
        assert not any(page.locator(".scroll").evaluate_all(hidden))
        columns = first.locator("th.number").count() + second.locator("th.number").count()
        assert columns == len(table.columns)
        for width in (1280, 375):
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert {url for url in requests if not url.startswith("data:")} == {url}
    assert not errors
