"""The table of split rules. A new one is a class in a file of this package, and a line here."""

from typing import TYPE_CHECKING

from hinexp.support.registry import Registry

if TYPE_CHECKING:
    from hinexp.splitter.rules.base import SplitRule

RULES: "Registry[SplitRule]" = Registry(
    "split rule",
    __name__,
    {
        "random": "random:RandomSplit",
        "time": "time:TimeSplit",
        "cold": "cold:ColdSplit",
        "files": "files:FileSplit",
        "column": "column:ColumnSplit",
    },
)
