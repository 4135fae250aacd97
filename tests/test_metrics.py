from itertools import combinations, permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.sparse import csr_array
from sklearn.metrics import ndcg_score, roc_auc_score

from hinexp import UserError
from hinexp.evaluator.metrics import list_sums
from hinexp.evaluator.metrics.base import EvaluationData, parse_metric
from hinexp.evaluator.ranking import rank_queries
from hinexp.evaluator.significance import run_friedman_test, run_paired_t_test
from tests import oracles

seeds = st.integers(0, 10**6)


def evaluate_scores(scores, held_out, seen=None, features=None):
    scores, held_out = np.atleast_2d(scores), np.atleast_2d(held_out).astype(bool)
    seen = np.zeros_like(held_out) if seen is None else np.atleast_2d(seen).astype(bool)
    rankings = rank_queries(
        scores.__getitem__,
        lambda q: ~seen[q],
        csr_array(held_out),
        np.flatnonzero(held_out.any(axis=1)),
    )
    data = EvaluationData(
        csr_array(seen * 1.0),
        csr_array(held_out * 1.0),
        np.ones(held_out.shape[1], bool),
        csr_array(seen.T if features is None else features),
    )
    return lambda name: (
        rankings if name == "rankings" else parse_metric(name).measure(rankings, data).mean
    )


def create_random_case(seed, queries, targets, levels):
    rng = np.random.default_rng(seed)
    role = rng.choice(3, (queries, targets), p=[0.5, 0.3, 0.2])
    role[:, :2] = 0, 1
    return (rng.integers(levels, size=role.shape) - 1) / 7, role == 1, role == 2


@given(seeds, st.sampled_from([1, 3, 1000]), st.integers(1, 40))
def test_auc_and_ndcg_match_scikit_learn(seed, levels, k):
    scores, held_out, seen = create_random_case(seed, 5, 30, levels)
    rows = [
        (truth[~known], row[~known])
        for row, truth, known in zip(scores, held_out, seen, strict=True)
    ]
    get_metric = evaluate_scores(scores, held_out, seen)
    assert get_metric("auc") == pytest.approx(np.mean([roc_auc_score(*row) for row in rows]))
    assert get_metric(f"ndcg@{k}") == pytest.approx(
        np.mean([ndcg_score([y], [s], k=k) for y, s in rows])
    )


@given(seeds, st.integers(1, 4), st.integers(1, 7))
def test_tied_scores_give_the_mean_over_all_permutations(seed, levels, k):
    scores, held_out, seen = (rows[0] for rows in create_random_case(seed, 1, 6, levels))
    values = []
    for order in permutations(np.flatnonzero(~seen)):
        hits = held_out[sorted(order, key=lambda target: -scores[target])][:k]
        ranks = np.flatnonzero(hits) + 1
        precisions = np.arange(1, len(ranks) + 1) / ranks
        first = 1 / ranks[0] if len(ranks) else 0
        values.append(
            [
                hits.sum() / k,
                hits.sum() / held_out.sum(),
                hits.any(),
                first,
                precisions.sum() / min(k, held_out.sum()),
            ]
        )
    get_metric = evaluate_scores(scores, held_out, seen)
    names = ("precision", "recall", "hit_rate", "mrr", "map")
    assert [get_metric(f"{name}@{k}") for name in names] == pytest.approx(np.mean(values, axis=0))


def test_constant_scores_give_chance_level_metrics():
    get_metric = evaluate_scores(np.zeros(200), np.arange(200) < 10)
    assert (
        get_metric("auc"),
        get_metric("precision@10"),
        get_metric("recall@10"),
    ) == pytest.approx((0.5, 0.05, 0.05))


def test_metrics_of_a_single_hit_at_rank_one():
    get_metric = evaluate_scores(-np.arange(50), np.arange(50) == 0)
    assert (
        get_metric("precision@10"),
        get_metric("ndcg@10"),
        get_metric("mrr"),
        get_metric("map"),
    ) == (0.1, 1, 1, 1)


