"""Escaping a table's text for LaTeX, except for the parts that the user gave as LaTeX source."""

import re
from collections.abc import Collection

from hinexp.support.escape import escape_control_characters, escape_latex

_MARKUP = re.compile(r"\\[a-zA-Z]+(?=\{)|(?<=\\[a-zA-Z])[a-zA-Z]+|[\\${}^_]")
"""What has no width in print. A symbol such as `\\alpha` keeps one character."""


class TextEncoder:
    """Converts text to LaTeX, and leaves each occurrence of one of `raw_texts` as it is."""

    def __init__(self, raw_texts: Collection[str]) -> None:
        longest_first = sorted(filter(None, raw_texts), key=len, reverse=True)
        self._raw_pattern = re.compile(f"({'|'.join(map(re.escape, longest_first)) or '(?!)'})")

    def encode(self, text: str) -> str:
        """Return `text` as LaTeX source."""
        return "".join(
            escape_control_characters(part) if index % 2 else escape_latex(part)
            for index, part in enumerate(self._raw_pattern.split(text))
        )

    def count_characters(self, text: str) -> int:
        """Estimate the number of characters that LaTeX prints for `text`."""
        return len(self._raw_pattern.sub(lambda match: _MARKUP.sub("", match[0]), text))
