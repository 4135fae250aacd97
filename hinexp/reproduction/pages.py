"""The pages that `reproduce` writes, apart from their file formats."""

from collections.abc import Sequence
from typing import NamedTuple

from hinexp.report.page import Block

MARK = "Written by hinexp reproduce"
"""Every page's text starts with these words, which identify it as generated."""
RESTART_NOTE = (
    "The random walk of Nandanwar et al. restarts at the query, and each node type has a restart "
    "weight β. The paper does not say where the walk restarts in the other node types. By default "
    "we discard that fraction β of the walk. We also test no restart in those types (labelled "
    "one β), and a restart at a uniformly random node of the type (uniform q)."
)
CHART_PATH = "pictures/published-against-measured.svg"


class PageName(NamedTuple):
    file_name: str
    title: str


SUMMARY = PageName("README.md", "What reproduces")
CLAIMS = PageName("claims.md", "The evidence for each claim")
DIAGNOSIS = PageName("diagnosis.md", "Diagnosis: why do the published baselines collapse?")
TABLES = PageName("tables.md", "All published cells, and the data sets")
HETEBLEND = PageName("heteblend.md", "HeteBlend against the papers' methods")
RUNS = PageName("runs.md", "All runs")
PAGE_NAMES = (SUMMARY, CLAIMS, DIAGNOSIS, TABLES, HETEBLEND, RUNS)


class Page(NamedTuple):
    name: PageName
    blocks: Sequence[Block]
    """Without the title and `MARK`."""


def get_picture_path(experiment: str, figure: str) -> str:
    """Return the path of the copy of `figure` from the run of `experiment`."""
    return f"pictures/{experiment}-{figure}.svg"
