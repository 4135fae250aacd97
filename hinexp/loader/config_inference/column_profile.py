"""The statistics and the inferred properties of one column of an input table."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import filterfalse, islice
from typing import Any

import numpy as np
import pandas as pd

from hinexp.graph.matrices import Array, encode_pairs
from hinexp.graph.nodes import normalise_number, normalise_text
from hinexp.loader.cells import read_ids
from hinexp.loader.config_inference import vocabulary
from hinexp.loader.id_mapping import detect_list_separator
from hinexp.loader.lists import contains_lists, parse_literal
from hinexp.loader.node_types import canonicalise_id
from hinexp.loader.numbers import is_missing, read_numbers
from hinexp.loader.table import ColumnKey, Table
from hinexp.loader.texts import factorize_cells, find_null_markers
from hinexp.loader.vectors import are_vectors
from hinexp.settings.source import Column
from hinexp.support.errors import UserError

SAMPLE_SIZE = 1000
"""The number of distinct values from which a column's properties are inferred."""

_NUMBER = re.compile(r"[-+]?(\d+([.,]\d+)?|\.\d+)([eE][-+]?\d+)?")
_DATE = re.compile(
    r"([^\W\d_]{3,9}[.,]? ){0,2}"  # a weekday, a month
    r"(\d{1,4}[-/. ]+(\d{1,2}|[^\W\d_]{3,9})[-/., ]+\d{2,4}(\D.*)?|\d\d?,? (\d{4}|\d\d:\d\d).*)"
)
_TIMESTAMP = re.compile(
    r"([3-9]\d{8}|1\d{9})(\d{3}){0,3}(\.\d+)?"  # Unix time, in seconds or a smaller unit
    r"|(19|20)\d\d[01]\d[0-3]\d(\d{4}|\d{6})?"  # 20240131, optionally with the time of day
)
_TWO_WORDS = re.compile(r"[^\W\d_]{2}\S* +\S*[^\W\d_]{2}")
_PLACEHOLDER = re.compile(r"\(no .*\)|none|unknown|n/a|\?|-", re.IGNORECASE)
_NAMED_OBJECT_LIST = re.compile(r"""\[\s*\{.*?["']name["']\s*:""")