def test_metrics_with_few_candidates_and_no_negative():
    get_metric = evaluate_scores(
        [[9, 2, 1], [9, 1, 2]], [[0, 1, 1], [0, 1, 0]], [[1, 0, 0], [1, 0, 0]]
    )
    assert get_metric("rankings").top.tolist() == [[1, 2, -1], [2, 1, -1]]
    assert (get_metric("auc"), get_metric("recall@10"), get_metric("coverage@10")) == (0, 1, 2 / 3)


def test_queries_without_test_links_count_only_in_auc_empty_as_one():
    get_metric = evaluate_scores(np.zeros((4, 3)), [[1, 0, 0], *[[0, 0, 0]] * 3])
    assert (get_metric("auc"), get_metric("auc_empty_as_one")) == (0.5, 0.875)


def test_infinite_scores_are_ranked_and_nan_is_rejected():
    assert evaluate_scores([-np.inf, np.inf, -np.inf, 0], [1, 0, 0, 0])("auc") == pytest.approx(
        1 / 6
    )
    with pytest.raises(UserError, match="NaN"):
        evaluate_scores([np.nan, 1], [1, 0])


@given(seeds)
def test_diversity_metrics_match_their_definitions(seed):
    scores, held_out, seen = create_random_case(seed, 9, 25, 10**9)
    features = np.random.default_rng(seed).integers(1, 4, (25, 5)) ** 3.0
    lists = np.argsort(np.where(seen, np.inf, -scores))[:, :4]
    counts, cosines = np.bincount(lists.ravel(), minlength=25), oracles.compute_cosines(features)
    get_metric = evaluate_scores(scores, held_out, seen, features)
    assert get_metric("ild@4") == pytest.approx(
        np.mean([1 - cosines[pair] for top in lists for pair in combinations(top, 2)])
    )
    assert get_metric("coverage@4") == np.mean(counts > 0)
    assert get_metric("gini@4") == pytest.approx(
        np.abs(counts[:, None] - counts).mean() / (2 * counts.mean())
    )
    assert get_metric("novelty@4") == pytest.approx(
        -np.log2((seen.sum(axis=0)[lists] + 1) / 10).mean()
    )


@pytest.mark.parametrize("list_count", [0, 3, 40, 700])
def test_squared_sum_norms_match_dense_sums_with_either_algorithm(list_count, monkeypatch):
    monkeypatch.setattr(list_sums, "_PRODUCT_BATCH_SIZE", 1000)
    rng = np.random.default_rng(list_count)
    # Features run from rare ones to some that nearly every target has.
    vectors = rng.random((900, 300)) * (rng.random((900, 300)) < np.geomspace(1e-3, 1, 300))
    lists = np.argsort(rng.random((list_count, 900)) * np.arange(1, 901), axis=1)[:, :5]
    lists[rng.random(lists.shape) < 0.2] = -1
    expected = [np.sum(vectors[top[top >= 0]].sum(axis=0) ** 2) for top in lists]
    assert list_sums.compute_squared_sum_norms(lists, csr_array(vectors)) == pytest.approx(expected)


@given(seeds)
def test_significance_tests_match_scipy(seed):
    values = np.random.default_rng(seed).integers(4, size=(5, 30)) / 3
    expected, actual = (
        stats.ttest_rel(values[0], values[1]),
        run_paired_t_test(values[0], values[1]),
    )
    assert (actual.p_value, actual.low, actual.high) == pytest.approx(
        (expected.pvalue, *expected.confidence_interval())
    )
    test = run_friedman_test(values)
    assert test.p_value == pytest.approx(stats.friedmanchisquare(*values).pvalue)
    assert test.mean_ranks == pytest.approx(stats.rankdata(-values, axis=0).mean(axis=1))
    assert test.critical_difference == pytest.approx(2.498 * np.sqrt(5 * 6 / (6 * 30)), rel=1e-3)


def test_paired_t_test_of_equal_values_has_p_value_one():
    assert run_paired_t_test(np.ones(5), np.ones(5)).p_value == 1
