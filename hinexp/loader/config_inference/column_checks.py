"""Ask about files and columns that a draft leaves unused, or may use in the wrong role."""

import re
from collections.abc import Iterator, Sequence

from hinexp.loader.config_inference import vocabulary
from hinexp.loader.config_inference.column_profile import ColumnProfile
from hinexp.loader.config_inference.draft import (
    ConfigDraft,
    RelationDraft,
    describe_unreadable_column,
)
from hinexp.loader.config_inference.protocol_checks import build_column_split, parse_plain_integer
from hinexp.loader.config_inference.relation_checks import MAX_DENSITY
from hinexp.loader.config_inference.rendering import format_inline_yaml
from hinexp.loader.config_inference.table_profile import TableProfile
from hinexp.loader.node_types import canonicalise_id

MAX_TYPE_COUNT = 10
"""A column with more distinct values is not suspected of holding link types or partitions."""
MAX_NUMERIC_COLUMN_COUNT = 10
"""A headerless table of links with more columns, all numeric, is suspected of being a matrix."""

_NUMBERED_ID = re.compile(r"[\w-]*\d[\w:-]*")


def verify_columns(draft: ConfigDraft, tables: Sequence[TableProfile]) -> Iterator[str]:
    """Yield questions about the role that `draft` gives each of `tables` and its columns."""
    for table in tables:
        roles_by_key = draft.get_roles(table)
        if not roles_by_key:
            if not any(map(table.has_same_source, draft.skipped_tables)):
                yield _describe_unused_table(table)
            continue
        if table.partitions and table is not draft.task.table:
            yield (
                f"Are {table} the split to evaluate on? All of them were read as side information. "
                f"If so, set `task: {{relation: {table.name}}}` and name them under `split`. "
                f"Otherwise `file: {table.files[0]}` reads the training file alone."
            )
        if table.is_matrix:
            yield from _verify_dense_matrix(table)
            continue
        relation = _find_link_table_relation(draft, table)
        is_wide = len(table.columns) > MAX_NUMERIC_COLUMN_COUNT and not table.has_header
        if relation and is_wide and all(column.is_numeric for column in table.columns):
            yield (
                f"Is {table} a matrix? Only {len(roles_by_key)} of its {len(table.columns)} "
                "numeric columns were read. If so, pass --dense matrix, or set `dense: matrix`."
            )
            continue
        for column in table.columns:
            roles = roles_by_key.get(column.key, set())
            if column is draft.split_column:
                continue
            question = (
                (not table.partitions and _verify_split_column(draft, column, roles))
                or _verify_list_column(tables, column, roles)
                or (
                    relation
                    and _verify_type_column(relation, column, roles, relation is draft.task)
                )
                or (not roles and _verify_name_column(draft, table, column))
            )
            if question:
                yield question


def _describe_unused_table(table: TableProfile) -> str:
    """Return the question about `table`, of which the draft uses no column."""
    question = (
        f"What does {table} hold? It is not used. If it holds links, add a relation with "
        f"`file: {format_inline_yaml(table.source_options['file'])}` and its `columns`."
    )
    for column in filter(_has_few_values, table.columns):
        return (
            f"{question} If column {column.key} is the type of each row, "
            f"{_format_filter(column)} selects one type."
        )
    return question


def _verify_dense_matrix(table: TableProfile) -> Iterator[str]:
    """Yield a question if nearly every cell of the matrix `table` was read as a link."""
    if len(table.columns) < 3:
        return
    rows, columns, entries = table.columns[:3]
    if len(entries.codes) > MAX_DENSITY * len(rows.values) * len(columns.values):
        value_options = {"column": entries.key, "missing": [entries.most_frequent_value]}
        yield (
            f"Does {entries.most_frequent_value} in {table} denote a missing value? Nearly every "
            f"cell was read as a link. If so, set `value: {format_inline_yaml(value_options)}` "
            "among the `columns`. If leading columns are not entries, pass --skip-columns."
        )


