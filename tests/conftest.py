import os
import shutil
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.miniatures import write_miniatures
from tests.support import ROOT

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=40, database=None,
    suppress_health_check=list(HealthCheck),
)  # fmt: skip
settings.load_profile("seeded")

REAL_DATA = Path(os.environ.get("HINEXP_DATA") or ROOT / "data").resolve()


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """Each test works in an empty directory, and never downloads unless it says so."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("HINEXP_DATA", raising=False)
    monkeypatch.setenv("HINEXP_OFFLINE", "1")


@pytest.fixture
def books(tmp_path):
    """The example tables in the working directory."""
    shutil.copytree(ROOT / "data" / "example", tmp_path, dirs_exist_ok=True)


@pytest.fixture
def without_figures(monkeypatch):
    """Reports of this process have no figures, each of which takes a third of a second."""
    monkeypatch.setattr("hinexp.report.figures.render_figures", lambda results, names: iter(()))


@pytest.fixture(scope="session")
def miniatures(tmp_path_factory):
    return write_miniatures(tmp_path_factory.mktemp("data"))


@pytest.fixture
def real_data():
    def require_dataset(name):
        if not (REAL_DATA / name).is_dir():
            pytest.skip(f"the data set {name} is absent")
        return REAL_DATA

    return require_dataset
