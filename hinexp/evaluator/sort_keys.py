"""Integer sort keys of targets: a score's leading bits, then the target's tie-break key.

Integers sort several times faster than scores with their indices, and the keys of a query are
unique even if its scores tie.
"""

from typing import Any

import numpy as np

NON_CANDIDATE_KEY = np.iinfo(np.int64).min
"""Used as the leading bits, this ranks a target below every score."""


def extract_leading_bits(bits: Any, tie_break_mask: int) -> Any:
    """Map `bits` (float64 viewed as int64) to ordered integers, with `tie_break_mask` cleared."""
    # As integers, negative floats order backwards, so all their bits but the sign are flipped.
    flipped = bits ^ ((bits >> 63) & ~NON_CANDIDATE_KEY)
    return flipped & ~tie_break_mask
