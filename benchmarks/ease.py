"""EASE against LensKit: one fit, and a grid search over seven regularization strengths.

LensKit needs an older pandas, so it is installed in the environment's `lenskit` directory.
"""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np
import yaml
from scipy.sparse import save_npz

from benchmarks.common import (
    CHECKOUT,
    HINEXP,
    load_test_split,
    measure_time,
    print_table,
    run_process,
)

LENSKIT = Path(sys.prefix) / "lenskit"
BENCHMARK = "ihgcl_yelp"
L2_VALUES = [10, 30, 100, 300, 1000, 3000, 10000]


def measure_fit(library, python_path, directory):
    """Fit with `library` in a subprocess. Return the seconds, the peak memory and some scores."""
    script, scores_file = CHECKOUT / "benchmarks/ease_fit.py", directory / "scores.npy"
    output = run_process(
        sys.executable,
        script,
        library,
        directory / "links.npz",
        300,
        scores_file,
        python_path=python_path,
    )
    return json.loads(output.splitlines()[-1]) | {"scores": np.load(scores_file)}


def compare_fits(directory):
    """Print one fit of each library, and return the seconds of LensKit's."""
    links = load_test_split(BENCHMARK).training.links
    save_npz(directory / "links.npz", links)
    measure_fit("hinexp", CHECKOUT, directory)  # compiles the kernels for float32
    fits = {
        "hinexp": measure_fit("hinexp", CHECKOUT, directory),
        "LensKit": measure_fit("lenskit", LENSKIT, directory),
    }
    hinexp_fit, rows = fits["hinexp"], []
    is_unlinked = links[: len(hinexp_fit["scores"])].toarray() == 0
    for name, library_fit in fits.items():
        difference = np.abs(library_fit["scores"] - hinexp_fit["scores"])[is_unlinked].max()
        difference /= hinexp_fit["scores"][is_unlinked].max()
        assert difference < 1e-4, f"the scores of {name} differ by {difference:.1e}"
        ratio = library_fit["seconds"] / hinexp_fit["seconds"]
        rows.append([name, library_fit["seconds"], ratio, library_fit["gigabytes"], difference])
    print_table(
        rows, [f"One fit on {BENCHMARK}", "Seconds", "× hinexp", "Peak GB", "Score difference"]
    )
    return fits["LensKit"]["seconds"]


def measure_search(directory):
    """Return the seconds of a whole process that tunes `l2`, fits the best value and ranks."""
    config_path = directory / "search.yaml"
    methods = {"Search": {"method": "ease", "search": {"l2": L2_VALUES}}}
    config_path.write_text(yaml.safe_dump({"extends": BENCHMARK, "methods": methods}))
    options = ["--only", "Search", "--set", "seeds=[0]", "--fresh", "--no-report"]
    command = [*HINEXP, "run", config_path, *options, "--out", directory / "results"]
    return measure_time(lambda: run_process(*command, python_path=CHECKOUT), 1)[0]


def main():
    if not LENSKIT.is_dir():
        sys.exit(f"LensKit is not in {LENSKIT}. `make bench` installs it.")
    with tempfile.TemporaryDirectory() as directory:
        lenskit_seconds = len(L2_VALUES) * compare_fits(Path(directory))
        seconds = measure_search(Path(directory))
    print()
    print_table(
        [[BENCHMARK, seconds, lenskit_seconds, lenskit_seconds / seconds]],
        ["Seven values of l2", "hinexp, whole process (s)", "LensKit, one fit × 7 (s)", "× hinexp"],
    )
