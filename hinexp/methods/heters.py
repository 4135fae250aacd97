"""HeteRS (Pham et al., 2016), reconstructed from the two papers that compare with it."""

from hinexp.graph.matrices import Array
from hinexp.methods.base import Scorer, State
from hinexp.methods.shared.descent import PairwiseObjective, run_gradient_descent, sum_over_pairs
from hinexp.methods.shared.multivariate import MultivariateWalk
from hinexp.methods.shared.walk_hyperparameters import GradientTrainedWalk
from hinexp.splitter.training import Training


class HeteRs(GradientTrainedWalk):
    """The multivariate walk with one restart, fitted to a smooth AUC (a reconstruction).

    The walk is that of `uni_heterec`, with a β for the query's type only. Its weights maximise the
    mean of σ(λ(x_i − x_j)) over held-out positives i and all other candidates j.

    Pham, Li, Cong and Zhang, "A General Recommendation Model for Heterogeneous Networks", IEEE TKDE
    2016, as Jiang et al. and Nandanwar et al. (2018) describe it.

    >>> from hinexp.trainer.toy import first_choice
    >>> first_choice(HeteRs(), "Ann")
    'Solaris'
    """

    def learn(self, training: Training, seed: int) -> State:
        """Learn the weights on a hold-out of `training`, drawn with `seed`."""
        holdout = training.holdout(seed)
        model = MultivariateWalk(holdout.training, "no_restart")
        return run_gradient_descent(
            PairwiseObjective(model, holdout, differentiate_smooth_auc), self, rho=0, seed=seed
        )

    def scorer(self, state: State, training: Training) -> Scorer:
        """Return the scorer of the walk on `training` with the weights in `state`."""
        return MultivariateWalk(training, "no_restart").build_scorer(state, self)


def differentiate_smooth_auc(
    positives: Array, negatives: Array, grades: Array | None
) -> tuple[Array, Array]:
    """Differentiate minus the mean of σ(x_i − x_j) over positives i and negatives j.

    Args:
        positives: The scaled scores x_i.
        negatives: The scaled scores x_j.
        grades: Unused.

    Returns:
        The derivatives with respect to `positives` and `negatives`, with their shapes.
    """
    positive_sums, negative_sums = sum_over_pairs(
        positives, negatives, lambda sigmoid: sigmoid * (1 - sigmoid)
    )
    pair_count = max(len(positives) * len(negatives), 1)
    return -positive_sums / pair_count, negative_sums / pair_count
