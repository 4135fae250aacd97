"""The notes under a table. `names` maps the labels of the methods to their display names."""

from collections.abc import Collection, Mapping, Sequence
from statistics import fmean
from typing import Any

from hinexp.report.columns import get_metric_records
from hinexp.results.comparisons import get_curve_labels
from hinexp.results.manifest import FitRecord, Manifest, get_repetition_unit
from hinexp.results.results import Results

_MAX_LISTED_VALUES = 3
"""Per hyperparameter, over the splits. More distinct numbers are given as a range."""
_GROUP_DESCRIPTIONS = {
    "degree": "Queries are grouped by their number of training links.",
    "popularity": (
        "Targets are grouped by their number of training links. The rankings are unchanged, and "
        "only the test links to the group count, for the queries that have one."
    ),
    "repeat": (
        "A repeat is a test link that the query's earlier events already have. The rankings are "
        "unchanged, and only the group's test links count, for the queries that have one."
    ),
}


def describe_test_size(manifest: Manifest) -> str:
    """Return the note on the numbers of splits and test queries in `manifest`."""
    splits = manifest["splits"]
    query_count = fmean(split["queries"] for split in splits)
    cold_count = fmean(split["cold queries"] for split in splits)
    if len(splits) == 1:
        note = "One split with"
    elif get_repetition_unit(splits) == "seeds":
        note = f"Means of {len(splits)} seeds on one split with"
    else:
        note = f"Means of {len(splits)} splits with about"
    note += f" {query_count:,.0f} test queries"
    if cold_count >= 1:
        note += f", {cold_count:,.0f} of them without a training link"
    return note + "."


def describe_significance_marks(
    results: Results, metrics: Collection[str], names: Mapping[str, str]
) -> list[str]:
    """Return the notes that explain the marks in the columns `metrics`, if any method is tested.

    `names` must have all methods and learning curves of `results`.
    """
    records = [record for record in get_metric_records(results) if record["metric"] in metrics]
    tested = [record for record in records if record["compared_to"]]
    if not tested:
        return []
    reference, baselines = (
        results.manifest["compare_to"],
        {record["compared_to"] for record in tested},
    )
    curve_labels = get_curve_labels(results.manifest["rows"])
    curve = {label for label in baselines if curve_labels[label] == curve_labels[reference]}
    baseline_name = names[reference]
    if curve - {reference}:
        baseline_name = f"{names[curve_labels[reference]]} at the same training fraction"
    if baselines - curve:
        baseline_name += " (or, in an ablation, than the unablated method)"
    tested_count = len({record["method"] for record in tested})
    sentences = [
        f"A plus marks a method as better than {baseline_name}, and a minus as worse: one sign at "
        "p < .05, two at p < .01 (paired t-test over queries)."
    ]
    if tested_count > 1:  # a separate note, since the count may differ between the runs of a table
        sentences.append(f"Holm-corrected over {tested_count} methods.")
    untested = {record["metric"] for record in records} - {record["metric"] for record in tested}
    if untested:
        titles = [
            results.manifest["metrics"][name]["title"] for name in metrics if name in untested
        ]
        sentences.append(f"Not tested: {', '.join(titles)}.")
    return sentences


def describe_breakdown_groups(results: Results, by: str, metrics: Collection[str]) -> str:
    """Return the note that defines the groups of the breakdown `by`, for the columns `metrics`."""
    note, record = _GROUP_DESCRIPTIONS[by], results.get_breakdown_record(by)
    catalogue_metrics = [
        record["metrics"][name]["title"] for name in record["of_catalogue"] if name in metrics
    ]
    if by == "popularity" and catalogue_metrics:
        note += (
            f" For {', '.join(catalogue_metrics)}, all lists count, and only the group's targets."
        )
    if results.manifest["format"] == 1:
        note += " The release that made this run left out groups of under 0.5% of the queries."
    return note


def describe_selected_hyperparameters(
    manifest: Manifest, names: Mapping[str, str], advice: bool
) -> str:
    """Return the note on the hyperparameters selected for the methods in `names`, or "".

    With `advice`, it flags the values that are on the boundary of their search range.
    """
    selections, trial_counts, has_boundary_value = {}, {}, False
    unit = get_repetition_unit(manifest["splits"])
    for label, name in names.items():
        fits = [fit for fit in manifest["rows"][label]["runs"] if fit.get("chosen")]
        if fits:
            selections[name] = ", ".join(
                _format_selection(key, fits, advice, unit) for key in fits[0]["chosen"]
            )
            trial_counts[name] = len(fits[0]["validation"])
            has_boundary_value = has_boundary_value or any(fit.get("at_edge") for fit in fits)
    if not selections:
        return ""
    counts = set(trial_counts.values())
    if len(counts) == 1:
        note = f"Selected on validation links, from {_format_trial_count(counts.pop())} each. "
        note += "; ".join(f"{name}: {selection}" for name, selection in selections.items())
    else:
        note = "Selected on validation links. " + "; ".join(
            f"{name}: {selection}, from {_format_trial_count(trial_counts[name])}"
            for name, selection in selections.items()
        )
    note += "."
    if advice and has_boundary_value:
        note += " At the edge of a range, a better value may lie outside it."
    return note


def _format_trial_count(trial_count: int) -> str:
    return "1 trial" if trial_count == 1 else f"{trial_count:,} trials"


def _format_selection(key: str, fits: Sequence[FitRecord], advice: bool, unit: str) -> str:
    """Format the values of `key`, as in `l2=100 or 300 (at the edge in 2 of 5 splits)`."""
    values = [fit["chosen"][key] for fit in fits]
    is_numeric = all(type(value) in (int, float) for value in values)
    distinct = list(dict.fromkeys(map(_format_value, sorted(values) if is_numeric else values)))
    if is_numeric and len(distinct) > _MAX_LISTED_VALUES:
        text = f"{key}={distinct[0]} to {distinct[-1]}"
    else:
        text = f"{key}={' or '.join(distinct)}"
    boundary_count = sum(key in fit.get("at_edge", []) for fit in fits)
    if not advice or not boundary_count:
        return text
    if boundary_count == len(fits):
        return f"{text} (at the edge)"
    return f"{text} (at the edge in {boundary_count} of {len(fits)} {unit})"


def _format_value(value: Any) -> str:
    """Format `value` as in a config, with floats rounded to about four significant digits."""
    if isinstance(value, float):
        return f"{value:.0f}" if abs(value) >= 1000 else f"{value:.4g}"
    if isinstance(value, bool):
        return str(value).lower()
    return "null" if value is None else str(value)


def filter_method_notes(
    notes: Sequence[str], manifest: Manifest, names: Mapping[str, str]
) -> list[str]:
    """Return `notes` with each leading method label renamed, and without the hidden methods'."""
    filtered_notes = []
    for note in notes:
        labels = [label for label in manifest["rows"] if note.startswith(f"{label}: ")]
        if not labels:
            filtered_notes.append(note)
        elif labels[0] in names:
            filtered_notes.append(names[labels[0]] + note.removeprefix(labels[0]))
    return filtered_notes
