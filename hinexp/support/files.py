"""File hashing and atomic writes."""

import hashlib
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

TEMPORARY_FILE_PATTERN = ".hinexp-*.part"


def to_bytes(content: str | bytes) -> bytes:
    """Return `content`, encoded as UTF-8 if it is a string."""
    return content.encode() if isinstance(content, str) else content


def hash_file(path: Path) -> str:
    """Return the SHA-256 hex digest of the file at `path`."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@contextmanager
def replace_atomically(path: Path) -> Iterator[Path]:
    """Yield a temporary path that replaces `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary_path = path.with_name(TEMPORARY_FILE_PATTERN.replace("*", uuid.uuid4().hex))
    try:
        yield temporary_path
        with temporary_path.open("rb+") as file:
            os.fsync(file.fileno())
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)


def write_atomically(path: Path, content: str | bytes) -> None:
    """Write `content` to `path`, so that a reader never sees a partial file."""
    with replace_atomically(path) as temporary_path:
        temporary_path.write_bytes(to_bytes(content))
