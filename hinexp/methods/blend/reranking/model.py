"""Applies stage 2: adds the MLP's output to the scores of each query's best candidates."""

from collections.abc import Sequence

import numpy as np

from hinexp.graph.matrices import Array
from hinexp.methods.blend.queries import QueryBlock
from hinexp.methods.blend.reranking.candidates import CandidateSelector
from hinexp.methods.blend.reranking.features import FeatureExtractor
from hinexp.methods.blend.reranking.mlp import Mlp
from hinexp.methods.blend.retrieval.scores import SignalReader
from hinexp.methods.blend.signals.base import Signal
from hinexp.methods.blend.signals.context import SignalContext


class Reranker:
    """The trained `mlp` with its features on `context`, for the `signals` of stage 1."""

    def __init__(
        self, context: SignalContext, signals: Sequence[Signal], mlp: Mlp, seed: int
    ) -> None:
        self._selector = CandidateSelector(context, seed)
        self._extractor = FeatureExtractor(context, signals, seed)
        self._mlp = mlp

    def update_scores(
        self, queries: QueryBlock, scores: Array, signal_readers: Sequence[SignalReader]
    ) -> None:
        """Rerank the best candidates in place. They stay above all other candidates.

        Args:
            queries: The block.
            scores: Its stage 1 scores, of shape `(query_count, target_count)`.
            signal_readers: Its stage 1 signals.
        """
        lists = self._selector.select_candidates(scores, queries.candidate_mask)
        features = self._extractor.compute_features(queries, lists, signal_readers)
        retrieval_scores = scores[lists.query_indices, lists.targets]
        reranked_scores = retrieval_scores + self._mlp.predict(features)
        # Shift each list so that its lowest score is unchanged.
        old_minimum, new_minimum = (
            list_scores.min(axis=1, where=lists.is_valid, initial=1e6)
            for list_scores in (retrieval_scores, reranked_scores)
        )
        reranked_scores += (old_minimum - new_minimum)[:, None]
        scores[lists.query_indices, lists.targets] = np.where(
            lists.is_valid, reranked_scores, retrieval_scores
        )
