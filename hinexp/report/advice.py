"""Separating the advice in a run's notes from the facts, for tables that go into a paper.

Stored notes are plain text, and plug-ins write their own, so the rule uses their structure and
not their wording. A note starts with its fact or warning, which always stays. A later sentence is
advice if it is a question, or if it names something that the user can set.
"""

import re

from hinexp.results.manifest import Manifest

_SENTENCE_BOUNDARY = re.compile(r"(?<=[.?!])\s+(?=[A-Z`])")
_CODE = re.compile(r"`[^`]+`|\{\w+: |(?<!\S)--[a-z]")
"""A name in backticks, a YAML mapping or a command-line option."""


def remove_advice(note: str, manifest: Manifest) -> str:
    """Return `note` without the sentences that tell the user how to change the run `manifest`."""
    # A leading label, such as "Jiang et al. (2018)", may itself contain a period.
    labels = [label for label in (*manifest["rows"], *manifest["failed"]) if note.startswith(label)]
    label = max(labels, key=len, default="")
    fact, *others = _SENTENCE_BOUNDARY.split(note.removeprefix(label))
    facts = [sentence for sentence in others if not _is_advice(sentence, manifest)]
    return " ".join([label + fact, *facts])


def _is_advice(sentence: str, manifest: Manifest) -> bool:
    sections = re.findall(r"\b(\w+)\.[a-z_]{2,}", sentence)  # such as `split` in `split.per`
    identifiers = set(re.findall(r"\w+_\w+", sentence))  # a one-word name could be plain English
    return (
        sentence.endswith("?")
        or bool(_CODE.search(sentence))
        or any(section in manifest["config"] for section in sections)
        or any(identifiers & variant["settings"].keys() for variant in manifest["rows"].values())
    )
