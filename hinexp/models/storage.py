"""Conversion between a network and the arrays and JSON values of a model file."""

from collections.abc import Mapping
from typing import Any

from hinexp.graph.features import NodeFeatures, Vectors
from hinexp.graph.matrices import pack_csr, unpack_csr
from hinexp.graph.network import Network
from hinexp.graph.nodes import Nodes
from hinexp.graph.records import RelationRows
from hinexp.graph.relation import Relation
from hinexp.graph.schema import Edge, Schema

_EVENT_FIELDS = ("source", "target", "value", "time", "position", "threshold")


def pack_network(network: Network, task_relation: str) -> dict[str, Any]:
    """Convert `network`, with the event log of `task_relation`, to arrays and JSON values."""
    return {
        "nodes": {
            name: {
                "letter": network.schema.letters[name],
                "ids": nodes.ids,
                "names": nodes.names,
                "matching": nodes.matching,
                "features": nodes.features and _pack_features(nodes.features),
                "integer_ids": nodes.has_integer_ids,
            }
            for name, nodes in network.nodes.items()
        },
        "relations": {
            name: {
                "edge": network.schema.edges[name],
                "links": pack_csr(relation.links),
                "values": relation.values,
                "times": relation.times,
                "dropped": None if relation.dropped is None else pack_csr(relation.dropped),
                "positions": relation.positions,
                "events": _pack_events(relation.records) if name == task_relation else None,
            }
            for name, relation in network.relations.items()
        },
    }


def unpack_network(packed: Mapping[str, Any]) -> Network:
    """Restore a network from `packed`, raising `ValueError` if its parts are inconsistent."""
    nodes, letters = {}, {}
    for name, stored in packed["nodes"].items():
        # Formats 1 and 2 have neither features nor integer ids.
        features = _unpack_features(stored.get("features"), len(stored["ids"]))
        has_integer_ids = bool(stored.get("integer_ids"))
        if has_integer_ids and any(str(int(text)) != text for text in stored["ids"]):
            raise ValueError(f"the ids of {name} are not integers")
        nodes[name] = Nodes(
            stored["ids"], stored["names"], stored["matching"], features, has_integer_ids
        )
        letters[name] = stored["letter"]
        if stored["names"] and len(stored["names"]) != len(stored["ids"]):
            raise ValueError(f"the names of {name} do not match its ids in number")
    edges, relations = {}, {}
    for name, stored in packed["relations"].items():
        edge = edges[name] = Edge(*stored["edge"])
        links = unpack_csr(stored["links"])
        dropped = stored["dropped"] and unpack_csr(stored["dropped"])
        shape = len(nodes[edge.source]), len(nodes[edge.target])
        # Formats 1 and 2 have neither positions nor events.
        values, times, positions = stored["values"], stored["times"], stored.get("positions")
        events = _unpack_events(stored.get("events"), shape)
        per_link = [array for array in (values, times, positions) if array is not None]
        if links.shape != shape or any(len(array) != links.nnz for array in per_link):
            raise ValueError(f"the relation {name} does not match its node or link counts")
        relations[name] = Relation(links, values, times, dropped, events, positions)
    return Network(Schema(letters, edges), nodes, relations)


def _pack_features(features: NodeFeatures) -> dict[str, Any]:
    return {
        "text": None if features.text is None else pack_csr(features.text),
        "text_columns": features.text_columns,
        "terms": features.terms,
        "numbers": features.numbers,
        "number_columns": features.number_columns,
        "vectors": {
            name: {"values": vectors.values, "is_present": vectors.is_present}
            for name, vectors in features.vectors.items()
        },
    }


def _unpack_features(packed: Mapping[str, Any] | None, node_count: int) -> NodeFeatures | None:
    if packed is None:
        return None
    text = packed["text"] and unpack_csr(packed["text"])
    vectors = {name: Vectors(**stored) for name, stored in packed["vectors"].items()}
    features = NodeFeatures(**{**packed, "text": text, "vectors": vectors})
    expected_shapes: list[tuple[Any, tuple[int, ...]]] = [
        (features.text, (node_count, len(features.terms))),
        (features.numbers, (node_count, len(features.number_columns))),
    ]
    for entry in vectors.values():
        expected_shapes.append((entry.values, (node_count, entry.values.shape[1])))
        expected_shapes.append((entry.is_present, (node_count,)))
    if any(array is not None and array.shape != shape for array, shape in expected_shapes):
        raise ValueError("the features do not match the node count")
    return features


def _pack_events(records: RelationRows | None) -> dict[str, Any] | None:
    if records is None or records.undirected:
        return None
    rows = {name: records.rows[name] for name in _EVENT_FIELDS if name in records.rows}
    return {"rows": rows, "duplicates": records.duplicates, "weighting": records.weighting}


def _unpack_events(packed: Mapping[str, Any] | None, shape: tuple[int, int]) -> RelationRows | None:
    if packed is None:
        return None
    rows = dict(packed["rows"])
    if len({len(array) for array in rows.values()}) != 1:
        raise ValueError("the fields of the event log differ in length")
    for nodes, node_count in zip((rows["source"], rows["target"]), shape, strict=True):
        if nodes.min(initial=0) < 0 or nodes.max(initial=0) >= node_count:
            raise ValueError("the event log names nodes that do not exist")
    return RelationRows(rows, packed["duplicates"], False, packed["weighting"])
