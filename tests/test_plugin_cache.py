"""Tests of the reuse of plug-in jobs: `cacheable`, `depends_on` and `--resume`."""

import math
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import hinexp
from hinexp.execution.checkpoints import open_checkpoint
from hinexp.execution.plugin_code import inspect_plugin
from hinexp.methods.popularity import Popularity
from hinexp.support.source_files import find_plugin_sources
from tests.support import BOOKS, read_metrics, run_cli, write_config

pytestmark = pytest.mark.usefixtures("books", "without_figures")

SIGNED = """\
import numpy as np
import hinexp
from lib.helper import HELPER  # a namespace package

OWN = 1
hinexp.depends_on("at_import")
AT_IMPORT = int(open("at_import").read())

class Signed(hinexp.Method):
    cacheable = True

    def scorer(self, state, training):
        hinexp.depends_on("in_job")
        sign = OWN * HELPER * AT_IMPORT * int(open("in_job").read())
        sign *= -1 if "Renamed" in training.network.nodes["book"].names else 1
        return lambda queries: np.tile(sign * training.links.sum(axis=0), (len(queries), 1))

class Inheriting(Signed):
    pass
"""


@pytest.fixture(autouse=True)
def signed_plugin(monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path, str(Path.cwd())])
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr("hinexp.support.dependencies._process_files", {})
    Path("lib").mkdir()
    files = {"mine.py": SIGNED, "lib/helper.py": "HELPER = 1", "at_import": "1", "in_job": "1"}
    for name, text in files.items():
        Path(name).write_text(text)
    yield
    for name in ("mine", "lib", "lib.helper"):
        sys.modules.pop(name, None)


def run_and_count_reused(*options):
    stderr = run_cli("run", "books.yaml", "--no-report", *options).stderr
    return int(re.search(r"Reused (\d+) of", stderr)[1])


def test_cacheable_plugin_is_reused_until_a_source_or_declared_file_changes():
    write_config(methods={"Signed": "mine:Signed"}, metrics=["auc"])
    assert run_and_count_reused() == 0
    (auc,) = read_metrics("results/books")["mean"]
    Path("unrelated.py").touch()
    assert run_and_count_reused() == 1
    books = Path("books.csv").read_text()
    for name, text in {
        "mine.py": SIGNED.replace("OWN = 1", "OWN = -1"),
        "lib/helper.py": "HELPER = -1",
        "at_import": "-1",
        "in_job": "-1",
        "books.csv": re.sub(r"\n([^,]*),[^,]*,", r"\n\1,Renamed,", books, count=1),
    }.items():
        Path(name).write_text(text)
        auc = 1 - auc
        assert run_and_count_reused() == 0, name
        assert read_metrics("results/books")["mean"][0] == pytest.approx(auc), name


def test_plugin_without_its_own_declaration_runs_again_even_with_resume():
    Path("mine.py").write_text(
        f"{SIGNED}\nfrom hinexp.methods.popularity import Popularity\nclass Sub(Popularity): pass"
    )
    methods = {
        "Inheriting": "mine:Inheriting",
        "Subclass of a built-in": "mine:Sub",
        "Wrapped": {"method": "mmr", "base": {"method": "mine:Inheriting"}},
        "Wrapped cacheable": {"method": "mmr", "base": {"method": "mine:Signed"}},
        "Built-in": "popularity",
    }
    write_config(methods=methods, metrics=["auc"])
    assert run_and_count_reused() == 0
    assert run_and_count_reused("--resume") == 2
    assert not list(Path("results/.jobs/checkpoints").iterdir())


class Interruptible:
    """Runs a plug-in on three seeds. `sign` is an input that hinexp cannot see."""

    def __init__(self):
        self.sign, self.interrupted_seed, self.fitted_seeds = 1, None, []
        harness = self

        class Signed(hinexp.Method):
            cacheable = True  # without effect: the class has a closure

            def learn(self, training, seed):
                if seed == harness.interrupted_seed:
                    raise KeyboardInterrupt
                harness.fitted_seeds.append(seed)
                return {"sign": harness.sign}

            def scorer(self, state, training):
                scores = state["sign"] * training.links.sum(axis=0)
                return lambda queries: np.tile(scores, (len(queries), 1))

        self._config = BOOKS | {"methods": {"S": Signed}, "seeds": [0, 1, 2], "metrics": ["auc"]}

    def run(self, interrupted_seed=None, **options):
        self.interrupted_seed, self.fitted_seeds = interrupted_seed, []
        return hinexp.run(self._config, out="results", **options).table.loc["S", "auc"]

    def interrupt(self, seed, **options):
        with pytest.raises(KeyboardInterrupt):
            self.run(seed, **options)


