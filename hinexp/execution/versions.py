"""Identify the code behind a result: library versions and source hashes."""

import inspect
import os
import sys
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path

from hinexp import __version__
from hinexp.methods.base import Method
from hinexp.support.source_files import PACKAGE, find_internal_imports, hash_files

_METHODS_DIRECTORY = PACKAGE / "methods"
_SHARED_BY_ALL_JOBS = (
    "evaluator/*.py",  # not the metrics, which are computed from the stored rankings
    "execution/jobs.py",
    "graph/**/*.py",
    "settings/base.py",
    "splitter/**/*.py",
    "support/**/*.py",
    "trainer/**/*.py",
    "walks/**/*.py",
)


@cache
def get_library_versions() -> dict[str, str]:
    """Return the versions of hinexp, Python and the numeric libraries, by name."""
    versions = {"hinexp": __version__, "python": ".".join(map(str, sys.version_info[:3]))}
    for name in ("numpy", "scipy", "pandas", "numba", "implicit", "optuna"):
        with suppress(metadata.PackageNotFoundError):
            versions[name] = metadata.version(name)
    return versions


@cache
def hash_package_source() -> str:
    """Return the SHA-256 of all of hinexp's source files."""
    files = []
    for directory, subdirectories, names in os.walk(PACKAGE):  # several times faster than `rglob`
        subdirectories[:] = set(subdirectories) - {"__pycache__"}
        files += [
            Path(directory, name) for name in names if name.endswith((".py", ".html", ".yaml"))
        ]
    return hash_files(files)


def hash_method_code(method: Method) -> str:
    """Hash the part of hinexp that the jobs of `method` run. Other methods are not included."""
    if method.list_plugins():
        return _hash_method_files(frozenset(_METHODS_DIRECTORY.rglob("*.py")))
    return _hash_method_files(
        frozenset(Path(inspect.getfile(type(part))) for part in method.list_nested_methods())
    )


@cache
def _hash_method_files(method_files: frozenset[Path]) -> str:
    files = find_internal_imports(method_files, _METHODS_DIRECTORY)
    # A method's own package may load its modules by name, which no import statement shows.
    packages = {
        _METHODS_DIRECTORY / path.relative_to(_METHODS_DIRECTORY).parts[0] for path in files
    }
    for package in packages - {_METHODS_DIRECTORY / "shared"}:
        if package.is_dir():
            files |= find_internal_imports(package.rglob("*.py"), _METHODS_DIRECTORY)
    files.discard(_METHODS_DIRECTORY / "__init__.py")  # registering a method retrains no other
    files.update(path for pattern in _SHARED_BY_ALL_JOBS for path in PACKAGE.glob(pattern))
    return hash_files(files)
