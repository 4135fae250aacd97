"""Plug-in methods and metrics: their API, caching and failure handling."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import hinexp
from hinexp.execution import progress, versions
from hinexp.methods.ease import Ease
from hinexp.methods.heteblend import HeteBlend
from hinexp.splitter.source import SplitId
from tests.support import BOOKS, HINEXP, load_experiment, read_metrics, run_cli, write_config

pytestmark = pytest.mark.usefixtures("books", "without_figures")
NO_REPORT = "--no-report"


@pytest.fixture(autouse=True)
def unload_plugins(monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield
    sys.modules.pop("mine", None)


class Popular(hinexp.Method):
    power: float | None = 1

    def scorer(self, state, training):
        degrees = (training.links.sum(axis=0) + 1) ** (-1 if self.power is None else self.power)
        return lambda queries: np.tile(degrees, (len(queries), 1))


FAULTY_SOURCE = """\
import ctypes, sys
import numpy as np
import hinexp

class Faulty(hinexp.Method):
    fault: str

    def learn(self, training, seed):
        if self.fault == "crash":
            ctypes.string_at(0)
        if self.fault == "exit":
            sys.exit(0)
        if self.fault == "state":
            return {"model": object()}
        return {"chosen": 3, "seed": 77, "nan": float("nan"), "arrays": [np.zeros(2)]}

    def scorer(self, state, training):
        return lambda queries: np.tile(training.links.sum(axis=0), (len(queries), 1))
"""


def test_plugin_failure_affects_only_its_method_or_trial():
    Path("mine.py").write_text(FAULTY_SOURCE)
    methods = {
        name: {"method": "mine:Faulty", "fault": name} for name in ("crash", "exit", "state")
    }
    methods["searched"] = {"method": "mine:Faulty", "search": {"fault": ["exit", "none"]}}
    result = run_cli("run", write_config(methods=methods | BOOKS["methods"]), NO_REPORT, status=1)
    assert "crash failed: its process died of SIGSEGV" in result.stderr
    assert "exit failed: SystemExit" in result.stderr
    assert "state failed: the state cannot be saved" in result.stderr
    assert "the search continued without fault=exit" in result.stdout
    assert set(read_metrics("results/books")["method"]) == {"searched", *BOOKS["methods"]}
    (fit,) = hinexp.Results.load("results/books").manifest["rows"]["searched"]["runs"]
    assert (fit["seed"], fit["chosen"]) == (0, {"fault": "none"})
    assert fit["learned"] == {"chosen": 3, "seed": 77, "nan": None}


def test_saved_plugin_preserves_none_hyperparameter():
    hinexp.fit(BOOKS | {"methods": {"P": Popular(power=None)}}, "P").save("model")
    assert hinexp.load_model("model", allow_plugin=True).method.power is None


def test_plugin_mutation_of_training_data_does_not_affect_other_methods():
    class Mutating(hinexp.Method):
        def scorer(self, state, training):
            training.links.data[::2] = 0
            training.network.relations["rated"].links.indices[:] = 0
            return lambda queries: training.links[queries].toarray()

    table = hinexp.run(BOOKS | {"methods": {"M": Mutating, "Popularity": "popularity"}}).table
    assert table.loc["Popularity"].equals(hinexp.run(BOOKS).table.loc["Popularity"])


def test_stop_early_returns_best_state_and_reports_progress(monkeypatch, capsys):
    evaluated_powers = []

    class Stopping(hinexp.Method):
        def learn(self, training, seed):
            return self.stop_early(self.states(training), training.holdout(seed), patience=2)

        def states(self, training):
            power = np.zeros(1)
            for power[0] in training.progress([-1, 0, 1, -1, -1, 1, 1, 1]):
                evaluated_powers.append(power[0])
                yield {"power": power}

        def scorer(self, state, training):
            return Popular(power=state["power"][0]).scorer(state, training)

    monkeypatch.setattr(progress, "SECONDS_BETWEEN_LINES", 0)
    model = hinexp.fit(BOOKS | {"methods": {"S": Stopping}}, "S")
    assert (evaluated_powers, model.state["power"], model.state["best_step"]) == (
        [-1, 0, 1, -1, -1],
        1,
        3,
    )
    assert "25% of 1 jobs (S, seed 0)" in capsys.readouterr().err


def test_stop_early_records_validation_curve_in_manifest():
    class Stopping(hinexp.Method):
        def learn(self, training, seed):
            states = [{"power": power} for power in (-1, 1, -1, 1)]
            return self.stop_early(states, training.holdout(seed), patience=1, metric="auc")

        def scorer(self, state, training):
            return Popular(power=state["power"]).scorer(state, training)

    (fit,) = hinexp.run(BOOKS | {"methods": {"S": Stopping}}).manifest["rows"]["S"]["runs"]
    curve = fit["learned"]["validation_curve"]
    low, high, repeated = curve["values"]
    assert curve["metric"] == "auc" and low == repeated == pytest.approx(1 - high) and low < high


def test_embedding_method_records_validation_curve():
    methods = {"B": {"method": "bpr", "factors": 2, "epochs": 3, "check_every": 1}}
    (fit,) = hinexp.run(BOOKS | {"methods": methods}).manifest["rows"]["B"]["runs"]
    values = fit["learned"]["validation_curve"]["values"]
    assert len(values) == 3 and np.argmax(values) + 1 == fit["learned"]["epochs"]


def test_training_random_depends_on_seed_and_name():
    class Sampling(Popular):
        def learn(self, training, seed):
            return {"draws": [training.random(name).random() for name in ("a", "a", "b")]}

    rows = hinexp.run(BOOKS | {"methods": {"D": Sampling}, "seeds": [0, 1]}).manifest["rows"]
    first, second = (fit["learned"]["draws"] for fit in rows["D"]["runs"])
    assert first[0] == first[1] and len({*first, *second}) == 4


def test_holdout_measure_matches_search_validation_value():
    config = BOOKS | {"methods": {"E": {"method": "ease", "search": {"l2": [3, 30, 300]}}}}
    (fit,) = hinexp.run(config).manifest["rows"]["E"]["runs"]
    validation = load_experiment(config).source.get_split(SplitId(0)).validation
    measured = validation.measure(Ease(l2=3).scorer({}, validation.training))
    assert measured == pytest.approx(fit["validation"][0]["ndcg@10"])


METRIC_SOURCE = """\
import hinexp

