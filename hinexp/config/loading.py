"""Loading a validated `Config` from a path, a bundled config's name or a mapping."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hinexp.config.bundled import list_bundled_configs
from hinexp.config.experiment import Experiment
from hinexp.config.merging import ConfigTree, apply_changes, read_config_tree
from hinexp.config.method_variants import MethodVariant
from hinexp.config.plugins import add_plugin_directories
from hinexp.settings.base import prefix_config_errors
from hinexp.support.errors import MissingExtraError, UserError, build_unknown_name_error
from hinexp.support.labels import split_labels
from hinexp.support.timing import log_stage

ConfigSource = str | Path | Mapping[str, Any]


@dataclass(frozen=True)
class Config:
    """A validated experiment, with its origin and the command-line options applied to it."""

    name: str
    experiment: Experiment
    path: Path | None = None
    """None for a mapping."""
    changes: Sequence[str] = ()
    """The command-line options that changed it, verbatim."""
    only: Sequence[str] = ()
    placebo: bool = False

    @property
    def variants(self) -> list[MethodVariant]:
        """The method variants that `--only` selects."""
        variants = self.experiment.variants
        if not self.only:
            return variants
        return [
            variant
            for variant in variants
            if variant.label in self.only or variant.base_label in self.only
        ]

    def get_installed_variants(self) -> tuple[list[MethodVariant], list[str]]:
        """Return the variants whose extras are installed, and a note for each skipped one."""
        variants, notes = [], []
        for variant in self.variants:
            try:
                with prefix_config_errors("methods", variant.label):
                    variant.check_installed()
                variants.append(variant)
            except MissingExtraError as error:
                if self.only or not variant.config.optional:
                    raise
                notes.append(f"{variant.label} is left out: {error.__cause__}")
        return variants, notes

    @property
    def directory_name(self) -> str:
        """The name of the output directory. Overrides and the placebo test add a suffix."""
        name = self.name
        if self.changes:
            name += "+" + hashlib.sha256(repr(list(self.changes)).encode()).hexdigest()[:8]
        return f"{name}+placebo" if self.placebo else name


@log_stage("read the config")
def load_config(
    source: ConfigSource,
    changes: Sequence[str] = (),
    only: Sequence[str] = (),
    name: str | None = None,
    schema: ConfigTree | None = None,
    placebo: bool = False,
) -> Config:
    """Read, merge and validate a config.

    Args:
        source: A path, the name of a bundled config, or a mapping.
        changes: Overrides in the form `dotted.key=YAML`.
        only: The labels of the methods to run. Empty selects all.
        name: The run's name. By default the file's stem.
        schema: The `schema` section of a network that was built in memory.
        placebo: Whether the run is a placebo test.

    Raises:
        UserError: If the config is absent or invalid.
    """
    if isinstance(source, Mapping):
        path, directory, tree = None, Path(), read_config_tree(source)
    else:
        path = _resolve_config_path(Path(source))
        directory, tree = path.parent, read_config_tree(path)
    tree.setdefault("dataset", {"dir": str(directory)})
    if schema:
        tree |= {"schema": schema, "dataset": {"dir": "."}}
    tree = apply_changes(tree, changes)
    if _has_plugin_reference(
        [tree.get(key) for key in ("methods", "metrics", "select_by", "breakdowns")]
    ):
        add_plugin_directories(directory, Path())
    with prefix_config_errors():
        experiment = Experiment.model_validate(tree)
    experiment.validate_sections()

    labels = [*experiment.methods, *(variant.label for variant in experiment.variants)]
    # A list of empty labels is kept, so that it is rejected below and does not select all.
    only = split_labels(",".join(only), labels) or list(only)
    for label in only:
        if label not in labels:
            raise UserError(f"--only: {build_unknown_name_error('method label', label, labels)}")
    options = [f"--set {change}" for change in changes]
    if only:
        options.append(f"--only {','.join(only)}")
    name = name or (path.stem if path else "experiment")
    return Config(name, experiment, path, options, only, placebo)


def _has_plugin_reference(value: object) -> bool:
    if isinstance(value, dict):
        return any(map(_has_plugin_reference, value.values()))
    if isinstance(value, list | tuple):
        return any(map(_has_plugin_reference, value))
    return isinstance(value, str) and ":" in value


def _resolve_config_path(path: Path) -> Path:
    if path.is_file():
        return path
    bundled_configs = list_bundled_configs()
    if str(path) in bundled_configs:
        return bundled_configs[str(path)]
    error = build_unknown_name_error("bundled config", path, bundled_configs)
    raise UserError(f"there is no file {path}, and it is an {error}")
