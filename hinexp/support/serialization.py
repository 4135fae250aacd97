"""Serialization of nested arrays and JSON values as a `.npz` archive without pickle."""

import io
import json
import tokenize
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from hinexp.support.resources import require_memory


class CorruptArchiveError(ValueError):
    """A file is not a valid archive."""


def to_json(values: object) -> tuple[str, dict[str, NDArray[Any]]]:
    """Return `values` as JSON with each array replaced by a name, and the arrays by name."""
    arrays: dict[str, NDArray[Any]] = {}

    def encode_array(value: object) -> object:
        if isinstance(value, np.generic):
            return value.item()
        if not isinstance(value, np.ndarray) or value.dtype.hasobject:
            raise TypeError(f"only numeric arrays and JSON values can be stored, not {value!r:.60}")
        name = f"array{len(arrays)}"
        arrays[name] = value
        return {"$array": name}

    return json.dumps(values, default=encode_array), arrays


def serialize_archive(values: Mapping[str, Any]) -> bytes:
    """Return the bytes of an archive of `values`."""
    text, arrays = to_json(values)
    file = io.BytesIO()
    np.savez(file, index=np.frombuffer(text.encode(), np.uint8), **arrays)  # type: ignore[arg-type]
    return file.getvalue()


def load_archive(file: Path | IO[bytes]) -> dict[str, Any]:
    """Return the values in the archive `file`, or raise `CorruptArchiveError`."""
    if isinstance(file, Path):
        with file.open("rb") as stream:
            return load_archive(stream)
    try:
        with np.load(file, allow_pickle=False) as arrays:
            uncompressed_size = sum(member.file_size for member in arrays.zip.infolist())
            require_memory(uncompressed_size, "the file")

            def decode_array(value: dict[str, Any]) -> Any:
                name = value.get("$array")
                return arrays[name] if isinstance(name, str) and len(value) == 1 else value

            return dict(json.loads(arrays["index"].tobytes(), object_hook=decode_array))
    except _CORRUPTION_ERRORS as error:
        raise CorruptArchiveError(str(error)) from error


# A flipped bit can surface in the zip format, in NumPy's header or in the JSON text.
_CORRUPTION_ERRORS = (
    *(zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError),
    *(tokenize.TokenError, SyntaxError, MemoryError),
    *(KeyError, TypeError, ValueError),
)
