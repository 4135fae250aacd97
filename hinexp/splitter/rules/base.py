"""The contract of a split rule, and how a config's `split` finds its class."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from hinexp.graph.matrices import Array
from hinexp.graph.network import Network
from hinexp.graph.schema import MetaPath, Schema, Step
from hinexp.settings.base import Names, Settings, accept_scalar_or_list, prefix_config_errors
from hinexp.settings.task import MetaPathSpec
from hinexp.splitter.links import TaskLinks
from hinexp.splitter.partitioning import PartitionSizes, assign_partitions
from hinexp.splitter.rules import RULES
from hinexp.splitter.temporal_filter import Cutoffs
from hinexp.support.errors import UserError


class SplitRule(Settings):
    """Which of the task's links are held out. Every rule takes these keys."""

    by: str = "random"
    """The name of the rule."""
    per: Literal["query", "global"] = "query"
    """Hold out a fraction of each query's links, or of all links."""
    min_links: int = Field(default=1, ge=1)
    """Queries with fewer links keep them all for training."""
    after_search: Literal["train", "mask", "rank", "history"] = "train"
    """How the final fit treats the validation part. It is trained on; or it is left out, and its
    links are no candidates (`mask`), are candidates that count as misses (`rank`), or are input to
    their own query's scores at test time (`history`, the next-item protocol)."""
    implied: Annotated[list[MetaPathSpec], accept_scalar_or_list(MetaPathSpec)] = []
    """Meta-paths that leak a link. With a held-out link, the first step of each such path
    from its query to its target is removed too."""
    known_before: Names = []
    """Relations that are really known before the task's links are. Their rows stay when a pair is
    held out, and the run goes on however well they predict the test links."""

    @property
    def fold_count(self) -> int:
        """How many splits each seed gives."""
        return 1

    @property
    def has_global_cutoff(self) -> bool:
        """Whether every training link comes before every held-out link."""
        return False

    @property
    def has_validation(self) -> bool:
        """Whether the split itself has a validation part."""
        raise NotImplementedError

    def get_inner_rule(self, depth: int, fraction: float | None) -> "DrawnSplit":
        """Return the rule of a hold-out within data that has been split `depth` times.

        It holds out `fraction` of the links, or by default as many as the validation part has.
        """
        raise NotImplementedError

    def has_cutoff(self, links: TaskLinks) -> bool:
        """Return whether `remove_more` drops timed rows after a cutoff in the times of `links`."""
        return False

    def compute_cutoffs(self, links: TaskLinks, is_held_out: Array) -> Cutoffs | None:
        """Return where the period of the `links` in `is_held_out` starts, if they are a period."""
        return None

    def remove_more(self, rest: Network, links: TaskLinks, held: Array) -> Network:
        """Return `rest` without anything else that leaks the `links` that the mask `held` marks."""
        return rest

    def ranked_targets(self, links: TaskLinks, held: Array) -> Array:
        """Mark the targets that may be candidates when the `links` in `held` are held out."""
        return np.ones(links.shape[1], bool)

    def notes(self, links: TaskLinks) -> list[str]:
        """Return the sentences that a table of this split of `links` must state."""
        return []

    def parse_implied_paths(self, schema: Schema, task: Step) -> list[MetaPath]:
        """Parse `implied` against `schema`, as paths between the node types of `task`."""
        return [schema.parse_meta_path(path, *schema.get_node_types(task)) for path in self.implied]

    def validate_against(self, schema: Schema, task: Step) -> None:
        """Reject relation names and meta-paths that `schema` lacks, or that do not fit `task`."""
        with prefix_config_errors("implied"):
            if any(
                path[0].relation == task.relation for path in self.parse_implied_paths(schema, task)
            ):
                raise UserError("the first step must be another relation than the task's.")
        with prefix_config_errors("known_before"):
            schema.drop_relations(self.known_before)

    @model_validator(mode="after")
    def _validate_after_search(self) -> Self:
        if self.after_search != "train" and not self.has_validation:
            raise UserError("after_search needs a validation part.")
        return self


