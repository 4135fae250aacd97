"""Reconcile ids across files: zero-based against one-based numbering, and spelling variants."""

import re
from collections.abc import Iterator

from hinexp.graph.nodes import normalise_number
from hinexp.loader.config_inference.column_profile import ColumnProfile
from hinexp.loader.config_inference.draft import ConfigDraft
from hinexp.loader.node_types import canonicalise_id

_MIXED_CASE_CODE = re.compile(r"\d.*[a-z].*[A-Z]|[a-z].*[A-Z].*\d")


def align_ids(draft: ConfigDraft) -> None:
    """Set the `offset` of columns and the `ids` key of node types in `draft`, with questions."""
    _infer_offsets(draft)
    for type_name in draft.node_types:
        _infer_id_matching(draft, type_name)


def _infer_offsets(draft: ConfigDraft) -> None:
    """Shift the columns of `draft` that are one-based beside a zero-based task, or the reverse."""
    task = draft.task
    offset_by_column: dict[ColumnProfile, int] = {}
    is_confirmed = False
    for type_name in dict.fromkeys([task.source, task.target]):
        node_type = draft.node_types[type_name]
        if not all(map(str.isdecimal, node_type.ids)):
            continue
        task_columns = [column for column in node_type.columns if column in task.columns]
        task_ids = {int(node_id) for column in task_columns for node_id in column.ids}
        task_min, task_max = min(task_ids, default=0), max(task_ids, default=0)
        if task_min > 1:
            continue
        for column in (column for column in node_type.columns if column not in task_columns):
            column_min, column_max = min(map(int, column.ids)), max(map(int, column.ids))
            if task_min == 0 and column_min > 0 and column_max <= task_max + 1:
                offset_by_column[column] = -1
                is_confirmed |= column_max == task_max + 1
            elif task_min == 1 and column_min == 0 and column_max < task_max:
                offset_by_column[column] = 1
                is_confirmed |= column_max == task_max - 1
    files = ", ".join(dict.fromkeys(column.raw_tables[0].name for column in offset_by_column))
    question = f"Do the ids of {files} start at another number than those of {task.table}?"
    if is_confirmed:
        for column, offset in offset_by_column.items():
            column.offset = offset
        draft.add_question(f"{question} Their ranges suggest it, so `offset` shifts them by one.")
    elif any(offset == 1 or _has_dense_ids(column) for column, offset in offset_by_column.items()):
        draft.add_question(
            f"{question} Only one side has the id 0. If so, give those columns an `offset` of -1 "
            "or 1."
        )


def _has_dense_ids(column: ColumnProfile) -> bool:
    """Return whether `column` contains more than half of the integers up to its maximum."""
    return 2 * len(column.ids) > max(map(int, column.ids))


def _iterate_lookup_ids(draft: ConfigDraft, type_name: str) -> Iterator[str]:
    """Yield the raw ids that a knowledge graph of `draft` looks up among those of `type_name`."""
    for entity_type, entities in draft.node_types.items():
        if entities.entity_mapping:
            item_column, entity_column = entities.entity_mapping.columns
            if type_name in (entities.includes, entity_type):
                yield from (entity_column if type_name == entity_type else item_column).raw_ids
        elif entities.includes == type_name:
            for column in entities.columns:
                yield from column.raw_ids


def _infer_id_matching(draft: ConfigDraft, type_name: str) -> None:
    """Set the `ids` key of `type_name` in `draft` if it has variants such as `Visa` and `VISA`."""
    node_type = draft.node_types[type_name]
    raw_ids = set().union(*(column.raw_ids for column in node_type.columns))
    lookup_ids = _iterate_lookup_ids(draft, type_name)
    raw_ids |= {raw_id for raw_id in lookup_ids if canonicalise_id(raw_id) in node_type.ids}
    if len(raw_ids) == len(node_type.ids):
        return
    for merge_mode, normalize_id in (("ignore_case", str.casefold), ("numbers", normalise_number)):
        first_variants: dict[str, str] = {}
        for raw_id in sorted(raw_ids):
            variant = first_variants.setdefault(normalize_id(raw_id), raw_id)
            if variant == raw_id:
                continue
            # Generated codes, such as `aB3x` and `ab3X` or `007` and `7`, are distinct ids.
            share_column = any({variant, raw_id} <= column.raw_ids for column in node_type.columns)
            is_code = _MIXED_CASE_CODE.search(variant + raw_id) and " " not in variant
            are_distinct = share_column and (is_code or (variant + raw_id).isdecimal())
            node_type.id_matching = "exact" if are_distinct else merge_mode
            action, other_mode = (
                ("kept distinct", merge_mode) if are_distinct else ("merged", "exact")
            )
            draft.add_question(
                f"Are '{variant}' and '{raw_id}' the same {type_name}? Such ids were {action}. "
                f"If that is wrong, set `ids: {other_mode}`."
            )
            return
