"""Kernels for frontiers: CSR matrices of shape `(query_count, node_count)` with unsorted rows."""

import numpy as np

from hinexp.graph.matrices import Array
from hinexp.walks.arrays import LANE_COUNT, CsrArrays
from hinexp.walks.compiling import inline, kernel
from hinexp.walks.lanes import prefetch_row

PREFETCH_DISTANCE = 6
"""The number of frontier entries between prefetching a node's links and reading them."""
BUCKET_SHIFT = 21
"""Dropping so many low bits maps positive floats to 1,024 ordered buckets, four per doubling."""
TIE_STRIDE = 2_654_435_761
"""A large prime, whose multiples modulo a length visit all indices in a scattered order."""


@kernel
def prune_rows(
    frontier: CsrArrays, node_costs: Array, node_factors: Array, budget: int
) -> tuple[Array, Array, Array, int]:
    """Keep each row's entries of highest priority, until their cost reaches the budget.

    Args:
        frontier: Shape `(query_count, node_count)`.
        node_costs: uint32 of shape `(node_count,)`.
        node_factors: Shape `(node_count,)`. An entry's priority is its weight times this.
        budget: The cost per row. The last entry that is kept may exceed it.

    Returns:
        The three arrays of the pruned frontier, and its total cost.
    """
    starts, nodes, weights = frontier
    pruned = CsrArrays(np.zeros_like(starts), np.empty_like(nodes), np.empty_like(weights))
    count, total_cost, is_kept = np.uint32(0), 0, np.ones(len(nodes), np.bool_)
    for query in range(len(starts) - 1):
        row, cost = slice(starts[query], starts[query + 1]), 0
        for node in nodes[row]:
            cost += node_costs[node]
        if cost > budget:
            cost = _select_entries(
                nodes[row], weights[row], node_costs, node_factors, budget, is_kept[row]
            )
        total_cost += cost
        for entry in range(starts[query], starts[query + 1]):
            pruned.columns[count], pruned.weights[count] = nodes[entry], weights[entry]
            count = np.uint32(count + is_kept[entry])
        pruned.starts[query + 1] = count
    return pruned.starts, pruned.columns[:count], pruned.weights[:count], total_cost


@kernel
def _select_entries(
    nodes: Array,
    weights: Array,
    node_costs: Array,
    node_factors: Array,
    budget: int,
    is_kept: Array,
) -> int:
    """Fill `is_kept` for one row and return the cost, using a histogram instead of a sort."""
    buckets = np.empty(len(nodes), np.uint32)
    bucket_costs = np.zeros(2 ** (31 - BUCKET_SHIFT), np.uint32)
    for entry in range(len(nodes)):
        priority = np.float32(abs(weights[entry] * node_factors[nodes[entry]]))
        buckets[entry] = priority.view(np.uint32) >> BUCKET_SHIFT
        bucket_costs[buckets[entry]] += node_costs[nodes[entry]]

    # The buckets above `last_bucket` fit entirely, and it fills the remaining budget.
    last_bucket, remaining_budget = len(bucket_costs) - 1, budget
    while last_bucket > 0 and bucket_costs[last_bucket] < remaining_budget:
        remaining_budget -= bucket_costs[last_bucket]
        last_bucket -= 1
    tied_entries, tied_count = np.empty(len(nodes), np.uint32), 0
    for entry in range(len(nodes)):
        is_kept[entry] = buckets[entry] > last_bucket
        tied_entries[tied_count] = entry
        tied_count += buckets[entry] == last_bucket
    for index in range(tied_count):
        if remaining_budget <= 0:
            break
        # A scattered order, since the order of ids could carry information.
        entry = tied_entries[index * TIE_STRIDE % tied_count]
        is_kept[entry] = True
        remaining_budget -= node_costs[nodes[entry]]
    return budget - remaining_budget


@inline
def get_link_range(matrix: CsrArrays, frontier: CsrArrays, entry: int) -> range:
    """Return the links in `matrix` of the node at `entry`, and prefetch those of a later entry."""
    later_node = frontier.columns[min(entry + PREFETCH_DISTANCE, len(frontier.columns) - 1)]
    prefetch_row(matrix.columns, matrix.starts[later_node] // LANE_COUNT)
    prefetch_row(matrix.weights, matrix.starts[later_node] // LANE_COUNT)
    node = frontier.columns[entry]
    return range(matrix.starts[node], matrix.starts[node + np.uint32(1)])


@kernel
def multiply_frontier(
    matrix: CsrArrays, frontier: CsrArrays, buffer: Array, product: CsrArrays
) -> None:
    """Compute `product = frontier @ matrix`.

    Args:
        matrix: Shape `(source_count, destination_count)`.
        frontier: Shape `(query_count, source_count)`.
        buffer: Shape `(destination_count,)`. It is zero before and after the call.
        product: The output, with zeroed `starts` and capacity for every link that is followed.
    """
    count = np.uint32(0)
    for query in range(len(frontier.starts) - 1):
        for entry in range(frontier.starts[query], frontier.starts[query + 1]):
            weight = frontier.weights[entry]
            for link in get_link_range(matrix, frontier, entry):
                node = matrix.columns[link]
                previous_sum = buffer[node]
                buffer[node] = previous_sum + weight * matrix.weights[link]
                product.columns[count] = node
                count = np.uint32(count + (previous_sum == 0))
        product.starts[query + 1] = count
        for entry in range(product.starts[query], count):
            product.weights[entry] = buffer[product.columns[entry]]
            buffer[product.columns[entry]] = 0
