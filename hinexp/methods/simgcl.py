"""Simple graph contrastive learning."""

from pydantic import Field

from hinexp.methods.embedding.method import GraphEmbeddingMethod
from hinexp.methods.embedding.objective import ContrastiveLoss, EmbeddingObjective


class SimGcl(GraphEmbeddingMethod):
    """LightGCN with a contrastive loss between two noisy views, for more uniform embeddings.

        E = (Â W + … + Â^layers W) / layers, and the loss is BPR + contrast × InfoNCE(E₁, E₂)

    The views E₁ and E₂ are computed like E, with noise added in each layer. Yu et al., "Are Graph
    Augmentations Necessary? Simple Graph Contrastive Learning for Recommendation", SIGIR 2022.

    >>> from hinexp.trainer.toy import first_choice
    >>> first_choice(SimGcl(relations="all", epochs=20, patience=0), "Ann")
    'Solaris'
    """

    rate: float = Field(default=0.03, gt=0, le=1)
    """Adam's learning rate."""
    check_every: int = Field(default=3, ge=1)
    """Epochs between two validation checks of early stopping."""
    contrast: float = Field(default=0.1, ge=0, allow_inf_nan=False)
    """λ, the weight of the contrastive loss."""
    noise: float = Field(default=0.5, ge=0, allow_inf_nan=False)
    """ε, the L2 norm of the noise. A larger `rate` gives larger embeddings, which need more."""
    temperature: float = Field(default=0.2, ge=0.02, allow_inf_nan=False)
    """τ, by which the cosines are divided."""
    contrast_batch: int = Field(default=1024, ge=2)
    """The maximum number of links per batch whose nodes are contrasted. Time is quadratic in it."""

    ignores_weights = True

    def build_objective(self) -> EmbeddingObjective:
        contrast = ContrastiveLoss(self.contrast, self.noise, self.temperature, self.contrast_batch)
        return super().build_objective()._replace(contrast=contrast)
