"""Selects the benchmarks and methods to run from the command's options."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from hinexp.config.bundled import get_bundled_directory, list_bundled_configs
from hinexp.config.loading import Config, load_config
from hinexp.leaderboard.published_results import load_benchmark_registry
from hinexp.settings.base import prefix_config_errors
from hinexp.settings.yaml_text import parse_yaml
from hinexp.support.errors import UserError, build_unknown_name_error

EMBEDDING_BASELINES = (
    "BPR",
    "LightGCN",
    "SimGCL",
    "LightGCN (all relations)",
    "SimGCL (all relations)",
)
"""The baselines that are stochastic but slow to train, and so run with the first seed only."""
BASELINES = (
    "Popularity",
    "RP3beta",
    "Item kNN",
    "Content kNN",
    "EASE",
    "iALS",
    "PPR",
    *EMBEDDING_BASELINES,
)
"""The labels of all baselines, in display order."""
MULTI_SEED_BASELINES = ("iALS",)
"""The baselines that run with every seed."""


@dataclass(frozen=True)
class LeaderboardPlan:
    """The benchmarks and methods to run. The defaults select the full leaderboard."""

    benchmark_names: Sequence[str] = ()
    """The benchmarks to run, or empty for all."""
    method_labels: Sequence[str] = ()
    """The methods to run, or empty for all."""
    added_methods: Mapping[str, Any] = field(default_factory=dict)
    """The config of each additional method, by its label."""
    overrides: Sequence[str] = ()
    """The `KEY=YAML` overrides to apply to every config."""
    include_slow_baselines: bool = False
    """Whether to add `EMBEDDING_BASELINES` to the benchmarks whose configs lack them."""
    placebo: bool = False
    data_directory: Path | None = None
    offline: bool = False

    @property
    def is_full(self) -> bool:
        return not (self.benchmark_names or self.method_labels or self.overrides)

    def load_configs(self) -> dict[str, Config]:
        """Validate the plan, and return the config of each selected benchmark by its name.

        Raises:
            UserError: If a benchmark name, a method label or an override is invalid.
        """
        names = load_benchmark_registry().benchmarks
        selected = [name.strip().replace("-", "_") for name in self.benchmark_names]
        for name in selected:
            if name not in names:
                raise UserError(f"--only: {build_unknown_name_error('benchmark', name, names)}")
        configs = {name: self._load_config(name) for name in names if name in (selected or names)}
        labels = [label for config in configs.values() for label in config.experiment.methods]
        for label in self.method_labels:
            if label not in labels:
                raise UserError(
                    f"--rows: {build_unknown_name_error('method label', label, labels)}"
                )
        return configs

    def _load_config(self, name: str) -> Config:
        """Return the config of the benchmark `name`, with the added methods and the overrides."""
        path = list_bundled_configs()[name]
        if not self.added_methods and not self.include_slow_baselines:
            return load_config(path, self.overrides, placebo=self.placebo)
        for label in self.added_methods:
            if label in (*BASELINES, "HeteBlend"):
                raise UserError(
                    f"--method: the label {label} is reserved for a built-in method. Choose "
                    "another label, as in --method 'Mine: {method: module:Class}'."
                )
        parents = [path]
        if self.include_slow_baselines:
            parents.insert(0, get_bundled_directory("configs") / "shared" / "embeddings.yaml")
        extended = {"extends": list(map(str, parents)), "methods": dict(self.added_methods)}
        return load_config(extended, self.overrides, name=name, placebo=self.placebo)


def parse_method_options(values: Sequence[str]) -> dict[str, Any]:
    """Parse the values of `--method`.

    Args:
        values: Each is `module:Class`, a method config in YAML, or `label: config`.

    Returns:
        Each method's config by its label, which defaults to the class name.

    Raises:
        UserError: If a value is not valid YAML, or two methods have the same label.
    """
    methods: dict[str, Any] = {}
    for value in values:
        with prefix_config_errors(f"--method {value}"):
            parsed = parse_yaml(value)
            if not isinstance(parsed, dict):
                parsed = {"method": parsed}
            if "method" in parsed:
                parsed = {str(parsed["method"]).rpartition(":")[2]: parsed}
            if duplicates := methods.keys() & parsed.keys():
                raise UserError(
                    f"two methods have the label {duplicates.pop()}. "
                    "Write each as 'Label: {method: ...}'."
                )
            methods |= parsed
    return methods
