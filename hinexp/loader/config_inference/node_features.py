"""Draft the `features` of the task's node types, except columns that may summarise its links."""

from dataclasses import replace

from hinexp.loader.config_inference import vocabulary
from hinexp.loader.config_inference.column_profile import ColumnProfile
from hinexp.loader.config_inference.draft import ColumnSelection, ConfigDraft
from hinexp.loader.config_inference.rendering import format_inline_yaml
from hinexp.loader.config_inference.table_profile import TableProfile


def add_node_features(
    draft: ConfigDraft, type_name: str, table: TableProfile, primary_key: ColumnProfile
) -> None:
    """Add the unused text, numbers and vectors of a node table to a draft, or ask about them.

    Args:
        draft: The draft, which has the table's relations and display names already.
        type_name: The node type. Only the task's types get features.
        table: The node table.
        primary_key: Its column of ids.
    """
    node_type, task = draft.node_types[type_name], draft.task
    node_list = node_type.node_list or ColumnSelection(table, {"id": primary_key})
    is_node_list = node_list.table.has_same_source(table) and primary_key.distinct_ratio == 1
    if type_name not in (task.source, task.target) or not is_node_list:
        return
    roles = draft.get_roles(table)
    certain: dict[str, list[ColumnProfile]] = {"text": [], "number": [], "vector": []}
    uncertain: dict[str, list[int | str]] = {}
    for column in replace(table, ignored_keys=()).columns:
        if roles.get(column.key) == {"name"}:
            if type_name == task.target and column.is_prose:
                certain["text"].append(column)
        elif column.key not in roles and column.key != primary_key.key:
            kind = _infer_feature_kind(column)
            if kind == "vector" or (kind and _is_intrinsic(column, kind, type_name)):
                certain[kind].append(column)
            elif kind:
                uncertain.setdefault(kind, []).append(column.key)
    if any(certain.values()):
        node_type.node_list = node_list
        node_type.features = ColumnSelection(
            table, {kind: columns for kind, columns in certain.items() if columns}
        )
    for column in certain["vector"]:
        draft.add_question(
            f"Were the vectors in {column} computed without the links of {task.table}? They were "
            "read as features. If they were trained on those links, they leak: remove `vector`."
        )
    if uncertain:
        options: dict[str, object] = {"features": uncertain}
        if not node_type.node_list:
            options = {**table.source_options, "columns": {"id": primary_key.key}, **options}
        draft.add_question(
            f"Are these columns of {table} independent of the links of {task.table}? They are not "
            "used, as a summary of those links, such as a count or a mean rating, would leak. If "
            f"so, add to the node type {type_name}: `{format_inline_yaml(options)[1:-1]}`."
        )


def _infer_feature_kind(column: ColumnProfile) -> str | None:
    """Return the key of `features` that can read `column`, or None."""
    if column.is_vector:
        return "vector"
    if not column.words or column.is_id or column.is_constant or column.has_time_format:
        return None
    if column.is_numeric:
        is_code = column.is_row_number or column.has_word(vocabulary.NUMERIC_CODES)
        return None if is_code or column.find_number_error() else "number"
    is_description = column.has_word(vocabulary.DESCRIPTIONS)
    return "text" if column.is_prose and (is_description or not column.has_lists) else None


def _is_intrinsic(column: ColumnProfile, kind: str, type_name: str) -> bool:
    """Return whether the whole name of `column`, of the given `kind`, denotes a node's property."""
    words = set(column.words) - {type_name} - vocabulary.ITEMS - vocabulary.USERS
    names = vocabulary.DESCRIPTIONS if kind == "text" else vocabulary.INTRINSIC_NUMBERS
    return bool(words) and words <= names
