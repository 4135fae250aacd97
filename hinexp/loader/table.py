"""The result type of every reader: raw columns, with cell locations for error messages."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import coo_array

from hinexp.graph.matrices import Array
from hinexp.graph.nodes import normalise_text
from hinexp.support.errors import UserError, build_unknown_name_error
from hinexp.support.limits import MAX_MATRIX_DIMENSION

ColumnKey = int | str
"""A column's 1-based position, or its name."""

ColumnKeys = Sequence[ColumnKey] | None
"""The columns to read. None selects all."""

MAX_COLUMNS = 10_000

FIELD_TYPE = re.compile(r":(token|float)(_seq)?$")
"""The type suffix of a column name in RecBole's atomic files."""


INDEX_COLUMNS = "index_columns"
"""The key of a data frame's `attrs` that becomes `Table.index_columns`."""


class MissingColumnError(UserError):
    pass


@dataclass(frozen=True)
class JoinIndex:
    """The origin of the cells of a joined table."""

    own_name: str
    """The name of the file whose rows the table has."""
    lookup_tables: Sequence["Table"]
    lookup_starts: Array
    """The index of the first row of each of `lookup_tables` in their concatenation."""
    lookup_rows: Array
    """For each row of the file, its row in that concatenation, or -1 if it has no match."""
    lookup_keys: Collection[ColumnKey]
    """The columns that come from `lookup_tables`."""


@dataclass(frozen=True)
class Table:
    """Columns of equal length, whose cells are unparsed."""

    name: str
    columns: Mapping[ColumnKey, pd.Series]
    """Each series has the name that the file gives it."""
    describe_row: Callable[[int], str] = lambda row: f"row {row + 1}"
    """Returns the location of a row in the file, for messages."""
    has_semicolons: bool = False
    """Semicolon-separated files come from locales where a point may separate thousands."""
    is_adjacency_list: bool = False
    """In an adjacency list, a line without neighbours is valid."""
    detected_options: Mapping[str, Any] = field(default_factory=dict)
    """The format keys that were inferred from the file, and that a config should state."""
    file_rows: Array | None = None
    """The file's row index of each row, or None if no row was filtered out."""
    filtered_row_count: int = 0
    index_columns: Sequence[ColumnKey] = ()
    """The columns whose ids are row or column numbers of a matrix."""
    header: Sequence[str] = ()
    """The names of all columns of the file, including those that were not read."""
    join: JoinIndex | None = None

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))

    def get_file_rows(self, rows: Array) -> Array:
        """Return the 0-based index in the file of each of `rows`."""
        return rows if self.file_rows is None else self.file_rows[rows]

    def select_rows(self, mask: Array) -> "Table":
        """Return the table of the rows where the boolean `mask` is true."""
        return replace(
            self,
            columns={column_key: column[mask] for column_key, column in self.columns.items()},
            file_rows=self.get_file_rows(np.flatnonzero(mask).astype(np.int32)),
            filtered_row_count=self.filtered_row_count + int(np.count_nonzero(~mask)),
        )

    def build_cell_error(self, row: int, column_key: ColumnKey, problem: str) -> UserError:
        """Return the error that reports `problem` at `row` of the column `column_key`."""
        file_row, join = int(self.get_file_rows(np.array(row))), self.join
        if join and column_key in join.lookup_keys:
            location = describe_concatenated_row(
                join.lookup_tables, join.lookup_starts, join.lookup_rows[file_row]
            )
        else:
            location = f"{join.own_name if join else self.name}, {self.describe_row(file_row)}"
        return UserError(f"{location}, column {column_key}: {problem}")


def describe_concatenated_row(tables: Sequence[Table], starts: Array, row: int) -> str:
    """Return the file and line of `row` in the concatenation of `tables`, given their `starts`."""
    index = int(np.searchsorted(starts, row, "right")) - 1
    return f"{tables[index].name}, {tables[index].describe_row(int(row - starts[index]))}"


def are_positional(column_keys: Sequence[ColumnKey]) -> bool:
    """Return whether all `column_keys` are integers. Beside a name, 2020 is a name too."""
    return all(isinstance(column_key, int) for column_key in column_keys)