@dataclass(eq=False)
class ColumnProfile:
    """One column, concatenated over the files that contain it."""

    raw_tables: Sequence[Table]
    key: ColumnKey
    """The column's name, or its one-based position if there is no header."""
    offset: int = 0
    """The number that the draft adds to its ids."""

    def __str__(self) -> str:
        return f"{self.raw_tables[0].name}, column {self.key}"

    # Statistics

    @cached_property
    def _factorization(self) -> tuple[Array, list[str]]:
        return factorize_cells(pd.concat([table.columns[self.key] for table in self.raw_tables]))

    @property
    def codes(self) -> Array:
        """Return an integer for each row, equal for equal cells. The shape is `(row_count,)`."""
        return self._factorization[0]

    @cached_property
    def null_values(self) -> list[str]:
        """Return the texts that denote a missing value in this column."""
        texts = self._factorization[1]
        return sorted(find_null_markers(texts) | {""}.intersection(texts))

    @cached_property
    def values(self) -> list[str]:
        """Return the distinct non-null values, in order of first occurrence."""
        texts = dict.fromkeys(self._factorization[1])
        return [text for text in texts if text not in self.null_values]

    @property
    def sample(self) -> list[str]:
        """Return the first `SAMPLE_SIZE` distinct values."""
        return self.values[:SAMPLE_SIZE]

    @property
    def most_frequent_value(self) -> str:
        """Return the text of the most frequent cell."""
        return self._factorization[1][int(np.bincount(self.codes).argmax())]

    @cached_property
    def null_count(self) -> int:
        """Return the number of rows with a missing value."""
        texts = self._factorization[1]
        null_codes = [code for code, text in enumerate(texts) if text in self.null_values]
        return int(np.isin(self.codes, null_codes).sum())

    @property
    def distinct_ratio(self) -> float:
        """Return the number of distinct values per non-null row, which is 1 without duplicates."""
        return len(self.values) / (len(self.codes) - self.null_count)

    def encode_rows(self, code_by_id: dict[str, int]) -> Array:
        """Return each row's code in `code_by_id`, which is extended with any new normalized id."""
        ids = (canonicalise_id(normalise_text(text)) for text in self._factorization[1])
        id_codes = [code_by_id.setdefault(node_id, len(code_by_id)) for node_id in ids]
        return np.asarray(np.array(id_codes, np.int64)[self.codes])

    @cached_property
    def _node_indices(self) -> Array:
        """Return a zero-based index for each row, equal for all spellings of one id."""
        return self.encode_rows({})

    @property
    def _node_count(self) -> int:
        return int(self._node_indices.max()) + 1

    def _count_pairs(self, other: "ColumnProfile") -> int:
        """Return the number of distinct pairs that this column forms with `other`."""
        return len(np.unique(encode_pairs(self._node_indices, other._node_indices)))

    def is_attribute_of(self, endpoint: "ColumnProfile") -> bool:
        """Return whether each id of `endpoint` has one value here, and the ids share values."""
        has_few_values = len(self.values) <= 0.6 * len(endpoint.values)
        if self.is_constant or endpoint.distinct_ratio > 0.5 or not has_few_values:
            return False
        return self._count_pairs(endpoint) <= 1.02 * endpoint._node_count

    def is_alias_of(self, other: "ColumnProfile") -> bool:
        """Return whether this column restates `other`, as `category` does `category_id`."""
        if self.is_id or self.has_lists or other.has_lists:
            return False
        if self.words:
            return other.is_id and self.noun in (other.noun, f"{other.noun}_name")
        return self._count_pairs(other) == self._node_count == other._node_count

    def _matches_majority(self, pattern: re.Pattern[str]) -> bool:
        """Return whether over 80% of the sampled values match `pattern`."""
        return sum(bool(pattern.fullmatch(value)) for value in self.sample) > 0.8 * len(self.sample)

    # Properties inferred from the name

    @cached_property
    def words(self) -> list[str]:
        """Return the words of the column's name, or none if there is no header."""
        return vocabulary.tokenize_name(self.key) if isinstance(self.key, str) else []

    @cached_property
    def noun(self) -> str:
        """Return the noun of the column's name, or "" if it has none."""
        return vocabulary.extract_noun(self.words)

    def has_word(self, words: frozenset[str]) -> bool:
        """Return whether the column's name contains one of `words`."""
        return not words.isdisjoint(self.words)

    @property
    def is_id(self) -> bool:
        """Return whether the name denotes ids, as `user_id` does and `zip_code` does not."""
        words = [word for word in self.words if not word.isdecimal()]
        if not words or self.has_word(vocabulary.MEASURES):
            return False
        return words[-1] in vocabulary.ID_WORDS or words[0] == "id"

    @property
    def is_bare_id(self) -> bool:
        """Return whether the name is `id`, without a node type."""
        return self.words == ["id"]

    # Properties inferred from the values

    @cached_property
    def is_numeric(self) -> bool:
        """Return whether the values are numbers, tolerating one word such as `unknown`."""
        number_count = sum(bool(_NUMBER.fullmatch(value)) for value in self.sample)
        return self._matches_majority(_NUMBER) or 1 < number_count == len(self.values) - 1

    @cached_property
    def is_integer(self) -> bool:
        """Return whether the sampled values are non-negative integers."""
        return all(normalise_number(value).isdecimal() for value in self.sample)

    @property
    def is_unique(self) -> bool:
        """Return whether the values are unique, tolerating the few duplicates of real data."""
        return self.distinct_ratio > 0.98

    @property
    def is_constant(self) -> bool:
        """Return whether all non-null rows have one value."""
        return len(self.values) == 1

    @cached_property
    def is_row_number(self) -> bool:
        """Return whether the values are unique, ascending and nearly consecutive integers."""
        if not (self.is_unique and self.is_integer) or self.noun not in ("", *vocabulary.RECORDS):
            return False
        numbers = [int(normalise_number(value)) for value in self.sample]
        return numbers == sorted(numbers) and numbers[-1] - numbers[0] < 2 * len(numbers)

    @property
    def is_flag(self) -> bool:
        """Return whether all values are 0 or 1."""
        return len(self.values) <= 4 and set(map(normalise_number, self.values)) <= {"0", "1"}

    @property
    def is_boolean(self) -> bool:
        """Return whether all values are truth values, in any common spelling."""
        truth_values = {"0", "1", "-1", "true", "false", "yes", "no", "none"}
        return all(normalise_number(value).lower() in truth_values for value in self.values)

    @property
    def has_rating_scale(self) -> bool:
        """Return whether the values are at most 21 numbers between 0 and 10."""
        if len(self.values) > 21 or not all(map(_NUMBER.fullmatch, self.values)):
            return False
        return all(0 <= float(value.replace(",", ".")) <= 10 for value in self.values)

    @property
    def is_prose(self) -> bool:
        """Return whether most of the sampled values have several words."""
        phrase_count = sum(bool(_TWO_WORDS.search(value)) for value in self.sample)
        return 2 * phrase_count > len(self.sample) and not contains_lists(self.sample)

    @cached_property
    def is_vector(self) -> bool:
        """Return whether the cells are vectors of numbers, such as embeddings."""
        return are_vectors(self.sample, is_split=False)

    @cached_property
    def has_time_format(self) -> bool:
        """Return whether the values are formatted as timestamps or dates."""
        return self._matches_majority(_TIMESTAMP if self.is_numeric else _DATE)

    @cached_property
    def is_time(self) -> bool:
        """Return whether the name and the values indicate the timestamps of links."""
        is_node = self.is_id or self.noun in vocabulary.USERS | vocabulary.ITEMS
        if is_node or self.has_word(vocabulary.TIME_COMPONENTS):
            return False
        if self.has_word(vocabulary.TIMES):  # This excludes durations, such as `watch_time`.
            has_only_time_words = set(self.words) <= vocabulary.TIMES
            return self.has_time_format or has_only_time_words or not self.is_numeric
        # Long numeric ids resemble Unix time, but they are in the first columns or have a name.
        may_be_timestamps = isinstance(self.key, int) and self.key > 2
        return self.has_time_format and (may_be_timestamps or not self.is_numeric)

    @property
    def is_link_value(self) -> bool:
        """Return whether the column holds numeric ratings, labels or amounts, by its name."""
        has_value_name = self.has_word(vocabulary.RATINGS | vocabulary.LABELS | vocabulary.AMOUNTS)
        return has_value_name and not self.is_id and not self.is_time and self.is_numeric

    @cached_property
    def may_hold_ids(self) -> bool:
        """Return whether the values may be ids, unlike times, measurements, URLs and free text."""
        if self.is_id or self.noun in vocabulary.USERS | vocabulary.ITEMS:
            return True
        if self.is_constant and self.key not in (1, 2):
            return False
        is_measurement = self.has_word(vocabulary.MEASURES | vocabulary.TIME_COMPONENTS)
        if self.is_time or self.is_link_value or is_measurement:
            return False
        sample = self.sample
        if self.is_numeric:
            numbers = filter(_NUMBER.fullmatch, sample)
            # An id with an exponent was rounded. The loader rejects it with a specific error.
            return all(normalise_number(number).isdecimal() or "+" in number for number in numbers)
        is_free_text = not self.has_lists and sum(map(len, sample)) > 80 * len(sample)
        return not is_free_text and not sample[0].startswith(("http://", "https://"))

    # Options for the loader

    @cached_property
    def list_separator(self) -> str | None:
        """Return the separator of the ids in a cell, if the config must state one."""
        if self.is_numeric or self._is_split_by_loader or self.has_word(vocabulary.NAMES):
            return None
        separator = detect_list_separator(self.values)
        is_plural = any(vocabulary.singularize_word(word) != word for word in self.words[-1:])
        if separator != "," or is_plural:
            return separator
        # Names and addresses contain commas too, but lists have far fewer distinct elements.
        elements = {element.strip() for value in self.sample for element in value.split(separator)}
        return separator if 2 * len(elements) <= len(self.sample) else None

    @cached_property
    def _is_split_by_loader(self) -> bool:
        return str(self.key).endswith(":token_seq") or contains_lists(self.values)

    @property
    def has_lists(self) -> bool:
        """Return whether the draft reads each cell as a list of ids."""
        return self._is_split_by_loader or self.list_separator is not None

    @cached_property
    def outlier_word(self) -> str | None:
        """Return the only cell without a digit among many numbers, as in a row of totals."""
        non_numbers = list(islice(filterfalse(_NUMBER.fullmatch, self.values), 2))
        if len(self.values) < 10 or len(non_numbers) != 1 or re.search(r"\d", non_numbers[0]):
            return None
        row_count = np.count_nonzero(self.codes == self._factorization[1].index(non_numbers[0]))
        return non_numbers[0] if row_count == 1 else None

    @cached_property
    def id_options(self) -> dict[str, Any]:
        """Return the keys of the `Column` that reads the values as ids."""
        options: dict[str, Any] = {"column": self.key}
        missing = list(self.null_values)
        if self.outlier_word:
            missing.append(self.outlier_word)
        if self.list_separator:
            options["split"] = self.list_separator
        if self.has_lists:
            missing += filter(_PLACEHOLDER.fullmatch, self.values)
            if any(map(_NAMED_OBJECT_LIST.match, self.sample)):
                options["field"] = "name" if _has_one_name_per_id(self.values) else "id"
        return options | {"missing": missing} if missing else options

    @cached_property
    def raw_ids(self) -> set[str]:
        """Return the ids as the loader reads them, or raise the loader's `UserError`."""
        column = Column.model_validate(self.id_options)
        return set().union(*(read_ids(table, column).labels for table in self.raw_tables))

    @cached_property
    def ids(self) -> set[str]:
        """Return the normalized ids, for comparison with those of other columns."""
        return set(map(canonicalise_id, self.raw_ids))

    def find_id_error(self) -> str | None:
        """Return the loader's error on reading the cells as ids, or None."""
        try:
            _ = self.raw_ids
        except UserError as error:
            return str(error)
        return None

    def find_number_error(self) -> str | None:
        """Return the loader's error on reading the non-null cells as numbers, or None."""
        column = Column(column=self.key, missing=self.null_values)
        try:
            for table in self.raw_tables:
                read_numbers(table, column, np.flatnonzero(~is_missing(table, column)))
        except UserError as error:
            return str(error)
        return None


