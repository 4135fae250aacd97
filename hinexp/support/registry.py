"""Registries of classes by name. A class is imported on first access."""

import importlib
from collections.abc import Iterator, Mapping
from typing import Any, TypeVar

from hinexp.support.errors import UserError, build_unknown_name_error

Entry = TypeVar("Entry")


def import_class(import_path: str) -> Any:
    """Import the class at `import_path`, written `module:Class`."""
    module, _, name = import_path.partition(":")
    return getattr(importlib.import_module(module), name)


def import_plugin(import_path: str) -> Any:
    """Import a user's class at `import_path`, and convert any failure to `UserError`."""
    try:
        return import_class(import_path)
    except (Exception, SystemExit) as error:
        raise UserError(f"cannot import {import_path}: {type(error).__name__}: {error}") from error


def get_import_path(entry_class: type) -> str:
    """Return the `module:Class` of `entry_class`."""
    return f"{entry_class.__module__}:{entry_class.__qualname__}"


class Registry(Mapping[str, type[Entry]]):
    """A lazy mapping. `import_paths` has each name's `module:Class`, relative to `package`."""

    def __init__(self, noun: str, package: str, import_paths: Mapping[str, str]) -> None:
        self._noun = noun
        self._import_paths = {
            name: f"{package}.{import_path}" for name, import_path in import_paths.items()
        }

    def __getitem__(self, name: str) -> type[Entry]:
        entry_class: type[Entry] = import_class(self._import_paths[name])
        return entry_class

    def __contains__(self, name: object) -> bool:
        return name in self._import_paths

    def __iter__(self) -> Iterator[str]:
        return iter(self._import_paths)

    def __len__(self) -> int:
        return len(self._import_paths)

    def validate_name(self, name: str) -> str:
        """Return `name`, or raise `UserError` if it is not registered. Nothing is imported."""
        if name not in self:
            raise build_unknown_name_error(self._noun, name, self)
        return name

    def get_name(self, entry_class: type) -> str:
        """Return the registered name of `entry_class`, or else its `module:Class`."""
        names = {import_path: name for name, import_path in self._import_paths.items()}
        return names.get(get_import_path(entry_class), get_import_path(entry_class))
