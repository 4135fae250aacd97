"""CSV output in which a spreadsheet interprets no text as a formula."""

import csv
import io

import pandas as pd

from hinexp.results.manifest import FLOAT_FORMAT
from hinexp.support.escape import escape_csv_cell


def format_csv(frame: pd.DataFrame, header: bool = True) -> str:
    """Return `frame` as CSV, with the column names if `header`.

    This is several times faster than `frame.to_csv`, which matters for millions of rows.
    """
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    if header:
        writer.writerow(map(escape_csv_cell, frame.columns))
    writer.writerows(zip(*(_format_cells(column) for _, column in frame.items()), strict=True))
    return text.getvalue()


def _format_cells(column: pd.Series) -> list[object]:
    values: list[object] = column.tolist()
    if column.dtype.kind == "f":
        return [(FLOAT_FORMAT % number).replace("nan", "NaN") for number in values]
    if column.dtype.kind in "iu":
        return values
    escaped_by_text = {text: escape_csv_cell(str(text)) for text in set(values)}
    return [escaped_by_text[text] for text in values]
