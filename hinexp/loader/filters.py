"""k-core filters, which drop the nodes whose degree is below a minimum."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from hinexp.graph.matrices import Array, build_csr
from hinexp.graph.network import Network
from hinexp.graph.records import Fields, RelationRows, take_rows
from hinexp.graph.schema import Step
from hinexp.settings.data import Filters

NodeMasks = Mapping[str, Array]
"""A boolean mask over the nodes of each node type."""


def apply_filters(
    network: Network, filters: Filters, task_types: tuple[str, str] | None
) -> tuple[Network, list[dict[str, object]]]:
    """Apply the passes of `filters` once, or until convergence if `filters.repeat` is set.

    Args:
        network: The unfiltered network.
        filters: The minimum degrees of each pass.
        task_types: The node types of the task's relation, if there is a task.

    Returns:
        The filtered network, and the counts of the nodes and links that each pass dropped.
    """
    had_links = {name: network.find_linked_nodes(name) for name in network.nodes}
    retained = {name: np.ones(len(nodes), bool) for name, nodes in network.nodes.items()}
    log: list[dict[str, object]] = []
    while True:
        counts_before = _count_nonzero(retained)
        for min_degrees in filters.passes:
            failing = {
                name: retained[name] & ~_has_min_degrees(network, name, counts)
                for name, counts in min_degrees.items()
            }
            for name, nodes in failing.items():
                retained[name] &= ~nodes
            filtered = _select_links_between(network, retained)
            dropped_counts = {
                name: network.count_links(name) - filtered.count_links(name)
                for name in network.relations
            }
            log.append(
                {
                    "filter": _format_filter(min_degrees),
                    "nodes": _count_nonzero(failing),
                    "links": _count_nonzero(dropped_counts),
                }
            )
            network = filtered
        if not filters.repeat or _count_nonzero(retained) == counts_before:
            break
    isolated = {
        name: retained[name] & had_links[name] & ~network.find_linked_nodes(name)
        for name in retained
    }
    log.append({"filter": "left without a link", "nodes": _count_nonzero(isolated), "links": {}})
    return _renumber_nodes(
        network, {name: retained[name] & ~isolated[name] for name in retained}, task_types
    ), log


def _format_filter(min_degrees: Mapping[str, Mapping[str, int]]) -> str:
    return "; ".join(
        f"{name} needs {count} in {relation}"
        for name, counts in min_degrees.items()
        for relation, count in counts.items()
    )


def _count_nonzero(values: NodeMasks | Mapping[str, int]) -> dict[str, int]:
    """Return the sum of each of `values`, omitting zeros."""
    counts = {name: int(np.sum(value)) for name, value in values.items()}
    return {name: count for name, count in counts.items() if count}


def _has_min_degrees(network: Network, node_type: str, min_degrees: Mapping[str, int]) -> Array:
    is_sufficient = np.ones(network.count_nodes(node_type), bool)
    for relation, count in min_degrees.items():
        steps = network.schema.get_relation_steps(relation, node_type)
        is_sufficient &= sum(map(network.get_degrees, steps)) >= count
    return is_sufficient


def _select_links_between(network: Network, retained: NodeMasks) -> Network:
    masks = {}
    for name, edge in network.schema.edges.items():
        sources, targets = network.get_pairs(Step(name))
        masks[name] = retained[edge.source][sources] & retained[edge.target][targets]
    return network.select_links(masks)


def _renumber_nodes(
    network: Network, retained: NodeMasks, task_types: tuple[str, str] | None
) -> Network:
    """Return the subnetwork of the `retained` nodes, with consecutive indices."""
    nodes = {name: nodes.select_nodes(retained[name]) for name, nodes in network.nodes.items()}
    # The appended element maps -1, an unknown node, to itself.
    new_index = {
        name: np.append(np.where(mask, mask.cumsum() - 1, -1), -1)
        for name, mask in retained.items()
    }
    relations = {}
    for name, original in network.relations.items():
        source, target = network.schema.get_node_types(Step(name))
        sources, targets = network.get_pairs(Step(name))
        shape = len(nodes[source]), len(nodes[target])
        links = build_csr(
            new_index[source][sources], new_index[target][targets], original.links.data, shape
        )
        dropped = (
            None
            if original.dropped is None
            else original.dropped[retained[source]][:, retained[target]]
        )
        index_by_field = {"source": new_index[source], "target": new_index[target]}
        if task_types:
            index_by_field |= {
                "task_from": new_index[task_types[0]],
                "task_to": new_index[task_types[1]],
            }
        records = original.records and _renumber_records(original.records, index_by_field)
        relations[name] = replace(original, links=links, dropped=dropped, records=records)
    return Network(network.schema, nodes, relations)


def _renumber_records(records: RelationRows, index_by_field: Mapping[str, Array]) -> RelationRows:
    def renumber_rows(original_rows: Fields) -> Fields:
        rows = dict(original_rows)
        for field in rows.keys() & index_by_field.keys():
            rows[field] = index_by_field[field][rows[field]].astype(np.int32)
        return take_rows(rows, (rows["source"] >= 0) & (rows["target"] >= 0))

    unselected_rows = records.unselected_rows and renumber_rows(records.unselected_rows)
    return replace(records, rows=renumber_rows(records.rows), unselected_rows=unselected_rows)
