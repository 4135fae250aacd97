import subprocess
import sys

import numpy as np
import pytest
from scipy.sparse import csr_array

from hinexp.evaluator import ordering
from hinexp.evaluator.counting import CHUNK_SIZE
from hinexp.evaluator.ranking import rank_queries
from hinexp.evaluator.rankings import STORED_TOP_K

SEED = 3
SCORES = {
    "distinct": lambda rng, shape: rng.integers(-(10**9), 10**9, shape) / 7,
    "few levels": lambda rng, shape: rng.choice([-np.inf, -1.5, -0.0, 0.0, 2, np.inf], shape),
    "all tied": lambda rng, shape: np.broadcast_to(0, shape),
    "transposed": lambda rng, shape: rng.integers(-99, 99, shape[::-1]).astype(np.float32).T,
    "ascending": lambda rng, shape: np.broadcast_to(np.arange(shape[1]), shape),
    "best in one column of the chunks": lambda rng, shape: np.broadcast_to(
        np.arange(shape[1]) % CHUNK_SIZE == 5, shape
    ),
}


@pytest.fixture(params=["sorting", "counting"])
def ranking_algorithm(request, monkeypatch):
    min_score_count = 0 if request.param == "counting" else np.inf
    monkeypatch.setattr(ordering, "MIN_SCORES_TO_LOAD_KERNELS", min_score_count)


def compute_reference_order(scores, candidates):
    order = np.random.default_rng([SEED, 2]).permutation(len(scores))
    order = order[candidates[order]]
    return order[np.argsort(-scores[order].astype(float), kind="stable")].tolist()


@pytest.mark.parametrize("kind", SCORES)
@pytest.mark.parametrize("target_count", [1, 64, 101, CHUNK_SIZE, 3 * CHUNK_SIZE + 7])
def test_rank_queries_matches_reference_ranking(ranking_algorithm, kind, target_count):
    rng, shape = np.random.default_rng(target_count), (7, target_count)
    scores = SCORES[kind](rng, shape)
    # From no held-out link to thousands, and from no candidate to all.
    held_out = rng.random(shape) < np.array([[0.002], [0.8], [0], [0.01], [1], [0.002], [0]])
    candidates = held_out | (
        rng.random(shape) < np.array([[1], [0.5], [0], [0.01], [1], [0.9], [0.5]])
    )
    actual = rank_queries(
        lambda _: scores, candidates.__getitem__, csr_array(held_out), np.arange(7), SEED
    )

    above, tied = [], []
    for row, row_scores in enumerate(scores):
        candidate_scores, link_scores = row_scores[candidates[row]], row_scores[held_out[row], None]
        above += (candidate_scores > link_scores).sum(axis=1).tolist()
        tied += (candidate_scores == link_scores).sum(axis=1).tolist()
        padded = compute_reference_order(row_scores, candidates[row]) + [-1] * STORED_TOP_K
        assert actual.top[row].tolist() == padded[: min(STORED_TOP_K, target_count)]
    assert (actual.above.tolist(), actual.tied.tolist()) == (above, tied)
    assert actual.candidates.tolist() == candidates.sum(axis=1).tolist()


@pytest.mark.parametrize("count", [1, 10, CHUNK_SIZE, CHUNK_SIZE + 1, 10**6])
def test_select_top_k_matches_reference_for_any_k(ranking_algorithm, count):
    rng = np.random.default_rng(count)
    scores, candidates = rng.integers(50, size=(3, 2500)), rng.random((3, 2500)) < 0.9
    top, is_candidate = ordering.select_top_k(scores, candidates, count, SEED)
    for row in range(3):
        expected = compute_reference_order(scores[row], candidates[row])[:count]
        assert top[row, is_candidate[row]].tolist() == expected


def test_small_ranking_does_not_import_numba():
    program = (
        "import sys, numpy as np; from hinexp.evaluator.ordering import select_top_k;"
        "select_top_k(np.ones((1000, 2000)), np.ones((1000, 2000), bool), 10, 0);"
        "sys.exit('numba' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
