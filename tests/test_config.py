import json
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest

from hinexp.config.bundled import get_bundled_directory
from hinexp.config.loading import load_config
from hinexp.methods import METHODS
from hinexp.settings.yaml_text import parse_yaml
from hinexp.support.errors import UserError
from tests.support import BOOKS, EVERY_METHOD, get_cli_error, run_cli, write_config


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ("splt.test=0.1", ["splt", "'split'"]),
        ("split.tset=0.1", ["split:", "'test'"]),
        ("schema.relations.rated.colums=1", ["schema.relations.rated", "'columns'"]),
        ("schema.relations.ratd.file=x", ["ratd", "'rated'"]),
        ("methods.PageRank.alhpa=0.5", ["methods.PageRank", "'alpha'"]),
        ("methods.PageRank.alpha=2", ["methods.PageRank.alpha", "less than or equal to 1"]),
        ("methods.PageRank.search={alpah: [1]}", ["'alpha'"]),
        ("methods.PageRank.method=pppr", ["'ppr'"]),
        ("methods.PageRank.method=nowhere:Thing", ["cannot import nowhere:Thing"]),
        ("methods.PageRank.without=[rated]", ["side relation"]),
        ("metrics=[ndgc@10]", ["metrics", "'ndcg'"]),
        ("metrics=[ndcg]", ["needs a cutoff"]),
        ("methods.P={method: path, path: RBXB}", ["node letter 'X'"]),
        ("methods.P={method: path, path: RGB}", ["no relation joins", "can go to: B, R"]),
        ("methods.P={method: path, path: RBG}", ["Possible paths include: RB"]),
        ("methods.P={method: div_heterec, rho: 0.9}", ["0.75"]),
        ("split={test: 0.6, validation: 0.4}", ["leave no training"]),
        ("schema.relations.friend.directed=null", ["directed: true or false"]),
        ("test=0.3", ["split.test"]),
        ("alpha=0.3", ["unknown key 'alpha'"]),
        ("split={by: time, folds: 3}", ["folds does not go with by: time, but with by: random"]),
        ("seeds=[1, 1]", ["given twice"]),
        ("compare_to=Pagerank", ["'PageRank'"]),
        ("task.relation=rate", ["'rated'"]),
    ],
)
def test_invalid_config_is_rejected_before_data_is_read(change, expected):
    message = get_cli_error("run", write_config(), "--set", change)
    assert all(part in message for part in expected), message


def test_ambiguous_meta_path_error_suggests_relation_names():
    changes = [
        "--set",
        "schema.relations.friend.directed=true",
        "--set",
        "methods.P={method: path, path: RRB}",
    ]
    assert "friend or ~friend" in get_cli_error("run", write_config(), *changes)


def test_duplicate_key_and_extends_cycle_are_rejected():
    Path("twice.yaml").write_text("seeds: [0]\ntask: a\nseeds: [1]\n")
    assert "'seeds' is given twice, on lines 1 and 3" in get_cli_error("check", "twice.yaml")
    Path("a.yaml").write_text("extends: b.yaml")
    Path("b.yaml").write_text("extends: a.yaml")
    assert "a.yaml -> b.yaml -> a.yaml" in get_cli_error("check", "a.yaml")


def test_parse_yaml_keeps_ambiguous_scalars_as_strings():
    assert parse_yaml("{no: on, 2020: 1e-3, id: 007}") == {"no": "on", "2020": 0.001, "id": "007"}


def test_extends_merges_and_null_removes(tmp_path):
    (tmp_path / "deep").mkdir()
    write_config("deep/base", dataset={"dir": "tables"})
    Path("fewer.yaml").write_text("methods: {Popularity: null}")
    Path("own.yaml").write_text(
        "extends: [deep/base.yaml, fewer.yaml]\nmethods: {PageRank: {alpha: 0.5}}"
    )
    config = load_config("own.yaml")
    assert [(variant.label, variant.grid[0].alpha) for variant in config.variants] == [
        ("PageRank", 0.5)
    ]
    assert Path(config.experiment.dataset.dir) == Path("deep/tables")


def test_only_accepts_labels_with_commas():
    methods = {
        "A, b": "ppr",
        "W": {"method": "hetelearn", "sweep": {"steps": [1, 2], "alpha": [0.5]}},
        "C": "ppr",
    }
    only = "A, b,W (steps=2, alpha=0.5)".split(",")  # noqa: SIM905
    assert [
        variant.label for variant in load_config(BOOKS | {"methods": methods}, only=only).variants
    ] == [
        "A, b",
        "W (steps=2, alpha=0.5)",
    ]


def test_missing_dataset_directory_does_not_fall_back_to_synthetic_data():
    assert "there is no file" in get_cli_error("run", "meetup_blr", "--set", "dataset.dir=absent")


@pytest.mark.parametrize(
    "arguments",
    [
        ["--help"],
        ["run", "--help"],
        *(
            ["run", "restaurant", "--set", change]
            for change in ("sedes=1", "task=rate", "methods.UR.method=pth", "metrics=[ndgc@3]")
        ),
    ],
)
def test_help_and_config_errors_load_no_numeric_library(arguments):
    process = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "hinexp", *arguments],
        capture_output=True,
        text=True,
    )
    imported = {line.rpartition("|")[2].strip() for line in process.stderr.splitlines()}
    assert "click" in imported
    assert not imported & {"numpy", "pandas", "scipy", "numba"}


