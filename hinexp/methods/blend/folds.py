"""The training data of both stages: hold-outs from the training links, in batches of queries."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple, TypeVar

import numpy as np

from hinexp.graph.matrices import Array
from hinexp.methods.blend.degree_bias import DegreeBiasCorrector
from hinexp.methods.blend.hyperparameters import Hyperparameters
from hinexp.methods.blend.queries import QueryBlock, split_into_blocks
from hinexp.methods.blend.retrieval.scores import estimate_scratch_bytes
from hinexp.methods.blend.signals.context import SignalContext
from hinexp.splitter.training import Holdout, Training
from hinexp.support.errors import UserError
from hinexp.support.randomness import create_rng
from hinexp.support.resources import map_in_threads

Result = TypeVar("Result")


class Fold(NamedTuple):
    """One hold-out. Its held-out links are the positives, and signals see only the other links."""

    holdout: Holdout
    context: SignalContext
    degree_bias: DegreeBiasCorrector
    query_nodes: Array
    """The queries that have a positive, in random order."""


class Batch(NamedTuple):
    """One block of a fold's queries, with a random stream of its own."""

    fold: Fold
    query_nodes: Array
    rng: np.random.Generator

    def build_labelled_queries(self) -> tuple[QueryBlock, Array, Array]:
        """Build the query block and its labels.

        Returns:
            The block, and two boolean masks of shape `(query_count, target_count)`: the candidates
            that may be trained on, and the positives among them.
        """
        queries = QueryBlock.from_node_indices(self.fold.holdout.training, self.query_nodes)
        trainable_mask = queries.candidate_mask & self.fold.degree_bias.is_trainable
        held_out_mask = np.zeros(trainable_mask.shape, bool)
        held_out_mask[self.fold.holdout.links[self.query_nodes].nonzero()] = True
        return queries, trainable_mask, held_out_mask & trainable_mask


def draw_folds(training: Training, seed: int, hyperparameters: Hyperparameters) -> list[Fold]:
    """Draw hold-outs from `training` until they have 80% of `reranking_query_count` queries.

    Raises:
        UserError: If no hold-out has a positive that can be trained on.
    """
    rng = create_rng(seed, "blend queries")
    remaining_count = hyperparameters.reranking_query_count
    holdouts = training.iterate_holdouts(seed, fraction=hyperparameters.holdout_fraction)
    usable = []
    for holdout in islice(holdouts, hyperparameters.max_fold_count):
        degree_bias = DegreeBiasCorrector(holdout.training, training.least_degree)
        query_nodes = np.flatnonzero(holdout.links @ degree_bias.is_trainable)
        query_nodes = rng.permutation(query_nodes)[:remaining_count]
        if holdout.training.links.nnz and len(query_nodes):
            usable.append((holdout, degree_bias, query_nodes))
            remaining_count -= len(query_nodes)
        if remaining_count < hyperparameters.reranking_query_count / 5:
            break
    if not usable:
        raise UserError(
            f"too few training links ({training.links.nnz}) to fit HeteBlend: with "
            f"{hyperparameters.holdout_fraction:.0%} of them held out, no held-out target retains "
            "a training link. Use more data, or a method without training, such as ppr."
        )

    def build_fold(parts: tuple[Holdout, DegreeBiasCorrector, Array]) -> Fold:
        holdout, degree_bias, query_nodes = parts
        context = SignalContext(
            holdout.training, training.least_degree, training.has_global_cutoff, hyperparameters
        )
        return Fold(holdout, context, degree_bias, query_nodes)

    return list(map_in_threads(build_fold, usable))


def build_batches(folds: Sequence[Fold], query_count: int, seed: int) -> list[Batch]:
    """Build batches of about `query_count` queries, taking the same fraction of all `folds`."""
    batches: list[Batch] = []
    fraction = query_count / sum(len(fold.query_nodes) for fold in folds)
    for fold in folds:
        query_nodes = fold.query_nodes[: int(np.ceil(fraction * len(fold.query_nodes)))]
        for block in split_into_blocks(fold.holdout.training, query_nodes):
            rng = create_rng(seed, "blend sample", query_count, len(batches))
            batches.append(Batch(fold, block, rng))
    return batches


def map_batches(
    function: Callable[[Batch], Result],
    batches: Sequence[Batch],
    signal_count: int,
    progress: Iterator[int],
) -> list[Result]:
    """Apply a function to the batches in threads.

    Args:
        function: Is called once for each batch.
        batches: At least one.
        signal_count: The number of signals that a call holds in memory. It limits the threads.
        progress: Is advanced once for each batch.

    Returns:
        The results, in the order of `batches`.
    """
    context = batches[0].fold.context
    sampling_bytes = 12 * len(batches[0].query_nodes) * context.target_count
    bytes_per_call = estimate_scratch_bytes(context, signal_count) + sampling_bytes
    results = []
    for result in map_in_threads(function, batches, bytes_per_call):
        results.append(result)
        next(progress)
    return results
