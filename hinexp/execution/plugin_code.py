"""Identify a plug-in's code, and decide whether its jobs are cacheable."""

import inspect
import json
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass

from hinexp.graph.matrices import compute_digest
from hinexp.support.dependencies import FileStates, get_file_state
from hinexp.support.registry import get_import_path
from hinexp.support.source_files import (
    LIBRARY_DIRECTORIES,
    find_plugin_sources,
    get_module_file,
    is_cacheable,
)

_classes_by_import_path: dict[str, list[type]] = defaultdict(list)


def get_class_index(plugin_class: type) -> int:
    """Return the index of `plugin_class` among the classes of its name that this process has run.

    Unlike `id`, the index is the same when the program is started again.
    """
    classes = _classes_by_import_path[get_import_path(plugin_class)]
    if plugin_class not in classes:
        classes.append(plugin_class)
    return classes.index(plugin_class)


@dataclass(frozen=True)
class PluginCode:
    """A plug-in's code at the start of a run."""

    source_states: FileStates
    fingerprint: str
    """The hash of the source files and of the list of installed packages."""
    is_cacheable: bool


def inspect_plugin(plugin_class: type, runs_loaded_code: bool) -> PluginCode:
    """Read the source files of a plug-in.

    Args:
        plugin_class: A method that is not built in.
        runs_loaded_code: Whether jobs run the class as this process loaded it. Otherwise a new
            worker process imports it from its files.

    Returns:
        The state of the files, and whether later runs may reuse the class's jobs.
    """
    files = find_plugin_sources(plugin_class)
    cacheable = is_cacheable(plugin_class, runs_loaded_code)
    class_source = ""
    if plugin_class.__module__ == "__main__" and not cacheable:
        # Adding `resume=True` edits the script, and must not discard the interrupted run.
        files -= {get_module_file(plugin_class)}
        with suppress(OSError, TypeError):
            class_source = inspect.getsource(plugin_class)
    states = {str(path): get_file_state(path) for path in sorted(files)}
    # The name of each metadata directory includes the package's version.
    packages = sorted(path.name for root in LIBRARY_DIRECTORIES for path in root.glob("*-info"))
    return PluginCode(
        states, compute_digest(json.dumps([states, class_source, packages])), cacheable
    )
