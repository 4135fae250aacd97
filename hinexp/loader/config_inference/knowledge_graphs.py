"""Add knowledge graphs to a draft, and link their entities to the task's items."""

from collections.abc import Sequence

from hinexp.loader.config_inference import vocabulary
from hinexp.loader.config_inference.column_profile import ColumnProfile
from hinexp.loader.config_inference.draft import (
    ColumnsByRole,
    ColumnSelection,
    ConfigDraft,
    RelationDraft,
    make_unique_name,
)
from hinexp.loader.config_inference.table_profile import TableProfile

MIN_ENTITY_COVERAGE = 0.2
"""The fraction of a node type's ids that must be entity ids for the entities to include it."""


def is_entity_mapping(table: TableProfile) -> bool:
    """Return whether `table` maps items to entities, as RecBole's `.link` file does."""
    words = [*table.words, *(word for column in table.columns for word in column.words)]
    names_both_types = "entity" in words and not vocabulary.ITEMS.isdisjoint(words)
    has_mapping_name = names_both_types or table.files[0].endswith(".link")
    return has_mapping_name and len(table.columns) == 2 and table.columns[0].distinct_ratio > 0.8


def add_knowledge_graphs(
    draft: ConfigDraft, graphs: Sequence[TableProfile], mappings: Sequence[TableProfile]
) -> None:
    """Add `graphs` to `draft`, linking their entities by the first of `mappings` or by id."""
    if not graphs:
        return
    entity_type = make_unique_name("entity", draft.node_types)
    for table in graphs:
        assert table.endpoints
        head, tail = table.endpoints
        draft.add_ids(entity_type, head)
        draft.add_ids(entity_type, tail)
        columns: ColumnsByRole = {"from": head, "to": tail}
        if table.triple:
            columns = {"from": head, "type": table.triple[1], "to": tail}
        options = {} if table.triple else {"directed": True}
        draft.add_relation("kg", RelationDraft(table, columns, entity_type, entity_type, options))
        if table.triple and not table.has_header:
            draft.add_question(
                f"Are the rows of {table} triples, with the relation in column "
                f"{table.triple[1].key}? There is no header."
            )
    if mappings:
        _link_entities_by_mapping(draft, entity_type, mappings[0])
    else:
        _link_entities_by_id(draft, entity_type, graphs[0])


def _link_entities_by_mapping(draft: ConfigDraft, entity_type: str, mapping: TableProfile) -> None:
    """Make `entity_type` of `draft` include the task's targets, as `mapping` pairs them."""
    items, entities = draft.node_types[draft.task.target], draft.node_types[entity_type]

    def score_column_order(item_column: ColumnProfile, entity_column: ColumnProfile) -> float:
        """Return how well `item_column` matches the items, and `entity_column` the entities."""
        if "entity" in entity_column.words:
            return float("inf")
        return len(item_column.ids & items.ids) + len(entity_column.ids & entities.ids)

    first, second = mapping.columns
    if score_column_order(second, first) > score_column_order(first, second):
        first, second = second, first
    if not (first.ids & items.ids and second.ids & entities.ids):
        draft.skip_table(mapping, f"Which entities are items? {mapping} matches none of them.")
        return
    entities.includes = draft.task.target
    entities.entity_mapping = ColumnSelection(mapping, {"from": first, "to": second})
    if not mapping.has_header:
        draft.add_question(
            f"Does {first} hold {draft.task.target} ids, and the other column their entities?"
        )


def _link_entities_by_id(draft: ConfigDraft, entity_type: str, graph: TableProfile) -> None:
    """Make `entity_type` of `draft` include the task's nodes whose ids occur in `graph`."""
    entities = draft.node_types[entity_type]
    has_numeric_ids = entities.columns[0].is_numeric

    def is_covered(type_name: str) -> bool:
        """Return whether enough ids of `type_name` are entity ids."""
        ids = draft.node_types[type_name].ids
        return len(ids & entities.ids) >= MIN_ENTITY_COVERAGE * len(ids)

    # Numeric user ids match numeric entity ids by chance, so the items take precedence.
    included_type = draft.task.target
    if not is_covered(included_type) and not has_numeric_ids:
        included_type = draft.task.source
    # RecBole numbers entities and items independently.
    lacks_link_file = graph.files[0].endswith(".kg") and has_numeric_ids
    if lacks_link_file or not is_covered(included_type):
        draft.add_question(
            f"Which entities of {graph} are {draft.task.target} nodes? Pass the mapping file, "
            f"such as RecBole's .link, or set `includes: {draft.task.target}` for equal ids."
        )
        return
    entities.includes = included_type
    if has_numeric_ids:
        draft.add_question(
            f"Is each {included_type} the entity with the same number in {graph}, as in KGAT's "
            "files? That was assumed. If a file maps one to the other, pass it too."
        )
