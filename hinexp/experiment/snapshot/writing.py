"""Build the files of a run's snapshot."""

from collections.abc import Iterable

from hinexp.execution.versions import get_library_versions
from hinexp.experiment.data import ExperimentData
from hinexp.experiment.snapshot.config_tree import ConfigSerializer, format_yaml
from hinexp.experiment.snapshot.input_files import remove_local_paths
from hinexp.experiment.snapshot.record import (
    CONFIG_FILE,
    RECORD_FILE,
    REQUIREMENTS_FILE,
    SNAPSHOT_DIRECTORY,
    SnapshotRecord,
)
from hinexp.experiment.snapshot.sources import collect_sources
from hinexp.support.escape import escape_control_characters
from hinexp.support.timing import log_stage


@log_stage("snapshot the config and the plug-in sources")
def build_snapshot_files(data: ExperimentData) -> dict[str, str | bytes]:
    """Return the config, record, requirements and plug-in sources of `data`.

    Call it before the jobs start, since a source file may be edited while they run.

    Returns:
        The content of each file, by its path relative to the run's directory.
    """
    serializer = ConfigSerializer(data.config)
    sources, plugin_versions = collect_sources(serializer.module_names)
    versions = dict(get_library_versions())
    environment = f"hinexp {versions.pop('hinexp')} on Python {versions.pop('python')}"
    record = SnapshotRecord(
        caveats=data.caveats,
        only=serializer.only,
        placebo=data.config.placebo,
        requirements=dict(sorted((versions | plugin_versions).items())),
        blockers=list(dict.fromkeys(serializer.blockers)),
    )
    tree = serializer.tree
    if data.in_memory_network:
        del tree["schema"]
        record.blockers.append(
            "The network was built in memory, and is not stored. Build it again, and pass it to "
            f"hinexp.run with {SNAPSHOT_DIRECTORY}/{CONFIG_FILE}."
        )
    remove_local_paths(tree, data, record)

    config_notes = ["To repeat this run: hinexp repeat RUN_DIRECTORY --data DATA_DIRECTORY"]
    if record.only:
        config_notes.append(f"The run used --only {','.join(record.only)}")
    config_header = _format_comments([*config_notes, *record.caveats, *record.blockers])
    pins = "".join(f"{name}=={version}\n" for name, version in record.requirements.items())
    files: dict[str, str | bytes] = {
        **sources,
        CONFIG_FILE: config_header + format_yaml(tree),
        REQUIREMENTS_FILE: _format_comments([f"Run with {environment}", *record.caveats]) + pins,
        RECORD_FILE: record.model_dump_json(indent=1) + "\n",
    }
    return {f"{SNAPSHOT_DIRECTORY}/{name}": content for name, content in files.items()}


def _format_comments(lines: Iterable[str]) -> str:
    return "".join(f"# {escape_control_characters(line)}\n" for line in lines)