def _find_link_table_relation(draft: ConfigDraft, table: TableProfile) -> RelationDraft | None:
    """Return the relation of `draft` that reads each row of `table` as a link, if there is one."""
    for relation in draft.relations.values():
        if relation.table.has_same_source(table):
            source = relation.columns_by_role["from"]
            is_node_table = isinstance(source, ColumnProfile) and source.is_unique
            return relation if relation is draft.task or not is_node_table else None
    return None


def _has_few_values(column: ColumnProfile) -> bool:
    """Return whether `column` has as few distinct values as link types or partitions have."""
    return 1 < len(column.values) <= MAX_TYPE_COUNT and not column.is_unique


def _format_filter(column: ColumnProfile) -> str:
    """Return a `where` key that keeps the rows with the first value of `column`."""
    return f"`where: {format_inline_yaml({column.key: parse_plain_integer(column.values[0])})}`"


def _describe_split_remedy(column: ColumnProfile) -> str:
    """Return how to evaluate on the partitions that `column` assigns."""
    split = format_inline_yaml(build_column_split(column))
    return f"set `split: {split}`, and check which value marks which partition."


def _verify_split_column(draft: ConfigDraft, column: ColumnProfile, roles: set[str]) -> str | None:
    """Return a question if `column`, which `draft` reads in `roles`, seems to hold a split."""
    if not _has_few_values(column) or column in draft.task.endpoints:
        return None
    names = {*column.words, *map(str.lower, column.values)}
    if not (
        column.has_word(vocabulary.SPLIT_COLUMNS) or names & vocabulary.PARTITION_BY_WORD.keys()
    ):
        return None
    consequence = " Delete the relation that reads it." if "to" in roles else ""
    is_task_column = column in draft.task.table.columns
    precondition = "" if is_task_column else "`join` its file to the task's relation, then "
    return (
        f"Does {column} ({', '.join(column.values)}) assign rows to training and test? The drafted "
        f"`split` ignores it. If so, {precondition}{_describe_split_remedy(column)}{consequence}"
    )


def _verify_type_column(
    relation: RelationDraft, column: ColumnProfile, roles: set[str], is_task: bool
) -> str | None:
    """Return a question if a column may divide a relation into several link types, or None.

    Args:
        relation: The relation that reads each row of the column's table as a link.
        column: The column to verify.
        roles: The roles in which the draft reads `column`.
        is_task: Whether `relation` is the task's, so that the values may be partitions.
    """
    if column.noun in vocabulary.PROPERTY_COLUMNS and not column.is_constant and roles <= {"to"}:
        used_keys = {used.key for used in relation.columns}
        for other in relation.table.columns:
            if other.noun == "value" or (other.key not in used_keys and not other.is_time):
                return (
                    f"Does {column} name a property, whose value is in column {other.key}? If "
                    f"so, write one relation for each property, with "
                    f"`to: {format_inline_yaml(other.key)}` among its `columns` and "
                    f"{_format_filter(column)}."
                )
    if not _has_few_values(column) or not _may_hold_link_types(relation, column, roles):
        return None
    usage = "It is not used"
    if roles:
        usage = f"It was read as {'the value' if 'value' in roles else 'an attribute'}"
    question = (
        f"Does {column} ({', '.join(column.values)}) give the type of each link? {usage}, and all "
        f"rows form one relation. If so, write one relation for each type, as with "
        f"{_format_filter(column)}."
    )
    if is_task and not relation.table.partitions and column.is_numeric:
        question += f" If it assigns rows to training and test, {_describe_split_remedy(column)}"
    return question


