"""The column of the task's table that assigns each row to a partition of a predefined split."""

from collections.abc import Sequence
from typing import Self

from hinexp.loader.rows import ParsedEdges
from hinexp.settings.source import ColumnOrName, Columns


class PartitionedColumns(Columns):
    """A relation's columns, with the one that `split.column` names."""

    partition: ColumnOrName

    @classmethod
    def from_columns(cls, columns: Columns, partition_column: int | str) -> Self:
        """Return `columns` with `partition_column` added."""
        return cls.model_validate(columns.to_config() | {"partition": partition_column})


def collect_partition_labels(tables: Sequence[ParsedEdges]) -> list[str] | None:
    """Return the sorted values of the partition column of `tables`, or None if there is none."""
    if "partition" not in tables[0].ids:
        return None
    return sorted(set().union(*(table.ids["partition"].labels for table in tables)))
