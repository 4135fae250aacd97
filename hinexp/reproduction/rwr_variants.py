"""Versions of the random walk with restart that Nandanwar et al. may have run as RWR."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from hinexp.graph.matrices import Array, compute_reciprocals
from hinexp.methods.base import Scorer
from hinexp.methods.ppr import Ppr
from hinexp.methods.shared.node_indexing import (
    NodeIndexing,
    build_typed_hops,
    compute_pooled_degrees,
)
from hinexp.methods.shared.walk_scorers import FixedPointScorer
from hinexp.splitter.training import Training
from hinexp.walks.solver import FixedPointSolver

_RESTART_PROBABILITIES = (0.85, 0.5, 0.01)
"""Our RWR has 0.15. The first value mistakes α for the restart probability."""


def iterate_rwr_variants(rwr: Ppr, training: Training) -> Iterator[tuple[str, Scorer]]:
    """Yield a description and a scorer on `training` for each variant of `rwr`."""
    for probability in _RESTART_PROBABILITIES:
        variant = rwr.model_copy(update={"alpha": 1 - probability})
        yield f"an RWR restart probability of {probability}", variant.scorer({}, training)

    # With symmetric links, these two normalisations only rescale each target's score by a power of
    # its degree, up to a factor for each query.
    scorer = rwr.scorer({}, training)
    reciprocals = compute_reciprocals(
        compute_pooled_degrees(training.network, training.target_type)
    )
    yield "a symmetrically normalised RWR", lambda queries: scorer(queries) * reciprocals**0.5
    yield "a column-normalised RWR", lambda queries: scorer(queries) * reciprocals

    typed_scorer = _build_typed_scorer(rwr, training)
    yield "an RWR normalised per relation", typed_scorer
    all_nodes = {name: np.arange(len(nodes)) for name, nodes in training.network.nodes.items()}
    global_scores = typed_scorer.score_nodes(all_nodes)

    def repeat_global_scores(queries: Array) -> Array:
        return np.tile(global_scores, (len(queries), 1))

    yield "an RWR normalised per relation that restarts at all nodes", repeat_global_scores


def _build_typed_scorer(rwr: Ppr, training: Training) -> FixedPointScorer:
    """Build a walk that draws a relation of the current node type uniformly, and then a link."""
    hops = build_typed_hops(training.network)
    relation_counts = Counter(hop.source for hop in hops)
    weights = np.array([rwr.alpha / relation_counts[hop.source] for hop in hops])
    indexing = NodeIndexing(training, hops)
    solver = FixedPointSolver(indexing.graph, weights, rwr.tolerance, rwr.max_sweeps)
    return FixedPointScorer(indexing, solver, dict.fromkeys(training.network.nodes, 1 - rwr.alpha))
