"""A network with its protocol, from which each split of an experiment is made when needed."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from hinexp.graph.matrices import Array, compute_digest
from hinexp.graph.network import Network
from hinexp.settings.candidates import Candidates
from hinexp.settings.task import Task
from hinexp.splitter.links import TaskLinks
from hinexp.splitter.negatives import add_listed_negatives, add_sampled_negatives
from hinexp.splitter.placebo import shuffle_targets
from hinexp.splitter.rules.base import SplitRule
from hinexp.splitter.rules.predefined import PartitionMasks
from hinexp.splitter.split import Split, make_split, subsample_training_links
from hinexp.splitter.training import Holdout, Training
from hinexp.support.randomness import create_rng

Stage = Literal["validation", "test", "validation of all links", "all links"]
"""What a fit is for. A run has the first two stages, and a model for use has the other two."""


class SplitId(NamedTuple):
    """Identifies one split of an experiment."""

    seed: int
    fold: int = 0
    train_share: float = 1.0

    @property
    def full_split(self) -> "SplitId":
        """The same split with all its training links."""
        return SplitId(self.seed, self.fold)

    def format_file_name(self, file_name: str) -> Path:
        """Return `file_name` with this split's values for `{seed}` and `{fold}`."""
        return Path(file_name.replace("{seed}", str(self.seed)).replace("{fold}", str(self.fold)))


@dataclass(frozen=True, eq=False)
class SplitSource:
    """Creates splits on demand. Each worker gets it once, so a job only names its split."""

    network: Network
    task: Task
    rule: SplitRule
    sample_queries: int | None = None
    partition_masks: Mapping[SplitId, PartitionMasks] = field(default_factory=dict)
    placebo: bool = False
    candidates: Candidates | None = None
    listed_candidates: Mapping[SplitId, csr_array] = field(default_factory=dict)
    """The candidates that the user supplies for each split, queries × targets."""
    _splits: dict[SplitId, Split] = field(default_factory=dict, init=False)
    """Only the latest is kept in memory, full and subsampled, as jobs come split after split."""
    _sampled_holdouts: dict[tuple[SplitId, Stage], Holdout] = field(
        default_factory=dict, init=False
    )
    """The hold-outs of those splits, with their sampled or supplied candidates."""
    _full_data_holdouts: dict[int, Holdout] = field(default_factory=dict, init=False)
    """By seed."""

    def get_split(self, split_id: SplitId) -> Split:
        """Return the split `split_id`. Its hold-outs rank all targets, whatever `candidates` is."""
        cached = self._splits.get(split_id)
        if cached is not None:
            return cached
        self._sampled_holdouts.clear()
        if split_id.train_share == 1:
            self._splits.clear()
            cached = self._create_split(split_id)
        else:
            full_split = self.get_split(split_id.full_split)
            self._splits.clear()
            self._splits[split_id.full_split] = full_split
            rng = create_rng(split_id.seed, "train share", split_id.fold)
            cached = subsample_training_links(full_split, split_id.train_share, rng)
        self._splits[split_id] = cached
        return cached

    def _create_split(self, split_id: SplitId) -> Split:
        network, partition_masks = self.network, self.partition_masks.get(split_id)
        if self.placebo:
            rng = create_rng(split_id.seed, "placebo")
            network, original_indices = shuffle_targets(
                TaskLinks.from_task(network, self.task), rng
            )
            partition_masks = partition_masks and {
                part: mask[original_indices] for part, mask in partition_masks.items()
            }
        return make_split(
            network, self.task, self.rule, split_id.seed, split_id.fold, partition_masks
        )

    def get_holdout(self, split_id: SplitId, stage: Stage) -> Holdout:
        """Return the hold-out of `stage` on `split_id`, with the protocol's candidates."""
        if stage not in ("test", "validation"):
            seed, cached = split_id.seed, self._full_data_holdouts
            if seed not in cached:
                cached[seed] = self.get_training(split_id, "all links").holdout(seed)
            return cached[seed]
        split = self.get_split(split_id)
        holdout = split.test if stage == "test" else split.validation
        if self.candidates is None:
            return holdout
        sampled = self._sampled_holdouts.get((split_id, stage))
        if sampled is None:
            sampled = self._restrict_candidates(holdout, self.candidates, split_id, stage)
            self._sampled_holdouts[split_id, stage] = sampled
        return sampled

    def _restrict_candidates(
        self, holdout: Holdout, candidates: Candidates, split_id: SplitId, stage: Stage
    ) -> Holdout:
        if stage == "test" and split_id.train_share < 1:
            return replace(
                holdout, negatives=self.get_holdout(split_id.full_split, stage).negatives
            )
        if candidates.negatives:
            rng = create_rng(split_id.seed, "negatives", split_id.fold, stage)
            return add_sampled_negatives(holdout, candidates, rng)
        # A supplied list is made for the test links, so a search must not be evaluated on it.
        return (
            add_listed_negatives(holdout, self.listed_candidates[split_id])
            if stage == "test"
            else holdout
        )

    def get_training(self, split_id: SplitId, stage: Stage) -> Training:
        """Return the training data of a fit of `stage` on `split_id`."""
        if stage == "all links":
            return Training.from_network(self.network, self.task, self.rule)
        return self.get_holdout(split_id, stage).training

    def get_queries(self, split_id: SplitId, stage: Stage) -> Array:
        """Return the sorted indices of the queries that `stage` evaluates on `split_id`."""
        queries = self.get_holdout(split_id, stage).queries
        if not self.sample_queries or self.sample_queries >= len(queries):
            return queries
        rng = create_rng(split_id.seed, "sample of queries")
        return np.sort(rng.choice(queries, self.sample_queries, replace=False))

    @cached_property
    def fingerprint(self) -> str:
        """A hash of all that a method can see. A plug-in may read the display names too."""
        names = [json.dumps(nodes.names) for nodes in self.network.nodes.values()]
        protocol = [self.task.to_config(), self.rule.to_config()]
        protocol.append({"sample": self.sample_queries, "placebo": self.placebo})
        if self.candidates:
            protocol.append(self.candidates.to_config())
        masks = [mask for parts in self.partition_masks.values() for mask in parts.values()]
        candidate_lists = self.listed_candidates.values()
        return compute_digest(
            self.network.fingerprint, *names, json.dumps(protocol), *masks, *candidate_lists
        )
