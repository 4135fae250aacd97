"""Removal of held-out links, and of everything in other relations that leaks them."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array

from hinexp.graph.matrices import Array, has_entries, remove_entries
from hinexp.graph.network import Network
from hinexp.graph.relation import Relation
from hinexp.graph.schema import MetaPath, Step
from hinexp.splitter.links import TaskLinks
from hinexp.splitter.rules.base import SplitRule


@dataclass(frozen=True, eq=False)
class LeakRemoval:
    """The result of `remove_held_out`."""

    network: Network
    removed_row_counts: dict[str, int]
    """The rows removed from each declared relation, without the held-out links themselves."""
    reverse_links: csr_array | None
    """The links, queries × targets, that a directed task within one node type lost because their
    reverse is held out."""


def remove_held_out(
    links: TaskLinks, is_held_out: Array, rule: SplitRule, has_cutoff: bool
) -> LeakRemoval:
    """Remove the held-out links from the network, with every row that leaks one.

    A held-out pair leaves every relation between the task's two node types. Any other relation
    loses the rows that name the pair, and the first steps of the rule's `implied` paths.

    Args:
        links: The task's links.
        is_held_out: A boolean for each of `links`.
        rule: Gives `known_before` and `implied`.
        has_cutoff: Whether the temporal filter follows, and decides on the timed rows.
    """
    original, task = links.network, links.step
    held_out_pairs = links.build_matrix(is_held_out)
    if links.has_repeats:
        # A pair with a training event is known anyway. Removing it would mark the repeats.
        held_out_pairs = remove_entries(held_out_pairs, links.build_matrix(~is_held_out))
    without_rows = _remove_referring_rows(links, is_held_out, held_out_pairs, rule, has_cutoff)
    keep_masks: dict[str, Array] = {}
    for path in rule.parse_implied_paths(original.schema, task):
        name = path[0].relation
        is_implying = _find_implying_links(without_rows, path, held_out_pairs)
        keep_masks[name] = keep_masks.get(name, True) & ~is_implying
    relations = dict(without_rows.select_links(keep_masks).relations)
    relations[task.relation] = links.remove_units(is_held_out)
    network = replace(original, relations=dict(relations))
    task_link_count = network.count_links(task.relation)

    for step in get_parallel_steps(network, task, rule, has_cutoff):
        pairs = held_out_pairs.T.tocsr() if step.reverse else held_out_pairs
        if network.schema.edges[step.relation].undirected:
            pairs = pairs + pairs.T
        relations[step.relation] = relations[step.relation].remove_pairs(pairs)
    remaining = replace(network, relations=relations)

    removed_row_counts = Counter[str]()
    for name, edge in network.schema.edges.items():
        if name != task.relation:
            removed_count = _count_rows(original, name) - _count_rows(remaining, name)
            removed_row_counts[edge.graph or name] += removed_count
    removed_row_counts[task.relation] = task_link_count - remaining.count_links(task.relation)
    reverse_links = None
    if removed_row_counts[task.relation]:
        reverse_links = (network.matrix(task) - remaining.matrix(task)).astype(bool)
    return LeakRemoval(remaining, dict(+removed_row_counts), reverse_links)


def get_parallel_steps(
    network: Network, task: Step, rule: SplitRule, has_cutoff: bool
) -> list[Step]:
    """Return the steps from queries to targets, other than `task`, that lose held-out pairs.

    The exceptions are the rule's `known_before` and, with `has_cutoff`, the timed relations. A
    query's own cutoff does not filter the task's links to it, so the reverse step is listed.
    """
    query_type, target_type = network.schema.get_node_types(task)
    schema = network.schema.drop_relations(rule.known_before)
    steps = []
    for step in schema.steps(query_type):
        is_filtered_by_time = (
            has_cutoff
            and network.relations[step.relation].times is not None
            and (step.relation != task.relation or rule.has_global_cutoff)
        )
        if (
            step != task
            and schema.get_node_types(step)[1] == target_type
            and not is_filtered_by_time
        ):
            steps.append(step)
    return steps


def _count_rows(network: Network, name: str) -> int:
    """Count the rows of the relation `name`, or its links if the loader merged the rows."""
    records = network.relations[name].records
    return network.count_links(name) if records is None else len(records.rows["source"])


def _remove_referring_rows(
    links: TaskLinks,
    is_held_out: Array,
    held_out_pairs: csr_array,
    rule: SplitRule,
    has_cutoff: bool,
) -> Network:
    """Remove the side rows that name one of `held_out_pairs`, or share a held-out unit's row."""
    network, records = links.network, links.stored_relation.records
    query_type = network.schema.get_node_types(links.step)[0]
    if links.step.reverse:
        held_out_pairs = held_out_pairs.T.tocsr()
    task_row_ids = other_row_ids = np.zeros(0, np.int64)
    if records and "row" in records.rows:
        is_held_out_row = np.append(is_held_out, False)[links.map_rows_to_units()]
        id_fields = records.rows.keys() & {"row", "lookup_row"}
        row_ids = np.concatenate([records.rows[name][is_held_out_row] for name in id_fields])
        task_row_ids = row_ids[row_ids >= 0]
    if records and (rows := records.unselected_rows):
        row_ids = rows["row"][has_entries(held_out_pairs, rows["source"], rows["target"])]
        other_row_ids = row_ids[row_ids >= 0]
    relations = dict(network.relations)
    for name, edge in network.schema.drop_relations(rule.known_before).edges.items():
        relation = relations[name]
        if name == links.step.relation or relation.records is None:
            continue
        # An earlier event of another type, such as a view before the purchase, is history.
        is_filtered_by_time = (
            has_cutoff
            and relation.times is not None
            and (rule.has_global_cutoff or query_type in (edge.source, edge.target))
        )
        row_ids = task_row_ids if is_filtered_by_time else np.append(task_row_ids, other_row_ids)
        relations[name] = _remove_rows(relation, held_out_pairs, row_ids)
    return replace(network, relations=relations)


def _remove_rows(relation: Relation, held_out_pairs: csr_array, row_ids: Array) -> Relation:
    """Rebuild `relation` without `row_ids` and the rows whose task pair is held out."""
    assert relation.records is not None
    rows = relation.records.rows
    is_removed = np.zeros(len(rows["source"]), bool)
    if "task_from" in rows:
        has_pair = (rows["task_from"] >= 0) & (rows["task_to"] >= 0)
        sources, targets = rows["task_from"][has_pair], rows["task_to"][has_pair]
        is_removed[has_pair] = has_entries(held_out_pairs, sources, targets)
    if "row" in rows:
        is_removed |= np.isin(rows["row"], row_ids)
    return relation.select_rows(~is_removed)


def _find_implying_links(network: Network, path: MetaPath, held_out_pairs: csr_array) -> Array:
    """Mark the links of `path[0]` from which `path` leads a query to its held-out target."""
    first_pairs = held_out_pairs.astype(bool)
    for step in reversed(path[1:]):
        first_pairs = first_pairs @ network.matrix(network.schema.back(step)).astype(bool)
    if network.schema.edges[path[0].relation].undirected:
        first_pairs = first_pairs + first_pairs.T
    first_pairs.sum_duplicates()  # sorted rows are searched by bisection
    return has_entries(first_pairs, *network.get_pairs(path[0]))
