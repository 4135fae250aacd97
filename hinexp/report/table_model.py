"""The format-independent model of a table."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple

FOOTER_SECTION = ""
"""The section of summary rows. It has a rule, and no heading."""


class Cell(NamedTuple):
    text: str
    value: float | None = None
    is_best: bool = False
    is_second_best: bool = False
    mark: str = ""
    """The significance mark: + or ++ for better, - or -- for worse."""
    std_text: str = ""
    """Shown under the value, in HTML only."""
    std: float | None = None
    """The standard deviation, if `text` includes it."""


class Heading(NamedTuple):
    title: str
    group: str = ""
    """Adjacent columns of one group stay together."""
    short: str = ""
    """The title under the group's name."""


class TableRow(NamedTuple):
    label: str
    cells: Sequence[Cell]
    section: str | None = None


@dataclass(frozen=True)
class ReportTable:
    corner: str
    headings: Sequence[Heading]
    rows: Sequence[TableRow]
    title: str = ""
    notes: Sequence[str] = field(default_factory=list)
    protocol: str = ""
    """The sentence that names the evaluation protocol. Every format prints it."""

    @classmethod
    def from_values(
        cls, header: Sequence[str], rows: Iterable[Sequence[object]], title: str = ""
    ) -> "ReportTable":
        """Build a table from `header` and `rows` of text and numbers. Column 0 holds the labels."""
        table_rows = [TableRow(str(row[0]), list(map(build_cell, row[1:]))) for row in rows]
        return cls(header[0], list(map(Heading, header[1:])), table_rows, title)

    def is_numeric(self, column: int) -> bool:
        """Return whether any cell at the index `column` has a numeric value."""
        return any(row.cells[column].value is not None for row in self.rows)

    def group_columns(self, columns: Iterable[int]) -> list[list[int]]:
        """Split the indices `columns` wherever the heading's group changes."""
        groups = groupby(columns, lambda column: self.headings[column].group or column)
        return [list(members) for _, members in groups]

    def split_into_panels(self, fits: Callable[[Sequence[int]], bool]) -> list[list[int]]:
        """Split the column indices into panels that satisfy `fits`, between groups if possible."""
        panels: list[list[int]] = [[]]
        for group in self.group_columns(range(len(self.headings))):
            chunks = [group] if fits(group) else [[column] for column in group]
            for chunk in chunks:
                if panels[-1] and not fits(panels[-1] + chunk):
                    panels.append([])
                panels[-1] += chunk
        return panels

    def list_notes(self, second_style: str) -> list[str]:
        """Return all text under the table. `second_style` is how second-best cells look."""
        return list(filter(None, [self.protocol, self._format_legend(second_style), *self.notes]))

    def _format_legend(self, second_style: str) -> str:
        """Return the note on bold and `second_style` cells, or "" if no cell is second best."""
        if any(cell.is_second_best for row in self.rows for cell in row.cells):
            return f"The best is in bold, and the second {second_style}."
        return ""

    def group_by_section(self) -> list[tuple[str | None, list[TableRow]]]:
        """Return each section's name with its consecutive rows."""
        groups = groupby(self.rows, lambda row: row.section)
        return [(section, list(table_rows)) for section, table_rows in groups]


def build_cell(value: object) -> Cell:
    """Format `value` as a cell. None and NaN become a dash."""
    if isinstance(value, Cell):
        return value
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return Cell("–")
    if isinstance(value, int | float):
        return Cell(f"{value:,}" if isinstance(value, int) else f"{value:.4f}", value)
    return Cell(str(value))
