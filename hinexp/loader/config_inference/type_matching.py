"""Match a column to a node type: by its name or text ids, as small integers overlap by chance."""

from hinexp.loader.config_inference import vocabulary
from hinexp.loader.config_inference.column_profile import ColumnProfile
from hinexp.loader.config_inference.draft import AlternateKey, ConfigDraft, RelationDraft
from hinexp.loader.config_inference.table_profile import TableProfile

MIN_DISTINCTIVE_DIMENSION = 50
"""Smaller matrix dimensions are often equal by chance, and do not identify a node type."""


def compute_overlap(ids: set[str], other_ids: set[str]) -> float:
    """Return the size of the intersection of `ids` and `other_ids` over that of the smaller set."""
    return len(ids & other_ids) / max(min(len(ids), len(other_ids)), 1)


def _compute_jaccard(ids: set[str], other_ids: set[str]) -> float:
    """Return the Jaccard similarity of `ids` and `other_ids`."""
    return len(ids & other_ids) / max(len(ids | other_ids), 1)


def _has_noun(draft: ConfigDraft, type_name: str, noun: str) -> bool:
    """Return whether `noun` is `type_name`, or names a column of that type in `draft`."""
    nouns = [type_name, *(column.noun for column in draft.node_types[type_name].columns)]
    return bool(noun) and noun in nouns


def match_node_type(draft: ConfigDraft, column: ColumnProfile, hint: str = "") -> str | None:
    """Match a column to an existing node type by its name or its text ids.

    Args:
        draft: The draft whose node types are the candidates.
        column: The column to match.
        hint: A noun from the file name, used if the column's name has none.

    Returns:
        The name of the node type, or None if none matches.
    """
    noun, task = column.noun or hint, draft.task
    overlaps = {
        name: compute_overlap(column.ids, node_type.ids)
        for name, node_type in draft.node_types.items()
    }
    candidates = sorted(
        filter(overlaps.__getitem__, overlaps), key=overlaps.__getitem__, reverse=True
    )
    for name in candidates:
        if _has_noun(draft, name, noun):
            return name
    for name in candidates:
        type_ids = draft.node_types[name].ids
        if vocabulary.are_synonyms(noun, name) and _compute_jaccard(column.ids, type_ids) >= 0.5:
            return name
        if noun.endswith(f"_{name}") and overlaps[name] >= 0.8:  # as in `similar_movie`
            return name
        if _shares_text_ids(column.ids, type_ids, name in (task.source, task.target)):
            return name
    words = [noun, *column.words]
    if vocabulary.has_prefix(words, vocabulary.USER_USER_PREFIXES) and task.source in candidates:
        return task.source
    if vocabulary.has_prefix(words, vocabulary.ITEM_ITEM_PREFIXES) and task.target in candidates:
        return task.target
    return None


def _shares_text_ids(ids: set[str], type_ids: set[str], is_task_type: bool) -> bool:
    """Return whether `ids` and `type_ids` share text ids; fewer suffice if `is_task_type`."""
    shared_ids = ids & type_ids
    small_integer_count = sum(node_id.isdecimal() and len(node_id) < 8 for node_id in shared_ids)
    if 2 * small_integer_count >= len(shared_ids):
        return False
    overlap = compute_overlap(ids, type_ids)
    if is_task_type:
        return overlap > 0.1
    return overlap > 0.5 and len(shared_ids) > 2  # Attributes share a few words by chance.


def _match_type_by_ids(draft: ConfigDraft, column: ColumnProfile) -> str | None:
    """Return the task's node type in `draft` whose ids are similar to those of `column`, if any."""
    similarities = {
        name: _compute_jaccard(column.ids, draft.node_types[name].ids)
        for name in (draft.task.source, draft.task.target)
    }
    best_type = max(similarities, key=similarities.__getitem__)
    return best_type if similarities[best_type] >= 0.6 else None


def _match_type_by_dimension(draft: ConfigDraft, column: ColumnProfile) -> str | None:
    """Return the node type of `draft` with the same maximum id as the matrix axis `column`."""
    max_id = max(map(int, column.ids))
    for name, node_type in draft.node_types.items():
        numbers = (int(node_id) for node_id in node_type.ids if node_id.isdecimal())
        if max_id >= MIN_DISTINCTIVE_DIMENSION and max_id == max(numbers, default=0):
            return name
    return None


