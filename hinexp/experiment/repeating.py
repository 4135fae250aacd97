"""Repeat a run from its snapshot, and compare the metric values with the original ones."""

import shutil
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from importlib import metadata
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from hinexp.config.loading import load_config
from hinexp.config.merging import ConfigTree
from hinexp.execution.versions import get_library_versions, hash_package_source
from hinexp.experiment.data import ExperimentData
from hinexp.experiment.running import RunOptions, run_experiment
from hinexp.experiment.snapshot.config_tree import set_value
from hinexp.experiment.snapshot.input_files import compare_hashes, find_input_files
from hinexp.experiment.snapshot.record import (
    CONFIG_FILE,
    REQUIREMENTS_FILE,
    SNAPSHOT_DIRECTORY,
    SnapshotRecord,
    load_snapshot_record,
)
from hinexp.loader.store import ensure_input_files, get_data_directory
from hinexp.results.manifest import round_float
from hinexp.results.results import Results
from hinexp.settings.base import prefix_config_errors
from hinexp.settings.data import Dataset
from hinexp.settings.yaml_text import parse_yaml
from hinexp.support.errors import UserError


@dataclass(frozen=True)
class RepeatOptions:
    """Where the data of a repeated run is, and what may differ from the original."""

    data_directories: Sequence[Path] = ()
    """The directories to search for the input files. Empty for the working directory."""
    offline: bool = False
    changes: Sequence[str] = ()
    """Overrides, each written `dotted.key=YAML`."""
    allow_changed_data: bool = False


class ValueComparison(NamedTuple):
    """The result of comparing two runs."""

    is_identical: bool
    message: str


def repeat_run(original: Results, repeat_options: RepeatOptions, options: RunOptions) -> Results:
    """Run the snapshot of `original` with its stored plug-ins, reusing no cached job.

    Args:
        original: Results that were loaded from a directory, which is not modified.
        repeat_options: The location of the data, and the allowed differences.
        options: Execution and output options.

    Returns:
        The new results. Their directory is named after the original's, with `+repeat`.

    Raises:
        UserError: If the run cannot be repeated, or an input file is missing or differs.
        MethodsFailedError: If a method failed.
    """
    assert original.folder
    record = load_snapshot_record(original.folder)
    _validate_repeatable(record, repeat_options.changes)
    snapshot_directory = original.folder / SNAPSHOT_DIRECTORY
    _warn_of_other_versions(original, record, options.print_message)
    with prefix_config_errors(str(snapshot_directory / CONFIG_FILE)):
        tree = parse_yaml((snapshot_directory / CONFIG_FILE).read_bytes())
    try:
        named_data_root, mismatches = _restore_local_paths(tree, record, repeat_options)
    except (KeyError, IndexError, TypeError):
        raise UserError(
            f"{snapshot_directory / CONFIG_FILE} was edited, and no longer matches its record. "
            "Restore it, and use --set for changes."
        ) from None
    if mismatches:
        message = "\n  ".join(["the data differs from that of the original run:", *mismatches])
        if not repeat_options.allow_changed_data:
            raise UserError(f"{message}\nGet the original files, or pass --allow-changed-data.")
        options.print_message(f"Warning: {message}")
    with _prepend_plugin_directory(snapshot_directory):
        name = f"{original.folder.resolve().name}+repeat"
        config = load_config(
            tree, repeat_options.changes, record.only, name, placebo=record.placebo
        )
        if mismatches:  # states it under the table
            config = replace(config, changes=[*config.changes, "--allow-changed-data"])
        data = ExperimentData(config, named_data_root, repeat_options.offline)
        return run_experiment(data, replace(options, fresh=True))


def _validate_repeatable(record: SnapshotRecord, changes: Sequence[str]) -> None:
    """Raise `UserError` if `record` has a blocker, or a redacted key that `changes` lacks."""
    changed_keys = [change.partition("=")[0] for change in changes]
    reasons = record.blockers + [
        f"{key} was an absolute path, which is not stored. Pass yours with --set."
        for key in record.redacted_keys
        if not any(f"{key}.".startswith(f"{changed_key}.") for changed_key in changed_keys)
    ]
    if reasons:
        raise UserError("\n  ".join(["this run cannot be repeated as it is:", *reasons]))


