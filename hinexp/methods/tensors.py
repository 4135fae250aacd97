"""Convert a plug-in's PyTorch tensors to NumPy arrays and back.

PyTorch is imported only to restore a tensor: if it is not loaded, no value can be one.
"""

import importlib
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from hinexp.graph.matrices import Array


def is_tensor(value: object) -> bool:
    """Return whether `value` is a PyTorch tensor, without importing PyTorch."""
    return isinstance(value, getattr(sys.modules.get("torch"), "Tensor", ()))


def is_packed_tensor(value: object) -> bool:
    """Return whether `value` is a tensor in the form that `pack_tensors` returns."""
    return isinstance(value, dict) and "$tensor" in value


def convert_to_array(value: Any) -> Array:
    """Return `value`, a tensor on any device or an array-like, as a dense NumPy array."""
    if is_tensor(value):
        value = value.detach().to_dense().cpu()
        if value.is_floating_point() and value.element_size() < 4:
            value = value.float()  # lossless, and NumPy has no bfloat16 or float8
        value = value.numpy(force=True)
    return np.asarray(value)


def detach_tensors(state: dict[str, Any]) -> dict[str, Any]:
    """Return `state` with its tensors detached from autograd, so that it can be deep-copied."""
    detached: dict[str, Any] = _replace_matches(state, is_tensor, lambda tensor: tensor.detach())
    return detached


def pack_tensors(state: Any) -> Any:
    """Return `state` with each tensor replaced by a dict of arrays and JSON values."""
    return _replace_matches(state, is_tensor, _pack_tensor)


def unpack_tensors(state: Any) -> Any:
    """Return `state` with each packed tensor restored, with its dtype, layout and device.

    A tensor whose device this machine lacks is restored on the CPU.
    """
    return _replace_matches(state, is_packed_tensor, _unpack_tensor)


def _pack_tensor(tensor: Any) -> dict[str, Any]:
    packed: dict[str, Any] = {
        "dtype": str(tensor.dtype).removeprefix("torch."),
        "layout": str(tensor.layout).removeprefix("torch."),
        "device": str(tensor.device),
    }
    if packed["layout"] != "strided":
        entries = tensor.detach().to_sparse_coo().coalesce()
        packed |= {"indices": convert_to_array(entries.indices()), "shape": list(tensor.shape)}
        tensor = entries.values()
    # A copy, since the module that owns the tensor may be trained again.
    return packed | {"$tensor": convert_to_array(tensor).copy()}


def _unpack_tensor(packed: dict[str, Any]) -> Any:
    torch = importlib.import_module("torch")
    tensor = torch.tensor(packed["$tensor"]).to(getattr(torch, packed["dtype"]))
    if packed["layout"] != "strided":
        entries = torch.sparse_coo_tensor(
            packed["indices"], tensor, packed["shape"], check_invariants=True
        )
        tensor = entries.coalesce().to_sparse(layout=getattr(torch, packed["layout"]))
    device_type, _, device_index = packed["device"].partition(":")
    backend = getattr(torch, device_type, None)
    has_device = backend is not None and int(device_index or 0) < backend.device_count()
    return tensor.to(packed["device"]) if has_device else tensor


def _replace_matches(
    value: Any, is_match: Callable[[Any], bool], convert: Callable[[Any], Any]
) -> Any:
    """Convert the matches in nested containers. A container without a match keeps its type."""
    if is_match(value):
        return convert(value)
    if not isinstance(value, dict | list | tuple):
        return value
    elements = list(value.values()) if isinstance(value, dict) else value
    converted = [_replace_matches(element, is_match, convert) for element in elements]
    if all(new is old for new, old in zip(converted, elements, strict=True)):
        return value
    if isinstance(value, dict):
        return dict(zip(value, converted, strict=True))
    return tuple(converted) if isinstance(value, tuple) else converted
