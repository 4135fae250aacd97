"""The embeddings and their training step.

Propagation treats each dimension independently, so the embeddings are split into shards of
`LANE_COUNT` dimensions, and a thread processes whole shards. Shards are combined only in the loss,
always in the same order, so results do not depend on the number of threads.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from typing import NamedTuple, TypeVar

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit

from hinexp.methods.embedding import kernels
from hinexp.methods.embedding.contrast import ContrastiveViews, compute_info_nce_gradient
from hinexp.methods.embedding.objective import EmbeddingObjective
from hinexp.walks.arrays import LANE_COUNT, CsrArrays, KernelArray
from hinexp.walks.graph import allocate_block, pad_to_block, split_into_lane_blocks, to_csr_arrays

Item = TypeVar("Item")
Result = TypeVar("Result")


class Batch(NamedTuple):
    """Triples of a query, a linked target and a negative sample, as row indices of the graph."""

    queries: KernelArray
    positives: KernelArray
    negatives: KernelArray


class EmbeddingShard:
    """`LANE_COUNT` dimensions of every node. It sums the layers; `EmbeddingModel` averages them."""

    def __init__(
        self,
        matrix: CsrArrays,
        objective: EmbeddingObjective,
        initial_weights: KernelArray,
        columns: slice,
    ) -> None:
        self._matrix, self._objective, self.columns = matrix, objective, columns
        self.all_rows = np.arange(len(initial_weights), dtype=np.uint32)
        # Padding dimensions are zero, get no gradient, and so stay zero.
        self.weights = pad_to_block(initial_weights[:, columns], np.float32)
        self.means, self.squares, self.output_gradient, *self._scratch = (
            allocate_block(len(initial_weights), np.float32) for _ in range(5)
        )

    def sum_layers(self, block: KernelArray, rows: KernelArray) -> KernelArray:
        """Return Σ Aᵏ `block` by Horner's rule, valid only in `rows` and until the next call."""
        layers, total = self._objective.layers, block
        for layer in range(1, layers + 1):
            out = self._scratch[layer % 2]
            if layer < layers:
                kernels.add_product(self._matrix, self.all_rows, total, block, 1.0, out)
            else:
                weight = float(self._objective.counts_layer_zero)
                kernels.add_product(self._matrix, rows, total, block, weight, out)
            total = out
        return total

    def sum_noisy_layers(self, views: ContrastiveViews) -> KernelArray:
        """Return the layer sums of both `views`, of shape `(2, len(views.rows), shard_width)`."""
        directions, rows = pad_to_block(views.directions[:, self.columns], np.float32), views.rows
        sums = np.zeros((2, len(rows), LANE_COUNT), np.float32)
        first_product = self.output_gradient  # unused until the backward pass
        kernels.add_product(
            self._matrix, self.all_rows, self.weights, self.weights, 0.0, first_product
        )
        product, noisy = self._scratch
        for view, indices_by_layer in enumerate(views.direction_indices):
            for layer, direction_indices in enumerate(indices_by_layer, 1):
                output_rows = rows if layer == len(indices_by_layer) else self.all_rows
                if layer > 1:
                    kernels.add_product(self._matrix, output_rows, noisy, noisy, 0.0, product)
                noiseless = product if layer > 1 else first_product
                kernels.add_noise(noiseless, output_rows, directions, direction_indices, noisy)
                sums[view] += noisy.take(rows, axis=0)
        return sums[:, :, : self.columns.stop - self.columns.start]


class _ForwardResult(NamedTuple):
    """One shard's contribution to the loss."""

    sums: KernelArray
    margins: KernelArray
    noisy_sums: KernelArray | None


