"""Significance tests between methods."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import hinexp
from hinexp.evaluator.significance import apply_holm_correction, format_significance_mark
from hinexp.results.comparisons import choose_references
from tests.support import BOOKS


@given(st.lists(st.sampled_from([0, 0.001, 0.01, 0.0125, 0.02, 0.04, 0.3, 1, np.nan]), max_size=7))
def test_holm_correction_matches_the_stepwise_procedure(p_values):
    corrected = apply_holm_correction(np.array(p_values, float))
    assert np.array_equal(np.isnan(corrected), np.isnan(p_values))
    for level in (0.011, 0.051, 0.7):
        remaining, rejected = sorted(p for p in p_values if not np.isnan(p)), []
        while remaining and remaining[0] < level / len(remaining):
            rejected.append(remaining.pop(0))
        assert list(corrected < level) == [p in rejected for p in p_values]


def test_significance_mark_thresholds():
    assert [format_significance_mark(1, p) for p in (0.009, 0.03, 0.05, np.nan)] == [
        "++",
        "+",
        "",
        "",
    ]
    assert [format_significance_mark(-1, p) for p in (0.009, 0.03, 0.05)] == ["--", "-", ""]


def test_stored_t_tests_match_scipy(books):
    methods = {"=Popular": "popularity", "Random": "random", "Near": "user_cf"}
    config = {"methods": methods, "compare_to": "=Popular", "metrics": ["auc", "gini@5"]}
    fresh = hinexp.run(BOOKS | config | {"seeds": [0, 1]})
    for name, contents in fresh.serialize_files().items():
        Path(name).write_bytes(contents if isinstance(contents, bytes) else contents.encode())
    results = hinexp.Results.load(".")
    pd.testing.assert_frame_equal(results.metrics, fresh.metrics)
    records, values = results.metrics.set_index(["metric", "method"]), results.per_query("auc")
    for label, holm_factor in (("Near", 2), ("Random", 1)):
        test, record = stats.ttest_rel(values[label], values["=Popular"]), records.loc["auc", label]
        assert record["compared_to"] == "=Popular"
        assert [record.p_value, record.p_holm, record.difference_low, record.difference_high] == (
            pytest.approx(
                [test.pvalue, holm_factor * test.pvalue, *test.confidence_interval()], 1e-8, 0
            )
        )
    assert records.loc["gini@5", "p_holm"].isna().all()
    assert set(records.loc["gini@5", "compared_to"]) == {""}


def choose_from_sweeps(compare_to, **sweeps_and_values):
    """Call `choose_references` on variants whose labels start with the letter of their sweep."""
    variants = {
        label: {"sweep_of": label[0], "swept": swept}
        for label, (swept, _) in sweeps_and_values.items()
    }
    objective_values = {label: value for label, (_, value) in sweeps_and_values.items()}
    return choose_references(variants, compare_to, objective_values)


def test_learning_curve_reference_has_the_same_training_fraction():
    half, full = {"train_share": 0.5}, {"train_share": 1.0}
    curve = {"A5": (half, 9), "B5": (half, 1), "A": (full, 2), "B": (full, 3), "C": ({}, 0)}
    assert choose_from_sweeps(None, **curve) == ("B", {"A5": "B5", "A": "B", "C": "B"})
    assert choose_from_sweeps("A", **curve) == ("A", {"B5": "A5", "B": "A", "C": "A"})
    del curve["B5"]  # it failed
    assert choose_from_sweeps("B", **curve) == ("B", {"A": "B", "C": "B"})


def test_ablation_reference_defaults_to_the_unablated_variant():
    full, ablated = {"without": "nothing"}, {"without": "tag"}
    variants = {"A": (full, 2), "At": (ablated, 9), "B": (full, 1), "Bt": (ablated, 0)}
    assert choose_from_sweeps(None, **variants) == ("A", {"At": "A", "B": "A", "Bt": "B"})
    assert choose_from_sweeps("B", **variants) == ("B", {"A": "B", "At": "B", "Bt": "B"})
