"""The gradient of Div-HeteRec by one solve for each parameter, against one adjoint solve."""

import numpy as np

from benchmarks.common import load_test_split, measure_time
from hinexp.methods.shared.multivariate import MultivariateWalk, get_relaxation_factor
from hinexp.walks.solver import FixedPointSolver

RHO, TOLERANCE = 0.5, 1e-4


def compute_tangent_gradient(model, weights, x, seed, restart_indicator):
    """Run Algorithm 1 with SciPy: iterate ∂x/∂θ to its fixed point for each θ. `x` is given."""
    indexing = model.indexing
    x, seed, restart_indicator = (
        {name: block[indexing.get_rows(name)] for name in indexing.type_indices}
        for block in (x, seed, restart_indicator)
    )
    y = {name: visits**RHO for name, visits in x.items()}
    slope = {name: RHO * attraction / np.maximum(x[name], 1e-30) for name, attraction in y.items()}
    hops = []
    for hop in indexing.hops:
        forward, backward = hop.matrix.astype(np.float32), hop.matrix.T.tocsr().astype(np.float32)
        z = np.maximum(forward @ y[hop.target], 1e-30)
        u = x[hop.source] / z * (z > 1e-30)
        hops.append((hop.source, hop.target, forward, backward, z, u, backward @ u))

    def compute_derivative(source_term):
        dx = {name: np.zeros_like(visits) for name, visits in x.items()}
        for _ in range(500):
            max_change = 0
            for name in indexing.type_indices:
                dy, updated = (
                    slope[name] * dx[name],
                    source_term.get(name, 0) + np.zeros_like(x[name]),
                )
                for weight, (source, target, forward, backward, z, u, inflow) in zip(
                    weights, hops, strict=False
                ):
                    if target == name:
                        du = (dx[source] - u * (forward @ dy)) / z * (z > 1e-30)
                        updated += np.float32(weight) * (dy * inflow + y[name] * (backward @ du))
                max_change = max(
                    max_change, np.abs(updated - dx[name]).sum() / max(np.abs(updated).sum(), 1e-30)
                )
                dx[name] = updated
            if max_change < TOLERANCE:
                break
        return sum(np.sum(seed[name] * dx[name], dtype=float) for name in dx)

    source_terms = [{target: y[target] * inflow} for _, target, *_, inflow in hops]
    return np.array(
        [
            compute_derivative(source_term)
            for source_term in [
                *source_terms,
                {indexing.query_type: restart_indicator[indexing.query_type]},
            ]
        ]
    )


def compare_gradients():
    """Yield the table rows of the adjoint gradient against two per-parameter gradients."""
    holdout = load_test_split("meetup_ca").training.holdout(0)
    model, queries = MultivariateWalk(holdout.training), holdout.queries[:32]
    graph, targets = model.indexing.graph, model.indexing.target_rows
    # The other types' β only damp, so that the walk depends on each α and on one β.
    parameters = model.get_uniform_parameters()[: model.alpha_count + 1]
    seed = graph.build_sparse_block(targets, holdout.links[queries].toarray().T)
    dense_seed, restart_indicator = (
        source.values[source.slots] for source in (seed, graph.build_indicator(0, queries))
    )

    def solve(point):
        solver = FixedPointSolver(
            graph, point[:-1], TOLERANCE, 500, RHO, relaxation=get_relaxation_factor(RHO)
        )
        restart = graph.build_indicator(0, queries, point[-1])
        return solver, restart, solver.solve(restart)

    def compute_adjoint_gradient():
        solver, restart, x = solve(parameters)
        transition_gradient, adjoint = solver.compute_gradient(restart, x, seed)
        return np.append(transition_gradient, np.sum(adjoint * restart_indicator))

    def compute_finite_differences():
        shifts = np.vstack([np.zeros(len(parameters)), 0.003 * np.eye(len(parameters))])
        values = [
            np.sum(solve(parameters + shift)[2][targets] * dense_seed[targets]) for shift in shifts
        ]
        return (np.array(values[1:]) - values[0]) / 0.003

    hinexp_seconds, actual = measure_time(compute_adjoint_gradient)
    for peer, tolerance, compute_gradient in (
        (
            "a solve per parameter, SciPy",
            0.002,
            lambda: compute_tangent_gradient(
                model, parameters, solve(parameters)[2], dense_seed, restart_indicator
            ),
        ),
        ("the same on hinexp's kernel", 0.05, compute_finite_differences),
    ):
        peer_seconds, expected = measure_time(compute_gradient, 2)
        error = np.linalg.norm(actual - expected) / np.linalg.norm(expected)
        assert error < tolerance, (actual, expected)
        yield (
            "One `div_heterec` gradient, 32 queries",
            peer,
            peer_seconds,
            hinexp_seconds,
            f"within {error:.0e}",
        )
