"""The components of a method that `without` can disable, and their hyperparameter values."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from hinexp.config.method_config import MethodConfig
from hinexp.settings.base import prefix_config_errors
from hinexp.support.errors import UserError, build_unknown_name_error

if TYPE_CHECKING:
    from hinexp.methods.base import Method

Components = dict[str, Mapping[str, Any]]
"""For each component's name, the hyperparameter values that disable it."""


def get_components(method_class: type["Method"]) -> Components:
    """Return the boolean hyperparameters and the declared `ablations` of `method_class`.

    Raises:
        UserError: If `ablations` is malformed or names an unknown hyperparameter.
    """
    reserved_keys = MethodConfig.get_key_names()
    keys = [key for key in method_class.get_key_names() if key not in reserved_keys]
    components: Components = {key: {key: False} for key in keys if method_class.is_boolean_key(key)}
    path, declared = f"{method_class.__name__}.ablations", method_class.ablations
    if not isinstance(declared, Mapping):
        raise UserError(f"{path}: expected a mapping from component names, not {declared!r}.")
    for name, values in declared.items():
        with prefix_config_errors(path, str(name)):
            if not isinstance(values, Mapping) or not values:
                raise UserError(f"expected a non-empty mapping of hyperparameters, not {values!r}.")
            for key in values:
                if key not in keys:
                    raise build_unknown_name_error("hyperparameter", key, keys)
    return components | dict(declared)


def disable_components(config: MethodConfig) -> MethodConfig:
    """Return `config` with the components in its `without` replaced by hyperparameter values.

    The result's `without` has only relations, and its `search` lacks the fixed hyperparameters.

    Raises:
        UserError: If two of the components set one hyperparameter to different values.
    """
    components = get_components(config.import_method_class()) if config.without else {}
    fixed: dict[str, Any] = {}
    for name in config.without:
        for key, value in components.get(name, {}).items():
            if fixed.setdefault(key, value) != value:
                raise UserError(
                    f"without: {name} sets {key}={value}, but another component sets "
                    f"{key}={fixed[key]}. Ablate them separately."
                )
    if not fixed:
        return config
    search = {key: values for key, values in config.search.items() if key not in fixed}
    changes = {
        "without": [name for name in config.without if name not in components],
        "search": search,
        "sweep": {key: values for key, values in config.sweep.items() if key not in fixed},
    }
    return MethodConfig.model_validate(dict(config) | fixed | changes)


def is_disabled(config: MethodConfig, component: str) -> bool:
    """Return whether `component` is disabled at every point of the search and sweep of `config`."""
    config = disable_components(config)
    method_class = config.import_method_class()
    return all(
        key not in config.search
        and key not in config.sweep
        and (config.model_extra or {}).get(key, method_class.get_field(key).default) == value
        for key, value in get_components(method_class)[component].items()
    )


def list_enabled_ablations(config: MethodConfig) -> list[str]:
    """List the declared `ablations` of the method that `config` does not already disable."""
    method_class = config.import_method_class()
    declared = [name for name in get_components(method_class) if name in method_class.ablations]
    return [name for name in declared if not is_disabled(config, name)]
