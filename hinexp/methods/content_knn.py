"""Content-based kNN, on the side relations and the node features."""

from collections.abc import Callable
from typing import ClassVar

import numpy as np
from scipy.sparse import csr_array, diags_array, hstack, vstack
from threadpoolctl import threadpool_limits

from hinexp.graph.features import NodeFeatures
from hinexp.graph.matrices import (
    Array,
    build_csr,
    count_row_entries,
    get_row_indices,
    keep_entries,
    pack_csr,
    scale_matrix,
    unpack_csr,
)
from hinexp.methods.base import Scorer, State
from hinexp.methods.shared.content import CHUNK_BYTES, ContentVectors, find_distinct_rows
from hinexp.methods.shared.neighbours import (
    CosineSimilarity,
    NeighbourhoodMethod,
    compute_pruned_product,
)
from hinexp.methods.shared.task_links import TaskWeights
from hinexp.splitter.training import Training
from hinexp.support.errors import UserError
from hinexp.support.resources import map_in_threads

MAX_PROFILE_COUNT = 300_000
"""The maximum number of targets with distinct features. The time grows with its square."""


class ContentKnn(NeighbourhoodMethod):
    """Content-based item kNN: cosine similarity of the targets' side relations and features.

        score(u, i) = Σ cos(i, j) · X[u, j], over the targets j nearest to i
        cos(a, b) = a·b / (|a| |b| + shrink)

    X is the task's matrix: 0/1, or the weights under `weighted: true`. A target's vector has the
    weights of its links in every other relation, knowledge graphs included; `without` excludes
    relations. With node features, those links, the text, the numbers and each embedding are parts
    of the vector with norm 1. A cold-start query with features is scored through the links of the
    queries with the nearest features. This is the ItemKNN-CBF of Ferrari Dacrema, Cremonesi and
    Jannach, "Are We Really Making Much Progress?", RecSys 2019.

    >>> from hinexp.trainer.toy import recommend_books
    >>> recommend_books(ContentKnn(), "Ann")
    {'Solaris': 2.0, 'Emma': 0.0, 'Ulysses': 0.0}
    """

    idf: bool = True
    """Weight each linked node by inverse document frequency: log(targets / targets linked to it).
    Text is always weighted so."""

    uses_features: ClassVar[bool] = True

    def learn(self, training: Training, seed: int) -> State:
        # Targets with the same profile (feature vector) all tie. Each profile is compared once,
        # as the pairs of such targets would take quadratic time and memory.
        nodes, side_links = training.network.nodes, self._build_side_links(training)
        if features := nodes[training.target_type].features:
            nearest, profile_indices = self._compare_features(training, features, side_links)
        elif side_links is not None:
            nearest, profile_indices = self._compare_side_links(side_links)
        elif nodes[training.query_type].features:
            return {}
        else:
            raise UserError(
                f"content_knn compares targets by their content, and {training.target_type} has no "
                f"relation but the task's, {training.step.relation}, and no `features`. Add "
                "either, or use item_cf."
            )
        nearest = _prune_to_nearest_nodes(
            nearest, np.bincount(profile_indices), np.arange(nearest.shape[0]), self.neighbours
        )
        return {"votes": pack_csr(csr_array(nearest.T)), "profile_of": profile_indices}

    def scorer(self, state: State, training: Training) -> Scorer:
        weights = TaskWeights(training, state)
        features = training.network.nodes[training.query_type].features
        if features is None:
            score_links = _build_link_scorer(state, training)
            return lambda queries: score_links(weights.get_query_rows(queries))
        neighbours = _QueryNeighbours(features, training, self.neighbours, self.shrink)
        if "votes" not in state:  # the targets have no content
            return lambda queries: neighbours.sum_links(queries).toarray().astype(np.float32)
        score_links = _build_link_scorer(state, training)

        def compute_scores(queries: Array) -> Array:
            links = weights.get_query_rows(queries)
            scores, is_cold = score_links(links), count_row_entries(links) == 0
            if is_cold.any():
                borrowed = neighbours.sum_links(queries[is_cold])
                scores[is_cold] = borrowed.toarray() + score_links(borrowed) / self.neighbours
            return scores

        return compute_scores

    def _compare_side_links(self, side_links: csr_array) -> tuple[csr_array, Array]:
        """Return the similarities of the nearest profiles, and each target's profile index."""
        first_rows, profile_indices = find_distinct_rows(side_links)
        cosines = CosineSimilarity(side_links[first_rows], self.shrink)
        # One extra neighbour, since a target's own profile may contain no other target.
        nearest = compute_pruned_product(
            cosines.factors, self.neighbours + 1, cosines.apply_shrinkage
        )
        return nearest, profile_indices

    def _compare_features(
        self, training: Training, features: NodeFeatures, side_links: csr_array | None
    ) -> tuple[csr_array, Array]:
        """Return what `_compare_side_links` does, for `features` together with `side_links`."""
        profiles, profile_indices = ContentVectors.from_features(features, side_links).deduplicate()
        if len(profiles) > MAX_PROFILE_COUNT:
            raise UserError(
                f"content_knn would compare all pairs of {len(profiles):,} targets with features, "
                f"and the limit is {MAX_PROFILE_COUNT:,}. Reduce the network with schema.filters."
            )

        def find_nearest(rows: slice) -> csr_array:
            chunk = profiles.select_rows(rows)
            return profiles.find_nearest(chunk, self.neighbours + 1, self.shrink)

        chunks = list(profiles.iterate_chunks(len(profiles)))
        with threadpool_limits(1, "blas"):  # the chunks already use all cores
            parts = map_in_threads(find_nearest, chunks, CHUNK_BYTES)
            nearest = vstack(list(training.progress(parts, len(chunks))), format="csr")
        return nearest, profile_indices

    def _build_side_links(self, training: Training) -> csr_array | None:
        """Build the matrix of targets × their neighbours in the side relations, if any exist."""
        network = training.network.drop_relations([training.step.relation])
        steps = network.schema.get_folded_steps(training.target_type)
        if not steps:
            return None
        parts = []
        for step in steps:
            part = network.matrix(step)
            if network.schema.get_node_types(step)[1] == training.target_type:
                # A target is a feature of itself too, so that two linked targets are similar.
                part = part + diags_array(
                    network.get_degrees(network.schema.back(step)) > 0, dtype=float
                )
            parts.append(part)
        links = csr_array(hstack(parts, format="csr"))
        if self.idf:
            target_counts = np.bincount(links.indices, minlength=links.shape[1])
            links = scale_matrix(
                links, columns=np.log(links.shape[0] / np.maximum(target_counts, 1))
            )
        return keep_entries(links, links.data != 0).sorted_indices()


