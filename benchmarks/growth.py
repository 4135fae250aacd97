"""Time and memory as a synthetic network grows. Each size runs in a separate process."""

import json
import sys
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.common import (
    HINEXP,
    get_peak_gigabytes,
    measure_time,
    print_table,
    run_process,
    score_all,
)
from benchmarks.generated import create_shop, write_shop
from hinexp.config.loading import load_config
from hinexp.experiment.data import ExperimentData
from hinexp.methods.div_heterec import DivHeteRec
from hinexp.methods.ppr import Ppr
from hinexp.methods.uni_heterec import UniHeteRec
from hinexp.splitter.source import SplitId

SIZES = [(49_000, 450_000), (490_000, 4_500_000), (1_000_000, 20_000_000)]
"""California's size, ten times that, and a million nodes."""
QUERY_COUNT = 128
ILD_NODE_COUNTS = (10_000, 20_000, 40_000, 80_000)


def measure_network(config_path):
    """Return the link count, the times and the peak GB for the config at `config_path`."""
    data = ExperimentData(load_config(config_path))
    load_seconds, loaded = measure_time(lambda: data.loaded, 1)
    split_seconds, test = measure_time(lambda: data.source.get_split(SplitId(0)).test, 1)
    link_count = sum(map(loaded.network.count_links, loaded.network.relations))
    milliseconds_per_query = []
    for method in (Ppr(), UniHeteRec(), DivHeteRec(steps=0)):
        scorer = method.scorer(method.learn(test.training, 0), test.training)
        scorer(test.queries[:1])
        score = partial(score_all, scorer, test.queries[:QUERY_COUNT], test.links.shape[1])
        seconds, _ = measure_time(score, 1)
        milliseconds_per_query.append(1e3 * seconds / QUERY_COUNT)
        del scorer, score
    return link_count, [load_seconds, split_seconds, *milliseconds_per_query], get_peak_gigabytes()


def measure_ild(node_count):
    """Return the seconds of whole runs with `ild@10` and with `ndcg@10` on `node_count` nodes."""
    with tempfile.TemporaryDirectory() as directory:
        config_path = create_shop(Path(directory), node_count)
        command = [*HINEXP, "run", config_path, "--only", "popularity", "--fresh", "--no-report"]
        run = partial(run_process, *command, "--out", Path(directory) / "results", "--set")
        return [measure_time(partial(run, f"metrics=[{name}@10]"))[0] for name in ("ild", "ndcg")]


def main():
    rows = []
    for node_count, link_count in SIZES:
        with tempfile.TemporaryDirectory() as directory:
            run_process(sys.executable, "-m", __name__, directory, node_count, link_count)
            output = run_process(sys.executable, "-m", __name__, Path(directory) / "shop.yaml")
        link_count, times, peak_memory = json.loads(output)
        rows.append(
            [
                f"{node_count:,}",
                f"{link_count:,}",
                *(f"{time:.3g} ({time / link_count * 1e6:.2g})" for time in times),
                f"{peak_memory:.1f}",
            ]
        )
    header = ["Nodes (synthetic)", "Links", "Load (s)", "Split (s)"]
    print_table(
        rows,
        [
            *header,
            *(f"`{name}` (ms)" for name in ("ppr", "uni_heterec", "div_heterec")),
            "Peak (GB)",
        ],
    )
    print("\nThe walks' times are per query. In brackets: per million links.\n")
    print_table(
        [[node_count, *measure_ild(node_count)] for node_count in ILD_NODE_COUNTS],
        ["Nodes (synthetic)", "Popularity with `ild@10` (s)", "With `ndcg@10` (s)"],
    )


if __name__ == "__main__":
    if sys.argv[2:]:
        write_shop(Path(sys.argv[1]), *map(int, sys.argv[2:]))
    else:
        print(json.dumps(measure_network(sys.argv[1])))
