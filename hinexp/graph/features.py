"""The text, numbers and vectors of the nodes of one type. Row i belongs to node index i."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from hinexp.graph.matrices import Array, compute_digest, compute_reciprocals, count_row_entries


@dataclass(frozen=True, eq=False)
class Vectors:
    """One dense vector for each node, such as an embedding."""

    values: Array
    """float32, of shape `(node_count, dimension)`. A missing vector is a row of zeros."""
    is_present: Array
    """Whether each node has a vector."""

    @cached_property
    def unit_values(self) -> Array:
        """`values` with rows of norm 1 or 0, so that their products are cosines.

        This is `values` itself if its rows are already normalised, so do not write to it.
        """
        norms = np.sqrt(np.einsum("ij,ij->i", self.values, self.values, dtype=np.float64))
        if np.allclose(norms[norms > 0], 1, rtol=0, atol=1e-6):
            return self.values
        factors = compute_reciprocals(norms)[:, None]
        return np.multiply(self.values, factors, out=np.empty_like(self.values))


@dataclass(frozen=True, eq=False)
class NodeFeatures:
    """The features of the nodes of one type. A kind that the config does not name is absent."""

    text: csr_array | None = None
    """TF-IDF in float32, of shape `(node_count, term_count)`. A row has norm 1, or is empty."""
    text_columns: Sequence[str] = ()
    terms: Sequence[str] = ()
    """The term of each column of `text`."""
    numbers: Array | None = None
    """float32, of shape `(node_count, len(number_columns))`. A missing value is NaN."""
    number_columns: Sequence[str] = ()
    vectors: Mapping[str, Vectors] = field(default_factory=dict)
    """By the name of their column or file."""

    @cached_property
    def standardised_numbers(self) -> Array | None:
        """`numbers` as normal scores, with 0 (the median) for a missing value.

        Each value is replaced by the standard normal quantile of its rank in its column, so skew,
        outliers and units have no effect. Equal values get equal scores.
        """
        if self.numbers is None:
            return None
        from scipy.special import ndtri  # slow to import

        scores = np.zeros(self.numbers.shape, np.float32)
        for index, column in enumerate(self.numbers.T):
            is_present = ~np.isnan(column)
            _, inverse, counts = np.unique(
                column[is_present], return_inverse=True, return_counts=True
            )
            quantiles = (counts.cumsum() - counts / 2) / len(inverse)
            scores[is_present, index] = ndtri(quantiles)[inverse]
        return scores

    @cached_property
    def is_present(self) -> Array:
        """Whether each node has a term, a number or a vector."""
        masks = [vectors.is_present for vectors in self.vectors.values()]
        if self.text is not None:
            masks.append(count_row_entries(self.text) > 0)
        if self.numbers is not None:
            masks.append(np.asarray(~np.isnan(self.numbers).all(axis=1)))
        return np.asarray(np.any(masks, axis=0))

    def select_rows(self, indices: Array) -> "NodeFeatures":
        """Return the features of the nodes at the integer `indices`, in that order."""
        return replace(
            self,
            text=None if self.text is None else self.text[indices],
            numbers=None if self.numbers is None else self.numbers[indices],
            vectors={
                name: Vectors(vectors.values[indices], vectors.is_present[indices])
                for name, vectors in self.vectors.items()
            },
        )

    @cached_property
    def fingerprint(self) -> str:
        names = repr([list(self.text_columns), list(self.number_columns), list(self.vectors)])
        arrays = [
            array
            for vectors in self.vectors.values()
            for array in (vectors.values, vectors.is_present)
        ]
        return compute_digest(names, "\0".join(self.terms), self.text, self.numbers, *arrays)
