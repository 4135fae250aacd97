"""Strict YAML parsing: `no` and `007` are strings, `1e-3` is a float, and keys are unique."""

import re
from itertools import chain
from typing import Any

import yaml

from hinexp.support.errors import UserError
from hinexp.support.limits import MAX_NESTING_DEPTH, MAX_YAML_VALUES, validate_limit


def _validate_depth(depth: int) -> None:
    if depth > MAX_NESTING_DEPTH:
        raise UserError(
            f"lists and mappings are nested past the limit of {MAX_NESTING_DEPTH} levels."
        )


class _StrictLoader(yaml.SafeLoader):
    yaml_implicit_resolvers: dict[Any, Any] = {}

    def __init__(self, text: str | bytes) -> None:
        super().__init__(text)
        self._depth = 0
        self._node_sizes: dict[yaml.Node, tuple[int, int]] = {}
        """For each composed node, its value count and its height, with aliases expanded."""

    def compose_node(self, parent: yaml.Node | None, index: Any) -> yaml.Node:
        """Compose a node, and reject excessive size or depth before aliases are expanded."""
        is_alias = self.check_event(yaml.AliasEvent)
        self._depth += 1
        _validate_depth(self._depth)
        node = super().compose_node(parent, index)
        assert node is not None
        if not is_alias:
            self._node_sizes[node] = self._measure_node(node)
        elif node not in self._node_sizes:
            raise UserError("a YAML alias is recursive: it occurs inside its own anchor.")
        self._depth -= 1
        return node

    def _measure_node(self, node: yaml.Node) -> tuple[int, int]:
        if isinstance(node, yaml.ScalarNode):
            return 1, 1
        is_mapping = isinstance(node, yaml.MappingNode)
        children = chain.from_iterable(node.value) if is_mapping else node.value
        child_sizes = [self._node_sizes[child] for child in children]
        value_count = 1 + sum(size for size, _ in child_sizes)
        height = 1 + max((height for _, height in child_sizes), default=0)
        validate_limit(value_count, MAX_YAML_VALUES, "values once its aliases are expanded")
        _validate_depth(height)
        return value_count, height

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        """Construct the mapping of `node` with string keys, and reject duplicate keys."""
        key_lines: dict[str, int] = {}
        for key, _ in node.value:
            line = key.start_mark.line + 1
            if not isinstance(key, yaml.ScalarNode):
                raise UserError(f"line {line}: a key must be a string. Put it in quotes.")
            if key.value in key_lines:
                raise UserError(
                    f"the key '{key.value}' is given twice, "
                    f"on lines {key_lines[key.value]} and {line}."
                )
            key_lines[key.value] = line
        self.flatten_mapping(node)
        return {key.value: self.construct_object(value, deep=True) for key, value in node.value}


for _tag, _pattern in {
    "null": r"~|null|Null|NULL|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"[-+]?(0|[1-9]\d*)",
    "float": r"[-+]?((\d+\.\d*|\.\d+)([eE][-+]?\d+)?|\d+[eE][-+]?\d+)",
    "merge": r"<<",
}.items():
    _StrictLoader.add_implicit_resolver(
        f"tag:yaml.org,2002:{_tag}", re.compile(f"^(?:{_pattern})$"), None
    )


def parse_yaml(text: str | bytes) -> Any:
    """Parse `text`. Raise `UserError` if it is invalid or exceeds a size limit."""
    try:
        return yaml.load(text, _StrictLoader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else "?"
        raise UserError(f"line {line} is not valid YAML: {error.problem}.") from None
    except yaml.YAMLError as error:
        raise UserError(f"not valid UTF-8 text: {str(error).splitlines()[0]}.") from None
