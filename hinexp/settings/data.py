"""The `dataset` and `schema` sections: the data's location, node types and relations."""

from collections.abc import Iterable
from itertools import product
from string import ascii_letters
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from hinexp.graph.schema import UNREAD_TYPE, Edge, Schema
from hinexp.settings.base import Settings, accept_shorthand, prefix_config_errors
from hinexp.settings.nodes import NodeType
from hinexp.settings.source import Columns, Join, Source, validate_keys
from hinexp.support.errors import UserError, build_unknown_name_error


class Synthetic(Settings):
    """A generated network with the Meetup schema. The counts are those before any filter."""

    users: int = Field(ge=50)
    """Number of users."""
    groups: int = Field(ge=10)
    """Number of groups."""
    events: int = Field(ge=50)
    """Number of events."""
    tags: int = Field(ge=20)
    """Number of tags."""
    venues: int = Field(ge=5)
    """Number of venues."""
    active_users: int = Field(ge=20)
    """Number of users who attend events regularly."""
    activity: float = Field(default=1, gt=0)
    """Multiplies an active user's number of groups, tags and events."""
    seed: int = Field(default=0, ge=0)
    """Seed of the generator, independent of the experiment's seeds."""


class Dataset(Settings):
    """The location of the data set. Set exactly one key."""

    dir: str | None = None
    """A directory, relative to the config file."""
    name: str | None = None
    """A directory under the data directory. Known data sets are downloaded when absent."""
    synthetic: Synthetic | None = None
    """Generate the tables. Every output is then labelled synthetic."""

    @model_validator(mode="after")
    def _validate_single_source(self) -> Self:
        if len(self.to_config()) != 1:
            raise UserError("set exactly one of `dir`, `name` and `synthetic`.")
        return self


class Keep(Settings):
    """A threshold that turns explicit feedback, such as ratings, into implicit feedback."""

    at_least: float | Literal["mean"]
    """The minimum value of a link, or `mean` for the mean value of its `from` node."""


class Times(Source):
    """Timestamps from another file. A link gets its pair's earliest timestamp, and is dropped if
    there is none."""

    columns: Columns
    """Needs `from`, `to` and `time`."""

    @model_validator(mode="after")
    def _validate_time_file(self) -> Self:
        if not self.file or not self.columns.time:
            raise UserError("`file` and `columns.time` are required.")
        validate_keys(self.columns, ["from", "to", "time"], "the columns of `times`")
        return self


class RelationSettings(Source):
    """One relation (edge type) or, with `columns.type`, a knowledge graph."""

    source: str = Field(alias="from")
    """A node type."""
    target: str = Field(alias="to")
    """A node type."""
    columns: Columns | None = None
    """By default the columns named after the two types; for other formats, 1 and 2."""
    join: Join | None = None
    """Add the columns of a second file, as in `{file: orders.csv, on: order_id}`."""
    directed: bool | None = None
    """Required when a type is linked to itself. Triples are directed unless this is false."""
    duplicates: Literal["first", "last", "count", "sum", "max"] = "max"
    """How to aggregate the values of a duplicate pair. `first` and `last` use the timestamp, or
    else the row order."""
    keep: Keep | None = None
    """Applied after `duplicates`."""
    weighted: bool = False
    """Use the values as edge weights. Otherwise every link has weight 1."""
    transform: Literal["log1p"] | None = None
    """Applied to the weights."""
    times: Times | None = None
    """Read the timestamps from another file."""
    ordered: bool = False
    """The rows, or the ids of a line, are each `from` node's events in order, as in sequential
    recommendation. With timestamps, that order only breaks ties."""

    @property
    def resolved_columns(self) -> Columns:
        endpoints = (
            {"from": self.source, "to": self.target}
            if self.has_column_names
            else {"from": 1, "to": 2}
        )
        return self.columns or Columns.model_validate(endpoints)

    @property
    def value_markers(self) -> list[str]:
        return self.resolved_columns.value.missing if self.resolved_columns.value else []

    @property
    def undirected(self) -> bool:
        return self.source == self.target and self.directed is False

    @model_validator(mode="after")
    def _validate_relation_keys(self) -> Self:
        columns = self.resolved_columns
        if self.source == self.target and self.directed is None and not columns.type:
            raise UserError("a relation from a type to itself needs directed: true or false.")
        if columns.source == columns.target:
            raise UserError("`columns.from` and `columns.to` must be different columns.")
        if columns.type in (columns.source, columns.target):
            raise UserError("`columns.type` must differ from `columns.from` and `columns.to`.")
        has_value = columns.value or self.duplicates == "count"
        if not has_value and (self.keep or self.weighted or self.duplicates == "sum"):
            raise UserError("`keep`, `weighted` and `duplicates: sum` need `columns.value`.")
        if self.ordered and (self.undirected or self.times or columns.type):
            raise UserError(
                "`ordered` needs a directed relation without `times` or `columns.type`."
            )
        if self.transform and not self.weighted:
            raise UserError("`transform` applies to weights. Add `weighted: true`.")
        if self.undirected and self.keep and self.keep.at_least == "mean":
            raise UserError(
                "`keep.at_least: mean` needs a directed relation. Set a number instead."
            )
        if bool(columns.task_from) != bool(columns.task_to):
            raise UserError("set both `columns.task_from` and `columns.task_to`, or neither.")
        return self

    def copy_with_node_types(self, source: str, target: str) -> Self:
        """Return a copy for the knowledge graph's links from type `source` to type `target`."""
        return self.model_copy(
            update={"source": source, "target": target, "columns": self.resolved_columns}
        )


