"""Find the tables in directories, archives and workbooks, and group the files of one table."""

import os
import re
import shlex
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from hinexp.loader.archives import get_decompressed_name, list_members
from hinexp.loader.config_inference.draft import ConfigDraft
from hinexp.loader.config_inference.table_profile import TableProfile
from hinexp.loader.config_inference.vocabulary import PARTITION_BY_WORD, tokenize_name
from hinexp.loader.readers import inspect_table
from hinexp.loader.readers.excel import list_sheet_names
from hinexp.loader.readers.matrices import load_mat_arrays, load_npz_arrays
from hinexp.loader.table import Table, normalise_column_name
from hinexp.settings.source import COMPRESSED_SUFFIXES, FORMATS, Source
from hinexp.support.errors import UserError, build_unknown_name_error

MAX_TABLE_COUNT = 200
_NON_DATA_FILE = re.compile(
    r"(readme|licen[cs]e)(\W.*)?|[.~].*|.*\.(md|ya?ml|py|sh|pl|ipynb|pdf|html|png|jpg|model)",
    re.IGNORECASE,
)
_FORMAT_SUFFIXES = {
    *(".csv", ".tsv", ".txt", ".dat", ".tab", *COMPRESSED_SUFFIXES),
    *(suffix for file_format in FORMATS.values() for suffix in file_format.suffixes),
}


@dataclass(frozen=True)
class _InputFile:
    """One table as read from a file, or from one sheet or matrix of it."""

    path: Path
    source: Source
    table: TableProfile
    partition: str | None
    """`train`, `validation` or `test`, if its name or its directory's name indicates one."""

    @property
    def has_adjacency_format(self) -> bool:
        return self.table.reader_options.get("format") == "adjacency"


def discover_tables(
    draft: ConfigDraft,
    paths: Sequence[Path],
    directory: Path,
    default_source: Source,
    source_by_file: Mapping[str, Source],
) -> list[TableProfile]:
    """Read all tables under some paths, merging the files of one table or split.

    Args:
        draft: The draft that gets the questions about skipped and merged files.
        paths: Files, directories and zip archives.
        directory: The absolute directory to which the draft's file names are relative.
        default_source: The reader options of all files.
        source_by_file: Reader options that replace `default_source`, by file name.

    Returns:
        The tables. An unreadable file in a directory or an archive is skipped with a question.

    Raises:
        UserError: If a file in `paths` is unreadable, or there are no or too many tables.
    """
    all_paths = dict.fromkeys(member for path in paths for member in _list_files(draft, path))
    data_paths = [path for path in all_paths if not _NON_DATA_FILE.fullmatch(path.name)]
    _validate_table_count(len(data_paths))
    source_by_path = {
        path: source
        for name, source in source_by_file.items()
        for path in _match_file_name(name, data_paths)
    }
    files: list[_InputFile] = []
    errors: list[str] = []
    # Training files go first, as their format is the easiest to detect and the others inherit it.
    for path in sorted(data_paths, key=lambda path: _infer_partition(path.name, path) != "train"):
        sources = []
        with _collect_error(path, errors, is_fatal=path in paths):
            file_source = _inherit_format(path, source_by_path.get(path, default_source), files)
            sources = _list_sources(path, file_source)
        _validate_table_count(len(files) + len(sources))
        for source in sources:
            with _collect_error(path, errors, is_fatal=path in paths and len(sources) == 1):
                files.append(_read_file(path, directory, source))
    if not files:
        names = ", ".join(map(str, paths))
        raise UserError(errors[0] if errors else f"there is no data file in {names}.")
    for error in errors:
        draft.add_question(f"Is this table needed? It was skipped, as it cannot be read: {error}")

    groups = defaultdict(list)
    for file in _merge_worksheets(draft, files):
        groups[_get_group_key(file)].append(file)
    return [table for group in groups.values() for table in _merge_group(draft, group, directory)]


def _match_file_name(name: str, paths: Sequence[Path]) -> list[Path]:
    """Return the `paths` that end in `name`, or raise `UserError` if there is none."""
    parts = Path(name).parts
    matches = [path for path in paths if path.parts[-len(parts) :] == parts]
    if not matches:
        raise UserError(
            f"--encoding: {build_unknown_name_error('file', name, (path.name for path in paths))}"
        )
    return matches


@contextmanager
def _collect_error(path: Path, errors: list[str], is_fatal: bool) -> Iterator[None]:
    """Append the message of a `UserError` about `path` to `errors`, or raise it if `is_fatal`."""
    try:
        yield
    except UserError as error:
        if is_fatal:
            raise UserError(_translate_error(error, path)) from None
        errors.append(_translate_error(error, path))


