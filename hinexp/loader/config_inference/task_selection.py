"""Select the table with the links to predict, and infer its node types and attributes."""

from collections.abc import Mapping, Sequence

from hinexp.loader.config_inference import vocabulary
from hinexp.loader.config_inference.column_profile import (
    ColumnPair,
    ColumnProfile,
    compute_reciprocity,
)
from hinexp.loader.config_inference.draft import (
    ColumnSelection,
    ConfigDraft,
    RelationDraft,
    describe_unreadable_column,
)
from hinexp.loader.config_inference.protocol_checks import find_split_column
from hinexp.loader.config_inference.table_profile import TableProfile
from hinexp.loader.table import ColumnKey
from hinexp.support.errors import UserError


def add_task(draft: ConfigDraft, tables: Sequence[TableProfile]) -> TableProfile:
    """Add the task's relation, and the attributes in the same table, to an empty draft.

    Args:
        draft: The draft to extend.
        tables: All input tables.

    Returns:
        The table of the task.

    Raises:
        UserError: If none of `tables` holds links.
    """
    link_tables = list(filter(_has_links, tables))
    if not link_tables:
        raise UserError(" ".join([_describe_missing_links(tables), *draft.questions]))
    table, *others = sorted(link_tables, key=_score_task_table, reverse=True)
    alternatives = [other for other in others if _is_user_item(other) and not _has_tags(other)]
    if alternatives and not table.partitions:
        draft.add_question(
            f"Is {table} what you want to predict, and not {alternatives[0]}? See `task`."
        )

    source, target = _select_endpoints(table, tables)
    source_type, target_type = _infer_type_names(table, source, target, tables)
    draft.add_ids(source_type, source)
    if _is_homogeneous(table, source, target):
        target_type = draft.add_ids(source_type, target)
    else:
        target_type = draft.add_node_type(target_type, target)
    task = RelationDraft(table, {"from": source, "to": target}, source_type, target_type)
    draft.add_relation(table.name, task)
    draft.add_value_and_time(task)
    split_column = find_split_column(table)
    if split_column and split_column not in task.columns:
        draft.split_column = split_column
    _add_attributes(draft)
    _add_endpoint_questions(draft)
    return table


def _describe_missing_links(tables: Sequence[TableProfile]) -> str:
    """Return the error message for `tables` of which none holds links."""
    message = (
        "none of the files holds links: two columns of ids, with several rows for an id. If "
        "each line is an id and its neighbours, pass --format adjacency. If the cells are a "
        "matrix, pass --dense matrix. If titles precede the header, pass --skip-rows."
    )
    if tables and tables[0].columns:
        keys = ", ".join(str(column.key) for column in tables[0].columns[:12])
        message += f" {tables[0]} was read with the columns {keys}."
    return message


def _has_links(table: TableProfile) -> bool:
    """Return whether the rows of `table` are links, and not nodes with their attributes."""
    if not table.endpoints or any(column.values == ["[]"] for column in table.endpoints):
        return False
    source, target = table.endpoints
    if source.is_unique and source.noun not in vocabulary.USERS:
        return "format" in table.reader_options and not table.has_header
    return not source.is_unique or target.has_lists or target.noun in vocabulary.ITEMS


def _is_user_item(table: TableProfile) -> bool:
    """Return whether the names in `table` indicate links between users and items."""
    nouns = {*(column.noun for column in table.endpoints or ()), *table.extract_nouns()}
    is_node_table = bool(table.endpoints and table.endpoints[0].is_unique)
    return bool(nouns & vocabulary.USERS and nouns & vocabulary.ITEMS) and not is_node_table


def _has_tags(table: TableProfile) -> bool:
    """Return whether `table` has a column of tags."""
    return any(column.noun == "tag" for column in table.columns)


