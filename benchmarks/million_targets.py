"""HeteBlend on a synthetic network with a million targets and 20 million links.

One tag is a hub that every item has, and one user has bought a tenth of the items. It runs in a
separate process, to isolate its peak memory.
"""

import resource
import sys
import time

import numpy as np
import pandas as pd

import hinexp
from benchmarks.common import run_process

COMMUNITY_COUNT = 500


def build_shop(item_count):
    """Build `item_count` items, as many users, and 20 links per item, 80% within a community."""
    rng = np.random.default_rng(0)
    all_nodes = np.arange(item_count)

    def sample_neighbors(nodes, count):
        """Sample one of `count` neighbors for each of `nodes`, with heavy-tailed degrees."""
        ranks = (count // COMMUNITY_COUNT * rng.random(len(nodes)) ** 3).astype(int)
        random_communities = rng.integers(COMMUNITY_COUNT, size=len(nodes))
        communities = (
            np.where(rng.random(len(nodes)) < 0.8, nodes, random_communities) % COMMUNITY_COUNT
        )
        return COMMUNITY_COUNT * ranks + communities

    def build_relation(source, target, *parts):
        ends = [np.concatenate(end).astype(np.int32) for end in zip(*parts, strict=True)]
        table = pd.DataFrame(dict(zip(("from", "to"), ends, strict=True)))
        return {"from": source, "to": target, "data": table, "columns": {end: end for end in table}}

    buyers = (item_count * rng.random(int(15.3 * item_count)) ** 2).astype(int)
    followers = rng.integers(item_count, size=2 * item_count)
    hub_links = all_nodes, np.zeros(item_count)
    heavy_user_links = np.zeros(item_count // 10), all_nodes[::10]
    relations = {
        "bought": build_relation(
            "user", "item", (buyers, sample_neighbors(buyers, item_count)), heavy_user_links
        ),
        "follows": build_relation(
            "user", "user", (followers, sample_neighbors(followers, item_count))
        ),
        "brand": build_relation(
            "item", "brand", (all_nodes, sample_neighbors(all_nodes, item_count // 50))
        ),
        "tag": build_relation(
            "item", "tag", (all_nodes, 1 + sample_neighbors(all_nodes, 2000)), hub_links
        ),
    }
    relations["follows"]["directed"] = True
    return hinexp.build_network(relations)


def measure_heteblend(item_count):
    loaded = build_shop(item_count)
    network = loaded.network
    link_count = sum(map(network.count_links, network.relations))
    print(f"Synthetic: {network.count_nodes('item'):,} targets and {link_count:,} links\n")

    def run_timed(label, function):
        start_time, start_cpu_time = time.perf_counter(), time.process_time()
        result = function()
        seconds, cpu_seconds = (
            time.perf_counter() - start_time,
            time.process_time() - start_cpu_time,
        )
        print(f"- {label}: {seconds:.3g} s ({cpu_seconds:.3g} s of CPU)", flush=True)
        return result

    config = {"task": "bought", "methods": {"HeteBlend": "heteblend"}}
    model = run_timed("Fitting", lambda: hinexp.fit(config, "HeteBlend", loaded))
    run_timed("The first `recommend`, which builds the scorer", lambda: model.recommend(1))
    users = np.random.default_rng(1).choice(network.nodes["user"].ids, 100).tolist()
    run_timed("100 further calls, one user each", lambda: [model.recommend(user) for user in users])
    run_timed(f"The user with {item_count // 10:,} links", lambda: model.recommend(0))
    run_timed("A cold-start user with the hub's tag", lambda: model.recommend_from({"tag": 0}))
    print(f"- Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.2f} GB")


def main():
    print(run_process(sys.executable, "-m", __name__, 1_000_000))


if __name__ == "__main__":
    measure_heteblend(int(sys.argv[1]))
