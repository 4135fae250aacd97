"""Generation of hold-outs: which links to hold out, and the network that remains."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from hinexp.graph.matrices import Array, remove_entries
from hinexp.graph.network import Network
from hinexp.settings.task import Task
from hinexp.splitter.leaks import LeakRemoval, get_parallel_steps, remove_held_out
from hinexp.splitter.links import TaskLinks
from hinexp.splitter.rules.base import SplitRule
from hinexp.support.randomness import create_rng


@dataclass(frozen=True, eq=False)
class LinkSplitter:
    """A network with the rule that splits its task links. Every mask has one entry for each."""

    network: Network
    task: Task
    rule: SplitRule
    is_rankable: Array
    """A boolean for each target: whether the task ranks it, before the rule narrows that."""
    validation_ids: Array | None = None
    """The `TaskLinks.ids` of the validation part, in ascending order."""
    depth: int = 0
    """How many nested hold-outs led to this network."""

    @property
    def links(self) -> TaskLinks:
        # Not cached: its arrays take as much memory as the relation.
        return TaskLinks.from_task(self.network, self.task)

    @cached_property
    def impossible_pairs(self) -> csr_array | None:
        """The pairs, queries × targets, that cannot be held out, as a parallel relation has them.

        Held-out pairs have left those relations, so a remaining pair is a certain negative. If it
        were a candidate, a method would gain from ranking it last.
        """
        links = self.links
        steps = get_parallel_steps(self.network, links.step, self.rule, self.rule.has_cutoff(links))
        if not self.depth or not steps:
            return None
        pairs = csr_array(links.shape, dtype=bool)
        for step in steps:
            pairs = pairs + self.network.matrix(step).astype(bool)
            dropped = self.network.relations[step.relation].dropped
            if dropped is not None and step.relation != self.task.relation:
                pairs = pairs + (dropped.T if step.reverse else dropped)
        return remove_entries(pairs, self.network.matrix(links.step))

    def sample_holdout_mask(self, seed: int, draw_index: int, fraction: float | None) -> Array:
        """Draw the links of an inner hold-out: `fraction` of them, or the rule's own fraction."""
        rule = self.rule.get_inner_rule(self.depth, fraction)
        portions = replace(rule.get_partition_sizes(), round_stochastically=fraction is not None)
        rng = create_rng(seed, "hold-out", self.depth, draw_index)
        (is_held_out,) = rule.draw(self.links, portions, rng)
        return is_held_out

    def hold_out(
        self, is_held_out: Array, is_validation: Array | None
    ) -> tuple["LinkSplitter", LeakRemoval]:
        """Return the splitter of the remaining links, and what was removed with `is_held_out`.

        The links that `is_validation` marks become the validation part of the remainder.
        """
        links = self.links
        removal = remove_held_out(links, is_held_out, self.rule, self.rule.has_cutoff(links))
        validation_ids = None
        if is_validation is not None and np.any(is_validation):
            validation_ids = links.ids[is_validation]
        network = self.rule.remove_more(removal.network, links, is_held_out)
        remainder = replace(
            self, network=network, validation_ids=validation_ids, depth=self.depth + 1
        )
        return remainder, removal

    def discard_links(self, is_discarded: Array) -> "LinkSplitter":
        """Return the splitter of a network that never had the links that `is_discarded` marks."""
        removal = remove_held_out(self.links, is_discarded, self.rule, has_cutoff=False)
        return replace(self, network=removal.network)