def _infer_partition(title: str, path: Path) -> str | None:
    """Return the partition that a table's `title`, or the directory of `path`, names, if any."""
    words = [*tokenize_name(title), path.parent.name.lower()]
    return next((PARTITION_BY_WORD[word] for word in words if word in PARTITION_BY_WORD), None)


def _tokenize_title(title: str) -> list[str]:
    """Return the words of `title`, except those that name a partition."""
    return [word for word in tokenize_name(title) if word not in PARTITION_BY_WORD]


def _inherit_format(path: Path, source: Source, files: Sequence[_InputFile]) -> Source:
    """Return `source` for `path`, as an adjacency list if its training file among `files` is one.

    An adjacency list with at most one neighbour per line cannot be detected by itself.
    """
    for file in files:
        is_sibling = file.partition and _tokenize_title(file.path.name) == _tokenize_title(
            path.name
        )
        if is_sibling and file.has_adjacency_format:
            return source.model_copy(update={"format": "adjacency"})
    return source


def _validate_table_count(table_count: int) -> None:
    """Raise `UserError` if `table_count` exceeds `MAX_TABLE_COUNT`."""
    if table_count > MAX_TABLE_COUNT:
        raise UserError(
            f"{table_count:,} tables exceed the limit of init, {MAX_TABLE_COUNT}. Pass fewer files."
        )


def _translate_error(error: UserError, path: Path) -> str:
    """Return the message of `error` about `path`, with init's options in place of config keys."""
    message, encoding_advice, _ = str(error).partition("Set its `encoding`")
    if encoding_advice:
        option = f"--encoding {shlex.quote(f'{path.name}=latin-1')}"
        return f"{message}Pass {option}, or the same with cp1252 or utf-16."
    message = message.replace("`separator`", "--separator").replace("`labels`", "--labels")
    message = re.sub(r"`skip_columns(?::( \d+))?`", r"--skip-columns\1", message)
    message = re.sub(r"`(format|dense|quoted): (\w+)`", r"--\1 \2", message)
    return re.sub(
        r"`skip_rows`(, or name the columns in place of their positions)?", "--skip-rows", message
    )


def _list_files(draft: ConfigDraft, path: Path) -> Iterator[Path]:
    """Yield the files in `path`, adding a question to `draft` about a skipped split directory."""
    if path.is_dir():
        for child in sorted(path.iterdir()):
            if not child.is_dir() or child.name.lower() in PARTITION_BY_WORD:
                yield from _list_files(draft, child)
            elif any(_infer_partition(entry.name, entry) == "test" for entry in child.glob("*")):
                draft.add_question(
                    f"Does {child} hold the split? Subdirectories are not searched. If so, pass "
                    "it too, to get `split: {by: files}`."
                )
    elif path.suffix.lower() == ".zip" and path.is_file() and len(list_members(path)) > 1:
        yield from list_members(path)
    else:
        yield path


def _list_sources(path: Path, source: Source) -> list[Source]:
    """Return a copy of `source` for each sheet or matrix in `path`, or `source` itself."""
    file_format = source.get_format(get_decompressed_name(path))
    updates: list[dict[str, Any]] = []
    if file_format == "excel" and len(names := list_sheet_names(path)) > 1:
        updates = [{"sheet": [name]} for name in names]
    elif file_format in ("mat", "npz"):
        arrays = load_mat_arrays(path) if file_format == "mat" else load_npz_arrays(path)
        if len(arrays) > 1:
            updates = [{"matrices": [name]} for name in arrays if min(arrays[name].shape) > 1]
    return [source.model_copy(update=update) for update in updates] or [source]


def _read_file(path: Path, directory: Path, source: Source) -> _InputFile:
    """Read all columns of `path` with `source`, naming the file relative to `directory`."""
    raw_table = inspect_table(path, source)
    relative_path = Path(os.path.relpath(path.parent.resolve() / path.name, directory))
    title = " ".join(source.sheet or source.matrices) or _strip_format_suffixes(path)
    # A suffix such as `.inter` indicates the content, but does not belong in a relation's name.
    stem = title.partition(".")[0]
    if len(stem) < 3 or source.matrices:
        stem = title
    table = TableProfile(
        _make_relation_name(stem),
        _tokenize_title(title),
        [relative_path.as_posix()],
        raw_table.detected_options,
        [raw_table],
    )
    return _InputFile(path, source, table, _infer_partition(title, relative_path))


def _strip_format_suffixes(path: Path) -> str:
    """Return the file name of `path` without suffixes such as `.csv` and `.gz`."""
    name = Path(get_decompressed_name(path))
    while name.suffix.lower() in _FORMAT_SUFFIXES:
        name = name.with_suffix("")
    return name.name


