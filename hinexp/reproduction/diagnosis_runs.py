"""The diagnosis runs: evaluations of a Meetup run's first split that no config can express.

The walks reuse the weights that the run learned, so most of them need no training.
"""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import TypedDict, cast

import numpy as np

from hinexp.evaluator.metrics.base import parse_metric
from hinexp.evaluator.ranking import get_scratch_bytes, rank_queries, split_into_batches
from hinexp.experiment.data import ExperimentData
from hinexp.graph.matrices import Array
from hinexp.methods.base import Method, Scorer, State
from hinexp.methods.ppr import Ppr
from hinexp.reproduction.rwr_variants import iterate_rwr_variants
from hinexp.reproduction.sources import get_plan
from hinexp.results.results import Results
from hinexp.splitter.training import Holdout
from hinexp.support.files import write_atomically
from hinexp.support.randomness import create_rng
from hinexp.support.resources import map_in_threads
from hinexp.trainer.fitting import fit_method

MAX_QUERY_COUNT = 512
RWR, NMF, LEARNED_WALK = "RWR", "NMF", "Learn-HeteRec"
TYPED_WALKS = ("Uni-HeteRec", LEARNED_WALK, "Div-HeteRec")
MAIN_METRIC = "ndcg@10"
_METRICS = (MAIN_METRIC, "precision@1", "precision@10")
_BATCH_SIZE = 32


class DiagnosisRun(TypedDict):
    """The further measurements of one run. Metric values are by scorer label and metric."""

    key: str
    """Identifies the runs that it was computed from."""
    query_count: int
    masked: dict[str, dict[str, float]]
    """With each query's training links removed from its ranking, as the protocol states."""
    unmasked: dict[str, dict[str, float]]
    """With the training links left in the ranking."""
    rwr_variants: list[str]
    """The labels of the alternatives to RWR."""
    weight_transfer: list[list[float]] | None
    """Learn-HeteRec's per-query nDCG@10 with its own weights, and with the other task's."""


def compute_diagnosis_run_key(results: Results, other_task: Results | None) -> str:
    """Return the cache key for `results` and `other_task`. Run keys cover the data and the code."""
    return " ".join(run.manifest["key"] for run in (results, other_task) if run)


def load_diagnosis_run(path: Path, key: str) -> DiagnosisRun | None:
    """Return the diagnosis run stored at `path`, or None unless it is readable and has `key`."""
    try:
        stored = json.loads(path.read_bytes())
        return cast(DiagnosisRun, stored) if stored["key"] == key else None
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        return None


def save_diagnosis_run(path: Path, diagnosis_run: DiagnosisRun) -> None:
    """Store `diagnosis_run` at `path`."""
    write_atomically(path, json.dumps(diagnosis_run))


def compute_diagnosis_run(
    data: ExperimentData, results: Results, other_task: Results | None
) -> DiagnosisRun:
    """Measure every departure from the stated protocol, and the transfer of weights.

    Args:
        data: The config and the data of a Meetup experiment.
        results: Its run with the current code.
        other_task: The run of the other task on the same crawl, if there is one.

    Returns:
        Metric values on the first split, for at most `MAX_QUERY_COUNT` sampled test queries.
    """

    split_id = data.config.experiment.split_ids[0]
    holdout, seed = data.source.get_holdout(split_id, "test"), split_id.seed
    rng = create_rng(seed, "diagnosis queries")
    queries = np.sort(rng.permutation(holdout.queries)[:MAX_QUERY_COUNT])
    methods = {variant.label: variant.grid[0] for variant in data.config.variants}
    diagnosis_run = DiagnosisRun(
        key=compute_diagnosis_run_key(results, other_task),
        query_count=len(queries),
        masked={},
        unmasked={},
        rwr_variants=[],
        weight_transfer=None,
    )

    def record_means(label: str, scorer: Scorer) -> Array:
        """Store the means of `scorer`, and return its per-query main metric with masking."""
        masked, unmasked = _evaluate_scorer(scorer, holdout, queries, seed)
        diagnosis_run["masked"][label] = {name: float(masked[name].mean()) for name in _METRICS}
        diagnosis_run["unmasked"][label] = {name: float(unmasked[name].mean()) for name in _METRICS}
        return masked[MAIN_METRIC]

    per_query = {}
    for label, method in _iterate_methods(methods):
        state = get_learned_weights(results, label)
        state = state or fit_method(method, holdout.training, seed).state
        per_query[label] = record_means(label, method.scorer(state, holdout.training))
    for label, scorer in iterate_rwr_variants(cast(Ppr, methods[RWR]), holdout.training):
        record_means(label, scorer)
        diagnosis_run["rwr_variants"].append(label)
    if other_task and (state := get_learned_weights(other_task, LEARNED_WALK)):
        scorer = methods[LEARNED_WALK].scorer(state, holdout.training)
        transferred = _evaluate_scorer(scorer, holdout, queries, seed)[0][MAIN_METRIC]
        diagnosis_run["weight_transfer"] = [per_query[LEARNED_WALK].tolist(), transferred.tolist()]
    return diagnosis_run


def get_learned_weights(results: Results, label: str) -> State | None:
    """Return the state of the walk `label` on the first split of `results`, if it learned one."""
    variant = results.manifest["rows"].get(label)
    state = variant["runs"][0]["learned"] if variant else {}
    return state if "weights" in state else None


def _iterate_methods(methods: dict[str, Method]) -> Iterator[tuple[str, Method]]:
    """Yield the paper's five methods, and its typed walks under the other interpretations."""
    for label in (RWR, NMF, *TYPED_WALKS):
        yield label, methods[label]
    for other_types, interpretation in get_plan()["restart_interpretations"].items():
        for label in TYPED_WALKS:
            variant = methods[label].model_copy(update={"other_types": other_types})
            yield label + interpretation["suffix"], variant


def _evaluate_scorer(
    scorer: Scorer, holdout: Holdout, queries: Array, seed: int
) -> list[dict[str, Array]]:
    """Return each metric's values for the sorted `queries`, with and without masking."""
    batches = split_into_batches(queries, _BATCH_SIZE)
    scores = np.vstack(list(map_in_threads(scorer, batches, get_scratch_bytes(scorer))))
    evaluation_data = holdout.get_evaluation_data()

    def get_scores(batch: Array) -> Array:
        return np.asarray(scores[np.searchsorted(queries, batch)])

    def get_all_targets(batch: Array) -> Array:
        return np.tile(holdout.training.catalogue, (len(batch), 1))

    rankings = [
        rank_queries(get_scores, get_candidates, holdout.links, queries, seed)
        for get_candidates in (holdout.candidates, get_all_targets)
    ]
    return [
        {name: parse_metric(name).per_query(ranking, evaluation_data) for name in _METRICS}
        for ranking in rankings
    ]
