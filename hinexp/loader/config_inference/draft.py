"""The config under construction, and the questions about it."""

from collections.abc import Container, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from hinexp.loader.config_inference import vocabulary
from hinexp.loader.config_inference.column_profile import (
    ColumnPair,
    ColumnProfile,
    compute_reciprocity,
)
from hinexp.loader.config_inference.table_profile import TableProfile
from hinexp.loader.table import ColumnKey

ColumnsByRole = dict[str, ColumnProfile | list[ColumnProfile]]
"""Columns by the keys of a config's `columns`. A list denotes multi-hot flags, or features."""


@dataclass
class ColumnSelection:
    """The columns of a table that a relation, a node list or an entity mapping reads."""

    table: TableProfile
    columns_by_role: ColumnsByRole

    @property
    def columns(self) -> Iterator[ColumnProfile]:
        """Yield each selected column."""
        for selected in self.columns_by_role.values():
            yield from selected if isinstance(selected, list) else [selected]


@dataclass
class RelationDraft(ColumnSelection):
    """A relation from the node type `source` to the node type `target`."""

    source: str
    target: str
    options: dict[str, Any] = field(default_factory=dict)
    """Further config keys, such as `directed` and `keep`."""

    @property
    def endpoints(self) -> ColumnPair:
        """Return the columns `from` and `to`. The relation must not be read from flags."""
        source, target = self.columns_by_role["from"], self.columns_by_role["to"]
        assert isinstance(source, ColumnProfile) and isinstance(target, ColumnProfile)
        return source, target


@dataclass
class NodeTypeDraft:
    """A node type, and the columns that hold its ids."""

    columns: list[ColumnProfile] = field(default_factory=list)
    """The first column is the one that defined the type."""
    ids: set[str] = field(default_factory=set)
    node_list: ColumnSelection | None = None
    """The columns of ids and display names."""
    features: ColumnSelection | None = None
    """The columns of the node list, by the keys of the config's `features`."""
    id_matching: str | None = None
    """The config's `ids` key."""
    includes: str | None = None
    entity_mapping: ColumnSelection | None = None
    has_generated_name: bool = False
    """Whether its name was generated from the position of a column."""


@dataclass
class AlternateKey:
    """A column that gives each node a second id, as `tmdbId` does beside `movieId`."""

    table: TableProfile
    primary_key: ColumnProfile
    primary_type: str
    column: ColumnProfile
    type_name: str | None = None
    """The node type of these ids, which is created once another file uses them."""


