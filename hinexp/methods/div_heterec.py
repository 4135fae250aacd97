"""Div-HeteRec (Nandanwar et al., 2018)."""

from typing import Literal

from pydantic import Field

from hinexp.methods.base import Scorer, State
from hinexp.methods.learn_heterec import LearnHeteRec
from hinexp.methods.shared.multivariate import MultivariateWalk
from hinexp.splitter.training import Training


class DivHeteRec(LearnHeteRec):
    """Learn-HeteRec with a vertex-reinforced walk.

        P_r[i, j] ∝ P⁰_r[i, j] · x_j^ρ

    A step is biased towards nodes with a high visit probability. Nandanwar, Moroney and Murty,
    "Fusing Diversity in Recommendations in Heterogeneous Information Networks", WSDM 2018, eq. 9.

    >>> from hinexp.trainer.toy import first_choice
    >>> first_choice(DivHeteRec(rho=0.5), "Ann")
    'Solaris'
    """

    rho: float = Field(default=0.5, ge=0, le=0.75)
    """ρ, the reinforcement exponent. Above 0.75 the gradient does not converge."""
    visits: Literal["current", "summed"] = "current"
    """Score with the current visits, or with their cumulative sum, which converges very slowly."""

    def learn(self, training: Training, seed: int) -> State:
        """Learn the reinforced walk's weights on a hold-out of `training`, drawn with `seed`."""
        return self.learn_weights(training, seed, self.rho)

    def scorer(self, state: State, training: Training) -> Scorer:
        """Return the scorer of the reinforced walk on `training` with the weights in `state`."""
        model = MultivariateWalk(training, self.other_types)
        return model.build_scorer(state, self, self.rho, summed=self.visits == "summed")
