"""The method contract, as a check that a plug-in's own tests can call."""

import io
from typing import Any

import numpy as np
import pandas as pd

from hinexp.evaluator.ranking import compute_validated_scores
from hinexp.graph.matrices import Array, compute_digest
from hinexp.loader.assemble import LoadedNetwork
from hinexp.loader.frames import build_network
from hinexp.methods.base import Method, State, build_scorer, parse_method
from hinexp.settings.task import Task
from hinexp.splitter.rules.random import RandomSplit
from hinexp.splitter.split import make_split
from hinexp.splitter.training import Training
from hinexp.support.serialization import load_archive, serialize_archive
from hinexp.trainer.states import UnserializableStateError, pack_state

_MAX_QUERY_COUNT = 70
"""More than two blocks of the walk engine."""


def check_method(
    method: Method | type[Method] | dict[str, Any],
    network: LoadedNetwork | None = None,
    task: str = "rated",
) -> None:
    """Check that a method's scores are finite, reproducible, batch-independent and serializable.

    Args:
        method: A method, its class, or a mapping such as `{"method": "ppr", "alpha": 0.8}`.
        network: The data. The default has `rated` (user to item, with ratings and timestamps)
            and `genre` (item to genre), an isolated query and target, and a second component.
        task: The relation to predict.

    Raises:
        AssertionError: If the method violates the contract, or changes the training data.
    """
    instance = parse_method({"method": method} if isinstance(method, type) else method)
    graph = (network or _build_edge_case_network()).network
    instance.validate_against(graph.schema, Task(relation=task).step)
    training = make_split(graph, Task(relation=task), RandomSplit(), seed=0).test.training
    hash_before = _hash_training(training)
    queries = np.arange(min(training.links.shape[0], _MAX_QUERY_COUNT))

    def compute_scores(method: Method, state: State, batch: Array = queries) -> Array:
        scorer = build_scorer(method, state, training)
        # A contiguous copy, as in a run: PyTorch rejects a view with negative strides.
        return np.array(compute_validated_scores(scorer, batch.copy(), training.links.shape[1]))

    def learn_state() -> State:
        try:
            return pack_state(instance.learn(training, 0))
        except UnserializableStateError as error:
            raise AssertionError(str(error)) from None

    state = learn_state()
    expected = compute_scores(instance, state)
    _assert_rule(
        np.isfinite(expected).all(), "scores must be finite, also for nodes without a link"
    )
    _assert_rule(
        _hash_training(training) == hash_before, "a method must not change the training data"
    )
    repeated = compute_scores(instance, learn_state())
    _assert_rule(_is_close(repeated, expected), "the same seed must give the same scores")
    for batch in (queries[::-1], queries[3:4], queries[::3]):
        actual = compute_scores(instance, state, batch)
        _assert_rule(
            _is_close(actual, expected[batch]),
            "scores must not depend on the other queries in the batch",
        )
    untrained = type(instance).model_validate(dict(instance))
    reloaded = compute_scores(untrained, load_archive(io.BytesIO(serialize_archive(state))))
    _assert_rule(
        _is_close(reloaded, expected), "the state must contain everything that was learned"
    )


def _assert_rule(condition: object, rule: str) -> None:
    if not condition:
        raise AssertionError(rule)


def _is_close(actual: Array, expected: Array) -> bool:
    # A float32 matrix product rounds differently for each batch size.
    return bool(np.allclose(actual, expected, rtol=1e-5, atol=1e-6 * np.abs(expected).max()))


def _hash_training(training: Training) -> str:
    relations = training.network.relations.values()
    return compute_digest(training.links, *(relation.links for relation in relations))


def _build_edge_case_network() -> LoadedNetwork:
    rng = np.random.default_rng(0)
    is_same_cluster = np.arange(50)[:, None] % 3 == np.arange(30) % 3
    rated = rng.random((50, 30)) < np.where(is_same_cluster, 0.6, 0.1)
    rated[-3:], rated[:, -3:] = False, False
    rated[-3:-1, -3:-1] = True
    users, items = rated.nonzero()
    ratings = pd.DataFrame(
        {
            "user": users,
            "item": items,
            "rating": rng.integers(1, 6, len(users)),
            "time": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.permutation(len(users)), "D"),
        }
    )
    columns = {"from": "user", "to": "item", "value": "rating", "time": "time"}
    nodes = {
        node_type: {"data": pd.DataFrame({"id": range(node_count)}), "columns": {"id": "id"}}
        for node_type, node_count in zip(("user", "item"), rated.shape, strict=True)
    }
    genres = pd.DataFrame({"item": range(27), "genre": [f"genre {item % 3}" for item in range(27)]})
    return build_network(
        {
            "rated": {"from": "user", "to": "item", "data": ratings, "columns": columns},
            "genre": {"from": "item", "to": "genre", "data": genres},
        },
        nodes,
    )
