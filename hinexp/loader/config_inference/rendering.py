"""Format a draft as commented YAML."""

from collections.abc import Iterator, Sequence
from typing import Any

import yaml

from hinexp.loader.config_inference.column_profile import ColumnProfile
from hinexp.loader.config_inference.draft import (
    ColumnSelection,
    ConfigDraft,
    NodeTypeDraft,
    RelationDraft,
)
from hinexp.loader.config_inference.protocol_checks import build_column_split
from hinexp.loader.config_inference.table_profile import TableProfile
from hinexp.settings.data import assign_letters
from hinexp.support.escape import escape_control_characters, wrap_text

_METHODS_AND_METRICS = """\
methods:   # `hinexp list` shows all methods and their hyperparameters
  Popularity: {method: popularity}
  EASE: {method: ease, search: {l2: [10, 100, 1000]}}   # chosen on validation links
  PageRank: {method: ppr, search: {alpha: [0.3, 0.5, 0.7, 0.85]}}
  Learn-HeteRec: {method: learn_heterec}
  HeteBlend: {method: heteblend}
metrics: [precision@10, recall@10, ndcg@10, auc]
"""


def render_config(draft: ConfigDraft, tables: Sequence[TableProfile]) -> str:
    """Return `draft` as YAML, with its questions and the unused parts of `tables` as comments."""
    lines = ["# Inferred from the files' columns: review it, then run `hinexp check` on it."]
    for question in draft.questions:
        lines += _format_comment(f"QUESTION: {question}")
    dataset = format_inline_yaml({"dir": draft.directory.as_posix()})
    lines += [f"dataset: {dataset}   # relative to this file", "schema:"]
    lines += (f"  {line}" for line in render_schema(draft))
    for description in _describe_unused_columns(draft, tables):
        lines += (f"  {line}" for line in _format_comment(f"Not used: {description}"))
    task = format_inline_yaml({"relation": draft.task_name})
    lines.append(f"task: {task}   # for each `from` node, rank the `to` nodes")
    return "\n".join([*lines, *_render_split(draft), _METHODS_AND_METRICS])


def render_schema(draft: ConfigDraft) -> Iterator[str]:
    """Yield the lines of YAML under the `schema` key of `draft`."""
    yield "nodes:   # each type, with its letter in meta-paths"
    # Each initial goes to its first type before any type falls back on a later letter.
    type_by_initial = {name[0]: name for name in reversed(draft.node_types)}
    letters = assign_letters(
        sorted(draft.node_types, key=lambda name: type_by_initial[name[0]] != name)
    )
    for name, node_type in draft.node_types.items():
        options = _build_node_options(node_type)
        declaration = {"letter": letters[name], **options} if options else letters[name]
        line = f"  {format_inline_yaml(name)}: {format_inline_yaml(declaration)}"
        if node_type.has_generated_name:
            origin = escape_control_characters(str(node_type.columns[0]))
            line += f"   # rename it, here and below, after the content of {origin}"
        yield line
    yield "relations:"
    for name, relation in draft.relations.items():
        yield f"  {format_inline_yaml(name)}:"
        yield from (f"    {line}" for line in _render_relation(relation, relation is draft.task))


def format_inline_yaml(value: Any) -> str:
    """Return `value` as one line of flow-style YAML."""
    text = yaml.safe_dump(
        [value], default_flow_style=True, sort_keys=False, allow_unicode=True, width=10**6
    )
    return text.strip()[1:-1]


def _format_comment(text: str) -> list[str]:
    """Return `text` as wrapped lines of a YAML comment."""
    return [f"# {line}" for line in wrap_text(text, 96).splitlines()]


def _describe_unused_columns(draft: ConfigDraft, tables: Sequence[TableProfile]) -> Iterator[str]:
    """Yield a line for each of `tables` that `draft` does not use, or uses only in part."""
    for table in tables:
        roles = draft.get_roles(table)
        unused_keys = [str(key) for key in table.raw_tables[0].columns if key not in roles]
        if not roles:
            yield str(table)
        elif unused_keys and not table.is_matrix:
            yield f"{table}: {', '.join(unused_keys)}"


def _build_node_options(node_type: NodeTypeDraft) -> dict[str, Any]:
    """Return the config keys of `node_type`, except its letter."""
    options = _build_source_options(node_type.node_list) if node_type.node_list else {}
    if node_type.features:
        options["features"] = {
            kind: [column.key for column in columns]
            for kind, columns in node_type.features.columns_by_role.items()
            if isinstance(columns, list)
        }
    if node_type.id_matching:
        options["ids"] = node_type.id_matching
    if node_type.entity_mapping:
        mapping_options = _build_source_options(node_type.entity_mapping)
        options["includes"] = {"type": node_type.includes, **mapping_options}
    elif node_type.includes:
        options["includes"] = node_type.includes
    return options


def _build_source_options(selection: ColumnSelection, is_task: bool = False) -> dict[str, Any]:
    """Return the config keys that read `selection`. If `is_task`, each row needs a target."""
    requires_target = is_task and not selection.table.is_adjacency_list
    columns = {}
    for role, selected in selection.columns_by_role.items():
        if isinstance(selected, list):
            columns[role] = {"flags": {str(flag.key): flag.key for flag in selected}}
        else:
            is_nullable = role == "to" and not requires_target
            columns[role] = _build_column_options(role, selected, is_nullable)
    return {**selection.table.source_options, "columns": columns}


def _build_column_options(role: str, column: ColumnProfile, is_nullable: bool) -> Any:
    """Return the keys that read `column` in `role`, or only its name or position if that suffices.

    If `is_nullable`, the loader accepts null values without a `missing` key.
    """
    options: dict[str, Any] = {"column": column.key}
    if role in ("value", "time"):
        options["missing"] = column.null_values
    elif role != "name":
        options = column.id_options | {"offset": column.offset}
    if is_nullable:
        missing = options.get("missing", [])
        options["missing"] = [value for value in missing if value not in column.null_values]
    required_options = {key: value for key, value in options.items() if value}
    return required_options if len(required_options) > 1 else column.key


def _render_relation(relation: RelationDraft, is_task: bool) -> Iterator[str]:
    """Yield the lines of YAML for `relation`, which is the task's if `is_task`."""
    source_options = _build_source_options(relation, is_task)
    options = {"from": relation.source, "to": relation.target, **source_options, **relation.options}
    for key, value in options.items():
        line = f"{key}: {format_inline_yaml(value)}"
        if key == "directed":
            line += "   # a link holds one way only" if value else "   # every link holds both ways"
        yield line
    if "task_from" in relation.columns_by_role:
        yield "# With task_from and task_to, the split removes the rows of held-out pairs."
    elif "value" in relation.columns_by_role and "keep" not in relation.options:
        yield "# Every row is a link. To keep only the higher values:"
        yield "# keep: {at_least: mean}"


def _render_split(draft: ConfigDraft) -> list[str]:
    """Return the lines of YAML for the split and the seeds of `draft`."""
    task = draft.task
    if partitions := task.table.partitions:
        files = {
            name: (draft.directory / table.files[0]).as_posix()
            for name, table in partitions.items()
        }
        return [f"split: {format_inline_yaml({'by': 'files', **files})}", "seeds: [0]"]
    if draft.split_column:
        return [
            f"split: {format_inline_yaml(build_column_split(draft.split_column))}",
            "seeds: [0]",
        ]
    if "time" in task.columns_by_role:
        return ["split: {by: time, per: global, test: 0.2}   # global temporal split", "seeds: [0]"]
    return ["split: {by: random, per: query, test: 0.2}", "seeds: [0, 1, 2]"]
