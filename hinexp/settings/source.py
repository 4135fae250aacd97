"""Config sections for reading one file: its format, column roles and row filters."""

import codecs
from collections.abc import Collection, Iterable
from fnmatch import fnmatchcase
from pathlib import PurePath
from typing import Annotated, Literal, NamedTuple, Self

from pydantic import Field, field_validator, model_validator

from hinexp.settings.base import Names, Settings, accept_scalar_or_list, accept_shorthand
from hinexp.support.errors import UserError, build_unknown_name_error


class Format(NamedTuple):
    """A file format. Its reader is imported lazily, so that configs load quickly."""

    reader: str
    """A function of `hinexp.loader.readers`, as `module:name`."""
    keys: tuple[str, ...]
    """The keys of `Source` that its reader uses, besides `file`, `format` and `where`."""
    suffixes: tuple[str, ...] = ()
    has_column_names: bool = True
    """Whether its columns can have names."""


_LINE_KEYS = ("encoding", "separator", "quoted", "skip_rows")
_MATRIX_KEYS = ("dense", "labels", "skip_columns")
FORMATS = {
    "delimited": Format("delimited:read_delimited", (*_LINE_KEYS, "escape", *_MATRIX_KEYS)),
    "adjacency": Format("adjacency:read_adjacency", _LINE_KEYS, has_column_names=False),
    "counted": Format("adjacency:read_counted", _LINE_KEYS, has_column_names=False),
    "jsonl": Format("json_lines:read_json_lines", ("encoding",), (".jsonl", ".ndjson", ".json")),
    "json_map": Format("json_map:read_json_map", ("encoding",), has_column_names=False),
    "excel": Format(
        "excel:read_excel", ("sheet", "skip_rows", *_MATRIX_KEYS), (".xlsx", ".xlsm", ".xls")
    ),
    "parquet": Format("parquet:read_parquet", (), (".parquet", ".pq")),
    "mat": Format("matrices:read_mat", ("matrices", "dense"), (".mat",), has_column_names=False),
    "npz": Format("matrices:read_npz", ("matrices", "dense"), (".npz",), has_column_names=False),
    "npy": Format("npy:read_npy", ("dense",), (".npy",), has_column_names=False),
    "mtx": Format("matrices:read_matrix_market", ("encoding",), (".mtx",), has_column_names=False),
}
FORMAT_KEYS = tuple(dict.fromkeys(key for format in FORMATS.values() for key in format.keys))
"""The keys of `Source` that apply to some formats only."""
COMPRESSED_SUFFIXES = (".gz", ".bz2", ".xz", ".zip")


_ID_KEYS = ("column", "flags", "split", "field", "offset", "missing", "not_missing")
_KEYS_BY_ROLE = {
    "value": ("column", "missing", "decimal"),
    "time": ("column", "missing", "decimal", "format"),
    "name": ("column",),
}
"""The keys of `Column` that apply to each role. The other roles hold ids."""


def matches_file_names(name: str, file_names: Iterable[str]) -> bool:
    """Return whether `name` is one of `file_names`, or matches a glob pattern among them."""
    return any(name == entry or fnmatchcase(name, entry) for entry in file_names)


def get_changed_keys(settings: Settings) -> list[str]:
    """Return the keys of `settings` whose values differ from their defaults."""
    fields = type(settings).model_fields
    return [fields[name].alias or name for name, value in settings if value != fields[name].default]


def validate_keys(settings: Settings, valid_keys: Collection[str], subject: str) -> None:
    """Reject a key of `settings` that is set, but is not among the `valid_keys` of `subject`."""
    for key in get_changed_keys(settings):
        if key not in valid_keys:
            raise UserError(
                f"`{key}` does not apply to {subject}. Remove it. Valid: {', '.join(valid_keys)}."
            )


def _validate_column_roles(columns: Settings) -> None:
    for role, (_, column) in zip(columns.get_key_names(), columns, strict=True):
        if column:
            validate_keys(column, _KEYS_BY_ROLE.get(role, _ID_KEYS), f"the `{role}` column")


