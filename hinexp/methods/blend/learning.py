"""Training: fits the retrieval stage, then the reranking stage, on held-out training links."""

from collections import defaultdict
from collections.abc import Sequence

from threadpoolctl import threadpool_limits

from hinexp.graph.matrices import Array
from hinexp.graph.schema import Schema
from hinexp.methods.base import State
from hinexp.methods.blend.folds import build_batches, draw_folds
from hinexp.methods.blend.hyperparameters import Hyperparameters
from hinexp.methods.blend.reranking.training import train_reranker
from hinexp.methods.blend.retrieval.training import fit_retrieval
from hinexp.methods.blend.signals.base import Signal
from hinexp.splitter.training import Training


def fit_heteblend(
    training: Training,
    seed: int,
    max_path_length: int,
    rerank: bool,
    hyperparameters: Hyperparameters,
) -> State:
    """Fit both stages.

    Args:
        training: The training data, from which the positives are held out.
        seed: Determines all random draws.
        max_path_length: The maximum length of the meta-paths that forward selection tries.
        rerank: Whether to train stage 2.
        hyperparameters: The modelling constants.

    Returns:
        The state that `BlendScorer` reads. Its keys are part of the model file format.

    Raises:
        UserError: If there are too few training links.
    """
    with threadpool_limits(1, "blas"):  # otherwise sums would depend on the number of threads
        folds = draw_folds(training, seed, hyperparameters)
        retrieval_batches = build_batches(folds, hyperparameters.retrieval_query_count, seed)
        reranking_batches = [
            build_batches([fold], len(fold.query_nodes), seed) for fold in folds if rerank
        ]
        # Progress has one step for each batch, and a last one for the remaining work.
        batch_count = len(retrieval_batches) + sum(map(len, reranking_batches))
        progress = training.progress(range(batch_count + 1))
        next(progress)

        signals, weights, lifts = fit_retrieval(retrieval_batches, max_path_length, seed, progress)
        mlp = None
        if rerank:
            mlp = train_reranker(reranking_batches, signals, weights, seed, progress)
        next(progress, None)
    return {
        "signals": [signal.serialize() for signal in signals],
        "weights": weights,
        "reranker": None if mlp is None else mlp.serialize(),
        "importance": _sum_importance(signals, lifts, training.network.schema),
        "least_degree": training.least_degree,
        "degree_matters": folds[0].degree_bias.detect_degree_effect(folds[0].holdout),
        "common_cut": training.has_global_cutoff,
        "fitted_on_linked_queries": bool(folds[0].context.links[folds[0].query_nodes].nnz),
        "seed": seed,
    }


def _sum_importance(signals: Sequence[Signal], lifts: Array, schema: Schema) -> dict[str, float]:
    """Sum the `lifts` of the `signals` by importance label, in descending order."""
    importance: dict[str, float] = defaultdict(float)
    for signal, lift in zip(signals, lifts.tolist(), strict=True):
        importance[signal.get_importance_label(schema)] += lift
    return dict(sorted(importance.items(), key=lambda item: -item[1]))
