"""Ask about what the files leave open in the protocol: split columns, order and repeats."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from hinexp.graph.network import Network
from hinexp.loader.config_inference import vocabulary
from hinexp.loader.config_inference.column_profile import ColumnProfile
from hinexp.loader.config_inference.draft import ConfigDraft
from hinexp.loader.config_inference.table_profile import TableProfile
from hinexp.loader.rows import read_rows
from hinexp.settings.source import Columns

MIN_REPEAT_FRACTION = 0.05
"""A smaller fraction of repeated events raises no question."""


def find_split_column(table: TableProfile) -> ColumnProfile | None:
    """Return the only column of `table` whose values all name partitions, if there is one."""
    matches = [
        column
        for column in table.columns
        if {"train", "test"} <= _collect_partitions(column) <= {"train", "validation", "test"}
        and not column.null_count
    ]
    return matches[0] if len(matches) == 1 and not table.partitions else None


def build_column_split(column: ColumnProfile) -> dict[str, Any]:
    """Return a `split` by `column`.

    Unless its values name a training and a test partition, they are a proposal: the most frequent
    for training, the last for testing, and the other one of three for validation.
    """
    partitions = [vocabulary.PARTITION_BY_WORD.get(value.lower()) for value in column.values]
    partition_by_value = dict(zip(column.values, partitions, strict=True))
    if not {"train", "test"} <= set(partitions):
        values = sorted(
            column.values, key=lambda value: (value != column.most_frequent_value, value)
        )
        partition_by_value = dict.fromkeys(values, "train")
        partition_by_value[values[-1]] = "test"
        if len(values) == 3:
            partition_by_value[values[1]] = "validation"
    split: dict[str, Any] = {"by": "column", "column": column.key}
    for partition in ("train", "validation", "test"):
        labels = [
            parse_plain_integer(value)
            for value in partition_by_value
            if partition_by_value[value] == partition
        ]
        if labels:
            split[partition] = labels[0] if len(labels) == 1 else labels
    return split


def parse_plain_integer(value: str) -> int | str:
    """Return `value` as an integer if that has the same spelling, and else unchanged."""
    return int(value) if value.isdecimal() and str(int(value)) == value else value


def _collect_partitions(column: ColumnProfile) -> set[str | None]:
    """Return the partitions that the values of `column` name, with None for any other value."""
    return {vocabulary.PARTITION_BY_WORD.get(value.lower()) for value in column.sample}


def verify_protocol(draft: ConfigDraft, network: Network) -> Iterator[str]:
    """Yield questions about the order and the repeats of the task of `draft` in `network`."""
    task = draft.task
    is_predefined = bool(task.table.partitions or draft.split_column)
    is_timed = "time" in task.columns_by_role
    may_be_ordered = not (is_timed or is_predefined) and _may_be_ordered(draft)
    if may_be_ordered:
        yield (
            f"Does {task.table} list each {task.source}'s {task.target} ids in chronological "
            f"order? They are not sorted, and the drafted split is random. If so, give "
            f"{draft.task_name} `ordered: true`, and set `split: {{by: time, leave_out: 1}}`."
        )
    records = network.relations[draft.task_name].records
    if records is None or not (is_timed or is_predefined or may_be_ordered):
        return
    fields = [name for name in ("source", "target", "time") if name in records.rows]
    events = pd.DataFrame({name: records.rows[name] for name in fields})
    if is_timed:  # The rows of a pair with equal times are one event.
        events = events.drop_duplicates()
    repeat_fraction = events.duplicated(["source", "target"]).mean()
    if repeat_fraction >= MIN_REPEAT_FRACTION:
        yield (
            "Should repeats, such as repurchases, be predicted too? "
            f"{repeat_fraction:.0%} of the events in {task.table} repeat a pair, and the draft "
            "tests new pairs only. If so, set "
            f"`task: {{relation: {draft.task_name}, allow_repeats: true}}`."
        )


def _may_be_ordered(draft: ConfigDraft) -> bool:
    """Return whether the task of `draft` has only lists of targets, which are not sorted by id."""
    table, (source, target) = draft.task.table, draft.task.endpoints
    is_pair_list = not table.has_header and len(table.columns) == 2
    if table.is_matrix or draft.task.source == draft.task.target:
        return False
    if not (table.is_adjacency_list or is_pair_list):
        return False
    columns = Columns.model_validate({"from": source.id_options, "to": target.id_options})
    rows = read_rows(source.raw_tables[0], columns, requires_target=False)
    is_same_source = np.diff(rows.fields["source"]) == 0
    if np.count_nonzero(~is_same_source) >= len(source.values):
        return False  # The rows of a source are not adjacent.
    labels = np.array(rows.ids["target"].labels)
    text_order, numeric_order = np.argsort(labels), np.lexsort((labels, np.char.str_len(labels)))
    return all(
        (np.diff(np.argsort(order)[rows.fields["target"]])[is_same_source] < 0).any()
        for order in (text_order, numeric_order)
    )
