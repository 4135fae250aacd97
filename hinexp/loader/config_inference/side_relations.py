"""Add side information to a draft: node tables with one row per node, and tables of links."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from hinexp.loader.config_inference import vocabulary
from hinexp.loader.config_inference.column_profile import (
    ColumnProfile,
    compute_pair_overlap,
    compute_reciprocity,
)
from hinexp.loader.config_inference.draft import (
    AlternateKey,
    ColumnSelection,
    ConfigDraft,
    RelationDraft,
    describe_unreadable_column,
)
from hinexp.loader.config_inference.node_features import add_node_features
from hinexp.loader.config_inference.table_profile import TableProfile
from hinexp.loader.config_inference.type_matching import (
    assign_node_type,
    compute_overlap,
    match_node_type,
)


def add_side_relations(draft: ConfigDraft, tables: Sequence[TableProfile]) -> None:
    """Add the relations and display names in `tables` to `draft`, which has its task."""
    pending = [_drop_unreadable_columns(draft, table) for table in tables]
    draft.alternate_keys = [key for table in pending for key in _find_alternate_keys(draft, table)]
    # A file name with two nouns, such as `user_groups`, gives a new type the best name.
    pending.sort(key=lambda table: len(table.extract_nouns()) < 2)
    while pending:
        # Tables with an existing type go first, as they may define the types of the others.
        table = next((table for table in pending if _has_existing_type(draft, table)), pending[0])
        pending.remove(table)
        if primary_key := _find_primary_key(draft, table):
            _add_node_table(draft, table, primary_key)
        elif table.endpoints:
            _add_link_table(draft, table, *table.endpoints)


def _drop_unreadable_columns(draft: ConfigDraft, table: TableProfile) -> TableProfile:
    """Return `table` without the columns that are unreadable as ids, with questions in `draft`."""
    unreadable_keys = []
    for column in table.id_candidates:
        error = column.find_id_error()
        if error or not column.raw_ids:
            unreadable_keys.append(column.key)
        if error and not column.is_vector and (column.is_id or column in (table.endpoints or ())):
            draft.add_question(describe_unreadable_column(error))
    return replace(table, ignored_keys=unreadable_keys) if unreadable_keys else table


def _find_alternate_keys(draft: ConfigDraft, table: TableProfile) -> Iterator[AlternateKey]:
    """Yield the named id columns of `table` that map one to one to a node type of `draft`."""
    type_by_column = {
        column: match_node_type(draft, column)
        for column in table.id_candidates
        if column.is_id and column.noun and column.is_unique and not column.has_lists
    }
    unmatched = [column for column, type_name in type_by_column.items() if not type_name]
    for primary_key, type_name in type_by_column.items():
        if type_name:
            yield from (AlternateKey(table, primary_key, type_name, column) for column in unmatched)


def _infer_type_hints(draft: ConfigDraft, table: TableProfile) -> tuple[str, str]:
    """Return the types in `draft`, or new nouns, that the name of `table` gives its id columns."""
    task = draft.task
    if table.is_user_user:
        return task.source, task.source
    if vocabulary.has_prefix(table.words, vocabulary.ITEM_ITEM_PREFIXES):
        return task.target, task.target
    first, second, *_ = [*table.extract_nouns(list(draft.node_types)), "", ""]
    return first, second


def _has_existing_type(draft: ConfigDraft, table: TableProfile) -> bool:
    """Return whether one of the first two id columns of `table` matches a type of `draft`."""
    hinted_columns = zip(table.id_candidates, _infer_type_hints(draft, table), strict=False)
    return any(match_node_type(draft, column, hint) for column, hint in hinted_columns)


def _find_primary_key(draft: ConfigDraft, table: TableProfile) -> ColumnProfile | None:
    """Return the column of `table` with one row per node, preferring the types of `draft`."""
    if not table.id_candidates or table.is_adjacency_list:
        return None
    first, hint = table.id_candidates[0], _infer_type_hints(draft, table)[0]
    endpoint_types = [match_node_type(draft, column) for column in table.endpoints or ()]
    has_task_types = endpoint_types == [draft.task.source, draft.task.target]
    # Yelp's `user.json` has a column of friends, and is still a node table.
    is_named_node_table = (
        len(table.extract_nouns()) == 1 and first.is_unique and len(table.columns) > 2
    )
    if (has_task_types or table.is_user_user) and not is_named_node_table:
        return None
    overlaps = {}
    for column in table.id_candidates:
        if column.is_unique and not column.has_lists:
            column_hint = hint if column is first or column.is_id else ""
            if type_name := match_node_type(draft, column, column_hint):
                overlaps[column] = compute_overlap(column.ids, draft.node_types[type_name].ids)
    if overlaps:
        return max(overlaps, key=overlaps.__getitem__)
    # The row ids of a link table are not a primary key of nodes.
    is_link_table = any(
        type_name and not column.has_lists
        for column, type_name in zip(table.endpoints or (), endpoint_types, strict=True)
    )
    for column in table.id_candidates:
        if column.is_bare_id and column.is_unique and not is_link_table:
            return column
    is_link_id = table.has_header and table.endpoints and first not in table.endpoints
    return first if first.is_unique and not is_link_id else None


def _add_link_table(
    draft: ConfigDraft, table: TableProfile, first: ColumnProfile, second: ColumnProfile
) -> None:
    """Add the relation between the columns `first` and `second` of `table` to `draft`."""
    task = draft.task
    hints = _infer_type_hints(draft, table)
    if table.columns.index(first) > table.columns.index(second):
        hints = ("", "")
    others = [
        column
        for column in table.id_candidates
        if column not in (first, second, table.value_column)
    ]
    tag_column = next(filter(_may_be_tag, others), None)

    # An unnamed copy of the task would get a new target type, from which the split cannot remove
    # held-out pairs.
    is_unnamed = not (first.noun or second.noun or hints[1])
    if is_unnamed and not tag_column:
        pairs = task.endpoints, (first, second)
        if max(compute_pair_overlap(*pairs), compute_pair_overlap(pairs[1], pairs[0])) > 0.8:
            draft.skip_table(
                table, f"Does {table} duplicate the task's links? It seems to, so it was skipped."
            )
            return

    source = assign_node_type(draft, table, first, hints[0])
    if is_unnamed and compute_reciprocity(first, second) > 0.9:
        target = draft.add_ids(source, second)
    else:
        is_edge_list = first.words and not first.noun and not second.noun  # `from` and `to`
        target = assign_node_type(
            draft, table, second, hints[1] or (source if is_edge_list else "")
        )
        if is_unnamed and draft.node_types[target].columns == [second]:
            draft.add_question(
                f"What does column {second.key} of {table} hold? It has no name, so it forms the "
                f"new type {target}. If it holds the ids of another type, set that as `to`."
            )
    relation = RelationDraft(table, {"from": first, "to": second}, source, target)
    if tag_column and source != target and {source, target} == {task.source, task.target}:
        users, items = (first, second) if source == task.source else (second, first)
        relation = RelationDraft(
            table,
            {"from": items, "to": tag_column, "task_from": users, "task_to": items},
            task.target,
            assign_node_type(draft, table, tag_column),
        )
    draft.add_value_and_time(relation, include_time="time" in task.columns_by_role)
    _add_deduplicated_relation(draft, relation)


def _add_deduplicated_relation(draft: ConfigDraft, relation: RelationDraft) -> None:
    """Add `relation` to `draft`. Of two with equal links, keep the one with more columns."""
    for name, other in draft.side_relations.items():
        if _have_equal_links(relation, other):
            retained, duplicate = sorted([other, relation], key=_score_relation, reverse=True)
            draft.skip_table(
                duplicate.table,
                f"Does {duplicate.table} duplicate the links of {retained.table}? It was skipped.",
            )
            if retained is other:
                return
            del draft.relations[name]
    draft.add_relation(relation.table.name, relation)


def _score_relation(relation: RelationDraft) -> tuple[bool, int]:
    """Return a sort key for `relation` that favours `task_from`, which prevents leakage."""
    return "task_from" in relation.columns_by_role, len(relation.columns_by_role)


def _have_equal_links(relation: RelationDraft, other: RelationDraft) -> bool:
    """Return whether `relation` and `other` have the same node types and the same pairs."""
    has_flags = isinstance(other.columns_by_role["to"], list)
    if has_flags or (relation.source, relation.target) != (other.source, other.target):
        return False
    pairs, other_pairs = relation.endpoints, other.endpoints
    return compute_pair_overlap(pairs, other_pairs) == compute_pair_overlap(other_pairs, pairs) == 1


def _may_be_tag(column: ColumnProfile) -> bool:
    """Return whether `column` may annotate links, as the tag that a user gave an item does."""
    if column.is_constant or column.noun in vocabulary.RECORDS or column.is_row_number:
        return False
    if column.noun in vocabulary.CATEGORIES:
        return True
    return not column.is_unique and (column.is_id or not (column.words or column.is_numeric))


def _add_node_table(draft: ConfigDraft, table: TableProfile, primary_key: ColumnProfile) -> None:
    """Add the display names and attributes in `table` of the nodes `primary_key` to `draft`."""
    key_hint, attribute_hint = _infer_type_hints(draft, table)
    type_name = assign_node_type(draft, table, primary_key, key_hint)
    node_type = draft.node_types[type_name]
    others = [
        column for column in table.columns if column is not primary_key and not column.is_constant
    ]
    name_column = _find_name_column(type_name, others, is_link_file=bool(attribute_hint))
    if name_column and not node_type.node_list:
        node_type.node_list = ColumnSelection(table, {"id": primary_key, "name": name_column})

    flags = [column for column in others if column.is_flag and not column.null_values]
    if len(flags) > 2:
        flag_type = draft.add_node_type(f"{type_name}_flag", flags[0])
        draft.node_types[flag_type].ids.clear()  # Its ids are the columns, not their values.
        draft.node_types[flag_type].columns.clear()
        relation = RelationDraft(table, {"from": primary_key, "to": flags}, type_name, flag_type)
        draft.add_relation(flag_type, relation)
    has_two_columns = len(others) == 1
    alternate_columns = [key.column for key in draft.alternate_keys]
    for column in others:
        if column is name_column or column in alternate_columns or not column.may_hold_ids:
            continue
        if column.has_word(vocabulary.DESCRIPTIONS) and column.is_prose and column.has_lists:
            continue  # Its commas are punctuation.
        # A unique id of no existing type, as in a table of renumbered ids, connects no nodes.
        connects_nodes = not column.is_unique or match_node_type(draft, column, attribute_hint)
        is_endpoint = has_two_columns and connects_nodes and not column.is_boolean
        if is_endpoint or _is_attribute(column, others):
            target = assign_node_type(
                draft, table, column, attribute_hint if has_two_columns else ""
            )
            name = column.noun or (table.name if has_two_columns else target)
            relation = RelationDraft(table, {"from": primary_key, "to": column}, type_name, target)
            draft.add_relation(name, relation)
    add_node_features(draft, type_name, table, primary_key)


def _find_name_column(
    type_name: str, columns: Sequence[ColumnProfile], is_link_file: bool
) -> ColumnProfile | None:
    """Find the display names in a node table.

    Args:
        type_name: The node type of the table's primary key.
        columns: The table's other columns.
        is_link_file: Whether the file name has a second noun, as `item_brand.dat` has.

    Returns:
        The column of display names, or None.
    """
    node_nouns = vocabulary.ITEMS | vocabulary.USERS | {"original"}
    matches = []
    for column in columns:
        qualifiers = [word for word in column.words if word not in vocabulary.NAMES]
        is_about_nodes = not qualifiers or qualifiers == [type_name] or qualifiers[0] in node_nouns
        if column.has_word(vocabulary.NAMES) and is_about_nodes:
            matches.append(column)
    if matches:
        return min(matches, key=lambda column: len(column.words))
    # Fall back on nearly unique text that contains spaces, or is the only other column.
    for column in columns:
        is_text = column.may_hold_ids and not column.is_numeric and not column.is_id
        if is_text and column.distinct_ratio > 0.8 and not column.has_lists:
            is_phrase = not column.words and any(" " in value for value in column.values[:50])
            if is_phrase or (len(columns) == 1 and not is_link_file):
                return column
    return None


def _is_attribute(column: ColumnProfile, columns: Sequence[ColumnProfile]) -> bool:
    """Return whether nodes share the values of `column`, and no id among `columns` restates it."""
    if column.has_lists:
        if column.has_word(vocabulary.NAMES):
            return False
        return sum(map(len, column.raw_ids)) < 50 * len(column.raw_ids)
    is_nested = "." in str(column.key) and not column.is_id
    is_alias = any(other.is_id and column.is_alias_of(other) for other in columns)
    if is_nested or is_alias or column.is_boolean:
        return False
    if column.is_id:
        return column.distinct_ratio < 0.9
    # Numbers without a category name may be ages or counts.
    is_categorical = not column.is_numeric or column.noun in vocabulary.CATEGORIES
    return is_categorical and column.distinct_ratio <= 0.6
