"""Small networks and configs that many tests share."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
import yaml
from click.testing import CliRunner

from hinexp import build_network
from hinexp.cli import main
from hinexp.config.loading import load_config
from hinexp.experiment.data import ExperimentData
from hinexp.methods import METHODS
from hinexp.methods.base import parse_method
from hinexp.settings.task import Task
from hinexp.splitter.rules.base import parse_split
from hinexp.splitter.split import make_split
from hinexp.splitter.training import Training

ROOT = Path(__file__).parents[1]
HINEXP = [sys.executable, "-m", "hinexp"]

BOOKS = {
    "schema": {
        "nodes": {
            "reader": "R",
            "book": {
                "letter": "B",
                "file": "books.csv",
                "columns": {"id": "book_id", "name": "title"},
            },
            "genre": "G",
        },
        "relations": {
            "rated": {
                "from": "reader",
                "to": "book",
                "file": "ratings.csv",
                "columns": {
                    "from": "reader_id",
                    "to": "book_id",
                    "value": "rating",
                    "time": "date",
                },
                "keep": {"at_least": 3},
            },
            "genre": {
                "from": "book",
                "to": "genre",
                "file": "books.csv",
                "columns": {"from": "book_id", "to": {"column": "genres", "split": "|"}},
            },
            "friend": {
                "from": "reader",
                "to": "reader",
                "file": "friends.csv",
                "columns": {"from": "reader_id", "to": "friend_id"},
                "directed": False,
            },
        },
    },
    "task": {"relation": "rated"},
    "methods": {"Popularity": {"method": "popularity"}, "PageRank": {"method": "ppr"}},
}

_SHORT_TRAINING = {"factors": 32, "epochs": 10, "check_every": 5}
_REQUIRED_HYPERPARAMETERS = {
    "bpr": _SHORT_TRAINING,
    "lightgcn": _SHORT_TRAINING | {"relations": "all"},
    "simgcl": _SHORT_TRAINING | {"relations": "all", "contrast_batch": 128},
    "path": {"path": ["rated", "genre", "~genre"]},
    "mmr": {"base": {"method": "rp3beta"}},
}
EVERY_METHOD = {
    name: {"method": name, **_REQUIRED_HYPERPARAMETERS.get(name, {})}
    for name in METHODS
    if name != "scores"
} | {
    "first stage": {"method": "heteblend", "rerank": False},
    "svd": {"method": "lfm", "solver": "svd", "factors": 4},
    "pathsim": {"method": "path", "path": ["rated", "~rated", "rated"], "measure": "pathsim"},
    "top-k": {"method": "rp3beta", "alpha": 0.5, "neighbours": 10},
    "limit": {"method": "ppr", "alpha": 1},
    "held out": {"method": "hetelearn", "positives": "held_out", "scale": 100},
}


def write_config(name="books", base=BOOKS, **keys):
    path = Path(f"{name}.yaml")
    path.write_text(yaml.safe_dump(base | keys, sort_keys=False))
    return path


def run_cli(*arguments, status=0):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def get_cli_error(*arguments):
    """Run the command of `arguments`, expect exit status 2, and return its error message."""
    return run_cli(*arguments, status=2).stderr


def load_experiment(config=BOOKS, *changes):
    return ExperimentData(load_config(config, changes))


def get_links(network, name):
    """Return the relation `name` of `network` as a mapping from pairs of ids to weights."""
    edge, links = network.schema.edges[name], network.relations[name].links.tocoo()
    sources, targets = (network.nodes[end].ids for end in edge[:2])
    return {(sources[a], targets[b]): w for a, b, w in zip(*links.coords, links.data, strict=True)}


def create_random_network(seed, users=24, items=15, density=0.25, friends=True):
    """Create a network with dangling nodes, weights, a directed relation and an isolated user."""
    rng = np.random.default_rng(seed)

    def sample_matrix(rows, columns, density):
        return (rng.random((rows, columns)) < density) * rng.integers(1, 4, (rows, columns))

    rated, follows = sample_matrix(users, items, density), sample_matrix(users, users, 0.08)
    rated[0, :3] = 1
    rated[-1] = follows[-1] = follows[:, -1] = 0
    relations = {
        "rated": {"from": "user", "to": "item", "data": rated},
        "genre": {
            "from": "item",
            "to": "genre",
            "data": sample_matrix(items, 4, 0.3),
            "weighted": True,
        },
    }
    if friends:
        relations["follows"] = {"from": "user", "to": "user", "data": follows, "directed": True}
    return build_network(relations).network


def create_network_with_unsold_items(items, rows, rows_per_user):
    """Create random links, and a side table that names unsold items but lacks many sold ones."""
    sold = np.random.default_rng(0).integers(items, size=rows)
    rated = pd.DataFrame({"user": np.arange(rows) // rows_per_user, "item": sold})
    genres = pd.DataFrame({"item": np.arange(items // 2), "genre": np.arange(items // 2) % 12})
    return build_network(
        {
            "rated": {"from": "user", "to": "item", "data": rated},
            "genre": {"from": "item", "to": "genre", "data": genres},
        }
    )


def create_full_training(network, relation="rated"):
    return Training.from_network(network, Task(relation=relation), parse_split({}))


def compute_scores(training, state=None, **method_config):
    method = parse_method(method_config)
    state = method.learn(training, 0) if state is None else state
    return method.scorer(state, training)(np.arange(training.links.shape[0]))


def read_metrics(folder):
    return pd.read_csv(Path(folder) / "metrics.csv", keep_default_na=False, na_values="NaN")


def create_test_holdout(network, seed=0, task="rated", fold=0, **keys):
    """Return the test hold-out of `network` under these `keys` of `split`."""
    task = Task(relation=task) if isinstance(task, str) else task
    return make_split(network, task, parse_split(keys), seed, fold).test
