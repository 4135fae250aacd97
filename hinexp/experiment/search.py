"""Search each method's hyperparameters on validation links, and fit the best trial."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from hinexp.config.experiment import Experiment
from hinexp.config.method_variants import MethodVariant
from hinexp.execution.cache import compute_job_key
from hinexp.execution.jobs import FitJob, JobFailure
from hinexp.execution.runner import JobRunner
from hinexp.experiment.trials import create_trial_sampler
from hinexp.methods.base import Method
from hinexp.settings.base import prefix_config_errors
from hinexp.splitter.source import SplitId, Stage
from hinexp.support.timing import log_stage


@dataclass(frozen=True)
class SelectedTrial:
    """The result of one method variant's search on one split."""

    job: FitJob
    """The final fit."""
    hyperparameters: dict[str, Any] | None = None
    """The selected values of the searched hyperparameters, or None without a search."""
    validation: list[dict[str, Any]] = field(default_factory=list)
    boundary_hyperparameters: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


@dataclass
class SearchResults:
    """The selected trials and the failures of all searches."""

    selections: dict[tuple[str, SplitId], SelectedTrial] = field(default_factory=dict)
    """By the variant's label and the split."""
    failures: dict[str, JobFailure] = field(default_factory=dict)
    """By the variant's label."""


@log_stage("run all jobs")
def search_and_fit(
    experiment: Experiment,
    variants: Sequence[MethodVariant],
    split_ids: Sequence[SplitId],
    runner: JobRunner,
    *,
    search_stage: Stage,
    final_stage: Stage,
) -> SearchResults:
    """Run every hyperparameter search, and then the final fits.

    Args:
        experiment: The config.
        variants: The method variants to fit.
        split_ids: The splits to fit them on.
        runner: Runs the jobs, and stores their results.
        search_stage: The stage at which the trials are fitted.
        final_stage: The stage at which the best trial is fitted.

    Returns:
        The selected trial of each variant and split, and the failures.
    """
    results, searches, jobs = SearchResults(), [], []
    for split_id in split_ids:
        for variant in variants:
            if variant.is_searched:
                searches.append(
                    HyperparameterSearch(experiment, variant, split_id, search_stage, runner)
                )
                jobs += searches[-1].propose_round()
            else:  # it need not wait for the searches of other methods
                jobs.append(_build_fit_job(variant, variant.grid[0], split_id, final_stage, runner))
                results.selections[variant.label, split_id] = SelectedTrial(jobs[-1])
    while jobs:
        runner.run_jobs(
            jobs, later_job_count=sum(search.remaining_job_count for search in searches)
        )
        jobs = []
        for search in searches:
            search.evaluate_round()
            jobs += search.propose_round()

    for search in searches:
        if search.failure:
            results.failures.setdefault(search.variant.label, search.failure)
        else:
            results.selections[search.variant.label, search.split_id] = search.select_best_trial(
                final_stage
            )
    final_jobs = [selection.job for selection in results.selections.values()]
    runner.run_jobs(job for job in final_jobs if job.label not in results.failures)
    for job in final_jobs:
        if job.key in runner.failures:
            results.failures.setdefault(job.label, runner.failures[job.key])
    return results


def _build_fit_job(
    variant: MethodVariant, method: Method, split_id: SplitId, stage: Stage, runner: JobRunner
) -> FitJob:
    method_config = variant.config
    split_id = split_id._replace(train_share=method_config.train_share)
    key = compute_job_key(runner.source, split_id, stage, method, method_config)
    return FitJob(
        key,
        variant.label,
        split_id,
        stage,
        method,
        method_config.without,
        method_config.has_class_object,
    )


class HyperparameterSearch:
    """One method variant's search on one split, in rounds of trials."""

    def __init__(
        self,
        experiment: Experiment,
        variant: MethodVariant,
        split_id: SplitId,
        stage: Stage,
        runner: JobRunner,
    ) -> None:
        self.variant, self.split_id = variant, split_id
        self._stage, self._runner = stage, runner
        self._metric = experiment.get_selection_metric(variant)
        self._diversity_by = experiment.diversity_by
        self._sampler = create_trial_sampler(variant, split_id.seed)
        self._round_jobs: list[FitJob] = []
        self._evaluated_trials: list[tuple[FitJob, float]] = []
        """Each trial with its value of the metric, which is NaN if it failed."""

    def propose_round(self) -> list[FitJob]:
        """Return the jobs of the next round, which are empty once the search has ended."""
        with prefix_config_errors("methods", self.variant.base_label):
            methods = self._sampler.propose_trials()
        self._round_jobs = [self._build_job(method, self._stage) for method in methods]
        return self._round_jobs

    @property
    def remaining_job_count(self) -> int:
        """The number of jobs after this round: the remaining trials and the final fit."""
        return self._sampler.remaining_count + 1

    def evaluate_round(self) -> None:
        """Evaluate the trials of the round, which the runner must have finished."""
        if not self._round_jobs:
            return
        values = [np.nan] * len(self._round_jobs)
        finished = [
            index for index, job in enumerate(self._round_jobs) if not self._get_failure(job)
        ]
        if finished:
            holdout = self._runner.source.get_holdout(self._round_jobs[0].split_id, self._stage)
            data = holdout.get_evaluation_data(self._diversity_by)
            for index in finished:
                rankings = self._runner.cache.get(self._round_jobs[index]).rankings
                values[index] = self._metric.measure(rankings, data).mean
        self._evaluated_trials += zip(self._round_jobs, values, strict=True)
        self._sampler.report_objective_values(
            [self._get_objective_value(value) for value in values]
        )

    @property
    def failure(self) -> JobFailure | None:
        """The failure of the first trial if all trials failed, else None."""
        failures = [self._get_failure(job) for job, _ in self._evaluated_trials]
        return failures[0] if all(failures) else None

    def select_best_trial(self, final_stage: Stage) -> SelectedTrial:
        """Return the best trial, the first among ties, with its fit job at `final_stage`."""
        trial_log, notes, finished = [], [], []
        for job, value in self._evaluated_trials:
            hyperparameters, failure = (
                self.variant.get_searched_hyperparameters(job.method),
                self._get_failure(job),
            )
            trial_log.append(hyperparameters | {str(self._metric): value})
            if failure:
                assignments = ", ".join(
                    f"{key}={trial_value}" for key, trial_value in hyperparameters.items()
                )
                notes.append(f"the search continued without {assignments}: {failure.message}")
            else:
                finished.append((self._get_objective_value(value), job.method))
        method_config = self.variant.config
        if method_config.has_ranges and len(trial_log) < method_config.trial_count:
            notes.append(
                f"the search ended after {len(trial_log)} of {method_config.trial_count} trials, "
                "as it had tried every combination of its values."
            )
        _, best = max(finished, key=lambda trial: trial[0])
        selected, at_boundary = (
            self.variant.get_searched_hyperparameters(best),
            self.variant.find_boundary_hyperparameters(best),
        )
        return SelectedTrial(
            self._build_job(best, final_stage), selected, trial_log, at_boundary, notes
        )

    def _build_job(self, method: Method, stage: Stage) -> FitJob:
        return _build_fit_job(self.variant, method, self.split_id, stage, self._runner)

    def _get_failure(self, job: FitJob) -> JobFailure | None:
        return self._runner.failures.get(job.key)

    def _get_objective_value(self, value: float) -> float:
        return -np.inf if np.isnan(value) else self._metric.sign * value
