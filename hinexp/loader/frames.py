"""Construction of a network from data frames and matrices in memory."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy.sparse import issparse

from hinexp.loader.assemble import LoadedNetwork, assemble_network
from hinexp.loader.feature_vectors import validate_vector_array
from hinexp.loader.store import TableStore
from hinexp.loader.table import INDEX_COLUMNS, list_matrix_entries, validate_matrix_shape
from hinexp.settings.base import prefix_config_errors
from hinexp.settings.data import SchemaSettings, assign_letters
from hinexp.support.errors import DataWarning, UserError
from hinexp.support.resources import require_memory

_BYTES_PER_NODE = 250
"""Peak memory for one id while nodes are collected."""


def build_network(
    relations: Mapping[str, Mapping[str, Any]],
    nodes: Mapping[str, str | Mapping[str, Any]] | None = None,
    filters: Mapping[str, Any] | None = None,
    task: str | None = None,
) -> LoadedNetwork:
    """Build a network from the keys of a config's `schema`, with `data` instead of `file`.

    `data` is a data frame, or a SciPy or NumPy matrix (`from` nodes × `to` nodes) whose row and
    column indices are the ids. Each note that the command line would print about the data is
    issued as a `DataWarning`.

    Args:
        relations: The keys of each relation, by its name.
        nodes: The letter or the keys of each node type. Undeclared types get a default letter.
            `features.vector` also takes an array with one row for each row of `data`.
        filters: The k-core filters, as under `schema.filters`.
        task: The name of the task's relation. Only `task_from` and `task_to` require it.

    Returns:
        The network, with its load statistics and notes.
    """
    nodes, registry = nodes or {}, _FrameRegistry()
    declared = {name: registry.add_relation(name, keys) for name, keys in relations.items()}
    endpoint_types = [
        str(keys[end]) for keys in declared.values() for end in ("from", "to") if end in keys
    ]
    types = {}
    for name, letter in assign_letters(dict.fromkeys([*nodes, *endpoint_types])).items():
        declaration = nodes.get(name, {})
        keys = (
            {"letter": declaration}
            if isinstance(declaration, str)
            else {"letter": letter, **declaration}
        )
        types[name] = registry.add_node_type(name, keys)
    with prefix_config_errors():
        raw_schema = {"nodes": types, "relations": declared, "filters": filters}
        schema = SchemaSettings.model_validate(raw_schema)
    loaded = assemble_network(schema, TableStore(frames=registry.frames, keeps_id_types=True), task)
    for note in loaded.notes:
        warnings.warn(note, DataWarning, stacklevel=2)
    return loaded


def _move_vector_arrays(node_type: str, keys: dict[str, Any]) -> dict[str, Any]:
    """Return a node type's `keys` with each array of `features.vector` as a column of `data`."""
    features, frame = keys.get("features"), keys.get("data")
    if not isinstance(features, Mapping) or not isinstance(frame, pd.DataFrame):
        return keys
    declared = features.get("vector", [])
    entries = list(declared) if isinstance(declared, list | tuple) else [declared]
    for index, matrix in enumerate(entries):
        if isinstance(matrix, str | int):
            continue
        name = f"nodes.{node_type}.features.vector"
        if not isinstance(matrix, np.ndarray):
            raise UserError(
                f"{name} is a {type(matrix).__name__}. Give column names, a `.npy` file, or a "
                "NumPy array with one row for each row of `data`."
            )
        validate_vector_array(name, matrix, len(frame))
        values = np.asarray(matrix, np.result_type(matrix.dtype, np.float32)).ravel()
        lists = pa.FixedSizeListArray.from_arrays(pa.array(values), matrix.shape[1])
        entries[index] = f"array {index + 1}"
        frame = frame.assign(**{entries[index]: pd.arrays.ArrowExtensionArray(lists)})
    return keys | {"data": frame, "features": {**features, "vector": entries}}


@dataclass
class _FrameRegistry:
    """Stores the `data` of declarations, and replaces it with a `file` name that refers to it."""

    frames: dict[str, pd.DataFrame] = field(default_factory=dict)
    sizes: dict[str, int] = field(default_factory=dict)
    """The node count of each type that a matrix's shape determines."""

    def add_relation(self, name: str, declaration: Mapping[str, Any]) -> dict[str, Any]:
        """Register the data of the relation `name`, and return `declaration` with a `file`."""
        keys = dict(declaration)
        data = keys.get("data")
        if isinstance(data, np.ndarray) and data.shape[1:] == (2,):
            raise UserError(
                f"{name}: an array of two columns may be a list of pairs or a matrix. "
                "Give pairs as a data frame, and such a matrix as a SciPy one."
            )
        if issparse(data) or (isinstance(data, np.ndarray) and data.ndim == 2):
            validate_matrix_shape(name, keys["data"].shape)
            node_count = sum(keys["data"].shape)
            require_memory(_BYTES_PER_NODE * node_count, f"{name}, with {node_count:,} nodes,")
            for end, size in zip(("from", "to"), keys["data"].shape, strict=True):
                self._register_size(name, str(keys.get(end)), size)
            keys["data"] = list_matrix_entries(data, first_id=0)
            keys.setdefault("columns", {"from": 1, "to": 2, "value": 3})
        if not isinstance(keys.get("data"), pd.DataFrame):
            raise UserError(f"{name}: data must be a data frame or a matrix.")
        if isinstance(keys.get("join"), Mapping):
            keys["join"] = self._register_frame(f"{name} join", dict(keys["join"]))
        return self._register_frame(name, keys)

    def add_node_type(self, name: str, declaration: Mapping[str, Any]) -> dict[str, Any]:
        """Register the data of the node type `name`, and return `declaration` with a `file`."""
        keys = dict(declaration)
        if "data" not in keys and name in self.sizes:  # an empty row is a node too
            indices = pd.DataFrame({"id": range(self.sizes[name])})
            indices.attrs[INDEX_COLUMNS] = ("id",)
            keys |= {"data": indices, "columns": {"id": "id"}}
        if isinstance(keys.get("includes"), Mapping):
            keys["includes"] = self._register_frame(f"{name} mapping", dict(keys["includes"]))
        return self._register_frame(f"{name} nodes", _move_vector_arrays(name, keys))

    def _register_size(self, relation: str, node_type: str, size: int) -> None:
        if self.sizes.setdefault(node_type, size) != size:
            raise UserError(
                f"{relation} has {size:,} {node_type} nodes, and another matrix has "
                f"{self.sizes[node_type]:,}. Rows are `from` nodes, and columns `to` nodes."
            )

    def _register_frame(self, name: str, keys: dict[str, Any]) -> dict[str, Any]:
        if "data" not in keys:
            return keys
        frame = keys.pop("data")
        if not isinstance(frame, pd.DataFrame):
            raise UserError(f"{name}: data must be a data frame.")
        # Relations with the same frame share its row ids, as with the same file.
        file = next((file for file, known in self.frames.items() if known is frame), name)
        self.frames[file] = frame
        return keys | {"file": file}