class Misses(hinexp.Metric):
    higher_is_better = False

    def per_query(self, rankings, data):
        held = data.held_out_links[rankings.queries].toarray()
        return [self.k - row[top[: self.k]].sum() for row, top in zip(held, rankings.top)]
"""


def test_plugin_metric_reuses_jobs_and_results_load_without_its_module():
    config = write_config(methods={"E": {"method": "ease", "search": {"l2": [1e-3, 30]}}})
    run_cli("run", config, NO_REPORT)
    Path("mine.py").write_text(METRIC_SOURCE)
    changes = "--set", "metrics=[mine:Misses@5, precision@5]", "--set", "select_by=mine:Misses@5"
    result = run_cli("run", config, *changes, NO_REPORT)
    assert "Reused 3 of 3 jobs" in result.stderr and "Misses@5" in result.stdout
    Path("mine.py").unlink()
    (directory,) = Path("results").glob("books+*")
    process = subprocess.run(
        [*HINEXP, "table", directory], capture_output=True, text=True, check=True
    )
    assert "Misses@5" in process.stdout
    misses, precision = hinexp.Results.load(directory).table.loc["E"]
    assert misses == pytest.approx(5 - 5 * precision)


@pytest.mark.parametrize(
    ("file", "retrains"),
    [
        ("evaluator/metrics/accuracy.py", False),
        ("evaluator/metrics/__init__.py", False),
        ("methods/__init__.py", False),
        ("methods/nmf.py", False),
        ("methods/ease.py", True),
        ("methods/shared/ridge_kernels.py", True),
        ("methods/base.py", True),
        ("splitter/leaks.py", True),
        ("walks/kernels.py", True),
    ],
)
def test_job_key_covers_only_code_that_job_runs(file, retrains, monkeypatch):
    original_hash, read_bytes = versions.hash_method_code(Ease()), Path.read_bytes
    edited = versions.PACKAGE / file
    assert edited.is_file()
    monkeypatch.setattr(Path, "read_bytes", lambda path: read_bytes(path) + b"#" * (path == edited))
    monkeypatch.setattr(versions, "_hash_method_files", versions._hash_method_files.__wrapped__)
    assert (versions.hash_method_code(Ease()) != original_hash) == retrains


def test_job_key_of_heteblend_covers_every_file_of_its_package(monkeypatch):
    monkeypatch.setattr(versions, "hash_files", set)
    monkeypatch.setattr(versions, "_hash_method_files", versions._hash_method_files.__wrapped__)
    package_files = set((versions.PACKAGE / "methods" / "blend").rglob("*.py"))
    assert package_files and package_files <= versions.hash_method_code(HeteBlend())


class Wrapping(hinexp.Method):
    base: hinexp.Method

    def scorer(self, state, training):
        return self.base.scorer(state, training)


def test_job_key_distinguishes_nested_methods_and_same_name_classes():
    same_name_classes = [
        type("Named", (Popular,), {"__annotations__": {"power": float}, "power": power})
        for power in (1, -1)
    ]
    for first, second in (
        same_name_classes,
        [Wrapping(base=Popular(power=power)) for power in (1, -1)],
    ):
        auc = hinexp.run(BOOKS | {"methods": {"A": first, "B": second}}).table["auc"]
        assert auc["A"] == pytest.approx(1 - auc["B"]) != 0.5


SIGNED_SOURCE = """\
import collections
import numpy as np
import pyarrow.parquet
import hinexp

