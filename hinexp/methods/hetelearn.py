"""HeteLearn (Jiang et al., 2018)."""

from collections.abc import Collection
from typing import Literal

import numpy as np
from pydantic import Field

from hinexp.graph.matrices import Array, get_row_indices
from hinexp.methods.base import Method, Scorer, State
from hinexp.methods.shared.descent import compute_sigmoid
from hinexp.methods.shared.limits import MAX_DEPTH
from hinexp.methods.shared.node_indexing import (
    MIN_WEIGHT,
    NodeIndexing,
    build_typed_hops,
    compute_relation_fractions,
)
from hinexp.methods.shared.sampling import sample_negatives
from hinexp.methods.shared.walk_scorers import WalkScorer
from hinexp.splitter.training import Training
from hinexp.support.resources import require_memory
from hinexp.walks.arrays import SparseBlock
from hinexp.walks.graph import split_into_lane_blocks
from hinexp.walks.solver import sum_walk_steps

_FIRST_WINDOW_SIZE = 512
"""Samples before the first convergence test. Each later window is half of all previous samples."""
_MAX_CONVERGED_CHANGE = 0.1
"""The maximum L1 change of the weights in a converged window, regardless of gradient noise."""
_BYTES_PER_SAMPLE = 80
"""An estimate of the peak memory of sampling: about ten int64 arrays."""


class HeteLearn(Method):
    """The k-step walk of Jiang et al., with weights learned by BPR.

        r ← α Σ p_τ P_τᵀ r + (1 − α) t, taken k times from r = t

    P_τ is the row-normalised matrix of relation τ in one direction, and t is the query's indicator
    vector. The weights p maximise Σ ln σ(r_i − r_j) over positives i and negative samples j.

    Jiang, Liu, Fu, Wu and Zhang, "Recommendation in Heterogeneous Information Networks Based on
    Generalized Random Walk Model and Bayesian Personalized Ranking", WSDM 2018.

    >>> from hinexp.trainer.toy import first_choice
    >>> first_choice(HeteLearn(), "Ann")
    'Solaris'
    """

    steps: int = Field(default=3, ge=1, le=MAX_DEPTH)
    """k, the length of the walk."""
    alpha: float = Field(default=0.8, gt=0, le=1)
    """Damping factor, or 1 − the restart probability."""
    draws: int = Field(default=200_000, ge=0)
    """Maximum number of samples, each one step of gradient ascent. 0 gives uniform weights."""
    tolerance: float = Field(default=0.02, ge=0)
    """Convergence tolerance: the net weight change as a fraction of the summed update norms."""
    rate: float = Field(default=0.5, gt=0)
    """Initial learning rate η. It is halved whenever a weight would become negative."""
    positives: Literal["training", "held_out"] = "training"
    """The source of positives: the graph's training links, as in the paper, or held-out links."""
    scale: float = Field(default=1, gt=0)
    """The slope of the sigmoid."""

    thread_safe = True

    @property
    def step_coefficients(self) -> Array:
        """The weights of walk lengths 0 to k (eq. 5)."""
        lengths = np.arange(self.steps + 1)
        return np.asarray(self.alpha**lengths * np.where(lengths < self.steps, 1 - self.alpha, 1))

    def learn(self, training: Training, seed: int) -> State:
        """Learn the relation weights on `training`, with samples drawn from `seed`."""
        fractions, notes, sample_count = compute_relation_fractions(training.network), [], 0
        weights = fractions / fractions.sum()
        if self.draws:
            ascent = GradientAscent(self, training, seed, fractions)
            if not ascent.run():
                notes.append(f"HeteLearn had not converged after {self.draws:,} draws.")
            weights, sample_count = ascent.weights, ascent.sample_count
        steps = map(str, training.network.schema.steps())
        weights_by_step = dict(zip(steps, weights.tolist(), strict=True))
        return {"weights": weights_by_step, "draws": sample_count, "notes": notes}

    def scorer(self, state: State, training: Training) -> Scorer:
        """Return the scorer of the walk on `training` with the weights in `state`."""
        # Summing in float64 and ranking in float32 preserves exact ties.
        indexing = NodeIndexing(training, build_typed_hops(training.network), np.float64)
        weights = np.array([state["weights"][str(step)] for step in indexing.get_first_steps()])
        return FixedLengthScorer(indexing, weights, self.step_coefficients)


