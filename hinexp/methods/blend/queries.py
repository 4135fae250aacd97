"""A block of queries that are scored together: known nodes, or one cold-start query.

Under `after_search: history`, a query's own links include its validation links, which are in no
matrix of the training data. So signals read them from the block, in the thread that scores it.
"""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar

import numpy as np
from scipy.sparse import csr_array

from hinexp.evaluator.ranking import split_into_batches
from hinexp.graph.matrices import Array, build_csr, get_row_indices, replace_data
from hinexp.graph.schema import MetaPath, Step
from hinexp.methods.base import NodeQuery
from hinexp.splitter.training import Training
from hinexp.walks.arrays import CsrArrays

Result = TypeVar("Result")
LinkEntries = Literal["ones", "weights", "counts"]


@dataclass(frozen=True, eq=False)
class QueryBlock:
    """The queries whose signals are computed in one call."""

    training: Training
    node_weights: csr_array
    """Shape `(query_count, query_node_count)`: 1 for each node whose links the query has."""
    extra_links: Mapping[Step, csr_array]
    """A cold-start query's own links, or its proxy links, by step."""
    candidate_mask: Array
    """Booleans of shape `(query_count, target_count)`."""
    node_indices: Array | None = None
    """The node of each known query. None for a cold-start query."""
    prefix_frontiers: dict[tuple[str, MetaPath], CsrArrays] = field(
        default_factory=dict, init=False
    )
    """The frontiers along the last meta-path, for the next signal with the same prefix."""
    _cache: dict[Hashable, Any] = field(default_factory=dict, init=False)

    def __len__(self) -> int:
        return len(self.candidate_mask)

    @property
    def nodes(self) -> Array:
        """The nodes whose links the queries have, grouped by query."""
        return np.asarray(self.node_weights.indices)

    @classmethod
    def from_node_indices(cls, training: Training, node_indices: Array) -> "QueryBlock":
        """Build a block with one known query for each of `node_indices`."""
        count = len(node_indices)
        shape = count, training.links.shape[0]
        node_weights = build_csr(np.arange(count), node_indices, np.ones(count, np.float32), shape)
        block = cls(training, node_weights, {}, training.candidates(node_indices), node_indices)
        if not training.task.allow_repeats:  # validation links are no candidates either
            links = block.get_task_links()
            block.candidate_mask[get_row_indices(links), links.indices] = False
        return block

    @classmethod
    def from_node_query(
        cls, training: Training, query: NodeQuery, proxy_count: int
    ) -> "QueryBlock":
        """Build a block with one cold-start query.

        Args:
            training: The data that the signals are computed on.
            query: Node indices by type. The query has the links of the nodes of the query type,
                and is linked to all other nodes.
            proxy_count: If `query` names no target, it is linked to so many of the targets that
                its attributes lead to.
        """
        network = training.network
        query_nodes = query.get(training.query_type, np.zeros(0, int))
        candidate_mask = training.catalogue & training.candidates(query_nodes).all(axis=0)
        extra_links = {}
        for node_type, nodes in query.items():
            for step in list_cold_start_steps(training, node_type):
                extra_links[step] = _build_indicator_row(nodes, network.count_nodes(node_type))
        if training.target_type in query:
            candidate_mask[query[training.target_type]] = False
        elif len(proxies := _select_proxy_targets(training, query, proxy_count)):
            extra_links[training.step] = _build_indicator_row(proxies, len(candidate_mask))
        node_weights = _build_indicator_row(query_nodes, training.links.shape[0])
        return cls(training, node_weights, extra_links, candidate_mask[None])

    def select_queries(self, query_indices: Array) -> "QueryBlock":
        """Return a block of the known queries at `query_indices` of this block."""
        assert self.node_indices is not None
        return QueryBlock.from_node_indices(self.training, self.node_indices[query_indices])

    def get_task_links(self, entries: LinkEntries = "ones") -> csr_array:
        """Return the queries' own task links. The result is cached, so do not modify it.

        Args:
            entries: Ones, the relation's weights, or each link's number of events.

        Returns:
            Shape `(query_count, target_count)`.
        """
        return self.get_or_build(
            ("task links", entries),
            lambda: self.sum_node_rows(self.get_node_links(entries), self.training.step),
        )

    def get_node_links(self, entries: LinkEntries = "ones") -> csr_array:
        """Return the task links of `nodes`, with one row for each and with these `entries`."""

        def read_links() -> csr_array:
            links = self.training.get_query_links(self.nodes, entries)
            return replace_data(links, links.data.astype(np.float32))

        return self.get_or_build(("node links", entries), read_links)

    def get_rows(self, matrix: csr_array, step: Step | None = None) -> csr_array:
        """Return the queries' rows of a matrix of side data. Do not modify the cached result.

        Args:
            matrix: Shape `(query_node_count, column_count)`.
            step: The step that `matrix` represents, if any. For the task's, use `get_task_links`.

        Returns:
            Shape `(query_count, column_count)`.
        """
        # The cache keeps a reference to `matrix`, which prevents reuse of its `id`.
        return self.get_or_build(
            id(matrix), lambda: (matrix, self.sum_node_rows(_take_rows(matrix, self.nodes), step))
        )[1]

    def sum_node_rows(self, rows: csr_array, step: Step | None = None) -> csr_array:
        """Sum `rows`, one for each of `nodes`, by query. Add the `extra_links` along `step`."""
        if self.node_indices is None:
            rows = csr_array(self.node_weights.data[None]) @ rows
        if step is not None and step in self.extra_links:
            rows = rows + self.extra_links[step]
        return rows

    def get_or_build(self, key: Hashable, build: Callable[[], Result]) -> Result:
        """Return the value that this block caches under `key`. The first call runs `build`."""
        if key not in self._cache:
            self._cache[key] = build()
        value: Result = self._cache[key]
        return value


