"""Finds searches that chose a boundary value of their grid, where a wider one might do better."""

from collections import defaultdict

from hinexp.evaluator.metrics.base import parse_metric
from hinexp.results.manifest import FitRecord, VariantRecord


def describe_grid_boundaries(variant: VariantRecord, metric: str) -> list[str]:
    """Return a phrase for each boundary value that `variant` chose by `metric` on some split."""
    margins = defaultdict(list)
    for fit in variant["runs"]:
        for hyperparameter in fit.get("at_edge", []):
            if metric in fit["validation"][0]:
                margin = _compute_margin(fit, hyperparameter, metric)
                if margin > 0:  # a tie is a plateau, which a wider grid would only extend
                    margins[hyperparameter, fit["chosen"][hyperparameter]].append(margin)
    return [
        f"{hyperparameter} = {value} on {len(split_margins)} of {len(variant['runs'])} splits, "
        f"by up to {max(split_margins):.4f}"
        for (hyperparameter, value), split_margins in margins.items()
    ]


def _compute_margin(fit: FitRecord, hyperparameter: str, metric: str) -> float:
    """Return the chosen trial's lead over the best trial with another `hyperparameter` value."""
    sign = parse_metric(metric).sign
    trials = [trial for trial in fit["validation"] if trial[metric] is not None]
    best = max((sign * trial[metric] for trial in trials), default=0)
    others = [trial for trial in trials if trial[hyperparameter] != fit["chosen"][hyperparameter]]
    return float(best - max((sign * trial[metric] for trial in others), default=best))
