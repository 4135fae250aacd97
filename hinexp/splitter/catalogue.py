"""The catalogue of ranked targets, and the degrees that membership in it guarantees."""

import numpy as np

from hinexp.graph.matrices import Array
from hinexp.graph.network import Network
from hinexp.graph.schema import Step
from hinexp.settings.task import Task


def build_catalogue(network: Network, task: Task) -> Array:
    """Return a boolean for each target of `task` in `network`: whether it is ranked at all."""
    if not task.candidates:
        return np.ones(network.count_nodes(network.schema.get_node_types(task.step)[1]), bool)
    step = network.schema.get_feature_step(task.step, task.candidates)
    return _find_nodes_with_rows(network, step)


def _find_nodes_with_rows(network: Network, step: Step) -> Array:
    """Mark the source nodes of `step` that have a link, or a pair that `keep` dropped."""
    has_rows = network.get_degrees(step) > 0
    relation = network.relations.get(step.relation)
    if relation and relation.dropped is not None:
        has_rows |= relation.dropped.sum(axis=0 if step.reverse else 1) > 0
    return np.asarray(has_rows)


def compute_min_degree(network: Network, task: Task, catalogue: Array) -> int:
    """Return the number of task links that preprocessing guarantees each target of `catalogue`.

    A k-core filter gives such a guarantee, and so does a catalogue of only the linked targets.
    """
    reverse_step = network.schema.back(task.step)
    degrees = network.get_degrees(reverse_step)[catalogue]
    if not len(degrees):
        return 0
    if degrees.min() > 0:
        return int(degrees.min())
    # A target that is there only for its rows in the task's table, or in a side table of "all
    # products ever sold", has a held-out link unless all those rows were low ratings.
    has_task_rows = _find_nodes_with_rows(network, reverse_step)[catalogue]
    if has_task_rows.all():
        return 1
    for step in network.schema.get_folded_steps(network.schema.get_node_types(reverse_step)[0]):
        if step.relation != task.relation:
            has_side_link = network.get_degrees(step)[catalogue] > 0
            if (
                has_task_rows[has_side_link].all()
                and 2 * has_side_link.sum() >= has_task_rows.sum()
            ):
                return 1
    return 0


def is_link_guaranteed(network: Network, task: Task, catalogue: Array) -> bool:
    """Return whether some row of some relation names every target of `catalogue`."""
    reverse_step = network.schema.back(task.step)
    target_type = network.schema.get_node_types(reverse_step)[0]
    has_rows = network.find_linked_nodes(target_type) | _find_nodes_with_rows(network, reverse_step)
    return bool(has_rows[catalogue].all())
