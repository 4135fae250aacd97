"""A `ReportTable` as LaTeX floats that fit the page. They need booktabs and graphicx."""

import math
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from hinexp.report.latex_text import TextEncoder
from hinexp.report.table_model import Cell, Heading, ReportTable
from hinexp.support.errors import UserError, build_unknown_name_error
from hinexp.support.escape import escape_latex

ENVIRONMENTS = {"column": "table", "page": "table*"}
# Widths are estimated in characters of the table's font. LaTeX scales down a table that is still
# too wide, by a third at most in the usual layouts.
_MAX_CHARACTERS = {"column": 72, "page": 135}
_MAX_UNSCALED_COLUMN_CHARACTERS = 56
_LABEL_CHARACTERS = 32
"""Longer labels are wrapped."""
_GAP = 2.5
_MARK_WIDTH = 1.5
_MAX_LINES = 42
_NOTE_CHARACTERS = {"column": 60, "page": 85}
"""In one line of notes."""


def format_latex_table(
    table: ReportTable,
    label: str | None = None,
    width: str | None = None,
    raw_texts: Collection[str] = (),
) -> str:
    """Return `table` as one or more LaTeX floats.

    Args:
        table: The table.
        label: The key for `\\ref`.
        width: "column" or "page" of a two-column paper. By default, the first that fits.
        raw_texts: LaTeX source, which is not escaped wherever it occurs in the table's text.
    """
    encoder = TextEncoder(raw_texts)
    if label is not None and not re.fullmatch(r"[\w:.+/-]+", label, re.ASCII):
        raise UserError(f"the label '{label}' may contain only letters, digits and : . + / - _")
    if width is None:
        is_narrow = (
            _estimate_width(table, encoder, range(len(table.headings)))
            <= _MAX_UNSCALED_COLUMN_CHARACTERS
        )
        width = "column" if is_narrow else "page"
    if width not in ENVIRONMENTS:
        raise build_unknown_name_error("width", width, ENVIRONMENTS)

    notes = " ".join(table.list_notes("underlined"))
    pages = _paginate(
        table, encoder, width, math.ceil(encoder.count_characters(notes) / _NOTE_CHARACTERS[width])
    )
    text = [r"% Needs \usepackage{booktabs,graphicx}"]
    for number, tabulars in enumerate(pages):
        caption = _add_period(table.title.rstrip(".") + " (continued)" if number else table.title)
        text += [rf"\begin{{{ENVIRONMENTS[width]}}}[tp]", r"\centering"]
        text.append(rf"\caption{{{encoder.encode(caption)}}}")
        if label and number == 0:
            text.append(rf"\label{{{label}}}")
        text += [r"\small\smallskip", *_stack_and_scale(tabulars)]
        if notes and number == len(pages) - 1:
            text.append(r"\par\smallskip\parbox{\linewidth}{\footnotesize")
            text.append(encoder.encode(notes) + "}")
        text.append(rf"\end{{{ENVIRONMENTS[width]}}}")
    return "\n".join(text) + "\n"


def _add_period(text: str) -> str:
    return text if text.endswith((".", "?", "!")) or not text else text + "."


def _stack_and_scale(tabulars: Sequence[str]) -> list[str]:
    """Stack `tabulars` vertically, and scale them down together if they exceed the line width."""
    body = tabulars[0]
    if len(tabulars) > 1:
        stacked = " \\\\ \\addlinespace\n".join(tabulars)
        body = f"\\begin{{tabular}}{{@{{}}l@{{}}}}\n{stacked}\n\\end{{tabular}}"
    return [r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%", body + "}"]


def _estimate_width(table: ReportTable, encoder: TextEncoder, columns: Sequence[int]) -> float:
    """Return the width of `columns` and the row labels, in characters."""
    total = (
        min(max(encoder.count_characters(row.label) for row in table.rows), _LABEL_CHARACTERS)
        + _GAP
    )
    for group in table.group_columns(columns):
        for column in group:
            texts = [row.cells[column].text.replace(" ± ", "±") for row in table.rows]
            total += (
                max(
                    map(
                        encoder.count_characters,
                        [_get_subheading(table.headings[column], group), *texts],
                    )
                )
                + _GAP
            )
            if any(row.cells[column].mark for row in table.rows):
                total += _MARK_WIDTH
    return total


