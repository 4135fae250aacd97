"""The files that a job declares as inputs. Its result is reused only while they are unchanged."""

import hashlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path

from hinexp.support.files import hash_file
from hinexp.support.source_files import find_plugin_sources, get_module_file, is_cacheable

FileStates = dict[str, str]
"""For each absolute path, its `get_file_state`."""

UNDECLARED_INPUTS = "<undeclared>"
"""A key among a job's file states: it ran plug-in code that may have read anything."""
_MODIFIED = "modified"
"""The state of a file that was declared with two different contents. It matches no file."""
_job_files: ContextVar[FileStates | None] = ContextVar("job_files", default=None)
_process_files: FileStates = {}
_file_hashes: dict[tuple[Path, int, int], str] = {}
"""By path, size and change time, so that a large file is read once and not for every job."""


@contextmanager
def record_dependencies() -> Iterator[FileStates]:
    """Collect the files that are passed to `depends_on` within the block."""
    file_states: FileStates = {}
    token = _job_files.set(file_states)
    try:
        yield file_states
    finally:
        _job_files.reset(token)


def get_process_dependencies() -> FileStates:
    """Return all files declared in this process, at import time or in any job or thread.

    A plug-in's job depends on all of them, since its module may keep what it has read.
    """
    return dict(_process_files)


def depends_on(path: str | Path) -> None:
    """Declare an input of a cacheable plug-in. Call it before the input is read.

    Args:
        path: A file, or a directory with all files below it. It need not exist. The job's result
            is reused only while its contents are unchanged.
    """
    name = str(Path(path).absolute())
    state = get_file_state(name)
    for file_states in (_process_files, _job_files.get()):
        if file_states is not None:
            _add_file_state(file_states, name, state)


def merge_file_states(first: Mapping[str, str], second: Mapping[str, str]) -> FileStates:
    """Return the union of `first` and `second`. A file on which they disagree is never current."""
    merged = dict(first)
    for name, state in second.items():
        _add_file_state(merged, name, state)
    return merged


def _add_file_state(file_states: FileStates, name: str, state: str) -> None:
    if file_states.setdefault(name, state) != state:
        file_states[name] = _MODIFIED


def depend_on_class(used_class: type) -> None:
    """Make the running job depend on the code of `used_class`, such as a metric.

    If that is a plug-in which is not cacheable, neither is the job.
    """
    files, cacheable = _inspect_class(used_class)
    for path in files:
        depends_on(path)
    job_files = _job_files.get()
    if job_files is not None and not cacheable:
        job_files[UNDECLARED_INPUTS] = ""


@cache
def _inspect_class(used_class: type) -> tuple[set[Path], bool]:
    files = {path for base in used_class.__mro__ if (path := get_module_file(base))}
    if used_class.__module__.startswith("hinexp."):
        return files, True
    return files | find_plugin_sources(used_class), is_cacheable(used_class, runs_loaded_code=True)


def are_unchanged(file_states: Mapping[str, str]) -> bool:
    """Return whether every file in `file_states` still has its recorded state."""
    paths = file_states.keys() - {UNDECLARED_INPUTS}
    return all(get_file_state(path) == file_states[path] for path in paths)


def get_file_state(path: str | Path) -> str:
    """Return the hash of the file at `path` or of all files below that directory, or "absent"."""
    path = Path(path).absolute()
    if path.is_dir():
        return _hash_directory(path)
    if not path.is_file():
        return "absent"
    status = path.stat()
    version = path, status.st_size, status.st_ctime_ns
    if version not in _file_hashes:
        _file_hashes[version] = hash_file(path)
    return _file_hashes[version]


def _hash_directory(directory: Path) -> str:
    states = [
        (path.relative_to(directory).as_posix(), get_file_state(path))
        for path in sorted(directory.rglob("*"))
        if "__pycache__" not in path.parts and path.is_file()
    ]
    return hashlib.sha256(repr(states).encode()).hexdigest()