def _build_link_scorer(state: State, training: Training) -> Callable[[csr_array], Array]:
    """Return a function from links, `(query_count, target_count)`, to scores of that shape."""
    similarities, profile_indices = unpack_csr(state["votes"]), state["profile_of"]
    membership = _build_membership(profile_indices, similarities.shape[0])
    self_similarities = similarities.diagonal()[profile_indices]

    def score_links(links: csr_array) -> Array:
        profile_scores = (links @ membership @ similarities).toarray()
        scores = profile_scores.astype(np.float32).take(profile_indices, axis=1)
        if training.task.allow_repeats:
            # Known targets are candidates, and a target is not its own neighbour.
            rows, targets = get_row_indices(links), links.indices
            totals = profile_scores[rows, profile_indices[targets]]
            scores[rows, targets] = totals - links.data * self_similarities[targets]
        return np.asarray(scores)

    return score_links


class _QueryNeighbours:
    """Finds the queries with training links whose features are nearest to a query's."""

    def __init__(
        self, features: NodeFeatures, training: Training, neighbour_count: int, shrink: float
    ) -> None:
        self._neighbour_count, self._shrink = neighbour_count, shrink
        self._vectors = ContentVectors.from_features(features).convert_to_float64()
        self._links = training.network.matrix(training.step).astype(np.float64)
        warm_queries = np.flatnonzero(count_row_entries(self._links))
        self._profiles, profile_indices = self._vectors.select_rows(warm_queries).deduplicate()
        self._profile_sizes = np.bincount(profile_indices)
        self._own_profiles = np.full(len(self._vectors), -1)
        self._own_profiles[warm_queries] = profile_indices
        membership = _build_membership(profile_indices, len(self._profiles))
        self._profile_links = csr_array(membership.T @ self._links[warm_queries])

    def sum_links(self, queries: Array) -> csr_array:
        """Return Σ cos(u, v) · X[v] over the other queries v nearest to each u of `queries`."""
        parts = [
            self._profiles.find_nearest(
                self._vectors.select_rows(queries[rows]), self._neighbour_count + 1, self._shrink
            )
            for rows in self._profiles.iterate_chunks(len(queries))
        ]
        own_profiles = self._own_profiles[queries]
        nearest = _prune_to_nearest_nodes(
            vstack(parts, format="csr"), self._profile_sizes, own_profiles, self._neighbour_count
        )
        is_own = nearest.indices == own_profiles[get_row_indices(nearest)]
        self_similarities = keep_entries(nearest, is_own).sum(axis=1)
        own_links = scale_matrix(self._links[queries], rows=self_similarities)
        return nearest @ self._profile_links - own_links


def _build_membership(profile_indices: Array, profile_count: int) -> csr_array:
    """Build the 0/1 matrix of nodes × profiles from each node's entry in `profile_indices`."""
    node_count = len(profile_indices)
    return build_csr(
        np.arange(node_count), profile_indices, np.ones(node_count), (node_count, profile_count)
    )


def _prune_to_nearest_nodes(
    similarities: csr_array, profile_sizes: Array, own_profiles: Array, neighbour_count: int
) -> csr_array:
    """Keep in each row the nearest profiles that cover enough other nodes, and all ties.

    Args:
        similarities: Shape `(row_count, profile_count)`.
        profile_sizes: The number of nodes with each profile.
        own_profiles: For each row, the profile whose size counts the row's own node, or -1.
        neighbour_count: The number of other nodes to cover.
    """
    values = similarities.data.astype(np.float32)  # the precision of `compute_pruned_product`
    keep = np.ones(similarities.nnz, bool)
    for row, own_profile in enumerate(own_profiles):
        entries = slice(similarities.indptr[row], similarities.indptr[row + 1])
        order = np.argsort(-values[entries])
        profiles = similarities.indices[entries][order]
        neighbour_counts = np.cumsum(profile_sizes[profiles] - (profiles == own_profile))
        last_index = np.searchsorted(neighbour_counts, neighbour_count)
        if last_index < len(order):
            keep[entries] = values[entries] >= values[entries][order[last_index]]
    return keep_entries(similarities, keep)
