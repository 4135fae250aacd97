"""Sampled and supplied candidates, and learning curves."""

from collections import Counter
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array

import hinexp
from hinexp.settings.candidates import Candidates
from hinexp.settings.task import Task
from hinexp.splitter.negatives import sample_without_replacement
from hinexp.splitter.rules.base import parse_split
from hinexp.splitter.source import SplitId, SplitSource
from tests.support import (
    BOOKS,
    create_random_network,
    get_cli_error,
    load_experiment,
    read_metrics,
    run_cli,
    write_config,
)

POPULARITY = BOOKS | {"methods": {"Popularity": "popularity"}}


def create_source(network, split=None, task="rated", **candidates):
    settings = Candidates(**candidates) if candidates else None
    return SplitSource(network, Task(relation=task), parse_split(split or {}), candidates=settings)


@given(
    st.integers(0, 99),
    st.integers(1, 20),
    st.sampled_from(["query", "link"]),
    st.sampled_from(["rated", "follows"]),
)
def test_sampled_negatives_are_distinct_and_have_requested_count(seed, count, per, task):
    split = {"test": 0.3, "validation": 0.3, "per": "global", "after_search": "mask"}
    source = create_source(create_random_network(seed), split, task, negatives=count, per=per)
    full, sampled = source.get_split(SplitId(seed)).test, source.get_holdout(SplitId(seed), "test")
    queries = full.queries
    is_held_out = full.links[queries].toarray() > 0
    is_negative, is_candidate = full.candidates(queries) & ~is_held_out, sampled.candidates(queries)
    assert is_candidate[is_held_out].all()
    assert not (is_candidate & ~is_held_out & ~is_negative).any()
    expected_counts = count * is_held_out.sum(axis=1) if per == "link" else count
    assert np.array_equal(
        (is_candidate & ~is_held_out).sum(axis=1),
        np.minimum(expected_counts, is_negative.sum(axis=1)),
    )


def test_sampling_without_replacement_matches_exact_probabilities():
    rows, weights = 6000, np.array([50.0, 12, 3, 1, 0])
    excluded = csr_array(np.tile([1, 0, 0, 0, 0], (rows, 1)))
    samples = sample_without_replacement(
        np.full(rows, 2), weights, excluded, np.random.default_rng(0)
    )
    counts = Counter(map(tuple, np.sort(samples.indices.reshape(rows, 2)).tolist()))
    assert set(counts) == {(1, 2), (1, 3), (2, 3)}
    for (a, b), count in counts.items():
        either_order = weights[a] * weights[b] / 16 * (1 / (16 - weights[[a, b]])).sum()
        assert count / rows == pytest.approx(either_order, abs=0.02)


def test_random_scores_hit_at_chance_level(books):
    config = BOOKS | {
        "methods": {"Random": "random", "Popularity": "popularity"},
        "split": {"leave_out": 1},
        "metrics": ["hit_rate@2", "auc"],
        "seeds": [0, 1, 2],
    }
    uniform = hinexp.run(config | {"candidates": 9}).table
    popular = hinexp.run(config | {"candidates": {"negatives": 9, "draw": "popular"}}).table
    assert uniform.loc["Random", "hit_rate@2"] == pytest.approx(0.2, abs=0.06)
    assert popular.loc["Popularity", "auc"] < uniform.loc["Popularity", "auc"] - 0.05


class CandidateRecorder(hinexp.Method):
    size: int = 1

    def learn(self, training, seed):
        validation, queries = training.holdout(seed), np.arange(training.links.shape[0])
        return {"offered": [int(part.candidates(queries).sum()) for part in (training, validation)]}

    def scorer(self, state, training):
        return lambda queries: np.zeros((len(queries), training.links.shape[1]))


def test_learned_state_is_independent_of_sampled_candidates(books):
    config = BOOKS | {"methods": {"Spy": {"method": CandidateRecorder, "search": {"size": [1, 2]}}}}
    full, sampled = (
        hinexp.run(config | keys).manifest["rows"]["Spy"]["runs"][0]
        for keys in ({}, {"candidates": 5})
    )
    assert full["learned"] == sampled["learned"]
    assert full["validation"] != sampled["validation"]  # the search follows the protocol


def test_sampled_protocol_is_labelled_and_has_its_own_cache_key(books):
    full = run_cli("run", write_config(base=POPULARITY), "--no-report").stdout
    sampled = run_cli("run", write_config(base=POPULARITY, candidates=20), "--no-report")
    assert "sampled" not in full
    assert "Reused 0" in sampled.stderr
    for text in (sampled.stdout, *map(Path.read_text, Path("results/books").glob("table.*"))):
        assert "20 sampled negatives per query" in text