class Column(Settings):
    """A column with parsing options. A bare name or position is shorthand for `column`."""

    column: int | str | None = None
    """Its header name, or its position from 1 in a file without a header."""
    split: Annotated[str, Field(min_length=1)] | Literal[False] | None = None
    """The separator of a cell that is a list of ids. Lists in brackets and RecBole's `token_seq`
    are split without it; `false` disables splitting."""
    field: str | None = None
    """The key that holds the id, where the cell is an object or a list of objects."""
    offset: int = 0
    """Added to each id: -1 if this file's ids are 1-based and the others' 0-based."""
    flags: dict[str, int | str] | None = None
    """Instead of `column`: a mapping from each id to its 0/1 indicator column."""
    missing: Names = []
    """Missing-value markers, which mean "no link". Their rows are counted."""
    not_missing: Names = []
    """Ids that would otherwise be parsed as missing values, such as `"NULL"`."""
    format: str | None = None
    """The `strptime` format of a time, or its unit: `seconds`, `milliseconds`, `microseconds`,
    `nanoseconds` or `spreadsheet_days`."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark of a value. Needed only for numbers like `1,234`."""

    @model_validator(mode="after")
    def _validate_column_keys(self) -> Self:
        if (self.column is None) == (not self.flags):
            raise UserError("set exactly one of `column` and `flags`.")
        if self.flags:
            validate_keys(self, ["flags"], "ids that `flags` gives")
        if self.field and self.split is False:
            raise UserError("`field` does not apply with `split: false`. Remove one of them.")
        if self.decimal and "%" in (self.format or ""):
            raise UserError(f"`decimal` does not apply to dates in the format '{self.format}'.")
        return self

    @property
    def column_keys(self) -> list[int | str]:
        return list((self.flags or {}).values()) if self.column is None else [self.column]


ColumnOrName = Annotated[Column, accept_shorthand("column", Column | int | str)]


class Columns(Settings):
    """The column for each role."""

    source: ColumnOrName = Field(alias="from")
    """Ids of the `from` type."""
    target: ColumnOrName = Field(alias="to")
    """Ids of the `to` type."""
    type: ColumnOrName | None = None
    """The relation's name, in a file of (head, relation, tail) triples."""
    value: ColumnOrName | None = None
    """A rating, count or weight."""
    time: ColumnOrName | None = None
    """A timestamp: Unix time in seconds or milliseconds, or a date."""
    task_from: ColumnOrName | None = None
    """With `task_to`: the pair of the task relation that the row also refers to. The split then
    removes the rows of held-out pairs, which would leak."""
    task_to: ColumnOrName | None = None
    """See `task_from`."""

    @model_validator(mode="after")
    def _validate_roles(self) -> Self:
        _validate_column_roles(self)
        return self

    @property
    def column_keys(self) -> list[int | str]:
        return [key for _, column in self if column for key in column.column_keys]


class NodeColumns(Settings):
    """The columns of a node list."""

    id: ColumnOrName
    """The node's id."""
    name: ColumnOrName | None = None
    """The name to display."""

    @model_validator(mode="after")
    def _validate_roles(self) -> Self:
        _validate_column_roles(self)
        return self

    @property
    def column_keys(self) -> list[int | str]:
        return self.id.column_keys + (self.name.column_keys if self.name else [])


Cells = Annotated[list[bool | str], accept_scalar_or_list(bool | float | str)]


class Condition(Settings):
    """A row filter on one column. A bare value or list is shorthand for `one_of`."""

    one_of: Cells | None = None
    """The values to include."""
    none_of: Cells = Field(default=[], alias="not")
    """The values to exclude."""
    at_least: float | None = None
    """The minimum value, inclusive."""
    at_most: float | None = None
    """The maximum value, inclusive."""


ConditionOrCells = Annotated[
    Condition, accept_shorthand("one_of", Condition | bool | float | str | list[bool | float | str])
]