def get_block_size(training: Training) -> int:
    """Return the queries per block: more save time in Python, and cost memory per target."""
    return 64 if training.links.shape[1] <= 2**16 else 32


def split_into_blocks(training: Training, node_indices: Array) -> list[Array]:
    """Split `node_indices` into blocks of the size for `training`."""
    return split_into_batches(node_indices, get_block_size(training))


def list_cold_start_steps(training: Training, node_type: str) -> list[Step]:
    """List the steps along which a cold-start query is linked to given nodes of `node_type`."""
    if node_type == training.query_type:
        return []
    if node_type == training.target_type:
        return [training.step]
    schema = training.network.schema
    steps = schema.steps(training.query_type) + schema.get_folded_steps(training.query_type)
    return [step for step in dict.fromkeys(steps) if schema.get_node_types(step)[1] == node_type]


def find_path_to_targets(training: Training, node_type: str) -> MetaPath:
    """Find the shortest meta-path from the attribute type `node_type` to the targets, or `()`."""
    if node_type in (training.query_type, training.target_type):
        return ()
    schema = training.network.schema
    return next(schema.iterate_paths(node_type, training.target_type, len(schema.letters)), ())


def _select_proxy_targets(training: Training, query: NodeQuery, count: int) -> Array:
    """Select the `count` targets with most paths from the nodes of `query`, then by degree."""
    network = training.network
    path_counts = np.zeros(training.links.shape[1])
    for node_type, nodes in query.items():
        if path := find_path_to_targets(training, node_type):
            counts = np.bincount(nodes, minlength=network.count_nodes(node_type))
            for step in path:
                counts = counts @ network.matrix(step).astype(bool)
            path_counts += counts
    best = np.lexsort((-training.links.sum(axis=0), -path_counts))[:count]
    return np.asarray(best[path_counts[best] > 0])


def _take_rows(matrix: csr_array, rows: Array) -> csr_array:
    """Return `matrix[rows]` without SciPy's validation, which costs more than the copy."""
    sizes = matrix.indptr[rows + 1] - matrix.indptr[rows]
    starts = np.append(0, sizes.cumsum())
    entries = np.arange(starts[-1]) + np.repeat(matrix.indptr[rows] - starts[:-1], sizes)
    arrays = matrix.data[entries], matrix.indices[entries], starts.astype(matrix.indices.dtype)
    return csr_array(arrays, shape=(len(rows), matrix.shape[1]))


def _build_indicator_row(columns: Array, width: int) -> csr_array:
    return build_csr(np.zeros_like(columns), columns, np.ones(len(columns), np.float32), (1, width))
