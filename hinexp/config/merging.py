"""A config as nested mappings: its file merged over its parents, with `--set` overrides."""

import os
from collections.abc import Mapping, Sequence
from functools import reduce
from pathlib import Path
from typing import Any

from hinexp.config.bundled import list_bundled_configs
from hinexp.settings.base import prefix_config_errors
from hinexp.settings.data import Dataset
from hinexp.settings.source import matches_file_names
from hinexp.settings.yaml_text import parse_yaml
from hinexp.support.errors import UserError, build_unknown_name_error
from hinexp.support.limits import MAX_PARENT_CONFIGS, validate_limit

ConfigTree = dict[str, Any]
Layer = tuple[ConfigTree, Path]
"""The contents of one file, and its directory."""

_CHILD_SHORTHANDS = {"methods": "method", "nodes": "letter", "columns": "column"}
"""In the children of these sections, a bare value is shorthand for a mapping with this key."""
_SECTION_SHORTHANDS = {"task": "relation", "candidates": "negatives", "listed": "file"}
"""The same for these sections themselves."""


def read_config_tree(source: Path | Mapping[str, Any]) -> ConfigTree:
    """Read `source` and merge it over its parents, with paths relative to the working directory."""
    layers: list[Layer] = []
    if isinstance(source, Path):
        _add_file(source, (), layers)
    else:
        _add_with_parents(dict(source), Path(), (), layers)
    data_set_files = _list_named_data_set_files(reduce(_merge, (tree for tree, _ in layers), {}))
    merged: ConfigTree = {}
    for tree, directory in layers:
        if "description" not in tree and tree.keys() & {"task", "split"} & merged.keys():
            merged.pop("description", None)  # it describes a different experiment
        inherited, merged = merged, _merge(merged, _resolve_paths(tree, directory, data_set_files))
        if "compare_to" not in tree:
            merged = _drop_stale_reference(inherited, merged)
    return merged


def _drop_stale_reference(before: ConfigTree, after: ConfigTree) -> ConfigTree:
    """Return `after` without `compare_to`, if that names a method that only `before` has."""

    def has_reference(tree: ConfigTree) -> bool:
        methods, reference = tree.get("methods"), str(after.get("compare_to"))
        # A point of a sweep is labelled "Label (key=value)".
        return isinstance(methods, dict) and any(
            reference == label or reference.startswith(f"{label} (") for label in methods
        )

    if has_reference(before) and not has_reference(after):
        return _merge(after, {"compare_to": None})
    return after


def _list_named_data_set_files(tree: ConfigTree) -> list[object]:
    """List the relation files of a named data set, which may include its own split files."""
    try:
        relations = tree["schema"]["relations"].values() if tree["dataset"]["name"] else []
        files = [relation["file"] for relation in relations]
    except (KeyError, TypeError, AttributeError):
        return []  # validation reports the error later
    return [name for names in files for name in (names if isinstance(names, list) else [names])]


def _add_file(path: Path, children: tuple[Path, ...], layers: list[Layer]) -> None:
    if path.resolve() in [child.resolve() for child in children]:
        cycle = " -> ".join(file.name for file in (*children, path))
        raise UserError(f"`extends` has a cycle: {cycle}.")
    validate_limit(len(layers) + len(children), MAX_PARENT_CONFIGS, "files under extends")
    with prefix_config_errors(str(path)):
        tree = parse_yaml(path.read_bytes())
        if not isinstance(tree, dict):
            raise UserError("a config is a mapping with the keys schema, task and methods.")
    _add_with_parents(tree, path.parent, (*children, path), layers)


def _add_with_parents(
    tree: ConfigTree, directory: Path, children: tuple[Path, ...], layers: list[Layer]
) -> None:
    parents = tree.pop("extends", None) or []
    for parent in map(str, parents if isinstance(parents, list) else [parents]):
        path = (
            directory / parent
            if (directory / parent).is_file()
            else list_bundled_configs().get(parent)
        )
        if not path:
            raise UserError(f"extends: there is no file {directory / parent}.")
        _add_file(path, children, layers)
    layers.append((tree, directory))


