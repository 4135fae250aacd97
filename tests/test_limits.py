"""Config limits, resource limits, and the escaping of control characters."""

import sys
from pathlib import Path
from xml.etree import ElementTree

import pandas as pd
import pytest
import yaml

from hinexp.support import resources
from tests.support import BOOKS, get_cli_error, run_cli, write_config

pytestmark = pytest.mark.usefixtures("books")


def build_grid_yaml(section, *keys):
    method = {"method": "lfm", section: {key: list(range(1, 41)) for key in keys}}
    return yaml.safe_dump({"methods": {"X": method}})


def build_doubling_aliases(levels):
    """Return YAML with `levels` aliases, each expanding to twice the previous one."""
    lists = (f"&a{level + 1} [*a{level}, *a{level}]" for level in range(levels))
    return f"description: [&a0 x, {', '.join(lists)}]"


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        ("description: " + "[" * 5000 + "]" * 5000, "limit of 50 levels"),
        (build_doubling_aliases(40), "aliases are expanded, and the limit is 200,000"),
        ("description: &a [*a]", "alias is recursive"),
        (f"seeds: {list(range(1001))}", "1,001 seeds"),
        ("split: {folds: 100000}", "100,000 splits"),
        ("metrics: [ndcg@99999999999999999999999]", "limit for the cutoff of ndcg is 1,000,000"),
        ("metrics: [ild@101]", "limit for the cutoff of ild is 100"),
        (build_grid_yaml("sweep", "factors", "epochs"), "method variants"),
        (
            build_grid_yaml("search", "factors", "epochs", "rate"),
            "64,002 combinations",
        ),
    ],
    ids=range(9),
)
def test_config_past_limit_is_rejected(text, expected_message):
    write_config()
    Path("large.yaml").write_text(f"extends: books.yaml\n{text}")
    assert expected_message in get_cli_error("check", "large.yaml")


def test_exponential_extends_is_rejected():
    write_config("0")
    for level in range(1, 40):
        Path(f"{level}.yaml").write_text(f"extends: [{level - 1}.yaml, {level - 1}.yaml]")
    assert "files under extends" in get_cli_error("check", "39.yaml")


@pytest.mark.parametrize(
    ("cgroup", "file"),
    [
        ("0::/", "memory.max"),
        ("0::/batch/job", "batch/memory.max"),
        ("4:memory:/job", "memory/job/memory.limit_in_bytes"),
    ],
)
def test_memory_limit_respects_cgroup(cgroup, file, tmp_path):
    for name, text in {"proc/self/cgroup": cgroup, f"sys/fs/cgroup/{file}": "1000000\n"}.items():
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_text(text)
    assert resources.get_memory_limit(tmp_path) == 1_000_000


def test_cpu_count_respects_quota(monkeypatch):
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")  # loky treats it like a container quota
    assert resources.get_cpu_count.__wrapped__() == 1


def test_optional_method_is_skipped_when_extra_fails_to_load(monkeypatch, tmp_path):
    Path("implicit.py").write_text("raise OSError('libomp.dylib not found')")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "implicit", raising=False)
    config = write_config(methods={"A": {"method": "ials", "optional": True}, "B": "popularity"})
    output = " ".join(run_cli("run", config, "--no-report").stdout.split())
    assert "A is left out" in output and "cannot be loaded: libomp.dylib" in output


def test_control_characters_are_escaped_in_output():
    title = "\x1b]0;title\x07\x1b[31m"
    ratings = pd.read_csv("ratings.csv")
    ratings["reader_id"] = title + ratings["reader_id"]
    ratings.to_csv("ratings.csv", index=False)
    schema = {
        "nodes": {"reader": "R", "book": "B"},
        "relations": {title: BOOKS["schema"]["relations"]["rated"]},
    }
    methods = {f"{title}{name}": name for name in ("popularity", "random", "user_cf")}
    config = write_config(schema=schema, task=title, methods=methods)
    outputs = [run_cli("run", config).output, run_cli("check", config).output]
    outputs += [run_cli("fit", config, f"{title}popularity", "--out", "model").output]
    outputs += [
        get_cli_error("recommend", "model", "nobody"),
        run_cli("recommend", "model", "--all").output,
    ]
    outputs += [Path("results/books", name).read_text() for name in ("table.md", "report.html")]
    for text in outputs:
        assert "x1b" in text and not {"\x1b", "\x07"} & set(text)
    for figure in Path("results/books/figures").glob("*.svg"):
        ElementTree.parse(figure)
    assert title in run_cli("recommend", "model", "--all", "--format", "csv").stdout
