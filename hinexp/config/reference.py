"""Descriptions of config keys and metrics, generated from their declarations."""

import inspect
import json
from typing import NamedTuple

from hinexp.evaluator.metrics import METRICS
from hinexp.settings.base import Settings


class KeyDescription(NamedTuple):
    name: str
    default: str
    description: str


def get_summary(documented_class: type) -> str:
    """Return the first paragraph of the docstring of `documented_class`, on one line."""
    first_paragraph = inspect.cleandoc(documented_class.__doc__ or "").partition("\n\n")[0]
    return " ".join(first_paragraph.split())


def describe_keys(settings: type[Settings]) -> list[KeyDescription]:
    """Return the name, formatted default and description of each key of `settings`."""
    settings.model_rebuild()
    keys, descriptions = [], settings.get_key_descriptions()
    for name, field in zip(settings.get_key_names(), settings.model_fields.values(), strict=True):
        default = field.default
        if isinstance(default, Settings):
            default = default.to_config()
        if field.is_required():
            default_text = "required"
        elif default in (None, [], {}):
            default_text = ""
        else:
            default_text = json.dumps(default).replace('"', "")
        keys.append(
            KeyDescription(name, default_text, " ".join(descriptions.get(name, "").split()))
        )
    return keys


def describe_metrics() -> list[tuple[str, str]]:
    """Return each metric's syntax, and its docstring on one line."""
    suffix = {"required": "@k", "optional": "[@k]", "none": ""}
    return [
        (name + suffix[metric_class.cutoff], " ".join((metric_class.__doc__ or "").split()))
        for name, metric_class in METRICS.items()
    ]
