"""One training run: initialisation, the batches of each epoch, and the resulting state."""

from collections.abc import Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np
from threadpoolctl import threadpool_limits

from hinexp.graph.matrices import get_row_indices
from hinexp.methods.base import State
from hinexp.methods.embedding.contrast import ContrastiveViews, sample_views
from hinexp.methods.embedding.graph import NodeGraph
from hinexp.methods.embedding.model import Batch, EmbeddingModel
from hinexp.methods.embedding.objective import EmbeddingObjective
from hinexp.methods.shared.sampling import sample_negatives
from hinexp.splitter.training import Training
from hinexp.support.resources import get_thread_count, require_memory
from hinexp.walks.arrays import LANE_COUNT

INITIAL_STD = 0.02
"""The standard deviation of the initial embeddings."""
DEFAULT_BATCH_COUNT = 16
"""Batches per epoch, unless `batch` is set. A step propagates over the whole graph, so with a
fixed batch size an epoch's time would be quadratic in the links."""
MIN_DEFAULT_BATCH_SIZE = 512
_EMBEDDING_COPY_COUNT = 10
"""Six copies in the shards, and those in the latest and the best state."""
_MIN_LINKS_FOR_THREADS = 10_000
"""With fewer links, dispatching a task to a thread takes longer than running it."""


@contextmanager
def create_helper_threads(link_count: int) -> Iterator[Executor | None]:
    """Yield a pool of worker threads, or None with one thread or a small `link_count`."""
    with threadpool_limits(1, "blas"):  # otherwise sums would depend on the thread count
        if get_thread_count() == 1 or link_count < _MIN_LINKS_FOR_THREADS:
            yield None
        else:
            with ThreadPoolExecutor(get_thread_count() - 1) as pool:
                yield pool


class TrainingRun:
    """Trains embeddings on one set of training data."""

    def __init__(
        self,
        training: Training,
        objective: EmbeddingObjective,
        dimensions: int,
        learning_rate: float,
        batch_size: int | None,
        rng: np.random.Generator,
        executor: Executor | None,
    ) -> None:
        self._links, self._objective, self._rng = training.links, objective, rng
        self._batch_size = batch_size or max(
            -(-self._links.nnz // DEFAULT_BATCH_COUNT), MIN_DEFAULT_BATCH_SIZE
        )
        self.graph = NodeGraph.from_training(training, objective.side_weight)
        self._shape = self.graph.size, dimensions
        require_memory(
            4 * _EMBEDDING_COPY_COUNT * self.graph.size * max(dimensions, LANE_COUNT),
            f"training {dimensions:,} factors for each of {self.graph.size:,} nodes",
        )
        initial_weights = INITIAL_STD * rng.standard_normal(self._shape, np.float32)
        self.model = EmbeddingModel(
            self.graph.adjacency, initial_weights, objective, learning_rate, executor
        )

    def iterate_batches(self) -> Iterator[Batch]:
        """Yield batches that cover every link once, in random order, with one negative each."""
        queries = get_row_indices(self._links)
        negatives = sample_negatives(self._links, queries, self._rng)
        order = self._rng.permutation(np.flatnonzero(negatives >= 0))
        query_rows = self.graph.query_rows.astype(np.uint32)
        target_rows = self.graph.target_rows.astype(np.uint32)
        for start in range(0, len(order), self._batch_size):
            link_indices = order[start : start + self._batch_size]
            yield Batch(
                query_rows[queries[link_indices]],
                target_rows[self._links.indices[link_indices]],
                target_rows[negatives[link_indices]],
            )

    def sample_views(self, batch: Batch) -> ContrastiveViews | None:
        """Sample the contrastive views for `batch`, or return None without a contrastive loss."""
        contrast, layers = self._objective.contrast, self._objective.layers
        if contrast is None:
            return None
        return sample_views(
            contrast, batch.queries, batch.positives, layers, self._shape, self._rng
        )

    def train_epoch(self) -> None:
        """Run one training step on each batch of an epoch."""
        for batch in self.iterate_batches():
            self.model.train_step(batch, self.sample_views(batch))

    def get_state(self) -> State:
        """Return the final embeddings of queries and targets. An isolated node's is zero."""
        is_linked = self.graph.is_linked
        embeddings = self.model.compute_embeddings() * is_linked[:, None]
        return {
            "queries": embeddings[self.graph.query_rows],
            "targets": embeddings[self.graph.target_rows],
            "unlinked_targets": np.flatnonzero(~is_linked[self.graph.target_rows]),
        }
