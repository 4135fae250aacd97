"""Access to a data set's tables, which are in a directory, downloadable or in memory."""

import fnmatch
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import pandas as pd

from hinexp.loader.archives import get_decompressed_name, get_disk_path, is_existing_file
from hinexp.loader.conditions import add_condition_columns, filter_rows
from hinexp.loader.download import (
    download_missing_files,
    get_known_checksums,
    load_download_sources,
)
from hinexp.loader.file_patterns import expand_file_patterns, is_pattern
from hinexp.loader.joins import read_joined_tables
from hinexp.loader.readers import read_table
from hinexp.loader.synthetic import generate_tables
from hinexp.loader.table import ColumnKey, Table, build_frame_table
from hinexp.settings.data import Dataset, RelationSettings, SchemaSettings
from hinexp.settings.source import Source
from hinexp.support.errors import MissingDataError, UserError, build_unknown_name_error
from hinexp.support.files import hash_file
from hinexp.support.timing import log_stage


def hash_input_file(path: Path) -> str:
    """Return the SHA-256 of the file `path`, or of the archive that contains it."""
    return hash_file(get_disk_path(path))


def list_input_files(schema: SchemaSettings) -> list[str]:
    """Return the distinct file names and patterns that `schema` declares, in order."""
    return list(dict.fromkeys(name for source in schema.sources for name in source.file))


def get_data_directory(dataset: Dataset, data_dir: Path | None) -> Path:
    """Return the directory of `dataset`. `data_dir` defaults to HINEXP_DATA, then to `data`."""
    root = data_dir or Path(os.environ.get("HINEXP_DATA") or "data")
    return root / dataset.name if dataset.name else Path(dataset.dir or ".")


@log_stage("find and hash the input files")
def ensure_input_files(
    dataset: Dataset, names: Sequence[str], data_dir: Path | None, offline: bool
) -> dict[str, str]:
    """Check that the files of a data set exist, and download the missing ones that have a URL.

    Args:
        dataset: The data set's config.
        names: The required files and glob patterns, relative to the data set's directory.
        data_dir: The root directory of the named data sets, or None for the default.
        offline: Whether downloads are disabled. HINEXP_OFFLINE disables them too.

    Returns:
        The SHA-256 of each file, by its name. Empty for a synthetic data set.

    Raises:
        MissingDataError: If a file is missing and cannot be downloaded.
    """
    if dataset.synthetic:
        return {}
    directory = get_data_directory(dataset, data_dir)
    missing = _list_missing_files(dataset, directory, names)
    for name in missing:
        if name not in get_known_checksums(dataset.name):
            existing = sorted(path.name for path in directory.glob("*") if path.is_file())[:40]
            if not existing:
                raise MissingDataError(f"there is no file {directory / name}.")
            raise MissingDataError(
                f"{directory}: {build_unknown_name_error('file', name, existing)}"
            )
    if missing:
        offline |= os.environ.get("HINEXP_OFFLINE", "").lower() not in ("", "0", "false", "no")
        download_missing_files(load_download_sources()[dataset.name or ""], directory, offline)
    names = expand_file_patterns(directory, names)
    return {name: hash_input_file(directory / name) for name in names}


def _list_missing_files(dataset: Dataset, directory: Path, names: Sequence[str]) -> list[str]:
    """List the `names` that `directory` lacks. A pattern stands for its downloadable matches."""
    required = []
    for name in names:
        is_glob = is_pattern(directory, name)
        required += fnmatch.filter(get_known_checksums(dataset.name), name) if is_glob else [name]
    return [name for name in required if not is_existing_file(directory / name)]


@dataclass(frozen=True)
class TableStore:
    directory: Path = Path()
    frames: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    """Tables in memory, by the file names that declarations use for them."""
    frame_label: str | None = None
    """What messages call a table in memory. Declarations that share one share its file name."""
    keeps_id_types: bool = False
    """Whether `frames` are the user's own, whose integer ids recommendations return as integers."""

    @classmethod
    def from_dataset(cls, dataset: Dataset, data_dir: Path | None) -> "TableStore":
        """Return the store of `dataset`: generated tables, or its directory under `data_dir`."""
        if dataset.synthetic:
            return cls(frames=generate_tables(dataset.synthetic))
        return cls(get_data_directory(dataset, data_dir))

    def relabel_frames(self, label: str) -> "TableStore":
        """Return a store whose messages call a table in memory `label`."""
        return replace(self, frame_label=label)

    def expand_patterns(self, source: Source) -> Source:
        """Return `source` with the matches of each glob pattern in its `file`."""
        if self.frames:
            return source
        return source.model_copy(update={"file": expand_file_patterns(self.directory, source.file)})

    def read_tables(self, source: Source, column_keys: Sequence[ColumnKey]) -> list[Table]:
        """Read `column_keys` of each file and sheet of `source`, after its `join` and `where`."""
        if not isinstance(source, RelationSettings) or not source.join:
            return self._read_unjoined(source, column_keys)
        lookup_store = self.relabel_frames(f"{self.frame_label} join")
        return read_joined_tables(
            source, source.join, column_keys, self._read_unjoined, lookup_store._read_unjoined
        )

    def _read_unjoined(self, source: Source, column_keys: Sequence[ColumnKey]) -> list[Table]:
        source = self.expand_patterns(source)
        if not source.file:
            raise UserError("give a file.")
        if not self.frames:
            source.validate_format_keys(
                [get_decompressed_name(self.directory / name) for name in source.file]
            )
            return [
                read_table(self.directory / name, source.select_sheet(sheet), column_keys)
                for name, sheet in source.file_sheets
            ]
        if unknown_names := [name for name in source.file if name not in self.frames]:
            raise build_unknown_name_error("table", unknown_names[0], self.frames)
        source.validate_no_file_keys("a table in memory", allowed=["where"])
        column_keys = add_condition_columns(column_keys, source)
        tables = [
            build_frame_table(self.frame_label or name, self.frames[name], column_keys)
            for name in source.file
        ]
        return [filter_rows(table, source) for table in tables]
