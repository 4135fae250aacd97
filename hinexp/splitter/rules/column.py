"""A predefined split, read from a column of the task's table."""

from itertools import combinations
from typing import Self

import numpy as np
from pydantic import model_validator

from hinexp.graph.matrices import Array
from hinexp.graph.nodes import normalise_case, normalise_number
from hinexp.settings.base import Names
from hinexp.splitter.links import TaskLinks
from hinexp.splitter.rules.predefined import PartitionMasks, PredefinedSplit, validate_disjoint
from hinexp.support.errors import UserError


class ColumnSplit(PredefinedSplit):
    """Reads a predefined split from a column of the task's table."""

    column: int | str
    """The column's name, or its position from 1 in a file without a header."""
    train: Names
    """The value or values that mark a training row."""
    test: Names
    """The value or values that mark a test row."""
    validation: Names = []
    """The value or values that mark a validation row. Without them, validation links are drawn at
    random when needed."""

    @property
    def has_validation(self) -> bool:
        return bool(self.validation)

    @property
    def labels_by_part(self) -> dict[str, set[str]]:
        """The normalised values of each partition that has any."""
        parts = {"train": self.train, "validation": self.validation, "test": self.test}
        return {
            part: set(map(_normalise_label, labels)) for part, labels in parts.items() if labels
        }

    def build_masks(self, links: TaskLinks) -> PartitionMasks:
        """Return a mask over `links` for each partition, from the labels that the loader stored.

        Raises:
            UserError: If a partition's values never occur, or two partitions share a link.
        """
        records = links.stored_relation.records
        assert records is not None and records.partition_labels is not None
        labels = [_normalise_label(label) for label in records.partition_labels]
        unit_indices = links.map_rows_to_units()
        masks: dict[str, Array] = {}
        for part, part_labels in self.labels_by_part.items():
            is_part_label = np.array([label in part_labels for label in labels])
            if not is_part_label.any():
                raise UserError(
                    f"{part} is {', '.join(sorted(part_labels))}, but the column {self.column} "
                    f"holds {', '.join(records.partition_labels[:10])}."
                )
            mask = np.zeros(len(links) + 1, bool)  # the last entry is for rows that are no link
            mask[unit_indices[is_part_label[records.rows["partition"]]]] = True
            masks[part] = links.include_reverse_links(mask[:-1])
        validate_disjoint(links, masks, "rows")
        return masks

    @model_validator(mode="after")
    def _validate_labels(self) -> Self:
        if not self.train or not self.test:
            raise UserError("train and test each need at least one value of the column.")
        for (first, first_labels), (second, second_labels) in combinations(
            self.labels_by_part.items(), 2
        ):
            if common := first_labels & second_labels:
                raise UserError(f"{first} and {second} both list the value {min(common)}.")
        return self


def _normalise_label(label: str) -> str:
    """Return `label` in a form in which `1.0` equals `1`, and `Test` equals `test`."""
    return normalise_case(normalise_number(label.strip()))
