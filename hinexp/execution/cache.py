"""Finished jobs, stored under a hash of their inputs."""

import json
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from hinexp.config.method_config import MethodConfig
from hinexp.evaluator.rankings import Rankings
from hinexp.execution.checkpoints import Checkpoint
from hinexp.execution.jobs import Dependencies, FitJob, get_score_file
from hinexp.execution.plugin_code import PluginCode, get_class_index, inspect_plugin
from hinexp.execution.versions import get_library_versions, hash_method_code
from hinexp.graph.matrices import compute_digest
from hinexp.loader.archives import get_disk_path
from hinexp.methods.base import Method
from hinexp.splitter.source import SplitId, SplitSource, Stage
from hinexp.support.dependencies import (
    UNDECLARED_INPUTS,
    are_unchanged,
    get_file_state,
    get_process_dependencies,
    merge_file_states,
)
from hinexp.support.files import write_atomically
from hinexp.support.serialization import CorruptArchiveError, load_archive, serialize_archive


@dataclass(frozen=True, eq=False)
class JobResult:
    """The combined result of a fit job and all its rank jobs."""

    rankings: Rankings
    learned: dict[str, Any]
    """The JSON values of the method's state."""
    notes: list[str]
    fit_seconds: float
    score_seconds: float
    dependencies: Dependencies


def compute_job_key(
    source: SplitSource,
    split_id: SplitId,
    stage: Stage,
    method: Method,
    method_config: MethodConfig,
) -> str:
    """Hash the inputs of a job: `method` under `method_config`, on one split of `source`.

    `JobCache` adds a plug-in's source files, and stores the `depends_on` files with the result.
    """
    serialized_methods = [
        nested_method.serialize_config() for nested_method in method.list_nested_methods()
    ]
    inputs: list[object] = [split_id, stage, serialized_methods, sorted(method_config.without)]
    inputs += [hash_method_code(method), get_library_versions()]
    if score_file := get_score_file(method, split_id):
        inputs.append(get_file_state(get_disk_path(score_file)))
    for plugin in method.list_plugins():
        # A program can create many classes of one name.
        inputs.append(get_class_index(type(plugin)) if method_config.has_class_object else 0)
        inputs.append(str(Path.cwd()))  # a relative path resolves against it
    return compute_digest(source.fingerprint, json.dumps(inputs))[:32]


@dataclass
class JobCache:
    """The results of one run's jobs, and those of earlier runs that are still valid."""

    directory: Path | None
    """Holds the cacheable results. None keeps all results in memory."""
    checkpoint: Checkpoint | None = None
    """Holds the results that are not cacheable. None keeps them in memory."""
    fresh: bool = False
    """Whether to ignore the results that earlier runs left in `directory`."""
    uses_cluster: bool = False
    _results: dict[str, Path | JobResult] = field(default_factory=dict)
    """By job key: each finished or reused result, or its file."""
    _plugin_code: dict[tuple[type, bool], PluginCode] = field(default_factory=dict)

    def is_reusable(self, job: FitJob) -> bool:
        """Return whether an earlier run left a valid result of `job`. Call it before running."""
        if self.directory is None:
            return False
        file_name = self._get_file_name(job)
        directories = [self.checkpoint.directory] if self.checkpoint else []
        if self._has_cacheable_method(job) and not self.fresh:
            directories.append(self.directory)
        for path in (directory / file_name for directory in directories):
            job_result = _load_job_result(path)
            if job_result and are_unchanged(job_result.dependencies):
                self._results[job.key] = path
                return True
        return False

    def get(self, job: FitJob) -> JobResult:
        """Return the result of `job`, which must be finished or reusable."""
        stored = self._results[job.key]
        job_result = _load_job_result(stored) if isinstance(stored, Path) else stored
        if job_result is None:
            raise OSError(f"the finished job of {job.label} is missing from {self.directory}.")
        return job_result

    def put(self, job: FitJob, job_result: JobResult) -> None:
        """Store `job_result` as the result of `job`."""
        directory = self._choose_directory(job, job_result)
        if directory is None:
            self._results[job.key] = job_result
            return
        path = directory / self._get_file_name(job)
        job_result = replace(job_result, dependencies=self._complete_dependencies(job, job_result))
        write_atomically(
            path, serialize_archive(vars(job_result) | {"rankings": job_result.rankings.pack()})
        )
        self._results[job.key] = path

    def _choose_directory(self, job: FitJob, job_result: JobResult) -> Path | None:
        if self.directory is None:
            return None
        if self._has_cacheable_method(job) and UNDECLARED_INPUTS not in job_result.dependencies:
            return self.directory
        if self.checkpoint is None:
            return None
        self.checkpoint.acquire()
        return self.checkpoint.directory

    def _complete_dependencies(self, job: FitJob, job_result: JobResult) -> Dependencies:
        dependencies = job_result.dependencies
        for code in self._inspect_plugins(job):
            # If a source file was edited during the run, the job may have run either version.
            current_states = {path: get_file_state(path) for path in code.source_states}
            source_states = merge_file_states(code.source_states, current_states)
            dependencies = merge_file_states(dependencies, source_states)
        if job.method.list_plugins() and self._runs_loaded_code(job):
            # Only this process saw the `depends_on` calls that ran at import time.
            dependencies = merge_file_states(dependencies, get_process_dependencies())
        return dependencies

    def _get_file_name(self, job: FitJob) -> str:
        fingerprints = [code.fingerprint for code in self._inspect_plugins(job)]
        return f"{compute_digest(job.key, *fingerprints)[:32]}.npz"

    def _has_cacheable_method(self, job: FitJob) -> bool:
        return all(code.is_cacheable for code in self._inspect_plugins(job))

    def _inspect_plugins(self, job: FitJob) -> list[PluginCode]:
        """Return the code of each plug-in in `job`, as it was when this run first needed it."""
        keys = [(type(plugin), self._runs_loaded_code(job)) for plugin in job.method.list_plugins()]
        for key in keys:
            if key not in self._plugin_code:
                self._plugin_code[key] = inspect_plugin(*key)
        return [self._plugin_code[key] for key in keys]

    def _runs_loaded_code(self, job: FitJob) -> bool:
        return job.has_class_object or self.uses_cluster


def _load_job_result(path: Path) -> JobResult | None:
    try:
        stored = load_archive(path)
        return JobResult(Rankings.unpack(stored.pop("rankings")), **stored)
    except (FileNotFoundError, CorruptArchiveError, KeyError, TypeError):
        return None
