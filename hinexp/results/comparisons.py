"""The reference method of each significance test, and the columns that the tests add."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from hinexp.evaluator.significance import PairedTestResult, apply_holm_correction, run_paired_t_test
from hinexp.graph.matrices import Array
from hinexp.results.manifest import VariantRecord
from hinexp.support.errors import build_unknown_name_error

VariantRecords = Mapping[str, VariantRecord]
TRAINING_FRACTION_KEY = "train_share"
WITHOUT_KEY, NOTHING = "without", "nothing"
"""The swept key of an ablation, and its value in the unablated variant."""
_UNTESTED = PairedTestResult(np.nan, np.nan, np.nan, np.nan)


def get_train_share(variant: VariantRecord) -> float:
    """Return the fraction of the training links that `variant` uses: 1 without a learning curve."""
    return float(variant["swept"].get(TRAINING_FRACTION_KEY, 1))


def is_ablated(variant: VariantRecord) -> bool:
    """Return whether `variant` belongs to an ablation and omits a relation or a component."""
    return bool(variant["swept"].get(WITHOUT_KEY, NOTHING) != NOTHING)


def format_group_label(variant: VariantRecord, varying_key: str) -> str:
    """Return the label shared by the variants that differ from `variant` only in `varying_key`."""
    swept = {key: value for key, value in variant["swept"].items() if key != varying_key}
    parts = [
        f"{key}={value}"
        for key, value in swept.items()
        if key not in (WITHOUT_KEY, TRAINING_FRACTION_KEY)
    ]
    if WITHOUT_KEY in swept and is_ablated(variant):
        parts.append(f"{WITHOUT_KEY} {swept[WITHOUT_KEY]}")
    if TRAINING_FRACTION_KEY in swept and get_train_share(variant) < 1:
        parts.append(f"{TRAINING_FRACTION_KEY}={swept[TRAINING_FRACTION_KEY]}")
    return f"{variant['sweep_of']} ({', '.join(parts)})" if parts else variant["sweep_of"]


def get_curve_labels(variants: VariantRecords) -> dict[str, str]:
    """Map each label of `variants` to the label of its learning curve.

    A curve has the label of its variant on all training links, even if the run lacks that variant.
    """
    curve_labels = {}
    for label, variant in variants.items():
        full_label = (
            label
            if get_train_share(variant) == 1
            else _find_sibling(variants, label, TRAINING_FRACTION_KEY, 1)
        )
        curve_labels[label] = full_label or format_group_label(variant, TRAINING_FRACTION_KEY)
    return curve_labels


def find_labels(variants: VariantRecords, name: str | None) -> list[str]:
    """Return the labels of the method `name` and its learning curve, or else of that sweep."""
    curve_labels = get_curve_labels(variants)
    labels = [label for label in variants if name in (label, curve_labels[label])]
    return labels or [label for label, variant in variants.items() if variant["sweep_of"] == name]


def resolve_labels(variants: VariantRecords, name: str) -> list[str]:
    """Return `find_labels(variants, name)`, and raise `UserError` if that is empty."""
    labels = find_labels(variants, name)
    if not labels:
        raise build_unknown_name_error(
            "method", name, [*(variant["sweep_of"] for variant in variants.values()), *variants]
        )
    return labels


def compute_objective_values(means: pd.DataFrame, metric: str, sign: int) -> dict[str, float]:
    """Return each method's mean of `metric` times `sign`, so that higher is better. NaN is -inf."""
    records = zip(means["method"], means["metric"], means["mean"], strict=True)
    return {
        label: -np.inf if np.isnan(mean) else sign * mean
        for label, name, mean in records
        if name == metric
    }


