"""Which relations a walk from the task's links can reach."""

from collections import Counter

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from hinexp.graph.network import Network
from hinexp.graph.schema import Step


def compute_reachable_fractions(network: Network, task_relation: str) -> dict[str, float]:
    """Measure how much of each relation is connected to the task.

    Returns:
        For each declared relation of `network` that has links, the fraction of them in a connected
        component with a link of `task_relation`.
    """
    sizes = [len(nodes) for nodes in network.nodes.values()]
    offsets = dict(zip(network.nodes, np.cumsum([0, *sizes]), strict=False))
    endpoints = {}
    for name, edge in network.schema.edges.items():
        sources, targets = network.get_pairs(Step(name))
        endpoints[name] = sources + offsets[edge.source], targets + offsets[edge.target]
    rows, columns = np.concatenate(list(endpoints.values()), axis=1)
    adjacency = coo_array((np.ones(len(rows), bool), (rows, columns)), (sum(sizes), sum(sizes)))
    component_count, component = connected_components(adjacency, directed=False)
    has_task_link = np.zeros(component_count, bool)
    has_task_link[component[endpoints[task_relation][0]]] = True

    link_counts, reachable_counts = Counter[str](), Counter[str]()
    for name, (sources, _) in endpoints.items():
        declared_name = network.schema.edges[name].graph or name
        link_counts[declared_name] += len(sources)
        reachable_counts[declared_name] += int(has_task_link[component[sources]].sum())
    return {name: reachable_counts[name] / total for name, total in link_counts.items() if total}
