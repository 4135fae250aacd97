"""The signal families. A new one is a class in a file of this package, and a line in the table.

base.py                the interface, `Signal`
context.py             the data that signals are computed from, and their cache
registry.py            lists the signals of all families
degree.py              the target's degree in a relation
recent_popularity.py   the target's degree in a time window
sequence.py            what other queries linked just after or before the query's targets
similar_targets.py     item-based kNN on the targets' attributes
meta_path.py           the weight of one meta-path's instances from the query to the target
similar_queries.py     user-based kNN on the queries' links or attributes
repeats.py             the query's own events with the target, under `allow_repeats`
text.py                kNN on the TF-IDF of the targets' or the queries' text
vectors.py             kNN on their vectors
numbers.py             kNN on their numbers
feature_popularity.py  the degree that a target's features predict
shared/                sparse propagation, attribute weights, the timeline, path enumeration, and
                       the base classes of the feature signals
"""

from typing import TYPE_CHECKING

from hinexp.support.registry import Registry

if TYPE_CHECKING:
    from hinexp.methods.blend.signals.base import Signal

# Saved models hold these names. Their order is the order of floating-point sums in training.
SIGNAL_FAMILIES: "Registry[Signal]" = Registry(
    "signal family",
    __name__,
    {
        "degree": "degree:DegreeSignal",
        "popular": "recent_popularity:RecentPopularitySignal",
        "sequence": "sequence:SequenceSignal",
        "attributes": "similar_targets:SimilarTargetsSignal",
        "path": "meta_path:MetaPathSignal",
        "peers": "similar_queries:SimilarQueriesSignal",
        "repeats": "repeats:RepeatSignal",
        "text": "text:TextSignal",
        "vectors": "vectors:VectorSignal",
        "numbers": "numbers:NumberSignal",
        "predicted popularity": "feature_popularity:FeaturePopularitySignal",
    },
)
