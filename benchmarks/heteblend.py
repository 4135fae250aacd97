"""The time and memory of HeteBlend on the ten public benchmarks, one seed each.

Each measurement is a whole `hinexp run` without the report.
"""

import sys
import tempfile
from typing import NamedTuple

from benchmarks.common import CHECKOUT, HINEXP, load_test_split, print_table, run_process
from hinexp.support.errors import MissingDataError

BENCHMARKS = [
    "lightkg_lastfm",
    "boxgnn_movielens",
    "boxgnn_lastfm",
    "youshu",
    "ihgcl_amazon",
    "ihgcl_lastfm",
    "ihgcl_yelp",
    "citeulike_a",
    "ihgcl_douban_book",
    "kgat_amazon_book",
]

MEASUREMENT_SCRIPT = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 2**20)
"""
"""A small parent for the measured process, whose peak memory starts from its parent's."""


class ResourceUsage(NamedTuple):
    wall_seconds: float
    cpu_seconds: float
    peak_gigabytes: float


def measure_run(config_name):
    """Run HeteBlend on the bundled config `config_name`, and return its resource usage."""
    # Raises MissingDataError here, and keeps any download out of the timing.
    load_test_split(config_name)
    with tempfile.TemporaryDirectory() as output_directory:
        options = ["--only", "HeteBlend", "--set", "seeds=[0]", "--no-report"]
        command = [*HINEXP, "run", config_name, *options, "--out", output_directory]
        output = run_process(
            sys.executable, "-c", MEASUREMENT_SCRIPT, *command, python_path=CHECKOUT
        )
    return ResourceUsage(*map(float, output.split()))


def main():
    try:
        measure_run(BENCHMARKS[0])  # compiles the kernels
        usages = {name: measure_run(name) for name in BENCHMARKS}
    except MissingDataError as error:
        print(f"Skipped: {error}")
        return
    wall_seconds, cpu_seconds, peak_gigabytes = zip(*usages.values(), strict=True)
    usages["All ten"] = ResourceUsage(sum(wall_seconds), sum(cpu_seconds), max(peak_gigabytes))
    print_table(
        [[name, *usage] for name, usage in usages.items()], ["Benchmark", "s", "CPU s", "GB"]
    )