def _resolve_paths(tree: ConfigTree, directory: Path, data_set_files: list[object]) -> ConfigTree:
    """Make the paths in `tree` relative to the working directory instead of `directory`."""

    def resolve_keys(section: ConfigTree, *keys: str) -> ConfigTree:
        section = dict(section)
        for key in keys:
            value = section.get(key)
            if isinstance(value, str) or (key == "dir" and value is not None):
                section[key] = os.path.normpath(directory / Path(str(value)).expanduser())
        return section

    tree = dict(tree)
    dataset, split, methods = (tree.get(key) for key in ("dataset", "split", "methods"))
    if isinstance(dataset, dict):
        tree["dataset"] = resolve_keys(dataset, "dir")
    if isinstance(split, dict) and split.get("by") == "files":
        parts = [
            part
            for part in ("train", "validation", "test")
            if not matches_file_names(str(split.get(part)), map(str, data_set_files))
        ]
        tree["split"] = resolve_keys(split, *parts)
    candidates = tree.get("candidates")
    if isinstance(candidates, dict) and isinstance(candidates.get("listed"), dict):
        tree["candidates"] = candidates | {"listed": resolve_keys(candidates["listed"], "file")}
    elif isinstance(candidates, dict):
        tree["candidates"] = resolve_keys(candidates, "listed")
    if isinstance(methods, dict):
        tree["methods"] = dict(methods)
        for label, method in methods.items():
            if isinstance(method, dict) and method.get("method") == "scores":
                tree["methods"][label] = resolve_keys(method, "file")
    return tree


def _merge(base: ConfigTree, overrides: ConfigTree) -> ConfigTree:
    """Merge recursively: null removes a key, and any value but a mapping replaces the old one."""
    merged = dict(base)
    for key, value in overrides.items():
        old = merged.get(key)
        if value is None:
            merged.pop(key, None)
        elif not isinstance(value, dict):
            merged[key] = value
        elif isinstance(old, dict):
            merged[key] = _merge(_drop_conflicting_keys(key, old, value), value)
        else:
            merged[key] = _merge({}, value)
    return merged


def _drop_conflicting_keys(key: str, old: ConfigTree, new: ConfigTree) -> ConfigTree:
    """Return the section `old` without the keys that conflict with `new`."""
    if key == "dataset":  # its keys are mutually exclusive
        source_keys = {name for name in Dataset.get_key_names() if new.get(name) is not None}
        return {} if source_keys - old.keys() else old
    if key == "split":
        replaced_keys = _list_replaced_split_keys(old, new)
        return {name: value for name, value in old.items() if name not in replaced_keys}
    return old


def apply_changes(tree: ConfigTree, changes: Sequence[str]) -> ConfigTree:
    """Return `tree` with each of `changes`, written `dotted.key=YAML`, applied in order."""
    changed = tree
    for change in changes:
        with prefix_config_errors(f"--set {change}"):
            changed = _apply_change(changed, change)
    if any(change.startswith("compare_to=") for change in changes):
        return changed
    return _drop_stale_reference(tree, changed)


def _apply_change(tree: ConfigTree, change: str) -> ConfigTree:
    path, equals, text = change.partition("=")
    if not equals or not path:
        raise UserError("expected dotted.key=value.")
    return _assign_path(tree, path, parse_yaml(text), parent="")


def _assign_path(tree: ConfigTree, path: str, value: Any, parent: str) -> ConfigTree:
    # A label may contain dots, as in `PPR 0.8`.
    matching_keys = [key for key in tree if f"{path}.".startswith(f"{key}.")]
    key = max(matching_keys, key=len, default=path.partition(".")[0])
    subpath = path[len(key) + 1 :]
    if not matching_keys and (
        value is None or (subpath and parent in ("methods", "relations", "nodes"))
    ):
        raise build_unknown_name_error("key", key, tree)
    if subpath:
        section = tree.get(key, {})
        if not isinstance(section, dict):
            shorthand_key = _SECTION_SHORTHANDS.get(key) or _CHILD_SHORTHANDS.get(parent)
            if not shorthand_key:
                raise UserError(f"{key} is not a mapping. Set its entire value.")
            section = {shorthand_key: section}
        section = _drop_conflicting_keys(key, section, {subpath.partition(".")[0]: value})
        value = _assign_path(section, subpath, value, key)
    return {
        name: new_value for name, new_value in {**tree, key: value}.items() if new_value is not None
    }


def _list_replaced_split_keys(old: ConfigTree, new: ConfigTree) -> list[str]:
    """Return the keys of the split `old` that define its partitions in another way than `new`."""
    size_keys, date_keys = ["test", "validation", "leave_out"], ["test_start", "validation_start"]
    changes_rule = new.get("by") not in (None, old.get("by", "random"))
    if old.get("by") in ("files", "column"):
        return ["column", "train", "validation", "test", "after_search"] if changes_rule else []
    if new.get("test_start") is not None:
        return [*size_keys, "min_links", "per"]
    if new.get("by") == "column":
        return size_keys + date_keys
    return date_keys if changes_rule or any(new.get(key) for key in size_keys) else []
