"""Tests of the breakdowns, against a reference implementation on the raw scores."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array

import hinexp
from hinexp.evaluator.metrics.base import EvaluationData, parse_metric
from hinexp.evaluator.ranking import rank_queries
from hinexp.experiment.breakdowns import MAX_GROUP_COUNT, Breakdowns, compute_group_bounds
from tests.support import BOOKS


class PooledRecall(hinexp.Metric):
    """One value of all queries, from the lists and the matrix of test links."""

    def overall(self, rankings, data):
        held_out = data.held_out_links.toarray()
        hits = np.take_along_axis(held_out[rankings.queries], rankings.top[:, : self.k], axis=1)
        return hits.sum() / held_out.sum()


class AllQueriesMetric(hinexp.Metric):
    def overall(self, rankings, data):
        return 1 / (len(rankings.queries) == 150)


def compute_reference_value(name, lists, held_out, targets):
    """Compute `name` from full rankings, with the test links `held_out` and catalogue `targets`."""
    ranks_by_query = [
        np.flatnonzero(links[order]) + 1 for order, links in zip(lists, held_out, strict=True)
    ]
    ranks = [query_ranks for query_ranks in ranks_by_query if len(query_ranks)]
    if name == "coverage@4":
        return np.isin(targets, [order[:4] for order in lists]).mean()
    if not ranks:
        return np.nan
    if name == "recall@4":
        return np.mean([np.mean(query_ranks <= 4) for query_ranks in ranks])
    if name == "mrr":
        return np.mean([1 / query_ranks[0] for query_ranks in ranks])
    return np.mean(np.concatenate(ranks) <= 4)


def is_in_group(group, degrees):
    low, _, high = group.removesuffix("+").partition("–")
    return (degrees >= int(low)) & (group.endswith("+") | (degrees <= int(high or low)))


@pytest.mark.parametrize("seed", range(4))
def test_breakdowns_match_reference_implementation(seed):
    rng = np.random.default_rng(seed)
    known = rng.random((40, 30)) < np.outer(rng.random(40), rng.random(30))
    known[0], known[:, 0] = False, False
    held_out = ~known & (rng.random((40, 30)) < 0.08)
    held_out[0, 0] = True
    scores, queries = rng.random((40, 30)), np.flatnonzero(held_out.any(axis=1))
    links, test = csr_array(known.astype(float)), csr_array(held_out.astype(float))
    rankings = rank_queries(lambda block: scores[block], lambda block: ~known[block], test, queries)
    metrics = list(map(parse_metric, ["recall@4", "mrr", "coverage@4", PooledRecall(4)]))
    breakdowns = Breakdowns(metrics)
    breakdowns.add_rankings(
        "M", rankings, EvaluationData(links, test, np.ones(30, bool), links.T), False
    )
    records = breakdowns.build_records()

    assert sum(records["degree"]["counts"]) == len(queries)
    assert sum(records["popularity"]["counts"]) == held_out.sum()
    lists = np.argsort(np.where(known, 1, -scores), axis=1)
    for by, record in records.items():
        assert record["groups"][0] == "0" and len(record["groups"]) > 3
        for name, means in record["means"].items():
            expected = []
            for group in record["groups"]:
                group_queries, targets = queries, np.ones(30, bool)
                if by == "degree":
                    group_queries = queries[is_in_group(group, known.sum(axis=1)[queries])]
                else:
                    targets = is_in_group(group, known.sum(axis=0))
                counted = held_out[group_queries] & targets
                expected.append(
                    compute_reference_value(
                        name, lists[group_queries], counted, np.flatnonzero(targets)
                    )
                )
            assert means["M"] == pytest.approx(expected, nan_ok=True), (by, name)


def test_degrees_count_validation_links_that_the_final_fit_lacks():
    # Query 0 and target 0 have only a validation link.
    training, validation = csr_array(np.diag([0.0, 1, 1])), csr_array(np.diag([1.0, 0, 0]))
    test, candidates = csr_array(np.roll(np.eye(3), 1, axis=1)), np.eye(3) == 0
    rankings = rank_queries(
        lambda block: np.ones((3, 3)), candidates.__getitem__, test, np.arange(3)
    )
    breakdowns = Breakdowns([parse_metric("mrr")])
    breakdowns.set_known_links(training + validation)
    breakdowns.add_rankings(
        "M", rankings, EvaluationData(training, test, np.ones(3, bool), training), False
    )
    assert [record["groups"] for record in breakdowns.build_records().values()] == [["1+"], ["1+"]]


@given(st.lists(st.integers(0, 12) | st.integers(0, 10**6), max_size=60))
def test_group_bounds_start_at_zero_and_give_nonempty_groups(degrees):
    degrees = np.array(degrees, int)
    lower_bounds = compute_group_bounds(degrees)
    assert list(lower_bounds[:2]) == [0, 1] and len(lower_bounds) <= MAX_GROUP_COUNT + 1
    sizes = np.histogram(degrees, [*lower_bounds, np.inf])[0]
    assert sizes[1:].all() or not degrees.any()


def test_weighted_group_means_match_overall_mean(books):
    config = {
        "methods": {"Popularity": "popularity", "Near": "user_cf"},
        "seeds": [0, 1],
        "metrics": ["recall@10"],
        "breakdowns": ["recall@10", "gini@1", AllQueriesMetric(1)],
    }
    results = hinexp.run(BOOKS | config)
    splits, records = results.manifest["splits"], results.manifest["breakdowns"]
    for by, total in (("degree", "queries"), ("popularity", "test links")):
        assert sum(records[by]["counts"]) == np.mean([split[total] for split in splits])
    weighted_means = np.average(
        results.breakdown("degree"), axis=1, weights=records["degree"]["counts"]
    )
    assert weighted_means == pytest.approx(results.table["recall@10"].to_numpy())
    # Popularity shows no rare target, so their exposure has no inequality to measure.
    gini = results.breakdown("popularity", "Gini@1").loc["Popularity"]
    assert np.isnan(gini.iloc[1]) and gini.iloc[-1] > 0.5
    assert any("by degree has gaps" in note for note in results.manifest["notes"])
    with pytest.raises(hinexp.UserError, match="`breakdowns`"):
        results.breakdown("degree", "auc")


def test_groups_do_not_depend_on_after_search(books):
    groups = []
    for after_search in ("train", "mask"):
        split = {"test": 0.2, "validation": 0.2, "after_search": after_search}
        results = hinexp.run(BOOKS | {"methods": {"Popularity": "popularity"}, "split": split})
        groups.append([list(results.breakdown(by)) for by in ("degree", "popularity")])
    assert groups[0] == groups[1]
