"""Attributes the retrieval stage's score to meta-paths. The reranker's output is not attributed."""

from collections import defaultdict

import numpy as np

from hinexp.graph.matrices import Array, compute_reciprocals
from hinexp.graph.schema import MetaPath
from hinexp.methods.base import NodeQuery
from hinexp.methods.blend.queries import QueryBlock, find_path_to_targets, list_cold_start_steps
from hinexp.methods.blend.retrieval.model import RetrievalModel, compute_signal_readers
from hinexp.methods.blend.retrieval.scores import compute_log_features
from hinexp.methods.blend.signals.meta_path import MetaPathSignal


def compute_path_contributions(
    model: RetrievalModel, query: NodeQuery, targets: Array
) -> dict[MetaPath, Array]:
    """Compute what each meta-path adds to the scores, compared with having no instance of it.

    Args:
        model: The retrieval stage.
        query: Node indices by type: one known query, or the nodes of a cold-start query.
        targets: Target indices, of shape `(count,)`.

    Returns:
        For each meta-path from a node type of `query`, contributions of shape `(count,)`.
    """
    training, contributions = model.context.training, {}
    proxy_count = model.context.hyperparameters.cold_start_proxy_count
    for node_type, nodes in query.items():
        if node_type == training.query_type and len(query) == len(nodes) == 1:
            block = QueryBlock.from_node_indices(training, nodes)
        else:
            block = QueryBlock.from_node_query(training, {node_type: nodes}, proxy_count)
        proxy_path = find_path_to_targets(training, node_type)
        for path, contribution in _attribute_score(model, block, targets).items():
            # A cold-start query is no node, so its paths are rewritten to start at the given nodes.
            if node_type == training.query_type:
                contributions[path] = contribution
            elif path[0] in list_cold_start_steps(training, node_type) and path[1:]:
                contributions[path[1:]] = contribution
            elif path[0] == training.step and proxy_path and training.target_type not in query:
                contributions[proxy_path + path[1:]] = contribution
    return contributions


def _attribute_score(
    model: RetrievalModel, block: QueryBlock, targets: Array
) -> dict[MetaPath, Array]:
    """Attribute the scores of `targets` for the one query of `block` to paths from that query."""
    context, query_indices = model.context, np.zeros(len(targets), int)
    contributions: dict[MetaPath, Array] = defaultdict(lambda: np.zeros(len(targets)))
    readers = model.compute_scores(block)[1]
    for signal, read_values, weights in zip(model.signals, readers, model.weights, strict=True):
        values = read_values(query_indices, targets)
        term = compute_log_features(values, context.hyperparameters) @ weights
        paths = signal.get_explanation_paths(context)
        if not signal.is_pooled:
            (path,) = paths
            contributions[path] += term
        elif paths:
            path_signals = [MetaPathSignal("balanced", path) for path in paths]
            path_readers = compute_signal_readers(context, path_signals, block)
            strengths = np.log1p([read(query_indices, targets) for read in path_readers])
            for path, strength in zip(paths, strengths, strict=True):
                contributions[path] += term * strength * compute_reciprocals(strengths.sum(axis=0))
    return contributions
