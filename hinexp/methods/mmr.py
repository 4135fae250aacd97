"""Maximal marginal relevance (Carbonell and Goldstein, 1998)."""

from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator, Field, PlainSerializer

from hinexp.evaluator.ordering import select_top_k
from hinexp.evaluator.ranking import get_scratch_bytes, make_thread_safe
from hinexp.graph.matrices import Array, compute_reciprocals, get_row_indices, normalise_rows_l2
from hinexp.graph.schema import Schema, Step
from hinexp.methods.base import Method, Scorer, ScorerWithNotes, State, build_scorer, parse_method
from hinexp.settings.base import prefix_config_errors
from hinexp.splitter.training import Training
from hinexp.support.errors import UserError

_SIMILARITY_BATCH_SIZE = 2048


class Mmr(Method):
    """Maximal marginal relevance: re-ranks another method's list for diversity.

    It greedily selects the target that maximises (1 − d) · relevance − d · (its largest cosine with
    a selected target). Relevance is the base score, scaled to [0, 1] among the re-ranked targets.

    Carbonell and Goldstein, "The Use of MMR, Diversity-Based Reranking for Reordering Documents and
    Producing Summaries", SIGIR 1998.

    >>> from hinexp.trainer.toy import recommend_books
    >>> list(recommend_books(Mmr(base={"method": "popularity"}, relation="genre"), "Ann"))
    ['Emma', 'Solaris', 'Ulysses']
    """

    base: Annotated[
        Method,
        BeforeValidator(parse_method, json_schema_input_type=dict[str, Any]),
        PlainSerializer(Method.serialize_config),
    ]
    """The method to re-rank, with its hyperparameters."""
    diversity: float = Field(default=0.3, ge=0, le=1)
    """d, the weight of dissimilarity. Relevance has the weight 1 − d."""
    relation: str | None = None
    """Targets are similar if they share neighbours in this relation. By default the task's."""
    depth: int = Field(default=50, ge=2, le=1000)
    """The number of top targets that are re-ranked."""

    thread_safe = True

    def validate_against(self, schema: Schema, task: Step) -> None:
        schema.get_feature_step(task, self.relation)
        with prefix_config_errors("base"):
            if self.base.reads_score_file:
                raise UserError(
                    "scores from a file cannot be re-ranked. Choose another base method."
                )
            self.base.validate_against(schema, task)

    def check_installed(self) -> None:
        self.base.check_installed()

    def learn(self, training: Training, seed: int) -> State:
        base = self.base.learn(training, seed)
        return {"base": base, "seed": seed, "notes": base.get("notes", [])}

    def scorer(self, state: State, training: Training) -> Scorer:
        return MmrScorer(self, state, training)


class MmrScorer:
    """Scores whose order is the MMR re-ranking of the base scorer's top targets."""

    def __init__(self, method: Mmr, state: State, training: Training) -> None:
        base, network = method.base, training.network
        self._method, self._seed, self._training = method, state["seed"], training
        self.base_scorer = build_scorer(base, state["base"], training)
        self._compute_base_scores = make_thread_safe(self.base_scorer, base.thread_safe)
        self.scratch_bytes = get_scratch_bytes(self.base_scorer)
        feature_step = network.schema.get_feature_step(training.step, method.relation)
        self._unit_vectors = normalise_rows_l2(network.matrix(feature_step))

    def get_notes(self) -> list[str]:
        """Return the base scorer's notes."""
        base = self.base_scorer
        return base.get_notes() if isinstance(base, ScorerWithNotes) else []

    def __call__(self, queries: Array) -> Array:
        scores = np.asarray(self._compute_base_scores(queries))
        if np.isnan(scores).any():
            raise UserError("the base method returned NaN.")
        candidates = self._training.candidates(queries)
        if not self._training.task.allow_repeats:
            # A validation link in the input is no candidate, and must not displace similar targets.
            known_links = self._training.get_query_links(queries)
            candidates[get_row_indices(known_links), known_links.indices] = False
        top, is_candidate = select_top_k(scores, candidates, self._method.depth, self._seed)
        relevance = np.take_along_axis(scores, top, axis=1).astype(np.float64)
        batch_size = max(_SIMILARITY_BATCH_SIZE // top.shape[1], 1)
        batches = [slice(start, start + batch_size) for start in range(0, len(top), batch_size)]
        priorities = [
            self._select_greedily(top[batch], is_candidate[batch], relevance[batch])
            for batch in batches
        ]
        return _promote_reranked(scores, top, np.concatenate(priorities))

    def _select_greedily(self, top: Array, is_available: Array, scores: Array) -> Array:
        """Run the greedy selection. All arrays have the shape `(query_count, depth)`.

        Args:
            top: The targets to re-rank.
            is_available: A mask of the candidates among `top`. It is overwritten.
            scores: The base scores of `top`.

        Returns:
            The priority of each target: the earlier it is selected, the higher.
        """
        is_finite = is_available & np.isfinite(scores)
        min_scores = scores.min(axis=1, keepdims=True, where=is_finite, initial=1e300)
        relevance = np.where(is_finite, scores - min_scores, 0)
        relevance *= compute_reciprocals(relevance.max(axis=1, keepdims=True))
        unique_targets, index = np.unique(top, return_inverse=True)
        index, unit_vectors = index.reshape(top.shape), self._unit_vectors[unique_targets]
        cosines = (unit_vectors @ unit_vectors.T).toarray()
        weight, rows = self._method.diversity, np.arange(len(top))
        max_similarity, priorities = np.zeros(top.shape), np.zeros(top.shape)
        for remaining_count in range(top.shape[1], 0, -1):
            gain = np.where(
                is_available, (1 - weight) * relevance - weight * max_similarity, -np.inf
            )
            selected = gain.argmax(axis=1)
            priorities[rows, selected] += remaining_count * is_available[rows, selected]
            is_available[rows, selected] = False
            np.maximum(
                max_similarity, cosines[index[rows, selected, None], index], out=max_similarity
            )
        return priorities


def _promote_reranked(scores: Array, top: Array, priorities: Array) -> Array:
    """Return `scores` with `top` above all other targets, ordered by `priorities` (≥ 0)."""
    promoted = scores.astype(np.float64)
    max_magnitude = np.abs(promoted).max(
        axis=1, keepdims=True, where=np.isfinite(promoted), initial=1
    )
    np.put_along_axis(promoted, top, max_magnitude * (2 + priorities), axis=1)
    return promoted
