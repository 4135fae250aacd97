"""Reading of a node list's features, and their alignment with the node indices."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from hinexp.graph.features import NodeFeatures, Vectors
from hinexp.graph.matrices import Array, count_row_entries
from hinexp.graph.nodes import Nodes
from hinexp.loader.feature_numbers import read_feature_numbers
from hinexp.loader.feature_vectors import read_vector_columns, read_vector_file
from hinexp.loader.id_mapping import map_to_node_indices
from hinexp.loader.sources import NodeList
from hinexp.loader.table import ColumnKey, Table
from hinexp.loader.texts import NULLS, factorize_cells
from hinexp.loader.tfidf import compute_tfidf
from hinexp.settings.nodes import Features


def read_features(
    settings: Features, lists: Sequence[NodeList], nodes: Nodes, directory: Path
) -> tuple[NodeFeatures, list[str]]:
    """Read the features of `nodes`. A node with several rows gets all its texts, and mean values.

    Args:
        settings: The columns and files of each kind of feature.
        lists: The node lists, whose tables have those columns.
        nodes: All nodes of the type. One that is in no list has missing values.
        directory: The directory of the `.npy` files.

    Returns:
        The features, and a note for each whose values differ between the rows of a node.
    """
    tables, rows_by_node = [node_list.table for node_list in lists], _match_rows(lists, nodes)
    notes = []

    def align_values(name: str, values: Array) -> Array:
        aligned, conflicting_nodes = _average_rows(values, rows_by_node)
        if len(conflicting_nodes):
            notes.append(
                f"In {tables[0].name}, rows with the same id differ in the feature {name}, and "
                f"their mean is used. Ids affected: {len(conflicting_nodes):,}, such as "
                f"'{nodes.ids[conflicting_nodes[0]]}'."
            )
        return aligned

    text, terms = None, list[str]()
    if settings.text:
        text, terms = compute_tfidf(_collect_documents(tables, settings.text, rows_by_node))
    number_names, numbers = list(map(str, settings.number_keys)), []
    for name, column in zip(number_names, settings.number, strict=True):
        values = np.concatenate([read_feature_numbers(table, column) for table in tables])
        numbers.append(align_values(name, values[:, None]))
    matrices = read_vector_columns(tables, settings.vector_keys)
    matrices |= {file: read_vector_file(directory / file, tables) for file in settings.array_files}
    vectors = {}
    for name in list(matrices):
        values = align_values(name, matrices.pop(name))
        is_missing = np.isnan(values)
        values[is_missing] = 0
        vectors[name] = Vectors(values, ~is_missing.all(axis=1))
    features = NodeFeatures(
        text=text,
        text_columns=list(map(str, settings.text)),
        terms=terms,
        numbers=np.hstack(numbers) if numbers else None,
        number_columns=number_names,
        vectors=vectors,
    )
    return features, notes


def describe_features(features: NodeFeatures) -> list[dict[str, Any]]:
    """Return the name, kind, dimension and count of nodes with a value for each of `features`."""
    entries = []
    if features.text is not None:
        has_terms = count_row_entries(features.text) > 0
        entries.append((", ".join(features.text_columns), "text", len(features.terms), has_terms))
    if features.numbers is not None:
        for name, values in zip(features.number_columns, features.numbers.T, strict=True):
            entries.append((name, "number", 1, ~np.isnan(values)))
    for name, vectors in features.vectors.items():
        entries.append((name, "vector", vectors.values.shape[1], vectors.is_present))
    return [
        {"name": name, "kind": kind, "dimension": dimension, "nodes": int(is_present.sum())}
        for name, kind, dimension, is_present in entries
    ]


def _match_rows(lists: Sequence[NodeList], nodes: Nodes) -> csr_array:
    """Return which rows of the concatenated `lists` name each node, `(node_count, row_count)`."""
    id_counts, node_indices = [], []
    for node_list in lists:
        counts, labels = node_list.ids.expand_rows(np.arange(len(node_list.table)))
        id_counts.append(counts)
        node_indices.append(map_to_node_indices(nodes, node_list.ids)[labels])
    counts = np.concatenate(id_counts)
    rows = np.repeat(np.arange(len(counts)), counts)
    entries = np.ones(len(rows), bool), (np.concatenate(node_indices), rows)
    return csr_array(entries, shape=(len(nodes), len(counts)))


def _average_rows(values: Array, rows_by_node: csr_array) -> tuple[Array, Array]:
    """Return each node's mean of its rows of `values`, and the nodes whose rows differ.

    NaN is skipped, and is the result where a node has no other value.
    """
    row_counts = count_row_entries(rows_by_node)
    first_rows = np.append(rows_by_node.indices, 0)[rows_by_node.indptr[:-1]]
    means = values[first_rows]
    means[row_counts == 0] = np.nan
    repeated_nodes = np.flatnonzero(row_counts > 1)
    if not len(repeated_nodes):
        return means, repeated_nodes
    groups = rows_by_node[repeated_nodes]
    grouped, starts = values[groups.indices], groups.indptr[:-1]
    is_conflict = np.fmin.reduceat(grouped, starts) < np.fmax.reduceat(grouped, starts)
    sums = np.add.reduceat(np.nan_to_num(grouped), starts, dtype=np.float64)
    with np.errstate(invalid="ignore"):
        means[repeated_nodes] = sums / np.add.reduceat(~np.isnan(grouped), starts, dtype=np.int32)
    means[np.isnan(means)] = np.nan  # one bit pattern, for the fingerprint
    return means, repeated_nodes[is_conflict.any(axis=1)]


def _collect_documents(
    tables: Sequence[Table], column_keys: Sequence[ColumnKey], rows_by_node: csr_array
) -> list[str]:
    """Return each node's text: the distinct cells of its rows in each of `column_keys`."""
    rows, starts = rows_by_node.indices.tolist(), rows_by_node.indptr.tolist()
    parts: list[list[str]] = [[] for _ in starts[1:]]
    for column_key in column_keys:
        texts = []
        for table in tables:
            codes, cells = factorize_cells(table.columns[column_key])
            # A list is encoded as JSON, whose escapes would join the next word.
            cells = [cell.replace("\\n", " ") if cell[:1] == "[" else cell for cell in cells]
            texts += ["" if cells[code] in NULLS else cells[code] for code in codes.tolist()]
        for node, part in enumerate(parts):
            part.extend({texts[row] for row in rows[starts[node] : starts[node + 1]]})
    return ["\n".join(part) for part in parts]
