"""Cosine similarity of nodes by their content: text, numbers, vectors and side relations."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from hashlib import blake2b

import numpy as np
from scipy.sparse import csr_array, hstack

from hinexp.graph.features import NodeFeatures
from hinexp.graph.matrices import (
    Array,
    build_csr,
    compute_reciprocals,
    count_row_entries,
    normalise_rows_l2,
)

_CHUNK_ENTRY_COUNT = 2**24
_MAX_CHUNK_ROW_COUNT = 256
CHUNK_BYTES = 16 * _CHUNK_ENTRY_COUNT
"""The temporary memory of `ContentVectors.find_nearest` for one chunk of rows."""


@dataclass(frozen=True, eq=False)
class ContentVectors:
    """One vector for each node, concatenated from blocks whose rows have norm 1 or 0."""

    sparse_blocks: csr_array
    dense_blocks: Sequence[Array]
    block_counts: Array
    """The number of non-zero blocks of each node, which is its squared norm."""

    @classmethod
    def from_features(
        cls, features: NodeFeatures, side_links: csr_array | None = None
    ) -> "ContentVectors":
        """Build a block from each of `side_links`, the text, the numbers and every vector."""
        sparse = [] if side_links is None else [normalise_rows_l2(side_links)]
        sparse += [] if features.text is None else [features.text]
        dense = [vectors.unit_values for vectors in features.vectors.values()]
        if features.numbers is not None:
            dense.append(_encode_numbers(features))
        is_nonzero = [count_row_entries(block) > 0 for block in sparse]
        is_nonzero += [np.asarray(block.any(axis=1)) for block in dense]
        sparse = sparse or [csr_array((len(features.is_present), 0))]
        stacked = csr_array(hstack(sparse, format="csr", dtype=np.float32))
        return cls(stacked.sorted_indices(), dense, np.sum(is_nonzero, axis=0))

    def __len__(self) -> int:
        return len(self.block_counts)

    def select_rows(self, rows: Array | slice) -> "ContentVectors":
        """Return the vectors at `rows`."""
        dense = [block[rows] for block in self.dense_blocks]
        return ContentVectors(self.sparse_blocks[rows], dense, self.block_counts[rows])

    def convert_to_float64(self) -> "ContentVectors":
        """Return vectors whose similarities, once rounded, do not depend on the chunk's shape."""
        return replace(self, dense_blocks=[block.astype(np.float64) for block in self.dense_blocks])

    def deduplicate(self) -> tuple["ContentVectors", Array]:
        """Return the distinct vectors, and each node's index among them."""
        first_rows, indices = find_distinct_rows(self.sparse_blocks, self.dense_blocks)
        return (self if len(first_rows) == len(self) else self.select_rows(first_rows)), indices

    def iterate_chunks(self, row_count: int) -> Iterator[slice]:
        """Split `row_count` rows into chunks whose similarities take about `CHUNK_BYTES`."""
        size = int(np.clip(_CHUNK_ENTRY_COUNT // max(len(self), 1), 1, _MAX_CHUNK_ROW_COUNT))
        return (slice(start, start + size) for start in range(0, row_count, size))

    def find_nearest(self, chunk: "ContentVectors", count: int, shrink: float) -> csr_array:
        """Find the nearest of these vectors to each of `chunk`.

        Args:
            chunk: Vectors with the same blocks.
            count: The number of neighbours. Ties with the last are also kept.
            shrink: Added to the cosine's denominator.

        Returns:
            The positive similarities, of shape `(len(chunk), len(self))`.
        """
        products = self._multiply_blocks(chunk)
        similarities = next(products)
        for product in products:
            similarities += product
        similarities = similarities.astype(np.float32, copy=False)
        if shrink or max(self.block_counts.max(), chunk.block_counts.max()) > 1:
            similarities /= np.outer(chunk._norms, self._norms) + np.float32(shrink)
        rank = max(len(self) - count, 0)
        # Rounding leaves orthogonal vectors a tiny product, which is no evidence.
        thresholds = np.maximum(np.partition(similarities, rank, axis=1)[:, rank], np.float32(1e-6))
        entries = np.flatnonzero(similarities >= thresholds[:, None])
        rows, columns = np.divmod(entries, len(self))
        values = similarities.ravel()[entries].astype(np.float64)
        return build_csr(rows, columns, values, (len(chunk), len(self)))

    def _multiply_blocks(self, chunk: "ContentVectors") -> Iterator[Array]:
        for rows, block in zip(chunk.dense_blocks, self.dense_blocks, strict=True):
            yield rows @ block.T
        if self.sparse_blocks.nnz or not self.dense_blocks:
            yield (chunk.sparse_blocks @ self._transposed_sparse_blocks).toarray()

    @cached_property
    def _transposed_sparse_blocks(self) -> csr_array:
        return self.sparse_blocks.T.tocsr()

    @cached_property
    def _norms(self) -> Array:
        """Each vector's norm, with 1 for a zero vector to avoid a division by 0."""
        return np.asarray(np.sqrt(np.maximum(self.block_counts, 1), dtype=np.float32))


def find_distinct_rows(
    matrix: csr_array, dense_blocks: Sequence[Array] = ()
) -> tuple[Array, Array]:
    """Group the equal rows of `matrix`, extended by those of `dense_blocks`.

    Returns:
        The first row of each group, and each row's group index.
    """
    index_by_digest: dict[bytes, int] = {}
    group_indices = np.empty(matrix.shape[0], np.int64)
    for row in range(matrix.shape[0]):
        entries = slice(matrix.indptr[row], matrix.indptr[row + 1])
        arrays = matrix.indices[entries], matrix.data[entries], *(b[row] for b in dense_blocks)
        digest = blake2b(b"".join(array.tobytes() for array in arrays)).digest()
        group_indices[row] = index_by_digest.setdefault(digest, len(index_by_digest))
    return np.unique(group_indices, return_index=True)[1], group_indices


def _encode_numbers(features: NodeFeatures) -> Array:
    """Map each number's quantile q to the angle πq, so that close values have a high cosine."""
    from scipy.special import ndtr  # slow to import

    assert features.numbers is not None
    angles, is_present = np.pi * ndtr(features.standardised_numbers), ~np.isnan(features.numbers)
    weights = is_present * compute_reciprocals(np.sqrt(is_present.sum(axis=1)))[:, None]
    return np.hstack([weights * np.cos(angles), weights * np.sin(angles)]).astype(np.float32)
