"""The hyperparameters, early stopping and scorer shared by the embedding methods."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Literal

import numpy as np
from pydantic import Field, field_validator

from hinexp.evaluator.metrics.base import parse_metric
from hinexp.graph.matrices import Array, get_row_indices, keep_entries
from hinexp.graph.schema import Schema, Step
from hinexp.methods.base import Scorer, State
from hinexp.methods.embedding.objective import EmbeddingObjective
from hinexp.methods.shared.factors import MatrixFactorization
from hinexp.methods.shared.limits import MAX_DEPTH, MAX_FACTORS, MAX_ITERATIONS
from hinexp.splitter.training import Holdout, Training
from hinexp.support.errors import UserError
from hinexp.support.randomness import create_rng

MAX_VALIDATION_QUERIES = 3000
"""The queries that early stopping evaluates. More would take longer than the training."""
_MAX_PROGRESS_EPOCHS = 10_000
"""Progress is reported for this many epochs of a run, since `epochs` may be an unreached cap."""


class EmbeddingMethod(MatrixFactorization):
    """Embeddings that are trained by Adam on the BPR loss."""

    factors: int = Field(default=64, ge=1, le=MAX_FACTORS)
    """The embedding dimension."""
    l2: float = Field(default=1e-3, ge=0, allow_inf_nan=False)
    """L2 regularization weight on the embeddings of a batch."""
    rate: float = Field(default=0.01, gt=0, le=1)
    """Adam's learning rate."""
    batch: int | None = Field(default=None, ge=1)
    """The batch size, in links. By default a sixteenth of the links, and at least 512."""
    epochs: int = Field(default=500, ge=1)
    """The maximum number of epochs."""
    patience: int = Field(default=3, ge=0)
    """Early stopping: stop after this many validation checks without improvement, then retrain
    on all links for the best number of epochs. With 0, train once, for exactly `epochs`."""
    check_every: int = Field(default=10, ge=1)
    """Epochs between two validation checks of early stopping."""
    stop_by: str = "ndcg@20"
    """The validation metric of early stopping."""

    @field_validator("stop_by")
    @classmethod
    def _validate_metric(cls, name: str) -> str:
        parse_metric(name)
        return name

    def validate_against(self, schema: Schema, task: Step) -> None:
        if not self.patience and self.epochs > MAX_ITERATIONS:
            raise UserError(
                f"epochs={self.epochs:,} exceeds the limit of {MAX_ITERATIONS:,} for patience=0. "
                "Lower `epochs`, or enable early stopping with a positive `patience`."
            )

    def build_objective(self) -> EmbeddingObjective:
        """Return the training objective that this method's hyperparameters define."""
        raise NotImplementedError

    def get_query_steps(self, training: Training) -> list[Step]:
        """Return the steps from the query type along the relations of the embedded graph."""
        steps = training.network.schema.get_folded_steps(training.query_type)
        if self.build_objective().side_weight:
            return steps
        return [step for step in steps if step.relation == training.step.relation]

    def learn(self, training: Training, seed: int) -> State:
        from hinexp.methods.embedding.epochs import TrainingRun, create_helper_threads

        progress_total = (
            2 * min(self.epochs, _MAX_PROGRESS_EPOCHS) if self.patience else self.epochs
        )
        progress = training.progress(range(progress_total))

        def iterate_states(data: Training, epoch_count: int, interval: int) -> Iterator[State]:
            """Train on `data`, yielding the state every `interval` epochs and at the end."""
            rng = create_rng(seed, "embeddings")
            run = TrainingRun(
                data, self.build_objective(), self.factors, self.rate, self.batch, rng, executor
            )
            for epoch in range(1, epoch_count + 1):
                next(progress, None)
                run.train_epoch()
                if epoch % interval == 0 or epoch == epoch_count:
                    yield run.get_state() | {"epochs": epoch}

        with create_helper_threads(training.links.nnz) as executor:
            epochs = self.epochs
            history: State = {}
            if self.patience:
                validation = subsample_validation_queries(training.holdout(seed), seed)
                checkpoints = iterate_states(validation.training, self.epochs, self.check_every)
                best = self.stop_early(checkpoints, validation, self.patience, self.stop_by)
                epochs = best["epochs"]
                history = {key: best[key] for key in ("best_step", "validation_curve")}
                del checkpoints, best  # frees the first run's arrays
                for (
                    completed
                ) in progress:  # the epochs that early stopping skipped count as completed
                    if completed >= progress_total - epochs - 1:
                        break
            (state,) = iterate_states(training, epochs, epochs)
        if self.patience and epochs == self.epochs:
            state["notes"] = [f"the last of its {epochs} epochs was the best. Raise `epochs`."]
        return state | history

    def scorer(self, state: State, training: Training) -> Scorer:
        compute_dot_products, unlinked = super().scorer(state, training), state["unlinked_targets"]

        def compute_scores(queries: Array) -> Array:
            # Nothing is known of a target without links, so it ranks last. A score of 0 would
            # beat half the others, and reward targets that only a held-out link made candidates.
            scores = compute_dot_products(queries)
            scores[:, unlinked] = scores.min(axis=1, keepdims=True) - 1
            return scores

        return compute_scores


class GraphEmbeddingMethod(EmbeddingMethod):
    """Embeddings that are averaged with those of their neighbours."""

    layers: int = Field(default=3, ge=1, le=MAX_DEPTH)
    """The number of propagation layers."""
    relations: Literal["task", "all"] = "task"
    """Propagate over the task's links, or over every relation, knowledge graphs included."""
    side_weight: float = Field(default=1, gt=0, allow_inf_nan=False)
    """With `relations: all`, the weight of a side link, relative to 1 for a task link."""

    def build_objective(self) -> EmbeddingObjective:
        return EmbeddingObjective(
            self.layers, self.l2, self.side_weight if self.relations == "all" else 0
        )


def subsample_validation_queries(validation: Holdout, seed: int) -> Holdout:
    """Restrict `validation` to at most `MAX_VALIDATION_QUERIES` queries, sampled with `seed`."""
    queries = create_rng(seed, "judged queries").permutation(validation.queries)[
        :MAX_VALIDATION_QUERIES
    ]
    is_sampled = np.isin(get_row_indices(validation.links), queries)
    grades = (
        None if validation.relevance_grades is None else validation.relevance_grades[is_sampled]
    )
    return replace(
        validation, links=keep_entries(validation.links, is_sampled), relevance_grades=grades
    )
