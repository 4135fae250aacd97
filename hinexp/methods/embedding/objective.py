"""The training objective, which is the only difference between BPR, LightGCN and SimGCL."""

from typing import NamedTuple


class ContrastiveLoss(NamedTuple):
    """The hyperparameters of SimGCL's contrastive loss."""

    weight: float
    noise: float
    temperature: float
    max_link_count: int


class EmbeddingObjective(NamedTuple):
    layers: int
    l2: float
    side_weight: float = 0
    """The weight of a side relation's link."""
    contrast: ContrastiveLoss | None = None

    @property
    def counts_layer_zero(self) -> bool:
        """SimGCL excludes layer zero from the mean over the layers."""
        return self.contrast is None

    @property
    def layer_weight(self) -> float:
        return 1 / (self.layers + int(self.counts_layer_zero))
