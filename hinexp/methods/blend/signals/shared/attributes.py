"""Pools all side relations of the targets, or of the queries, into one weighted matrix.

An attribute of the targets is informative if the targets of one query share it more often than by
chance. Its weight is the logarithm of that lift, so an uninformative relation drops out. For the
queries' attributes, the task is reversed.
"""

import numpy as np
from scipy.sparse import csr_array, diags_array, hstack

from hinexp.graph.matrices import (
    Array,
    compute_reciprocals,
    count_row_entries,
    replace_data,
    scale_matrix,
)
from hinexp.graph.network import Network
from hinexp.graph.schema import Step
from hinexp.methods.blend.hyperparameters import Hyperparameters
from hinexp.methods.blend.queries import QueryBlock


class WeightedAttributes:
    """The attributes of the nodes that a task step leads to.

    Args:
        network: Holds the side relations.
        task: The task's step for the targets' attributes, or its reverse for the queries'.
        links: The 0/1 matrix of `task`, of shape `(group_count, node_count)`.
        hyperparameters: The modelling constants.
    """

    def __init__(
        self, network: Network, task: Step, links: csr_array, hyperparameters: Hyperparameters
    ) -> None:
        schema = network.schema
        node_type = schema.get_node_types(task)[1]
        groups = links[count_row_entries(links) > 1]
        self.z_scores: dict[Step, float] = {}
        """For each side step: how far above chance the nodes of a group share its attributes."""
        self._weighted_columns: dict[Step, tuple[Array, Array]] = {}
        blocks = [csr_array((links.shape[1], 0))]
        for step in sorted(schema.steps(node_type)):
            if step.relation == task.relation:
                continue
            incidence = network.matrix(step).astype(bool)
            if (
                schema.get_node_types(step)[1] == node_type
            ):  # self-loops let linked nodes share an attribute
                self_loops = diags_array(incidence.sum(axis=0) > 0, dtype=bool, format="csr")
                incidence = incidence + self_loops
            shared_columns = np.flatnonzero(incidence.sum(axis=0) > 1)
            incidence = incidence[:, shared_columns].astype(np.float32)
            self.z_scores[step], weights = _estimate_weights(incidence, groups, hyperparameters)
            if self.z_scores[step] >= hyperparameters.min_attribute_z_score:
                is_used = weights > 0
                self._weighted_columns[step] = shared_columns[is_used], weights[is_used]
                blocks.append(scale_matrix(incidence[:, is_used], columns=weights[is_used]))
        self.matrix = hstack(blocks, format="csr").astype(np.float32)
        """Shape `(node_count, attribute_count)`."""

    @property
    def steps(self) -> list[Step]:
        """The pooled steps, by descending z-score."""
        return sorted(self._weighted_columns, key=lambda step: -self.z_scores[step])

    def get_query_rows(self, queries: QueryBlock) -> csr_array:
        """Return the attributes of `queries`, of shape `(query_count, attribute_count)`."""
        rows = queries.get_rows(self.matrix)
        if not self._weighted_columns.keys() & queries.extra_links.keys():
            return rows
        blocks = [
            scale_matrix(queries.extra_links[step][:, columns], columns=weights)
            if step in queries.extra_links
            else csr_array((len(queries), len(columns)))
            for step, (columns, weights) in self._weighted_columns.items()
        ]
        return rows + hstack(blocks, format="csr")


def normalize_rows_with_shrinkage(matrix: csr_array, hyperparameters: Hyperparameters) -> csr_array:
    """Scale the rows of `matrix` to about unit norm. Rows with little weight stay shorter."""
    squared_norms = replace_data(matrix, matrix.data**2).sum(axis=1)
    shrinkage = hyperparameters.cosine_shrinkage * squared_norms.mean()
    return scale_matrix(matrix, rows=compute_reciprocals(np.sqrt(squared_norms + shrinkage)))


def _estimate_weights(
    incidence: csr_array, groups: csr_array, hyperparameters: Hyperparameters
) -> tuple[float, Array]:
    """Estimate how much more often than by chance the nodes of a group share each attribute.

    Args:
        incidence: A 0/1 matrix of shape `(node_count, attribute_count)`.
        groups: A 0/1 matrix of shape `(group_count, node_count)`, with two or more nodes per row.
        hyperparameters: The modelling constants.

    Returns:
        The relation's z-score, and weights of shape `(attribute_count,)`.
    """
    pair_count = count_row_entries(incidence)[groups.indices].sum()
    if not pair_count:
        return 0.0, np.zeros(incidence.shape[1])
    if pair_count > hyperparameters.max_attribute_pair_count:
        groups = groups[:: int(np.ceil(pair_count / hyperparameters.max_attribute_pair_count))]
    degrees, link_count = groups.sum(axis=0, dtype=float), groups.nnz
    pair_weights = 1 / (count_row_entries(groups) - 1)  # the pairs of each link weigh 1 in total
    counts = groups.astype(np.float32) @ incidence
    co_occurrences = replace_data(counts, counts.data * (counts.data - 1))
    attribute_links = degrees @ incidence
    expected = (attribute_links**2 - degrees**2 @ incidence) / max(
        link_count - degrees @ degrees / link_count, 1
    )
    excess = pair_weights @ co_occurrences - expected
    variance = 2 * pair_weights**2 @ co_occurrences.sum(axis=1)
    z_score = excess.sum() / np.sqrt(variance) if variance else 0.0

    # How much likelier a node is to have an attribute if another node of its group has it.
    prior_links = hyperparameters.attribute_prior_link_count
    prior_excess = prior_links * excess.sum() / max(attribute_links.sum(), 1)
    excess_probability = (excess + prior_excess) / (attribute_links + prior_links)
    prevalence = (attribute_links / link_count + incidence.sum(axis=0) / incidence.shape[0]) / 2
    return float(z_score), np.log1p(np.maximum(excess_probability, 0) / prevalence)