def _paginate(
    table: ReportTable, encoder: TextEncoder, width: str, note_line_count: int
) -> list[list[str]]:
    """Return the tabulars of each float. A wide table is split by columns, a tall one by rows."""
    panels = table.split_into_panels(
        lambda columns: _estimate_width(table, encoder, columns) <= _MAX_CHARACTERS[width]
    )
    max_lines = max(_MAX_LINES - note_line_count, _MAX_LINES // 2)
    pages: list[list[str]] = [[]]
    used_lines = 0
    for columns in panels:
        for chunk in _split_rows(table, encoder, max_lines):
            if pages[-1] and used_lines + _count_lines(chunk, encoder) > max_lines:
                pages.append([])
                used_lines = 0
            pages[-1].append(_format_tabular(chunk, encoder, columns))
            used_lines += _count_lines(chunk, encoder)
    return pages


def _count_lines(table: ReportTable, encoder: TextEncoder) -> int:
    """Return the height of `table` in lines, including three for the header and the rules."""
    sections = sum(1 for section, _ in table.group_by_section() if section)
    wrapped = sum(
        math.ceil(encoder.count_characters(row.label) / _LABEL_CHARACTERS) or 1
        for row in table.rows
    )
    return 3 + sections + wrapped


def _split_rows(table: ReportTable, encoder: TextEncoder, max_lines: int) -> list[ReportTable]:
    """Split `table` into the fewest chunks of similar size that have at most `max_lines` lines."""
    for count in range(1, len(table.rows) + 1):
        bounds = [len(table.rows) * part // count for part in range(count + 1)]
        chunks = [replace(table, rows=table.rows[first:end]) for first, end in pairwise(bounds)]
        if all(_count_lines(chunk, encoder) <= max_lines for chunk in chunks):
            break
    return chunks


def _format_tabular(table: ReportTable, encoder: TextEncoder, columns: Sequence[int]) -> str:
    label_spec = "l"
    if max(encoder.count_characters(row.label) for row in table.rows) > _LABEL_CHARACTERS:
        label_spec = f"p{{{_LABEL_CHARACTERS // 2 + 1}em}}"
    column_spec = label_spec
    for column in columns:
        # Marks have no width, so they need extra column spacing.
        has_marks = any(row.cells[column].mark for row in table.rows)
        column_spec += r"c@{\hspace{2em}}" if has_marks else "c"
    text = [rf"\begin{{tabular}}{{{column_spec}}}", r"\toprule"]
    text += _format_header(table, encoder, columns)
    for section, rows in table.group_by_section():
        text.append(r"\midrule")
        if section:
            title = rf"\textit{{{encoder.encode(section)}}}"
            text.append(_format_row([rf"\multicolumn{{{len(columns) + 1}}}{{l}}{{{title}}}"]))
        for row in rows:
            label = (
                encoder.encode(row.label)
                if label_spec == "l"
                else rf"\raggedright {encoder.encode(row.label)}"
            )
            text.append(
                _format_row([label, *(_format_cell(row.cells[column]) for column in columns)])
            )
    return "\n".join([*text, r"\bottomrule", r"\end{tabular}"])


def _format_header(
    table: ReportTable, encoder: TextEncoder, columns: Sequence[int]
) -> Iterator[str]:
    """Yield the header lines: the column groups, if there are any, and the column titles."""
    upper, rules, lower = [""], [], [encoder.encode(table.corner)]
    for group in table.group_columns(columns):
        heading, first = table.headings[group[0]], len(lower) + 1
        lower += [
            encoder.encode(_get_subheading(table.headings[column], group)) for column in group
        ]
        if _is_ungrouped(heading, group):
            upper.append("")
        else:
            upper.append(rf"\multicolumn{{{len(group)}}}{{c}}{{{encoder.encode(heading.group)}}}")
            rules.append(rf"\cmidrule(lr){{{first}-{len(lower)}}}")
    if rules:
        yield _format_row(upper)
        yield " ".join(rules)
    yield _format_row(lower)


def _is_ungrouped(heading: Heading, group: Sequence[int]) -> bool:
    """Return whether `heading` takes one line: nDCG@10 is split only to share its first half."""
    return not heading.group or (len(group) == 1 and heading.title == heading.group + heading.short)


def _get_subheading(heading: Heading, group: Sequence[int]) -> str:
    return heading.title if _is_ungrouped(heading, group) else heading.short or "all"


def _format_row(cells: Sequence[str]) -> str:
    return " & ".join(cells) + r" \\"


def _format_cell(cell: Cell) -> str:
    text = escape_latex(cell.text.replace(" ± ", "±")).replace("–", "--")
    if cell.value is not None:
        text = text.replace("-", "$-$")
    if cell.is_best:
        text = rf"\textbf{{{text}}}"
    elif cell.is_second_best:
        text = rf"\underline{{{text}}}"
    if cell.mark:  # without a width, so that the digits stay aligned
        text += rf"\rlap{{$^{{\scriptscriptstyle {cell.mark}}}$}}"
    return text
