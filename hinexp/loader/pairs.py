"""Reading of files of (query, target) pairs: predefined splits, candidates and external scores."""

from pathlib import Path

import numpy as np
from scipy.sparse import csr_array

from hinexp.graph.matrices import Array, has_entries
from hinexp.graph.network import Network
from hinexp.graph.records import Fields
from hinexp.graph.schema import Step
from hinexp.loader.archives import get_decompressed_name
from hinexp.loader.readers import read_table
from hinexp.loader.rows import ParsedEdges, concatenate_edges, read_rows
from hinexp.loader.store import TableStore
from hinexp.loader.table import MissingColumnError, Table
from hinexp.loader.texts import factorize_cells
from hinexp.settings.data import RelationSettings
from hinexp.settings.source import FORMATS, Columns, Source
from hinexp.support.errors import UserError

_ENDPOINTS = ("source", "target")


def read_split_part(
    path: Path,
    relation: RelationSettings,
    store: TableStore,
    network: Network,
    task: Step,
    filtered: bool,
) -> Array:
    """Read one partition of a predefined split.

    Args:
        path: A file with the columns of an export, or in the layout of the relation's files.
        relation: The config of the task's relation.
        store: The source of the table that `relation` joins.
        network: The loaded network.
        task: The step from queries to targets.
        filtered: Whether a k-core filter was applied, so that unknown nodes are skipped.

    Returns:
        The query and target indices of the partition's links, of shape (2, link count).
    """
    rows = _read_export_layout(path, relation)
    if rows:
        pairs = _map_to_nodes(rows, network, task)
        indices = np.array([pairs[endpoint] for endpoint in _ENDPOINTS])
    else:
        pairs = _map_to_nodes(
            _read_relation_layout(path, relation, store), network, Step(task.relation)
        )
        indices = np.array(
            [pairs[endpoint] for endpoint in (_ENDPOINTS[::-1] if task.reverse else _ENDPOINTS)]
        )
    known = indices[:, (indices >= 0).all(axis=0)]
    is_link = has_entries(network.matrix(task), *known)
    was_read = is_link.copy()
    below_threshold = network.relations[task.relation].dropped
    if below_threshold is not None:
        was_read |= has_entries(below_threshold, *(known[::-1] if task.reverse else known))
    unknown_count = np.count_nonzero(~was_read)
    if not filtered:
        unknown_count += indices.shape[1] - known.shape[1]
    if unknown_count:
        raise UserError(
            f"{path.name} has {unknown_count:,} pairs that the relation {task.relation} lacks. "
            f"List every part of the split under schema.relations.{task.relation}.file too."
        )
    return np.asarray(known[:, is_link])


def read_scores(path: Path, network: Network, task: Step) -> tuple[Fields, set[str]]:
    """Read the scores in `path` as rows of node indices, and the values of its `split` column."""
    columns = Columns.model_validate({"from": "query", "to": "target", "value": "score"})
    try:
        table = read_table(path, Source(), [*columns.column_keys, "split"])
        splits = set(factorize_cells(table.columns["split"])[1])
    except MissingColumnError:
        table, splits = read_table(path, Source(), columns.column_keys), set()
    rows = read_rows(table, columns, requires_target=True, value_kind="scores")
    pairs = _map_to_nodes(rows, network, task)
    _validate_known_nodes(table, columns, rows, pairs, network.schema.get_node_types(task))
    return pairs, splits


def read_candidates(
    path: Path, source: Source, network: Network, task: Step, filtered: bool
) -> csr_array:
    """Read the candidate targets of each query.

    Args:
        path: The file of (query, target) pairs.
        source: Its format keys.
        network: The loaded network.
        task: The step from queries to targets.
        filtered: Whether a k-core filter was applied, so that unknown nodes are skipped.

    Returns:
        A boolean matrix of shape (query count, target count).
    """
    source.validate_format_keys([get_decompressed_name(path)])
    endpoints = ("query", "target") if source.has_column_names else (1, 2)
    columns = Columns.model_validate({"from": endpoints[0], "to": endpoints[1]})
    try:
        table = read_table(path, source, columns.column_keys)
    except MissingColumnError as error:
        raise UserError(
            f"{error} If each line is a query with its candidates, write "
            "`listed: {file: ..., format: adjacency}`."
        ) from error
    rows = read_rows(table, columns, requires_target=False)
    pairs = _map_to_nodes(rows, network, task)
    if not filtered:
        _validate_known_nodes(table, columns, rows, pairs, network.schema.get_node_types(task))
    known = (pairs["source"] >= 0) & (pairs["target"] >= 0)
    entries = np.ones(np.count_nonzero(known), bool)
    shape = network.matrix(task).shape
    return csr_array((entries, (pairs["source"][known], pairs["target"][known])), shape)


def _validate_known_nodes(
    table: Table, columns: Columns, rows: ParsedEdges, pairs: Fields, node_types: tuple[str, str]
) -> None:
    for endpoint, node_type in zip(_ENDPOINTS, node_types, strict=True):
        unknown = np.flatnonzero(pairs[endpoint] < 0)
        if len(unknown):
            label = rows.ids[endpoint].labels[rows.fields[endpoint][unknown[0]]]
            row, column_key = (
                rows.fields["row"][unknown[0]],
                getattr(columns, endpoint).column_keys[0],
            )
            raise table.build_cell_error(
                row, column_key, f"the network has no {node_type} '{label}'."
            )


def _map_to_nodes(rows: ParsedEdges, network: Network, step: Step) -> Fields:
    node_types = network.schema.get_node_types(step)
    return concatenate_edges(
        [rows], dict(zip(_ENDPOINTS, (network.nodes[name] for name in node_types), strict=True))
    )


def _read_export_layout(path: Path, relation: RelationSettings) -> ParsedEdges | None:
    """Read the columns `query` and `target` of `path`, or return None if it lacks them."""
    source = Source(encoding=relation.encoding)
    if not FORMATS[source.get_format(path.name)].has_column_names:
        return None
    columns = Columns.model_validate({"from": "query", "to": "target"})
    try:
        table = read_table(path, source, columns.column_keys)
    except MissingColumnError:
        return None
    return read_rows(table, columns, requires_target=True)


def _read_relation_layout(path: Path, relation: RelationSettings, store: TableStore) -> ParsedEdges:
    """Read the pairs in `path` with the keys of `relation`. Values and times are optional."""
    endpoints = Columns.model_validate(
        {"from": relation.resolved_columns.source, "to": relation.resolved_columns.target}
    )
    # Where a value or a time may be missing, it decides which rows are links.
    optional_columns = {
        role: column
        for role in ("value", "time")
        if (column := getattr(relation.resolved_columns, role)) and column.missing
    }
    columns = endpoints.model_copy(update=optional_columns)
    try:
        table = _read_relation_file(path, relation, store, columns)
    except MissingColumnError:
        columns = endpoints
        table = _read_relation_file(path, relation.model_copy(update={"where": {}}), store, columns)
    return read_rows(table, columns, requires_target=True)


def _read_relation_file(
    path: Path, relation: RelationSettings, store: TableStore, columns: Columns
) -> Table:
    """Read `columns` of `path` as a file of `relation`, whose lookup table is in `store`."""
    if not relation.join or store.frames:
        return read_table(path, relation, columns.column_keys)
    single_file = relation.model_copy(update={"file": [str(path.absolute())]})
    return store.read_tables(single_file, columns.column_keys)[0]
