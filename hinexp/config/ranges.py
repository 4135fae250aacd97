"""A numeric range that a hyperparameter search samples from."""

import math
from typing import Self

from pydantic import model_validator

from hinexp.settings.base import Settings
from hinexp.support.errors import UserError

BOUNDARY_FRACTION = 0.05
"""A value is near a bound if less than this fraction of the range lies beyond it."""


class Range(Settings):
    """A closed interval. Only integers are sampled for an integer hyperparameter."""

    low: float
    """The lower bound."""
    high: float
    """The upper bound."""
    log: bool = False
    """Sample on a logarithmic scale, as suits a regularization weight or a learning rate."""

    @model_validator(mode="after")
    def _validate_bounds(self) -> Self:
        if not 0 < self.high - self.low < math.inf:
            raise UserError(f"low must be below high, and they are {self.low:g} and {self.high:g}.")
        if self.log and self.low <= 0:
            raise UserError(f"with log, low must be above 0, not {self.low:g}.")
        return self

    def round_value(self, value: float) -> float:
        """Round `value` to about three digits, so that a table shows exactly the value that ran."""
        return min(max(round(value, self._get_decimal_count(value)), self.low), self.high)

    def list_rounded_values(self) -> list[float]:
        """Return every value that `round_value` gives within the range, in ascending order."""
        values, value = {self.round_value(self.high)}, self.low
        while value < self.high:
            values.add(self.round_value(value))
            half_step = 10.0 ** -self._get_decimal_count(value) / 2
            value += max(half_step, math.ulp(value))
        return sorted(values)

    def _get_decimal_count(self, value: float) -> int:
        scale = min(value, self.high - self.low) if self.log else self.high - self.low
        return 2 - math.floor(math.log10(scale))

    def find_nearby_bound(self, value: float) -> float | None:
        """Return the bound within `BOUNDARY_FRACTION` of `value`, or None."""
        if self.log:
            position = math.log(value / self.low) / math.log(self.high / self.low)
        else:
            position = (value - self.low) / (self.high - self.low)
        if position < BOUNDARY_FRACTION:
            return self.low
        return self.high if position > 1 - BOUNDARY_FRACTION else None
