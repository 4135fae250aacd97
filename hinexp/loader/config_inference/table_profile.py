"""One input table, possibly in several files, and the inferred roles of its columns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from hinexp.loader.config_inference import vocabulary
from hinexp.loader.config_inference.column_profile import ColumnPair, ColumnProfile
from hinexp.loader.table import ColumnKey, Table, normalise_column_name
from hinexp.loader.triples import MAX_LINK_TYPES


@dataclass(eq=False)
class TableProfile:
    """The files, sheets or matrices that a relation reads as one table."""

    name: str
    """The name of a relation that reads it."""
    words: Sequence[str]
    """The words of the file name, without `train` or `test`."""
    files: Sequence[str]
    reader_options: Mapping[str, Any]
    """The config keys that are needed to read it, such as `format`."""
    raw_tables: Sequence[Table]
    partitions: Mapping[str, "TableProfile"] = field(default_factory=dict)
    """Its train, validation and test files, if it is a predefined split."""
    ignored_keys: Sequence[ColumnKey] = ()

    def __str__(self) -> str:
        members = self.reader_options.get("sheet") or self.reader_options.get("matrices", "")
        if not isinstance(members, str):
            members = ", ".join(members)
        files = ", ".join(self.files)
        if join := self.raw_tables[0].join:
            files += f" joined with {join.lookup_tables[0].name}"
        return f"{files} ({members})" if members else files

    @property
    def source_options(self) -> dict[str, Any]:
        """Return the config keys that locate and read the table."""
        files = self.files[0] if len(self.files) == 1 else list(self.files)
        return {"file": files, **self.reader_options}

    def has_same_source(self, other: "TableProfile") -> bool:
        """Return whether `other` reads this table too, or its training partition."""
        return self.raw_tables[0] is other.raw_tables[0]

    @cached_property
    def columns(self) -> list[ColumnProfile]:
        """Return the non-empty columns that all of its files contain."""
        first, *others = self.raw_tables
        name_sets = [set(map(normalise_column_name, table.columns)) for table in others]
        keys = [
            key
            for key in first.columns
            if all(normalise_column_name(key) in names for names in name_sets)
        ]
        raw_tables = [first, *(_align_column_names(table, first) for table in others)]
        columns = (ColumnProfile(raw_tables, key) for key in keys if key not in self.ignored_keys)
        return [column for column in columns if column.values]

    @property
    def has_header(self) -> bool:
        """Return whether the columns have names."""
        return any(column.words for column in self.columns)

    @cached_property
    def id_candidates(self) -> list[ColumnProfile]:
        """Return the columns that may hold node ids."""
        return [column for column in self.columns if column.may_hold_ids]

    def has_word(self, words: frozenset[str]) -> bool:
        """Return whether the file name contains one of `words`, or its plural."""
        return not words.isdisjoint(map(vocabulary.singularize_word, self.words))

    @cached_property
    def endpoints(self) -> ColumnPair | None:
        """Return the two columns that most likely form a link, with the users first."""
        if self.triple:
            return self.triple[0], self.triple[2]
        candidates = self.id_candidates
        if len(candidates) > 2:
            candidates = [column for column in candidates if not column.is_row_number] or candidates
        if len(candidates) < 2:
            return None
        ranking = sorted(candidates, key=_score_endpoint, reverse=True)
        user_columns = [column for column in ranking if column.noun in vocabulary.USERS]
        if not user_columns:  # An order or a session may then take the role of the user.
            first, second = sorted(ranking[:2], key=candidates.index)
            return first, second
        ranking.sort(key=lambda column: column.noun in vocabulary.RECORDS)
        others = [column for column in ranking if column is not user_columns[0]]
        # `user_name` beside `user_id` is not a second endpoint, but `user_id_2` is.
        targets = (
            column for column in others if column.is_id or not column.has_word(vocabulary.USERS)
        )
        return user_columns[0], next(targets, others[0])

    @cached_property
    def triple(self) -> tuple[ColumnProfile, ColumnProfile, ColumnProfile] | None:
        """Return the head, predicate and tail columns, if the rows are knowledge graph triples."""
        heads, predicates, tails = (
            [column for column in self.columns if column.noun.removesuffix("_type") in nouns]
            for nouns in (vocabulary.HEADS, vocabulary.PREDICATES, vocabulary.TAILS)
        )
        if heads and predicates and tails:
            return heads[0], predicates[0], tails[0]
        if len(self.columns) != 3 or self.is_matrix:
            return None
        head, second, third = self.columns
        if not (head.may_hold_ids and third.may_hold_ids) or second.is_time or second.is_link_value:
            return None
        predicate, tail = sorted([second, third], key=lambda column: len(column.values))
        if len(predicate.values) > MAX_LINK_TYPES:
            return None
        if self.has_word(vocabulary.KNOWLEDGE_GRAPHS):
            return head, predicate, tail
        if self.has_header:
            is_typed = predicate.noun in ("type", *vocabulary.PREDICATES) and head.noun == tail.noun
            return (head, predicate, tail) if is_typed else None
        # A predicate has far fewer values than the entities. Numbers need a larger margin, as
        # they may be (user, item, play count).
        margin = 10 if second.is_numeric else 2
        has_few_values = margin * len(second.values) <= min(len(head.values), len(third.values))
        is_interaction_table = second.is_numeric and self.has_word(vocabulary.INTERACTIONS)
        is_triple = has_few_values and not head.is_unique and not is_interaction_table
        return (head, second, third) if is_triple else None

    @property
    def is_matrix(self) -> bool:
        """Return whether the rows are the entries of a matrix."""
        is_array_file = self.files[0].lower().endswith((".mat", ".mtx", ".npz"))
        dense: str = self.reader_options.get("dense", "matrix" if is_array_file else "table")
        return dense == "matrix"

    @property
    def is_adjacency_list(self) -> bool:
        """Return whether the file lists the neighbours of each node."""
        return self.raw_tables[0].is_adjacency_list

    @property
    def is_knowledge_graph(self) -> bool:
        """Return whether the rows are triples, or the untyped pairs of a knowledge graph."""
        has_graph_name = self.has_word(vocabulary.KNOWLEDGE_GRAPHS)
        return bool(self.triple or (has_graph_name and not self.has_header and self.endpoints))

    @cached_property
    def time_column(self) -> ColumnProfile | None:
        """Return the timestamp column, preferring a time-related name, then numbers to text."""
        return max(
            (column for column in self.columns if column.is_time),
            key=lambda column: (
                column.has_word(vocabulary.TIMES),
                column.has_time_format,
                column.is_numeric,
            ),
            default=None,
        )

    @cached_property
    def value_column(self) -> ColumnProfile | None:
        """Return the column of ratings, labels or amounts, in that order of preference."""
        endpoints = list(self.endpoints or ())
        others = [
            column for column in self.columns if column not in endpoints and column.values != ["1"]
        ]
        for words in (vocabulary.RATINGS, vocabulary.LABELS, vocabulary.AMOUNTS):
            matches = [
                column for column in others if column.is_link_value and column.has_word(words)
            ]
            if matches:
                return min(matches, key=lambda column: len(column.words))
        unnamed = [
            column
            for column in others
            if not column.words and (column.key == 3 or not column.is_constant)
        ]
        numeric = [column for column in unnamed if column.is_numeric and not column.is_time]
        if endpoints and not self.is_matrix:  # A number that is fixed per item is not a rating.
            numeric = [column for column in numeric if not column.is_attribute_of(endpoints[1])]
        ratings = [column for column in numeric if column.has_rating_scale]
        five_star = [column for column in ratings if "5" in column.ids and "6" not in column.ids]
        third = [column for column in numeric if column.key == 3 and endpoints == self.columns[:2]]
        return next(iter(five_star + ratings + third), None)

    @property
    def is_user_user(self) -> bool:
        """Return whether the file or column names indicate links between users."""
        endpoints = self.endpoints or ()
        if any(column.noun in vocabulary.ITEMS for column in endpoints):
            return False
        if endpoints and all(column.noun in vocabulary.USERS for column in endpoints):
            return True
        if self.extract_nouns() == ["user", "user"] or self.files[0].endswith(".net"):  # RecBole
            return True
        words = [*self.words, *(word for column in endpoints for word in column.words)]
        return vocabulary.has_prefix(words, vocabulary.USER_USER_PREFIXES)

    def extract_nouns(self, type_names: Sequence[str] = ()) -> list[str]:
        """Return up to two node types from the file name, as in `item_brand.dat`.

        The first is a noun for users or items, or one of `type_names`.
        """
        nouns = [vocabulary.singularize_word(word) for word in self.words if not word.isdecimal()]
        for index, noun in enumerate(nouns):
            if noun in vocabulary.USERS | vocabulary.ITEMS or noun in type_names:
                following = nouns[index + 1 : index + 2]
                return [noun, *(word for word in following if word not in vocabulary.STOP_WORDS)]
        return []


def _score_endpoint(column: ColumnProfile) -> tuple[bool, ...]:
    """Return a sort key that is higher if `column` is more likely an endpoint of a link."""
    if not column.words:
        return (False,)  # Without a header, the column order decides.
    is_item = column.noun.removesuffix("_name").removesuffix("_title") in vocabulary.ITEMS
    is_action = column.noun in vocabulary.ACTIONS and not column.is_id
    is_node = (is_item and not is_action) or column.noun in vocabulary.USERS
    return is_node, column.is_id and column.noun not in ("", "review"), not column.is_unique


def _align_column_names(table: Table, reference: Table) -> Table:
    """Return `table` with the column names of `reference`, where only their spelling differs."""
    key_by_name = {normalise_column_name(key): key for key in reference.columns}
    columns = {
        key_by_name.get(normalise_column_name(key), key): cells
        for key, cells in table.columns.items()
    }
    return replace(table, columns=columns)
