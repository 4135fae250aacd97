"""Learn-HeteRec (Nandanwar et al., 2018)."""

from functools import partial

from hinexp.graph.matrices import Array
from hinexp.methods.base import Scorer, State
from hinexp.methods.shared.descent import (
    PairwiseObjective,
    compute_sigmoid,
    run_gradient_descent,
    sum_over_pairs,
)
from hinexp.methods.shared.multivariate import MultivariateWalk
from hinexp.methods.shared.walk_hyperparameters import GradientTrainedWalk, HeteRec
from hinexp.splitter.training import Training
from hinexp.support.errors import UserError


class LearnHeteRec(GradientTrainedWalk, HeteRec):
    """The multivariate walk, with weights learned on held-out links.

    The walk is that of `uni_heterec`. Its weights minimise Σ log(1 + exp(−λ(x_i − x_j))) over
    held-out positives i and all other candidates j.

    Nandanwar, Moroney and Murty, "Fusing Diversity in Recommendations in Heterogeneous Information
    Networks", WSDM 2018, algorithm 1.

    >>> from hinexp.trainer.toy import first_choice
    >>> first_choice(LearnHeteRec(), "Ann")
    'Solaris'
    """

    graded: bool = False
    """Graded relevance: also train on pairs of positives with different values, such as ratings."""

    def learn(self, training: Training, seed: int) -> State:
        """Learn the weights on a hold-out of `training`, drawn with `seed`."""
        return self.learn_weights(training, seed, rho=0)

    def learn_weights(self, training: Training, seed: int, rho: float) -> State:
        """Learn the weights as in `learn`, for a walk with the reinforcement exponent `rho`."""
        holdout = training.holdout(seed)
        if self.graded and holdout.relevance_grades is None:
            raise UserError(
                "graded: true needs link values, but the task's relation has none. "
                "Add `value` to its columns, or set graded: false."
            )
        model = MultivariateWalk(holdout.training, self.other_types)
        loss = partial(differentiate_cross_entropy, graded=self.graded)
        return run_gradient_descent(PairwiseObjective(model, holdout, loss), self, rho, seed)

    def scorer(self, state: State, training: Training) -> Scorer:
        """Return the scorer of the walk on `training` with the weights in `state`."""
        return MultivariateWalk(training, self.other_types).build_scorer(state, self)


def differentiate_cross_entropy(
    positives: Array, negatives: Array, grades: Array | None, graded: bool = False
) -> tuple[Array, Array]:
    """Differentiate Σ log(1 + exp(x_j − x_i)) over the pairs in which i should rank above j.

    Args:
        positives: The scaled scores of the positives.
        negatives: The scaled scores of the negatives.
        grades: The relevance grade of each positive, or None.
        graded: Whether to include pairs of positives with different grades.

    Returns:
        The derivatives with respect to `positives` and `negatives`, with their shapes.
    """
    positive_sums, negative_sums = sum_over_pairs(positives, negatives, lambda sigmoid: 1 - sigmoid)
    if graded and grades is not None:
        has_higher_grade = grades[:, None] > grades
        inversion_probabilities = compute_sigmoid(positives - positives[:, None]) * has_higher_grade
        positive_sums += inversion_probabilities.sum(axis=1) - inversion_probabilities.sum(axis=0)
    return -positive_sums, negative_sums
