"""Parsing comma-separated lists of labels, which may contain commas themselves."""

from collections.abc import Collection


def split_labels(text: str, known_labels: Collection[str]) -> list[str]:
    """Split `text` at its commas, except at those inside one of `known_labels`.

    The longest known label wins. Labels are stripped, and empty ones are dropped.
    """
    labels, pieces = [], text.split(",")
    while pieces:
        lengths = range(len(pieces), 1, -1)
        length = next((n for n in lengths if ",".join(pieces[:n]).strip() in known_labels), 1)
        labels.append(",".join(pieces[:length]).strip())
        pieces = pieces[length:]
    return [label for label in labels if label]
