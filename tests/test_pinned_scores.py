"""Regression tests: each method's scores on a synthetic network equal the pinned ones."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests.pinned import METHOD_CONFIGS, compute_pinned_scores, load_pinned_scores

TOLERANCE = 1e-3
"""As a fraction of the range of the scores. It allows for float32 rounding in other BLAS builds."""
RERANKER_TOLERANCE = 1e-2
"""Training HeteBlend's MLP amplifies that rounding: up to 1.1e-3 between OpenBLAS kernels."""


@pytest.mark.parametrize("label", METHOD_CONFIGS)
def test_scores_equal_pinned_scores(label):
    expected = load_pinned_scores()[label]
    score_range = np.nanmax(expected) - np.nanmin(expected)
    assert score_range > 0
    has_reranker = METHOD_CONFIGS[label] == {"method": "heteblend"}
    tolerance = RERANKER_TOLERANCE if has_reranker else TOLERANCE
    assert_allclose(compute_pinned_scores(label), expected, rtol=0, atol=tolerance * score_range)
