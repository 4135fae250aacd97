"""Tests of the random walks against reference implementations of the papers' equations."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from hinexp import build_network
from hinexp.graph.schema import Step
from hinexp.methods.base import parse_method
from hinexp.methods.heters import differentiate_smooth_auc
from hinexp.methods.learn_heterec import differentiate_cross_entropy
from hinexp.methods.shared.descent import PairwiseObjective
from hinexp.methods.shared.multivariate import MultivariateWalk
from hinexp.support.errors import UserError
from hinexp.trainer.fitting import Ranker
from hinexp.walks.solver import FixedPointSolver
from tests import oracles
from tests.support import compute_scores, create_full_training, create_random_network

seeds = st.integers(0, 10**6)


def assert_l1_close(actual, expected, tolerance=2e-4):
    assert np.all(
        np.abs(actual - expected).sum(axis=-1) <= tolerance * expected.sum(axis=-1) + 1e-7
    )


def create_random_state(training, seed):
    model = MultivariateWalk(training)
    return model.build_state(
        model.project_parameters(
            0.2 + np.random.default_rng(seed).random(len(model.get_uniform_parameters()))
        )
    )


@given(seeds, st.sampled_from([0.3, 0.8, 0.95]), st.booleans())
def test_ppr_matches_linear_solve(seed, alpha, friends):
    network = create_random_network(seed, friends=friends)
    expected = oracles.solve_restart_walk(
        network, alpha * oracles.build_untyped_transitions(network), 1 - alpha
    )
    actual = compute_scores(create_full_training(network), method="ppr", alpha=alpha)
    assert_l1_close(actual, expected)
    assert not actual[expected < 1e-14].any()


def test_ppr_transposed_solve_matches_reference_with_few_targets():
    network = create_random_network(0, users=90, items=6)
    expected = oracles.solve_restart_walk(
        network, 0.8 * oracles.build_untyped_transitions(network), 0.2
    )
    assert_l1_close(
        compute_scores(create_full_training(network), method="ppr", alpha=0.8), expected
    )


def test_ppr_without_restart_matches_limit_on_bipartite_graph():
    network = create_random_network(1, density=0.08, friends=False)
    expected = oracles.solve_restart_walk(
        network, (1 - 1e-9) * oracles.build_untyped_transitions(network), 1e-9
    )
    assert_allclose(
        compute_scores(create_full_training(network), method="ppr", alpha=1), expected, atol=1e-5
    )


@pytest.mark.parametrize("rho", [0, 0.3, 0.5, 0.75])
@pytest.mark.parametrize("seed", range(3))
def test_multivariate_walk_matches_reference(seed, rho):
    training = create_full_training(network := create_random_network(seed))
    state = create_random_state(training, seed)
    actual = compute_scores(training, state, method="div_heterec", rho=rho, tolerance=1e-5)
    for user in (0, 7, network.nodes["user"].find_indices(["23"])[0]):
        start = {"user": state["restart"]["user"] * np.eye(24)[user]}
        assert_l1_close(
            actual[user],
            oracles.solve_multivariate_walk(network, state["weights"], start, rho)["item"],
        )


def test_summed_visits_approach_fixed_point_and_report_nonconvergence():
    training = create_full_training(create_random_network(0))
    state = create_random_state(training, 0)
    method = parse_method({"method": "div_heterec", "visits": "summed"})
    scorer = method.scorer(state, training)
    assert_l1_close(
        scorer(np.arange(24)), compute_scores(training, state, method="div_heterec"), 0.05
    )
    assert "not converged" in scorer.get_notes()[0]


def test_uniform_weights_include_restart_of_each_type():
    network = create_random_network(2)
    weight_by_target_type = {"user": 1 / 4, "item": 1 / 3, "genre": 1 / 2}
    weights = {
        str(step): weight_by_target_type[network.schema.get_node_types(step)[1]]
        for step in network.schema.steps()
    }
    expected = oracles.solve_multivariate_walk(network, weights, {"user": np.eye(24)[3] / 4})[
        "item"
    ]
    assert_l1_close(
        compute_scores(create_full_training(network), method="uni_heterec")[3], expected
    )


def test_multi_type_query_matches_reference():
    training = create_full_training(network := create_random_network(3))
    state = create_random_state(training, 3)
    scorer = parse_method({"method": "div_heterec"}).scorer(state, training)
    start = {"genre": np.array([0.5, 0, 0.5, 0]), "user": np.eye(24)[1]}
    start = {name: state["restart"][name] * indicator for name, indicator in start.items()}
    actual = scorer.score_nodes({"genre": np.array([0, 2]), "user": np.array([1])})
    assert_l1_close(
        actual, oracles.solve_multivariate_walk(network, state["weights"], start, 0.5)["item"], 1e-3
    )


@pytest.mark.parametrize("rho", [0, 0.5])
def test_uniform_restart_in_other_types_matches_reference(rho):
    training = create_full_training(network := create_random_network(3, users=60, items=6))
    state = create_random_state(training, 3)
    actual = compute_scores(training, state, method="div_heterec", rho=rho, other_types="uniform")
    start = {name: beta / network.count_nodes(name) for name, beta in state["restart"].items()}
    start["user"] = state["restart"]["user"] * np.eye(60)[2]
    assert_l1_close(
        actual[2],
        oracles.solve_multivariate_walk(network, state["weights"], start, rho)["item"],
        1e-3,
    )


def test_div_heterec_with_zero_rho_equals_learn_heterec():
    training = create_full_training(create_random_network(4))
    learned = compute_scores(training, method="learn_heterec")
    assert np.array_equal(compute_scores(training, method="div_heterec", rho=0), learned)


@pytest.mark.parametrize("rho", [0, 0.5])
@pytest.mark.parametrize(
    ("loss", "other_types"),
    [("cross entropy", "uniform"), ("graded", "damped"), ("smooth auc", "no_restart")],
)
def test_gradient_matches_finite_differences(rho, loss, other_types):
    holdout = create_full_training(create_random_network(5, density=0.5)).holdout(0)
    model, queries, slope = (
        MultivariateWalk(holdout.training, other_types, np.float64),
        holdout.queries[:4],
        40,
    )
    parameters = model.project_parameters(
        0.3 + np.random.default_rng(0).random(len(model.get_uniform_parameters()))
    )
    network, is_held_out = holdout.training.network, holdout.links.toarray() > 0

    def compute_loss(point):
        state, total = model.build_state(point), 0
        for query, is_candidate in zip(queries, holdout.training.candidates(queries), strict=True):
            start = {"user": state["restart"]["user"] * np.eye(24)[query]}
            if other_types == "uniform":
                for name in ("item", "genre"):
                    start[name] = state["restart"][name] / network.count_nodes(name)
            x = (
                slope
                * oracles.solve_multivariate_walk(network, state["weights"], start, rho, steps=110)[
                    "item"
                ]
            )
            links, grades = (
                x[is_held_out[query]],
                holdout.relevance_grades[slice(*holdout.links.indptr[query : query + 2])],
            )
            margins = links[:, None] - x[is_candidate & ~is_held_out[query]]
            if loss == "smooth auc":
                total -= np.mean(1 / (1 + np.exp(-margins)))
                continue
            total += np.logaddexp(0, -margins).sum()
            if loss == "graded":
                total += np.logaddexp(0, links - links[:, None])[grades[:, None] > grades].sum()
        return total

    derivatives = (
        differentiate_smooth_auc
        if loss == "smooth auc"
        else lambda *arguments: differentiate_cross_entropy(*arguments, loss == "graded")
    )
    solver = FixedPointSolver(
        model.indexing.graph, parameters[: model.alpha_count], 1e-11, 500, rho
    )
    actual = PairwiseObjective(model, holdout, derivatives).compute_gradient(
        solver, parameters[model.alpha_count :], slope, queries
    )
    for direction in np.random.default_rng(1).normal(size=(2, len(parameters))):
        expected = (
            compute_loss(parameters + 1e-6 * direction)
            - compute_loss(parameters - 1e-6 * direction)
        ) / 2e-6
        assert actual @ direction == pytest.approx(expected, rel=1e-4)


def test_adjoint_converges_with_near_zero_visits_and_large_tolerance():
    rng = np.random.default_rng(0)
    rated = rng.random((1500, 400)) < 0.04 * rng.random((1500, 1)) ** 3 * 4 * rng.random(400) ** 3
    follows = rng.random((1500, 1500)) < 0.002
    relations = {
        "rated": {"from": "user", "to": "item", "data": rated * 1},
        "follows": {"from": "user", "to": "user", "data": follows * 1, "directed": True},
    }
    training = create_full_training(build_network(relations).network)
    graph = MultivariateWalk(training).indexing.graph
    restart = graph.build_indicator(0, np.arange(32), 0.005)
    seed = graph.build_sparse_block(graph.rows[1], rng.normal(size=(400, 32)))
    solver = FixedPointSolver(
        graph, np.array([0.13, 0.81, 0.005, 0.18]), 0.01, 500, 0.5, relaxation=1.2
    )
    assert np.isfinite(solver.compute_gradient(restart, solver.solve(restart), seed)[0]).all()
    assert not solver.has_unconverged_blocks


@pytest.mark.parametrize("method", ["learn_heterec", "div_heterec", "heters", "hetelearn"])
def test_learning_weights_planted_relation_above_noise(method):
    rng = np.random.default_rng(0)
    user_clusters, item_clusters = rng.integers(12, size=150), rng.integers(12, size=120)
    rated = rng.random((150, 120)) < np.where(user_clusters[:, None] == item_clusters, 0.3, 0.001)
    relations = {"rated": {"from": "user", "to": "item", "data": rated * 1}}
    for name in ("noise", "useful", "other_noise"):
        groups = np.eye(12)[item_clusters if name == "useful" else rng.permutation(item_clusters)]
        relations[name] = {"from": "item", "to": name, "data": groups}
    extra = {"positives": "held_out", "scale": 100} if method == "hetelearn" else {}
    training = create_full_training(build_network(relations).network)
    weights = parse_method({"method": method, **extra}).learn(training, 0)["weights"]
    assert weights["~useful"] > 1.5 * max(weights["~noise"], weights["~other_noise"])


@pytest.mark.parametrize("method", ["uni_heterec", "hetelearn"])
def test_knowledge_graph_edge_types_divide_one_weight(method):
    rng = np.random.default_rng(0)
    triples = pd.DataFrame(rng.integers([15, 40, 30], size=(300, 3)), columns=["h", "r", "t"])
    columns = {"from": "h", "type": "r", "to": "t"}
    relations = {
        "rated": {"from": "user", "to": "item", "data": 1 * (rng.random((24, 15)) < 0.3)},
        "kg": {"from": "item", "to": "entity", "data": triples, "columns": columns},
    }
    training = create_full_training(build_network(relations).network)
    if method == "hetelearn":
        weights = parse_method({"method": method, "draws": 0}).learn(training, 0)["weights"]
    else:
        model = MultivariateWalk(training)
        weights = model.build_state(model.get_uniform_parameters())["weights"]
    graph_weights = [weight for step, weight in weights.items() if step.startswith("~kg.")]
    assert len(graph_weights) > 30
    assert sum(graph_weights) == pytest.approx(weights["rated"])


def test_path_equals_product_of_transitions():
    network = create_random_network(6)
    steps = Step("follows", True), Step("rated"), Step("genre"), Step("genre", True)
    expected = np.linalg.multi_dot(
        [oracles.normalise_rows(oracles.get_dense_matrix(network, step)) for step in steps]
    )
    assert_allclose(
        compute_scores(create_full_training(network), method="path", path=list(map(str, steps))),
        expected,
        rtol=1e-6,
    )


def test_pathrank_with_pruned_guides_matches_reference():
    network = create_random_network(7, friends=False)
    forward, backward = (
        oracles.normalise_rows(oracles.get_dense_matrix(network, Step("rated", reverse)))
        for reverse in (False, True)
    )
    pruned_after_two = oracles.normalise_rows(oracles.keep_largest(forward @ backward, 3)) @ forward
    pruned_after_three = oracles.normalise_rows(
        oracles.keep_largest(forward @ backward @ forward, 4)
    )
    rows = oracles.get_rows_by_type(network)[0]
    transitions = 0.25 * oracles.build_untyped_transitions(network)
    transitions[rows["user"], rows["item"]] += 0.65 * (pruned_after_two + pruned_after_three) / 2
    actual = compute_scores(
        create_full_training(network), method="pathrank", guides="UIU(3)I + UIUI(4)"
    )
    assert_l1_close(actual, oracles.solve_restart_walk(network, transitions, 0.1))


def test_pathrank_reduces_to_ppr_and_path():
    training = create_full_training(create_random_network(8, friends=False))
    unguided = compute_scores(training, method="pathrank", w_restart=0.3, w_trans=0.7, w_path=0)
    assert_l1_close(unguided, compute_scores(training, method="ppr", alpha=0.7))
    guided = compute_scores(
        training, method="pathrank", w_restart=0.5, w_trans=0, w_path=0.5, guides="UIGI"
    )
    assert_l1_close(guided, 0.25 * compute_scores(training, method="path", path="UIGI"))


def test_walk_reports_nonconvergence_at_max_sweeps():
    holdout = create_full_training(create_random_network(9)).holdout(0)
    ranker = Ranker(parse_method({"method": "ppr", "max_sweeps": 2}), {}, holdout, 0)
    result = ranker(holdout.queries)
    assert result.notes == [
        "some walks had not converged after 2 sweeps in scoring. Increase max_sweeps."
    ]


@pytest.mark.parametrize(
    ("method", "key", "sufficient"),
    [
        ("ppr", "max_sweeps", 500),
        ("hetelearn", "draws", 200_000),
        ("heters", "batch", 24),
        ("user_cf", "neighbours", 24),
        ("item_cf", "neighbours", 24),
        ("content_knn", "neighbours", 24),
    ],
)
def test_huge_cap_gives_same_scores_as_sufficient_cap(method, key, sufficient):
    training = create_full_training(create_random_network(0))
    expected = compute_scores(training, method=method, **{key: sufficient})
    assert np.array_equal(compute_scores(training, method=method, **{key: 10**30}), expected)


def test_pathrank_with_huge_top_k_keeps_all_entries():
    training = create_full_training(create_random_network(0))
    expected = compute_scores(training, method="pathrank", guides="UIU(24)I")
    actual = compute_scores(training, method="pathrank", guides=f"UIU({10**30})I")
    assert np.array_equal(actual, expected)


@pytest.mark.parametrize("guides", ["UIU(0)I", "U(3)IUI"])
def test_pathrank_rejects_invalid_top_k(guides):
    training = create_full_training(create_random_network(0))
    with pytest.raises(UserError, match="must follow a step and be at least 1"):
        compute_scores(training, method="pathrank", guides=guides)