class Filters(Settings):
    """Minimum-degree (k-core) filters. Nodes that are left without any link are dropped too."""

    passes: list[dict[str, dict[str, int]]]
    """Each pass maps node types to their minimum degree in each relation, as in `{user: {attends:
    5}}`. A pass computes all degrees before it drops any node."""
    repeat: bool = False
    """Repeat the passes until no node is dropped, which gives the k-core."""


def assign_letters(node_types: Iterable[str]) -> dict[str, str]:
    """Map each of `node_types` to the first unused letter of its name, or else of the alphabet."""
    letters: dict[str, str] = {}
    for name in node_types:
        candidates = (char for char in name.upper() + ascii_letters if char in ascii_letters)
        letters[name] = next(char for char in candidates if char not in letters.values())
    return letters


class SchemaSettings(Settings):
    """The network schema: node types, relations and their files."""

    nodes: dict[str, Annotated[NodeType, accept_shorthand("letter", NodeType | str)]]
    """Each node type with its letter, or with a mapping of its keys."""
    relations: dict[str, RelationSettings] = Field(min_length=1)
    """Each relation by name."""
    filters: Filters | None = None
    """Applied before the split."""

    @property
    def sources(self) -> list[Source]:
        """All sections that may name a file."""
        relations, nodes = self.relations.values(), self.nodes.values()
        times = [relation.times for relation in relations if relation.times]
        mappings = [node.includes for node in nodes if node.includes]
        arrays = [source for node in nodes for source in node.array_sources]
        joins = [relation.join for relation in relations if relation.join]
        return [*relations, *joins, *times, *nodes, *mappings, *arrays]

    @property
    def letters(self) -> dict[str, str]:
        return {name: node.letter for name, node in self.nodes.items()}

    def is_knowledge_graph(self, name: str) -> bool:
        """Return whether the relation `name` is a knowledge graph, which expands to several."""
        relation = self.relations[name]
        endpoints = self.nodes[relation.source], self.nodes[relation.target]
        return bool(relation.resolved_columns.type) or any(
            endpoint.includes for endpoint in endpoints
        )

    @property
    def graph(self) -> Schema:
        """The schema as far as it is known before any file is read."""
        edges = {}
        for name, relation in self.relations.items():
            if not self.is_knowledge_graph(name):
                edges[name] = Edge(relation.source, relation.target, relation.undirected)
                continue
            link_type = UNREAD_TYPE if relation.resolved_columns.type else None
            for endpoints in product(
                self._list_possible_types(relation.source),
                self._list_possible_types(relation.target),
            ):
                edge = Edge(
                    *endpoints,
                    relation.copy_with_node_types(*endpoints).undirected,
                    name,
                    link_type,
                )
                edges[edge.get_full_name(self.letters)] = edge
        return Schema(self.letters, edges)

    def _list_possible_types(self, node_type: str) -> list[str]:
        """List the types that an id of `node_type` may resolve to when the data is read."""
        includes = self.nodes[node_type].includes
        return [includes.type, node_type] if includes else [node_type]

    @model_validator(mode="after")
    def _validate_names(self) -> Self:
        letters = list(self.letters.values())
        if duplicate_letters := {letter for letter in letters if letters.count(letter) > 1}:
            raise UserError(
                f"nodes: two types have the letter {min(duplicate_letters)}. Change one."
            )
        includable_types = [name for name, node in self.nodes.items() if not node.includes]
        for name, node in self.nodes.items():
            if node.includes and node.includes.type not in includable_types:
                error = build_unknown_name_error(
                    "node type to include", node.includes.type, includable_types
                )
                raise UserError(f"nodes.{name}: {error}")
        for name in self.relations:
            with prefix_config_errors("relations", name):
                self._validate_relation(name)
        with prefix_config_errors("filters"):
            self._validate_filters()
        return self

    def _validate_relation(self, name: str) -> None:
        relation = self.relations[name]
        for endpoint in (relation.source, relation.target):
            if endpoint not in self.nodes:
                raise build_unknown_name_error("node type", endpoint, self.nodes)
        if not self.is_knowledge_graph(name):
            return
        if relation.times:
            raise UserError("`times` does not apply to a knowledge graph. Set `columns.time`.")
        for other_name in self.relations:
            if other_name.startswith((f"{name}.", f"{name}@")):
                raise UserError(
                    f"the names of its link types collide with the relation {other_name}. "
                    "Rename one."
                )

    def _validate_filters(self) -> None:
        graph = self.graph
        for min_degrees in self.filters.passes if self.filters else []:
            for node_type, relations in min_degrees.items():
                if node_type not in self.nodes:
                    raise build_unknown_name_error("node type", node_type, self.nodes)
                for relation in relations:
                    graph.get_relation_steps(relation, node_type)
