"""The random split, and cross-validation."""

from dataclasses import replace

from pydantic import Field

from hinexp.splitter.partitioning import PartitionSizes
from hinexp.splitter.rules.base import DrawnSplit


class RandomSplit(DrawnSplit):
    """Holds out links at random. This is the default."""

    folds: int | None = Field(default=None, ge=2)
    """K-fold cross-validation: under each seed, each of this many parts is the test part once."""

    is_deterministic = False

    @property
    def fold_count(self) -> int:
        return self.folds or 1

    def get_partition_sizes(self, fold: int = 0) -> PartitionSizes:
        sizes = super().get_partition_sizes()
        if not self.folds:
            return sizes
        return replace(
            sizes, fractions=[1 / self.folds, *sizes.fractions[1:]], fold=(fold, self.folds)
        )

    def get_inner_rule(self, depth: int, share: float | None) -> DrawnSplit:
        return super().get_inner_rule(depth, share).model_copy(update={"folds": None})
