"""A `ReportTable` as terminal text, as Markdown and as CSV."""

from collections.abc import Sequence

import pandas as pd
from tabulate import tabulate

from hinexp.report.table_model import Cell, ReportTable
from hinexp.results.csv_files import format_csv
from hinexp.support.escape import TERMINAL_WIDTH, escape_markdown, wrap_text

_LABEL_WIDTH = 44


def format_terminal_table(table: ReportTable) -> str:
    """Return `table` as plain text, split into panels that fit the terminal."""

    def fits(columns: Sequence[int]) -> bool:
        return max(map(len, _format_text_panel(table, columns).split("\n"))) <= TERMINAL_WIDTH

    panels = (
        [_format_text_panel(table, columns) for columns in table.split_into_panels(fits)]
        if table.rows
        else []
    )
    notes = "\n".join(map(wrap_text, filter(None, [table.protocol, *table.notes])))
    return "\n\n".join(filter(None, [wrap_text(table.title), *panels, notes]))


def _format_text_panel(table: ReportTable, columns: Sequence[int]) -> str:
    is_numeric = [table.is_numeric(column) for column in columns]
    label_width = min(max(len(row.label) for row in table.rows), _LABEL_WIDTH)
    text_width = (TERMINAL_WIDTH - label_width - 6 - 12 * sum(is_numeric)) // max(
        is_numeric.count(False), 1
    ) - 2
    mark_widths = {
        column: max(len(row.cells[column].mark) for row in table.rows) for column in columns
    }

    def format_cell(cell: Cell, column: int) -> str:
        # NUL padding aligns the digits, since tabulate strips spaces.
        return wrap_text(cell.text, max(text_width, 24)) + cell.mark.ljust(
            mark_widths[column], "\0"
        )

    rows: list[list[str]] = []
    for section, section_rows in table.group_by_section():
        if section:
            rows.append([wrap_text(f"[{section}]", _LABEL_WIDTH)])
        elif rows:  # separate these rows from the previous section
            rows.append(["\0"])
        for label, cells, _ in section_rows:
            rows.append(
                [
                    wrap_text(label, _LABEL_WIDTH),
                    *(format_cell(cells[column], column) for column in columns),
                ]
            )
    text = tabulate(
        [row + [""] * (len(columns) + 1 - len(row)) for row in rows],
        [table.corner, *(wrap_text(table.headings[column].title, 40) for column in columns)],
        disable_numparse=True,
        colalign=["left", *("right" if is_number else "left" for is_number in is_numeric)],
    )
    return "\n".join(part.replace("\0", " ").rstrip() for part in text.split("\n"))


def format_markdown_table(table: ReportTable) -> str:
    """Return `table` as Markdown, with its title and notes."""

    def format_cell(cell: Cell) -> str:
        text = escape_markdown(cell.text)
        if cell.is_best:
            text = f"**{text}**"
        elif cell.is_second_best:
            text = f"*{text}*"
        return text + cell.mark

    column_count = len(table.headings)
    rows = [
        [
            escape_markdown(text)
            for text in (table.corner, *(heading.title for heading in table.headings))
        ]
    ]
    rows.append(
        ["---", *("---:" if table.is_numeric(column) else "---" for column in range(column_count))]
    )
    for index, (section, section_rows) in enumerate(table.group_by_section()):
        if section:
            rows.append([f"*{escape_markdown(section)}*", *[""] * column_count])
        elif index:  # separate these rows from the previous section
            rows.append([""] * (column_count + 1))
        rows += [[escape_markdown(row.label), *map(format_cell, row.cells)] for row in section_rows]
    body = "\n".join(f"| {' | '.join(row)} |" for row in rows)
    title = [f"**{escape_markdown(table.title)}**"] if table.title else []
    notes = table.list_notes("in italics")
    return "\n\n".join([*title, body, *map(escape_markdown, notes)]) + "\n"


def format_csv_table(table: ReportTable, std: bool = False) -> str:
    """Return the values of `table` as CSV, with ten significant digits, and its protocol.

    With `std`, each column of means is followed by one of standard deviations.
    """
    titles, columns = [], []
    for index, heading in enumerate(table.headings):
        cells = [row.cells[index] for row in table.rows]
        titles.append(heading.title)
        columns.append([cell.value for cell in cells])
        if std:
            titles.append(f"{heading.title} (std)")
            columns.append([cell.std for cell in cells])
    frame = pd.DataFrame(columns, index=titles, dtype=float).T
    frame.insert(0, "method", [row.label for row in table.rows])
    return format_csv(frame.assign(protocol=table.protocol))
