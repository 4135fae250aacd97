"""The nodes of one type: their ids, display names and features."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress, count
from typing import Literal

from hinexp.graph.features import NodeFeatures
from hinexp.graph.matrices import Array

_INTEGER = re.compile(r"0*([1-9]\d*|0)(?:\.0+)?")
_GROUPED_NUMBER = re.compile(r"[1-9]\d{0,2}([ ,.])\d{3}(?:\1\d{3})*")
_INVISIBLE = str.maketrans(
    dict.fromkeys("\u00a0\u2007\u202f", " ") | dict.fromkeys("\u200b\ufeff", "")
)


def normalise_number(text: str) -> str:
    """Return `text` as a bare integer if it is one: `017`, `17.0`, `1,700`. Else unchanged."""
    first = text[:1]
    if not first.isdecimal() or (first != "0" and text.isdecimal()):
        return text  # most ids, without the cost of a match
    match = _INTEGER.fullmatch(text)
    if not match and _GROUPED_NUMBER.fullmatch(text):
        return re.sub(r"\D", "", text)
    return match[1] if match else text


def normalise_text(text: str) -> str:
    """Return `text` with composed accents, ordinary spaces and ordinary digits."""
    if text.isascii():
        return text
    form: Literal["NFKC", "NFC"] = "NFKC" if text.isdecimal() else "NFC"
    return unicodedata.normalize(form, text).translate(_INVISIBLE).strip()


def normalise_case(text: str) -> str:
    """Return `text` case-folded, with ordinary letters for full-width ones and ligatures."""
    if text.isascii():
        return text.lower()
    return unicodedata.normalize("NFKC", text).casefold()


@dataclass(frozen=True, eq=False)
class Nodes:
    """The nodes of one type, sorted by id so that the order of a file's rows does not matter."""

    ids: Sequence[str]
    names: Sequence[str] | None = None
    matching: str | None = None
    """The node type's `ids` key, under which variants of an id were merged."""
    features: NodeFeatures | None = None
    has_integer_ids: bool = False
    """Whether a data frame gave the ids as integers, which recommendations then return."""

    def __len__(self) -> int:
        return len(self.ids)

    def select_nodes(self, mask: Array) -> "Nodes":
        """Return the nodes that the boolean `mask` marks, with their names and features."""
        return replace(
            self,
            ids=list(compress(self.ids, mask)),
            names=self.names and list(compress(self.names, mask)),
            features=self.features and self.features.select_rows(mask.nonzero()[0]),
        )

    def normalise_id(self, text: str) -> str:
        """Return the form of the id `text` that all its variants share under `matching`."""
        if self.matching == "ignore_case":
            return normalise_case(text)
        return normalise_number(text) if self.matching == "numbers" else text

    def find_indices(self, raw_ids: Iterable[str]) -> list[int]:
        """Return the node index of each of `raw_ids`, or -1 for an unknown id."""
        index = self._index_by_id
        return [
            index[key] if key in index else index.get(normalise_text(key), -1)
            for key in self._normalise_ids(raw_ids)
        ]

    def _normalise_ids(self, raw_ids: Iterable[str]) -> Iterable[str]:
        return raw_ids if self.matching in (None, "exact") else map(self.normalise_id, raw_ids)

    @cached_property
    def _index_by_id(self) -> dict[str, int]:
        return dict(zip(self._normalise_ids(self.ids), count()))

    @cached_property
    def integer_dtype(self) -> str:
        """The first of `int64`, `uint64` and `object` that holds all ids, if they are integers."""
        integers = list(map(int, self.ids))
        low, high = min(integers, default=0), max(integers, default=0)
        if low >= -(2**63) and high < 2**63:
            return "int64"
        return "uint64" if low >= 0 and high < 2**64 else "object"

    def get_display_name(self, index: int) -> str:
        """Return the name of the node at `index`, or its id if it has none."""
        return (self.names[index] if self.names else "") or self.ids[index]
