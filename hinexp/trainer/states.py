"""Validate and pack a state, and extract the values that go into the manifest."""

import json
from typing import Any

import numpy as np

from hinexp.methods.base import State
from hinexp.methods.tensors import is_packed_tensor, pack_tensors
from hinexp.support.serialization import to_json


class UnserializableStateError(TypeError):
    """`learn` returned a state that cannot be saved without pickle."""


def pack_state(state: object) -> State:
    """Return `state`, the result of `learn`, with its tensors packed as arrays.

    Raises:
        UnserializableStateError: If it holds anything but arrays, tensors and JSON values.
    """
    if not isinstance(state, dict):
        raise UnserializableStateError(
            f"learn must return a dict, and returned {type(state).__name__}."
        )
    notes = state.get("notes", [])
    if not isinstance(notes, list | tuple) or not all(isinstance(note, str) for note in notes):
        raise UnserializableStateError(
            f"the state's notes must be a list of strings, not {notes!r:.60}."
        )
    try:
        packed: State = pack_tensors(state)
        to_json(packed)
    except (TypeError, ValueError, RecursionError) as error:
        raise UnserializableStateError(
            f"the state cannot be saved: {error}. For a PyTorch module, store its state_dict()."
        ) from None
    return packed


def extract_learned_values(state: State) -> dict[str, Any]:
    """Return the JSON values of `state`, without its arrays, tensors and notes."""
    values = _drop_arrays({key: value for key, value in state.items() if key != "notes"})
    return dict(json.loads(to_json(values)[0]))


def _drop_arrays(mapping: dict[str, Any]) -> dict[str, Any]:
    values = {}
    for key, value in mapping.items():
        if isinstance(value, dict):
            is_packed = "indptr" in value or is_packed_tensor(value)
            value = None if is_packed else _drop_arrays(value) or None
        if value is not None and not _contains_arrays(value):
            values[key] = value
    return values


def _contains_arrays(value: object) -> bool:
    return isinstance(value, np.ndarray) or bool(to_json(value)[1])
