import numpy as np
import pytest
from numpy.testing import assert_allclose

from hinexp import build_network
from hinexp.methods.hetelearn import HeteLearn
from hinexp.methods.shared.node_indexing import NodeIndexing, build_typed_hops
from hinexp.walks.ascent import MarginGradients, apply_gradient_ascent
from tests import oracles
from tests.support import compute_scores, create_full_training, create_random_network

NETWORK = create_random_network(0)
INDEXING = NodeIndexing(create_full_training(NETWORK), build_typed_hops(NETWORK))
INITIAL_WEIGHTS = np.random.default_rng(0).dirichlet(np.ones(6))


def name_weights(weights):
    return dict(zip(map(str, INDEXING.get_first_steps()), weights, strict=True))


def get_sample_rows(user, positive, negative):
    return [INDEXING.query_rows[user], *INDEXING.target_rows[[positive, negative]]]


@pytest.mark.parametrize("k", [1, 2, 3, 6])
def test_scores_and_gradients_match_reference(k):
    expected, derivatives = oracles.compute_hetelearn_walk(
        NETWORK, name_weights(INITIAL_WEIGHTS), 0, k, 0.7
    )
    actual = compute_scores(
        create_full_training(NETWORK),
        {"weights": name_weights(INITIAL_WEIGHTS)},
        method="hetelearn",
        steps=k,
        alpha=0.7,
    )
    assert_allclose(actual[0], expected, rtol=1e-6)

    margins = MarginGradients(INDEXING.graph, HeteLearn(steps=k, alpha=0.7).step_coefficients)
    # Two blocks, to check that stale scratch data from the first does not affect the second.
    for samples in np.random.default_rng(k).integers(15, size=(2, 5, 3)):
        actual, gradients = margins(
            INITIAL_WEIGHTS, np.array([get_sample_rows(*sample) for sample in samples])
        )
        for margin, gradient, (user, positive, negative) in zip(
            actual, gradients, samples, strict=True
        ):
            r, derivatives = oracles.compute_hetelearn_walk(
                NETWORK, name_weights(INITIAL_WEIGHTS), user, k, 0.7
            )
            assert margin == pytest.approx(r[positive] - r[negative], abs=1e-7)
            assert_allclose(
                gradient, derivatives[:, positive] - derivatives[:, negative], atol=1e-7
            )


def test_gradient_ascent_matches_algorithm_1():
    gradients = np.random.default_rng(1).normal(size=(12, 6))
    expected, rate = INITIAL_WEIGHTS, 50.0
    for gradient in gradients:
        while (expected + rate * gradient).min() < 0:
            rate /= 2
        expected = np.maximum(expected + rate * gradient, 1e-3)
        expected /= expected.sum()
    actual = INITIAL_WEIGHTS.copy()
    assert apply_gradient_ascent(actual, gradients, 50.0, np.full(6, 1e-3))[0] == rate < 50
    assert_allclose(actual, expected)


def learn_weights(training, seed=0, **hyperparameters):
    state = HeteLearn(**hyperparameters).learn(training, seed)
    return np.array(list(state["weights"].values())), state


def test_batched_ascent_converges_to_per_sample_weights():
    training, rng, expected = (
        create_full_training(NETWORK),
        np.random.default_rng(0),
        INITIAL_WEIGHTS,
    )
    links = training.links.toarray()
    weight_history = []
    for user, positive in rng.choice(np.argwhere(links), 500):
        negative = rng.choice(np.flatnonzero(links[user] == 0))
        r, derivatives = oracles.compute_hetelearn_walk(
            NETWORK, name_weights(expected), user, 3, 0.8
        )
        slope = 1 / (1 + np.exp(r[positive] - r[negative]))
        step = 0.5 * slope * (derivatives[:, positive] - derivatives[:, negative])
        expected = np.maximum(expected + step, 1e-3)
        expected /= expected.sum()
        weight_history.append(expected)
    assert_allclose(learn_weights(training)[0], np.mean(weight_history[250:], axis=0), atol=0.05)


def test_ascent_continues_with_small_updates():
    rng = np.random.default_rng(0)
    relations = {
        "rated": {"from": "user", "to": "item", "data": 1 * (rng.random((12, 900)) < 0.5)},
        "genre": {"from": "item", "to": "genre", "data": 1 * (rng.random((900, 4)) < 0.3)},
    }
    training = create_full_training(build_network(relations).network)
    (first, state), (second, _) = learn_weights(training, 0), learn_weights(training, 1)
    assert_allclose(first, second, atol=0.02)
    assert 5000 < state["draws"] < HeteLearn().draws and not state["notes"]

    unconverged, state = learn_weights(training, draws=2000)
    assert np.abs(unconverged - first).sum() > 0.1
    assert state["notes"] == ["HeteLearn had not converged after 2,000 draws."]
