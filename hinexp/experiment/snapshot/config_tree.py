"""Serialize a validated config to a tree of plain values that depends on no other config."""

import os
import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from hinexp.config.loading import Config
from hinexp.config.merging import ConfigTree
from hinexp.evaluator.metrics.base import Metric
from hinexp.experiment.snapshot.record import KeyPath
from hinexp.methods.base import Method
from hinexp.settings.base import Settings
from hinexp.support.errors import UserError
from hinexp.support.registry import get_import_path, import_plugin
from hinexp.support.source_files import get_module_file

_IMPORT_PATH = re.compile(r"([\w.]+:[^\W\d]\w*)(@\d+)?")
_FIELDS_WITH_CLASSES = ("methods", "raw_select_by", "raw_metrics", "raw_breakdowns")


class ConfigSerializer:
    """The tree of a config, with the plug-in modules that it names."""

    def __init__(self, config: Config) -> None:
        self.module_names: set[str] = set()
        self.blockers: list[str] = []
        """A message for each value that another process cannot reconstruct."""
        experiment, variants = config.experiment, config.get_installed_variants()[0]
        self.tree: ConfigTree = experiment.model_dump(
            mode="json",
            by_alias=True,
            exclude_unset=True,
            exclude_none=True,
            exclude=set(_FIELDS_WITH_CLASSES),
        )
        base_labels = {variant.base_label for variant in variants}
        methods = {key: value for key, value in experiment.methods.items() if key in base_labels}
        for name in _FIELDS_WITH_CLASSES:
            value = methods if name == "methods" else getattr(experiment, name)
            self.tree[name.removeprefix("raw_")] = self._serialize_value(value)
        for method in (method for variant in variants for method in variant.grid):
            for plugin in method.list_plugins():  # the default of a hyperparameter may be one
                self._register_class(type(plugin))
        labels = [variant.label for variant in experiment.variants if variant.base_label in methods]
        if experiment.compare_to not in labels:
            self.tree.pop("compare_to", None)
        self.only = [variant.label for variant in variants] if len(variants) < len(labels) else []
        """The selected labels, if the tree has further points of their sweeps."""

    def _serialize_value(self, value: Any) -> Any:
        match value:
            case Method():
                return self._serialize_value(value.serialize_config())
            case Settings():
                fields = {key: field for key, field in value if key in value.model_fields_set}
                return self._serialize_value(fields)
            case Metric():
                self._register_class(type(value))
                return str(value)
            case type() if issubclass(value, Method | Metric):
                self._register_class(value)
                return get_import_path(value)
            case Mapping():
                return {str(key): self._serialize_value(inner) for key, inner in value.items()}
            case list() | tuple():
                return list(map(self._serialize_value, value))
            case np.generic():
                return value.item()
            case Path():
                return os.fspath(value)
            case str():
                self._register_import_path(value)
                return str.__str__(value)  # the value of a string enum
            case None | bool() | int() | float():
                return value
        self.blockers.append(f"A hyperparameter is a {type(value).__name__}, and not a YAML value.")
        return None

    def _register_import_path(self, text: str) -> None:
        """Register the method or metric that `text` names, if any."""
        if match := _IMPORT_PATH.fullmatch(text):
            with suppress(UserError):
                imported = import_plugin(match[1])
                if isinstance(imported, type) and issubclass(imported, Method | Metric):
                    # The named module may only re-export the class.
                    self.module_names.add(text.partition(":")[0])
                    self._register_class(imported)

    def _register_class(self, plugin_class: type) -> None:
        module_name = plugin_class.__module__
        if (
            module_name != "__main__"
            and get_module_file(plugin_class)
            and getattr(sys.modules[module_name], plugin_class.__qualname__, None) is plugin_class
        ):
            self.module_names.add(module_name)
        else:
            self.blockers.append(
                f"The class {plugin_class.__name__} was defined in a notebook, a script or a "
                "function, so its source is not stored. Move it to the top level of a module."
            )


def iterate_strings(tree: Any, key_path: KeyPath) -> Iterator[tuple[KeyPath, str]]:
    """Yield each string value in `tree`, with its key path appended to `key_path`."""
    if isinstance(tree, str):
        yield key_path, tree
    elif isinstance(tree, dict | list):
        for key, value in list(tree.items() if isinstance(tree, dict) else enumerate(tree)):
            yield from iterate_strings(value, [*key_path, key])


def set_value(tree: Any, key_path: KeyPath, value: str) -> None:
    """Replace the value at `key_path` in `tree` with `value`."""
    for key in key_path[:-1]:
        tree = tree[key]
    tree[key_path[-1]] = value


class _Dumper(yaml.SafeDumper):
    """Also quotes strings such as `1e3`, which hinexp reads as numbers and YAML 1.1 does not."""


_Dumper.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"[-+]?[\d.]+[eE][-+]?\d+$"), None
)


def format_yaml(tree: ConfigTree) -> str:
    """Return YAML that `parse_yaml` reads back as `tree`."""
    return yaml.dump(
        tree, Dumper=_Dumper, sort_keys=False, allow_unicode=True, default_flow_style=None
    )
