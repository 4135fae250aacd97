"""One job on a local Dask cluster, with one and with two workers of one thread each."""

import logging
import pickle
import tempfile
from functools import partial
from pathlib import Path

from distributed import LocalCluster

import hinexp
from benchmarks.common import measure_time, print_table
from benchmarks.generated import create_shop
from hinexp.config.loading import load_config
from hinexp.experiment.data import ExperimentData

NODE_COUNT = 40_000


def main():
    rows, tables = [], []
    loopback = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_port": 0}
    with tempfile.TemporaryDirectory() as directory:
        config_path = create_shop(Path(directory), NODE_COUNT)
        source = ExperimentData(load_config(config_path)).source
        for worker_count in (1, 2):
            with LocalCluster(
                n_workers=worker_count, threads_per_worker=1, silence_logs=logging.ERROR, **loopback
            ) as cluster:
                run = partial(
                    hinexp.run, config_path, only=["ppr"], scheduler=cluster.scheduler_address
                )
                run(changes=["sample_queries=1000"])  # the workers load their code
                seconds, results = measure_time(run, 1)
            tables.append(results.table)
            rows.append([worker_count, seconds])
        seconds, results = measure_time(partial(hinexp.run, config_path, only=["ppr"]), 1)
    assert all(table.equals(results.table) for table in tables)
    rows.append(["No cluster, all cores", seconds])
    print_table(
        [[str(name), f"{seconds:.1f}", f"{rows[0][1] / seconds:.2f}×"] for name, seconds in rows],
        [f"Workers; `ppr` on {NODE_COUNT:,} synthetic nodes", "Whole run (s)", "Speed-up"],
    )
    megabytes = len(pickle.dumps(source)) / 1e6
    print(
        f"\nThe metric values are identical. Each worker receives a network of {megabytes:.1f} MB."
    )
