"""Time and memory of loading and splitting a synthetic event log, each in a separate process."""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.common import get_peak_gigabytes, measure_time, print_table, run_process
from hinexp.config.loading import load_config
from hinexp.experiment.data import ExperimentData
from hinexp.splitter.source import SplitId

EVENT_COUNTS = (1_000_000, 10_000_000)
NEXT_ITEM = {"by": "time", "leave_out": 1, "after_search": "history"}
TIMED = {"columns": {"from": "user", "to": "item", "time": "time"}}
CASES = {
    "Distinct pairs with times": (TIMED, False, {"by": "time", "per": "global"}),
    "`ordered`, next item": ({"ordered": True}, False, NEXT_ITEM),
    "Times, `allow_repeats`, next item": (TIMED, True, NEXT_ITEM),
    "Times, `ordered`, `allow_repeats`, next item": (TIMED | {"ordered": True}, True, NEXT_ITEM),
}
"""By title: the relation's keys, `allow_repeats`, and the split."""


def write_events(directory, event_count):
    """Write `event_count` timed events into `directory`. About a quarter repeat a pair."""
    rng = np.random.default_rng(0)
    users = rng.integers(event_count // 20, size=event_count)
    item_count = event_count // 100
    popular_items = (item_count * rng.random(event_count) ** 3).astype(int)
    own_items = (7919 * users + rng.integers(3, size=event_count)) % item_count
    items = np.where(rng.random(event_count) < 0.4, own_items, popular_items)
    times = 1_700_000_000 + np.sort(rng.integers(30_000_000, size=event_count))
    events = pd.DataFrame({"user": users, "item": items, "time": times})
    events.to_csv(Path(directory) / "events.csv", index=False)


def measure_case(directory, title):
    """Return the seconds and the peak GB after loading, and after splitting, for `title`."""
    keys, allow_repeats, split = CASES[title]
    relation = {"from": "user", "to": "item", "file": "events.csv", **keys}
    config = {
        "dataset": {"dir": directory},
        "schema": {"nodes": {"user": "U", "item": "I"}, "relations": {"bought": relation}},
        "task": {"relation": "bought", "allow_repeats": allow_repeats},
        "split": split,
    }
    data = ExperimentData(load_config(config))
    loading = measure_time(lambda: data.source, 1)[0], get_peak_gigabytes()
    splitting = measure_time(lambda: data.source.get_split(SplitId(0)), 1)[0], get_peak_gigabytes()
    return [*loading, *splitting]


def main():
    rows = []
    for event_count in EVENT_COUNTS:
        with tempfile.TemporaryDirectory() as directory:
            write_events(directory, event_count)
            for title in CASES:
                output = run_process(sys.executable, "-m", __name__, directory, title)
                rows.append([title, f"{event_count:,}", *json.loads(output)])
    print_table(
        rows, ["Synthetic log", "Events", "Load (s)", "Peak (GB)", "Split (s)", "Peak (GB)"]
    )


if __name__ == "__main__":
    print(json.dumps(measure_case(*sys.argv[1:])))