class EmbeddingModel:
    """The embeddings of all nodes, trained by Adam."""

    def __init__(
        self,
        adjacency: csr_array,
        initial_weights: KernelArray,
        objective: EmbeddingObjective,
        learning_rate: float,
        executor: Executor | None = None,
    ) -> None:
        """Take `initial_weights` of shape `(node_count, dimensions)`. `executor` adds threads."""
        self._objective, self._learning_rate, self._executor = objective, learning_rate, executor
        self._node_count, self._dimensions = initial_weights.shape
        matrix = to_csr_arrays(adjacency, np.float32)
        self._shards = [
            EmbeddingShard(matrix, objective, initial_weights, columns)
            for columns in split_into_lane_blocks(self._dimensions)
        ]
        self._step_count = 0

    def get_weights(self) -> KernelArray:
        """Return the layer-zero embeddings, of shape `(node_count, dimensions)`."""
        return self._concatenate_shards([shard.weights for shard in self._shards])

    def compute_embeddings(self) -> KernelArray:
        """Return the mean of the layers, of shape `(node_count, dimensions)`."""
        sums = self._map_in_threads(
            lambda shard: shard.sum_layers(shard.weights, shard.all_rows), self._shards
        )
        return self._concatenate_shards(sums) * self._objective.layer_weight

    def train_step(self, batch: Batch, views: ContrastiveViews | None = None) -> None:
        """Apply one Adam step on the loss of `batch`. A contrastive objective needs `views`."""
        batch_size = len(batch.queries)
        occurrence_counts = np.bincount(np.concatenate(batch), minlength=self._node_count)
        used_rows = np.flatnonzero(occurrence_counts > 0).astype(np.uint32)
        penalties = (occurrence_counts * (self._objective.l2 / batch_size)).astype(np.float32)

        def run_forward(shard: EmbeddingShard) -> _ForwardResult:
            noisy_sums = shard.sum_noisy_layers(views) if views else None
            sums, margins = (
                shard.sum_layers(shard.weights, used_rows),
                np.empty(batch_size, np.float32),
            )
            kernels.compute_margins(sums, *batch, margins)
            return _ForwardResult(sums, margins, noisy_sums)

        forward_results = self._map_in_threads(run_forward, self._shards)
        # A margin is a product of two means of layers, but the shards computed sums.
        scale = self._objective.layer_weight**2
        margins = scale * np.sum([result.margins for result in forward_results], axis=0)
        slopes = -expit(-margins) * (scale / batch_size)
        contrast_gradients = (
            self._compute_contrast_gradients(views, forward_results) if views else []
        )
        self._step_count += 1

        def run_backward(index: int) -> None:
            shard = self._shards[index]
            shard.output_gradient.fill(0)
            for rows, gradient in contrast_gradients:
                part = gradient[:, shard.columns]
                shard.output_gradient[rows, : part.shape[1]] += part
            kernels.add_margin_gradients(
                forward_results[index].sums, *batch, slopes, shard.output_gradient
            )
            gradient = shard.sum_layers(shard.output_gradient, shard.all_rows)
            kernels.apply_adam_step(
                shard.weights,
                gradient,
                penalties,
                shard.means,
                shard.squares,
                self._learning_rate,
                self._step_count,
            )

        self._map_in_threads(run_backward, range(len(self._shards)))

    def _compute_contrast_gradients(
        self, views: ContrastiveViews, forward_results: Sequence[_ForwardResult]
    ) -> list[tuple[KernelArray, KernelArray]]:
        """Return (rows, gradient of their layer sums) for the queries and targets of `views`."""
        contrast = self._objective.contrast
        assert contrast is not None
        noisy_views = np.concatenate(
            [np.asarray(result.noisy_sums) for result in forward_results], axis=2
        )
        gradients = self._map_in_threads(
            lambda side: (
                contrast.weight * compute_info_nce_gradient(side[0], side[1], contrast.temperature)
            ),
            np.split(noisy_views, [len(views.queries)], axis=1),
        )
        return list(zip((views.queries, views.targets), gradients, strict=True))

    def _concatenate_shards(self, blocks: Sequence[KernelArray]) -> KernelArray:
        return np.hstack(blocks)[:, : self._dimensions]

    def _map_in_threads(
        self, function: Callable[[Item], Result], items: Sequence[Item]
    ) -> list[Result]:
        """Apply `function` to `items`. The calling thread runs those that no worker has started."""
        if self._executor is None:
            return [function(item) for item in items]
        futures = [self._executor.submit(function, item) for item in reversed(items[1:])]
        results = [function(items[0])]
        for item, future in zip(items[1:], reversed(futures), strict=True):
            results.append(function(item) if future.cancel() else future.result())
        return results