class Source(Settings):
    """How to read a file."""

    file: Names = []
    """A file or a list of files in the data set's directory. `data.zip/ratings.csv` is a member of
    an archive; `.gz`, `.bz2` and `.xz` are decompressed. A glob, such as `part*.csv`, stands for
    its matches in natural sort order."""
    format: str = Field(default="table", json_schema_extra={"enum": ["table", *FORMATS]})
    """`table` infers it from the suffix: `jsonl`, `excel`, `parquet`, `mat`, `npz`, `npy`, `mtx`,
    or else `delimited`. `adjacency`: lines of an id (column 1) and its neighbours (column 2).
    `json_map`: the same as one JSON object, `{id: [ids]}`. `counted`: lines of a count and that
    many neighbours, where column 1 is the 0-based line number."""
    where: dict[int | str, ConditionOrCells] = {}
    """Read only the rows that meet a condition in each of these columns, as in `{event: buy}`."""
    sheet: Names | None = None
    """For `excel`: the sheet's name, or a list of sheets to concatenate. Required only if several
    sheets have the columns."""
    matrices: Names = []
    """For `mat` and `npz`: dotted paths of the matrices to combine, with 1-based indices for MATLAB
    cells. A matrix's row indices are column 1, its column indices column 2, and its entries column
    3."""
    dense: Literal["matrix", "table"] | None = None
    """For `delimited`, `excel`, and dense arrays in `mat`, `npz` and `npy`: whether the cells are
    a matrix, or a table with one link a row."""
    labels: Literal["none", "rows", "columns", "both"] | None = None
    """For a matrix in `delimited` or `excel`: whether its rows start with their ids, and whether
    its first row holds the ids of its columns. Without ids, nodes are numbered from 0."""
    skip_columns: int | None = Field(default=None, ge=0)
    """For a matrix in `delimited` or `excel`: leading columns to skip, such as a count."""
    separator: str | None = Field(default=None, min_length=1)
    """The delimiter. By default inferred from the header. A space matches any run of whitespace."""
    encoding: str = "utf-8"
    """A byte-order mark is ignored."""
    quoted: bool | None = None
    """False if `"` is an ordinary character, true if it encloses cells. Required only if the file
    is ambiguous."""
    escape: Literal["doubled", "backslash"] | None = None
    """How a quote is escaped inside a quoted cell. By default inferred from the file."""
    skip_rows: int = Field(default=0, ge=0)
    """Lines to skip at the top of a text file or a sheet."""

    def get_format(self, file: str) -> str:
        """Return the key in `FORMATS` of the format in which `file` is read."""
        if self.format != "table":
            return self.format
        path = PurePath(file.lower())
        while path.suffix in COMPRESSED_SUFFIXES:
            path = path.with_suffix("")
        matching_formats = (
            name for name, format in FORMATS.items() if path.suffix in format.suffixes
        )
        return next(matching_formats, "delimited")

    @property
    def file_sheets(self) -> list[tuple[str, str | None]]:
        """The file and the sheet of each table that is read."""
        sheets: list[str | None] = [*self.sheet] if self.sheet else [None]
        return [(file, sheet) for file in self.file for sheet in sheets]

    def select_sheet(self, sheet: str | None) -> Self:
        """Return a copy that reads only `sheet`."""
        return self.model_copy(update={"sheet": None if sheet is None else [sheet]})

    @property
    def has_column_names(self) -> bool:
        """Whether the default columns are selected by name rather than by position."""
        format_name = self.get_format(self.file[0] if self.file else "")
        return FORMATS[format_name].has_column_names and self.dense != "matrix"

    @property
    def value_markers(self) -> list[str]:
        """The cells that the value column lists under `missing`."""
        return []

    def validate_format_keys(self, file_names: Collection[str]) -> None:
        """Reject a key that applies to none of the files, whose unpacked names are `file_names`."""
        formats = {name: self.get_format(name) for name in file_names}
        for key in (key for key in get_changed_keys(self) if key in FORMAT_KEYS):
            supported_formats = [name for name, format in FORMATS.items() if key in format.keys]
            unsupported_files = [name for name in formats if formats[name] not in supported_formats]
            # Each file is read once for each sheet, so all of them must have sheets.
            if unsupported_files and (len(unsupported_files) == len(formats) or key == "sheet"):
                raise UserError(
                    f"`{key}` does not apply to {unsupported_files[0]}, "
                    f"whose format is {formats[unsupported_files[0]]}. "
                    "Remove the key, or set `format`. "
                    f"It applies to: {', '.join(supported_formats)}."
                )

    def validate_no_file_keys(self, subject: str, allowed: Collection[str] = ()) -> None:
        """Reject a reading key, other than those `allowed`, as `subject` is read from no file."""
        for key in get_changed_keys(self):
            if key in ("format", "where", *FORMAT_KEYS) and key not in allowed:
                raise UserError(f"`{key}` does not apply to {subject}. Remove it.")

    @model_validator(mode="after")
    def _validate_key_combinations(self) -> Self:
        if self.dense != "matrix" and (self.labels or self.skip_columns is not None):
            raise UserError("`labels` and `skip_columns` apply only with `dense: matrix`.")
        if self.escape and self.quoted is False:
            raise UserError("`escape` does not apply with `quoted: false`. Remove one of them.")
        return self

    @field_validator("format")
    @classmethod
    def _validate_format(cls, name: str) -> str:
        if name != "table" and name not in FORMATS:
            raise build_unknown_name_error("format", name, ["table", *FORMATS])
        return name

    @field_validator("encoding")
    @classmethod
    def _validate_encoding(cls, name: str) -> str:
        try:
            return codecs.lookup(name).name
        except LookupError:
            raise build_unknown_name_error(
                "encoding", name, ["utf-8", "utf-16", "latin-1", "cp1252"]
            ) from None


class Join(Source):
    """A lookup table with one row for each key, joined to each row of the relation's `file`.

    `columns`, `where` and `split.column` may then name a column of either file. A name that both
    have takes a prefix: `file.price` or `join.price`. Rows without a match are dropped and counted.
    """

    on: str
    """The name of the key column in the relation's `file`."""
    key: str | None = None
    """The name of the key column in the lookup table, if it differs from `on`."""
    ids: Literal["exact", "ignore_case", "numbers"] | None = None
    """Whether keys such as `A1` and `a1`, or `017` and `17`, are distinct (`exact`) or match.
    Unless this is set, such keys are rejected, and `17.0` matches `17`."""

    @property
    def lookup_column(self) -> str:
        """The name of the key column in the lookup table."""
        return self.key or self.on

    @model_validator(mode="after")
    def _validate_lookup_table(self) -> Self:
        if not self.file:
            raise UserError("`file` is required.")
        if self.where:
            raise UserError("move `where` to the relation. It may name a column of either file.")
        return self
