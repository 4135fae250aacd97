"""The placebo's network: a degree-preserving randomisation of the task's links."""

from dataclasses import replace

import numpy as np

from hinexp.graph.matrices import (
    Array,
    build_csr,
    encode_pairs,
    remove_entries,
)
from hinexp.graph.network import Network
from hinexp.graph.records import Fields, find_sorted_indices, get_pair_keys, sort_by_pair, take_rows
from hinexp.graph.relation import Relation
from hinexp.graph.schema import Step
from hinexp.splitter.links import TaskLinks

SWAP_ROUND_COUNT = 20
"""In each round, one swap is proposed for every link."""


def shuffle_targets(links: TaskLinks, rng: np.random.Generator) -> tuple[Network, Array]:
    """Shuffle the targets among `links`, with draws from `rng`.

    A link keeps its query, time, position and value, and all degrees stay. Events are shuffled one
    by one, so that a target repeats only by chance. The target indices are then permuted, or side
    relations would still reveal each target's total degree.

    Returns:
        The shuffled network, and for each of its task links the index of the original link.
    """
    network, task = links.network, links.step
    query_type, target_type = network.schema.get_node_types(task)
    has_one_type, is_undirected = query_type == target_type, links.reverse_indices is not None
    original_indices = np.arange(len(links))
    if is_undirected:  # each pair is shuffled once
        original_indices = original_indices[links.queries < links.targets]
    queries, targets = links.queries[original_indices], links.targets[original_indices]
    for _ in range(SWAP_ROUND_COUNT):
        if is_undirected:  # either end may be the target
            is_reversed = rng.random(len(queries)) < 0.5
            queries, targets = np.where(is_reversed, [targets, queries], [queries, targets])
        targets = _swap_targets(links, queries, targets, rng)

    permutation = _sample_target_permutation(links, rng)
    targets = permutation[targets]
    if has_one_type:
        queries = permutation[queries]
    if is_undirected:
        queries, targets = np.append(queries, targets), np.append(targets, queries)
        original_indices = np.tile(original_indices, 2)

    rows, columns = (targets, queries) if task.reverse else (queries, targets)
    order = np.argsort(encode_pairs(rows, columns), kind="stable")
    original_indices = original_indices[order]
    shuffled = _build_shuffled_relation(links, rows[order], columns[order], original_indices)
    relations = dict(network.relations)
    if not has_one_type:
        for name in relations.keys() - {task.relation}:
            relations[name] = _move_referring_rows(links, name, targets)
    return replace(network, relations=relations | {task.relation: shuffled}), original_indices


def _build_shuffled_relation(
    links: TaskLinks, sources: Array, targets: Array, original_indices: Array
) -> Relation:
    """Return the task's relation, in which the units at `original_indices` have new nodes.

    `sources` and `targets` are in the stored direction, and sorted by pair.
    """
    original = links.stored_relation
    fields = take_rows(links.fields, original_indices)
    if links.has_repeats:
        assert original.records is not None
        # Without its threshold, no shuffled event is dropped.
        rows = {"source": sources, "target": targets, "event": np.arange(len(sources))}
        rows |= {name: fields[name] for name in fields if name in ("value", "time", "position")}
        records = replace(original.records, rows=rows, unselected_rows=None)
        shuffled = Relation.from_records(records, original.links.shape)
    else:
        weights = original.links.data[original_indices]
        matrix = build_csr(sources, targets, weights, original.links.shape)
        shuffled = Relation(
            matrix, fields.get("value"), fields.get("time"), positions=fields.get("position")
        )
    if original.dropped is None:
        return shuffled
    return replace(shuffled, dropped=remove_entries(original.dropped, shuffled.links))