ColumnPair = tuple[ColumnProfile, ColumnProfile]


def compute_reciprocity(first: ColumnProfile, second: ColumnProfile) -> float:
    """Return the fraction of the rows (a, b) of `first` and `second`, a ≠ b, with a row (b, a)."""
    return compute_pair_overlap((first, second), (second, first), include_self_loops=False)


def compute_pair_overlap(
    columns: ColumnPair, other_columns: ColumnPair, include_self_loops: bool = True
) -> float:
    """Return the fraction of the rows of `columns` that occur in `other_columns` too.

    Rows with two equal ids count only if `include_self_loops` is true.
    """
    code_by_id: dict[str, int] = {}
    sources, targets, other_sources, other_targets = (
        column.encode_rows(code_by_id) for column in (*columns, *other_columns)
    )
    keys = encode_pairs(sources, targets)[(sources != targets) | include_self_loops]
    return (
        float(np.isin(keys, encode_pairs(other_sources, other_targets)).mean()) if len(keys) else 0
    )


def _has_one_name_per_id(values: Sequence[str]) -> bool:
    """Return whether names and ids map one to one in `values`, which are lists of objects."""
    id_by_name: dict[str, str] = {}
    name_by_id: dict[str, str] = {}
    for objects in map(parse_literal, values):
        for entry in objects if isinstance(objects, list) else []:
            if isinstance(entry, dict) and entry.get("id") is not None:
                node_id, name = str(entry["id"]), canonicalise_id(str(entry.get("name")))
                if id_by_name.setdefault(name, node_id) != node_id:
                    return False
                if name_by_id.setdefault(node_id, name) != name:
                    return False
    return True
