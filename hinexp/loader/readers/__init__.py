"""Readers, which load one file in any supported format as a `Table`.

A reader is a function of a path, a `Source` and the column keys. To add one, write it in a
module here, and register it in `hinexp.settings.source.FORMATS`.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from pkgutil import resolve_name

from hinexp.loader.archives import get_decompressed_name, is_existing_file, read_text
from hinexp.loader.conditions import add_condition_columns, filter_rows
from hinexp.loader.readers.adjacency import detect_list_format
from hinexp.loader.readers.json_lines import is_json
from hinexp.loader.table import ColumnKey, ColumnKeys, Table
from hinexp.settings.source import FORMAT_KEYS, FORMATS, Source
from hinexp.support.errors import MissingDataError

Reader = Callable[[Path, Source, ColumnKeys], Table]


def read_table(path: Path, source: Source, column_keys: Sequence[ColumnKey]) -> Table:
    """Read the columns `column_keys` of `path`, in the rows that satisfy `source.where`."""
    table = _get_reader(path, source)(path, source, add_condition_columns(column_keys, source))
    return filter_rows(table, source)


def inspect_table(path: Path, source: Source) -> Table:
    """Read all columns of `path`, and report the format keys it needs as `detected_options`."""
    is_text = (
        is_existing_file(path) and source.get_format(get_decompressed_name(path)) == "delimited"
    )
    if is_text and source.format == "table":
        text = read_text(path, source.encoding)
        list_format = "jsonl" if is_json(text) else detect_list_format(text, source)
        source = source.model_copy(update={"format": list_format or "table"})
    table = _get_reader(path, source)(path, source, None)
    # `source` may hold keys for a whole directory, of which a config takes those that apply.
    format_keys = FORMATS[source.get_format(get_decompressed_name(path))].keys
    unused = {key for key in FORMAT_KEYS if key not in format_keys}
    if "matrices" in format_keys:  # the reader reports `dense` if an array is dense
        unused.add("dense")
    declared_options = source.model_dump(by_alias=True, exclude_defaults=True, exclude=unused)
    return replace(table, detected_options={**declared_options, **table.detected_options})


def _get_reader(path: Path, source: Source) -> Reader:
    if not is_existing_file(path):
        raise MissingDataError(f"there is no file {path}.")
    file_format = FORMATS[source.get_format(get_decompressed_name(path))]
    reader: Reader = resolve_name(f"{__name__}.{file_format.reader}")
    return reader
