"""The file names of a snapshot, and the contents of its `record.json`."""

from pathlib import Path

from pydantic import BaseModel, ValidationError

from hinexp.support.errors import UserError

SNAPSHOT_DIRECTORY = "repeat"
CONFIG_FILE, RECORD_FILE, REQUIREMENTS_FILE = "config.yaml", "record.json", "requirements.txt"
FORMAT = 1

KeyPath = list[str | int]
"""The keys and list indices that lead to a value in a config tree."""


class FileReference(BaseModel):
    """A config value that names input files outside the data set's own file list."""

    key_path: KeyPath
    name: str
    """A relative path, which may contain `{seed}` and `{fold}`."""
    hashes: dict[str, str]
    """The SHA-256 of each file that `name` expands to."""


class SnapshotRecord(BaseModel):
    """What repeating a run needs besides its config."""

    format: int = FORMAT
    caveats: list[str] = []
    only: list[str] = []
    """The labels to run, if `--only` selected a part of a sweep."""
    placebo: bool = False
    dataset_hashes: dict[str, str] = {}
    """The SHA-256 of each file of the data set, by its relative path."""
    file_references: list[FileReference] = []
    redacted_keys: list[str] = []
    """The dotted keys of absolute paths that were removed, and must be given with `--set`."""
    requirements: dict[str, str] = {}
    """The version of each distribution, by its name."""
    blockers: list[str] = []
    """The reasons why `hinexp repeat` cannot repeat the run."""


def load_snapshot_record(run_directory: Path) -> SnapshotRecord:
    """Read the record of the snapshot in `run_directory`, or raise `UserError`."""
    path = run_directory / SNAPSHOT_DIRECTORY / RECORD_FILE
    try:
        record = SnapshotRecord.model_validate_json(path.read_bytes())
    except FileNotFoundError:
        raise UserError(
            f"there is no file {path}. Releases up to 0.2.0 did not write it: run the original "
            "config again."
        ) from None
    except ValidationError:
        raise UserError(f"{path} is corrupt. Copy the run's directory again.") from None
    if record.format > FORMAT:
        raise UserError(f"{path} was written by a later version of hinexp. Upgrade to read it.")
    return record