def _score_task_table(table: TableProfile) -> tuple[int, ...]:
    """Return a sort key that is higher if `table` more likely holds the links to predict."""
    is_node_table = table.columns[0].is_unique and not _is_user_item(table)
    return (
        not table.is_knowledge_graph,
        bool(table.partitions),
        not table.is_user_user,
        table.has_word(vocabulary.INTERACTIONS),
        not is_node_table,
        _is_user_item(table),
        bool(table.value_column and table.value_column.has_word(vocabulary.RATINGS)),
        not _has_tags(table),
        bool(table.time_column),
        bool(table.value_column),
        len(table.columns[0].codes),
    )


def _select_endpoints(table: TableProfile, tables: Sequence[TableProfile]) -> ColumnPair:
    """Return the query and target columns of `table`, preferring ids that other `tables` have."""
    assert table.endpoints
    first, second = table.endpoints
    other_keys = {column.key for other in tables if other is not table for column in other.columns}
    if second.noun and second.noun != first.noun and second.key not in other_keys:
        alternatives = (
            column
            for column in table.id_candidates
            if column.noun == second.noun and column.key in other_keys
        )
        second = next(alternatives, second)
    nouns = table.extract_nouns()
    is_reversed = len(nouns) == 2 and nouns[0] in vocabulary.ITEMS and nouns[1] in vocabulary.USERS
    return (second, first) if is_reversed and not table.has_header else (first, second)


def _infer_type_names(
    table: TableProfile,
    source: ColumnProfile,
    target: ColumnProfile,
    tables: Sequence[TableProfile],
) -> tuple[str, str]:
    """Return type names for `source` and `target`, from `table` or else the other `tables`."""
    own_nouns = table.extract_nouns()
    if vocabulary.USERS.isdisjoint(own_nouns):
        own_nouns = []
    other_nouns = [noun for other in tables for noun in other.extract_nouns()[:1]]
    user_nouns = [noun for noun in own_nouns + other_nouns if noun in vocabulary.USERS]
    item_nouns = [noun for noun in own_nouns if noun not in vocabulary.USERS]
    if "item" not in other_nouns:
        item_nouns += [noun for noun in other_nouns if noun in vocabulary.ITEMS]
    return source.noun or [*user_nouns, "user"][0], target.noun or [*item_nouns, "item"][0]


def _is_homogeneous(table: TableProfile, source: ColumnProfile, target: ColumnProfile) -> bool:
    """Return whether the columns `source` and `target` of `table` hold one node type."""
    if table.is_user_user or (source.noun and source.noun == target.noun):
        return True
    if vocabulary.has_prefix(target.words, vocabulary.ITEM_ITEM_PREFIXES):
        return True
    is_edge_list = source.has_word(vocabulary.ENDPOINT_WORDS) and not (source.noun or target.noun)
    if source.is_numeric and not is_edge_list:  # Any two columns of small integers overlap.
        return not target.noun and compute_reciprocity(source, target) > 0.9
    return 2 * len(source.ids & target.ids) > len(target.ids)


def _add_endpoint_questions(draft: ConfigDraft) -> None:
    """Add questions to `draft` if the task's columns are ambiguous or have missing values."""
    task = draft.task
    table, (source, target) = task.table, task.endpoints
    question = (
        f"Is column {source.key} of {table} the {task.source} to recommend to, and column "
        f"{target.key} the {task.target} to recommend?"
    )
    used_columns = [*task.columns, draft.split_column]
    others = [column for column in table.id_candidates if column not in used_columns]
    has_other_item_ids = any(column.is_id and column.noun in vocabulary.ITEMS for column in others)
    is_target_evident = not others or target.is_id or target.noun in vocabulary.ITEMS
    if not table.has_header:
        if not table.is_adjacency_list or source.key != 1:
            sentences = [question, "There is no header.", *_describe_other_columns(draft)]
            draft.add_question(" ".join(sentences))
    elif source.noun not in vocabulary.USERS and target.noun not in vocabulary.ITEMS:
        draft.add_question(f"{question} The first line was read as a header, with unknown names.")
    elif source.noun not in vocabulary.USERS or has_other_item_ids or not is_target_evident:
        draft.add_question(f"{question} Other columns might be meant.")
    if not table.is_adjacency_list:
        draft.report_null_rows(source)
        draft.report_null_rows(target)