def normalise_column_name(name: ColumnKey) -> str:
    """Normalise `name`, so that `User Id`, `user_id` and `user_id:token` are equal."""
    stripped = FIELD_TYPE.sub("", normalise_text(str(name)).strip())
    return "".join(stripped.replace("_", " ").split()).casefold()


def validate_column_count(name: str, column_count: int) -> None:
    """Reject the file `name` if `column_count` exceeds `MAX_COLUMNS`."""
    if column_count > MAX_COLUMNS:
        raise UserError(f"{name} has {column_count:,} columns. The limit is {MAX_COLUMNS:,}.")


def locate_columns(
    name: str, header: Sequence[str], column_keys: Sequence[ColumnKey]
) -> dict[ColumnKey, int]:
    """Map each of `column_keys` to its 0-based index in `header`, of the file `name`.

    Names are compared after normalisation. An exact match resolves a tie.

    Raises:
        MissingColumnError: If a column does not exist.
    """
    validate_column_count(name, len(header))
    if are_positional(column_keys):
        for column_key in column_keys:
            if not 1 <= int(column_key) <= len(header):
                raise MissingColumnError(
                    f"{name} has columns 1 to {len(header)}, and no column {column_key}."
                )
        return {column_key: int(column_key) - 1 for column_key in column_keys}
    indices_by_name: dict[str, list[int]] = {}
    for index, cell in enumerate(header):
        indices_by_name.setdefault(normalise_column_name(cell), []).append(index)
    indices: dict[ColumnKey, int] = {}
    for column_key in column_keys:
        matches = indices_by_name.get(normalise_column_name(column_key), [])
        matches = [i for i in matches if header[i].strip() == str(column_key).strip()] or matches
        if not matches:
            raise MissingColumnError(
                f"{name}: {build_unknown_name_error('column', column_key, map(str.strip, header))}"
            )
        if len(matches) > 1:
            raise UserError(f"{name} has {len(matches)} columns named '{column_key}'. Rename one.")
        indices[column_key] = matches[0]
    return indices


def build_frame_table(name: str, frame: pd.DataFrame, column_keys: ColumnKeys) -> Table:
    """Convert `column_keys` of `frame` to a table called `name`.

    The index levels count as further columns. An unnamed one is called `index`.
    """
    header = [str(column) for column in frame.columns]
    columns = [frame.iloc[:, index] for index in range(len(header))]
    for level, level_name in enumerate(frame.index.names):
        label = "index" if level_name is None else str(level_name)
        is_default_index = level_name is None and isinstance(frame.index, pd.RangeIndex)
        if label not in header and (not is_default_index or label in (column_keys or ())):
            header.append(label)
            columns.append(pd.Series(frame.index.get_level_values(level), name=label))
    if column_keys is None:
        column_keys = list(frame.columns) if are_positional(list(frame.columns)) else header
    indices = locate_columns(name, header, column_keys)
    selected = {column_key: columns[index] for column_key, index in indices.items()}
    return Table(name, selected, index_columns=frame.attrs.get(INDEX_COLUMNS, ()), header=header)


def validate_matrix_shape(name: str, shape: Sequence[int]) -> None:
    """Reject the `shape` of the matrix `name` before any memory is allocated for its rows."""
    if len(shape) != 2 or max(shape) > MAX_MATRIX_DIMENSION:
        raise UserError(
            f"{name} has the shape {' × '.join(f'{size:,}' for size in shape)}. A matrix needs two "
            f"dimensions of at most {MAX_MATRIX_DIMENSION:,}. If its indices are ids, give the "
            "links as a table."
        )


def list_matrix_entries(matrix: Any, first_id: int) -> pd.DataFrame:
    """Return the row, column and value of each nonzero entry of `matrix`, as columns 1 to 3.

    Row and column ids start at `first_id`.
    """
    entries = coo_array(matrix).tocsr().tocoo()  # sums duplicate entries
    entries.eliminate_zeros()
    frame = pd.DataFrame({1: entries.row + first_id, 2: entries.col + first_id, 3: entries.data})
    frame.attrs[INDEX_COLUMNS] = (1, 2)
    return frame
