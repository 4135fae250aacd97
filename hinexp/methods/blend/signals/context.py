"""The data that signals are computed from, and the cache of what they derive from it."""

from collections.abc import Callable, Hashable
from functools import wraps
from threading import Lock
from typing import Any, Concatenate, ParamSpec, TypeVar

import numpy as np
from scipy.sparse import csr_array

from hinexp.graph.matrices import Array, compute_reciprocals, scale_matrix
from hinexp.graph.schema import Step
from hinexp.methods.blend.hyperparameters import Hyperparameters
from hinexp.methods.blend.queries import QueryBlock
from hinexp.methods.blend.signals.shared.attributes import WeightedAttributes
from hinexp.methods.blend.signals.shared.propagation import IdentityPropagator, SparsePropagator
from hinexp.methods.blend.signals.shared.timeline import Timeline
from hinexp.splitter.training import Training

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
DegreeExponents = tuple[float, float]
"""A link's weight is divided by these powers of the degrees at its start and at its end."""
UNNORMALIZED, ROW_NORMALIZED, SYMMETRIC = (0, 0), (1, 0), (0.5, 0.5)


class SignalContext:
    """One set of training data: a fold's during training, and all of it at inference.

    Args:
        training: The links that signals may read.
        min_degree: The minimum degree of a target in the data as loaded.
        has_global_cutoff: Whether the split is a global temporal split, so that every training
            link precedes every query's test links.
        hyperparameters: The modelling constants.
    """

    def __init__(
        self,
        training: Training,
        min_degree: int,
        has_global_cutoff: bool,
        hyperparameters: Hyperparameters,
    ) -> None:
        network, task = training.network, training.step
        self.training, self.hyperparameters = training, hyperparameters
        self.schema, self.has_global_cutoff = network.schema, has_global_cutoff
        self.links = training.links.astype(np.float32)
        """The task's links as a 0/1 matrix of shape `(query_node_count, target_count)`.
        A query's own links come from `QueryBlock.get_task_links` instead."""
        self.target_count: int = self.links.shape[1]
        self.target_degrees: Array = np.maximum(self.links.sum(axis=0), min_degree)
        """Shape `(target_count,)`. Clipped, since a lower degree would reveal a held-out link."""
        self.is_small = self.links.nnz <= hyperparameters.max_small_link_count
        """Whether links are too few for reliable forward selection, and all signals are cheap."""
        self.collaborative_path = (task, self.schema.back(task), task)
        """The meta-path query, target, query, target."""
        self.target_attributes = WeightedAttributes(network, task, self.links, hyperparameters)
        self.query_attributes = WeightedAttributes(
            network, self.schema.back(task), self.links.T.tocsr(), hyperparameters
        )
        self.has_timestamps = network.relations[task.relation].times is not None
        self.has_order = training.query_inputs.has_order
        """Whether timestamps or positions order each query's events."""
        self.has_query_cutoffs = self.has_timestamps and not has_global_cutoff
        """Whether the timestamps show that some training links are later than a query's last."""
        self.recency_variants = list(hyperparameters.recency_half_lives) if self.has_order else []
        """The variants that `get_recency_weighted_links` accepts on this data."""
        self._cache: dict[Hashable, Any] = {}
        self._locks: dict[Hashable, Lock] = {}

    def get_or_build(self, key: Hashable, build: Callable[[], Result]) -> Result:
        """Return the value cached under `key`. The first thread to ask calls `build` for it."""
        with self._locks.setdefault(key, Lock()):
            if key not in self._cache:
                self._cache[key] = build()
        value: Result = self._cache[key]
        return value


def cache_per_context(
    build: Callable[Concatenate[SignalContext, Arguments], Result],
) -> Callable[Concatenate[SignalContext, Arguments], Result]:
    """Memoise `build(context, ...)` in its context. The other arguments must be hashable."""

    @wraps(build)
    def get_cached(
        context: SignalContext, /, *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Result:
        key = build, args, tuple(kwargs.items())
        return context.get_or_build(key, lambda: build(context, *args, **kwargs))

    return get_cached


@cache_per_context
def get_step_matrix(context: SignalContext, step: Step) -> csr_array:
    """Return the weighted adjacency matrix of `step` in float32."""
    return context.training.network.matrix(step).astype(np.float32)


@cache_per_context
def get_step_propagator(
    context: SignalContext, step: Step, degree_exponents: DegreeExponents
) -> SparsePropagator:
    """Return the propagator along `step`, with links normalised by `degree_exponents`."""
    matrix, (start_exponent, end_exponent) = get_step_matrix(context, step), degree_exponents
    row_factors = compute_reciprocals(matrix.sum(axis=1) ** start_exponent)
    column_factors = compute_reciprocals(matrix.sum(axis=0) ** end_exponent)
    ends_at_targets = context.schema.get_node_types(step)[1] == context.training.target_type
    priorities = context.target_degrees + 1 if ends_at_targets else None
    return SparsePropagator(
        scale_matrix(matrix, row_factors, column_factors), context.hyperparameters, priorities
    )


@cache_per_context
def get_identity_propagator(context: SignalContext) -> SparsePropagator:
    """Return the last step for a frontier that is already at the targets of `context`."""
    return IdentityPropagator(context.target_count, context.hyperparameters)


@cache_per_context
def get_timeline(context: SignalContext) -> Timeline:
    """Return the task's events in order. `context.has_order` must be true."""
    return Timeline(context.training, context.has_query_cutoffs)


def get_recency_weighted_links(
    context: SignalContext, queries: QueryBlock, variant: str
) -> csr_array:
    """Return the task links of `queries`, with weights that decay by the half-life of `variant`."""
    half_life = context.hyperparameters.recency_half_lives[variant]
    return get_timeline(context).get_recency_weights(queries, half_life)
