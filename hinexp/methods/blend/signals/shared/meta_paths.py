"""Enumerates meta-paths by beam search. The cost is linear in the number of relations."""

from collections.abc import Callable, Iterable

import numpy as np

from hinexp.graph.schema import MetaPath, Schema, Step
from hinexp.methods.blend.signals.context import SignalContext

_UNMEASURED_Z_SCORE = 3
"""Assumed for a relation that touches neither the queries nor the targets."""


def enumerate_meta_paths(context: SignalContext, max_length: int) -> list[MetaPath]:
    """List the most promising meta-paths from queries to targets, of up to `max_length` steps."""
    training, schema, hyperparameters = context.training, context.schema, context.hyperparameters
    sort_key = build_path_sort_key(context)
    outgoing_steps = {node_type: schema.get_folded_steps(node_type) for node_type in schema.letters}
    paths: list[MetaPath] = []
    prefixes: list[MetaPath] = [(step,) for step in outgoing_steps[training.query_type]]
    for length in range(1, max_length + 1):
        prefixes.sort(key=sort_key)
        complete_paths = [
            path
            for path in prefixes
            if schema.get_node_types(path[-1])[1] == training.target_type
            and path != (training.step,)
        ]
        paths += complete_paths[: hyperparameters.max_path_counts[length - 1]]
        if length < max_length:
            prefixes = [
                (*path, step)
                for path in prefixes[: hyperparameters.path_beam_width]
                for step in outgoing_steps[schema.get_node_types(path[-1])[1]]
            ]

    # The search treats a knowledge graph as one relation, so its best types are added singly.
    typed_steps = [
        step for step in context.target_attributes.steps if schema.fold_step(step) != step
    ]
    suffixes = list_similarity_paths(schema, typed_steps[: hyperparameters.max_relation_count])
    return paths + [(training.step, *suffix) for suffix in suffixes if len(suffix) < max_length]


def build_path_sort_key(
    context: SignalContext,
) -> Callable[[MetaPath], tuple[float, int, MetaPath]]:
    """Build a key that sorts paths by their relations' z-scores in `context`, the best first.

    Ties go to the path whose smallest relation is larger. The order of declaration has no effect.
    """
    schema, network, task = context.schema, context.training.network, context.training.step
    costs, link_counts = {}, {}
    for step in schema.get_folded_steps():
        typed_steps = schema.unfold_step(step)
        z_scores = [
            attributes.z_scores[directed_step]
            for attributes in (context.target_attributes, context.query_attributes)
            for typed_step in typed_steps
            for directed_step in (typed_step, schema.back(typed_step))
            if directed_step in attributes.z_scores
        ]
        z_score = max(z_scores, default=_UNMEASURED_Z_SCORE)
        costs[step] = 0 if step.relation == task.relation else 1 / np.log(3 + max(z_score, 0))
        link_counts[step] = sum(
            network.relations[typed_step.relation].links.nnz for typed_step in typed_steps
        )

    def get_sort_key(path: MetaPath) -> tuple[float, int, MetaPath]:
        cost = round(sum(costs[step] for step in path), 6)
        return cost, -min(link_counts[step] for step in path), path

    return get_sort_key


def list_similarity_paths(schema: Schema, steps: Iterable[Step]) -> list[MetaPath]:
    """List the paths by which the side `steps` connect two nodes of their start type."""
    paths: list[MetaPath] = []
    for step in steps:
        paths.append((step, schema.back(step)))
        if len(set(schema.get_node_types(step))) == 1:
            paths += [(step,), (schema.back(step),)]
    return paths
