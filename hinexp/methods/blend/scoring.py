"""Inference: scores all targets with the retrieval stage, and reranks the best candidates."""

import numpy as np
from threadpoolctl import threadpool_limits

from hinexp.graph.matrices import Array, count_row_entries
from hinexp.graph.schema import MetaPath
from hinexp.methods.base import NodeQuery, State
from hinexp.methods.blend.degree_bias import DegreeBiasCorrector
from hinexp.methods.blend.explanations import compute_path_contributions
from hinexp.methods.blend.hyperparameters import Hyperparameters
from hinexp.methods.blend.proxies import ProxyLinker
from hinexp.methods.blend.queries import QueryBlock, split_into_blocks
from hinexp.methods.blend.reranking.mlp import Mlp
from hinexp.methods.blend.reranking.model import Reranker
from hinexp.methods.blend.retrieval.model import RetrievalModel
from hinexp.methods.blend.retrieval.scores import estimate_scratch_bytes
from hinexp.methods.blend.signals.context import SignalContext
from hinexp.methods.blend.signals.registry import deserialize_signal
from hinexp.splitter.training import Training
from hinexp.support.randomness import create_rng
from hinexp.support.resources import require_memory


class BlendScorer:
    """Scores with a `state` from `fit_heteblend`, using signals of all links of `training`."""

    def __init__(self, state: State, training: Training, hyperparameters: Hyperparameters) -> None:
        self._training, self._hyperparameters = training, hyperparameters
        signals = [deserialize_signal(fields) for fields in state["signals"]]
        context = SignalContext(
            training, state["least_degree"], state["common_cut"], hyperparameters
        )
        self.scratch_bytes = estimate_scratch_bytes(context, len(signals))
        require_memory(self.scratch_bytes, "a block of HeteBlend's signals")
        self._retrieval = RetrievalModel(context, signals, state["weights"], state["seed"])
        # Under `cold: queries` the model was fitted on queries without links, and needs no proxies.
        proxy_signals = signals if state.get("fitted_on_linked_queries") else []
        self._proxy_linker = ProxyLinker(context, proxy_signals, state["seed"])
        self._reranker: Reranker | None = None
        self._final_offsets = np.zeros(context.target_count, np.float32)
        # The degree bias is corrected after each stage, since stage 1 selects the candidates.
        with threadpool_limits(1, "blas"):
            self._retrieval.target_offsets += self._compute_degree_bias_offsets(state)
            if state["reranker"] is not None:
                mlp = Mlp.deserialize(state["reranker"])
                self._reranker = Reranker(context, signals, mlp, state["seed"])
                self._final_offsets = self._compute_degree_bias_offsets(state)

    def __call__(self, queries: Array) -> Array:
        """Return scores of shape `(query_count, target_count)` for the node indices `queries`."""
        scores = [self._score_known(block) for block in split_into_blocks(self._training, queries)]
        return scores[0] if len(scores) == 1 else np.vstack(scores)

    def score_nodes(self, query: NodeQuery) -> Array:
        """Return scores of shape `(target_count,)` for the cold-start `query`."""
        proxy_count = self._hyperparameters.cold_start_proxy_count
        block = QueryBlock.from_node_query(self._training, query, proxy_count)
        return np.asarray(self._score_block(block)[0])

    def compute_contributions(self, query: NodeQuery, targets: Array) -> dict[MetaPath, Array]:
        """Return what each meta-path from `query` adds to the stage 1 scores of `targets`."""
        return compute_path_contributions(self._retrieval, query, targets)

    def _score_known(self, node_indices: Array) -> Array:
        queries = QueryBlock.from_node_indices(self._training, node_indices)
        scores = self._score_block(queries)
        if len(unlinked := self._proxy_linker.find_unlinked_queries(queries)):
            with_proxies = self._proxy_linker.add_proxy_links(queries.select_queries(unlinked))
            scores[unlinked] = self._score_block(with_proxies)
        return scores

    def _score_block(self, queries: QueryBlock) -> Array:
        scores, signal_readers = self._retrieval.compute_scores(queries)
        if self._reranker is not None:
            self._reranker.update_scores(queries, scores, signal_readers)
        scores += self._final_offsets
        return scores

    def _compute_degree_bias_offsets(self, state: State) -> Array:
        """Compute offsets of shape `(target_count,)` from the scores of the stages built so far."""
        degree_bias = DegreeBiasCorrector(self._training, state["least_degree"])
        if not degree_bias.has_deficient_targets:
            return np.zeros_like(self._final_offsets)
        active_queries = np.flatnonzero(count_row_entries(self._training.links))
        queries = create_rng(state["seed"], "blend levels").permutation(active_queries)
        queries = queries[: self._hyperparameters.calibration_query_count]
        candidate_mask = self._training.candidates(queries)
        return degree_bias.compute_offsets(
            self(queries), candidate_mask, state["degree_matters"], self._hyperparameters
        )
