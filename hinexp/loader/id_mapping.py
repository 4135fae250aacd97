"""Mapping from the raw ids of a node type to node indices."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from hinexp.graph.matrices import Array
from hinexp.graph.nodes import Nodes, normalise_case, normalise_number
from hinexp.loader.cells import IdColumn
from hinexp.support.errors import UserError

_CANONICAL_INTEGER = re.compile("0|-?[1-9][0-9]{0,19}")


def collect_nodes(node_type: str, columns: Sequence[IdColumn], matching: str | None) -> Nodes:
    """Collect the nodes of one type from its id columns.

    Args:
        node_type: The name of the node type, for messages.
        columns: All columns that contain its ids.
        matching: The node type's `ids` key. None rejects ids that differ only in case or number
            format.

    Returns:
        The nodes, sorted by id. Merged ids are displayed as the first in that order, and merged
        numbers in their canonical form.
    """
    raw_ids = sorted(set().union(*(column.labels for column in columns)))
    if matching is None:
        _validate_no_near_duplicates(node_type, raw_ids, columns)
    nodes = Nodes(raw_ids, matching=matching)
    if matching in (None, "exact"):
        return nodes
    first_by_key = {nodes.normalise_id(raw_id): raw_id for raw_id in reversed(raw_ids)}
    display_ids = first_by_key.keys() if matching == "numbers" else first_by_key.values()
    return Nodes(sorted(display_ids), matching=matching)


def has_integer_ids(nodes: Nodes, columns: Sequence[IdColumn]) -> bool:
    """Return whether the longest of `columns` is numeric, and all ids of `nodes` are integers."""
    if not columns or not max(columns, key=lambda ids: len(ids.cell_indices)).is_numeric:
        return False
    return all(map(_CANONICAL_INTEGER.fullmatch, nodes.ids))


def map_to_node_indices(nodes: Nodes, ids: IdColumn) -> Array:
    """Return the index in `nodes` of each label of `ids`, or -1 if it is unknown."""
    if nodes not in ids.node_index_cache:
        ids.node_index_cache[nodes] = np.array(nodes.find_indices(ids.labels), np.int32)
    return ids.node_index_cache[nodes]


def _validate_no_near_duplicates(
    node_type: str, raw_ids: list[str], columns: Sequence[IdColumn]
) -> None:
    for matching, normalise in (("ignore_case", normalise_case), ("numbers", normalise_number)):
        normalised_ids = list(map(normalise, raw_ids))
        if normalised_ids == raw_ids or len(set(normalised_ids)) == len(normalised_ids):
            continue
        groups = defaultdict(list)
        for key, raw_id in zip(normalised_ids, raw_ids, strict=True):
            groups[key].append(raw_id)
        labels_by_origin = {column.origin: set(column.labels) for column in columns}
        for variants in groups.values():
            if len(variants) > 1 and not _are_codes(variants, labels_by_origin):
                raise _build_near_duplicate_error(node_type, variants, labels_by_origin, matching)


def _are_codes(variants: Sequence[str], labels_by_origin: Mapping[str, set[str]]) -> bool:
    """Return whether one column has all numeric `variants`: then 007 and 7 are distinct codes."""
    in_one_column = any(labels.issuperset(variants) for labels in labels_by_origin.values())
    return in_one_column and all(variant.isdecimal() for variant in variants)


def _build_near_duplicate_error(
    node_type: str, variants: Sequence[str], labels_by_origin: Mapping[str, set[str]], matching: str
) -> UserError:
    descriptions = []
    for variant in variants[:2]:
        origin = next(origin for origin, labels in labels_by_origin.items() if variant in labels)
        descriptions.append(f"'{variant}' ({origin})")
    cause = "how the number is written"
    if matching == "ignore_case":
        is_case = variants[0].casefold() == variants[1].casefold()
        cause = "letter case" if is_case else "their Unicode form"
    return UserError(
        f"the {node_type} ids {' and '.join(descriptions)} differ only in {cause}. Under "
        f"schema.nodes.{node_type}, set `ids: {matching}` to merge such ids, or `ids: exact` "
        f"to keep them apart, as in {node_type}: {{letter: ..., ids: {matching}}}."
    )


def find_disjoint_relations(node_masks: Mapping[str, Array]) -> list[str]:
    """Return the relations that share no node with another, given each one's `node_masks`."""
    if len(node_masks) < 2:
        return []
    relation_counts = np.sum(list(node_masks.values()), axis=0)
    return [
        name for name, mask in node_masks.items() if mask.any() and relation_counts[mask].max() == 1
    ]


def detect_list_separator(labels: Sequence[str]) -> str | None:
    """Return the separator if `labels` look like lists of ids, or else None."""
    sample = labels[:2000]
    for separator in "|;,":
        lists = [label for label in sample if separator in label]
        items = [item.strip() for label in lists for item in label.split(separator)]
        has_repeated_items = len(set(items)) < 0.7 * len(items) or not set(items).isdisjoint(sample)
        if len(lists) > 0.2 * len(sample) and (separator == "|" or has_repeated_items):
            return separator
    return None
