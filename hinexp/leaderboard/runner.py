"""Runs the methods of each benchmark."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from hinexp.config.bundled import list_bundled_configs
from hinexp.config.experiment import Experiment
from hinexp.config.loading import Config, load_config
from hinexp.config.method_config import MethodConfig
from hinexp.experiment.data import ExperimentData
from hinexp.experiment.running import MethodsFailedError, RunOptions, run_experiment
from hinexp.experiment.suite import SuiteExperiment, run_experiment_suite
from hinexp.leaderboard.benchmark_results import BenchmarkResult, MethodResult, build_method_result
from hinexp.leaderboard.plan import (
    BASELINES,
    EMBEDDING_BASELINES,
    MULTI_SEED_BASELINES,
    LeaderboardPlan,
)
from hinexp.leaderboard.published_results import load_benchmark_registry
from hinexp.results.manifest import SplitRecord, VariantRecord
from hinexp.results.results import Results


def run_benchmarks(
    configs: Mapping[str, Config], plan: LeaderboardPlan, options: RunOptions
) -> list[BenchmarkResult]:
    """Run the benchmarks. An error in one does not stop the others.

    Args:
        configs: The config of each benchmark, by its name.
        plan: The methods to run, and the location of the data.
        options: The execution options of every experiment.

    Returns:
        One result for each config, in order, with its errors.
    """
    experiments = run_experiment_suite(
        configs,
        lambda experiment: _run_benchmark(experiment, plan, options),
        plan.data_directory,
        options.print_message,
    )
    results = []
    for name, experiment in experiments.items():
        result = experiment.result
        if result is None:
            notes = [f"Not run: {experiment.errors[-1].message}"]
            result = BenchmarkResult(name, load_benchmark_registry().benchmarks[name], notes=notes)
        results.append(replace(result, errors=experiment.errors))
    return results


@dataclass
class _StageRunner:
    """Runs the stages of one benchmark, which share a split and differ in methods and seeds."""

    suite_experiment: SuiteExperiment[BenchmarkResult]
    plan: LeaderboardPlan
    options: RunOptions
    stage_results: list[Results] = field(default_factory=list)

    def run_stage(
        self, name: str, methods: dict[str, MethodConfig], seeds: list[int]
    ) -> Results | None:
        """Run `methods` with `seeds` as the stage `name`, and return its results, if any."""
        if not methods:
            return None
        config = self.suite_experiment.config
        # `model_copy` would keep the cached method variants.
        values = {key: getattr(config.experiment, key) for key in Experiment.model_fields}
        values.update(methods=methods, seeds=seeds)
        experiment = Experiment.model_construct(**values)
        config = replace(config, name=f"{config.name}.{name}", experiment=experiment)
        data = ExperimentData(config, self.plan.data_directory, self.plan.offline)
        try:
            results = run_experiment(data, self.options)
        except MethodsFailedError as error:
            self.suite_experiment.record_error(error)
            if not error.results:
                return None
            results = error.results
        self.stage_results.append(results)
        return results

    def run_all_stages(self, methods: dict[str, MethodConfig]) -> list[Results]:
        """Run `methods`, and return the results of each stage in which a method finished."""
        seeds = self.suite_experiment.config.experiment.seeds
        if self.plan.placebo:  # each seed shuffles differently, so all methods share one seed
            self.run_stage("all", methods, seeds[:1])
            return self.stage_results
        # Baselines are tuned with the first seed. Further seeds reuse their hyperparameters.
        baselines = {label: method for label, method in methods.items() if label in BASELINES}
        tuned = self.run_stage("baselines", baselines, seeds[:1])
        multi_seed = {label: method for label, method in methods.items() if label not in BASELINES}
        for label in MULTI_SEED_BASELINES:
            if tuned and label in tuned.manifest["rows"]:
                search_record = tuned.manifest["rows"][label]
                multi_seed[label] = _apply_selected_hyperparameters(methods[label], search_record)
        self.run_stage("seeds", multi_seed, seeds)
        return self.stage_results


def _run_benchmark(
    experiment: SuiteExperiment[BenchmarkResult], plan: LeaderboardPlan, options: RunOptions
) -> BenchmarkResult:
    """Run the methods of `experiment` that `plan` selects with `options`, and return the result."""
    config = experiment.config
    variants, skip_notes = config.get_installed_variants()
    methods = {
        variant.base_label: variant.config
        for variant in variants
        if not plan.method_labels or variant.base_label in plan.method_labels
    }
    stage_results = _StageRunner(experiment, plan, options).run_all_stages(methods)

    benchmark = load_benchmark_registry().benchmarks[config.name]
    notes = [*skip_notes, *(error.message for error in experiment.errors)]
    notes += _describe_embedding_baselines(methods, plan)
    if not stage_results:
        return BenchmarkResult(config.name, benchmark, notes=notes)
    for results in stage_results:
        failures = tuple(f"{label} failed" for label in results.manifest["failed"])
        notes += [note for note in results.manifest["notes"] if not note.startswith(failures)]
    manifest = stage_results[0].manifest
    return BenchmarkResult(
        config.name,
        benchmark,
        metric_titles=[metric["title"] for metric in manifest["metrics"].values()],
        method_results=_merge_stage_results(stage_results, [variant.label for variant in variants]),
        split_description=_describe_split(manifest["splits"][0]),
        notes=list(dict.fromkeys(notes)),
        caveats=[*manifest["caveats"], *_list_protocol_caveats(config)],
        placebo_failures=manifest["placebo"]["beating"] if manifest["placebo"] else None,
    )


def _describe_embedding_baselines(
    methods: Mapping[str, MethodConfig], plan: LeaderboardPlan
) -> list[str]:
    """Return a note on how the embedding baselines in `methods` are tuned, or skipped by `plan`."""
    baselines = [methods[label] for label in EMBEDDING_BASELINES if label in methods]
    if not baselines and plan.method_labels:
        return []
    if not baselines:
        return ["BPR, LightGCN and SimGCL are skipped, to save time. --slow adds them."]
    if all(baseline.model_dump().get("patience") == 0 for baseline in baselines):
        return [
            "The hyperparameters and epoch counts of BPR, LightGCN and SimGCL were tuned in "
            "advance on validation links. The config lists the search space."
        ]
    return ["BPR, LightGCN and SimGCL were not tuned here, apart from early stopping."]


def _apply_selected_hyperparameters(
    method: MethodConfig, search_record: VariantRecord
) -> MethodConfig:
    """Return `method` with its search replaced by the values selected in `search_record`."""
    fits = search_record["runs"]
    selected = fits[0].get("chosen") if fits else None
    if not selected:
        return method
    return MethodConfig.model_validate(method.model_dump(exclude={"search"}) | selected)


def _merge_stage_results(
    stage_results: Sequence[Results], config_labels: Sequence[str]
) -> list[MethodResult]:
    """Return each method's result in `stage_results`: baselines first, then by `config_labels`.

    A method that ran twice has its hyperparameters from the first stage, and its metric values
    from the last.
    """
    search_records: dict[str, VariantRecord] = {}
    method_results = {}
    for results in stage_results:
        for label, record in results.manifest["rows"].items():
            is_baseline = label in BASELINES or label not in config_labels  # a placebo adds Random
            search_record = search_records.setdefault(label, record)
            method_results[label] = build_method_result(label, is_baseline, results, search_record)
    labels = dict.fromkeys([*BASELINES, *config_labels, *method_results])
    return [method_results[label] for label in labels if label in method_results]


def _describe_split(split: SplitRecord) -> str:
    """Return the link, query and candidate counts of `split` as the end of a sentence."""
    return (
        f"{split['training links']:,} training links, {split['test links']:,} test links, "
        f"{split['queries']:,} queries and {split['candidate targets']:,} candidates."
    )


def _list_protocol_caveats(config: Config) -> list[str]:
    """Return a caveat if the data, task, split or metrics of `config` are not the official ones."""
    official = load_config(list_bundled_configs()[config.name]).experiment
    keys = ("tables", "task", "split", "metrics", "dataset")
    if all(getattr(config.experiment, key) == getattr(official, key) for key in keys):
        return []
    return ["changed protocol"]
