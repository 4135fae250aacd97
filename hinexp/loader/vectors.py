"""Detection of columns whose cells are numeric vectors, such as embeddings, and not ids."""

import re
from collections.abc import Sequence

_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?|nan|NaN")
_MEASUREMENT = re.compile(r"-\d*\.\d*[1-9].*|.*\.\d{2,}[1-9]\d*|.*[eE]-\d+")
"""A non-integer that cannot be a category code: negative, or with three decimals or more."""
_SAMPLE_SIZE = 200
_MIN_UNSPLIT_LENGTH = 4
"""A shorter cell that is not split, such as a latitude and a longitude, may be one id."""


def are_vectors(cells: Sequence[str], is_split: bool) -> bool:
    """Return whether a column's distinct `cells` are vectors of numbers.

    Args:
        cells: The cells as text.
        is_split: Whether the column's settings or header declare a separator between ids.
    """
    sample = [cell for cell in cells[:_SAMPLE_SIZE] if re.search(r"\d", cell)]
    vectors = []
    for cell in sample:
        vector = re.findall(r"[^\s,;|()\[\]{}]+", re.sub(r"np\.\w+|array|tensor|\.\.\.", "", cell))
        if not all(map(_NUMBER.fullmatch, vector)):
            return False
        vectors.append(vector)
    lengths = set(map(len, vectors))
    has_brackets = all(cell[0] in "[{" for cell in sample)
    if max(lengths, default=0) < (2 if has_brackets or is_split else _MIN_UNSPLIT_LENGTH):
        return False
    items = {item for vector in vectors for item in vector}
    if any(map(_MEASUREMENT.fullmatch, items)):
        return True
    # Lists of codes such as 250.01 differ in length, and vectors do not.
    values = set(map(float, items))
    is_indicator = values <= {0, 1} and max(lengths) > 2
    has_fractions = has_brackets and any(value % 1 > 0 for value in values)
    return len(lengths) == 1 and (is_indicator or has_fractions)
