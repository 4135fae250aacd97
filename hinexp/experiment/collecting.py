"""Build a run's `Results`, with significance tests, from its finished jobs."""

from collections.abc import Mapping, Sequence

import numpy as np

from hinexp.config.method_variants import MethodVariant
from hinexp.evaluator.metrics.base import compute_nanmean
from hinexp.evaluator.significance import run_friedman_test
from hinexp.execution.cache import JobCache
from hinexp.execution.versions import get_library_versions, hash_package_source
from hinexp.experiment.data import ExperimentData
from hinexp.experiment.search import SearchResults
from hinexp.experiment.summary import MetricAccumulator
from hinexp.graph.matrices import Array
from hinexp.results.comparisons import (
    add_significance_tests,
    choose_references,
    compute_objective_values,
)
from hinexp.results.manifest import (
    FORMAT,
    ExperimentDescription,
    FitRecord,
    FriedmanRecord,
    Manifest,
    VariantRecord,
    build_metric_record,
    convert_to_json,
)
from hinexp.results.results import Results
from hinexp.support.timing import log_stage


@log_stage("compute the metrics and significance tests")
def collect_results(
    data: ExperimentData,
    description: ExperimentDescription,
    key: str,
    variants: Sequence[MethodVariant],
    search_results: SearchResults,
    cache: JobCache,
) -> Results:
    """Compute the metrics and significance tests of a run.

    Args:
        data: The config and its data.
        description: The part of the manifest that does not depend on the methods.
        key: The run's key, from `compute_run_key`.
        variants: The method variants that did not fail.
        search_results: The selected trial of each variant and split, and the failures.
        cache: Holds the result of each selected trial.

    Returns:
        The results, not yet written.
    """
    experiment, source = data.config.experiment, data.source
    main_metric = experiment.main_metric
    query_ids = source.network.nodes[source.network.schema.get_node_types(source.task.step)[0]].ids
    accumulator = MetricAccumulator(
        experiment.metrics, experiment.breakdown_metrics, len(query_ids)
    )
    records = {variant.label: _build_variant_record(variant) for variant in variants}
    notes = list(description["notes"])
    notes += [
        f"{label} failed: {failure.message}" for label, failure in search_results.failures.items()
    ]
    for split_id in experiment.split_ids:
        evaluation = source.get_holdout(split_id, "test").get_evaluation_data(
            experiment.diversity_by
        )
        known_links = source.get_split(split_id).without_test.links
        accumulator.breakdowns.set_known_links(known_links, experiment.task.allow_repeats)
        for variant in variants:
            selection = search_results.selections[variant.label, split_id]
            job_result = cache.get(selection.job)
            truncated = selection.job.method.reads_score_file and job_result.learned["truncated"]
            accumulator.add_result(variant.label, split_id, job_result, evaluation, truncated)
            notes += [f"{variant.label}: {note}" for note in (*selection.notes, *job_result.notes)]
            fit = FitRecord(seed=split_id.seed, fold=split_id.fold, learned=job_result.learned)
            if selection.hyperparameters is not None:
                fit["chosen"], fit["validation"] = selection.hyperparameters, selection.validation
                fit["at_edge"] = selection.boundary_hyperparameters
            records[variant.label]["runs"].append(fit)

    table, (tested_queries, per_query) = (
        accumulator.build_means_table(),
        accumulator.compute_per_query_means(),
    )
    objective_values = compute_objective_values(table, str(main_metric), main_metric.sign)
    reference, references = choose_references(records, experiment.compare_to, objective_values)
    table = add_significance_tests(table, per_query, references)
    notes += accumulator.breakdowns.notes
    manifest: Manifest = {
        **description,
        "notes": list(dict.fromkeys(notes)),
        "format": FORMAT,
        "key": key,
        "failed": list(search_results.failures),
        "versions": get_library_versions() | {"source": hash_package_source()[:16]},
        "metrics": {str(metric): build_metric_record(metric) for metric in experiment.metrics},
        "main_metric": str(main_metric),
        "compare_to": reference,
        "rows": records,
        "friedman": _run_friedman_tests(
            records, per_query[str(main_metric)], main_metric.sign, reference
        ),
        "over_k": accumulator.compute_cutoff_curves(),
        "breakdowns": accumulator.breakdowns.build_records(),
        "placebo": None,
    }
    details = {"queries": [query_ids[query] for query in tested_queries], "values": per_query}
    return Results(
        convert_to_json(manifest),
        table,
        accumulator.build_split_table(),
        accumulator.build_timing_table(),
        details,
    )


def _build_variant_record(variant: MethodVariant) -> VariantRecord:
    method_config, serialized = variant.config, variant.grid[0].serialize_config()
    return {
        "settings": {
            key: value for key, value in serialized.items() if key not in method_config.search
        },
        "section": method_config.section,
        "family": method_config.family or serialized["method"],
        "sweep_of": variant.base_label,
        "swept": dict(variant.swept),
        "runs": [],
    }


def _run_friedman_tests(
    records: Mapping[str, VariantRecord], values: Mapping[str, Array], sign: int, reference: str
) -> dict[str, FriedmanRecord]:
    """Run Friedman's test over the best variant of each family, and `reference`."""
    # The titles are keys in stored manifests.
    label_sets = {"All rows": list(records)}
    main_labels = [label for label, record in records.items() if not record["section"]]
    if len(main_labels) < len(records):
        label_sets = {"Without the rows set apart": main_labels} | label_sets
    means = {label: sign * float(compute_nanmean(values[label])) for label in records}
    tests: dict[str, FriedmanRecord] = {}
    for title, labels in label_sets.items():
        ascending = sorted(
            (label for label in labels if not np.isnan(means[label])),
            key=lambda label: (means[label], label == reference),  # a tie goes to the reference
        )
        best = list({records[label]["family"]: label for label in ascending}.values())
        if reference not in best and not np.isnan(means[reference]):
            best.append(reference)
        test = (
            run_friedman_test(sign * np.array([values[label] for label in best])) if best else None
        )
        if test:
            tests[title] = {
                "mean_ranks": dict(zip(best, test.mean_ranks, strict=True)),
                "p_value": test.p_value,
                "critical_difference": test.critical_difference,
                "queries": test.queries,
            }
    return tests
