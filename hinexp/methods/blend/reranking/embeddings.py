"""SVD embeddings of the targets, and the similarities of candidates to their query in them."""

from operator import call
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, hstack, vstack

from hinexp.graph.matrices import (
    Array,
    compute_reciprocals,
    count_row_entries,
    normalise_rows,
    scale_matrix,
)
from hinexp.methods.blend.hyperparameters import Hyperparameters
from hinexp.methods.blend.kernels.embeddings import (
    MAX_HISTORY_SIZE,
    QUANTIZATION_SCALE,
    ROW_TILE_SIZE,
    compare_candidates,
    sum_linked_vectors,
)
from hinexp.methods.blend.queries import QueryBlock
from hinexp.methods.blend.reranking.candidates import CandidateLists
from hinexp.methods.blend.reranking.svd import compute_truncated_svd
from hinexp.methods.blend.signals.context import SignalContext
from hinexp.methods.blend.signals.shared.attributes import normalize_rows_with_shrinkage
from hinexp.support.randomness import create_rng
from hinexp.support.resources import map_in_threads
from hinexp.walks.graph import allocate_block, to_csr_arrays


class SimilarityInputs(NamedTuple):
    """The candidates of a block of queries, and the targets that they are compared with."""

    candidates: Array
    """Shape `(query_count, list_length)`."""
    probabilities: Array
    """The stage 1 probabilities of `candidates`."""
    history: Array
    """Shape `(query_count, MAX_HISTORY_SIZE)`: each query's targets, or an evenly spaced sample."""
    history_sizes: Array
    """The number of valid entries in each row of `history`."""

    @classmethod
    def from_links(
        cls, candidates: Array, probabilities: Array, links: csr_array
    ) -> "SimilarityInputs":
        """Sample the history from `links`, of shape `(query_count, target_count)`."""
        degrees = count_row_entries(links)[:, None].astype(int)
        sizes = np.minimum(degrees, MAX_HISTORY_SIZE)
        offsets = np.minimum(np.arange(MAX_HISTORY_SIZE) * degrees // np.maximum(sizes, 1), degrees)
        history = np.append(links.indices, 0)[links.indptr[:-1, None] + offsets]
        return cls(candidates, probabilities, history.astype(np.int64), sizes.ravel())


class Embedding:
    """Vectors that are compared in nested subspaces, from coarse to fine.

    Args:
        vectors: Shape `(row_count, dimension)`. The first rows are the targets'.
        ranks: The ascending dimensions of up to three subspaces, with `dimension` as the last.
        row_factors: Shape `(row_count,)`. A query's vector is the sum of the rows that it links,
            each times its factor.
    """

    def __init__(self, vectors: Array, ranks: list[int], row_factors: Array) -> None:
        self._ranks = np.array(ranks)
        squares = [np.einsum("tr,tr->t", vectors[:, :rank], vectors[:, :rank]) for rank in ranks]
        self.norms = np.sqrt(np.column_stack(squares)) + np.float32(1e-6)
        """Shape `(row_count, rank_count)`."""
        self._factors = (row_factors * self.norms[:, -1] / QUANTIZATION_SCALE).astype(np.float32)
        self._unit_vectors = np.empty(vectors.shape, np.int16)
        multipliers = QUANTIZATION_SCALE / self.norms[:, -1:]
        np.multiply(vectors, multipliers, out=self._unit_vectors, casting="unsafe")

    def embed_queries(self, links: csr_array, first_row: int = 0) -> Array:
        """Return `(query_count, dimension)` from `links` to the rows from `first_row` on."""
        factors, unit_vectors = self._factors[first_row:], self._unit_vectors[first_row:]
        return np.asarray(
            sum_linked_vectors(to_csr_arrays(links, np.float32), factors, unit_vectors)
        )

    def compute_similarities(
        self, query_vectors: Array, inputs: SimilarityInputs, sharpness: float
    ) -> Array:
        """Compare each candidate with its query.

        Args:
            query_vectors: Shape `(query_count, dimension)`.
            inputs: The candidates and the histories.
            sharpness: The inverse temperature of the soft maximum.

        Returns:
            Shape `(query_count, 3 * rank_count + 2, list_length)`. At each rank: the candidate's
            dot product with the query, its unit vector's dot product with the query, and that
            with the list's centroid. Then the maximum and the soft maximum of its cosines with
            the query's history.
        """
        query_count, list_length = inputs.candidates.shape
        padded_length, dimension = list_length + -list_length % ROW_TILE_SIZE, self._ranks[-1]
        similarities = np.zeros((query_count, 3 * len(self._ranks) + 2, list_length), np.float32)
        compare_candidates(
            self._unit_vectors,
            self.norms,
            self._ranks,
            query_vectors,
            *inputs,
            sharpness,
            np.zeros((padded_length, dimension), np.float32),
            allocate_block(int(dimension), np.float32),
            allocate_block(padded_length, np.float32),
            similarities,
        )
        np.log(similarities[:, -1], out=similarities[:, -1])
        return similarities


class SvdEmbeddings:
    """Three embeddings of the targets of `context`: by links, by attributes, and by both.

    The joint embedding factorises the link matrix with the queries' attributes as further columns
    and the targets' attributes as further rows.
    """

    def __init__(self, context: SignalContext, seed: int) -> None:
        self._context = context
        links, hyperparameters = context.links, context.hyperparameters
        target_attributes = context.target_attributes.matrix
        extra_columns, self._query_attribute_weight = _rescale_attributes(
            context.query_attributes.matrix, context
        )
        extra_rows = _rescale_attributes(target_attributes, context)[0].T.tocsr()
        extra_rows.resize((extra_rows.shape[0], context.target_count + extra_columns.shape[1]))
        joint = vstack([hstack([links, extra_columns], format="csr"), extra_rows], format="csr")
        joint_exponent = hyperparameters.joint_svd_degree_exponent
        link_exponent = hyperparameters.link_svd_degree_exponent
        tasks = [
            lambda: _embed_columns(joint, joint_exponent, seed, hyperparameters),
            lambda: _embed_columns(links, link_exponent, seed, hyperparameters),
            lambda: _embed_attributes(target_attributes, seed, hyperparameters),
        ]
        size = min(hyperparameters.svd_rank * joint.shape[1], hyperparameters.max_embedding_size)
        self._joint, self._by_links, self._by_attributes = map_in_threads(call, tasks, 12 * size)

    def compute_similarities(self, queries: QueryBlock, lists: CandidateLists) -> Array:
        """Return `(query_count, similarity_count, list_length)` for one list per query."""
        context = self._context
        links = queries.get_task_links()
        attributes = context.query_attributes.get_query_rows(queries)
        joint_vectors = self._joint.embed_queries(links)
        if attributes.nnz:
            factors = (
                self._query_attribute_weight * compute_reciprocals(attributes.sum(axis=1))[:, None]
            )
            joint_vectors += self._joint.embed_queries(attributes, context.target_count) * factors
        inputs = SimilarityInputs.from_links(lists.targets, np.exp(lists.log_probabilities), links)
        sharpness = context.hyperparameters.soft_maximum_sharpness
        similarities = [
            embedding.compute_similarities(query_vectors, inputs, sharpness)
            for embedding, query_vectors in [
                (self._by_links, self._by_links.embed_queries(links)),
                (self._joint, joint_vectors),
                (self._by_attributes, self._by_attributes.embed_queries(links)),
            ]
        ]
        return np.concatenate(similarities, axis=1)

    def compute_typicality(self) -> Array:
        """Compute how well the joint embedding captures each target, relative to the mean.

        Returns:
            Shape `(target_count, rank_count)`: the squared norm per link, at each rank.
        """
        degrees = self._context.target_degrees[:, None]
        captured = self._joint.norms[: len(degrees)] ** 2 / (degrees + 2)
        return np.asarray(captured / captured.mean(axis=0, dtype=float), np.float32)


def _embed_columns(
    matrix: csr_array, degree_exponent: float, seed: int, hyperparameters: Hyperparameters
) -> Embedding:
    """Embed the columns of `matrix`, divided by the power `degree_exponent` of their degrees."""
    row_factors = (matrix.sum(axis=1) + 2) ** -0.5
    column_factors = (matrix.sum(axis=0) + 2) ** -degree_exponent
    max_rank = min(hyperparameters.svd_rank, min(matrix.shape) // 3 + 2)
    normalized, rng = (
        scale_matrix(matrix, row_factors, column_factors),
        create_rng(seed, "blend spectra"),
    )
    vectors = compute_truncated_svd(normalized, max_rank, rng, hyperparameters)[0]
    if vectors.shape[1] > 1:
        vectors = vectors[:, 1:]  # the first singular vector only reflects the degrees
    rank = vectors.shape[1]
    return Embedding(vectors, [rank // 16 + 1, rank // 4 + 1, rank], column_factors)


def _embed_attributes(
    attributes: csr_array, seed: int, hyperparameters: Hyperparameters
) -> Embedding:
    """Embed the rows of `attributes`. A query's vector is the sum of its targets' unit vectors."""
    normalized = normalize_rows_with_shrinkage(attributes, hyperparameters)
    normalized = scale_matrix(
        normalized, columns=compute_reciprocals(normalized.sum(axis=0) ** 0.25)
    )
    rank, rng = hyperparameters.attribute_svd_rank, create_rng(seed, "blend attributes")
    vectors, values = compute_truncated_svd(normalized.T.tocsr(), rank, rng, hyperparameters)
    vectors *= values
    return Embedding(vectors, [len(values)], 1 / (np.linalg.norm(vectors, axis=1) + 1e-6))


def _rescale_attributes(attributes: csr_array, context: SignalContext) -> tuple[csr_array, float]:
    """Give all rows of `attributes` one sum, which totals at most half the links. Return it too."""
    normalized = normalise_rows(attributes)
    row_sum = min(
        context.hyperparameters.max_joint_attribute_weight,
        context.links.nnz / 2 / max(normalized.sum(), 1),
    )
    return normalized * row_sum, row_sum
