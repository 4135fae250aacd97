"""Loads the published results of each benchmark, with their sources."""

from functools import cache
from pathlib import Path

from hinexp.settings.base import Settings
from hinexp.settings.yaml_text import parse_yaml


class PublishedResult(Settings):
    """The published metric values of one method on one benchmark."""

    method: str
    values: list[float]
    """The metric values, in the order of the config's metrics."""
    source: str
    """A key of `BenchmarkRegistry.sources`."""


class Benchmark(Settings):
    """A public benchmark, with its published results."""

    title: str
    baselines: list[PublishedResult] = []
    best_published: PublishedResult
    caveats: list[str] = []
    """Known limits of the comparison with the published results."""
    baseline_notes: list[str] = []
    """Which of hinexp's baselines are skipped or have fixed hyperparameters, and why."""


class BenchmarkRegistry(Settings):
    """The content of published_results.yaml."""

    sources: dict[str, str]
    """The description of each source of published results, by its key."""
    benchmarks: dict[str, Benchmark]
    """Each benchmark, by the name of its bundled config."""


@cache
def load_benchmark_registry() -> BenchmarkRegistry:
    """Return the benchmarks and sources in published_results.yaml."""
    path = Path(__file__).with_name("published_results.yaml")
    return BenchmarkRegistry.model_validate(parse_yaml(path.read_bytes()))
