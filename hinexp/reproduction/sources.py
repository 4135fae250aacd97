"""Loads the package's two data files, whose comments describe their keys."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

from hinexp.report.tables import format_caveats
from hinexp.results.results import Results
from hinexp.settings.yaml_text import parse_yaml

Claim = Mapping[str, Any]
"""An entry of `claims` in plan.yaml."""
PublishedTable = Mapping[str, Any]
"""An entry of `tables` in published.yaml."""
Runs = Mapping[str, Results]
"""The results of each experiment that has any, by its name."""


@cache
def _load_yaml(file_name: str) -> dict[str, Any]:
    return dict(parse_yaml(Path(__file__).with_name(file_name).read_bytes()))


def get_plan() -> dict[str, Any]:
    """Return the contents of plan.yaml: the experiments and the claims."""
    return _load_yaml("plan.yaml")


def load_published_values() -> dict[str, Any]:
    """Return the contents of published.yaml: the papers' tables and errata."""
    return _load_yaml("published.yaml")


def group_tables_by_task() -> dict[str, list[PublishedTable]]:
    """Return the tables of Nandanwar et al. by task. Those of one task share `other_crawls`."""
    tables: dict[str, list[PublishedTable]] = {}
    for table in load_published_values()["tables"]:
        if "task" in table:
            tables.setdefault(table["task"], []).append(table)
    return tables


def is_original(results: Results) -> bool:
    """Return whether `results` come from unchanged real data, as a verdict requires."""
    return not (results.manifest["caveats"] or results.manifest["changes"])


def format_run_title(name: str, results: Results) -> str:
    """Return the title of the experiment `name`, with the caveats of its `results`."""
    return str(get_plan()["titles"].get(name, name)) + format_caveats(results.manifest)
