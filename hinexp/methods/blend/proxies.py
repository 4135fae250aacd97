"""Proxy links for known queries that have features but no task link.

A model that was fitted on queries with links gives little weight to their features, and expects
the link signals to be present. So the targets that the features favour substitute for the links.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from hinexp.graph.matrices import Array, count_row_entries
from hinexp.methods.blend.queries import QueryBlock
from hinexp.methods.blend.retrieval.model import RetrievalModel
from hinexp.methods.blend.signals.base import Signal
from hinexp.methods.blend.signals.context import SignalContext
from hinexp.methods.blend.signals.shared.features import FeatureSignal, get_features


class ProxyLinker:
    """Selects proxies with those `signals` that read the queries' features. `seed` breaks ties."""

    def __init__(self, context: SignalContext, signals: Sequence[Signal], seed: int) -> None:
        signals = [
            signal
            for signal in signals
            if isinstance(signal, FeatureSignal) and signal.side == "queries"
        ]
        self._context = context
        weights = np.ones((len(signals), 2))
        self._model = RetrievalModel(context, signals, weights, seed) if signals else None

    def find_unlinked_queries(self, queries: QueryBlock) -> Array:
        """Return the indices within the block `queries` of the known queries that need proxies."""
        if self._model is None:
            return np.zeros(0, int)
        has_features = get_features(self._context, "queries").is_present[queries.nodes]
        return np.flatnonzero(has_features & (count_row_entries(queries.get_task_links()) == 0))

    def add_proxy_links(self, queries: QueryBlock) -> QueryBlock:
        """Return the block `queries` with links to each query's best targets by its features."""
        assert self._model is not None
        scores = self._model.compute_scores(queries)[0]
        count = min(self._context.hyperparameters.cold_start_proxy_count, scores.shape[1])
        thresholds = np.partition(scores, -count, axis=1)[:, [-count]]
        proxies = csr_array(scores >= thresholds, dtype=np.float32)
        return replace(queries, extra_links={self._context.training.step: proxies})
