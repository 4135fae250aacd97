"""Uni-HeteRec (Nandanwar et al., 2018)."""

from hinexp.methods.base import Scorer, State
from hinexp.methods.shared.multivariate import MultivariateWalk
from hinexp.methods.shared.walk_hyperparameters import HeteRec
from hinexp.splitter.training import Training


class UniHeteRec(HeteRec):
    """The multivariate walk of Nandanwar et al., with equal weights.

        x_b = Σ α_r P_rᵀ x_a + β_b q_b, over the relations r from a type a into the type b

    P_r is the relation's row-normalised matrix, and q is the query's indicator vector. The weights
    into each type, including β, sum to 1. Nandanwar, Moroney and Murty, "Fusing Diversity in
    Recommendations in Heterogeneous Information Networks", WSDM 2018, eq. 10.

    >>> from hinexp.trainer.toy import recommend_books
    >>> recommend_books(UniHeteRec(), "Ann")
    {'Solaris': 0.022, 'Emma': 0.003, 'Ulysses': 0.001}
    """

    def scorer(self, state: State, training: Training) -> Scorer:
        """Return the scorer of the walk on `training` with uniform weights. `state` is empty."""
        model = MultivariateWalk(training, self.other_types)
        return model.build_scorer(model.build_state(model.get_uniform_parameters()), self)
