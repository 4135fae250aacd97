"""Collect the source files of plug-in modules, and the distributions that they import.

Unlike the job cache, which hashes whole packages, this follows imports module by module, so that
no unrelated file is copied.
"""

import ast
import importlib.util
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from importlib import metadata

from hinexp.support.source_files import find_package_locations, is_installed


def collect_sources(module_names: Iterable[str]) -> tuple[dict[str, bytes], dict[str, str]]:
    """Follow the import statements of `module_names` transitively, without running them.

    Returns:
        The content of each file that is not installed, by its path relative to the import root;
        and the version of each installed distribution that is imported, by its name.
    """
    files: dict[str, bytes] = {}
    libraries: set[str] = set()
    pending, visited = list(module_names), set()
    while pending:
        name = pending.pop()
        package, *submodules = name.split(".")
        if name in visited or package in ("hinexp", "__main__", *sys.stdlib_module_names):
            continue
        visited.add(name)
        for location in find_package_locations(package):
            if is_installed(location):
                libraries.add(package)
                continue
            if submodules:
                pending.append(name.rpartition(".")[0])
            stem = location.parent.joinpath(package, *submodules)
            for path in (stem / "__init__.py", stem.with_suffix(".py")):
                if path.is_file():
                    relative_path = path.relative_to(location.parent)
                    files[relative_path.as_posix()] = content = path.read_bytes()
                    pending += _iterate_imports(content, ".".join(relative_path.parent.parts))
                    break
    distributions = metadata.packages_distributions() if libraries else {}
    names = {name for package in libraries for name in distributions.get(package, [])}
    return dict(sorted(files.items())), {name: metadata.version(name) for name in sorted(names)}


def _iterate_imports(source: bytes, package: str) -> Iterator[str]:
    """Yield the absolute name of all that `source`, a module in `package`, may import."""
    try:
        tree = ast.parse(source)
    except (SyntaxError, ValueError):  # such a file cannot have been imported
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            with suppress(ImportError):  # a relative import outside a package
                base = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
                yield base
                yield from (f"{base}.{alias.name}" for alias in node.names)
