"""Matrix factorisation by Bayesian personalised ranking."""

from pydantic import Field

from hinexp.methods.embedding.method import EmbeddingMethod
from hinexp.methods.embedding.objective import EmbeddingObjective


class Bpr(EmbeddingMethod):
    """Matrix factorisation that ranks each link above a negative sample.

        minimise the mean of −log σ(e_u · e_i − e_u · e_j) + l2 (‖e_u‖² + ‖e_i‖² + ‖e_j‖²) / 2

    The mean is over links (u, i), each with a negative sample j, and the score is e_u · e_i.
    Rendle et al., "BPR: Bayesian Personalized Ranking from Implicit Feedback", UAI 2009.

    >>> from hinexp.trainer.toy import first_choice
    >>> first_choice(Bpr(factors=2, l2=0.1, rate=0.1, epochs=50, patience=0), "Ann")
    'Solaris'
    """

    l2: float = Field(default=0.01, ge=0, allow_inf_nan=False)
    """L2 regularization weight on the embeddings of a batch."""

    ignores_weights = True

    def build_objective(self) -> EmbeddingObjective:
        return EmbeddingObjective(layers=0, l2=self.l2)
