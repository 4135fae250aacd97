"""Choose the output directory of a config, without overwriting a file that belongs to another."""

import hashlib
import json
import os
from collections.abc import Callable, Collection, Iterator
from itertools import count
from pathlib import Path

from hinexp.config.bundled import get_bundled_directory
from hinexp.experiment.data import ExperimentData
from hinexp.results.manifest import convert_to_json
from hinexp.results.results import load_manifest
from hinexp.support.errors import UserError
from hinexp.support.output_directory import (
    FileContents,
    OutputConflictError,
    OutputManifest,
    write_files_atomically,
)


def write_output(
    data: ExperimentData,
    output_root: Path,
    name: str,
    contents: FileContents,
    outdated: Collection[str],
    print_message: Callable[[str], None],
) -> Path:
    """Write files into `output_root / name`, or on a conflict into a sibling directory.

    Args:
        data: The config that owns the directory, and its data.
        output_root: The parent directory.
        name: The preferred name of the directory.
        contents: The content of each file, by its name.
        outdated: The names of generated files to delete unless they are in `contents`.
        print_message: Receives a message for each conflict and each backup.

    Returns:
        The directory that was written.
    """
    if _is_earlier_run_without_output_manifest(data, output_root / name):
        # Without an output manifest, generated files cannot be told from the user's: keep all.
        backup_paths = (output_root / f"{name}+earlier-{number}" for number in count(1))
        backup = (output_root / name).rename(
            next(path for path in backup_paths if not path.exists())
        )
        print_message(f"The earlier results are kept as {backup}")
    for directory in _iterate_candidate_directories(data, output_root, name):
        try:
            backups = write_files_atomically(
                directory, contents, outdated, _compute_owner_id(data, output_root)
            )
        except OutputConflictError:
            continue
        if directory.name != name:
            print_message(
                f"{output_root / name} is not this config's directory, and is left unchanged."
            )
        for path in backups:
            print_message(f"A file that you had edited is kept as {path}")
        return directory
    raise AssertionError("the sequence of candidate directories is unbounded")


def _iterate_candidate_directories(
    data: ExperimentData, output_root: Path, name: str
) -> Iterator[Path]:
    """Yield `output_root / name`, then an unbounded sequence of alternatives."""
    yield output_root / name
    for attempt in count():
        suffix = hashlib.sha256(
            f"{_compute_owner_id(data, output_root)} {attempt}".encode()
        ).hexdigest()[:8]
        yield output_root / f"{name}+{suffix}"


def find_output_directory(data: ExperimentData, output_root: Path, name: str) -> Path | None:
    """Return the directory `name` of an earlier run of `data` under `output_root`, or None."""
    for attempt, directory in enumerate(_iterate_candidate_directories(data, output_root, name)):
        is_owned = OutputManifest.read(directory).owner == _compute_owner_id(data, output_root)
        if is_owned or _is_earlier_run_without_output_manifest(data, directory):
            return directory
        if attempt and not directory.exists():
            break
    return None


def _compute_owner_id(data: ExperimentData, output_root: Path) -> str:
    """Identify a config: a file by its path, a mapping or an in-memory network by its contents."""
    config = data.config
    if config.path is None or data.in_memory_network:
        contents = json.dumps([config.experiment.to_config(), data.inputs], default=str)
        return f"the mapping {hashlib.sha256(contents.encode()).hexdigest()[:16]}"
    path = config.path.resolve()
    if path.parent == get_bundled_directory("configs").resolve():
        return f"the bundled config {path.stem}"
    # Relative, so that a project can be moved together with its results.
    return Path(os.path.relpath(path, output_root.resolve())).as_posix()


def _is_earlier_run_without_output_manifest(data: ExperimentData, directory: Path) -> bool:
    if OutputManifest.read(directory).owner:
        return False
    try:
        stored = load_manifest(directory)["config"]
    except UserError:
        return False
    current = convert_to_json(data.config.experiment.to_config())
    same_data = all(stored.get(key) == current[key] for key in ("dataset", "task"))
    return same_data and stored.get("methods", {}).keys() <= current["methods"].keys()
