"""The input features of the reranker. Saved MLP weights depend on their order."""

from collections.abc import Sequence

import numpy as np

from hinexp.graph.matrices import Array, count_row_entries
from hinexp.methods.blend.queries import QueryBlock
from hinexp.methods.blend.reranking.candidates import CandidateLists
from hinexp.methods.blend.reranking.embeddings import SvdEmbeddings
from hinexp.methods.blend.retrieval.scores import SignalReader
from hinexp.methods.blend.signals.base import Signal
from hinexp.methods.blend.signals.context import SignalContext


class FeatureExtractor:
    """Computes features for the `signals` of stage 1 on `context`. `seed` starts the SVDs."""

    def __init__(self, context: SignalContext, signals: Sequence[Signal], seed: int) -> None:
        self._context = context
        self._is_signal_visible = [not signal.can_reveal_future(context) for signal in signals]
        self._embeddings = SvdEmbeddings(context, seed)
        self._log_degrees = np.log1p(context.target_degrees)
        typicality = np.log(self._embeddings.compute_typicality() + 0.1)
        query_activity = _compute_mean_query_activity(context)
        self._target_features = np.column_stack([typicality, query_activity]).astype(np.float32)

    def compute_features(
        self, queries: QueryBlock, lists: CandidateLists, signal_readers: Sequence[SignalReader]
    ) -> Array:
        """Concatenate `compute_named_features` to `(list_count, feature_count, list_length)`."""
        groups = self.compute_named_features(queries, lists, signal_readers).values()
        list_count, list_length = lists.targets.shape
        arrays = [
            np.broadcast_to(group, (list_count, group.shape[1], list_length)) for group in groups
        ]
        return np.concatenate(arrays, axis=1, dtype=np.float32)

    def compute_named_features(
        self, queries: QueryBlock, lists: CandidateLists, signal_readers: Sequence[SignalReader]
    ) -> dict[str, Array]:
        """Compute the features of each candidate.

        Args:
            queries: One query for each list.
            lists: The candidate lists.
            signal_readers: The stage 1 signals, for the block that `lists.query_indices` indexes.

        Returns:
            Groups of features by name. Each broadcasts to `(list_count, group_size, list_length)`.
        """
        context, targets = self._context, lists.targets
        visible_values = [
            read_values(lists.query_indices, targets)
            for read_values, is_visible in zip(signal_readers, self._is_signal_visible, strict=True)
            if is_visible
        ]
        signal_values = np.stack(visible_values, axis=1)
        small_scale, large_scale = context.hyperparameters.feature_scales
        groups = {
            "signals_at_small_scale": np.log(1 + signal_values / small_scale),
            "signals_at_large_scale": np.log(1 + signal_values / large_scale),
            "embedding_similarities": self._compute_scaled_similarities(queries, lists),
            "target_typicality_and_query_activity": (
                self._target_features.take(targets, axis=0).transpose(0, 2, 1)
            ),
        }

        links = queries.get_task_links()
        query_degrees = links.sum(axis=1)[:, None]
        attribute_weights = context.query_attributes.get_query_rows(queries).sum(axis=1)[:, None]
        history_popularity = (links @ self._log_degrees)[:, None] / np.maximum(query_degrees, 1)
        single_features = {
            "query_log_degree": np.log1p(query_degrees),
            "query_log_attribute_weight": np.log1p(attribute_weights),
            "history_popularity": history_popularity,
            "popularity_gap": np.abs(self._log_degrees[targets] - history_popularity),
            "top_log_probability": lists.log_probabilities.max(axis=1, keepdims=True),
        }
        if all(self._is_signal_visible):  # otherwise these would reveal the hidden signals
            single_features["log_probability"] = lists.log_probabilities
            single_features["log_rank"] = np.log1p(np.arange(targets.shape[1]))[None]
        return groups | {name: values[:, None] for name, values in single_features.items()}

    def _compute_scaled_similarities(self, queries: QueryBlock, lists: CandidateLists) -> Array:
        """Scale each similarity to a root mean square of 2 within its list, and compress it."""
        similarities = self._embeddings.compute_similarities(queries, lists)
        squared_norms = np.einsum("qsp,qsp->qs", similarities, similarities)
        root_mean_squares = np.sqrt(squared_norms / lists.targets.shape[1])
        similarities *= 2 / (root_mean_squares[..., None] + np.float32(1e-6))
        return np.asarray(np.arcsinh(similarities))


def _compute_mean_query_activity(context: SignalContext) -> Array:
    """Compute the mean log degree of each target's queries, shrunk towards the global mean."""
    links = context.links
    activity = np.log1p(count_row_entries(links)).astype(np.float32)
    global_mean = activity @ count_row_entries(links) / max(links.nnz, 1)
    return np.asarray((activity @ links + global_mean) / (links.sum(axis=0) + 1))