class Signed(hinexp.Method):
    name: str = "sign"
    cacheable = True

    def learn(self, training, seed):
        return {"counts": collections.defaultdict(lambda: 0)}

    def scorer(self, state, training):
        hinexp.depends_on("inputs")
        sign = SIGN * pyarrow.parquet.read_table(f"inputs/{self.name}.parquet")["sign"][0].as_py()
        return lambda queries: np.tile(sign * training.links.sum(axis=0), (len(queries), 1))
"""


def test_plugin_import_is_per_config_and_tracks_declared_directory():
    def compute_auc(directory):
        return hinexp.run(f"{directory}/books.yaml", out="results").table.loc["S", "auc"]

    Path("inputs").mkdir()
    pd.DataFrame({"sign": [1]}).to_parquet("inputs/sign.parquet")
    for directory, sign in (("a", 1), ("b", -1)):
        Path(directory).mkdir()
        Path(directory, "mine.py").write_text(f"{SIGNED_SOURCE}\nSIGN = {sign}\n")
        write_config(f"{directory}/books", methods={"S": "mine:Signed"}, dataset={"dir": ".."})
    first = compute_auc("a")
    assert compute_auc("b") == pytest.approx(1 - first)
    pd.DataFrame({"sign": [-1]}).to_parquet("inputs/sign.parquet")
    assert compute_auc("b") == pytest.approx(first)


def test_metric_exception_message_names_metric():
    class Broken(hinexp.Metric):
        def per_query(self, rankings, data):
            return 1 / 0

    with pytest.raises(hinexp.UserError, match=r"Broken@3 failed: ZeroDivisionError"):
        hinexp.run(BOOKS | {"metrics": [Broken(k=3)]})


def test_stop_early_returns_best_state_before_divergence(books):
    class Scaled(hinexp.Method):
        def scorer(self, state, training):
            degrees = state["scale"] * training.links.sum(axis=0)
            return lambda queries: np.tile(degrees, (len(queries), 1))

    training = load_experiment().source.get_training(SplitId(0), "test")
    states = [{"scale": -1.0}, {"scale": 1.0}, {"scale": np.nan}]
    best = Scaled().stop_early(states, training.holdout(0))
    assert best["best_step"] == 2 and "step 3" in best["notes"][0]
    with pytest.raises(hinexp.UserError, match="NaN"):
        Scaled().stop_early(states[2:], training.holdout(0))
    with pytest.raises(hinexp.UserError, match="holdout"):
        Scaled().stop_early(states, training)
