"""Precomputed scores from an external tool. The runner reads the file into the state."""

from collections.abc import Collection, Mapping

import numpy as np
from scipy.sparse import csr_array

from hinexp.graph.matrices import (
    Array,
    count_row_entries,
    get_row_indices,
    has_entries,
    pack_csr,
    unpack_csr,
)
from hinexp.methods.base import Method, Scorer, State
from hinexp.splitter.training import Holdout, Training
from hinexp.support.errors import UserError


class Scores(Method):
    """Scores that an external tool computed on the exported split.

    A candidate without a score ties for last. Nothing is learned, so the runner supplies the state.

    >>> from hinexp.trainer.toy import build_toy_training
    >>> state = {"scores": pack_csr(csr_array([[0.5, 0, 2]]))}
    >>> Scores(file="scores.csv").scorer(state, build_toy_training())(np.array([0])).tolist()
    [[0.5, -inf, 2.0]]
    """

    file: str
    """A table of `query`, `target` and `score`. The name may contain `{seed}` and `{fold}`."""

    thread_safe = True
    reads_score_file = True

    def learn(self, training: Training, seed: int) -> State:
        raise UserError("scores from a file belong to one split, and cannot be fitted.")

    def scorer(self, state: State, training: Training) -> Scorer:
        score_matrix = unpack_csr(state["scores"])

        def compute_scores(queries: Array) -> Array:
            rows = score_matrix[queries]
            scores = np.full(rows.shape, -np.inf)
            scores[get_row_indices(rows), rows.indices] = rows.data
            return scores

        return compute_scores


def build_score_state(
    rows: Mapping[str, Array], named_splits: Collection[str], test: Holdout
) -> State:
    """Build the state of `Scores` from a score file, and reject a file of another split.

    Args:
        rows: The file's `source` and `target` indices and its `value`, one entry per line.
        named_splits: The fingerprints in the file's column `split`. Empty without that column.
        test: The hold-out that the scores must belong to.

    Returns:
        The sparse `scores`, `truncated` (whether any candidate lacks a score) and `notes`.
    """
    queries, targets, training = rows["source"], rows["target"], test.training
    score_matrix = csr_array((rows["value"], (queries, targets)), test.links.shape)
    duplicate_count = len(queries) - score_matrix.nnz
    if duplicate_count:
        raise UserError(
            f"{duplicate_count:,} pairs are scored more than once. Remove the duplicates."
        )
    if named_splits and set(named_splits) != {test.fingerprint}:
        raise UserError(f"the column split should say {test.fingerprint}: this is another split.")
    training_link_count = np.count_nonzero(has_entries(training.links, queries, targets))
    # Known targets are candidates under `allow_repeats`, and next-item tools score all targets.
    may_score_known_targets = training.task.allow_repeats or test.query_inputs is not None
    if training_link_count and not named_splits and not may_score_known_targets:
        raise UserError(
            f"{training_link_count:,} scored pairs are training links here, so the scores may "
            "come from another split. Leave them out, or copy the column split from the export's "
            "queries.csv."
        )
    is_warm = count_row_entries(training.links)[test.queries] > 0
    unscored_query_count = np.count_nonzero(
        is_warm & (count_row_entries(score_matrix)[test.queries] == 0)
    )
    if unscored_query_count:
        raise UserError(
            f"{unscored_query_count:,} test queries have no score, so this may be another split."
        )
    unscored_count = _count_unscored(score_matrix, test)
    unscored_link_count = test.links.nnz - np.count_nonzero(
        has_entries(test.links, queries, targets)
    )
    if unscored_count == unscored_link_count > 0 and not named_splits:
        raise UserError(
            f"only test links lack a score ({unscored_link_count:,}), so this is another split."
        )
    notes = []
    if unscored_count:
        notes.append(
            "candidates without a score tie for last. Metrics without a cutoff are left out."
        )
    if not named_splits:
        notes.append("without the column split, the split is checked only in part.")
    return {"scores": pack_csr(score_matrix), "truncated": unscored_count > 0, "notes": notes}


def _count_unscored(score_matrix: csr_array, test: Holdout) -> int:
    """Count the candidates of the queries of `test` that have no entry in `score_matrix`."""
    count = 0
    for block in np.array_split(test.queries, len(test.queries) // 64 + 1):
        is_unscored, scored = test.candidates(block), score_matrix[block]
        is_unscored[get_row_indices(scored), scored.indices] = False
        count += int(np.count_nonzero(is_unscored))
    return count
