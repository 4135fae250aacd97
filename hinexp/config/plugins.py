"""Import paths for the plug-ins in the directory of a config or a model."""

import importlib
import sys
from pathlib import Path

_added_directories: set[str] = set()
"""The directories that were added to `sys.path` for previous configs."""


def add_plugin_directories(*directories: Path) -> None:
    """Append `directories` to `sys.path`, where a user's `random.py` cannot shadow a library.

    They precede the directories of previous configs, whose modules of the same names are unloaded.
    """
    requested = list(dict.fromkeys(str(directory.resolve()) for directory in directories))
    previous = [
        entry for entry in sys.path if entry in _added_directories and entry not in requested
    ]
    original_entries = [entry for entry in sys.path if entry not in _added_directories]
    new_entries = [entry for entry in requested if entry not in original_entries]
    sys.path[:] = [*original_entries, *new_entries, *previous]
    _added_directories.update(new_entries)
    for name, module in list(sys.modules.items()):
        file = getattr(module, "__dict__", {}).get("__file__")
        package = name.partition(".")[0]
        is_previous = file and any(
            _is_in_package(file, directory, package) for directory in previous
        )
        if is_previous and any(_contains_package(directory, package) for directory in requested):
            del sys.modules[name]
    importlib.invalidate_caches()


def _is_in_package(file: str, directory: str, package: str) -> bool:
    return file == str(Path(directory, f"{package}.py")) or Path(file).is_relative_to(
        Path(directory, package)
    )


def _contains_package(directory: str, package: str) -> bool:
    return Path(directory, f"{package}.py").is_file() or Path(directory, package).is_dir()