def test_json_schema_accepts_bundled_configs_and_rejects_typos():
    validator = jsonschema.Draft202012Validator(json.loads(run_cli("schema").stdout))
    for path in get_bundled_directory("configs").glob("*.yaml"):
        validator.validate(parse_yaml(path.read_bytes()))
    validator.validate(BOOKS)
    for invalid_keys in (
        {"sedes": [0]},
        {"metrics": ["ndgc@10"]},
        {"methods": {"A": {"method": "ppr", "l2": 1}}},
    ):
        assert not validator.is_valid(BOOKS | invalid_keys)


def test_missing_extra_error_has_install_command(books, monkeypatch):
    monkeypatch.setitem(sys.modules, "implicit", None)
    assert 'pip install ".[ials]"' in get_cli_error("run", write_config(methods={"A": "ials"}))
    optional = write_config(methods={"A": {"method": "ials", "optional": True}, "B": "popularity"})
    assert "A is left out" in run_cli("run", optional, "--no-report").stdout


def test_overriding_split_drops_inherited_description():
    random_split = {"by": "random", "leave_out": 1}
    extended = load_config({"extends": "youshu", "split": random_split}).experiment
    assert (extended.split.leave_out, extended.description) == (1, None)
    changed = load_config("youshu", ["split.by=random", "split.leave_out=1"]).experiment
    assert changed.split == extended.split
    assert load_config({"extends": "youshu", "seeds": 3}).experiment.description


def test_check_accepts_config_without_methods(books):
    config = write_config(methods=None)
    assert "rated" in run_cli("check", config).stdout
    assert "methods: null" in get_cli_error("run", config)


@pytest.mark.parametrize(
    ("keys", "hint"),
    [
        ({"candidates": "genre"}, "task.candidates"),
        ({"negatives": 99}, "candidates.negatives"),
        ({"methods": {"Mine": "mine.Model"}}, "mine:Model"),
        ({"metrics": ["hr@10"]}, "Did you mean 'hit_rate'"),
    ],
)
def test_common_config_error_has_hint(keys, hint):
    assert hint in get_cli_error("run", write_config(**keys))


@pytest.mark.parametrize(
    ("keys", "changes", "expected"),
    [
        ({"methods": None}, [], None),
        ({"methods": {"HeteLearn": None}}, [], None),
        ({"methods": {"UM": None}}, [], "HeteLearn"),
        ({"methods": {"HeteLearn": None}, "compare_to": "UM"}, [], "UM"),
        ({"extends": "restaurant_sweep", "methods": None}, [], None),
        ({}, ["methods.HeteLearn=null"], None),
        ({}, ["methods={Mine: ppr}"], None),
        ({}, ["methods.HeteLearn=null", "compare_to=null"], None),
    ],
)
def test_inherited_compare_to_is_dropped_with_its_method(keys, changes, expected):
    assert load_config({"extends": "ml100k"} | keys, changes).experiment.compare_to == expected


def test_explicit_compare_to_of_a_removed_method_is_rejected():
    removed = {"extends": "ml100k", "methods": {"HeteLearn": None}}
    with pytest.raises(UserError, match="compare_to"):
        load_config(removed | {"compare_to": "HeteLearn"})
    with pytest.raises(UserError, match="compare_to"):
        load_config("ml100k", ["compare_to=HeteLearn", "methods.HeteLearn=null"])


@pytest.mark.parametrize("name", [name for name in METHODS if name in EVERY_METHOD])
def test_every_integer_hyperparameter_but_a_cap_has_an_upper_limit(name):
    caps = {"max_sweeps", "draws", "neighbours", "batch", "contrast_batch", "patience"}
    caps |= {"check_every", *(["iterations"] if name == "nmf" else [])}
    caps |= {"epochs"} if name != "lfm" else set()
    method_class = METHODS[name]
    for key in method_class.get_key_names():
        if method_class.get_number_type(key) is int and key not in caps:
            methods = {"M": EVERY_METHOD[name] | {key: 10**10}}
            with pytest.raises(UserError, match=f"methods.M.{key}: .* less than or equal to"):
                load_config(BOOKS | {"methods": methods})


@pytest.mark.parametrize(
    ("method", "message"),
    [
        ({"method": "lightgcn", "layers": 100_000_000}, "layers: .* equal to 100, not 100000000"),
        ({"method": "path", "path": "RB" * 51}, "path: a meta-path has 101 steps"),
        ({"method": "pathrank", "guides": "RB" * 51}, "guides: a meta-path has 101 steps"),
        ({"method": "pathrank", "guides": ["RB"] * 101}, "101 guides"),
    ],
)
def test_hyperparameter_past_its_limit_is_rejected(method, message):
    with pytest.raises(UserError, match=message):
        load_config(BOOKS | {"methods": {"M": method}})


def test_json_schema_of_a_method_without_source_keeps_inherited_descriptions():
    interactive = type("Interactive", (METHODS["ease"],), {"__module__": "__main__"})
    assert "ridge penalty" in interactive.model_json_schema()["properties"]["l2"]["description"]