def _warn_of_other_versions(
    original: Results, record: SnapshotRecord, print_message: Callable[[str], None]
) -> None:
    """Print each version that differs from that of the run `original`."""
    recorded = original.manifest["versions"]
    versions = {
        name: (recorded[name], get_library_versions()[name]) for name in ("python", "hinexp")
    }
    versions["hinexp's source"] = recorded["source"], hash_package_source()[:16]
    for name, version in record.requirements.items():
        installed = next(iter(metadata.distributions(name=name)), None)
        versions[name] = version, installed.version if installed else "not installed"
    lines = [
        f"{name}: {new}, recorded {old}" for name, (old, new) in versions.items() if old != new
    ]
    if lines:
        path = f"{original.folder}/{SNAPSHOT_DIRECTORY}/{REQUIREMENTS_FILE}"
        print_message("\n  ".join([f"Warning: versions differ from those in {path}:", *lines]))


def _restore_local_paths(
    tree: ConfigTree, record: SnapshotRecord, options: RepeatOptions
) -> tuple[Path | None, list[str]]:
    """Find the input files of `record`, and write their paths into `tree`.

    Returns:
        The root directory of the named data sets, and a line for each file whose hash differs.
    """
    roots, named_data_root = list(options.data_directories) or [Path()], None
    mismatches = []
    dataset = Dataset.model_validate(tree["dataset"])
    if dataset.name:
        candidates = [*options.data_directories, *(root.resolve().parent for root in roots)]
        existing = [root for root in candidates if (root / dataset.name).is_dir()]
        if options.data_directories:
            named_data_root = [*existing, *candidates][0]
        ensure_input_files(dataset, list(record.dataset_hashes), named_data_root, options.offline)
        roots.append(get_data_directory(dataset, named_data_root))
        mismatches += compare_hashes(record.dataset_hashes, roots[-1])
    elif dataset.dir:
        match = find_input_files(record.dataset_hashes, roots)
        tree["dataset"]["dir"] = str(match.directory)
        mismatches += match.mismatches
    for reference in record.file_references:
        match = find_input_files(reference.hashes, roots)
        path = match.directory / reference.name
        # A relative path in the schema would be resolved against the data set's directory.
        is_in_schema = reference.key_path[0] == "schema"
        set_value(tree, reference.key_path, str(path.absolute() if is_in_schema else path))
        mismatches += match.mismatches
    return named_data_root, list(dict.fromkeys(mismatches))


@contextmanager
def _prepend_plugin_directory(snapshot_directory: Path) -> Iterator[None]:
    """Give the stored plug-ins priority over modules of the same name.

    They are imported from a copy, since Python and numba write caches beside a source file.
    """
    with TemporaryDirectory() as directory:
        for source in snapshot_directory.rglob("*.py"):
            copy = directory / source.relative_to(snapshot_directory)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, copy)
        sys.path.insert(0, directory)
        try:
            yield
        finally:
            sys.path.remove(directory)


def compare_metric_values(original: Results, repeated: Results) -> ValueComparison:
    """Compare each method, split and metric of `original` and `repeated`, to the stored digits."""
    keys = ["method", "seed", "fold", "metric"]
    repeated_values = repeated.by_seed
    labels, repeated_labels = original.manifest["rows"], repeated.manifest["rows"]
    if len(labels) == len(repeated_labels):  # the label of a swept file contains its local path
        renamed = dict(zip(repeated_labels, labels, strict=True))
        repeated_values = repeated_values.assign(method=repeated_values["method"].map(renamed))
    pairs = original.by_seed.merge(repeated_values, on=keys, how="left", indicator=True)
    expected, actual = pairs["value_x"], pairs["value_y"].map(round_float)
    is_missing = pairs["_merge"] == "left_only"
    is_different = ~is_missing & (expected != actual) & (expected.notna() | actual.notna())
    problems = []
    if is_different.any():
        differences = (expected - actual)[is_different].abs().fillna(float("inf"))
        worst = pairs.loc[differences.idxmax()]
        problems.append(
            f"{is_different.sum():,} of {len(pairs):,} metric values differ from the original "
            f"run. The largest difference is {differences.max():.3g}, in {worst['metric']} of "
            f"{worst['method']} with seed {worst['seed']}."
        )
    if is_missing.any():
        problems.append(
            f"{is_missing.sum():,} of {len(pairs):,} metric values of the original run are "
            f"missing, for {', '.join(pairs['method'][is_missing].unique())}."
        )
    success = f"All {len(pairs):,} metric values are identical to those of the original run."
    return ValueComparison(not problems, " ".join(problems) or success)
