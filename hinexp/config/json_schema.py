"""The JSON Schema of a config, for editors."""

from typing import Any

from hinexp.config.experiment import Experiment
from hinexp.config.method_config import MethodConfig
from hinexp.config.reference import get_summary
from hinexp.evaluator.metrics import METRICS
from hinexp.methods import METHODS
from hinexp.splitter.rules import RULES

JsonSchema = dict[str, Any]


def build_json_schema() -> JsonSchema:
    """Return the schema of `Experiment`, plus `extends`, hyperparameters and partial configs."""
    schema = Experiment.model_json_schema()
    properties = schema["properties"]
    properties["extends"] = {
        "description": "Configs to start from. Mappings merge, and null removes a key.",
        "anyOf": [{"type": "string"}, {"type": "array", "items": {"type": "string"}}],
    }
    _add_method_keys(schema["$defs"]["MethodConfig"])
    schema["$defs"]["Split"] = _build_split_schema()
    properties["split"] = {
        "description": properties["split"]["description"],
        "$ref": "#/$defs/Split",
    }
    metric = {"type": "string", "pattern": f"^({'|'.join(METRICS)}|.+:\\w+)(@[1-9][0-9]*)?$"}
    properties["select_by"] |= metric
    for key in ("metrics", "breakdowns"):
        properties[key]["anyOf"] = [metric, {"type": "array", "items": metric}]
    required_unless_extending = {
        "if": {"not": {"required": ["extends"]}},
        "then": {"required": schema["required"]},
    }
    # A parent may supply any key, and null may remove any key.
    for definition in (schema, *schema["$defs"].values()):
        definition.pop("required", None)
        definition["properties"] = {
            key: _make_nullable(value) for key, value in definition["properties"].items()
        }
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        **schema,
        **required_unless_extending,
    }


def _add_method_keys(method_schema: JsonSchema) -> None:
    plugin = {"type": "string", "pattern": ":"}
    method_schema["properties"]["method"]["anyOf"] = [{"enum": list(METHODS)}, plugin]
    common_keys: JsonSchema = {key: {} for key in MethodConfig.get_key_names()}
    method_schema["allOf"] = [
        {
            "if": {"properties": {"method": {"const": name}}, "required": ["method"]},
            "then": {
                "description": get_summary(method),
                "properties": method.model_json_schema()["properties"] | common_keys,
                "additionalProperties": False,
            },
        }
        for name, method in METHODS.items()
    ]


def _build_split_schema() -> JsonSchema:
    """Build a schema with the keys of all rules, since a parent config may name the rule."""
    key_schemas: dict[str, list[JsonSchema]] = {}
    for rule in RULES.values():
        for key, key_schema in rule.model_json_schema()["properties"].items():
            if key_schema not in key_schemas.setdefault(key, []):
                key_schemas[key].append(key_schema)
    properties = {
        key: {"description": options[0]["description"], "anyOf": options}
        for key, options in key_schemas.items()
    }
    properties["by"]["anyOf"] = [{"enum": list(RULES)}]
    return {"type": "object", "properties": properties, "additionalProperties": False}


def _make_nullable(schema: JsonSchema) -> JsonSchema:
    if isinstance(schema.get("additionalProperties"), dict):
        schema["additionalProperties"] = _make_nullable(schema["additionalProperties"])
    annotations = {key: schema.pop(key) for key in ("description", "default") if key in schema}
    schema.pop("title", None)
    options = schema["anyOf"] if list(schema) == ["anyOf"] else [schema]
    return annotations | {"anyOf": [*options, {"type": "null"}]}
