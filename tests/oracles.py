"""Dense, literal reference implementations of the papers' equations."""

import numpy as np


def divide(numerator, denominator):
    return np.divide(
        numerator,
        denominator,
        out=np.zeros(np.broadcast(numerator, denominator).shape),
        where=denominator != 0,
    )


def normalise_rows(matrix):
    return divide(matrix, matrix.sum(axis=1, keepdims=True))


def get_dense_matrix(network, step):
    return network.matrix(step).toarray().astype(float)


def get_rows_by_type(network):
    ends = np.cumsum([0, *map(network.count_nodes, network.nodes)])
    return dict(zip(network.nodes, map(slice, ends, ends[1:]), strict=True)), ends[-1]


def build_supra_adjacency(network, get_block):
    """Assemble the supra-adjacency matrix from `get_block(step)` for each step."""
    rows, size = get_rows_by_type(network)
    matrix = np.zeros((size, size))
    for step in network.schema.steps():
        source, target = network.schema.get_node_types(step)
        matrix[rows[source], rows[target]] += get_block(step)
    return matrix


def build_untyped_transitions(network):
    return normalise_rows(
        build_supra_adjacency(network, lambda step: get_dense_matrix(network, step))
    )


def solve_restart_walk(network, transitions, restart):
    """Solve r = transitionsᵀ·r + restart·t for all users, as a users × items matrix."""
    rows, size = get_rows_by_type(network)
    return (restart * np.linalg.inv(np.eye(size) - transitions))[rows["user"], rows["item"]]


def solve_multivariate_walk(network, weights, start, rho=0, summed=False, steps=300):
    """Iterate eqs. 8 to 10 of Nandanwar et al. `start` is β·q for each type in the query."""
    x = {name: np.zeros(network.count_nodes(name)) for name in network.nodes}
    visits = {name: np.zeros_like(old) for name, old in x.items()}
    for iteration in range(steps):
        new = {name: start.get(name, 0) + np.zeros_like(old) for name, old in x.items()}
        reinforcing = rho and iteration >= 30  # reinforcement preserves zeros
        visits = {name: summed * visits[name] + reinforcing * x[name] ** rho for name in x}
        for step in network.schema.steps():
            source, target = network.schema.get_node_types(step)
            transitions = normalise_rows(get_dense_matrix(network, step))
            if reinforcing:
                transitions = normalise_rows(transitions * visits[target])
            new[target] += weights[str(step)] * transitions.T @ x[source]
        x = new
    return x


def build_hetelearn_matrix(network, weights):
    return build_supra_adjacency(
        network, lambda step: weights[str(step)] * normalise_rows(get_dense_matrix(network, step))
    ).T


def compute_hetelearn_walk(network, weights, user, k, alpha):
    """Compute eq. 5 of Jiang et al., and its derivative for each weight (eq. 8)."""
    rows, size = get_rows_by_type(network)
    transitions, t = build_hetelearn_matrix(network, weights), np.eye(size)[rows["user"]][user]
    r, derivatives = t, {name: np.zeros(size) for name in weights}
    for _ in range(k):
        for name in weights:
            relation_matrix = build_hetelearn_matrix(
                network, {other: other == name for other in weights}
            )
            derivatives[name] = alpha * (relation_matrix @ r + transitions @ derivatives[name])
        r = alpha * transitions @ r + (1 - alpha) * t
    return r[rows["item"]], np.array(
        [derivative[rows["item"]] for derivative in derivatives.values()]
    )


def keep_largest(matrix, count):
    rounded = matrix.astype(np.float32)
    return matrix * (rounded >= np.sort(rounded, axis=1)[:, -count, None])


def compute_cosines(matrix):
    unit = divide(matrix, np.linalg.norm(matrix, axis=1, keepdims=True))
    return unit @ unit.T * (1 - np.eye(len(matrix)))