class DrawnSplit(SplitRule):
    """A rule that draws its parts. A new rule usually needs no more than `priority`."""

    test: float = 0.2
    """The fraction of test links."""
    validation: float | None = None
    """The fraction of validation links. Without it, they are drawn from the training links when a
    method needs them. Under `after_search: history` it defaults to the size of the test part."""
    leave_out: int | None = Field(default=None, ge=1)
    """Leave-k-out: hold out this many links of each query, but never its only link."""

    is_deterministic: ClassVar[bool] = True
    """Whether a second draw takes the same links again. Further hold-outs then come from what the
    one before has left."""

    @property
    def has_validation(self) -> bool:
        return bool(self.validation) or self.after_search == "history"

    @property
    def samples_per_query(self) -> bool:
        """Whether each query holds out some of its own links, so that `leave_out` applies."""
        return self.per == "query" and self.fold_count == 1

    def priority(self, links: TaskLinks) -> Array | None:
        """Return a number for each of `links`. The highest are held out first; ties are random."""
        return None

    def get_partition_sizes(self, fold: int = 0) -> PartitionSizes:
        """Return the sizes of the test part of `fold`, and of the validation part if any."""
        fractions = (
            [self.test, self.validation or self.test] if self.has_validation else [self.test]
        )
        return PartitionSizes(fractions, self.leave_out)

    def draw(
        self, links: TaskLinks, portions: PartitionSizes, rng: np.random.Generator
    ) -> list[Array]:
        """Return a boolean mask over `links` for each partition of `portions`, drawn from `rng`."""
        is_eligible = self.find_eligible_links(links)
        if links.reverse_indices is not None:  # a pair is drawn once, at one of its ends
            random_keys = rng.random(len(links)) + is_eligible
            is_eligible &= random_keys > random_keys[links.reverse_indices]
        group_ids = links.queries[is_eligible]
        if self.per == "global":
            group_ids = np.zeros_like(group_ids)
        priority = self.priority(links)
        masks = []
        for is_assigned in assign_partitions(
            group_ids, None if priority is None else priority[is_eligible], portions, rng
        ):
            mask = np.zeros(len(links), bool)
            mask[is_eligible] = is_assigned
            masks.append(links.include_reverse_links(mask))
        return masks

    def find_eligible_links(self, links: TaskLinks) -> Array:
        """Mark the `links` that may be held out."""
        return np.asarray(np.bincount(links.queries)[links.queries] >= self.min_links)

    def get_inner_rule(self, depth: int, fraction: float | None) -> "DrawnSplit":
        default_fraction = self.get_partition_sizes().fractions[-1]
        # The queries that the split took links from have fewer now, and should still contribute.
        min_links = int(self.min_links * (1 - default_fraction) ** depth)
        updates = {"test": fraction or default_fraction, "min_links": min_links}
        return self.model_copy(update=updates | {"validation": None, "after_search": "train"})

    @model_validator(mode="after")
    def _validate_fractions(self) -> Self:
        fractions = self.get_partition_sizes().fractions
        if fractions[0] <= 0 or min(fractions) < 0 or sum(fractions) >= 1:
            total = " + ".join(f"{fraction:g}" for fraction in fractions)
            raise UserError(
                f"the fractions {total} leave no training or no test links. test must be above 0, "
                "and test plus validation below 1."
            )
        if self.leave_out and not self.samples_per_query:
            raise UserError("leave_out counts each query's links: it needs per: query alone.")
        return self


def parse_split(keys: Mapping[str, Any]) -> SplitRule:
    """Build the rule that `keys`, the mapping under a config's `split`, declares."""
    name = str(keys.get("by", "random"))
    if name == "random" and "cold" in keys:  # cold nodes are drawn at random, too
        name = "cold"
    rule = RULES[RULES.validate_name(name)]
    for key in keys.keys() - set(rule.get_key_names()):
        other_rules = [other for other in RULES if key in RULES[other].get_key_names()]
        if other_rules:
            raise UserError(f"{key} does not go with by: {name}, but with by: {other_rules[0]}.")
    return rule.model_validate({**keys, "by": name})
