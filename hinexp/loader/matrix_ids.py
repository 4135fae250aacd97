"""Checks that the row and column numbers of matrices refer to the ids of other tables."""

from collections.abc import Sequence

import numpy as np

from hinexp.graph.matrices import Array
from hinexp.graph.nodes import Nodes
from hinexp.loader.cells import IdColumn
from hinexp.loader.id_mapping import map_to_node_indices
from hinexp.support.errors import UserError

_REMEDY = (
    "Give the links as a table with ids, or use the matrix's numbers as ids everywhere. "
    "`offset` shifts a column that counts from another number."
)


def validate_matrix_ids(node_type: str, nodes: Nodes, columns: Sequence[IdColumn]) -> list[str]:
    """Compare the ids that are matrix indices with the explicit ids of tables.

    Args:
        node_type: The name of the node type, for messages.
        nodes: All nodes of that type.
        columns: All columns that hold its ids.

    Returns:
        A note, if the matrices add nodes and also end before some ids of the tables.

    Raises:
        UserError: If no index is an id of the tables.
    """
    indexed = [ids for ids in columns if ids.are_indices and ids.labels]
    explicit = [ids for ids in columns if not ids.are_indices and ids.labels]
    if not indexed or not explicit:
        return []
    in_matrix, in_table = _build_node_mask(nodes, indexed), _build_node_mask(nodes, explicit)
    numbers = [int(label) for ids in indexed for label in ids.labels]
    first, last = min(numbers), max(numbers)
    subject = f"the {node_type} ids of a matrix ({indexed[0].origin}) are {first} to {last}"
    if not (in_matrix & in_table).any():
        raise UserError(
            f"{subject}, and match no {node_type} id elsewhere, such as '{explicit[0].labels[0]}' "
            f"({explicit[0].origin}). {_REMEDY}"
        )
    added_count = np.count_nonzero(in_matrix & ~in_table)
    table_only = (nodes.ids[index] for index in np.flatnonzero(in_table & ~in_matrix).tolist())
    outside = [text for text in table_only if not (text.isdecimal() and first <= int(text) <= last)]
    if not added_count or not outside:
        return []
    return [
        f"T{subject[1:]}. {added_count:,} of them are in no table, while {len(outside):,} ids of "
        f"the tables, such as '{outside[0]}', are outside that range. {_REMEDY}"
    ]


def _build_node_mask(nodes: Nodes, columns: Sequence[IdColumn]) -> Array:
    mask = np.zeros(len(nodes), bool)
    for ids in columns:
        mask[map_to_node_indices(nodes, ids)] = True
    return mask
