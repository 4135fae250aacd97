"""The method variants and the verdict of `--placebo`, a negative control with shuffled targets."""

from collections.abc import Sequence
from dataclasses import replace

from hinexp.config.method_config import MethodConfig
from hinexp.config.method_variants import MethodVariant, expand_sweep
from hinexp.evaluator.significance import SIGNIFICANCE_LEVEL, run_paired_t_test
from hinexp.methods.popularity import Popularity
from hinexp.methods.random import Random
from hinexp.results.comparisons import get_train_share
from hinexp.results.results import Results

MIN_GAIN = 0.01
"""The minimum gain. Queries share targets, so a t-test alone gives too many false positives."""
ACCURACY_METRICS = ("precision", "recall", "ndcg", "hit_rate", "mrr", "map", "auc")
"""The metrics that the verdict tests. A method may be more diverse than Random without a leak."""


def build_placebo_variants(variants: Sequence[MethodVariant]) -> list[MethodVariant]:
    """Return `variants` with Random and Popularity, and without score files of the real links."""
    placebo_variants = []
    for variant in variants:
        if isinstance(variant.grid[0], Popularity):
            # The split biases plain Popularity: it ranks a target last for being held out.
            placebo_variants.append(replace(variant, grid=[Popularity(floor=True)]))
        elif not variant.grid[0].reads_score_file:
            placebo_variants.append(variant)
    baselines: dict[type, dict[str, object]] = {
        Random: {"method": "random"},
        Popularity: {"method": "popularity", "floor": True},
    }
    for method_class, method_config in baselines.items():
        # On a learning curve, each training fraction needs baselines trained on that fraction.
        present = {
            variant.config.train_share
            for variant in placebo_variants
            if isinstance(variant.grid[0], method_class)
        }
        missing = (
            sorted({variant.config.train_share for variant in placebo_variants} - present)
            if placebo_variants
            else [1]
        )
        label = method_class.__name__
        while label in [variant.base_label for variant in placebo_variants]:
            label += " (reference)"
        if missing:
            sweep = {} if missing == [1] else {"train_share": missing}
            placebo_variants += expand_sweep(
                label, MethodConfig.model_validate(method_config | {"sweep": sweep})
            )
    return placebo_variants


def add_verdict(results: Results) -> None:
    """Record in the manifest of `results` which methods beat both baselines in accuracy."""
    manifest = results.manifest
    variants = manifest["rows"]
    baselines = [
        label
        for label, variant in variants.items()
        if variant["settings"]["method"] in ("random", "popularity")
    ]
    other_labels = [label for label in variants if label not in baselines]
    metrics = [
        name for name, metric in manifest["metrics"].items() if metric["kind"] in ACCURACY_METRICS
    ]
    level = SIGNIFICANCE_LEVEL / max(len(other_labels) * len(metrics), 1)  # Bonferroni
    metric_by_winner = {}
    for metric in metrics:
        values = results.per_query(metric)
        for label in other_labels:
            gains = [
                run_paired_t_test(values[label].to_numpy(), values[baseline].to_numpy(), level)
                for baseline in baselines
                if get_train_share(variants[baseline]) == get_train_share(variants[label])
            ]
            if all(gain.low > 0 and gain.mean > MIN_GAIN for gain in gains):
                metric_by_winner[label] = manifest["metrics"][metric]["title"]

    manifest["placebo"] = {"references": baselines, "beating": list(metric_by_winner)}
    if not metrics:
        verdict = "The placebo has no verdict, as it needs a metric of accuracy such as auc."
    elif metric_by_winner:
        winners = ", ".join(f"{label} (in {title})" for label, title in metric_by_winner.items())
        verdict = (
            f"The placebo FAILS: Random and Popularity are both beaten by {winners}. With shuffled "
            "targets, such a gain comes from how the data was split, or from a leak."
        )
    else:
        verdict = "The placebo passes: no method beats both Random and Popularity."
    manifest["notes"].append(verdict)
