"""Invariants of every method."""

import numpy as np
import pandas as pd
import pytest

import hinexp
from hinexp.graph.matrices import compute_digest
from hinexp.methods.base import parse_method
from hinexp.splitter.source import SplitId
from hinexp.trainer.fitting import Ranker
from tests.support import (
    BOOKS,
    EVERY_METHOD,
    compute_scores,
    load_experiment,
    run_cli,
    write_config,
)

RANDOMIZED_METHODS = {
    "bpr",
    "lightgcn",
    "simgcl",
    "random",
    "nmf",
    "lfm",
    "ials",
    "svd",
    "hetelearn",
    "held out",
    "heteblend",
    "first stage",
    "mmr",
}
RANDOMIZED_METHODS |= {"heters", "learn_heterec", "div_heterec"}


@pytest.mark.parametrize("name", EVERY_METHOD)
def test_check_method_accepts_builtin_method(name):
    hinexp.check_method(EVERY_METHOD[name])


class Sequential(hinexp.Method):
    def scorer(self, state, training):
        relation = training.network.relations[training.task.relation]
        assert len(set(relation.times)) == len(relation.values) == training.links.nnz
        assert not training.links.sum(axis=0).all() and not training.links.sum(axis=1).all()

        def score(queries):
            assert queries.strides == (queries.itemsize,)
            return training.links[queries].toarray()

        return score


def test_check_method_provides_timestamps_and_contiguous_query_indices():
    hinexp.check_method(Sequential)


class Float32Rounding(hinexp.Method):
    """Has the rounding error of a float32 matrix product, whose kernel depends on the batch."""

    def scorer(self, state, training):
        error = 4 * np.finfo(np.float32).eps
        return lambda queries: training.links[queries].toarray() + error * (len(queries) == 1)


def test_check_method_accepts_float32_rounding_error():
    hinexp.check_method(Float32Rounding)


class Unseeded(hinexp.Method):
    def scorer(self, state, training):
        return lambda queries: np.random.default_rng().random(
            (len(queries), training.links.shape[1])
        )


class BatchDependent(hinexp.Method):
    def scorer(self, state, training):
        return lambda queries: training.links[queries].toarray() / len(queries)


class Mutating(hinexp.Method):
    def scorer(self, state, training):
        training.links.data[:] = 2
        return lambda queries: training.links[queries].toarray()


class Unserializable(BatchDependent):
    def learn(self, training, seed):
        return {"links": training.links}

    def scorer(self, state, training):
        return lambda queries: state["links"][queries].toarray()


@pytest.mark.parametrize(
    ("method", "rule"),
    [
        (Unseeded, "same seed"),
        (BatchDependent, "batch"),
        (Mutating, "change"),
        (Unserializable, "saved"),
    ],
)
def test_check_method_rejects_contract_violation(method, rule):
    with pytest.raises(AssertionError, match=rule):
        hinexp.check_method(method)


def write_split_files(test_rows):
    """Return the example config with fixed training links, and `test_rows` of the rest."""
    ratings = pd.read_csv("ratings.csv").query("rating >= 3").sample(frac=1, random_state=0)
    ratings[:900].to_csv("train.csv", index=False)
    ratings[900:][test_rows].to_csv("test.csv", index=False)
    split = {"by": "files", "train": "train.csv", "test": "test.csv"}
    return BOOKS | {"split": split}


def test_scores_are_independent_of_test_links(books):
    first, second = (
        load_experiment(write_split_files(rows)).source.get_holdout(SplitId(0), "test")
        for rows in (slice(150), slice(150, None))
    )
    assert compute_digest(first.links) != compute_digest(second.links)
    for method_config in EVERY_METHOD.values():
        assert np.array_equal(
            compute_scores(first.training, **method_config),
            compute_scores(second.training, **method_config),
        ), method_config


def test_search_is_independent_of_test_links(books):
    methods = {"EASE": {"method": "ease", "search": {"l2": [1, 30, 1000]}}}
    first, second = (
        hinexp.run(write_split_files(rows) | {"methods": methods})
        for rows in (slice(150), slice(150, None))
    )
    assert first.manifest["rows"] == second.manifest["rows"]
    assert not first.table.equals(second.table)


def test_metrics_are_invariant_to_row_order_and_batch_size(books, monkeypatch):
    config = BOOKS | {"methods": EVERY_METHOD, "metrics": ["auc", "ndcg@10", "ild@5", "gini@5"]}
    expected = hinexp.run(config).table
    for name in ("ratings.csv", "books.csv", "friends.csv"):
        pd.read_csv(name).sample(frac=1, random_state=1).to_csv(name, index=False)
    monkeypatch.setenv("HINEXP_MEMORY_MB", "0")
    pd.testing.assert_frame_equal(hinexp.run(config).table, expected, atol=1e-9)


def test_metrics_are_invariant_to_id_renaming(books):
    methods = {
        name: method_config
        for name, method_config in EVERY_METHOD.items()
        if name not in RANDOMIZED_METHODS
    }
    config = write_split_files(slice(None)) | {"methods": methods}
    expected = hinexp.run(config).table
    for name in ("ratings.csv", "books.csv", "friends.csv", "train.csv", "test.csv"):
        table = pd.read_csv(name)
        for column in table.filter(like="_id"):
            table[column] = "x" + table[column].str[::-1]
        table.to_csv(name, index=False)
    pd.testing.assert_frame_equal(hinexp.run(config).table, expected, atol=2e-4)


@pytest.mark.parametrize(
    "keys",
    [
        {"task": {"relation": "friend"}, "split": {"per": "global"}},
        {"task": {"relation": "rated", "reverse": True, "exclude": "dropped"}},
        {"split": {"cold": "queries"}},
        {"split": {"cold": "targets"}},
        {"split": {"by": "time", "leave_out": 1}},
    ],
)
def test_every_method_runs_under_other_protocols(books, keys):
    methods = {
        name: method_config
        for name, method_config in EVERY_METHOD.items()
        if method_config["method"] != "path"
    }
    run_cli("run", write_config(methods=methods, **keys), "--no-report")
    table = hinexp.Results.load("results/books").table
    assert len(table) == len(methods)
    assert table.notna().all(axis=None)


def test_ablation_preserves_split_and_hides_relation(books):
    test = load_experiment().source.get_holdout(SplitId(0), "test")
    full, ablated = (
        Ranker(parse_method({"method": "ppr"}), {}, test, 0, without)(test.queries).rankings
        for without in ([], ["genre"])
    )
    assert np.array_equal(full.candidates, ablated.candidates)
    assert not np.array_equal(full.above, ablated.above)
    assert (
        "genre" not in test.training.drop_relations(["genre"]).holdout(0).training.network.relations
    )
