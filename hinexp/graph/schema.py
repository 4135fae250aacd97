"""Node types, relations and the meta-paths over them. No data and no numeric library.

A knowledge graph is one declaration that gives many relations, such as `kg.genre` and `kg.actor`.
A *folded* step walks all of them that join two node types, and is named like `kg.*@IE`.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, pairwise
from typing import NamedTuple

from hinexp.support.errors import UserError, build_unknown_name_error

UNREAD_TYPE = "<type>"
"""Stands for every type of a knowledge graph whose file has not been read yet."""


class Step(NamedTuple):
    """A relation walked in one direction."""

    relation: str
    reverse: bool = False

    def __str__(self) -> str:
        return f"~{self.relation}" if self.reverse else self.relation


MetaPath = tuple[Step, ...]


class Edge(NamedTuple):
    """The declaration of one relation: its node types and its knowledge graph, if any."""

    source: str
    target: str
    undirected: bool = False
    graph: str | None = None
    """The declaration that this relation is a part of, if it can have several."""
    type: str | None = None
    """What the `type` column of that declaration's file calls these links."""

    @property
    def type_name(self) -> str:
        """`kg.genre`, or just the declaration's name if its file has no types."""
        return f"{self.graph}" if self.type is None else f"{self.graph}.{self.type}"

    def get_full_name(self, letters: Mapping[str, str]) -> str:
        """Return a name such as `kg.genre@IE`, with the `letters` of the two node types.

        It tells apart the relations of a link type whose node types vary.
        """
        return f"{self.type_name}@{letters[self.source]}{letters[self.target]}"


