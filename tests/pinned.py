"""A small synthetic network, and the methods whose scores on it are pinned.

Release 0.2.0 wrote `pinned_scores.npz`. After an intended change to a method's scores, or to pin a
new method, run `python -m tests.pinned LABEL...`, which rewrites only those entries.
"""

import sys
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

import hinexp

PINNED_SCORES_PATH = Path(__file__).with_name("pinned_scores.npz")
USER_COUNT, ITEM_COUNT, PINNED_USER_COUNT = 90, 60, 6

_SHORT_TRAINING = {"factors": 8, "epochs": 4, "check_every": 2}
_METHODS_WITH_DEFAULTS = [
    "random", "popularity", "user_cf", "item_cf", "content_knn", "ppr", "pathrank", "heters",
    "hetelearn", "uni_heterec", "learn_heterec", "div_heterec", "ease", "rp3beta", "heteblend",
]  # fmt: skip
METHOD_CONFIGS = {name: {"method": name} for name in _METHODS_WITH_DEFAULTS} | {
    "personal_popularity": {"method": "personal_popularity"},
    "nmf": {"method": "nmf", "factors": 4},
    "lfm": {"method": "lfm", "factors": 4},
    "ials": {"method": "ials", "factors": 4},
    "bpr": {"method": "bpr", **_SHORT_TRAINING},
    "lightgcn": {"method": "lightgcn", "relations": "all", **_SHORT_TRAINING},
    "simgcl": {"method": "simgcl", "relations": "all", "contrast_batch": 64, **_SHORT_TRAINING},
    "path": {"method": "path", "path": ["rated", "genre", "~genre"]},
    "mmr": {"method": "mmr", "base": {"method": "rp3beta"}},
    "heteblend_retrieval": {"method": "heteblend", "rerank": False, "length": 5},
    "heteblend_short_paths": {"method": "heteblend", "rerank": False, "length": 2},
    "heteblend_per_query_time": {"method": "heteblend"},
    "heteblend_global_time": {"method": "heteblend"},
}
_TEMPORAL_SPLITS = {
    "heteblend_per_query_time": {"by": "time", "per": "query"},
    "heteblend_global_time": {"by": "time", "per": "global"},
}


@cache
def build_pinned_network(has_timestamps):
    """Build a network whose ratings depend on genres, towns, colours, awards and time."""
    rng = np.random.default_rng(0)
    users, items = np.arange(USER_COUNT), np.arange(ITEM_COUNT)
    user_colours, item_colours = users // 3 % 5, items // 3 % 5
    awards = rng.random((ITEM_COUNT, 12)) < rng.random((ITEM_COUNT, 1)) ** 2
    probabilities = (
        0.01
        + 0.25 * (users[:, None] % 3 == items % 3) * (0.2 + awards.mean(axis=1))
        + 0.3 * (user_colours[:, None] == item_colours)
    )
    raters, rated_items = np.nonzero(rng.random(probabilities.shape) < probabilities)
    ratings = pd.DataFrame({"from": raters, "to": rated_items})
    if has_timestamps:
        ratings["time"] = (rated_items + 40 * rng.random(len(ratings))).astype(int)
    follows = (users[:, None] % 3 == users % 3) & (rng.random((USER_COUNT, USER_COUNT)) < 0.06)
    np.fill_diagonal(follows, False)

    def build_relation(source, target, links, **keys):
        if isinstance(links, np.ndarray):
            links = pd.DataFrame(np.argwhere(links), columns=["from", "to"])
        columns = {name: name for name in links.columns}
        return {"from": source, "to": target, "data": links, "columns": columns, **keys}

    return hinexp.build_network(
        {
            "rated": build_relation("user", "item", ratings),
            "genre": build_relation("item", "genre", np.eye(3)[items % 3]),
            "colour": build_relation("item", "colour", np.eye(5)[item_colours]),
            "award": build_relation("item", "award", awards),
            "likes": build_relation("user", "colour", np.eye(5)[user_colours]),
            "town": build_relation("user", "town", np.eye(3)[users % 3]),
            "follows": build_relation("user", "user", follows, directed=True),
        }
    )


def fit_pinned_model(label):
    """Fit the method `label` of `METHOD_CONFIGS` on the pinned network."""
    config = {"task": "rated", "methods": {label: METHOD_CONFIGS[label]}}
    split = _TEMPORAL_SPLITS.get(label, {})
    return hinexp.fit(config | {"split": split}, label, build_pinned_network(bool(split)))


def compute_pinned_scores(label):
    """Return scores of shape `(query_count, ITEM_COUNT)`, with NaN for non-candidates.

    The queries are the first users and, for HeteBlend, two cold-start users.
    """
    model = fit_pinned_model(label)
    rankings = [model.recommend(user, k=ITEM_COUNT) for user in range(PINNED_USER_COUNT)]
    if METHOD_CONFIGS[label]["method"] == "heteblend":
        cold_start_users = [{"item": [3, 12], "town": 0}, {"genre": 1}]
        rankings += [model.recommend_from(nodes, k=ITEM_COUNT) for nodes in cold_start_users]
    scores = np.full((len(rankings), ITEM_COUNT), np.nan, np.float32)
    for row, ranking in zip(scores, rankings, strict=True):
        row[ranking["target"].astype(int)] = ranking["score"]
    return scores


def load_pinned_scores():
    with np.load(PINNED_SCORES_PATH) as archive:
        return dict(archive)


if __name__ == "__main__":
    updated = {label: compute_pinned_scores(label) for label in sys.argv[1:]}
    np.savez_compressed(PINNED_SCORES_PATH, **load_pinned_scores() | updated)
