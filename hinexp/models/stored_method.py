"""Parsing of a stored model's method, which may exceed the upper limits on new configs."""

from typing import Any

from pydantic import ValidationError

from hinexp.methods.base import Method, parse_method
from hinexp.methods.shared.limits import MAX_DEPTH

MAX_STORED_DEPTH = 1_000_000
"""Layers, or steps of a walk. A walk repeats its steps when it scores, so they remain bounded."""

_EXEMPT_KEYS = {"epochs", "factors", "iterations", "layers", "negatives", "steps"}
"""The hyperparameters that have an upper limit today, and had none in earlier releases."""


class ImplausibleValueError(ValueError):
    """A stored hyperparameter is too large for any fit to have finished with it."""


def parse_stored_method(config: dict[str, Any]) -> Method:
    """Parse `config` as `parse_method` does, without the upper limits on `_EXEMPT_KEYS`.

    Raises:
        ImplausibleValueError: A depth exceeds `MAX_STORED_DEPTH`.
        ValidationError: A hyperparameter violates any other constraint.
    """
    try:
        return parse_method(config)
    except ValidationError as error:
        violations = error.errors()
    # Validate with each exempt value clamped to its limit, then restore the stored value.
    clamped_config, stored_values = dict(config), {}
    for violation in violations:
        location = violation["loc"]
        if violation["type"] != "less_than_equal" or location[-1] not in _EXEMPT_KEYS:
            continue
        key, limit = str(location[0]), violation["ctx"]["le"]
        if len(location) > 1:
            clamped_config[key] = parse_stored_method(config[key])
            continue
        value = int(config[key])
        if limit == MAX_DEPTH and value > MAX_STORED_DEPTH:
            raise ImplausibleValueError(f"{key}={value:,} exceeds {MAX_STORED_DEPTH:,}")
        clamped_config[key], stored_values[key] = limit, value
    return parse_method(clamped_config).model_copy(update=stored_values)
