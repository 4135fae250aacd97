"""Limits on a config, far above real use. Beyond them a run would exhaust time or memory."""

from hinexp.support.errors import UserError

MAX_NESTING_DEPTH = 50
"""Levels of lists and mappings in a YAML file."""
MAX_YAML_VALUES = 200_000
"""Values in a YAML file, with aliases expanded."""
MAX_PARENT_CONFIGS = 200
"""Files that `extends` reads for one config."""
MAX_GRID_POINTS = 10_000
"""Hyperparameter combinations or trials of all methods, under `search` and `sweep` together."""
MAX_METHOD_VARIANTS = 1_000
MAX_SPLITS = 1_000
"""Seeds times folds."""
MAX_CUTOFF = 1_000_000
"""The k of a metric."""
MAX_MATRIX_DIMENSION = 100_000_000
"""Rows or columns of an input matrix. A sparse one declares them without storing them."""


def validate_limit(count: int, limit: int, description: str) -> None:
    """Raise `UserError` if `count` exceeds `limit`. `description` names what is counted."""
    if count > limit:
        raise UserError(f"there are {count:,} {description}, and the limit is {limit:,}.")
