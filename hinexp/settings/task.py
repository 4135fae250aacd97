"""The `task` section: the relation to predict."""

from typing import Literal

from hinexp.graph.schema import Schema, Step
from hinexp.settings.base import Settings
from hinexp.support.errors import UserError, build_unknown_name_error

MetaPathSpec = str | list[str]
"""A meta-path as a config gives it: letters, or the names of relations."""


class Task(Settings):
    """For each query node, rank the target nodes."""

    relation: str
    """The relation to predict. Its `from` nodes are the queries."""
    reverse: bool = False
    """Make the `to` nodes the queries."""
    candidates: str | None = None
    """Rank only the targets that have a link in this relation."""
    exclude: Literal["dropped"] | None = None
    """`dropped`: exclude from a query's ranking the targets of its links that `keep` dropped."""
    allow_repeats: bool = False
    """Predict repeats too, such as repurchases: known targets stay candidates, and the split
    assigns events instead of distinct pairs."""

    @property
    def step(self) -> Step:
        return Step(self.relation, self.reverse)

    def validate_against(self, schema: Schema) -> None:
        """Raise `UserError` if the task's relations or direction are invalid in `schema`."""
        relation_names = [name for name, edge in schema.edges.items() if not edge.graph]
        if self.relation not in relation_names:
            raise build_unknown_name_error("relation", self.relation, relation_names)
        if self.reverse and schema.edges[self.relation].undirected:
            raise UserError(
                f"`reverse` does not apply to the undirected relation {self.relation}. Remove it."
            )
        if self.allow_repeats and schema.edges[self.relation].undirected:
            raise UserError(
                f"`allow_repeats` does not apply to the undirected relation {self.relation}."
            )
        schema.get_feature_step(self.step, self.candidates)
