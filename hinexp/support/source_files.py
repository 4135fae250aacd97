"""Find the source files that a class or a module depends on, without importing them."""

import ast
import hashlib
import importlib.util
import re
import site
import sys
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

from hinexp import _IMPORT_TIME

PACKAGE = Path(__file__).parents[1]
LIBRARY_DIRECTORIES = [Path(name) for name in (*site.getsitepackages(), site.getusersitepackages())]
"""The site-packages directories."""
_RECORD_PATTERN = "*.dist-info/RECORD"
"""Matches the list of installed files of each distribution in a directory."""

# Parsing hinexp's files with `ast` would add 0.1 s to every start.
_INTERNAL_IMPORT = re.compile(
    r"^( *)(?:from hinexp\.([\w.]+) import (\([^)]*\)|.*)|import hinexp\.([\w.]+))", re.MULTILINE
)


def hash_files(paths: Iterable[Path]) -> str:
    """Return the SHA-256 of the contents of `paths`, concatenated in sorted order."""
    hasher = hashlib.sha256()
    for path in sorted(paths, key=Path.as_posix):
        hasher.update(path.read_bytes())
    return hasher.hexdigest()


def find_internal_imports(
    paths: Iterable[Path], directory: Path = PACKAGE, include_nested: bool = True
) -> set[Path]:
    """Follow the imports of hinexp's own modules transitively.

    Args:
        paths: The source files to start from.
        directory: Only imports of files under this directory are followed.
        include_nested: Whether to follow indented imports, such as those inside functions.

    Returns:
        `paths` and all files reached from them.
    """
    visited: set[Path] = set()
    pending = list(paths)
    while pending:
        path = pending.pop()
        if path not in visited:
            visited.add(path)
            imported = _list_internal_imports(path, include_nested)
            pending += [file for file in imported if file.is_relative_to(directory)]
    return visited


@cache
def _list_internal_imports(path: Path, include_nested: bool) -> list[Path]:
    files = []
    for indent, package, names, module in _INTERNAL_IMPORT.findall(path.read_text("utf-8")):
        if indent and not include_nested:
            continue
        stem = PACKAGE.joinpath(*(package or module).split("."))
        if stem.with_suffix(".py").is_file():
            files.append(stem.with_suffix(".py"))
            continue
        files.append(stem / "__init__.py")
        for name in re.findall(r"\w+", names):
            files += [stem / f"{name}.py", stem / name / "__init__.py"]
    return [file for file in files if file.is_file()]


def get_module_file(defined_class: type) -> Path | None:
    """Return the file that defines `defined_class`, or None, as for a class in a notebook."""
    name = getattr(sys.modules.get(defined_class.__module__), "__file__", None)
    return Path(name).absolute() if name and Path(name).is_file() else None


def find_plugin_sources(plugin_class: type) -> set[Path]:
    """Find the source files of a user's class.

    Args:
        plugin_class: A method or a metric.

    Returns:
        The files of its module or top-level package, and transitively of every module or package
        that an import statement in them names. hinexp, the standard library and other installed
        packages are excluded. For a library outside site-packages, the `RECORD` files of its
        directory are included instead, since they change with every upgrade.
    """
    own_package = plugin_class.__module__.partition(".")[0]
    visited = {"hinexp", "__main__", *sys.stdlib_module_names}
    files: set[Path] = set()
    pending = [] if own_package in visited else _list_package_files(own_package, installed=True)
    pending += filter(None, [get_module_file(plugin_class)] if own_package != "hinexp" else [])
    visited.add(own_package)
    while pending:
        path = pending.pop()
        files.add(path)
        if path.name == "RECORD":
            continue
        for package in set(_parse_imported_packages(path)) - visited:
            visited.add(package)
            pending += _list_package_files(package, installed=False)
    return files


def is_cacheable(plugin_class: type, runs_loaded_code: bool) -> bool:
    """Return whether later runs may reuse the results of a user's class.

    Args:
        plugin_class: A method or a metric. It must itself declare `cacheable = True`.
        runs_loaded_code: Whether jobs run the class as this process loaded it, and do not import
            it anew. Then its files must still define it: it has no closure, and none was edited.
    """
    if vars(plugin_class).get("cacheable") is not True:
        return False
    module = sys.modules.get(plugin_class.__module__)
    return not runs_loaded_code or (
        getattr(module, plugin_class.__qualname__, None) is plugin_class
        and get_module_file(plugin_class) is not None
        and all(path.stat().st_mtime < _IMPORT_TIME for path in find_plugin_sources(plugin_class))
    )


def _list_package_files(name: str, installed: bool) -> list[Path]:
    """List the files of a top-level module or package; of an installed one only if `installed`."""
    files: list[Path] = []
    for location in find_package_locations(name):
        if installed or not is_installed(location):
            files += location.rglob("*.py") if location.is_dir() else [location]
        elif not _is_in_site_packages(location):
            files += location.parent.glob(_RECORD_PATTERN)
    return [file for file in files if file.is_file()]


def find_package_locations(package: str) -> list[Path]:
    """Return the directories of the top-level `package`, or its file, or nothing if absent."""
    try:
        spec = importlib.util.find_spec(package)
    except ValueError:  # the module was created in memory
        return []
    if spec is None:
        return []
    locations = spec.submodule_search_locations or filter(None, [spec.origin])
    return [Path(location).absolute() for location in locations]


def is_installed(location: Path) -> bool:
    """Return whether the top-level package or module at `location` is an installed library.

    It is if it lies in site-packages, or if the `RECORD` of a distribution in the same directory
    lists it, as after `pip install --target`. That of an editable install lists no source file.
    """
    if _is_in_site_packages(location):
        return True
    prefixes = (f"{location.name}/", f"{location.name},")
    return any(
        line.startswith(prefixes)
        for record in location.parent.glob(_RECORD_PATTERN)
        for line in record.read_text("utf-8").splitlines()
    )


def _is_in_site_packages(location: Path) -> bool:
    return any(map(location.is_relative_to, LIBRARY_DIRECTORIES))


def _parse_imported_packages(path: Path) -> Iterator[str]:
    """Yield the top-level package of each absolute import in `path`."""
    try:
        tree = ast.parse(path.read_bytes())
    except (SyntaxError, ValueError):  # an extension module, or a file that cannot be imported
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            yield node.module.partition(".")[0]