def _match_alternate_key(
    draft: ConfigDraft, column: ColumnProfile, matched_type: str | None
) -> AlternateKey | None:
    """Match a column to an alternate key by name or, for a bare `id`, by its ids.

    Args:
        draft: The draft whose alternate keys are the candidates.
        column: The column to match.
        matched_type: The node type that the name of the column's file indicates.

    Returns:
        The alternate key, or None if there is none or its primary key matches as many ids.
    """
    keys = [key for key in draft.alternate_keys if key.column is not column]
    for key in keys:
        if column.noun == key.column.noun and column.ids & key.column.ids:
            return key
    candidates = [
        key
        for key in keys
        if column.is_bare_id
        and matched_type in (None, key.primary_type, key.type_name)
        and compute_overlap(column.ids, key.column.ids) >= 0.8
    ]
    if not candidates:
        return None
    best_key = max(candidates, key=lambda key: len(column.ids & key.column.ids))
    margin = len(column.ids & best_key.column.ids) - len(column.ids & best_key.primary_key.ids)
    if margin > 0:
        draft.add_question(
            f"Does {column} hold the ids of {best_key.column}? They match best, so it was joined "
            f"to the {best_key.primary_type} nodes through that file."
        )
        return best_key
    if margin == 0:
        draft.add_question(
            f"Does {column} hold {best_key.primary_type} ids? Or does it hold those of "
            f"{best_key.column}? Both match. If the latter, rename the column to "
            f"{best_key.column.key} and run init again."
        )
    return None


def _ensure_alternate_type(draft: ConfigDraft, key: AlternateKey) -> str:
    """Return the node type of `key`, first adding it to `draft` with its relation if it is new."""
    if key.type_name is None:
        key.type_name = draft.add_node_type(key.column.noun, key.column)
        draft.add_ids(key.primary_type, key.primary_key)
        relation = RelationDraft(
            key.table, {"from": key.primary_key, "to": key.column}, key.primary_type, key.type_name
        )
        draft.add_relation(key.type_name, relation)
    return key.type_name


def assign_node_type(
    draft: ConfigDraft, table: TableProfile, column: ColumnProfile, hint: str = ""
) -> str:
    """Add a column's ids to the matching node type, or to a new one.

    Args:
        draft: The draft to extend. It gets a question if the match is uncertain.
        table: The table that contains `column`.
        column: The column of ids.
        hint: A noun from the file name, used if the column's name has none.

    Returns:
        The name of the node type.
    """
    noun, task_types = column.noun or hint, (draft.task.source, draft.task.target)
    name = match_node_type(draft, column, hint)
    if alternate_key := _match_alternate_key(draft, column, name):
        return draft.add_ids(_ensure_alternate_type(draft, alternate_key), column)
    if not name and not noun:
        if table.is_matrix and all(map(str.isdecimal, column.ids)):
            name = _match_type_by_dimension(draft, column)
        if not name and (column is table.id_candidates[0] or column.is_bare_id):
            name = _match_type_by_ids(draft, column)
        if name:
            draft.add_question(
                f"Does column {column.key} of {table} hold {name} ids? Its numbers match those, "
                "but no name confirms it."
            )
    if not name:
        if noun in task_types:
            draft.add_question(
                f"Does {column} hold {noun} ids? None of them matches, so they form a new type."
            )
        generated_name = "_".join([table.name, *(column.words or [str(column.key)])])
        name = draft.add_node_type(noun or generated_name, column)
        draft.node_types[name].has_generated_name = not (column.words or hint)
        return name
    overlap = compute_overlap(column.ids, draft.node_types[name].ids)
    has_integer_ids = all(map(str.isdecimal, column.ids))
    if has_integer_ids and not _has_noun(draft, name, column.noun) and overlap < 0.95:
        draft.add_question(
            f"Does {column} hold {name} ids? Only {overlap:.0%} of them match, which may be by "
            "chance. They were joined. If a file maps one to the other, pass it too."
        )
    elif overlap < 0.2 and name in task_types:
        draft.add_question(f"Does {column} hold {name} ids? Only {overlap:.0%} of them match.")
    return draft.add_ids(name, column)