def _may_hold_link_types(relation: RelationDraft, column: ColumnProfile, roles: set[str]) -> bool:
    """Return whether neither its name nor its `roles` explain `column` of `relation`."""
    if column in relation.endpoints or roles & {"type", "time", "name"} or column.is_time:
        return False
    if column.noun in vocabulary.TYPE_COLUMNS:
        return True
    if column.has_word(
        vocabulary.RATINGS | vocabulary.AMOUNTS | vocabulary.MEASURES | vocabulary.TIME_COMPONENTS
    ):
        return False
    if "value" in roles:  # Type codes count from 0, and ratings from 1.
        is_code = column.is_integer and (bool(column.words) or "0" in column.values)
        return is_code and "keep" not in relation.options
    if roles:
        return column.is_numeric and not column.words
    is_fractional = column.is_numeric and not column.is_integer
    is_redundant = any(column.is_alias_of(other) for other in relation.endpoints)
    return not is_fractional and not is_redundant


def _verify_list_column(
    tables: Sequence[TableProfile], column: ColumnProfile, roles: set[str]
) -> str | None:
    """Return a question if a column holds lists that are unused or read as single ids, or None.

    Args:
        tables: All input tables.
        column: The column to verify.
        roles: The roles in which the draft reads `column`.
    """
    if (
        roles - {"from", "to"}
        or column.is_numeric
        or column.is_time
        or column.has_word(vocabulary.NAMES)
    ):
        return None
    if column.has_lists:
        if roles or not column.may_hold_ids:
            return None
        if error := column.find_id_error():
            return describe_unreadable_column(error)
        column_options = column.id_options
    elif _has_space_separated_ids(tables, column, is_used=bool(roles)):
        column_options = {"column": column.key, "split": " "}
    else:
        return None
    usage = "Each whole cell was read as one id" if roles else "It is not used"
    remedy = "set" if roles else "add a relation with"
    role = "from" if roles == {"from"} else "to"
    return (
        f"Does {column} hold lists of ids, as in '{column.values[0][:40]}'? {usage}. If so, "
        f"{remedy} `{role}: {format_inline_yaml(column_options)}` among the `columns`."
    )


def _has_space_separated_ids(
    tables: Sequence[TableProfile], column: ColumnProfile, is_used: bool
) -> bool:
    """Return whether the cells of `column` are lists of ids with spaces between them.

    Args:
        tables: All input tables, whose other columns may hold the same ids.
        column: The column to test.
        is_used: Whether the draft reads its cells as ids. Unused text is often prose.
    """
    lists = [value.split() for value in column.sample]
    if 5 * sum(len(tokens) > 1 for tokens in lists) <= len(lists):
        return False
    tokens = {token for cell_tokens in lists for token in cell_tokens}
    if all(map(_NUMBERED_ID.fullmatch, tokens)):
        return True
    # An id may occur anywhere in a list, whereas a word of a phrase keeps its position.
    leading_tokens = {first for first, *_ in lists}
    moving_tokens = leading_tokens.intersection(token for _, *rest in lists for token in rest)
    if is_used and 2 * len(moving_tokens) >= len(tokens):
        return True
    ids = set(map(canonicalise_id, tokens))
    keys = (
        table.columns[0] for table in tables if table.columns and table.columns[0] is not column
    )
    return any(
        len(ids.intersection(map(canonicalise_id, key.values))) > 0.8 * len(ids) for key in keys
    )


def _verify_name_column(
    draft: ConfigDraft, table: TableProfile, column: ColumnProfile
) -> str | None:
    """Return a question if the unused `column` of `table` has more names than `draft` uses."""
    if not column.has_word(vocabulary.NAMES):
        return None
    for type_name, node_type in draft.node_types.items():
        if node_type.node_list and node_type.node_list.table.has_same_source(table):
            names = node_type.node_list.columns_by_role.get("name")
            if isinstance(names, ColumnProfile) and len(column.values) > 1.5 * len(names.values):
                return (
                    f"Does {column} hold the display name of each {type_name}? It has "
                    f"{len(column.values):,} distinct values, and the drafted column {names.key} "
                    f"only {len(names.values):,}. If so, set "
                    f"`name: {format_inline_yaml(column.key)}` among the `columns` of {type_name}."
                )
    return None
