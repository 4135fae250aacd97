"""The Python entry points `run` and `fit`."""

import warnings
from collections.abc import Mapping, Sequence
from contextlib import closing
from pathlib import Path

from hinexp.config.loading import ConfigSource, load_config
from hinexp.execution.cache import JobCache
from hinexp.execution.runner import JobRunner
from hinexp.experiment.data import ExperimentData
from hinexp.experiment.inspection import check_for_leaks
from hinexp.experiment.running import MethodsFailedError, RunOptions, run_experiment
from hinexp.experiment.search import search_and_fit
from hinexp.loader.assemble import LoadedNetwork
from hinexp.models.model import Model
from hinexp.results.results import Results
from hinexp.settings.base import prefix_config_errors
from hinexp.splitter.source import SplitId, SplitSource
from hinexp.support.errors import DataWarning, UserError, build_unknown_name_error


def run(
    config: ConfigSource,
    network: LoadedNetwork | None = None,
    *,
    changes: Sequence[str] = (),
    only: Sequence[str] = (),
    out: str | Path | None = None,
    data: str | Path | None = None,
    offline: bool = False,
    jobs: int = 1,
    scheduler: str | None = None,
    fresh: bool = False,
    resume: bool = False,
    placebo: bool = False,
) -> Results:
    """Run an experiment.

    Args:
        config: A path, the name of a bundled config, or a mapping.
        network: A result of `build_network`, which replaces `dataset` and `schema`.
        changes: Overrides, each written `dotted.key=YAML`.
        only: The labels of the methods to run. Empty for all.
        out: The parent of the run's directory. With None, no file is written.
        data: The root directory of the named data sets.
        offline: Whether downloads are disabled.
        jobs: The number of worker processes.
        scheduler: The address of a Dask scheduler.
        fresh: Whether to ignore cached jobs.
        resume: Whether to reuse the plug-in jobs that an interrupted run finished.
        placebo: Whether to shuffle the targets.

    Returns:
        The metric values and the manifest.
    """
    if resume and not out:
        raise UserError("resume=True needs `out`: pass the directory of the interrupted run.")
    options = RunOptions(Path(out) if out else None, jobs, scheduler, fresh, resume=resume)
    experiment_data = _load_experiment_data(config, network, changes, only, data, offline, placebo)
    results = run_experiment(experiment_data, options)
    _emit_warnings(results.manifest["notes"], network)
    return results


def fit(
    config: ConfigSource,
    label: str,
    network: LoadedNetwork | None = None,
    *,
    changes: Sequence[str] = (),
    data: str | Path | None = None,
    offline: bool = False,
) -> Model:
    """Train the method `label` of `config` on all links. The other parameters are as for `run`."""
    experiment_data = _load_experiment_data(
        config, network, changes, (), data, offline, placebo=False
    )
    model, notes = fit_model(experiment_data, label)
    _emit_warnings(notes, network)
    return model


def fit_model(data: ExperimentData, label: str) -> tuple[Model, list[str]]:
    """Train the method variant `label` of `data` on all links.

    A hyperparameter search validates on links held out by the split rule, with the first seed. It
    ranks all targets, as the model will, regardless of `candidates`.

    Returns:
        The model, and the notes of the loader, the leak checks and the method.
    """
    experiment = data.config.experiment
    variants = {variant.label: variant for variant in experiment.variants}
    if label not in variants:
        raise build_unknown_name_error("method", label, variants)
    with prefix_config_errors("methods", label):
        if variants[label].config.train_share < 1:
            raise UserError("a model is fitted on all links. Name a method without train_share.")
        variants[label].check_installed()
    notes = [*data.loaded.notes, *_check_for_leaks_if_splittable(data)]
    network, split_id = data.loaded.network, SplitId(experiment.seeds[0])
    source = SplitSource(network, experiment.task, experiment.split, experiment.sample_queries)
    with closing(JobRunner(source, JobCache(None))) as runner:
        search_results = search_and_fit(
            experiment,
            [variants[label]],
            [split_id],
            runner,
            search_stage="validation of all links",
            final_stage="all links",
        )
    if label in search_results.failures and search_results.failures[label].is_user_error:
        raise UserError(f"methods.{label}: {search_results.failures[label].message}")
    if label in search_results.failures:
        raise MethodsFailedError(search_results.failures, None)
    selection = search_results.selections[label, split_id]
    state = runner.states[selection.job.key]
    if selection.notes:
        state["notes"] = [*selection.notes, *state.get("notes", [])]
    synthetic = bool(experiment.dataset.synthetic)
    model = Model(
        network, experiment.task, selection.job.method, selection.job.without, state, synthetic
    )
    return model, [*notes, *model.get_notes()]


def _check_for_leaks_if_splittable(data: ExperimentData) -> list[str]:
    """Run the leak checks on `data`. A model needs no test links, so a failing split is a note."""
    try:
        data.source.get_split(data.config.experiment.split_ids[0])
    except UserError as error:
        return [f"The side relations were not checked for leaks: {error}"]
    return check_for_leaks(data)


def _emit_warnings(notes: Sequence[str], network: LoadedNetwork | None) -> None:
    """Warn of the `notes` that the command line prints, unless building `network` did so."""
    for note in notes:
        if network is None or note not in network.notes:
            warnings.warn(note, DataWarning, stacklevel=3)


def _load_experiment_data(
    config: ConfigSource,
    network: LoadedNetwork | None,
    changes: Sequence[str],
    only: Sequence[str],
    data: str | Path | None,
    offline: bool,
    placebo: bool,
) -> ExperimentData:
    """Validate the arguments of `run` or `fit`, and load the config."""
    if not isinstance(network, LoadedNetwork | None):
        raise UserError(
            f"network must come from hinexp.build_network, but is a {type(network).__name__}."
        )
    if isinstance(changes, str | Mapping) or isinstance(only, str):
        raise UserError('changes and only are lists, as in changes=["split.test=0.1"].')
    schema = network.schema_settings.to_config() if network else None
    loaded_config = load_config(config, changes, only, schema=schema, placebo=placebo)
    return ExperimentData(loaded_config, Path(data) if data else None, offline, network)