def test_resume_reuses_only_the_jobs_of_the_interrupted_run(monkeypatch):
    monkeypatch.setattr("hinexp.experiment.running._write_results", lambda *_: None)  # no report
    plugin = Interruptible()
    plugin.interrupt(1)
    plugin.interrupt(2, resume=True)
    assert plugin.fitted_seeds == [1]
    auc = plugin.run(resume=True)
    assert plugin.fitted_seeds == [2]

    plugin.sign = -1
    assert plugin.run(resume=True) == pytest.approx(1 - auc) != 0.5

    plugin.interrupt(2)
    plugin.sign = 1
    plugin.interrupt(1)  # without resume, it discards the jobs of the run before
    assert plugin.run(resume=True) == auc
    assert plugin.fitted_seeds == [1, 2]


def test_resume_without_output_directory_is_rejected():
    with pytest.raises(hinexp.UserError, match="resume=True needs `out`"):
        hinexp.run(BOOKS, resume=True)


@pytest.mark.parametrize("resume", [False, True])
def test_checkpoint_of_a_live_run_is_neither_resumed_nor_deleted(resume):
    with open_checkpoint(Path("checkpoints"), "config", resume=False) as live:
        live.acquire()
        (live.directory / "job.npz").touch()
        with open_checkpoint(Path("checkpoints"), "config", resume) as concurrent:
            assert not (concurrent.directory / "job.npz").exists()
        assert (live.directory / "job.npz").exists()


def test_plugin_sources_include_a_module_that_appears_later():
    Path("mine.py").write_text(
        f"{SIGNED}\ndef read():\n    import optional_settings, scipy.sparse, json"
    )
    from mine import Signed

    def find_names():
        return {path.name for path in find_plugin_sources(Signed)}

    assert find_names() == {"mine.py", "helper.py"}
    Path("optional_settings.py").write_text("import indirect")
    Path("indirect.py").touch()
    sys.path_importer_cache.clear()
    assert find_names() == {"mine.py", "helper.py", "optional_settings.py", "indirect.py"}


def test_loaded_class_is_cacheable_only_if_its_files_are_older_than_the_process():
    from mine import Signed

    assert inspect_plugin(Signed, runs_loaded_code=False).is_cacheable
    assert not inspect_plugin(Signed, runs_loaded_code=True).is_cacheable
    code = (
        "from mine import Signed; from hinexp.execution.plugin_code import inspect_plugin;"
        "assert inspect_plugin(Signed, runs_loaded_code=True).is_cacheable"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_job_that_stops_by_a_plugin_metric_is_reused_only_if_that_is_cacheable(monkeypatch):
    monkeypatch.setattr("hinexp.support.source_files._IMPORT_TIME", math.inf)
    Path("mine.py").write_text(
        "import hinexp, lib.helper\n"
        "class Plain(hinexp.Metric):\n    def overall(self, rankings, data): return 1\n"
        "class Cacheable(Plain):\n    cacheable = True\n"
    )
    bpr = {"method": "bpr", "factors": 32, "epochs": 2, "check_every": 1}
    methods = {name: bpr | {"stop_by": f"mine:{name}@5"} for name in ("Plain", "Cacheable")}
    write_config(methods=methods)
    assert [run_and_count_reused("--jobs", 1) for _ in range(2)] == [0, 1]
    Path("lib/helper.py").write_text("HELPER = -1")
    assert run_and_count_reused("--jobs", 1) == 0


def test_list_nested_methods_searches_lists_and_mappings():
    class Ensemble(hinexp.Method):
        members: dict[str, list[hinexp.Method]]

    ensemble = Ensemble(members={"a": [Popularity()]})
    assert ensemble.list_nested_methods() == [ensemble, Popularity()]
