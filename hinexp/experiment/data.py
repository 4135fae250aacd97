"""A config with its data: the input of `run`, `check`, `export` and `fit`."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from scipy.sparse import csr_array

from hinexp.config.loading import Config
from hinexp.loader.archives import is_existing_file
from hinexp.loader.assemble import LoadedNetwork, assemble_network
from hinexp.loader.download import find_substitute_files
from hinexp.loader.pairs import read_candidates, read_split_part
from hinexp.loader.store import (
    TableStore,
    ensure_input_files,
    get_data_directory,
    hash_input_file,
    list_input_files,
)
from hinexp.settings.base import prefix_config_errors
from hinexp.settings.source import matches_file_names
from hinexp.splitter.links import TaskLinks
from hinexp.splitter.rules.column import ColumnSplit
from hinexp.splitter.rules.files import FileSplit
from hinexp.splitter.rules.predefined import PartitionMasks, build_partition_masks
from hinexp.splitter.source import SplitId, SplitSource
from hinexp.support.errors import UserError

PLACEBO_CAVEAT = "placebo: targets shuffled"


@dataclass(frozen=True, eq=False)
class ExperimentData:
    """A config, and its data, which is loaded lazily."""

    config: Config
    data_directory: Path | None = None
    offline: bool = False
    in_memory_network: LoadedNetwork | None = None
    """A network that replaces the config's files."""

    @cached_property
    def inputs(self) -> dict[str, str]:
        """The hash of each input file. Absent data sets are downloaded."""
        experiment = self.config.experiment
        if self.in_memory_network:
            hashes = {"network in memory": self.in_memory_network.network.fingerprint}
        else:
            names = list_input_files(experiment.tables)
            hashes = ensure_input_files(
                experiment.dataset, names, self.data_directory, self.offline
            )
        directory = get_data_directory(experiment.dataset, self.data_directory)
        hashed_paths = [directory / name for name in hashes]
        paths = [*self._split_paths, *self._candidate_files.values()]
        extra_paths = [
            path for path in paths if path not in hashed_paths and is_existing_file(path)
        ]
        return hashes | {str(path): hash_input_file(path) for path in extra_paths}

    @cached_property
    def loaded(self) -> LoadedNetwork:
        """The network, with the loader's statistics and notes."""
        experiment = self.config.experiment
        _ = self.inputs  # downloads missing files
        loaded = self.in_memory_network
        column = experiment.split.column if isinstance(experiment.split, ColumnSplit) else None
        # `build_network` does not know of the split, so it has not read that column.
        if loaded is None or column is not None:
            store = (
                loaded.store
                if loaded
                else TableStore.from_dataset(experiment.dataset, self.data_directory)
            )
            loaded = assemble_network(experiment.tables, store, experiment.task.relation, column)
        experiment.validate_against(loaded.network.schema)
        return loaded

    @cached_property
    def source(self) -> SplitSource:
        """The source of the splits."""
        experiment, task = self.config.experiment, self.config.experiment.task
        links = TaskLinks.from_task(self.loaded.network, task)
        network = links.network
        if not network.count_links(task.relation):
            raise UserError(
                f"the task's relation {task.relation} has no links left. See keep and filters."
            )
        with prefix_config_errors("split"):
            partition_masks = self._read_partition_masks(links)
        with prefix_config_errors("candidates"):
            listed = self._read_listed_candidates()
        return SplitSource(
            network,
            task,
            experiment.split,
            experiment.sample_queries,
            partition_masks,
            self.config.placebo,
            experiment.candidates,
            listed,
        )

    @property
    def caveats(self) -> list[str]:
        """What every output must state about its metric values."""
        experiment, caveats = self.config.experiment, []
        task_files = experiment.tables.relations[experiment.task.relation].file
        if self.config.placebo:
            caveats.append(PLACEBO_CAVEAT)
        if experiment.dataset.synthetic:
            caveats.append("synthetic data")
        task_files = [name for name in self.inputs if matches_file_names(name, task_files)]
        if find_substitute_files(experiment.dataset.name, self.inputs, task_files):
            caveats.append("substitute data")
        if experiment.sample_queries:
            caveats.append(f"seeded sample of at most {experiment.sample_queries:,} queries")
        if experiment.candidates:
            caveats.append(experiment.candidates.label)
        return caveats

    @cached_property
    def _candidate_files(self) -> dict[SplitId, Path]:
        candidates = self.config.experiment.candidates
        if not candidates or not candidates.listed:
            return {}
        name = candidates.listed.file[0]
        return {
            split_id: split_id.format_file_name(name)
            for split_id in self.config.experiment.split_ids
        }

    def _read_listed_candidates(self) -> dict[SplitId, csr_array]:
        experiment, network = self.config.experiment, self.loaded.network
        if not experiment.candidates or not experiment.candidates.listed:
            return {}
        source, filtered = experiment.candidates.listed, bool(experiment.tables.filters)
        lists = {
            path: read_candidates(path, source, network, experiment.task.step, filtered)
            for path in dict.fromkeys(self._candidate_files.values())
        }
        return {split_id: lists[path] for split_id, path in self._candidate_files.items()}

    @cached_property
    def _split_files(self) -> dict[SplitId, dict[str, Path]]:
        """The file of each partition of each split, under `split.by: files`."""
        experiment = self.config.experiment
        if not isinstance(experiment.split, FileSplit):
            return {}
        files = experiment.split.files
        return {
            split_id: {
                partition: self.resolve_split_file(split_id.format_file_name(name))
                for partition, name in files.items()
            }
            for split_id in experiment.split_ids
        }

    def resolve_split_file(self, split_file: Path) -> Path:
        """Return the path of `split_file`: in the data set, if the task's relation reads it too."""
        experiment = self.config.experiment
        task_files = experiment.tables.relations[experiment.task.relation].file
        is_relation_file = matches_file_names(split_file.as_posix(), task_files)
        if is_relation_file and (experiment.dataset.name or not is_existing_file(split_file)):
            return get_data_directory(experiment.dataset, self.data_directory) / split_file
        return split_file

    @property
    def _split_paths(self) -> list[Path]:
        return sorted({path for files in self._split_files.values() for path in files.values()})

    def _read_partition_masks(self, links: TaskLinks) -> dict[SplitId, PartitionMasks]:
        experiment, network = self.config.experiment, links.network
        if isinstance(experiment.split, ColumnSplit):
            return dict.fromkeys(experiment.split_ids, experiment.split.build_masks(links))
        step, filtered = experiment.task.step, bool(experiment.tables.filters)
        relation = experiment.tables.relations[step.relation]
        pairs = {
            path: read_split_part(path, relation, self.loaded.store, network, step, filtered)
            for path in self._split_paths
        }
        return {
            split_id: build_partition_masks(
                links, {partition: pairs[path] for partition, path in files.items()}
            )
            for split_id, files in self._split_files.items()
        }
