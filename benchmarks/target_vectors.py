"""HeteBlend on a synthetic network whose 100,000 targets have 384-dimensional vectors.

The targets are split for cold start, so only their vectors can rank them. It runs in a separate
process, to isolate its peak memory.
"""

import resource
import sys
import time

import numpy as np
import pandas as pd

import hinexp
from benchmarks.common import run_process

DIMENSION, TOPIC_COUNT, USER_COUNT, LINKS_PER_USER = 384, 500, 50_000, 20


def build_shop(item_count):
    """Build items whose vectors are their topic's plus noise. 80% of links stay within a topic."""
    rng = np.random.default_rng(0)
    vectors = 2 * rng.standard_normal((item_count, DIMENSION), np.float32)
    topic_vectors = rng.standard_normal((TOPIC_COUNT, DIMENSION), np.float32)
    vectors += topic_vectors[np.arange(item_count) % TOPIC_COUNT]
    users = np.arange(USER_COUNT).repeat(LINKS_PER_USER)
    random_topics = rng.integers(TOPIC_COUNT, size=len(users))
    topics = np.where(rng.random(len(users)) < 0.8, users % TOPIC_COUNT, random_topics)
    ranks = (item_count // TOPIC_COUNT * rng.random(len(users)) ** 2).astype(int)
    links = pd.DataFrame({"user": users, "item": TOPIC_COUNT * ranks + topics})
    items = {
        "data": pd.DataFrame({"item": np.arange(item_count), "embedding": list(vectors)}),
        "columns": {"id": "item"},
        "features": {"vector": "embedding"},
    }
    bought = {"from": "user", "to": "item", "data": links}
    return hinexp.build_network({"bought": bought}, {"item": items})


def measure_heteblend(item_count):
    loaded = build_shop(item_count)
    link_count = loaded.network.count_links("bought")
    print(f"Synthetic: {item_count:,} targets of {DIMENSION} dimensions, {link_count:,} links\n")
    config = {
        "task": "bought",
        "split": {"cold": "targets"},
        "methods": {"HeteBlend": "heteblend"},
        "metrics": ["auc"],
        "sample_queries": 1000,
    }
    start_time, start_cpu_time = time.perf_counter(), time.process_time()
    auc = hinexp.run(config, loaded).table.auc.item()
    seconds, cpu_seconds = time.perf_counter() - start_time, time.process_time() - start_cpu_time
    print(f"- Fitting, and ranking 1,000 queries: {seconds:.3g} s ({cpu_seconds:.3g} s of CPU)")
    print(f"- AUC on cold-start targets: {auc:.3f}")
    print(f"- Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.2f} GB")


def main():
    print(run_process(sys.executable, "-m", __name__, 100_000))


if __name__ == "__main__":
    measure_heteblend(int(sys.argv[1]))
