"""The stored summary of a method's scores, from which every metric is computed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np

from hinexp.graph.matrices import Array

STORED_TOP_K = 100
"""The number of top targets stored per query."""


@dataclass(frozen=True, eq=False)
class Rankings:
    queries: Array
    """The indices of the ranked queries."""
    candidates: Array
    """For each query, how many targets it ranked."""
    links: Array
    """For each query, how many held-out links it has."""
    above: Array
    """For each held-out link, query by query: the candidates with a higher score."""
    tied: Array
    """For each held-out link: the candidates with the same score, itself included."""
    top: Array
    """Queries × up to 100: the best targets, padded with -1. Ties are in a seeded order."""

    @cached_property
    def link_query_indices(self) -> Array:
        """For each held-out link, its query's position in `queries`."""
        return np.repeat(np.arange(len(self.queries)), self.links)

    def sum_by_query(self, per_link: Array) -> Array:
        """Sum `per_link`, which has one value per held-out link, for each query."""
        return np.bincount(self.link_query_indices, per_link, len(self.queries))

    @classmethod
    def concatenate(cls, slices: Sequence["Rankings"]) -> "Rankings":
        """Concatenate the rankings of consecutive `slices` of the queries."""
        arrays = (
            np.concatenate([getattr(part, field.name) for part in slices]) for field in fields(cls)
        )
        return cls(*arrays)

    def pack(self) -> dict[str, Array]:
        """Return the arrays by field name, each in the smallest sufficient integer dtype."""
        packed = {}
        for field in fields(self):
            array = getattr(self, field.name)
            packed[field.name] = array.astype(np.min_scalar_type(-array.max(initial=0) - 1))
        return packed

    @classmethod
    def unpack(cls, packed: Mapping[str, Array]) -> "Rankings":
        """Restore the rankings from `packed`, the result of `pack`."""
        return cls(**{name: array.astype(np.int64) for name, array in packed.items()})