@dataclass(frozen=True)
class Schema:
    """The network schema: node types with their letters, and the relations between them."""

    letters: Mapping[str, str]
    """Each node type's letter."""
    edges: Mapping[str, Edge]
    """Each relation's ends."""

    def get_node_types(self, step: Step) -> tuple[str, str]:
        """Return the source and destination node types of `step`."""
        edge = self._all_edges[step.relation]
        return (edge.target, edge.source) if step.reverse else (edge.source, edge.target)

    def back(self, step: Step) -> Step:
        """Return the reverse of `step`. An undirected step is its own reverse."""
        return self._build_step(step.relation, not step.reverse)

    def steps(self, source: str | None = None) -> list[Step]:
        """Return both directions of each relation (one, if undirected), or those from `source`."""
        return list(self._steps.get(source, ()))

    def get_folded_steps(self, source: str | None = None) -> list[Step]:
        """Return `steps(source)`, with one step for a graph's relations between two types."""
        return [step for step in self._unfolded if source in (None, self.get_node_types(step)[0])]

    def fold_step(self, step: Step) -> Step:
        """Return the folded step that contains `step`, or else `step` itself."""
        return self._folded.get(step, step)

    def unfold_step(self, step: Step) -> list[Step]:
        """Return the steps that the folded `step` contains, or else `step` itself."""
        return list(self._unfolded.get(step, [step]))

    def get_members(self, name: str) -> list[str]:
        """Return the relations that `name` denotes: itself, or those of a graph or link type."""
        name = self._resolve_unread_type(name)
        if name not in self._members:
            raise build_unknown_name_error("relation", name, self._list_names(self.edges))
        return list(self._members[name])

    def get_relation_steps(self, name: str, source: str) -> list[Step]:
        """Return the steps from the type `source` along the relations that `name` denotes.

        Raises:
            UserError: If there is none.
        """
        members = set(self._members.get(self._resolve_unread_type(name), ()))
        steps = self.steps(source)
        if not any(step.relation in members for step in steps):
            valid = self._list_names(step.relation for step in steps)
            raise build_unknown_name_error(f"{source} relation", name, valid)
        return [step for step in steps if step.relation in members]

    def drop_relations(self, names: Sequence[str]) -> "Schema":
        """Return the schema without `names`: relations, knowledge graphs or link types.

        Raises:
            UserError: If a name is unknown.
        """
        dropped = set()
        for name in names:
            members = self.get_members(name)
            if name == self._resolve_unread_type(name):  # or else the graph's other types must stay
                dropped.update(members)
        edges = {name: edge for name, edge in self.edges.items() if name not in dropped}
        return Schema(self.letters, edges)

    def get_feature_step(self, task: Step, relation: str | None) -> Step:
        """Return the step from the targets of `task` along `relation`, or back along `task`."""
        if relation is None or relation == task.relation:
            return self.back(task)
        target = self.get_node_types(task)[1]
        options = []
        if self._resolve_unread_type(relation) in self._members:
            directions = self._resolve_step_name(relation) + self._resolve_step_name(f"~{relation}")
            options = [step for step in directions if self.get_node_types(step)[0] == target]
        if not options:
            valid = self._list_names(step.relation for step in self.steps(target))
            raise build_unknown_name_error("relation of the targets", relation, valid)
        return min(options, key=lambda step: self.get_node_types(step)[1] == target)

    def iterate_paths(self, source: str, target: str, max_length: int) -> Iterator[MetaPath]:
        """Yield the meta-paths of folded steps from `source` to `target`, shortest first.

        A path has at most `max_length` steps.
        """
        outgoing_steps = {name: self.get_folded_steps(name) for name in self.letters}
        # arriving[n] holds the types from which n steps can reach the target.
        predecessor_types = [{target}]

        def extend_paths(start: str, length: int) -> Iterator[MetaPath]:
            if length == 0:
                yield ()
                return
            for step in outgoing_steps[start]:
                destination = self.get_node_types(step)[1]
                if destination in predecessor_types[length - 1]:
                    yield from ((step, *rest) for rest in extend_paths(destination, length - 1))

        for length in range(1, max_length + 1):
            yield from extend_paths(source, length)
            # Each step can be walked back, so the types before a type are those after it.
            predecessor_types.append(
                {
                    self.get_node_types(step)[1]
                    for name in predecessor_types[-1]
                    for step in outgoing_steps[name]
                }
            )

    def format_meta_path(self, path: MetaPath) -> str:
        """Format `path` as letters, or as relation names where letters would be ambiguous."""
        if any(self._get_steps_between(*self.get_node_types(step)) != [step] for step in path):
            return f"[{', '.join(map(str, path))}]"
        types = [self.get_node_types(path[0])[0], *(self.get_node_types(step)[1] for step in path)]
        return "".join(self.letters[name] for name in types)

    def parse_meta_path(self, spec: str | Sequence[str], source: str, target: str) -> MetaPath:
        """Parse `spec`, such as `UMGM` or `[rated, genre, ~genre]`.

        Raises:
            UserError: If the path does not lead from the node type `source` to `target`.
        """
        if isinstance(spec, str):
            types = [self._get_node_type(letter) for letter in spec]
            options = [
                [self._get_unique_step(start, destination)]
                for start, destination in pairwise(types)
            ]
        else:
            options = [self._resolve_step_name(name) for name in spec]
        path = self._select_route(options, source, target)
        if not path:
            examples = ", ".join(
                map(self.format_meta_path, islice(self.iterate_paths(source, target, 3), 12))
            )
            raise UserError(
                f"the path {spec} does not lead from {source} to {target}. "
                f"Possible paths include: {examples}."
            )
        return path

    def _select_route(
        self, options: Sequence[Sequence[Step]], source: str, target: str
    ) -> MetaPath:
        """Select one of `options` for each step. The path is empty if they do not connect.

        A graph's name may lead to an entity or to an item. The path that visits the type `target`
        least often wins, so that `[rated, kg, ~kg]` is item, attribute, item.
        """

        def count_target_visits(path: MetaPath) -> int:
            return sum(self.get_node_types(step)[1] == target for step in path)

        best_paths: dict[str, MetaPath] = {source: ()}
        for steps in options:
            extended_paths = [
                (*path, step)
                for destination, path in best_paths.items()
                for step in steps
                if self.get_node_types(step)[0] == destination
            ]
            best_paths = {}
            for path in sorted(extended_paths, key=count_target_visits):
                best_paths.setdefault(self.get_node_types(path[-1])[1], path)
        return best_paths.get(target, ())

    def _build_step(self, relation: str, reverse: bool) -> Step:
        return Step(relation, reverse and not self._all_edges[relation].undirected)

    def _resolve_step_name(self, spec: str) -> list[Step]:
        """Return the steps that the name `spec` in a meta-path may mean."""
        name, reverse = spec.removeprefix("~"), spec.startswith("~")
        if name in self._all_edges and name not in self.edges:
            return [self._build_step(name, reverse)]
        members = self.get_members(name)
        steps = [self._build_step(member, reverse) for member in members]
        if self.edges[members[0]].graph != name:
            return steps
        # Which end is the head varies from type to type, so a whole graph is walked either way.
        steps += [self.back(step) for step in steps if len(set(self.get_node_types(step))) == 2]
        return list(dict.fromkeys(map(self.fold_step, steps)))

    def _get_steps_between(self, source: str, target: str) -> list[Step]:
        return [
            step for step in self.get_folded_steps(source) if self.get_node_types(step)[1] == target
        ]

    def _get_node_type(self, letter: str) -> str:
        types = {type_letter: name for name, type_letter in self.letters.items()}
        if letter not in types:
            raise build_unknown_name_error("node letter", letter, types)
        return types[letter]

    def _get_unique_step(self, source: str, target: str) -> Step:
        steps = self._get_steps_between(source, target)
        if not steps:
            onward = sorted(
                {self.letters[self.get_node_types(step)[1]] for step in self.steps(source)}
            )
            raise UserError(
                f"no relation joins {source} and {target}. "
                f"From {self.letters[source]} a path can go to: {', '.join(onward) or 'nowhere'}."
            )
        if len(steps) > 1:
            raise UserError(
                f"the step from {source} to {target} is ambiguous: it could be "
                f"{' or '.join(map(str, steps))}. Write the path as a list of relation names."
            )
        return steps[0]

    def _resolve_unread_type(self, name: str) -> str:
        """Return `name`, or a placeholder if it may be a link type of an unread graph."""
        if name not in self._members:
            for edge in self.edges.values():
                if edge.type == UNREAD_TYPE and name.startswith(f"{edge.graph}."):
                    return edge.type_name
        return name

    def _list_names(self, relations: Iterable[str]) -> list[str]:
        """List the names to suggest for `relations`: declarations first, then link types."""
        edges = {name: self.edges[name] for name in relations}
        declared = [edge.graph or name for name, edge in edges.items()]
        types = [edge.type_name for edge in edges.values() if edge.graph]
        return list(dict.fromkeys(declared + types))

    @cached_property
    def _members(self) -> dict[str, list[str]]:
        members = defaultdict(list)
        for name, edge in self.edges.items():
            names = {name}
            if edge.graph:
                names |= {edge.graph, edge.type_name, edge.get_full_name(self.letters)}
            for alias in names:
                members[alias].append(name)
        return dict(members)

    @cached_property
    def _steps(self) -> dict[str | None, list[Step]]:
        """The steps from each type, and under None all of them."""
        steps: dict[str | None, list[Step]] = defaultdict(list)
        for name, edge in self.edges.items():
            directions = [(edge.source, Step(name)), (edge.target, Step(name, reverse=True))]
            for source, step in directions[:1] if edge.undirected else directions:
                steps[None].append(step)
                steps[source].append(step)
        return dict(steps)

    @cached_property
    def _folds(self) -> dict[Edge, list[str]]:
        """Each folded relation, with the two or more relations that it stands for."""
        folds = defaultdict(list)
        for name, edge in self.edges.items():
            if edge.graph:
                source, target = sorted(edge[:2], key=list(self.letters).index)
                folds[edge._replace(source=source, target=target, type="*")].append(name)
        return {edge: names for edge, names in folds.items() if len(names) > 1}

    @cached_property
    def _all_edges(self) -> dict[str, Edge]:
        return {**self.edges, **{edge.get_full_name(self.letters): edge for edge in self._folds}}

    @cached_property
    def _folded(self) -> dict[Step, Step]:
        folded = {}
        for fold, names in self._folds.items():
            for name in names:
                flipped = self.edges[name].source != fold.source
                forward = Step(fold.get_full_name(self.letters), reverse=flipped)
                folded[Step(name)] = forward
                folded[self.back(Step(name))] = self.back(forward)
        return folded

    @cached_property
    def _unfolded(self) -> dict[Step, list[Step]]:
        unfolded = defaultdict(list)
        for step in self.steps():
            unfolded[self.fold_step(step)].append(step)
        return dict(unfolded)
