"""The interface of a signal. docs/architecture.md has a recipe for adding one."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from enum import IntEnum, auto
from typing import ClassVar, NamedTuple, Self, TypeAlias

import numpy as np
from scipy.sparse import csr_array

from hinexp.graph.matrices import Array
from hinexp.graph.schema import MetaPath, Schema
from hinexp.methods.blend.queries import QueryBlock
from hinexp.methods.blend.signals import SIGNAL_FAMILIES
from hinexp.methods.blend.signals.context import SignalContext
from hinexp.methods.blend.signals.shared.propagation import SparsePropagator
from hinexp.walks.arrays import CsrArrays


class SignalInput(IntEnum):
    """What a signal reads. The base signals enter the model in this order."""

    LINKS = auto()
    ATTRIBUTES = auto()
    ORDER = auto()
    """Timestamps, or the positions of an ordered relation."""


class FactoredValues(NamedTuple):
    """The product `frontier @ last_step`, which one kernel evaluates and adds to the scores."""

    frontier: CsrArrays
    """Shape `(query_count, node_count)`."""
    last_step: SparsePropagator
    """Shape `(node_count, target_count)`."""


SignalValues: TypeAlias = "Array | csr_array | FactoredValues"
"""A matrix of shape `(query_count, target_count)`: dense, sparse or factored."""


@dataclass(frozen=True)
class Signal(ABC):
    """A non-negative value for each (query, target) pair. A subclass is a *family* of signals.

    An instance holds no data: it names one member of its family by `variant` and `path`, and is
    saved as that name. Its data comes from the `SignalContext` of a fold, or of inference. Signals
    are listed on the first fold only, so they must also compute where they would not be listed.
    """

    variant: str = ""
    path: MetaPath = ()

    is_pooled: ClassVar[bool] = True
    """Whether explanations divide the signal among `get_explanation_paths`, by the strength of
    each path. Otherwise the signal is exactly its one path."""

    @classmethod
    def list_base_signals(cls, context: SignalContext, max_path_length: int) -> list[Self]:
        """List the members that the model always uses on the data of `context`."""
        return []

    @classmethod
    def list_optional_signals(cls, context: SignalContext, max_path_length: int) -> list[Self]:
        """List the members that forward selection may add. Base signals among them are skipped."""
        return []

    @abstractmethod
    def compute_values(self, context: SignalContext, queries: QueryBlock) -> SignalValues:
        """Compute the signal. It is called from several threads at once.

        Args:
            context: The training data. Use `cache_per_context` for work that all blocks share.
            queries: The block. A query's values must not depend on the other queries in it. Read
                its links with `get_task_links`, which has its validation links, and never within
                a function that `cache_per_context` memoises.

        Returns:
            Finite, non-negative values of shape `(query_count, target_count)`. The model divides
            each row by its mean over the query's candidates, so the scale is irrelevant. A signed
            similarity can be mapped by `shared.dense.convert_similarities`.
        """

    def get_explanation_paths(self, context: SignalContext) -> list[MetaPath]:
        """Return the meta-paths to which explanations attribute this signal, if any."""
        return []

    def get_importance_label(self, schema: Schema) -> str:
        """Return the key under which the manifest's `importance` sums this signal."""
        return self.family

    @property
    def family(self) -> str:
        """The name under which the class is registered, and saved in models."""
        return SIGNAL_FAMILIES.get_name(type(self))

    @property
    def input_kind(self) -> SignalInput:
        """What the signal reads. A signal that reads the timeline must return `ORDER`."""
        return SignalInput.LINKS

    @property
    def uses_order(self) -> bool:
        """Whether the signal reads the timeline. It must then ignore events after the cutoff."""
        return self.input_kind is SignalInput.ORDER

    def can_reveal_future(self, context: SignalContext) -> bool:
        """Return whether a model could isolate links after a query's cutoff with this signal.

        Under per-query cutoffs, other signals count those links and this one does not, so their
        difference is the future. Stage 1 then constrains this signal's weights to be non-negative,
        and stage 2 does not read it.
        """
        return self.uses_order and context.has_query_cutoffs

    def get_sort_key(self) -> tuple[str, str, MetaPath, str]:
        """Return the key of the evaluation order, in which neighbours can share work."""
        return self.family, self.variant, self.path, self.variant

    def serialize(self) -> list[str]:
        """Return the family, the variant and the path's steps, as the saved state holds them."""
        return [self.family, self.variant, *map(str, self.path)]


class QueryIndependentSignal(Signal):
    """A signal of the target alone. Its term of the score is computed once for all queries."""

    @abstractmethod
    def compute_target_values(self, context: SignalContext) -> Array:
        """Compute finite, non-negative values of shape `(target_count,)` on `context`."""

    def compute_values(self, context: SignalContext, queries: QueryBlock) -> SignalValues:
        shape = len(queries), context.target_count
        return np.broadcast_to(self.compute_target_values(context), shape)