@dataclass
class ConfigDraft:
    """The node types and relations that were inferred from the files in `directory`."""

    directory: Path
    node_types: dict[str, NodeTypeDraft] = field(default_factory=dict)
    relations: dict[str, RelationDraft] = field(default_factory=dict)
    """The first relation is the task's."""
    split_column: ColumnProfile | None = None
    """The column of the task's table that holds a predefined split."""
    alternate_keys: list[AlternateKey] = field(default_factory=list)
    questions: list[str] = field(default_factory=list)
    skipped_tables: list[TableProfile] = field(default_factory=list)
    """The unused tables for which a question already gives the reason."""

    @property
    def task_name(self) -> str:
        """Return the name of the relation to predict."""
        return next(iter(self.relations))

    @property
    def task(self) -> RelationDraft:
        """Return the relation to predict."""
        return self.relations[self.task_name]

    @property
    def side_relations(self) -> dict[str, RelationDraft]:
        """Return all relations but the task's, by name."""
        return dict(list(self.relations.items())[1:])

    @property
    def selections(self) -> Iterator[ColumnSelection]:
        """Yield each relation, node list, set of features and entity mapping."""
        yield from self.relations.values()
        for node_type in self.node_types.values():
            yield from filter(
                None, (node_type.node_list, node_type.features, node_type.entity_mapping)
            )

    def get_roles(self, table: TableProfile) -> dict[ColumnKey, set[str]]:
        """Return the roles, such as `from` or `name`, of each used column of `table`, by key."""
        roles: dict[ColumnKey, set[str]] = {}
        for selection in self.selections:
            if selection.table.has_same_source(table):
                for role, selected in selection.columns_by_role.items():
                    for column in selected if isinstance(selected, list) else [selected]:
                        roles.setdefault(column.key, set()).add(role)
        if self.split_column and self.task.table.has_same_source(table):
            roles[self.split_column.key] = {"split"}
        return roles

    def add_question(self, question: str) -> None:
        """Record `question`, unless it is a duplicate."""
        if question not in self.questions:
            self.questions.append(question)

    def skip_table(self, table: TableProfile, question: str) -> None:
        """Record that `table` is unused, for the reason that `question` gives."""
        self.skipped_tables.append(table)
        self.add_question(question)

    def add_ids(self, type_name: str, column: ColumnProfile) -> str:
        """Add the ids of `column` to the node type `type_name`, and return that name."""
        node_type = self.node_types.setdefault(type_name, NodeTypeDraft())
        if column not in node_type.columns:
            node_type.columns.append(column)
            node_type.ids |= column.ids
        if column.outlier_word:
            self.add_question(f"Is '{column.outlier_word}' in {column} an id? Its row was skipped.")
        if column.list_separator == ",":
            self.add_question(f"Are the cells of {column} lists? They were split at commas.")
        return type_name

    def add_node_type(self, base_name: str, column: ColumnProfile) -> str:
        """Create a node type from `column`, and return its unique name based on `base_name`."""
        return self.add_ids(make_unique_name(base_name, self.node_types), column)

    def add_relation(self, base_name: str, relation: RelationDraft) -> None:
        """Add `relation` under a unique name based on `base_name`, inferring its direction."""
        has_direction = "type" in relation.columns_by_role or "directed" in relation.options
        if relation.source == relation.target and not has_direction:
            relation.options["directed"] = self._infer_directed(relation)
        self.relations[make_unique_name(base_name, self.relations)] = relation

    def add_value_and_time(self, relation: RelationDraft, include_time: bool = True) -> None:
        """Give `relation` its table's value column and, if `include_time`, its timestamps."""
        value_column, time_column = relation.table.value_column, relation.table.time_column
        if value_column:
            self._add_value(relation, value_column)
        if time_column and include_time:
            relation.columns_by_role["time"] = time_column
            self.report_null_rows(time_column)

    def report_null_rows(self, column: ColumnProfile) -> None:
        """Add a question if rows are skipped because `column` is empty in them."""
        if column.null_count:
            self.add_question(
                f"{column} is empty in {column.null_count:,} rows. May those be skipped?"
            )

    def prune_node_types(self) -> None:
        """Remove the node types and id columns that no relation or node list reads.

        The key of a node table is assigned a type before any of its attributes is selected.
        """
        used_columns = {column for selection in self.selections for column in selection.columns}
        used_types = {
            name
            for relation in self.relations.values()
            for name in (relation.source, relation.target)
        }
        self.node_types = {
            name: node_type for name, node_type in self.node_types.items() if name in used_types
        }
        for node_type in self.node_types.values():
            node_type.columns = [column for column in node_type.columns if column in used_columns]
            node_type.ids = set().union(*(column.ids for column in node_type.columns))

    def _add_value(self, relation: RelationDraft, column: ColumnProfile) -> None:
        """Give `relation` the values of `column`, if the loader can read them."""
        error = column.find_number_error()
        is_binary_label = (
            not column.has_word(vocabulary.AMOUNTS)
            and column.is_boolean
            and "1" in column.ids
            and not column.is_constant
        )
        if error or (column.null_count and not is_binary_label):
            reason = error or f"{column} is empty in {column.null_count:,} rows."
            self.add_question(
                f"Are the values needed? Every row was read as a link without one: {reason}"
            )
            return
        relation.columns_by_role["value"] = column
        if is_binary_label:
            relation.options["keep"] = {"at_least": 1}
            self.add_question(f"Is {column} a binary label? Only rows with 1 were read as links.")
        elif any(value.startswith("-") for value in column.values):
            self.add_question(
                f"Are rows links where {column} is negative? They were read as links. "
                f"`where: {{{column.key}: {{at_least: 0}}}}` excludes them."
            )

    def _infer_directed(self, relation: RelationDraft) -> bool:
        """Return whether `relation`, which is within one node type, is directed."""
        words = [
            *relation.table.words,
            *(word for column in relation.columns for word in column.words),
        ]
        directed_prefixes = vocabulary.DIRECTED_USER_PREFIXES + vocabulary.ITEM_ITEM_PREFIXES
        if vocabulary.has_prefix(words, directed_prefixes):
            return True
        if vocabulary.has_prefix(words, vocabulary.UNDIRECTED_USER_PREFIXES):
            return False
        if compute_reciprocity(*relation.endpoints) > 0.95:
            return False
        self.add_question(
            f"Are the links of {relation.table} undirected? If so, set `directed: false`."
        )
        return True


def describe_unreadable_column(error: str) -> str:
    """Return the question about a column that is skipped because of the loader's `error`."""
    return f"Is this column needed? It was skipped, as it cannot be read: {error}"


def make_unique_name(base_name: str, existing_names: Container[str]) -> str:
    """Return `base_name`, with a numeric suffix if it is among `existing_names`."""
    name, suffix = base_name, 1
    while name in existing_names:
        suffix += 1
        name = f"{base_name}_{suffix}"
    return name
