"""The cold-start split."""

from typing import Literal

import numpy as np

from hinexp.graph.matrices import Array
from hinexp.splitter.links import TaskLinks
from hinexp.splitter.partitioning import PartitionSizes, assign_partitions
from hinexp.splitter.rules.random import RandomSplit


class ColdSplit(RandomSplit):
    """Cold start: holds out a fraction of the nodes with all their links. `cold` selects it."""

    cold: Literal["queries", "targets"]
    """Which nodes. Cold-start targets are ranked among themselves, since having no training link
    would otherwise distinguish them from the rest."""

    @property
    def samples_per_query(self) -> bool:
        return False

    def draw(
        self, links: TaskLinks, portions: PartitionSizes, rng: np.random.Generator
    ) -> list[Array]:
        is_eligible = self.find_eligible_links(links)
        endpoints = links.queries if self.cold == "queries" else links.targets
        nodes, node_indices = np.unique(endpoints[is_eligible], return_inverse=True)
        masks, is_unassigned = [], np.ones(len(links), bool)
        for is_assigned in assign_partitions(np.zeros(len(nodes), int), None, portions, rng):
            mask = np.zeros(len(links), bool)
            mask[is_eligible] = is_assigned[node_indices]
            masks.append(links.include_reverse_links(mask) & is_unassigned)
            is_unassigned &= ~masks[-1]
        return masks

    def ranked_targets(self, links: TaskLinks, held: Array) -> Array:
        if self.cold == "queries":
            return super().ranked_targets(links, held)
        target_count = links.shape[1]
        is_held_out = np.bincount(links.targets[held], minlength=target_count) > 0
        is_warm = (
            np.bincount(
                links.targets[~held & self.find_eligible_links(links)], minlength=target_count
            )
            > 0
        )
        return np.asarray(is_held_out & ~is_warm)
