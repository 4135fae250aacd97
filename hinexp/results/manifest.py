"""The schema of `manifest.json`.

The records are typed dictionaries, so they have the same structure in Python and in the file.
"""

import math
from collections.abc import Sequence
from functools import cache
from typing import Any, NotRequired

from pydantic import TypeAdapter
from typing_extensions import TypedDict

from hinexp.evaluator.metrics import METRICS
from hinexp.evaluator.metrics.base import Metric, parse_metric

FORMAT = 2
FLOAT_FORMAT = "%.10g"


class NodeRecord(TypedDict):
    letter: str
    count: int


RelationRecord = TypedDict(
    "RelationRecord",
    {
        "from": str,
        "to": str,
        "links": int,
        "times": list[float],  # the first and the last, if the relation has times
        "graph": NotRequired[str | None],  # the knowledge graph that it is a part of
        "type": NotRequired[str | None],
    },
)


class NetworkRecord(TypedDict):
    nodes: dict[str, NodeRecord]
    relations: dict[str, RelationRecord]


SplitRecord = TypedDict(
    "SplitRecord",
    {
        "seed": int,
        "fold": int,
        "split": str,  # identifies the split to another tool
        "training links": int,
        "validation links": int,
        "test links": int,
        "test links outside the candidates": int,
        "test links to cold targets": int,
        "queries": int,
        "cold queries": int,
        "queries without a test link": int,
        "candidate targets": int,
    },
)


class ExperimentDescription(TypedDict):
    """The part of the manifest that is known before any method runs."""

    name: str
    caveats: list[str]
    """Warnings that every table and figure must state, such as "synthetic data"."""
    changes: list[str]
    notes: list[str]
    config: dict[str, Any]
    inputs: dict[str, str]
    """The SHA-256 of each file."""
    network: NetworkRecord
    reading: dict[str, Any]
    """The loader's counts of what it read, merged and dropped."""
    splits: list[SplitRecord]


class MetricRecord(TypedDict):
    """The metadata that is needed to display a metric without importing its class."""

    kind: str
    k: int | None
    group: str
    """The title without the cutoff."""
    title: str
    sign: int
    """1 if higher is better, else -1."""


class FitRecord(TypedDict):
    """One method variant on one split."""

    seed: int
    fold: int
    chosen: NotRequired[dict[str, Any]]
    """The selected hyperparameters."""
    validation: NotRequired[list[dict[str, Any]]]
    """Each trial of the search, with its value of `select_by`."""
    at_edge: NotRequired[list[str]]
    """The hyperparameters whose selected value is on the boundary of the search space."""
    learned: dict[str, Any]
    """The JSON values of the method's state."""


class VariantRecord(TypedDict):
    settings: dict[str, Any]
    section: str | None
    family: str
    sweep_of: str
    swept: dict[str, Any]
    runs: list[FitRecord]


class FriedmanRecord(TypedDict):
    mean_ranks: dict[str, float]
    p_value: float
    critical_difference: float
    queries: int


class BreakdownRecord(TypedDict):
    """Metrics by the number of training links of the query, or of the target."""

    groups: list[str]
    """Ranges of that number, such as "4–7"."""
    counts: list[float]
    """Each group's test queries (by degree) or test links (by popularity), mean over splits."""
    metrics: dict[str, MetricRecord]
    of_catalogue: list[str]
    """The catalogue-level metrics, such as coverage."""
    means: dict[str, dict[str, list[float | None]]]
    """By metric and method, a value for each group."""


class PlaceboRecord(TypedDict):
    references: list[str]
    beating: list[str]
    """The methods that outperform all references. A leak-free experiment has none."""


class Manifest(ExperimentDescription):
    format: int
    key: str
    """Equal keys mean equal results, if all methods and metrics are built in."""
    failed: list[str]
    versions: dict[str, str]
    metrics: dict[str, MetricRecord]
    main_metric: str
    compare_to: str
    """The reference method. `metrics.csv` gives the reference of each test."""
    rows: dict[str, VariantRecord]
    friedman: dict[str, FriedmanRecord]
    over_k: dict[str, dict[str, dict[str, float | None]]]
    """By metric kind, method and cutoff."""
    breakdowns: dict[str, BreakdownRecord]
    """By "degree", "popularity" and, if repeats count, "repeat". Format 1 had only the first."""
    placebo: PlaceboRecord | None


