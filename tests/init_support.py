"""Input files and a runner for the tests of `hinexp init`."""

import random
from dataclasses import dataclass
from pathlib import Path

import yaml

from hinexp.experiment.description import describe_experiment
from tests.support import load_experiment, run_cli

_RNG = random.Random(0)
PAIRS = [(user, item) for user in range(1, 21) for item in sorted(_RNG.sample(range(1, 16), 5))]
RATINGS = [(user, item, 1 + (user + item) % 5) for user, item in PAIRS]
FRIENDS = [(user, user + 2) for user in range(1, 9)]
GENRES = ["Drama", "Crime", "War"]


def write_table(name, rows, header="", separator=","):
    """Write `rows` to the file `name`, below the space-separated `header`, and return `name`."""
    lines = [header.split(), *rows] if header else rows
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text("".join(separator.join(map(str, line)) + "\n" for line in lines))
    return name


def write_ratings():
    """Write `RATINGS` with a header, and return the file name."""
    return write_table("ratings.csv", RATINGS, "user_id item_id rating")


@dataclass
class InitResult:
    """The output of `hinexp init`, with the network and the first split that it loads to."""

    config: dict
    questions: str
    network: object
    split: dict

    @property
    def relations(self):
        return self.config["schema"]["relations"]

    @property
    def endpoint_types(self):
        return {name: (keys["from"], keys["to"]) for name, keys in self.relations.items()}

    @property
    def node_counts(self):
        return {name: len(nodes) for name, nodes in self.network.nodes.items()}

    @property
    def partition_sizes(self):
        return [
            self.split[f"{partition} links"] for partition in ("training", "validation", "test")
        ]


def run_init(*arguments):
    """Run `hinexp init` with `arguments`, and return its draft, loaded, as an `InitResult`."""
    result = run_cli("init", *arguments)
    assert result.stdout.count("# QUESTION: ") == result.stderr.count("Question: ")
    Path("draft.yaml").write_text(result.stdout, "utf-8")
    data = load_experiment("draft.yaml")
    questions = " ".join(result.stderr.split())
    split = describe_experiment(data)["splits"][0]
    return InitResult(yaml.safe_load(result.stdout), questions, data.loaded.network, split)
