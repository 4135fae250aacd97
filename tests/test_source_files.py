"""Tests of telling a plug-in's own source files from installed libraries."""

import importlib
import sys

import pytest

from hinexp.execution.plugin_code import inspect_plugin
from hinexp.experiment.snapshot.sources import collect_sources
from hinexp.support.source_files import find_plugin_sources

FILES = {
    "own_plugin.py": "import target_package, target_module, editable_package\nclass Plugin: ...\n",
    "target_package/__init__.py": "",
    "target_module.py": "",
    "target-1.5.dist-info/METADATA": "Name: target\nVersion: 1.5\n",
    "target-1.5.dist-info/RECORD": "target_package/__init__.py,,\ntarget_module.py,,\n",
    "editable_package/__init__.py": "",
    "editable-2.0.dist-info/METADATA": "Name: editable\nVersion: 2.0\n",
    "editable-2.0.dist-info/RECORD": "__editable__.editable-2.0.pth,,\n",
    "editable-2.0.dist-info/top_level.txt": "editable_package\n",
}
OWN_FILES = {"own_plugin.py", "editable_package/__init__.py"}


@pytest.fixture
def plugin_class(tmp_path, monkeypatch):
    """A class whose module lies in a directory that `pip install --target` has filled."""
    for name, text in FILES.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.syspath_prepend(tmp_path)
    yield importlib.import_module("own_plugin").Plugin
    for name in ("own_plugin", "target_package", "target_module", "editable_package"):
        del sys.modules[name]


def test_collect_sources_pins_distribution_outside_site_packages(plugin_class):
    files, versions = collect_sources([plugin_class.__module__])
    assert set(files) == OWN_FILES
    assert versions == {"target": "1.5"}


def test_find_plugin_sources_skips_distribution_outside_site_packages(plugin_class, tmp_path):
    files = {path for path in find_plugin_sources(plugin_class) if path.suffix == ".py"}
    assert files == {tmp_path / name for name in OWN_FILES}


def test_fingerprint_changes_on_upgrade_outside_site_packages(plugin_class, tmp_path):
    fingerprint = inspect_plugin(plugin_class, runs_loaded_code=False).fingerprint
    (tmp_path / "target-1.5.dist-info").rename(tmp_path / "target-1.6.dist-info")
    assert inspect_plugin(plugin_class, runs_loaded_code=False).fingerprint != fingerprint
