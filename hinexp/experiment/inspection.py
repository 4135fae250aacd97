"""The checks that `run`, `check`, `export` and `fit` share, none of which trains a method."""

from collections.abc import Sequence
from itertools import islice
from typing import Any

import numpy as np

from hinexp.evaluator.metrics.base import parse_metric
from hinexp.experiment.data import ExperimentData
from hinexp.experiment.description import describe_experiment
from hinexp.graph.network import Network
from hinexp.graph.reachability import compute_reachable_fractions
from hinexp.graph.schema import MetaPath
from hinexp.methods.path import Path
from hinexp.results.manifest import ExperimentDescription
from hinexp.splitter.leakage_detection import validate_side_paths
from hinexp.splitter.split import Split
from hinexp.splitter.training import Holdout
from hinexp.support.errors import UserError
from hinexp.support.randomness import create_rng
from hinexp.support.timing import log_stage

PROBE_QUERY_COUNT = 256
MAX_PROBE_PATH_COUNT = 24
SUSPICIOUS_RECALL = 0.5
SUSPICIOUS_AUC = 0.75
"""A short side path above this AUC and `SUSPICIOUS_RECALL` at 10 is reported as a possible leak."""
MIN_REACHABLE_FRACTION = 0.1
"""A relation is reported as disconnected if the task reaches a smaller fraction of its links."""


def inspect_experiment(data: ExperimentData) -> tuple[ExperimentDescription, list[dict[str, Any]]]:
    """Return the description of `data`, and each short meta-path's validation metrics."""
    experiment = data.config.experiment
    description, probes = describe_experiment(data), []
    notes, split = description["notes"], data.source.get_split(experiment.split_ids[0])
    notes += _describe_disconnected_relations(data.loaded.network, experiment.task.relation)
    training = split.test.training
    paths = training.network.schema.iterate_paths(training.query_type, training.target_type, 3)
    probe_paths = islice((path for path in paths if path != (training.step,)), MAX_PROBE_PATH_COUNT)
    try:
        probes = _probe_paths(split.validation, list(probe_paths))
    except UserError as error:
        notes.append(f"Methods that learn or search cannot run: {error}")
    try:
        notes += check_for_leaks(data)
    except UserError as error:
        notes.append(f"`hinexp run` will reject this config: {error}")
    return description, probes


@log_stage("check for leaks")
def check_for_leaks(data: ExperimentData) -> list[str]:
    """Examine the side paths of the first split of `data`.

    Returns:
        A warning for each short side path that predicts the validation links suspiciously well.

    Raises:
        UserError: If a side path certainly leaks the test links.
    """
    experiment = data.config.experiment
    split = data.source.get_split(experiment.split_ids[0])
    validate_side_paths(split.test, experiment.split)
    return [
        f"Possible leak: {probe['path']} alone finds {probe['recall@10']:.0%} of the held-out "
        "links in its top 10. If its rows are made from the task's links, remove them with "
        "split.implied, or with task_from and task_to. If not, declare split.known_before."
        for probe in _probe_side_paths(split, experiment.split.known_before)
        if probe["recall@10"] > SUSPICIOUS_RECALL and probe["auc"] > SUSPICIOUS_AUC
    ]


def _describe_disconnected_relations(network: Network, task_relation: str) -> list[str]:
    notes = []
    for name, fraction in compute_reachable_fractions(network, task_relation).items():
        if fraction < MIN_REACHABLE_FRACTION:
            amount = f"only {fraction:.1%} of its links" if fraction else "none of its links"
            notes.append(
                f"The relation {name} is disconnected from the task: {amount} can be reached from "
                f"a link of {task_relation}. Are its `from` and `to` the right node types and "
                "columns? The entities of a knowledge graph need `includes`."
            )
    return notes


def _probe_side_paths(split: Split, known_before: Sequence[str]) -> list[dict[str, Any]]:
    """Probe the paths of one or two steps that use neither the task nor `known_before`."""
    training = split.test.training
    side_schema = training.network.schema.drop_relations([training.task.relation, *known_before])
    all_paths = side_schema.iterate_paths(training.query_type, training.target_type, 2)
    paths = list(islice(all_paths, MAX_PROBE_PATH_COUNT))
    if not paths:
        return []
    try:
        holdout = split.validation
    except UserError:  # too few training links for a validation part
        holdout = split.test
    return _probe_paths(holdout, paths)


def _probe_paths(holdout: Holdout, paths: Sequence[MetaPath]) -> list[dict[str, Any]]:
    """Measure how well each of `paths` alone ranks the links of a sample of held-out queries."""
    training, evaluation_data = holdout.training, holdout.get_evaluation_data()
    queries = np.sort(create_rng(0, "probe").permutation(holdout.queries)[:PROBE_QUERY_COUNT])
    probes = []
    for path in paths:
        scorer = Path(path=list(map(str, path))).scorer({}, training)
        rankings = holdout.rank_queries(scorer, queries, thread_safe=Path.thread_safe)
        values = {
            name: parse_metric(name).measure(rankings, evaluation_data).mean
            for name in ("auc", "recall@10", "ndcg@10")
        }
        probes.append({"path": training.network.schema.format_meta_path(path), **values})
    return probes
