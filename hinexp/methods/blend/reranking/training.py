"""Trains stage 2 on the candidate lists that the fitted stage 1 retrieves in each fold."""

from collections.abc import Iterator, Sequence

import numpy as np

from hinexp.graph.matrices import Array
from hinexp.methods.blend.folds import Batch, map_batches
from hinexp.methods.blend.reranking.candidates import CandidateSelector
from hinexp.methods.blend.reranking.features import FeatureExtractor
from hinexp.methods.blend.reranking.mlp import Mlp, train_mlp
from hinexp.methods.blend.reranking.sampling import TrainingExamples, sample_examples
from hinexp.methods.blend.retrieval.model import RetrievalModel
from hinexp.methods.blend.retrieval.scores import count_true_per_row
from hinexp.methods.blend.signals.base import Signal
from hinexp.support.randomness import create_rng


def train_reranker(
    batches_by_fold: Sequence[Sequence[Batch]],
    signals: Sequence[Signal],
    weights: Array,
    seed: int,
    progress: Iterator[int],
) -> Mlp | None:
    """Train the MLP.

    Args:
        batches_by_fold: The training queries of each fold.
        signals: The signals of stage 1.
        weights: Their weights, of shape `(signal_count, 2)`.
        seed: Determines the SVDs, the initial weights, the batch order and the dropout.
        progress: Is advanced once for each batch.

    Returns:
        The MLP, or None if no candidate list contains a positive.
    """
    batch_examples = []
    for batches in batches_by_fold:
        retrieval = RetrievalModel(batches[0].fold.context, signals, weights, seed)
        batch_examples += _collect_examples(retrieval, batches, seed, progress)
    examples = TrainingExamples.concatenate(batch_examples)
    if not len(examples.labels):
        return None
    context = batches_by_fold[0][0].fold.context
    hyperparameters = context.hyperparameters
    multiplier = hyperparameters.get_regularization_multiplier(context.has_global_cutoff)
    return train_mlp(examples, multiplier, create_rng(seed, "blend reranker"), hyperparameters)


def _collect_examples(
    retrieval: RetrievalModel, batches: Sequence[Batch], seed: int, progress: Iterator[int]
) -> list[TrainingExamples]:
    """Collect the examples of the `batches` of one fold."""
    context = retrieval.context
    selector = CandidateSelector(context, seed)
    extractor = FeatureExtractor(context, retrieval.signals, seed)

    def sample_batch(batch: Batch) -> TrainingExamples:
        queries, trainable_mask, positive_mask = batch.build_labelled_queries()
        scores, signal_readers = retrieval.compute_scores(queries)
        lists = selector.select_candidates(scores, trainable_mask)
        is_positive = positive_mask[lists.query_indices, lists.targets]
        useful = np.flatnonzero(is_positive.any(axis=1))
        lists = lists.select_lists(useful)
        features = extractor.compute_features(queries.select_queries(useful), lists, signal_readers)
        # A query with n positives weighs √n: it is more informative, but metrics count it once.
        positive_counts = count_true_per_row(positive_mask)[lists.query_indices]
        labels = is_positive[useful] / np.sqrt(positive_counts)
        deficit_features = batch.fold.degree_bias.compute_deficit_features(lists.targets)
        return sample_examples(
            lists, features, deficit_features, labels, batch.rng, context.hyperparameters
        )

    return map_batches(sample_batch, batches, len(retrieval.signals), progress)
