"""Rows of a file that both the task and a side relation read.

Such a row states two things at once, as a sale names a customer, a product and its category. When
the sale is held out, the rest of its row must be removed too, or it leaks. So these rows get ids by
which the splitter matches them across relations.

A joined relation has two rows for each pair: its own, and one of the lookup table. The lookup row
leaks too if it describes the event, as an order does, but not if it describes a catalogue entry.
"""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import replace

import numpy as np

from hinexp.graph.matrices import Array, encode_pairs
from hinexp.graph.network import Network
from hinexp.graph.records import Fields, take_rows
from hinexp.loader.archives import get_disk_path, list_members
from hinexp.loader.cells import read_ids
from hinexp.loader.rows import ParsedEdges, concatenate_edges, read_rows
from hinexp.loader.store import TableStore
from hinexp.loader.table import normalise_column_name
from hinexp.settings.data import RelationSettings, SchemaSettings
from hinexp.settings.source import Columns, Source
from hinexp.support.errors import UserError


class SharedTables:
    """The tables that the task shares with another relation, however their files are named.

    Without a `task_relation`, any relation may become the task.
    """

    def __init__(
        self, store: TableStore, schema: SchemaSettings, task_relation: str | None
    ) -> None:
        self._store, self._schema = store, schema
        self._task_names = [task_relation] if task_relation else list(schema.relations)
        self._task = schema.relations[task_relation] if task_relation else None
        self._validate_sheet_names()
        reader_counts = Counter(
            key for relation in schema.relations.values() for key in {*self._get_all_keys(relation)}
        )
        task_keys = [
            key for name in self._task_names for key in self._get_all_keys(schema.relations[name])
        ]
        shared_keys = dict.fromkeys(key for key in task_keys if reader_counts[key] > 1)
        self._table_indices = {key: index for index, key in enumerate(shared_keys)}
        for name, relation in schema.relations.items():
            if not task_relation and self._shares_lookup_table(relation):
                raise UserError(
                    f"another relation reads the table that {name} joins. Pass `task`, so that "
                    "the split knows which of its rows leak."
                )

    def get_row_ids(
        self, relation: RelationSettings, tables: Sequence[ParsedEdges]
    ) -> Array | None:
        """Return an id for each row of `tables`, which `relation` read.

        If a side relation shares only its lookup table, the id is that of the lookup row. It is -1
        in a table that is not shared, and the result is None if no table is.
        """
        if self._table_indices.keys().isdisjoint(self._get_all_keys(relation)):
            return None
        uses_lookup_rows = relation is not self._task and self._shares_lookup_table(relation)
        row_ids = []
        for key, table in zip(self._get_keys(relation), tables, strict=True):
            rows = table.fields["row"]
            if key in self._table_indices:
                row_ids.append(encode_pairs(np.full(len(rows), self._table_indices[key]), rows))
            elif uses_lookup_rows:
                row_ids.append(self._get_lookup_row_ids(relation, table))
            else:
                row_ids.append(np.full(len(rows), -1))
        return np.concatenate(row_ids)

    def get_event_lookup_ids(
        self, relation: RelationSettings, tables: Sequence[ParsedEdges]
    ) -> Array | None:
        """Return the id of the lookup row of each row of `tables`, which `relation` read.

        The result is None unless `relation` is the task's, and its lookup rows can leak.
        """
        is_shared = relation is self._task and self._shares_lookup_table(relation)
        if not is_shared or not _has_event_lookup(relation, tables):
            return None
        return np.concatenate([self._get_lookup_row_ids(relation, table) for table in tables])

    def _shares_lookup_table(self, relation: RelationSettings) -> bool:
        keys = self._get_keys(relation.join) if relation.join else []
        return not self._table_indices.keys().isdisjoint(keys)

    def _get_lookup_row_ids(self, relation: RelationSettings, table: ParsedEdges) -> Array:
        """Return the id of the lookup row of each row of `table`, or -1 if that is not shared."""
        assert relation.join and table.join
        rows, starts = table.join.lookup_rows[table.fields["row"]], table.join.lookup_starts
        part_indices = np.searchsorted(starts, rows, "right") - 1
        indices_by_part = [
            self._table_indices.get(key, -1) for key in self._get_keys(relation.join)
        ]
        table_indices = np.array(indices_by_part)[part_indices]
        row_ids = encode_pairs(table_indices, rows - starts[part_indices])
        return np.where(table_indices >= 0, row_ids, -1)

    def add_unselected_rows(self, network: Network) -> Network:
        """Record in the task relation of `network` the other shared rows that name its pairs.

        These are the lookup rows of its `join`, and the rows that its `where` skips. In an event
        log, a review names the same pair as the purchase, so what a side relation takes from the
        review leaks the purchase.
        """
        relations = dict(network.relations)
        for name in self._task_names:
            side_row_ids = self._collect_side_row_ids(network, name)
            if not side_row_ids:
                continue
            rows = self._read_all_pairs(self._schema.relations[name], network)
            rows = take_rows(rows, np.isin(rows["row"], np.concatenate(side_row_ids)))
            records = relations[name].records
            assert records is not None  # a relation with a shared table keeps its rows
            records = replace(records, unselected_rows=rows)
            relations[name] = replace(relations[name], records=records)
        return replace(network, relations=relations)

    def _collect_side_row_ids(self, network: Network, task_name: str) -> list[Array]:
        """Return the row ids of each relation whose other rows may name a pair of `task_name`."""
        task = self._schema.relations[task_name]
        shares_lookup_table = self._shares_lookup_table(task)
        if not (task.where or shares_lookup_table) or self._schema.is_knowledge_graph(task_name):
            return []
        task_types = _get_column_types(task)
        row_ids = []
        for name, edge in network.schema.edges.items():
            side = self._schema.relations[edge.graph or name]
            records = network.relations[name].records
            side_keys = set(self._get_all_keys(side))
            if records is None or side_keys.isdisjoint(self._get_all_keys(task)):
                continue
            # The splitter removes held-out pairs from a parallel relation by their nodes.
            is_parallel = {edge.source, edge.target} == {task.source, task.target}
            # If the task's id column holds another node type in these rows, they name no pair.
            has_same_types = all(
                task_types.get(column, node_type) == node_type
                for column, node_type in _get_column_types(side).items()
            )
            reads_lookup_table = task.join and not side_keys.isdisjoint(self._get_keys(task.join))
            reads_skipped_rows = task.where and side.where != task.where and has_same_types
            if (reads_lookup_table or reads_skipped_rows) and not is_parallel:
                row_ids.append(records.rows["row"])
        return row_ids

    def _read_all_pairs(self, relation: RelationSettings, network: Network) -> Fields:
        """Read the `source`, `target` and `row` of all rows of `relation` that name two nodes."""
        endpoints = relation.resolved_columns.source, relation.resolved_columns.target
        columns = Columns.model_validate({"from": endpoints[0], "to": endpoints[1]})
        tables = []
        for table in self._store.read_tables(
            relation.model_copy(update={"where": {}}), columns.column_keys
        ):
            has_ids = read_ids(table, endpoints[0]).has_id & read_ids(table, endpoints[1]).has_id
            tables.append(read_rows(table.select_rows(has_ids), columns, requires_target=False))
        nodes = {"source": network.nodes[relation.source], "target": network.nodes[relation.target]}
        rows, row_ids = concatenate_edges(tables, nodes), self.get_row_ids(relation, tables)
        assert row_ids is not None
        if (lookup_row_ids := self.get_event_lookup_ids(relation, tables)) is not None:
            rows = {field: np.tile(values, 2) for field, values in rows.items()}
            row_ids = np.append(row_ids, lookup_row_ids)
        return take_rows(rows | {"row": row_ids}, (rows["source"] >= 0) & (rows["target"] >= 0))

    def _get_keys(self, source: Source) -> list[Hashable]:
        """Return what identifies each table of `source`. One file may hold several."""
        return [
            (self._identify_file(file), sheet, tuple(source.matrices))
            for file, sheet in self._store.expand_patterns(source).file_sheets
        ]

    def _get_all_keys(self, relation: RelationSettings) -> list[Hashable]:
        """Return the keys of the own tables of `relation`, and of its lookup tables."""
        return self._get_keys(relation) + (self._get_keys(relation.join) if relation.join else [])

    def _identify_file(self, name: str) -> Hashable:
        """Return a key that is equal for all paths, links and archive names of the file `name`."""
        if self._store.frames:
            return name
        path = self._store.directory / name
        disk_path = get_disk_path(path)
        if path.suffix.lower() == ".zip" and path == disk_path:
            path = list_members(path)[0]  # it has been read, so it has only one
        status = disk_path.stat()
        return status.st_dev, status.st_ino, path.relative_to(disk_path)

    def _validate_sheet_names(self) -> None:
        """Reject a workbook in which only some relations name their sheet: one would seem two."""
        relations = {
            key: self._store.expand_patterns(source)
            for name, relation in self._schema.relations.items()
            for key, source in ((name, relation), (f"{name}.join", relation.join))
            if source
        }
        named_workbooks = {
            self._identify_file(file)
            for relation in relations.values()
            if relation.sheet
            for file in relation.file
        }
        for name, relation in relations.items():
            for file in relation.file:
                if not relation.sheet and self._identify_file(file) in named_workbooks:
                    raise UserError(
                        f"another relation names its sheet of {file}. Give `sheet` in the relation "
                        f"{name} too, so that the split knows which rows they share."
                    )


def _has_event_lookup(relation: RelationSettings, tables: Sequence[ParsedEdges]) -> bool:
    """Return whether the lookup rows of `relation`, which read `tables`, describe its events.

    They do if they give the `from` node, as orders do, or if the join is one-to-one. Catalogue rows
    must stay: their absence would mark the targets that have held-out links.
    """
    joins = [table.join for table in tables if table.join]
    if relation.resolved_columns.source.column_keys[0] in joins[0].lookup_keys:
        return True
    lookup_rows = np.concatenate([join.lookup_rows for join in joins])
    return bool(np.bincount(lookup_rows[lookup_rows >= 0]).max(initial=0) <= 1)


def _get_column_types(relation: RelationSettings) -> dict[str, str]:
    """Map the normalised name of each id column of `relation` to its node type."""
    endpoints = (
        (relation.resolved_columns.source, relation.source),
        (relation.resolved_columns.target, relation.target),
    )
    return {
        normalise_column_name(column.column_keys[0]): node_type for column, node_type in endpoints
    }
