"""Helpers for timing, subprocesses, data and output."""

import os
import re
import subprocess
import sys
import time
from functools import cache
from pathlib import Path

from tabulate import tabulate

from hinexp.evaluator.ranking import get_block_size, get_scratch_bytes, split_into_batches
from hinexp.experiment.data import ExperimentData
from hinexp.reproduction.run_all import load_config_variants
from hinexp.splitter.source import SplitId
from hinexp.support.errors import MissingDataError
from hinexp.support.resources import map_in_threads

HINEXP = [sys.executable, "-m", "hinexp"]
CHECKOUT = Path(__file__).parents[1]


def measure_time(function, repeats=3):
    """Call `function` `repeats` times, and return the minimum seconds and the last result."""
    seconds = []
    for _ in range(repeats):
        start_time = time.perf_counter()
        result = function()
        seconds.append(time.perf_counter() - start_time)
    return min(seconds), result


def get_peak_gigabytes():
    """Return this process's peak memory. `getrusage` would include that of its parent."""
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 2**20


def run_process(*command, python_path=None):
    """Run `command`, and return its standard output.

    `python_path` is a directory to import from first. Python then leaves the working
    directory off its path, so a script in `benchmarks/` is run by its file name.
    """
    environment = {"PYTHONPATH": str(python_path), "PYTHONSAFEPATH": "1"} if python_path else {}
    process = subprocess.run(
        list(map(str, command)), capture_output=True, text=True, env=os.environ | environment
    )
    if process.returncode:
        raise RuntimeError(process.stderr)
    return process.stdout


@cache
def load_test_split(name):
    """Return the first test split of the bundled config `name`, on substitute data if needed."""
    *preferred, last = map(ExperimentData, load_config_variants(name))
    for data in preferred:
        try:
            return data.source.get_split(SplitId(0)).test
        except MissingDataError:
            pass
    return last.source.get_split(SplitId(0)).test


def score_all(scorer, queries, target_count):
    """Score `queries` in parallel batches, as the evaluator does, and return the first batch."""
    batches = map_in_threads(
        scorer, split_into_batches(queries, get_block_size(target_count)), get_scratch_bytes(scorer)
    )
    first_batch = next(batches)
    for _ in batches:
        pass
    return first_batch


def print_table(rows, header):
    """Print `rows` under `header` as a Markdown table."""
    print(
        tabulate(
            rows, header, "pipe", floatfmt=".3g", disable_numparse=isinstance(rows[0][2], str)
        ),
        flush=True,
    )
