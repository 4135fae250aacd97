"""What the signals of node features share: their variants, and the test of a feature's use."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import ClassVar, Literal, Self

import numpy as np
from scipy.sparse import csr_array

from hinexp.graph.features import NodeFeatures
from hinexp.graph.matrices import Array, count_row_entries, encode_pairs, get_row_indices
from hinexp.graph.schema import Schema
from hinexp.methods.blend.signals.base import Signal, SignalInput
from hinexp.methods.blend.signals.context import SignalContext, cache_per_context

Side = Literal["targets", "queries"]
SIDES: tuple[Side, Side] = "targets", "queries"


class FeatureSignal(Signal):
    """A kNN signal on one feature. `variant` is a view, followed by a space and the feature's name.

    The view `queries` scores the targets of queries whose feature resembles the query's. The other
    views score targets whose feature resembles those of the query's targets, which `targets`
    weights against popularity, and `latest` and `recent` by recency.
    """

    views: ClassVar[Mapping[Side, tuple[str, ...]]] = {side: (side,) for side in SIDES}
    """By side: the views that need no order."""

    @classmethod
    @abstractmethod
    def list_informative_features(cls, context: SignalContext, side: Side) -> list[str]:
        """List the names of the features of `side` that linked nodes share beyond chance."""

    @classmethod
    def list_base_signals(cls, context: SignalContext, max_path_length: int) -> list[Self]:
        views = {**cls.views, "targets": (*cls.views["targets"], *context.recency_variants)}
        return [
            cls(f"{view} {name}")
            for side in SIDES
            for name in cls.list_informative_features(context, side)
            for view in views[side]
        ]

    @property
    def view(self) -> str:
        return self.variant.partition(" ")[0]

    @property
    def feature_name(self) -> str:
        return self.variant.partition(" ")[2]

    @property
    def side(self) -> Side:
        """The nodes whose feature the signal reads."""
        return "queries" if self.view in self.views["queries"] else "targets"

    def get_importance_label(self, schema: Schema) -> str:
        return f"{self.side} with like {self.feature_name}"

    @property
    def input_kind(self) -> SignalInput:
        is_unordered = self.view in self.views[self.side]
        return SignalInput.ATTRIBUTES if is_unordered else SignalInput.ORDER


def get_features(context: SignalContext, side: Side) -> NodeFeatures:
    """Return the features of the nodes of `side`. If they have none, every kind is absent."""
    training = context.training
    node_type = training.target_type if side == "targets" else training.query_type
    return training.network.nodes[node_type].features or NodeFeatures()


def is_informative(context: SignalContext, side: Side, profiles: "Array | csr_array") -> bool:
    """Test whether nodes with a common task neighbour have more similar profiles than others.

    Args:
        context: Gives the links and the threshold of the z-score.
        side: The nodes that `profiles` describes.
        profiles: Shape `(node_count, dimension)`. Their products are the similarities.
    """
    first, second, shuffled = _sample_node_pairs(context, side)
    first_profiles = profiles[first]
    gaps = (first_profiles * (profiles[second] - profiles[shuffled])).sum(axis=1, dtype=float)
    threshold = context.hyperparameters.min_attribute_z_score
    return bool(gaps.sum() > threshold * np.linalg.norm(gaps))


@cache_per_context
def _sample_node_pairs(context: SignalContext, side: Side) -> tuple[Array, Array, Array]:
    """Sample distinct pairs of nodes with a common neighbour, and for each a shuffled partner."""
    groups = context.links if side == "targets" else context.links.T.tocsr()
    groups, rng = groups[count_row_entries(groups) > 1], np.random.default_rng(0)
    pair_count = min(groups.nnz, context.hyperparameters.feature_pair_count)
    entries = rng.choice(groups.nnz, pair_count, replace=False)
    rows = get_row_indices(groups)[entries]
    starts, sizes = groups.indptr[rows], count_row_entries(groups)[rows]
    partners = starts + (entries - starts + rng.integers(1, sizes)) % sizes
    first, second = groups.indices[entries], groups.indices[partners]
    # A pair that occurs twice is no further evidence about its features.
    pair_keys = encode_pairs(np.minimum(first, second), np.maximum(first, second))
    distinct = np.unique(pair_keys, return_index=True)[1]
    first, second = first[distinct], second[distinct]
    shuffled = rng.permutation(second)
    return first[first != shuffled], second[first != shuffled], shuffled[first != shuffled]