def choose_references(
    variants: VariantRecords, compare_to: str | None, objective_values: Mapping[str, float]
) -> tuple[str, dict[str, str]]:
    """Choose the reference methods of the significance tests.

    Args:
        variants: The method variants by label.
        compare_to: The configured reference, or None for the best method.
        objective_values: Each variant's main metric value, signed so that higher is better.

    Returns:
        The label of the run's reference, and the reference of each tested variant.
    """
    matches = find_labels(variants, compare_to)
    unablated_labels = {label: _find_unablated_label(variants, label) for label in variants}
    eligible = matches or list(variants)
    unablated = [label for label in eligible if unablated_labels[label] is None] or eligible
    reference = max(
        unablated, key=lambda label: (get_train_share(variants[label]), objective_values[label])
    )

    references = {}
    for label, variant in variants.items():
        baseline = None if matches else unablated_labels[label]
        baseline = baseline or _find_reference_at_fraction(variant, variants, reference)
        if baseline is not None and baseline != label:
            references[label] = baseline
    return reference, references


def _find_unablated_label(variants: VariantRecords, label: str) -> str | None:
    """Return the unablated counterpart of the variant `label`, or None if it is not ablated."""
    if not is_ablated(variants[label]):
        return None
    return _find_sibling(variants, label, WITHOUT_KEY, NOTHING)


def _find_reference_at_fraction(
    variant: VariantRecord, variants: VariantRecords, reference: str
) -> str | None:
    """Return `reference`, or the point of its learning curve at the fraction of `variant`."""
    if (
        TRAINING_FRACTION_KEY in variant["swept"]
        and TRAINING_FRACTION_KEY in variants[reference]["swept"]
    ):
        return _find_sibling(
            variants, reference, TRAINING_FRACTION_KEY, variant["swept"][TRAINING_FRACTION_KEY]
        )
    return reference


def _find_sibling(variants: VariantRecords, label: str, key: str, value: object) -> str | None:
    """Return the variant that equals `label` except for `key` = `value`, or None if it failed."""
    expected = variants[label]["swept"] | {key: value}
    for other, variant in variants.items():
        if variant["sweep_of"] == variants[label]["sweep_of"] and variant["swept"] == expected:
            return other
    return None


def add_significance_tests(
    means: pd.DataFrame, per_query: Mapping[str, Mapping[str, Array]], references: Mapping[str, str]
) -> pd.DataFrame:
    """Return `means` with the columns of the paired t-tests.

    Args:
        means: One row for each `method` and `metric`.
        per_query: Values of shape (query_count,), by metric and then by method.
        references: The reference of each tested method.
    """
    tests, compared_to = [], []
    for label, metric in zip(means["method"], means["metric"], strict=True):
        test, values = _UNTESTED, per_query[metric]
        if label in references:
            test = run_paired_t_test(values[label], values[references[label]])
        tests.append(test)
        compared_to.append("" if np.isnan(test.p_value) else references[label])
    difference, low, high, p_values = np.array(tests).T
    return means.assign(
        p_value=p_values,
        p_holm=_correct_within_metrics(means["metric"], p_values),
        compared_to=compared_to,
        difference=difference,
        difference_low=low,
        difference_high=high,
    )


def restore_significance_tests(metrics: pd.DataFrame, reference: str) -> pd.DataFrame:
    """Return `metrics` with the test columns against `reference`, from its stored p-values.

    The confidence intervals need the per-query values, and are NaN.
    """
    reference_means = metrics[metrics["method"] == reference].set_index("metric")["mean"]
    is_tested = metrics["p_value"].notna()
    return metrics.assign(
        p_holm=_correct_within_metrics(metrics["metric"], metrics["p_value"].to_numpy()),
        compared_to=np.where(is_tested, reference, ""),
        difference=(metrics["mean"] - metrics["metric"].map(reference_means)).where(is_tested),
        difference_low=np.nan,
        difference_high=np.nan,
    )


def _correct_within_metrics(metric_names: pd.Series, p_values: Array) -> Array:
    corrected, names = np.empty(len(p_values)), metric_names.to_numpy()
    for metric in set(names):
        mask = names == metric
        corrected[mask] = apply_holm_correction(p_values[mask])
    return corrected