def _describe_other_columns(draft: ConfigDraft) -> list[str]:
    """Return sentences that state how `draft` uses the other columns of the task's table."""
    task = draft.task
    type_by_attribute: dict[ColumnKey, str] = {}
    for relation in draft.side_relations.values():
        node_list = draft.node_types[relation.target].node_list
        for column in [relation.endpoints[1], *(node_list.columns if node_list else [])]:
            type_by_attribute[column.key] = relation.source
    sentences = [
        f"Column {column.key} was read as the {role}."
        for role, column in task.columns_by_role.items()
        if role in ("value", "time") and isinstance(column, ColumnProfile)
    ]
    sentences += [
        f"Column {key} has one value for each {type_name}, and was read as its attribute."
        for key, type_name in type_by_attribute.items()
    ]
    roles = draft.get_roles(task.table)
    if unused_keys := [str(column.key) for column in task.table.columns if column.key not in roles]:
        sentences.append(f"Not used: {', '.join(unused_keys)}.")
    return sentences


def _add_attributes(draft: ConfigDraft) -> None:
    """Add a relation to `draft` for each tag or attribute column in the task's table.

    The splitter removes such a row with its link. Of a predefined split, only the training file
    is read.
    """
    task = draft.task
    source, target = task.endpoints
    table = task.table.partitions.get("train", task.table)
    column_by_key = {column.key: column for column in table.columns}
    if source.key not in column_by_key or target.key not in column_by_key:
        return
    endpoints = {task.target: column_by_key[target.key], task.source: column_by_key[source.key]}
    used_keys = draft.get_roles(table)
    candidates = [
        column
        for column in table.id_candidates
        if column.key not in used_keys and _may_be_attribute(column)
    ]
    for column in sorted(candidates, key=lambda column: not column.is_id):
        owner_type = _find_owner_type(column, endpoints)
        if owner_type is None or _add_display_names(draft, table, column):
            continue
        if error := column.find_id_error():
            draft.add_question(describe_unreadable_column(error))
            continue
        attribute_type = draft.add_node_type(column.noun or f"{owner_type}_{column.key}", column)
        draft.node_types[attribute_type].has_generated_name = not column.noun
        relation = RelationDraft(
            table, {"from": endpoints[owner_type], "to": column}, owner_type, attribute_type
        )
        draft.add_relation(attribute_type, relation)


def _may_be_attribute(column: ColumnProfile) -> bool:
    """Return whether `column` may hold a categorical attribute."""
    if column.is_constant or column.is_boolean:
        return False
    if not column.words:
        return True
    is_categorical = not column.is_numeric or column.is_id or column.has_word(vocabulary.CATEGORIES)
    return bool(column.noun) and is_categorical


def _find_owner_type(column: ColumnProfile, endpoints: Mapping[str, ColumnProfile]) -> str | None:
    """Return the type among `endpoints`, items first, of which `column` is an attribute, if any."""
    # An unnamed number per user is often an age, so only the items are considered for it.
    is_unnamed_number = column.is_numeric and not column.words
    for type_name in list(endpoints)[:1] if is_unnamed_number else endpoints:
        if column.noun == "tag" or column.is_attribute_of(endpoints[type_name]):
            return type_name
    return None


def _add_display_names(draft: ConfigDraft, table: TableProfile, column: ColumnProfile) -> bool:
    """Return whether `column` of `table` restates an attribute in `draft`.

    If it does and is text, it becomes the display names of that attribute.
    """
    for relation in draft.side_relations.values():
        _, id_column = relation.endpoints
        if column.is_alias_of(id_column):
            if not column.is_numeric:
                node_list = ColumnSelection(table, {"id": id_column, "name": column})
                draft.node_types[relation.target].node_list = node_list
            return True
    return False
