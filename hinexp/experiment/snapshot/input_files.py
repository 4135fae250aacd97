"""Replace a config's local paths by relative names, and find those files on another machine."""

import os
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from hinexp.config.merging import ConfigTree
from hinexp.experiment.data import ExperimentData
from hinexp.experiment.snapshot.config_tree import iterate_strings, set_value
from hinexp.experiment.snapshot.record import FileReference, KeyPath, SnapshotRecord
from hinexp.loader.archives import get_disk_path, is_existing_file
from hinexp.loader.store import get_data_directory, hash_input_file, list_input_files
from hinexp.support.errors import MissingDataError

DATA_DIRECTORY = "data"
"""Where the stored config expects the input files, relative to itself."""


def remove_local_paths(tree: ConfigTree, data: ExperimentData, record: SnapshotRecord) -> None:
    """Make the paths in `tree` relative, and add the hashes of their files to `record`.

    Args:
        tree: The serialized config of `data`. It is modified.
        data: The config and its data.
        record: Receives `dataset_hashes`, `file_references` and `redacted_keys`.
    """
    experiment = data.config.experiment
    dataset_directory = get_data_directory(experiment.dataset, data.data_directory)
    roots = [dataset_directory, data.config.path.parent if data.config.path else Path()]
    if not data.in_memory_network and not experiment.dataset.synthetic:
        names = filter(_is_portable, list_input_files(experiment.tables))
        record.dataset_hashes = {name: data.inputs[name] for name in names}
    if experiment.dataset.dir:
        tree["dataset"] = {"dir": DATA_DIRECTORY}
    for key_path, path in list(_iterate_file_values(tree, data, dataset_directory)):
        path = _normalize_path(path)
        name = _choose_relative_path(path, roots)
        base = path.parents[len(name.parts) - 1]
        file_names = (split_id.format_file_name(str(name)) for split_id in experiment.split_ids)
        hashes = {
            file_name.as_posix(): hash_input_file(base / file_name)
            for file_name in dict.fromkeys(file_names)
            if is_existing_file(base / file_name)
        }
        record.file_references.append(
            FileReference(key_path=key_path, name=name.as_posix(), hashes=hashes)
        )
        stored_path = name if key_path[0] == "schema" else DATA_DIRECTORY / name
        set_value(tree, key_path, stored_path.as_posix())
    for key_path, text in iterate_strings(tree["methods"], ["methods"]):
        path = Path(text)
        if path.is_absolute() and path.name:
            set_value(tree, key_path, path.name)
            record.redacted_keys.append(".".join(map(str, key_path)))


def _normalize_path(path: Path) -> Path:
    """Make `path` absolute without following symbolic links, whose targets have other names."""
    return Path(os.path.normpath(path.absolute()))


def _is_portable(file_name: str) -> bool:
    return not Path(file_name).is_absolute() and ".." not in Path(file_name).parts


def _iterate_file_values(
    tree: ConfigTree, data: ExperimentData, dataset_directory: Path
) -> Iterator[tuple[KeyPath, Path]]:
    """Yield each value of `tree` that names a file outside the data set, with its local path."""
    experiment = data.config.experiment
    dataset_files = list_input_files(experiment.tables)
    for key_path, text in iterate_strings(tree, []):
        match key_path:
            case ["schema", *_, "file", int()] if text in dataset_files and not _is_portable(text):
                yield key_path, dataset_directory / text
            case ["split", "train" | "validation" | "test"] if tree["split"].get("by") == "files":
                # The split files of a named data set are found in its directory.
                if not (experiment.dataset.name and text in dataset_files and _is_portable(text)):
                    yield key_path, data.resolve_split_file(Path(text))
            case ["candidates", "listed", "file", int()]:
                yield key_path, Path(text)
            case ["methods", str(label), *keys]:
                method_class = experiment.methods[label].import_method_class()
                # `Path.is_file` would raise on a text that is too long for a file name.
                is_plugin_input = Path(text).suffix and os.path.isfile(text)  # noqa: PTH113
                if is_plugin_input or (method_class.reads_score_file and "file" in keys):
                    yield key_path, Path(text)


def _choose_relative_path(path: Path, roots: Sequence[Path]) -> Path:
    """Return `path` relative to the first of `roots` that contains it, or else its shortest tail.

    The tail includes every component with a placeholder, and an enclosing zip archive.
    """
    for root in map(_normalize_path, roots):
        if path.is_relative_to(root):
            return path.relative_to(root)
    starts = [index for index, part in enumerate(path.parts) if "{" in part]
    return Path(*path.parts[min([*starts, len(get_disk_path(path).parts) - 1]) :])


class FileMatch(NamedTuple):
    """A directory that contains the expected files."""

    directory: Path
    mismatches: list[str]
    """A line for each file whose hash differs."""


def find_input_files(hashes: Mapping[str, str], roots: Sequence[Path]) -> FileMatch:
    """Search for a directory that contains the given files.

    Args:
        hashes: The expected SHA-256 of each file, by its relative path.
        roots: The directories to search, with their subdirectories.

    Returns:
        The first directory in which all hashes match, or else the one with the fewest mismatches.

    Raises:
        MissingDataError: If no directory contains all the files.
    """
    matches = []
    for directory in chain(roots, _iterate_subdirectories(roots)):
        if all(is_existing_file(directory / name) for name in hashes):
            matches.append(FileMatch(directory, compare_hashes(hashes, directory)))
            if not matches[-1].mismatches:
                break
    if not matches:
        raise MissingDataError(
            f"no directory in {', '.join(map(str, roots))} contains {', '.join(hashes)}. "
            "Pass the directory of these files with --data."
        )
    return min(matches, key=lambda match: len(match.mismatches))


def compare_hashes(hashes: Mapping[str, str], directory: Path) -> list[str]:
    """Return a line for each file in `directory` whose SHA-256 differs from that in `hashes`."""
    actual = {name: hash_input_file(directory / name) for name in hashes}
    return [
        f"{directory / name}: SHA-256 {actual[name][:12]}, recorded {expected[:12]}"
        for name, expected in hashes.items()
        if actual[name] != expected
    ]


def _iterate_subdirectories(roots: Sequence[Path]) -> Iterator[Path]:
    for root in roots:
        for parent, names, _ in os.walk(root):
            names[:] = sorted(name for name in names if not name.startswith("."))
            yield from (Path(parent, name) for name in names)
