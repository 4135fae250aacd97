"""Writing to an output directory without replacing or deleting a file that hinexp did not write.

Each directory has an output manifest: its owner, and the hash of each file that hinexp wrote.
"""

import hashlib
import json
from collections.abc import Collection, Iterable, Mapping
from contextlib import ExitStack
from dataclasses import asdict, dataclass, field
from itertools import count
from pathlib import Path

from hinexp.support.errors import UserError
from hinexp.support.files import (
    TEMPORARY_FILE_PATTERN,
    replace_atomically,
    to_bytes,
    write_atomically,
)

OUTPUT_MANIFEST_NAME, LOCK_FILE_NAME = ".hinexp.json", ".hinexp.lock"
FileContents = Mapping[str, str | bytes]
"""The content of each file, by its path relative to the output directory."""


class OutputConflictError(UserError):
    """The directory has another owner, or a file to be replaced was not written by hinexp."""


@dataclass
class OutputManifest:
    """The owner of an output directory, and the files that hinexp wrote there."""

    owner: str | None = None
    files: dict[str, list[str]] = field(default_factory=dict)
    """The hashes that each file may have: two while it is being replaced."""

    @classmethod
    def read(cls, directory: Path) -> "OutputManifest":
        """Read the manifest of `directory`. An absent or corrupt one is read as empty."""
        try:
            stored = json.loads((directory / OUTPUT_MANIFEST_NAME).read_bytes())
            return cls(
                stored["owner"], {name: [*hashes] for name, hashes in stored["files"].items()}
            )
        except (OSError, ValueError, KeyError, TypeError, AttributeError):
            return cls()

    def write(self, directory: Path) -> None:
        """Write this manifest to `directory` atomically."""
        write_atomically(
            directory / OUTPUT_MANIFEST_NAME, json.dumps(asdict(self), indent=1) + "\n"
        )


def validate_writable(
    directory: Path,
    names: Iterable[str],
    owner: str | None = None,
    recognised_names: Collection[str] = (),
) -> None:
    """Raise `OutputConflictError` unless the files `names` in `directory` may be written.

    Each must be absent, in the manifest or in `recognised_names`, and the directory must have
    no owner other than `owner`.
    """
    manifest = OutputManifest.read(directory)
    if owner and manifest.owner not in (None, owner):
        raise OutputConflictError(f"{directory} holds the results of another config.")
    for name in names:
        path = directory / name
        if (
            (path.exists() or path.is_symlink())
            and name not in manifest.files
            and name not in recognised_names
        ):
            raise OutputConflictError(
                f"hinexp did not write {path}, and will not replace it. "
                "Choose another --out, or move that file."
            )


def write_files_atomically(
    directory: Path,
    contents: FileContents,
    outdated: Iterable[str] = (),
    owner: str | None = None,
    recognised_names: Collection[str] = (),
) -> list[Path]:
    """Write all files to temporary paths, then move them into `directory` under a lock.

    Args:
        directory: The output directory. It is created if absent.
        contents: The new files, in the order in which they are replaced.
        outdated: Files to remove, if hinexp wrote them and `contents` does not replace them.
        owner: The identifier of the config that the directory belongs to.
        recognised_names: Files that the caller knows to be hinexp's, though no manifest lists them.

    Returns:
        The backup path of each file that had been edited since hinexp wrote it.

    Raises:
        OutputConflictError: If `validate_writable` rejects a file that would change.
    """
    from filelock import FileLock

    hashes = {name: _hash_content(to_bytes(content)) for name, content in contents.items()}
    changed_names = [
        name for name in contents if _hash_file_or_absent(directory / name) != hashes[name]
    ]
    validate_writable(
        directory, changed_names, owner, recognised_names
    )  # before the lock file is created
    directory.mkdir(parents=True, exist_ok=True)
    with FileLock(directory / LOCK_FILE_NAME):
        validate_writable(directory, changed_names, owner, recognised_names)
        for stale_file in directory.glob(TEMPORARY_FILE_PATTERN):
            stale_file.unlink()
        manifest = OutputManifest.read(directory)
        manifest.owner = owner or manifest.owner
        for name in set(recognised_names) - manifest.files.keys():
            manifest.files[name] = [_hash_file_or_absent(directory / name)]
        removed_names = (set(outdated) - contents.keys()) & manifest.files.keys()
        with ExitStack() as pending:
            for name in reversed(list(contents)):
                temporary_path = pending.enter_context(replace_atomically(directory / name))
                temporary_path.write_bytes(to_bytes(contents[name]))
            backups = _back_up_edited_files(directory, [*changed_names, *removed_names], manifest)
            # If the process is killed from here on, both versions of a file count as hinexp's.
            for name, new_hash in hashes.items():
                manifest.files.setdefault(name, []).append(new_hash)
            manifest.write(directory)
        for name in removed_names:
            (directory / name).unlink(missing_ok=True)
            del manifest.files[name]
        manifest.files |= {name: [new_hash] for name, new_hash in hashes.items()}
        manifest.write(directory)
    return backups


def _back_up_edited_files(
    directory: Path, names: Iterable[str], manifest: OutputManifest
) -> list[Path]:
    backups = []
    for name in names:
        path = directory / name
        if path.is_file() and _hash_file_or_absent(path) not in manifest.files.get(name, ()):
            backup_paths = (path.with_stem(f"{path.stem}.edited-{number}") for number in count(1))
            backups.append(
                path.rename(next(backup for backup in backup_paths if not backup.exists()))
            )
    return backups


def _hash_content(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def _hash_file_or_absent(path: Path) -> str:
    return _hash_content(path.read_bytes()) if path.is_file() else "absent"
