"""Tests that each stage is logged with its time."""

import logging
import re

import pytest

import hinexp
from tests.support import BOOKS, run_cli, write_config

pytestmark = pytest.mark.usefixtures("books")


def get_stages(output):
    return re.findall(r"^ *\d+\.\d\d s  (.+)$", output, re.MULTILINE)


def test_verbose_run_prints_each_stage_once_in_order():
    assert get_stages(run_cli("run", write_config(), "--no-report", "-v").stderr) == [
        "read the config",
        "find and hash the input files",
        "load the network",
        "split and describe the data",
        "check for leaks",
        "snapshot the config and the plug-in sources",
        "fit Popularity (seed 0, test)",
        "rank Popularity (seed 0, test)",
        "fit PageRank (seed 0, test)",
        "rank PageRank (seed 0, test)",
        "run all jobs",
        "compute the metrics and significance tests",
        "write the results",
    ]


def test_verbose_option_lasts_for_one_command():
    assert get_stages(run_cli("-v", "fit", write_config(), "Popularity", "--out", "m.model").stderr)
    assert not get_stages(run_cli("recommend", "m.model", "--all").stderr)
    assert get_stages(run_cli("recommend", "m.model", "--all", "-v").stderr) == [
        "load the model",
        "recommend",
    ]


def test_python_api_logs_through_the_hinexp_logger(caplog):
    with caplog.at_level(logging.INFO, "hinexp"):
        hinexp.run(BOOKS)
    assert "load the network" in get_stages("\n".join(caplog.messages))
