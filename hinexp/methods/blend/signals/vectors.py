"""kNN on the vectors, such as embeddings, of the targets or of the queries."""

from threading import Lock
from weakref import WeakKeyDictionary

from hinexp.graph.features import Vectors
from hinexp.graph.matrices import Array
from hinexp.methods.blend.signals.context import SignalContext, cache_per_context
from hinexp.methods.blend.signals.shared.dense import DenseFeatureSignal, build_profiles
from hinexp.methods.blend.signals.shared.features import Side, get_features, is_informative

# Profiles are large and do not depend on the links, so all folds share them.
_profiles: WeakKeyDictionary[Vectors, Array] = WeakKeyDictionary()
_profiles_lock = Lock()


class VectorSignal(DenseFeatureSignal):
    """The cosine of centred vectors. `feature_name` is their column or file."""

    @classmethod
    def list_informative_features(cls, context: SignalContext, side: Side) -> list[str]:
        return _list_informative_vectors(context, side)

    def get_profiles(self, context: SignalContext) -> Array:
        return get_vector_profiles(get_features(context, self.side).vectors[self.feature_name])


def get_vector_profiles(vectors: Vectors) -> Array:
    """Return the profiles of `vectors`, of shape `(node_count, dimension)`."""
    with _profiles_lock:
        if vectors not in _profiles:
            _profiles[vectors] = build_profiles(vectors.values, vectors.is_present)
        return _profiles[vectors]


@cache_per_context
def _list_informative_vectors(context: SignalContext, side: Side) -> list[str]:
    return sorted(
        name
        for name, vectors in get_features(context, side).vectors.items()
        if is_informative(context, side, get_vector_profiles(vectors))
    )
