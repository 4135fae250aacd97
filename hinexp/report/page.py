"""A document of headings, text, tables and figures, as one HTML file or as Markdown."""

import base64
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from hinexp.report.formats import format_markdown_table
from hinexp.report.table_model import ReportTable
from hinexp.support.escape import escape_lines, escape_markdown


class Title(NamedTuple):
    text: str
    level: int = 2


class Image(NamedTuple):
    caption: str
    svg: bytes
    path: str


class Link(NamedTuple):
    text: str
    path: str


class CodeBlock(NamedTuple):
    summary: str
    text: str


Block = str | Title | ReportTable | Image | Link | CodeBlock

# In pixels, as page.html sets a table in the widest of the usual fonts.
_TABLE_WIDTH = 1230
"""A window of 1,280 pixels, minus its margins and its scroll bar."""
_CHARACTER_WIDTH = 9
_CELL_PADDING = 19
_WRAPPED_WIDTH = 190
"""Longer text may wrap."""


def _escape_value(value: object) -> object:
    return escape_lines(value) if type(value) is str else value


def _split_into_window_panels(table: ReportTable) -> list[list[int]]:
    """Split the column indices of `table` into panels that each fit the browser window."""

    def estimate_width(texts: Iterable[str]) -> int:
        return _CHARACTER_WIDTH * max(map(len, texts), default=0) + _CELL_PADDING

    widths = []
    for group in table.group_columns(range(len(table.headings))):
        for column in group:
            heading = table.headings[column]
            words = (heading.short if len(group) > 1 else heading.title).split()
            width = estimate_width([*words, *(row.cells[column].text for row in table.rows)])
            widths.append(width if table.is_numeric(column) else min(width, _WRAPPED_WIDTH))
    max_width = _TABLE_WIDTH - _WRAPPED_WIDTH  # every panel repeats the labels
    return table.split_into_panels(
        lambda columns: sum(widths[column] for column in columns) <= max_width
    )


def render_html_page(title: str, blocks: Sequence[Block]) -> str:
    """Return a self-contained HTML page of `title` and `blocks`."""
    from jinja2 import Environment

    environment = Environment(
        autoescape=True, trim_blocks=True, lstrip_blocks=True, finalize=_escape_value
    )
    environment.filters["base64"] = lambda content: base64.b64encode(content).decode()
    environment.filters["panels"] = _split_into_window_panels
    template = environment.from_string(Path(__file__).with_name("page.html").read_text("utf-8"))
    return template.render(title=title, blocks=[(type(block).__name__, block) for block in blocks])


def render_markdown_page(title: str, blocks: Sequence[Block]) -> str:
    """Return a Markdown page of `title` and `blocks`. Images are linked by their paths."""

    def format_block(block: Block) -> str:
        match block:
            case Title(text, level):
                return f"{'#' * level} {escape_markdown(text)}"
            case ReportTable():
                return format_markdown_table(block).rstrip()
            case Image(caption, _, path):
                return (
                    f"![{escape_markdown(caption)}]({quote(path)})\n\n*{escape_markdown(caption)}*"
                )
            case Link(text, path):
                return f"[{escape_markdown(text)}]({quote(path)})"
        return escape_markdown(str(block))

    return "\n\n".join(map(format_block, [Title(title, 1), *blocks])) + "\n"
