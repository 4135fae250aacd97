"""The sentence that names a run's evaluation protocol, built from its stored config.

A new split rule adds a function to `_SPLIT_RULES`, and a new `after_search` value an entry to
`_VALIDATION_USES`. Each clause pops the keys that it describes. Any key or value that none
describes is printed verbatim, so the sentence never omits a part of the protocol.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from hinexp.results.manifest import ExperimentDescription, get_task_node_types

_VALIDATION_USES = {
    "train": "validation links join the training data for the final fit",
    "mask": "validation links are excluded from the final fit and from the ranking",
    "rank": "validation links are excluded from the final fit, and ranked as misses",
    "history": "validation links are excluded from the final fit, and are input to their own "
    "query's scores at test time",
}


class _Protocol(NamedTuple):
    query_type: str
    target_type: str
    split: dict[str, Any]
    """The keys of the config's `split` that no clause has described yet."""
    task: dict[str, Any]
    """The same for `task`."""


def describe_protocol(description: ExperimentDescription) -> str:
    """Return the split, the use of validation links and the candidates of `description`.

    Returns:
        Clauses separated by semicolons, without a capital letter or a final period.
    """
    config = description["config"]
    protocol = _Protocol(
        *get_task_node_types(description), dict(config["split"]), dict(config["task"])
    )
    del protocol.task["relation"], protocol.task["reverse"]  # both show in the node types
    has_validation = any(protocol.split.get(key) for key in ("validation", "validation_start"))
    clauses = [
        _describe_split(protocol),
        _describe_validation(protocol, has_validation),
        _describe_ranking(protocol, config.get("candidates"), config["split"].get("cold")),
        *_describe_leak_rules(protocol),
        *_format_remaining_keys("split", protocol.split),
        *_format_remaining_keys("task", protocol.task),
    ]
    return "; ".join(filter(None, clauses))


def _describe_split(protocol: _Protocol) -> str:
    name = protocol.split.pop("by")
    if protocol.split.get("cold"):  # format 1 stored this rule as `by: random`
        name = "cold"
    text = _SPLIT_RULES[name](protocol) if name in _SPLIT_RULES else f"split by {name}"
    min_links = protocol.split.pop("min_links", 1)
    if min_links > 1:
        text += f", for {protocol.query_type} nodes with at least {min_links} links"
    return text


def _describe_random_split(protocol: _Protocol) -> str:
    return f"{_describe_scope(protocol)} random split ({_describe_sizes(protocol)})"


def _describe_temporal_split(protocol: _Protocol) -> str:
    scope = _describe_scope(protocol)
    starts = {part: protocol.split.pop(f"{part}_start", None) for part in ("validation", "test")}
    if starts["test"] is not None:
        del protocol.split["test"]  # the default fraction, which only inner hold-outs use
        periods = [f"{part} from {start}" for part, start in starts.items() if start is not None]
        return f"{scope} temporal split ({', '.join(periods)})"
    return f"{scope} temporal split, latest links held out ({_describe_sizes(protocol)})"


def _describe_cold_start_split(protocol: _Protocol) -> str:
    protocol.split.pop("per", None)  # this rule ignores it
    is_query_side = protocol.split.pop("cold") == "queries"
    node_type = protocol.query_type if is_query_side else protocol.target_type
    return f"cold-start split of random {node_type} nodes ({_describe_sizes(protocol)})"


def _describe_file_split(protocol: _Protocol) -> str:
    for key in ("train", "validation", "test", "per", "min_links"):  # paths, and inner splits
        protocol.split.pop(key, None)
    return "fixed split from files"


def _describe_column_split(protocol: _Protocol) -> str:
    _describe_file_split(protocol)  # pops the keys that both rules have
    return f"fixed split by the column {protocol.split.pop('column')}"


_SPLIT_RULES: dict[str, Callable[[_Protocol], str]] = {
    "random": _describe_random_split,
    "time": _describe_temporal_split,
    "cold": _describe_cold_start_split,
    "files": _describe_file_split,
    "column": _describe_column_split,
}


def _describe_scope(protocol: _Protocol) -> str:
    return f"per-{protocol.query_type}" if protocol.split.pop("per") == "query" else "global"


def _describe_sizes(protocol: _Protocol) -> str:
    """Return the partition sizes of `protocol`, such as "20% test, 10% validation"."""
    test, validation, leave_out, folds = (
        protocol.split.pop(key, None) for key in ("test", "validation", "leave_out", "folds")
    )
    if protocol.split.get("after_search") == "history":
        validation = validation or test
    if leave_out:
        return f"leave-{leave_out}-out" + (" for test and for validation" if validation else "")
    sizes = [f"{folds}-fold cross-validation" if folds else f"{100 * test:g}% test"]
    if validation:
        sizes.append(f"{100 * validation:g}% validation")
    return ", ".join(sizes)


def _describe_validation(protocol: _Protocol, has_validation: bool) -> str:
    use = protocol.split.pop("after_search", "train")
    if use == "train" and not has_validation:
        return "any validation links are drawn from the training links"
    return _VALIDATION_USES.get(use, f"split.after_search: {use}")


def _describe_ranking(
    protocol: _Protocol, candidates: dict[str, Any] | None, cold_side: str | None
) -> str:
    """Return which targets a query ranks. `candidates` is the config's key of that name."""
    targets = f"{'held-out ' if cold_side == 'targets' else ''}{protocol.target_type} nodes"
    relation = protocol.task.pop("candidates", None)
    if relation:
        targets += f" in {relation}"
    if not candidates:
        text = f"full ranking of the {targets}"
    elif candidates.get("listed"):
        text = f"ranking among supplied candidate {targets}"
    else:
        sampling = "uniformly sampled" if candidates["draw"] == "uniform" else "popularity-sampled"
        unit = protocol.query_type if candidates["per"] == "query" else "test link"
        text = f"ranking against {candidates['negatives']:,} {sampling} {targets} per {unit}"
    if protocol.task.get("exclude") == "dropped":
        del protocol.task["exclude"]
        text += f", except those of a {protocol.query_type}'s filtered-out interactions"
    if protocol.task.pop("allow_repeats", False):
        text += ", known ones included"
    return text


def _describe_leak_rules(protocol: _Protocol) -> list[str]:
    known_before, implied = (protocol.split.pop(key, []) for key in ("known_before", "implied"))
    clauses = []
    if known_before:
        clauses.append(f"{', '.join(known_before)} assumed known before the test links")
    if implied:
        paths = (path if isinstance(path, str) else "/".join(path) for path in implied)
        clauses.append(f"links that imply a test link through {', '.join(paths)} are removed")
    return clauses


def _format_remaining_keys(section: str, keys: dict[str, Any]) -> list[str]:
    return [f"{section}.{key}: {value}" for key, value in keys.items() if value]
