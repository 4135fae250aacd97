"""One entry of `methods`, as a config declares it."""

import math
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import BeforeValidator, ConfigDict, Discriminator, Field, Tag

from hinexp.config.ranges import Range
from hinexp.methods import METHODS
from hinexp.settings.base import Names, Settings
from hinexp.support.errors import UserError

if TYPE_CHECKING:
    from hinexp.methods.base import Method

DEFAULT_TRIALS = 20
SWEEPABLE_KEYS = ("without", "train_share")
"""The keys that a sweep may vary besides the method's hyperparameters."""

Values = Annotated[list[Any], Field(min_length=1)]
TrainFraction = Annotated[float, Field(gt=0, le=1)]

# With a discriminator, an error is reported only for the intended form, not for both.
ValuesOrRange = Annotated[
    Annotated[Values, Tag("[values]")] | Annotated[Range, Tag("[range]")],
    Discriminator(
        lambda raw_value: "[range]" if isinstance(raw_value, dict | Range) else "[values]"
    ),
]
ValuesOrEach = Annotated[
    Annotated[Values, Tag("[values]")] | Annotated[Literal["each"], Tag("[each]")],
    Discriminator(lambda raw_value: "[each]" if raw_value == "each" else "[values]"),
]


class MethodConfig(Settings):
    """One method of the experiment. Every other key is a hyperparameter of that method."""

    model_config = ConfigDict(extra="allow")

    method: Any
    """A built-in method's name, or `module:Class`."""
    search: dict[str, ValuesOrRange] = {}
    """Hyperparameter search: a list of values or a range for each hyperparameter. The best
    combination on the validation links is used."""
    trials: int | None = Field(default=None, ge=1)
    """The maximum number of combinations in this method's search. Overrides the top-level key."""
    select_by: Any = None
    """The validation metric of this method's search. Overrides the top-level key."""
    sweep: dict[str, ValuesOrEach] = {}
    """A list of values for each hyperparameter. Each combination is a method variant in the
    results. `without` and `train_share` can be swept too, and `without: each` ablates each side
    relation, and each component in the method's `ablations`, in turn."""
    without: Names = []
    """An ablation: relations that the method does not see, or components of the method to disable.
    A component is a boolean hyperparameter or an entry of the method's `ablations`. The split and
    the candidates stay the same."""
    train_share: TrainFraction = 1
    """The method sees only this fraction of the training links. The test links and the candidates
    stay the same."""
    section: str | None = None
    """A heading that groups methods in the results table."""
    family: str | None = None
    """The Friedman test uses the best method of each family. By default the method's name."""
    optional: bool = False
    """Skip the method, with a note, if it needs an extra that is not installed."""

    @property
    def has_ranges(self) -> bool:
        return any(isinstance(values, Range) for values in self.search.values())

    @property
    def grid(self) -> dict[str, list[Any]]:
        """The searched values, with each range represented by its two bounds."""
        return {
            key: [values.low, values.high] if isinstance(values, Range) else values
            for key, values in self.search.items()
        }

    @property
    def grid_size(self) -> int:
        return math.prod(map(len, self.grid.values()))

    @property
    def trial_count(self) -> int:
        """How many combinations the search tries on each split."""
        if self.has_ranges:
            return self.trials or DEFAULT_TRIALS
        return min(self.trials or self.grid_size, self.grid_size)

    @property
    def has_class_object(self) -> bool:
        """Whether this contains a Python object that another process could not import."""
        return _contains_code([self.method, self.model_extra, self.grid, self.sweep])

    def import_method_class(self) -> type["Method"]:
        """Import the class that `method` names."""
        from hinexp.methods.base import resolve_method_class

        return resolve_method_class(self.method)

    def validate_names(self) -> None:
        """Reject the invalid names that can be detected without importing the method."""
        if isinstance(self.method, str) and ":" not in self.method:
            module, _, name = self.method.rpartition(".")
            if module:
                raise UserError(f'write a plug-in class with a colon, as "{module}:{name}".')
            METHODS.validate_name(self.method)
        conflicting_keys = self.search.keys() & self.sweep.keys()
        if conflicting_keys:
            raise UserError(f"{min(conflicting_keys)} is under both search and sweep. Remove one.")
        for key in self.search:
            if key in SWEEPABLE_KEYS:
                raise UserError(f"search: {key} can be swept, but not searched.")
        for key, values in self.sweep.items():
            if key in self.get_key_names() and key not in SWEEPABLE_KEYS:
                raise UserError(f"sweep: {key} is not a hyperparameter, and cannot be swept.")
            if values == "each" and key != "without":
                raise UserError(f"sweep.{key}: expected a list. Only without takes 'each'.")
        if self.trials and not self.search:
            raise UserError("trials needs a search. Add `search`, or remove `trials`.")


def _contains_code(value: object) -> bool:
    if isinstance(value, dict):
        return any(map(_contains_code, value.values()))
    if isinstance(value, list | tuple):
        return any(map(_contains_code, value))
    if isinstance(value, str):
        return value.startswith("__main__:")
    return callable(value) or isinstance(value, Settings)


def _expand_method_shorthand(raw_value: Any) -> Any:
    """Expand a name or a class to a default config, and an instance to its hyperparameters."""
    if isinstance(raw_value, dict | MethodConfig):
        return raw_value
    if isinstance(raw_value, Settings):
        return {"method": type(raw_value), **dict(raw_value)}
    return {"method": raw_value}


RawMethodConfig = Annotated[
    MethodConfig, BeforeValidator(_expand_method_shorthand, MethodConfig | str)
]
