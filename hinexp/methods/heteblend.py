"""HeteBlend, this project's own method. The docstring of the package `blend` maps its parts."""

from typing import ClassVar

from pydantic import Field

from hinexp.methods.base import Method, Scorer, State
from hinexp.methods.blend.hyperparameters import Hyperparameters
from hinexp.splitter.training import Training


class HeteBlend(Method):
    """A log-linear blend of many meta-path signals, followed by a neural reranker.

    The retrieval stage scores every target by Σ v·log(1 + x/0.1) + w·log(1 + x/3) over signals x,
    which it selects and weights on links held out from the training data. The reranking stage
    reorders each query's 200 best candidates with more features and a small MLP. It has no paper:
    docs/heteblend.md describes it.

    >>> from hinexp.trainer.toy import first_choice
    >>> first_choice(HeteBlend(), "Ann")
    'Solaris'
    """

    length: int = Field(default=4, ge=1, le=5)
    """The longest meta-path to try. From 4 on, small data also gets one walk of five steps."""
    rerank: bool = True
    """False gives the retrieval stage alone, which is faster and less accurate."""

    thread_safe = True
    uses_features: ClassVar[bool] = True

    def learn(self, training: Training, seed: int) -> State:
        from hinexp.methods.blend.learning import fit_heteblend  # numba is slow to import

        return fit_heteblend(training, seed, self.length, self.rerank, Hyperparameters())

    def scorer(self, state: State, training: Training) -> Scorer:
        from hinexp.methods.blend.scoring import BlendScorer

        return BlendScorer(state, training, Hyperparameters())
