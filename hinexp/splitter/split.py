"""One split of a network: its test links, and the validation links of a hyperparameter search."""

from dataclasses import dataclass, replace
from functools import cached_property, reduce
from operator import add

import numpy as np

from hinexp.graph.matrices import Array
from hinexp.graph.network import Network
from hinexp.settings.task import Task
from hinexp.splitter.links import TaskLinks
from hinexp.splitter.query_inputs import QueryInputs
from hinexp.splitter.rules.base import DrawnSplit, SplitRule
from hinexp.splitter.rules.predefined import PartitionMasks
from hinexp.splitter.training import Holdout, Training
from hinexp.support.errors import UserError
from hinexp.support.randomness import create_rng


@dataclass(frozen=True, eq=False)
class Split:
    """The test hold-out of one seed and fold, and the validation hold-out within its rest."""

    test: Holdout
    without_test: Training
    """The training and the validation links. Usually this is `test.training`."""
    seed: int

    @cached_property
    def validation(self) -> Holdout:
        return self.without_test.holdout(self.seed)


def make_split(
    network: Network,
    task: Task,
    rule: SplitRule,
    seed: int,
    fold: int = 0,
    partition_masks: PartitionMasks | None = None,
) -> Split:
    """Split the links of `task` in `network` by `rule`.

    Args:
        network: All data.
        task: Names the relation to split.
        rule: Draws the partitions, unless `partition_masks` holds them.
        seed: Seeds the draw.
        fold: The index of the test fold in a cross-validation.
        partition_masks: The partitions of a predefined split.

    Raises:
        UserError: If no training link or no test link remains.
    """
    links = TaskLinks.from_task(network, task)
    all_data = Training.from_network(links.network, task, rule)
    if isinstance(rule, DrawnSplit):
        masks = rule.draw(links, rule.get_partition_sizes(fold), create_rng(seed, "split"))
    else:
        assert partition_masks is not None
        all_data, masks = _discard_unassigned_links(all_data, partition_masks)
    test = all_data.hold_out_links(*masks)
    split = Split(test, test.training, seed)
    if rule.after_search != "train" and test.training.has_validation:
        training = replace(split.validation.training, catalogue=test.training.catalogue)
        optional_masks = [test.masked, split.validation.masked]
        if rule.after_search != "rank" and not task.allow_repeats:
            optional_masks.append(split.validation.links)
        pair_masks = [mask for mask in optional_masks if mask is not None]
        masked = reduce(add, pair_masks) if pair_masks else None
        query_inputs = _build_query_inputs(split) if rule.after_search == "history" else None
        test = replace(test, training=training, masked=masked, query_inputs=query_inputs)
        split = replace(split, test=test.drop_excluded_links())
    if not split.test.links.nnz or not split.test.training.links.nnz:
        empty_part = "training" if split.test.links.nnz else "test"
        raise UserError(
            f"split: no {empty_part} links are left of the "
            f"{network.count_links(task.relation):,} in {task.relation}. A query holds out "
            "round(split.test × its links): change split.test, min_links or per."
        )
    return split


def subsample_training_links(split: Split, fraction: float, rng: np.random.Generator) -> Split:
    """Return `split` with a random `fraction` of its training and validation links.

    The test links and their candidates stay. With equal states of `rng`, a smaller fraction is a
    subset of a larger one.
    """
    non_test = split.without_test
    links = TaskLinks.from_task(non_test.network, non_test.task)
    random_keys = rng.random(len(links))
    if links.reverse_indices is not None:
        random_keys = np.minimum(random_keys, random_keys[links.reverse_indices])
    subsample = non_test.discard_links(
        random_keys >= np.quantile(random_keys, fraction, method="higher")
    )
    subsampled = Split(split.test, subsample, split.seed)
    if not subsample.links.nnz or (
        subsample.has_validation and not subsampled.validation.links.nnz
    ):
        raise UserError(f"a train_share of {fraction} leaves too few of the {len(links):,} links.")
    training = subsample
    if split.test.training is not non_test:  # the final fit does not see the validation links
        training = replace(subsampled.validation.training, catalogue=non_test.catalogue)
    query_inputs = split.test.query_inputs and _build_query_inputs(subsampled)
    test = replace(
        split.test, training=training, masked=split.test.excluded, query_inputs=query_inputs
    )
    return replace(subsampled, test=test.drop_excluded_links())


def _build_query_inputs(split: Split) -> QueryInputs:
    """Return the training and validation events of `split`, the latter last among equal times."""
    return replace(split.without_test.query_inputs, latest_pairs=split.validation.links)


def _discard_unassigned_links(
    all_data: Training, partition_masks: PartitionMasks
) -> tuple[Training, list[Array]]:
    """Return `all_data` without the links of no partition, and the held-out masks."""
    is_assigned = np.any(list(partition_masks.values()), axis=0)
    if not is_assigned.all():
        all_data = all_data.discard_links(~is_assigned)
    return all_data, [
        partition_masks[part][is_assigned]
        for part in ("test", "validation")
        if part in partition_masks
    ]
