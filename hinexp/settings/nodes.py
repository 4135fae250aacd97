"""The `schema.nodes` section: node types, their lists and their features."""

from collections import Counter
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from hinexp.settings.base import Settings, accept_scalar_or_list, accept_shorthand
from hinexp.settings.source import Column, ColumnOrName, Columns, NodeColumns, Source, validate_keys
from hinexp.support.errors import UserError

ColumnKeys = Annotated[list[int | str], accept_scalar_or_list(int | str)]


class Includes(Source):
    """Which entities of a knowledge graph are nodes of another type, such as the items."""

    type: str
    """That node type. Without `file`, an entity is the node that has the same id."""
    columns: Columns | None = None
    """In `file`, the ids of those nodes (`from`) and of their entities (`to`)."""

    @model_validator(mode="after")
    def _validate_mapping_file(self) -> Self:
        if bool(self.file) != bool(self.columns):
            raise UserError("a mapping needs both `file` and `columns`.")
        if self.columns:
            validate_keys(self.columns, ["from", "to"], "the columns of a mapping")
        else:
            self.validate_no_file_keys("a mapping without `file`")
        return self


class Features(Settings):
    """The node features in a node list. Each key takes one column or several, and a cell may be
    empty."""

    text: ColumnKeys = []
    """Columns of free text, such as a title. Together they become one TF-IDF vector."""
    number: Annotated[list[ColumnOrName], accept_scalar_or_list(Column | int | str)] = []
    """Numeric columns, such as a price. Each may set `missing` and `decimal`."""
    vector: ColumnKeys = []
    """Embeddings: a column of lists of numbers, or a `.npy` file with one row for each row of the
    node list. Columns that hold one number each form one vector together."""

    @model_validator(mode="after")
    def _validate_columns(self) -> Self:
        if not (self.text or self.number or self.vector):
            raise UserError("set at least one of `text`, `number` and `vector`.")
        for column in self.number:
            validate_keys(column, ["column", "missing", "decimal"], "a `number` column")
        for kind, keys in (
            ("text", self.text),
            ("number", self.number_keys),
            ("vector", self.vector),
        ):
            if duplicate_keys := [key for key, count in Counter(keys).items() if count > 1]:
                raise UserError(f"`{kind}` lists '{duplicate_keys[0]}' twice. Remove one.")
        return self

    @property
    def number_keys(self) -> list[int | str]:
        return [key for column in self.number for key in column.column_keys]

    @property
    def array_files(self) -> list[str]:
        """The entries of `vector` that name a `.npy` file."""
        return [key for key in self.vector if isinstance(key, str) and key.lower().endswith(".npy")]

    @property
    def vector_keys(self) -> list[int | str]:
        """The entries of `vector` that name a column."""
        array_files = self.array_files
        return [key for key in self.vector if key not in array_files]

    @property
    def column_keys(self) -> list[int | str]:
        return [*self.text, *self.number_keys, *self.vector_keys]


class NodeType(Source):
    """A node type. With `file`, a list that adds nodes, display names and features."""

    letter: str = Field(pattern=r"^[^\W\d_]$")
    """The type's abbreviation in meta-paths."""
    ids: Literal["exact", "ignore_case", "numbers"] | None = None
    """How to treat ids such as `Visa` and `VISA`, or `17` and `17.0`: as distinct (`exact`), or as
    equal. Unless this is set, such ids are rejected."""
    columns: NodeColumns | None = None
    """The columns of the node list."""
    features: Features | None = None
    """The text, numbers and vectors that the node list gives each node."""
    includes: Annotated[Includes, accept_shorthand("type", Includes | str)] | None = None
    """For the entities of a knowledge graph: the node type that some of them are."""

    @model_validator(mode="after")
    def _validate_node_list(self) -> Self:
        if bool(self.file) != bool(self.columns):
            raise UserError("a node list needs both `file` and `columns`.")
        if not self.file:
            self.validate_no_file_keys("a node type without `file`")
            if self.features:
                raise UserError("`features` are read from a node list. Add `file` and `columns`.")
        return self

    @property
    def array_sources(self) -> list[Source]:
        """One source for each `.npy` file of `features.vector`."""
        return [Source(file=[file]) for file in self.features.array_files] if self.features else []