def _make_relation_name(title: str) -> str:
    """Return `title` in snake case, without the words that name a partition."""
    words = re.findall(r"[^\W_]+", title.lower())
    return "_".join(word for word in words if word not in PARTITION_BY_WORD) or "links"


def _merge_worksheets(draft: ConfigDraft, files: Sequence[_InputFile]) -> Iterator[_InputFile]:
    """Yield `files`, merging a workbook's sheets with equal headers, with a question in `draft`."""
    groups: dict[object, list[_InputFile]] = defaultdict(list)
    for index, file in enumerate(files):
        is_mergeable = file.source.sheet and file.table.has_header and not file.partition
        header = frozenset(map(normalise_column_name, file.table.raw_tables[0].columns))
        groups[(file.path, header) if is_mergeable else index].append(file)
    for group in groups.values():
        first = group[0]
        if len(group) == 1:
            yield first
            continue
        title = _strip_format_suffixes(first.path)
        sheets = [file.table.reader_options["sheet"] for file in group]
        merged = TableProfile(
            _make_relation_name(title),
            tokenize_name(title),
            first.table.files,
            {**first.table.reader_options, "sheet": sheets},
            [file.table.raw_tables[0] for file in group],
        )
        draft.add_question(f"Are the sheets of {merged} parts of one table? They were read as one.")
        yield replace(first, table=merged)


def _get_group_key(file: _InputFile) -> tuple[str, ...]:
    """Return a key that `file` shares with the other files of its table or split.

    `ratings_2019` and `ratings_2020` are one table, but `u1.test` and `u2.test` are two splits.
    """
    ignores_numbers = not file.partition and not file.table.is_matrix
    return tuple(word for word in file.table.words if not (ignores_numbers and word.isdecimal()))


def _merge_group(
    draft: ConfigDraft, group: list[_InputFile], directory: Path
) -> list[TableProfile]:
    """Merge files with equal group keys into a split or one table, if their layouts agree.

    Args:
        draft: The draft that gets the questions.
        group: The files.
        directory: The directory to which the draft's file names are relative.

    Returns:
        The merged table, the separate tables, or none for test files without a training file.
    """
    partitions = {file.partition for file in group}
    if partitions <= {"validation", "test"}:
        for file in group:
            name = file.table.files[0]
            draft.add_question(
                f"Is there a training file for {file.table}? Without one it was skipped. If "
                f"TRAIN is that file, give the task's relation `file: [TRAIN, {name}]`, and set "
                f"`split: {{by: files, train: TRAIN, {file.partition}: {name}}}`."
            )
        return []
    is_split = {"train", "test"} <= partitions
    if is_split:
        for file in group:
            if not file.partition:
                draft.add_question(
                    f"Does {file.table} only duplicate the split's files? It was skipped."
                )
        order = ["train", "validation", "test"]
        group = [file for partition in order for file in group if file.partition == partition]
    if any(file.has_adjacency_format for file in group):
        group = [_read_as_adjacency_list(file, directory) for file in group]

    tables = [file.table for file in group]
    first = tables[0]
    file_names = list(dict.fromkeys(name for table in tables for name in table.files))
    raw_tables = [raw_table for table in tables for raw_table in table.raw_tables]
    options = dict(first.reader_options)
    have_equal_options = all(table.reader_options == options for table in tables)
    if len(file_names) == 1 and "matrices" in options and len(tables) > 1:
        options["matrices"] = [
            name for table in tables for name in table.reader_options["matrices"]
        ]
    elif not (have_equal_options and _have_compatible_columns(raw_tables, is_split)):
        if is_split:
            draft.add_question(
                f"Are {' and '.join(map(str, tables))} a split? A split needs separate files "
                "with the same layout, so only the first was used."
            )
            return [first]
        return tables
    merged = replace(first, files=file_names, reader_options=options, raw_tables=raw_tables)
    if is_split and len(file_names) == len({file.partition for file in group}) == len(group):
        merged.partitions = {str(file.partition): file.table for file in group}
    elif len(tables) > 1:
        draft.add_question(f"Are {merged} parts of one table? They were read as one.")
    return [merged]


def _read_as_adjacency_list(file: _InputFile, directory: Path) -> _InputFile:
    """Return `file` of `directory` as an adjacency list, which equally long lines can conceal."""
    if file.has_adjacency_format:
        return file
    return _read_file(file.path, directory, file.source.model_copy(update={"format": "adjacency"}))


def _have_compatible_columns(raw_tables: Sequence[Table], is_split: bool) -> bool:
    """Return whether `raw_tables` have equal columns, or at least two in common if `is_split`."""
    name_sets = [set(map(normalise_column_name, table.columns)) for table in raw_tables]
    common_names = set.intersection(*name_sets)
    return len(common_names) >= 2 if is_split else all(names == common_names for names in name_sets)