class GradientAscent:
    """Algorithm 1. All gradients of a block of samples are evaluated at the same weights."""

    def __init__(self, method: HeteLearn, training: Training, seed: int, fractions: Array) -> None:
        from hinexp.walks.ascent import MarginGradients

        self._method, self._training = method, training
        self._rng = np.random.default_rng(seed)
        graph_data, self._positives = training, training.links
        if method.positives == "held_out":
            holdout = training.holdout(seed)
            graph_data, self._positives = holdout.training, holdout.links
        self._indexing = NodeIndexing(graph_data, build_typed_hops(graph_data.network))
        require_memory(
            method.steps * self._indexing.graph.get_block_bytes(),
            f"learning a walk of steps={method.steps}",
        )
        self._margin_gradients = MarginGradients(self._indexing.graph, method.step_coefficients)
        self._min_weights = MIN_WEIGHT * fractions
        start = np.maximum(self._rng.random(len(fractions)), MIN_WEIGHT) * fractions
        self.weights, self.learning_rate, self.sample_count = (
            start / start.sum(),
            float(method.rate),
            0,
        )

    def run(self) -> bool:
        """Update `weights`, and return whether they converged within `draws` samples.

        Updates are tiny on a large network, so their size does not indicate convergence. The test
        is whether they cancel each other.
        """
        max_samples, windows = self._method.draws, list[int]()
        while sum(windows) < max_samples:
            windows.append(
                min(max(sum(windows) // 2, _FIRST_WINDOW_SIZE), max_samples - sum(windows))
            )
        for window in self._training.progress(windows):
            previous_weights, previous_rate = self.weights.copy(), self.learning_rate
            total_update_norm = self._apply_updates(self._draw_samples(window))
            self.sample_count += window
            net_change = np.abs(self.weights - previous_weights).sum()
            threshold = (
                min(self._method.tolerance * total_update_norm, _MAX_CONVERGED_CHANGE) + 1e-9
            )
            # Larger updates before a halving of the learning rate would mask a drift after it.
            if net_change <= threshold and self.learning_rate == previous_rate:
                return True
        return False

    def _draw_samples(self, count: int) -> Array:
        """Sample graph rows of (query, positive, negative), skipping queries without negatives."""
        require_memory(
            _BYTES_PER_SAMPLE * count, f"a window of {count:,} of draws={self._method.draws:,}"
        )
        indexing, positives = self._indexing, self._positives
        link_indices = self._rng.integers(positives.nnz, size=count)
        queries, positive_targets = (
            get_row_indices(positives)[link_indices],
            positives.indices[link_indices],
        )
        negative_targets = sample_negatives(self._training.links, queries, self._rng)
        rows = (
            indexing.query_rows[queries],
            indexing.target_rows[positive_targets],
            indexing.target_rows[negative_targets],
        )
        return np.asarray(np.column_stack(rows)[negative_targets >= 0])

    def _apply_updates(self, samples: Array) -> float:
        """Apply one update for each of `samples`, and return the sum of their L1 norms."""
        from hinexp.walks.ascent import apply_gradient_ascent

        scale, total_update_norm = self._method.scale, 0.0
        for block in split_into_lane_blocks(len(samples)):
            margins, gradients = self._margin_gradients(self.weights, samples[block])
            gradients *= scale * compute_sigmoid(-scale * margins)[:, None]
            self.learning_rate, update_norm = apply_gradient_ascent(
                self.weights, gradients, self.learning_rate, self._min_weights
            )
            total_update_norm += update_norm
        return total_update_norm


class FixedLengthScorer(WalkScorer):
    """The scorer of a walk with a fixed number of steps."""

    def __init__(self, indexing: NodeIndexing, weights: Array, coefficients: Array) -> None:
        super().__init__(indexing, weights, coefficients)
        self._operator = indexing.graph.build_operator(weights)

    def compute_visits(self, start: SparseBlock, query_types: Collection[str]) -> Array:
        """Return the block of visits from `start`. `query_types` has no effect."""
        return sum_walk_steps(self.indexing.graph, self._operator, start, self._coefficients)
