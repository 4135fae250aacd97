"""A run's private directory for the jobs that are not cacheable. Only `--resume` reads it again."""

import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout


class Checkpoint:
    """A directory, and a lock beside it that is held for as long as its run is active."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self._lock = FileLock(directory.with_suffix(".lock"), timeout=0)

    def acquire(self) -> None:
        """Lock and create the directory, or raise `Timeout` if a live run holds the lock."""
        if not self._lock.is_locked:
            self.directory.parent.mkdir(parents=True, exist_ok=True)
            self._lock.acquire()
            self.directory.mkdir(exist_ok=True)

    def release(self) -> None:
        """Release the lock and keep the directory, which marks the run as interrupted."""
        self._lock.release()

    def delete(self) -> None:
        """Delete the directory and its lock file, if this run has acquired them."""
        if self._lock.is_locked:
            with suppress(FileNotFoundError):
                shutil.rmtree(self.directory)
            self.release()
            Path(self._lock.lock_file).unlink(missing_ok=True)


@contextmanager
def open_checkpoint(parent: Path, config_id: str, resume: bool) -> Iterator[Checkpoint]:
    """Yield a new checkpoint, and delete it if the block ends without an exception.

    Args:
        parent: The directory of all checkpoints.
        config_id: Identifies the runs that can resume each other.
        resume: Whether to take over the jobs of interrupted runs. Otherwise they are deleted, so
            that a later `--resume` cannot mix them with the jobs of this run.
    """
    checkpoint = Checkpoint(parent / f"{config_id}-{uuid.uuid4().hex}")
    try:
        for directory in list(parent.glob(f"{config_id}-*/")):
            earlier_checkpoint = Checkpoint(directory)
            try:
                earlier_checkpoint.acquire()
            except Timeout:
                continue  # that run is still in progress
            for path in list(directory.glob("*.npz")) if resume else []:
                checkpoint.acquire()
                path.replace(checkpoint.directory / path.name)
            earlier_checkpoint.delete()
        yield checkpoint
        checkpoint.delete()
    finally:
        checkpoint.release()