def _sample_target_permutation(links: TaskLinks, rng: np.random.Generator) -> Array:
    """Return for each target of `links` the one that takes over its links.

    Targets that the same side relations and features describe form a group. If every target of a
    group has a link, preprocessing may guarantee that, and the placebo must let a method exploit
    it. So those targets are permuted among themselves, and so are all the others.
    """
    network, step, target_count = links.network, links.step, links.shape[1]
    query_type, target_type = network.schema.get_node_types(step)
    is_linked = np.bincount(links.targets, minlength=target_count) > 0
    if query_type == target_type:
        is_linked[links.queries] = True
    side_steps = [
        side
        for side in network.schema.get_folded_steps(target_type)
        if side.relation != step.relation
    ]
    memberships = [
        np.zeros(target_count, bool),
        *(network.get_degrees(side) > 0 for side in side_steps),
    ]
    if features := network.nodes[target_type].features:
        memberships.append(features.is_present)
    if (dropped := links.stored_relation.dropped) is not None:
        memberships.append(dropped.sum(axis=1 if step.reverse else 0) > 0)
    group_ids = np.unique(np.column_stack(memberships), axis=0, return_inverse=True)[1].ravel()
    is_guaranteed = (np.bincount(group_ids, ~is_linked) == 0)[group_ids]
    permutation = np.empty(target_count, int)
    permutation[np.argsort(is_guaranteed, kind="stable")] = np.lexsort(
        (rng.random(target_count), is_guaranteed)
    )
    return permutation


def _move_referring_rows(links: TaskLinks, name: str, new_targets: Array) -> Relation:
    """Return the relation `name`, whose rows follow their task link to its `new_targets`.

    So the split removes rows as it does in the real data, and any leak through that shows.
    """
    relation, schema = links.network.relations[name], links.network.schema
    if relation.records is None:
        return relation
    link_indices = _find_referenced_links(links, relation.records.rows)
    if (link_indices < 0).all():
        return relation
    rows = {field: values for field, values in relation.records.rows.items() if field != "row"}
    is_moved, target_type = link_indices >= 0, schema.get_node_types(links.step)[1]
    for field, node_type in zip(
        ("source", "target"), schema.get_node_types(Step(name)), strict=True
    ):
        if node_type == target_type and not relation.records.undirected:
            names_target = is_moved & (rows[field] == links.targets[link_indices])
            rows[field] = np.where(names_target, new_targets[link_indices], rows[field])
    pair = [links.queries, new_targets]
    rows["task_from"], rows["task_to"] = (
        np.where(is_moved, end[link_indices], -1)
        for end in (pair[::-1] if links.step.reverse else pair)
    )
    records = replace(relation.records, rows=sort_by_pair(rows, relation.records.duplicates))
    return Relation.from_records(records, relation.links.shape)


def _find_referenced_links(links: TaskLinks, rows: Fields) -> Array:
    """Return the index of the task link that each of a side relation's `rows` names, or -1."""
    link_keys = get_pair_keys(links.fields)
    task_records = links.stored_relation.records
    task_rows = task_records.rows if task_records else {}
    if task_records and task_records.unselected_rows:
        task_rows = {
            field: np.append(task_rows[field], values)
            for field, values in task_records.unselected_rows.items()
        }
    if "task_from" in rows:
        return find_sorted_indices(encode_pairs(rows["task_from"], rows["task_to"]), link_keys)
    if "row" not in rows or "row" not in task_rows:
        return np.full(len(rows["source"]), -1)
    order = np.argsort(task_rows["row"])
    task_link_indices = np.append(
        find_sorted_indices(get_pair_keys(task_rows), link_keys)[order], -1
    )
    task_row_indices = find_sorted_indices(rows["row"], task_rows["row"][order])
    return np.where(rows["row"] >= 0, task_link_indices[task_row_indices], -1)


def _swap_targets(
    links: TaskLinks, queries: Array, targets: Array, rng: np.random.Generator
) -> Array:
    """Swap the `targets` of random pairs of units, unless that makes a duplicate or a loop."""
    query_type, target_type = links.network.schema.get_node_types(links.step)

    def encode_links(ends: Array) -> Array:
        if links.reverse_indices is not None:
            return encode_pairs(np.minimum(queries, ends), np.maximum(queries, ends))
        return encode_pairs(queries, ends)

    first, second = rng.permutation(len(queries))[: len(queries) // 2 * 2].reshape(2, -1)
    partner = np.arange(len(queries))
    partner[first], partner[second] = second, first
    proposed = targets[partner]
    is_rejected = (queries == proposed) & (query_type == target_type)
    if not links.has_repeats:
        distinct, key_indices, counts = np.unique(
            encode_links(proposed), return_inverse=True, return_counts=True
        )
        exists = find_sorted_indices(distinct, np.sort(encode_links(targets))) >= 0
        is_rejected |= (exists | (counts > 1))[key_indices]
    return np.where(is_rejected | is_rejected[partner], targets, proposed)
