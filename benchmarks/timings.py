"""Every method, on a synthetic network and on one of ten times the size."""

import numpy as np

from benchmarks.common import measure_time, print_table
from benchmarks.generated import QUERY_SAMPLE_SIZE, SIZES, measure_each_size
from hinexp.config.loading import load_config
from hinexp.experiment.data import ExperimentData
from hinexp.methods import METHODS
from hinexp.methods.base import parse_method
from hinexp.splitter.split import make_split
from hinexp.support.errors import UserError
from hinexp.trainer.fitting import Ranker, fit_method

FEW_EPOCHS = {"epochs": 3, "check_every": 3}
HYPERPARAMETERS = {
    "path": {"path": ["bought", "~bought", "bought"]},
    "mmr": {"base": {"method": "rp3beta"}},
    "bpr": FEW_EPOCHS,
    "lightgcn": FEW_EPOCHS,
    "simgcl": FEW_EPOCHS,
}


def measure_methods(config_path):
    """Yield the title and the time of loading, splitting and each method, for `config_path`."""
    seconds, loaded = measure_time(lambda: ExperimentData(load_config(config_path)).loaded, 2)
    yield "read the files", f"{seconds:.3f}"
    experiment = load_config(config_path).experiment
    seconds, split = measure_time(
        lambda: make_split(loaded.network, experiment.task, experiment.split, 0)
    )
    yield "split", f"{seconds:.3f}"
    test = split.test
    queries = np.sort(np.random.default_rng(0).permutation(test.queries)[:QUERY_SAMPLE_SIZE])
    for name in METHODS:
        if name == "scores":
            continue
        hyperparameters = HYPERPARAMETERS.get(name, {})
        method = parse_method({"method": name} | hyperparameters)
        try:
            fit_result = fit_method(method, test.training, 0)
            ranking_result = Ranker(method, fit_result.state, test, 0)(queries)
            fit_seconds = fit_result.seconds + ranking_result.setup_seconds
            cell = f"{fit_seconds:.2f} + {ranking_result.score_seconds:.2f}"
        except UserError:
            cell = "rejected"
        epochs = f", {hyperparameters['epochs']} epochs" if "epochs" in hyperparameters else ""
        yield f"`{name}`{epochs}: fit + score", cell


def main():
    sizes = (f"{node_count:,} nodes, {row_count:,} rows" for node_count, row_count in SIZES)
    print_table(
        measure_each_size(measure_methods),
        [f"Seconds, synthetic data; {QUERY_SAMPLE_SIZE:,} queries scored", *sizes],
    )
