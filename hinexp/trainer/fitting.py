"""Fit a method, and rank held-out links with the fitted state."""

import time
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass

from hinexp.evaluator.ranking import get_scratch_bytes
from hinexp.evaluator.rankings import Rankings
from hinexp.graph.matrices import Array
from hinexp.methods.base import (
    Method,
    Scorer,
    ScorerWithNotes,
    State,
    build_scorer,
    redirect_plugin_prints,
)
from hinexp.methods.mmr import Mmr, MmrScorer
from hinexp.methods.shared.task_links import has_task_weights
from hinexp.splitter.query_inputs import QueryInputs, override_query_inputs
from hinexp.splitter.training import Holdout, ProgressCallback, Training, ignore_progress
from hinexp.trainer.states import pack_state


@dataclass(frozen=True, eq=False)
class FitResult:
    """The state that `learn` returned, with its tensors packed, and the time that it took."""

    state: State
    seconds: float


@dataclass(frozen=True, eq=False)
class RankingResult:
    """The rankings of some queries, with the method's notes and timings."""

    rankings: Rankings
    notes: list[str]
    setup_seconds: float
    """The time to build the scorer. Some methods do all their fitting there."""
    score_seconds: float


def prepare_training(method: Method, training: Training, without: Sequence[str]) -> Training:
    """Return the data for `method`: `training` without the relations in `without`.

    A plug-in gets a copy, so that its changes affect no other method.
    """
    training = training.drop_relations(without)
    return deepcopy(training) if method.list_plugins() else training


def fit_method(
    method: Method,
    training: Training,
    seed: int,
    without: Sequence[str] = (),
    on_progress: ProgressCallback = ignore_progress,
) -> FitResult:
    """Call `method.learn`, and validate its state.

    Args:
        method: The method to fit.
        training: The training data.
        seed: The random seed.
        without: The side relations to hide from the method.
        on_progress: Called with the completed fraction.

    Returns:
        The serializable state and the training time.
    """
    training = prepare_training(method, training, without).attach_job_context(seed, on_progress)
    start_time = time.perf_counter()
    with redirect_plugin_prints(method):
        state = method.learn(training, seed)
    seconds = time.perf_counter() - start_time
    state = pack_state(state)
    if _get_declared_flag(method, "ignores_weights") and has_task_weights(training):
        note = f"it ignores the weights of {training.task.relation}."
        state = state | {"notes": [*state.get("notes", []), note]}
    return FitResult(state, seconds)


def _get_declared_flag(method: Method, name: str) -> bool:
    """Return the class variable `name` of `method`, or of its MMR base, unless it is inherited."""
    while type(method) is Mmr:
        method = method.base
    return bool(vars(type(method)).get(name))


class Ranker:
    """A method's scorer on a holdout. It is built once, and may rank many slices of the queries."""

    def __init__(
        self, method: Method, state: State, holdout: Holdout, seed: int, without: Sequence[str] = ()
    ) -> None:
        self._method, self._state, self._holdout, self._seed = method, state, holdout, seed
        training = prepare_training(method, holdout.training, without).attach_job_context(
            seed, ignore_progress
        )
        start_time = time.perf_counter()
        self._scorer = build_scorer(method, state, training)
        self._setup_seconds = time.perf_counter() - start_time

    def __call__(
        self, queries: Array, on_progress: ProgressCallback = ignore_progress
    ) -> RankingResult:
        """Rank `queries`, any slice of the holdout's, and report fractions to `on_progress`."""
        start_time, thread_safe = time.perf_counter(), self._method.thread_safe
        inputs = self._holdout.query_inputs
        scorer = self._scorer if inputs is None else _ScorerWithInputs(self._scorer, inputs)
        with redirect_plugin_prints(self._method):
            rankings = self._holdout.rank_queries(
                scorer, queries, self._seed, thread_safe, on_progress
            )
        seconds = time.perf_counter() - start_time
        notes = collect_notes(self._state, self._scorer)
        if isinstance(scorer, _ScorerWithInputs) and self._has_ignored_inputs(scorer, queries):
            notes.append("its scores do not use the query's validation links as input.")
        return RankingResult(rankings, notes, self._setup_seconds, seconds)

    def _has_ignored_inputs(self, scorer: "_ScorerWithInputs", queries: Array) -> bool:
        """Return whether a personalised method scored `queries` without their newer inputs."""
        method = self._method
        if method.reads_score_file or _get_declared_flag(method, "ignores_query_links"):
            return False
        # MMR itself reads the inputs, only to exclude them, so its base is probed with one query.
        base = self._scorer
        while isinstance(base, MmrScorer):
            base = base.base_scorer
        if base is not self._scorer:
            scorer = _ScorerWithInputs(base, scorer.inputs)
            with redirect_plugin_prints(method):
                scorer(queries[:1])
        return not scorer.has_read_inputs


class _ScorerWithInputs:
    """A scorer that can read the newer links and events of the queries that it is scoring."""

    def __init__(self, scorer: Scorer, inputs: QueryInputs) -> None:
        self._scorer, self.inputs = scorer, inputs
        self.scratch_bytes = get_scratch_bytes(scorer)
        self.has_read_inputs = False

    def __call__(self, queries: Array) -> Array:
        with override_query_inputs(queries, self.inputs) as override:
            scores = self._scorer(queries)
        if override.was_read:
            self.has_read_inputs = True
        return scores


def collect_notes(state: State, scorer: Scorer | None) -> list[str]:
    """Return the notes of `state`, followed by those of `scorer`."""
    notes = list(state.get("notes", []))
    if isinstance(scorer, ScorerWithNotes):
        notes += map(str, scorer.get_notes())
    return notes
