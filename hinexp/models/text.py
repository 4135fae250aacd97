"""Formatting of recommendations for a terminal."""

import pandas as pd

from hinexp.support.escape import escape_control_characters, wrap_text

_HEADER_LINE_COUNT = 2


def format_recommendations(frame: pd.DataFrame) -> str:
    """Format `frame`, a result of `recommend`, as a table with explanations under their lines."""
    table = frame.drop(columns="why", errors="ignore")
    if (table["name"] == table["target"].astype(str)).all():
        table = table.drop(columns="name")
    if table["fallback"].any():
        table["fallback"] = table["fallback"].map({True: "popular", False: ""})
    else:
        table = table.drop(columns="fallback")
    table["score"] = table["score"].map("{:.4g}".format)
    columns = [_format_column(name, table[name].tolist()) for name in table]
    lines = ["  ".join(cells).rstrip() for cells in zip(*columns, strict=True)]
    for line_index, explanation in enumerate(frame.get("why", ()), _HEADER_LINE_COUNT):
        for line in explanation.split("\n"):
            lines[line_index] += "\n" + wrap_text(line, indent="    ")
    return "\n".join(lines) + "\n\n"


def _format_column(name: str, values: list[object]) -> list[str]:
    """Return `name`, a rule and `values` at equal width. tabulate is too slow for `--all`."""
    text_by_value = {value: escape_control_characters(str(value)) for value in set(values)}
    width = max([len(name) + 2, *map(len, text_by_value.values())])
    pad = str.rjust if name in ("rank", "score") else str.ljust
    return [pad(name, width), "-" * width, *(pad(text_by_value[value], width) for value in values)]
