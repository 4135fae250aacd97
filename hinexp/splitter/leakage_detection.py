"""Detection of side paths that leak held-out links, which no removal rule can know of."""

from itertools import islice

import numpy as np

from hinexp.graph.matrices import Array
from hinexp.graph.schema import MetaPath
from hinexp.splitter.rules.base import SplitRule
from hinexp.splitter.training import Holdout
from hinexp.support.errors import UserError

QUERY_SAMPLE_SIZE = 64
MAX_PATH_COUNT = 50
MAX_PATH_LENGTH = 3
MIN_HELD_OUT_LINKS = 10
"""Fewer held-out links than this prove nothing."""
MIN_RECALL = 0.9
MIN_PRECISION = 0.5
MAX_FALSE_POSITIVE_RATE = 0.2


def validate_side_paths(holdout: Holdout, rule: SplitRule) -> None:
    """Reject a split in which one path of side relations reaches just the held-out links.

    Args:
        holdout: The links to protect, with their training data.
        rule: Its `known_before` relations are not examined.

    Raises:
        UserError: If a path leaks. The message names the path and the remedies.
    """
    queries = holdout.queries[:: max(len(holdout.queries) // QUERY_SAMPLE_SIZE, 1)]
    is_positive = holdout.links[queries].astype(bool).toarray()
    if is_positive.sum() < MIN_HELD_OUT_LINKS:
        return
    is_negative = holdout.candidates(queries) & ~is_positive
    training = holdout.training
    side_schema = training.network.schema.drop_relations(
        [training.task.relation, *rule.known_before]
    )
    paths = side_schema.iterate_paths(training.query_type, training.target_type, MAX_PATH_LENGTH)
    for path in islice(paths, MAX_PATH_COUNT):
        is_reached = _find_reached_targets(holdout, path, queries)
        true_positives = np.count_nonzero(is_reached & is_positive)
        false_positives = np.count_nonzero(is_reached & is_negative)
        recall = true_positives / is_positive.sum()
        if (
            recall >= MIN_RECALL
            and true_positives >= MIN_PRECISION * (true_positives + false_positives)
            and false_positives < MAX_FALSE_POSITIVE_RATE * is_negative.sum()
        ):
            raise UserError(_format_leak_error(path, recall))


def _find_reached_targets(holdout: Holdout, path: MetaPath, queries: Array) -> Array:
    """Return which targets `path` leads to, as booleans of shape `(len(queries), targets)`."""
    network = holdout.training.network
    reached = network.matrix(path[0])[queries]
    for step in path[1:]:
        reached = reached @ network.matrix(step)
    return np.asarray(reached.astype(bool).toarray())


def _format_leak_error(path: MetaPath, recall: float) -> str:
    relation, path_text = path[0].relation, f"[{', '.join(map(str, path))}]"
    return (
        f"the path {path_text} alone leaks {recall:.0%} of the test links. Remove {relation}, or "
        f"remove its links with the held-out ones: split.implied: [{path_text}]. If {relation} is "
        f"really known beforehand, declare split.known_before: [{relation}]."
    )
