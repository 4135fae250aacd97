"""Synthetic shop networks of any size, as CSV files. No method or kernel was tuned on them."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

ROWS_PER_NODE = 20
SIZES = [(node_count, ROWS_PER_NODE * node_count) for node_count in (4_000, 40_000)]
WARM_UP_NODES = 1_000
QUERY_SAMPLE_SIZE = 1000
"""The number of ranked queries in measurements that time something other than ranking."""

CONFIG = """\
schema:
  nodes: {user: U, item: I, brand: B}
  relations:
    bought: {from: user, to: item, file: bought.csv}
    follows: {from: user, to: user, file: follows.csv, directed: true,
              columns: {from: user, to: other}}
    brand: {from: item, to: brand, file: brand.csv}
task: {relation: bought}
methods: {ppr: ppr, uni_heterec: uni_heterec, popularity: popularity}
"""


def write_shop(directory, node_count, link_count):
    """Write a network of about `node_count` nodes and `link_count` links into `directory`.

    Degrees are heavy-tailed, and 80% of the links stay within one of 50 communities.

    Returns:
        The path of its config.
    """
    rng = np.random.default_rng(0)
    user_count, item_count, brand_count = (
        int(0.78 * node_count),
        int(0.2 * node_count),
        int(0.02 * node_count),
    )

    def sample_neighbors(sources, target_count):
        ranks = (target_count // 50 * rng.random(len(sources)) ** 3).astype(int)
        return (
            50 * ranks
            + np.where(rng.random(len(sources)) < 0.8, sources, rng.integers(50, size=len(sources)))
            % 50
        )

    buyers, followers = (
        rng.integers(user_count, size=int(fraction * link_count)) for fraction in (0.8, 0.2)
    )
    buyers = (buyers**2 / user_count).astype(int)
    tables = {
        "bought": {"user": buyers, "item": sample_neighbors(buyers, item_count)},
        "follows": {"user": followers, "other": sample_neighbors(followers, user_count)},
        "brand": {
            "item": np.arange(item_count),
            "brand": sample_neighbors(np.arange(item_count), max(brand_count, 50)),
        },
    }
    for name, columns in tables.items():
        pd.DataFrame(columns).to_csv(directory / f"{name}.csv", index=False)
    (directory / "shop.yaml").write_text(CONFIG)
    return directory / "shop.yaml"


def create_shop(parent, node_count):
    """Write a network of `node_count` nodes under `parent`, and return its config's path."""
    directory = parent / str(node_count)
    directory.mkdir()
    return write_shop(directory, node_count, ROWS_PER_NODE * node_count)


def measure_each_size(measure):
    """Return table rows from `measure`, which takes a config's path and yields (title, cell)."""
    with tempfile.TemporaryDirectory() as directory:
        list(measure(create_shop(Path(directory), WARM_UP_NODES)))  # compiles and imports
        columns = [
            dict(measure(create_shop(Path(directory), node_count))) for node_count, _ in SIZES
        ]
    return [[title, *(column[title] for column in columns)] for title in columns[0]]
