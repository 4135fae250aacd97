"""The significance tests on cases that have a closed form, and on degenerate ones."""

import math

import numpy as np
import pytest

from hinexp.evaluator.significance import run_friedman_test, run_paired_t_test

pytestmark = pytest.mark.filterwarnings("error")


def test_paired_t_test_of_two_pairs_follows_the_cauchy_distribution():
    test = run_paired_t_test(np.array([1, 3, np.nan]), np.zeros(3), level=0.5)
    assert test == pytest.approx((2, 1, 3, 1 - 2 * math.atan(2) / math.pi))


@pytest.mark.parametrize(("shift", "p_value"), [(0, 1), (0.1, 0)])
def test_paired_t_test_of_a_constant_shift_has_a_zero_width_interval(shift, p_value):
    values = np.arange(9) / 7
    assert run_paired_t_test(values + shift, values) == pytest.approx((*[shift] * 3, p_value))


def test_friedman_of_a_unanimous_order_computes_in_double_precision():
    test = run_friedman_test(np.repeat(np.float32([[3], [2], [1]]), 5, axis=1))
    assert test.mean_ranks == [1, 2, 3]
    assert test.p_value == pytest.approx(math.exp(-5), rel=1e-12)  # χ² = 10, 2 degrees of freedom


def test_friedman_of_complete_ties_has_p_value_one():
    test = run_friedman_test(np.tile([0.1, 0.7], (3, 1)))
    assert (test.mean_ranks, test.p_value) == ([2, 2, 2], 1)
