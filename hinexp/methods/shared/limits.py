"""Upper limits on hyperparameters, above which training would not finish or not fit in memory.

A hyperparameter that is only a cap, such as `max_sweeps`, needs no limit: convergence or the size
of the data bounds its cost.
"""

from hinexp.graph.schema import MetaPath
from hinexp.support.errors import UserError

MAX_DEPTH = 100
"""Propagation layers, or steps of one walk or meta-path."""
MAX_GUIDES = 100
"""PathRank's guiding meta-paths. Each adds layers of nodes to the graph of the walk."""
MAX_NEGATIVES = 1_000
"""Negative samples for each link."""
MAX_FACTORS = 20_000
"""The rank of a factorisation."""
MAX_ITERATIONS = 1_000_000
"""Epochs, iterations or gradient steps."""


def validate_path_length(key: str, path: MetaPath) -> None:
    """Raise `UserError` if `path`, given under the config key `key`, exceeds `MAX_DEPTH` steps."""
    if len(path) > MAX_DEPTH:
        raise UserError(
            f"{key}: a meta-path has {len(path):,} steps, and the limit is {MAX_DEPTH}. Shorten it."
        )
