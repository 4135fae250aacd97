"""Expansion of a method's config to its variants: one for each point of its sweep."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import TYPE_CHECKING, Any

from hinexp.config.ablations import disable_components, get_components, is_disabled
from hinexp.config.method_config import SWEEPABLE_KEYS, MethodConfig
from hinexp.config.ranges import Range
from hinexp.graph.schema import Schema, Step
from hinexp.settings.base import prefix_config_errors
from hinexp.support.errors import UserError, build_unknown_name_error, require_extra

if TYPE_CHECKING:
    from hinexp.methods.base import Method


@dataclass(frozen=True)
class MethodVariant:
    """A method at one point of its sweep. It has one line in the results table."""

    label: str
    grid: Sequence["Method"]
    """The points of the search, with both bounds of each range. One if nothing is searched."""
    config: MethodConfig
    """With the swept values and those of disabled components filled in. `without` has only
    relations."""
    swept: Mapping[str, Any]
    base_label: str
    """The label in the config."""
    disabled_components: Sequence[str] = ()

    @property
    def is_searched(self) -> bool:
        return len(self.grid) > 1

    def build_method(self, searched: Mapping[str, Any]) -> "Method":
        """Build the method with the hyperparameter values in `searched`."""
        with prefix_config_errors():
            return _build_method(self.config, searched)

    def get_searched_hyperparameters(self, method: "Method") -> dict[str, Any]:
        """Return the values that `method` has for the searched hyperparameters."""
        serialized = method.serialize_config()
        return {key: serialized.get(key) for key in self.config.search}

    def find_boundary_hyperparameters(self, method: "Method") -> list[str]:
        """List the hyperparameters of `method` whose optimum may lie outside the search space."""
        boundary_keys = []
        for key, selected_value in self.get_searched_hyperparameters(method).items():
            bound = _find_nearby_bound(selected_value, self.config.search[key])
            if bound is not None and bound not in method.get_bounds(key):
                boundary_keys.append(key)
        return boundary_keys

    def validate_against(self, schema: Schema, task: Step) -> None:
        """Reject a `without` or hyperparameters that are invalid for `schema` and `task`."""
        without = self.config.without
        if task.relation in without:
            raise UserError(f"without: {task.relation} is the task, not a side relation.")
        for name in self.disabled_components:
            if _is_relation(schema, name):
                raise UserError(
                    f"without: {name} is both a relation and a component of the method. "
                    "Rename one of them."
                )
        try:
            visible_schema = schema.drop_relations(without)
        except UserError as error:
            names = ", ".join(get_components(self.config.import_method_class()))
            hint = f" The components of the method are: {names}." if names else ""
            raise UserError(f"without: {error}{hint}") from None
        for method in self.grid:
            method.validate_against(visible_schema, task)

    def check_installed(self) -> None:
        """Raise `MissingExtraError` if the method or its search needs an extra that is absent."""
        if self.config.has_ranges:
            require_extra("tune")
        for method in self.grid:
            method.check_installed()


def _is_relation(schema: Schema, name: str) -> bool:
    try:
        schema.drop_relations([name])
    except UserError:
        return False
    return True


def _find_nearby_bound(selected_value: Any, values: list[Any] | Range) -> float | None:
    """Return the bound of `values` at `selected_value`, or None. A list needs three numbers."""
    if isinstance(values, Range):
        return values.find_nearby_bound(selected_value)
    if len(values) < 3 or not all(isinstance(value, int | float) for value in values):
        return None
    return selected_value if selected_value in (min(values), max(values)) else None


def expand_sweep(label: str, config: MethodConfig) -> list[MethodVariant]:
    """Return a variant of `label` for each point of `config.sweep`, which must hold only lists."""
    if fixed_keys := config.sweep.keys() - disable_components(config).sweep.keys():
        raise UserError(f"sweep: {min(fixed_keys)} is fixed by `without`. Remove one of them.")
    variants = []
    for swept in _list_combinations(config.sweep):
        with prefix_config_errors("sweep"):
            point_config = MethodConfig.model_validate(dict(config) | swept)
        needs_fitting = point_config.search or point_config.train_share < 1
        if needs_fitting and point_config.import_method_class().reads_score_file:
            raise UserError("scores from a file are not fitted. Remove search and train_share.")
        _validate_ranges(point_config)
        variant_config = disable_components(point_config)
        components = [name for name in point_config.without if name not in variant_config.without]
        for name in components:
            # Otherwise the variant would equal the full method, and suggest that `name` is useless.
            if name not in config.without and is_disabled(config, name):
                raise UserError(
                    f"sweep.without: {name} is already disabled in the full method. "
                    "Enable it, or remove it from the sweep."
                )
        grid = [
            _build_method(variant_config, searched)
            for searched in _list_combinations(variant_config.grid)
        ]
        if "without" in swept:
            swept["without"] = "+".join(point_config.without) or "nothing"
        variant_label = _format_label(label, swept, point_config)
        # A variant on fewer links is a point of a curve, even if it is the only one.
        if "train_share" in swept or point_config.train_share < 1:
            swept["train_share"] = point_config.train_share
        variants.append(
            MethodVariant(variant_label, grid, variant_config, swept, label, components)
        )
    return variants


def _format_label(label: str, swept: Mapping[str, Any], config: MethodConfig) -> str:
    """Append the `swept` values to `label`, except those that remove nothing."""
    parts = [f"{key}={value}" for key, value in swept.items() if key not in SWEEPABLE_KEYS]
    if "without" in swept and config.without:
        parts.append(f"without {swept['without']}")
    if "train_share" in swept and config.train_share < 1:
        parts.append(f"train_share={config.train_share}")
    return f"{label} ({', '.join(parts)})" if parts else label


def _list_combinations(grid: Mapping[str, Sequence[Any]]) -> list[dict[str, Any]]:
    return [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]


def _validate_ranges(config: MethodConfig) -> None:
    method_class = config.import_method_class()
    for key, values in config.search.items():
        if (
            isinstance(values, Range)
            and key in method_class.get_key_names()
            and not method_class.get_number_type(key)
        ):
            raise UserError(
                f"search.{key}: this hyperparameter accepts no number. List its values."
            )


def _build_method(config: MethodConfig, searched: Mapping[str, Any]) -> "Method":
    method_class = config.import_method_class()
    hyperparameters = {**(config.model_extra or {}), **searched}
    unknown_keys = hyperparameters.keys() - method_class.get_key_names()
    if unknown_keys:
        raise build_unknown_name_error(
            "key", min(unknown_keys), [*method_class.get_key_names(), *MethodConfig.get_key_names()]
        )
    return method_class.model_validate(hyperparameters)


def validate_hyperparameter_names(config: MethodConfig) -> None:
    """Reject a key of `config` that shadows a hyperparameter, which would never get its value."""
    set_keys = config.model_fields_set | config.sweep.keys()
    shadowed_keys = (
        set_keys
        & set(MethodConfig.get_key_names())
        & set(config.import_method_class().get_key_names())
    )
    if shadowed_keys:
        raise UserError(
            f"{min(shadowed_keys)} is a reserved key. Rename the method's hyperparameter."
        )
