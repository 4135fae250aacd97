"""Expansion of the glob patterns in a `file` key."""

import glob
import re
from collections.abc import Sequence
from pathlib import Path

from hinexp.loader.archives import get_disk_path, list_members
from hinexp.support.errors import MissingDataError


def is_pattern(directory: Path, name: str) -> bool:
    """Return whether `name` has a wildcard, and is not the name of a file in `directory`."""
    return bool(re.search(r"[*?[]", name)) and not (directory / name).is_file()


def expand_file_patterns(directory: Path, names: Sequence[str]) -> list[str]:
    """Replace each glob pattern among `names` with its matches, in natural sort order.

    Args:
        directory: The directory to which `names` and the result are relative.
        names: File names and patterns. The name of an existing file is never a pattern.

    Returns:
        The file names. A pattern does not repeat a file that an earlier entry gave.

    Raises:
        MissingDataError: If a pattern matches no file.
    """
    expanded: list[str] = []
    for name in names:
        if not is_pattern(directory, name):
            expanded.append(name)
            continue
        matches = _list_matches(directory, name)
        if not matches:
            raise MissingDataError(f"the pattern '{name}' matches no file in {directory}.")
        expanded += sorted(set(matches) - set(expanded), key=_get_natural_sort_key)
    return expanded


def _list_matches(directory: Path, pattern: str) -> list[str]:
    """List the files in `directory`, or the members of an archive there, that match `pattern`."""
    path = directory / pattern
    archive = get_disk_path(path)
    if archive == path:
        # Unlike `Path.glob`, this takes absolute patterns and skips hidden files.
        matches = glob.glob(pattern, root_dir=directory, recursive=True)  # noqa: PTH207
        return [Path(name).as_posix() for name in matches if (directory / name).is_file()]
    members = [member.relative_to(archive) for member in list_members(archive)]
    member_pattern = path.relative_to(archive)
    if member_pattern in members:
        return [pattern]
    depth = len(member_pattern.parts)
    return [
        (Path(pattern).parents[depth - 1] / member).as_posix()
        for member in members
        if len(member.parts) == depth and member.match(str(member_pattern))
    ]


def _get_natural_sort_key(name: str) -> tuple[list[int | str], str]:
    """Return a key of `name` by which `part2` precedes `part10`."""
    tokens = re.split(r"(\d+)", name.casefold())
    return [int(token) if index % 2 else token for index, token in enumerate(tokens)], name
