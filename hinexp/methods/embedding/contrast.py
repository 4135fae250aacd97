"""SimGCL's contrastive loss: the noise of its two views, and the gradient of InfoNCE."""

from typing import NamedTuple

import numpy as np

from hinexp.graph.matrices import Array
from hinexp.methods.embedding.objective import ContrastiveLoss

NOISE_VECTOR_COUNT = 1024
"""Noise vectors sampled per step. Each node picks one at random in each layer and view, since a
vector per node would take longer to sample than to propagate."""
_ROW_BATCH_SIZE = 128
"""Keeps the similarities in the CPU cache."""


class ContrastiveViews(NamedTuple):
    """The random samples for the two views of one step. Nodes are row indices of the graph."""

    queries: Array
    """The distinct queries that are contrasted with each other."""
    targets: Array
    directions: Array
    """Shape `(direction_count, dimensions)`: non-negative vectors with the norm `noise`."""
    direction_indices: Array
    """Shape `(2, layers, node_count)`: each node's row of `directions`, per view and layer."""

    @property
    def rows(self) -> Array:
        return np.concatenate([self.queries, self.targets])


def sample_views(
    contrast: ContrastiveLoss,
    queries: Array,
    targets: Array,
    layers: int,
    shape: tuple[int, int],
    rng: np.random.Generator,
) -> ContrastiveViews:
    """Sample the contrasted nodes and the noise of both views for one batch.

    Args:
        contrast: The hyperparameters of the contrastive loss.
        queries: The graph row of each link's query.
        targets: The graph row of each link's target.
        layers: The number of propagation layers.
        shape: The shape of the embeddings, `(node_count, dimensions)`.
        rng: The source of the noise.
    """

    def select_unique(rows: Array) -> Array:
        # The batch is in random order, so its first links are a uniform sample.
        return np.unique(rows[: contrast.max_link_count])

    node_count, dimensions = shape
    direction_count = min(NOISE_VECTOR_COUNT, 2 * layers * node_count)
    directions = 1 - rng.random((direction_count, dimensions), np.float32)  # never all zero
    directions *= contrast.noise / np.linalg.norm(directions, axis=1, keepdims=True)
    direction_indices = rng.integers(direction_count, size=(2, layers, node_count), dtype=np.uint32)
    return ContrastiveViews(
        select_unique(queries), select_unique(targets), directions, direction_indices
    )


def compute_info_nce_gradient(first: Array, second: Array, temperature: float) -> Array:
    """Return the sum of InfoNCE's gradients with respect to the views `first` and `second`.

    All three have the shape `(node_count, dimensions)`. The loss is the mean over i of −log
    softmax_j(cos(first_i, second_j) / temperature)[i]. The sum suffices, since additive noise does
    not change a view's derivative with respect to the embeddings.
    """
    first, first_norms = _normalise_rows(first)
    second, second_norms = _normalise_rows(second)
    first_gradient, second_gradient = -second, -first
    scaled_second = np.ascontiguousarray(second.T / temperature)
    for start in range(0, len(first), _ROW_BATCH_SIZE):
        rows = slice(start, start + _ROW_BATCH_SIZE)
        exp_logits = first[rows] @ scaled_second
        np.exp(exp_logits, out=exp_logits)  # finite for every allowed temperature
        row_sums = exp_logits.sum(axis=1, keepdims=True)
        first_gradient[rows] += exp_logits @ second / row_sums
        second_gradient += exp_logits.T @ (first[rows] / row_sums)
    gradient = _project_to_tangent(first_gradient, first) / first_norms
    gradient += _project_to_tangent(second_gradient, second) / second_norms
    return np.asarray(gradient / (temperature * len(first)))


def _normalise_rows(vectors: Array) -> tuple[Array, Array]:
    norms = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))[:, None]
    norms = np.maximum(norms, 1e-12)
    return vectors / norms, norms


def _project_to_tangent(gradient: Array, unit_vectors: Array) -> Array:
    """Remove from `gradient` its components along `unit_vectors`, which change no cosine."""
    return np.asarray(
        gradient - unit_vectors * np.einsum("ij,ij->i", gradient, unit_vectors)[:, None]
    )