def build_metric_record(metric: Metric) -> MetricRecord:
    """Return the manifest record of `metric`."""
    group = metric.title or type(metric).__name__
    return {
        "kind": METRICS.get_name(type(metric)),
        "k": metric.k,
        "group": group,
        "title": f"{group}@{metric.k}" if metric.k else group,
        "sign": metric.sign,
    }


def get_repetition_unit(splits: Sequence[SplitRecord]) -> str:
    """Return "seeds" if `splits` are several and have the same links, or else "splits".

    A predefined split, or a global temporal one, does not depend on the seed.
    """
    fingerprints = {split["split"] for split in splits}
    return "seeds" if len(splits) > 1 and len(fingerprints) == 1 else "splits"


def get_task_node_types(description: ExperimentDescription) -> tuple[str, str]:
    """Return the query node type and the target node type of the task in `description`."""
    task = description["config"]["task"]
    relation = description["network"]["relations"][task["relation"]]
    if task["reverse"]:
        return relation["to"], relation["from"]
    return relation["from"], relation["to"]


def get_caveats(description: ExperimentDescription) -> list[str]:
    """Return what the titles and figures of `description` state: cold-start and the caveats.

    A cold-start protocol is not among the stored `caveats`, which also mean that a run cannot be
    compared with published results.
    """
    cold_side = description["config"]["split"].get("cold")
    if cold_side is None:
        return description["caveats"]
    query_type, target_type = get_task_node_types(description)
    protocols = {
        "queries": f"cold-start queries: only held-out {query_type} nodes are tested",
        "targets": f"cold-start targets: only held-out {target_type} nodes are ranked",
    }
    return [protocols[cold_side], *description["caveats"]]


def read_manifest(stored: dict[str, Any]) -> Manifest:
    """Validate the parsed JSON `stored`, of any released format, and migrate it to a `Manifest`.

    Raises:
        ValueError: If it is corrupt. A missing key may raise `KeyError` or `TypeError` instead.
    """
    if stored["format"] == 1:
        stored = _migrate_format_1(stored)
    return _get_validator().validate_python(stored)


@cache
def _get_validator() -> TypeAdapter[Manifest]:
    return TypeAdapter(Manifest)


def _migrate_format_1(stored: dict[str, Any]) -> dict[str, Any]:
    """Migrate format 1, which had only built-in metrics and no `learned` key in a fit's record."""
    for variant in stored["rows"].values():
        for fit in variant["runs"]:
            is_searched = isinstance(fit.get("chosen"), dict) and "validation" in fit
            reserved_keys = (
                {"seed", "fold", "chosen", "validation"} if is_searched else {"seed", "fold"}
            )
            fit["learned"] = {key: fit.pop(key) for key in list(fit) if key not in reserved_keys}
    # The earliest manifests of this format lack `friedman` and `times`.
    stored["friedman"] = stored["friedman"] or {}
    for relation in stored["network"]["relations"].values():
        relation.setdefault("times", [])
    names = stored["config"]["metrics"]
    if any(":" in name for name in names):
        raise ValueError("format 1 has no plug-in metrics")
    metrics = {name: build_metric_record(parse_metric(name)) for name in names}
    by_degree, main = stored.pop("by_degree"), stored["main_metric"]
    breakdown = {
        "groups": by_degree["links"],
        "counts": by_degree["queries"],
        "metrics": {main: metrics[main]},
        "of_catalogue": [],
        "means": {main: by_degree["means"]},
    }
    return stored | {"metrics": metrics, "breakdowns": {"degree": breakdown}, "placebo": None}


def round_float(value: float) -> float:
    """Round `value` to the ten significant digits that result files store."""
    return float(FLOAT_FORMAT % value)


def convert_to_json(value: Any) -> Any:
    """Convert `value` recursively to strict JSON types. Non-finite floats become None."""
    if isinstance(value, dict):
        return {str(key): convert_to_json(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [convert_to_json(inner) for inner in value]
    if isinstance(value, float):
        return round_float(value) if math.isfinite(value) else None
    return value if isinstance(value, int | str | None) else str(value)
