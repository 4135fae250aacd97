"""With shuffled targets no method finds anything, and one that exploits preprocessing fails."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import hinexp
from hinexp.graph.schema import Step
from hinexp.settings.task import Task
from hinexp.splitter.links import TaskLinks
from hinexp.splitter.placebo import shuffle_targets
from hinexp.splitter.rules.base import parse_split
from hinexp.splitter.source import SplitId, SplitSource
from tests.support import (
    EVERY_METHOD,
    create_network_with_unsold_items,
    get_links,
    run_cli,
    write_config,
)


@given(st.integers(0, 10**6), st.sampled_from(["two types", "reverse", "directed", "undirected"]))
def test_shuffle_preserves_degrees_and_times_but_few_links(seed, kind):
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame(rng.integers(60, size=(300, 3)), columns=["from", "to", "time"])
    relation = {"from": "a", "to": "b", "data": rows, "columns": {name: name for name in rows}}
    if "directed" in kind:
        relation |= {"to": "a", "directed": kind == "directed"}
    network, task = hinexp.build_network({"r": relation}).network, Step("r", kind == "reverse")
    shuffled, original_indices = shuffle_targets(TaskLinks(network, task), rng)
    for step in network.schema.steps():
        assert sorted(shuffled.get_degrees(step)) == sorted(network.get_degrees(step))
    pairs = get_links(shuffled, "r").keys()
    assert len(pairs) == len(original_indices)
    assert len(pairs & get_links(network, "r").keys()) < 0.35 * len(pairs)
    assert np.array_equal(
        shuffled.relations["r"].times, network.relations["r"].times[original_indices]
    )
    if "directed" in kind:
        assert all(a != b and (kind == "directed" or (b, a) in pairs) for a, b in pairs)
    else:
        assert np.array_equal(
            shuffled.get_pairs(task)[0], network.get_pairs(task)[0][original_indices]
        )


class LowDegrees(hinexp.Method):
    """Exploits that a target below the minimum degree must have a held-out link."""

    def scorer(self, state, training):
        missing = np.maximum(training.least_degree - training.links.sum(axis=0), 0)
        return lambda queries: np.tile(missing, (len(queries), 1))


def create_noise_network(filtered, with_sides):
    """Many targets have few links, so that the k-core filter shows in their degrees."""
    rng = np.random.default_rng(0)
    items = rng.integers(500 if filtered else 2500, size=2000)
    rows = pd.DataFrame({"user": np.repeat(np.arange(200), 10), "item": items})
    relations = {"rated": {"from": "user", "to": "item", "data": rows}}
    if with_sides:
        sold = np.unique(items)
        genres = pd.DataFrame({"item": sold, "genre": rng.integers(12, size=len(sold))})
        relations["genre"] = {"from": "item", "to": "genre", "data": genres}
    filters = {"passes": [{"item": {"rated": 5}}]} if filtered else None
    return hinexp.build_network(relations, filters=filters)


@pytest.mark.parametrize("with_sides", [False, True])
@pytest.mark.parametrize("filtered", [False, True])
def test_placebo_passes_built_in_methods_and_fails_degree_exploit(filtered, with_sides):
    methods = EVERY_METHOD | {"exploit": LowDegrees}
    if not with_sides:
        methods["path"] = {"method": "path", "path": "UIUI"}
        del methods["content_knn"]
    config = {"task": "rated", "methods": methods, "metrics": ["auc", "ndcg@10"]}
    results = hinexp.run(config, create_noise_network(filtered, with_sides), placebo=True)
    assert results.manifest["placebo"]["beating"] == ["exploit"]
    assert "FAILS" in results.manifest["notes"][-1]


def test_placebo_output_is_labelled_and_has_no_signal(books):
    config = write_config(methods={"EASE": "ease"})
    output = run_cli("run", config, "--placebo", "--no-report").stdout
    assert "placebo: targets shuffled" in output and "The placebo passes" in output
    assert "placebo" in Path("results/books+placebo/metrics.csv").read_text()
    auc = hinexp.Results.load("results/books+placebo").table["auc"]
    assert list(auc.index) == ["EASE", "Random", "Popularity"]
    assert auc["EASE"] < auc["Popularity"] + 0.01 < hinexp.run(config).table.loc["EASE", "auc"]


class Isolated(hinexp.Method):
    """Exploits that a target without any link is there only for a held-out one."""

    def scorer(self, state, training):
        isolated = ~training.network.find_linked_nodes(training.target_type)
        return lambda queries: np.tile(isolated, (len(queries), 1))


class Uncategorised(hinexp.Method):
    """Exploits that a target loses its category when all its rows are held out."""

    def scorer(self, state, training):
        has_no_genre = training.network.relations["genre"].links.sum(axis=1) == 0
        return lambda queries: np.tile(has_no_genre, (len(queries), 1))


@pytest.mark.parametrize("placebo", [False, True])
def test_heteblend_gains_nothing_from_dropped_pairs_or_shared_rows(placebo):
    rng = np.random.default_rng(0)
    items = rng.integers(4000, size=4000)
    rows = pd.DataFrame({"user": np.arange(4000) // 16, "item": items, "genre": items % 12})
    rows["rating"] = rng.integers(1, 6, size=len(rows))
    rated = {"columns": {"from": "user", "to": "item", "value": "rating"}, "keep": {"at_least": 3}}
    network = hinexp.build_network(
        {
            "rated": {"from": "user", "to": "item", "data": rows, **rated},
            "genre": {"from": "item", "to": "genre", "data": rows},
        }
    )
    methods = {"HeteBlend": "heteblend", "exploit": Uncategorised}
    results = hinexp.run({"task": "rated", "methods": methods}, network, placebo=placebo)
    assert results.table.loc["HeteBlend", "auc"] < 0.54 < results.table.loc["exploit", "auc"]
    assert not placebo or results.manifest["placebo"]["beating"] == ["exploit"]


@pytest.mark.parametrize("placebo", [False, True])
def test_heteblend_gains_nothing_from_isolated_targets(placebo):
    """The side table names unsold targets, so no minimum degree holds, and lacks many sold."""
    network = create_network_with_unsold_items(items=4000, rows=3000, rows_per_user=12)
    methods = {"HeteBlend": "heteblend", "exploit": Isolated}
    results = hinexp.run({"task": "rated", "methods": methods}, network, placebo=placebo)
    auc = results.table["auc"]
    assert auc["HeteBlend"] < auc["exploit"] - 0.03, auc
    assert not placebo or results.manifest["placebo"]["beating"] == ["exploit"]


def test_placebo_compares_learning_curve_variants_at_equal_train_share():
    class LeakedDegrees(hinexp.Method):
        """Simulates a leak: it has the degrees of far more links than it was given."""

        def scorer(self, state, training):
            return lambda queries: np.tile(leaked, (len(queries), 1))

    rng = np.random.default_rng(0)
    items = (400 * rng.random(3000) ** 3).astype(int)
    rows = pd.DataFrame({"user": np.repeat(np.arange(300), 10), "item": items})
    network = hinexp.build_network({"rated": {"from": "user", "to": "item", "data": rows}})
    source = SplitSource(network.network, Task(relation="rated"), parse_split({}), placebo=True)
    leaked = source.get_training(SplitId(0, 0, 0.5), "test").links.sum(axis=0)
    methods = {"Leak": {"method": LeakedDegrees, "train_share": 0.02}}
    config = {"task": "rated", "methods": methods, "metrics": ["auc"]}
    assert hinexp.run(config, network, placebo=True).manifest["placebo"]["beating"] == ["Leak"]


def test_placebo_keeps_the_leak_of_features_that_only_linked_targets_lack():
    class WithoutFeatures(hinexp.Method):
        def scorer(self, state, training):
            is_missing = ~training.network.nodes["item"].features.is_present
            is_unlinked = training.links.sum(axis=0) == 0
            return lambda queries: np.tile(is_missing & is_unlinked, (len(queries), 1))

    sold = np.random.default_rng(0).integers(4000, size=2000)
    rows = pd.DataFrame({"user": np.arange(2000) // 10, "item": sold})
    prices = pd.DataFrame({"item": np.arange(2000), "price": np.arange(2000) % 7})
    nodes = {"item": {"data": prices, "columns": {"id": "item"}, "features": {"number": "price"}}}
    network = hinexp.build_network({"rated": {"from": "user", "to": "item", "data": rows}}, nodes)
    config = {"task": "rated", "methods": {"exploit": WithoutFeatures}, "metrics": ["auc"]}
    assert hinexp.run(config, network, placebo=True).manifest["placebo"]["beating"] == ["exploit"]