def test_supplied_candidates_reproduce_exported_sample(books):
    run_cli("export", write_config("sampled", POPULARITY, candidates=10))
    expected = hinexp.run("sampled.yaml").table
    pairs = pd.read_csv("results/sampled/splits/0/candidates.csv", dtype=str)
    test = pd.read_csv("results/sampled/splits/0/test.csv", dtype=str)
    negatives = pd.concat([pairs, test]).drop_duplicates(keep=False)[["query", "target"]]
    Path("lists").mkdir()
    negatives.rename(columns=str.title).to_csv("lists/0.csv", sep=";", index=False)
    by_query = negatives.groupby("query")["target"].agg("\t".join)
    Path("lines.txt").write_text("".join(f"{query} {ids}\n" for query, ids in by_query.items()))
    firsts = test.groupby("query")["target"].first()
    lines = (f"({query},{firsts[query]})\t{ids}\r\n" for query, ids in by_query.items())
    Path("test.negative").write_text("".join(lines))
    for listed in (
        "results/sampled/splits/{seed}/candidates.csv",
        "lists/{seed}.csv",
        {"file": "lines.txt", "format": "adjacency"},
        {"file": "test.negative", "format": "adjacency"},
    ):
        results = hinexp.run(POPULARITY | {"candidates": {"listed": listed}})
        assert results.table.equals(expected)
        assert results.manifest["caveats"] == ["ranked among supplied candidates"]


def test_invalid_candidate_list_is_rejected(books):
    config = write_config(base=POPULARITY, candidates={"listed": "list.csv"})
    assert "list.csv" in get_cli_error("run", config)
    book = pd.read_csv("books.csv")["book_id"][0]
    for text, message in [
        (f"query,target\namber-fox,{book}\n", "no negative for"),
        ("query,target\namber-fox,nothing\n", "no book 'nothing'"),
        (f"amber-fox {book} {book}\n", "format: adjacency"),
    ]:
        Path("list.csv").write_text(text)
        assert message in get_cli_error("run", config)


@pytest.mark.parametrize(
    "split",
    [
        {},
        {"by": "time", "per": "global"},
        {"cold": "targets"},
        {"validation": 0.2},
        {"validation": 0.2, "after_search": "mask"},
        {"validation": 0.2, "after_search": "rank"},
    ],
)
@pytest.mark.parametrize("candidates", [None, 5])
def test_smaller_train_share_is_a_subset_with_equal_test_links(books, split, candidates):
    source = load_experiment(BOOKS | {"split": split, "candidates": candidates}).source
    fractions = [1, 0.6, 0.25]
    tests = [source.get_holdout(SplitId(0, 0, fraction), "test") for fraction in fractions]
    full = tests[0]
    for fraction, test in zip(fractions, tests, strict=True):
        assert (test.links != full.links).nnz == 0
        assert np.array_equal(test.candidates(full.queries), full.candidates(full.queries))
        assert test.training.links.nnz / full.training.links.nnz == pytest.approx(
            fraction, abs=0.02
        )
        validation = source.get_holdout(SplitId(0, 0, fraction), "validation")
        non_test_links = source.get_split(SplitId(0, 0, fraction)).without_test.links
        assert (validation.training.links + validation.links > non_test_links).nnz == 0
    for larger, smaller in pairwise(tests):
        assert (smaller.training.links > larger.training.links).nnz == 0


def test_subsampling_keeps_undirected_task_symmetric(books):
    links = (
        load_experiment(BOOKS | {"task": "friend"})
        .source.get_training(SplitId(0, 0, 0.5), "test")
        .links
    )
    assert links.nnz and (links != links.T).nnz == 0


def test_learning_curve_at_full_data_equals_ordinary_run(books):
    config = write_config(methods={"Walk": "rp3beta"}, learning_curve=[0.5, 0.1])
    assert "random fraction of the training links" in run_cli("run", config, "--no-report").stdout
    curve = read_metrics("results/books").query("metric == 'auc'").set_index("method")["mean"]
    assert list(curve.index) == ["Walk (train_share=0.1)", "Walk (train_share=0.5)", "Walk"]
    assert curve.is_monotonic_increasing
    ordinary = hinexp.run(BOOKS | {"methods": {"Walk": "rp3beta"}}).table
    assert curve["Walk"] == pytest.approx(ordinary.loc["Walk", "auc"])
    assert "all links" in get_cli_error("fit", config, curve.index[0], "--out", "walk.model")
