"""Export the splits as CSV files, for other tools to train on."""

from collections.abc import Callable
from pathlib import Path
from urllib.parse import quote

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from hinexp.experiment.data import ExperimentData
from hinexp.experiment.description import describe_experiment
from hinexp.experiment.inspection import check_for_leaks
from hinexp.experiment.output import write_output
from hinexp.results.manifest import get_caveats
from hinexp.splitter.split import Split
from hinexp.splitter.training import Holdout, Training
from hinexp.support.escape import escape_csv_cell


def export_splits(
    data: ExperimentData, output_root: Path, print_message: Callable[[str], None]
) -> list[Path]:
    """Write the partitions, queries, targets and side relations of each split.

    Args:
        data: The config and its data.
        output_root: The parent of the run's directory.
        print_message: Receives the notes.

    Returns:
        The directory of each split.
    """
    experiment = data.config.experiment
    description = describe_experiment(data)
    caveats = get_caveats(description)
    note_column = {"note": "; ".join(caveats)} if caveats else {}
    for note in [*description["notes"], *check_for_leaks(data)]:
        print_message(note)
    directories = []
    for split_id in experiment.split_ids:
        seed, fold = split_id.seed, split_id.fold
        tables = _build_split_tables(
            data.source.get_split(split_id), data.source.get_holdout(split_id, "test")
        )
        subdirectory = (
            f"splits/{seed}-{fold}" if experiment.split.fold_count > 1 else f"splits/{seed}"
        )
        files = {
            f"{subdirectory}/{name}.csv": table.assign(**note_column).to_csv(
                index=False, lineterminator="\n"
            )
            for name, table in tables.items()
        }
        outdated = [f"{subdirectory}/validation.csv", f"{subdirectory}/candidates.csv"]
        directories.append(
            write_output(
                data, output_root, data.config.directory_name, files, outdated, print_message
            )
            / subdirectory
        )
    return directories


def _build_split_tables(split: Split, test: Holdout) -> dict[str, pd.DataFrame]:
    """Return the tables of one split, by file name without the extension."""
    training, network = test.training, test.training.network
    ids = {
        name: np.array(list(map(escape_csv_cell, nodes.ids)), object)
        for name, nodes in network.nodes.items()
    }
    query_ids, target_ids = ids[training.query_type], ids[training.target_type]

    def build_pair_table(links: csr_array) -> pd.DataFrame:
        rows, columns = links.nonzero()
        return pd.DataFrame({"query": query_ids[rows], "target": target_ids[columns]})

    def build_training_table(data: Training) -> pd.DataFrame:
        """Return the links of `data`, or its events in order if the protocol is about events."""
        is_ordered = data.network.relations[data.task.relation].positions is not None
        if not (is_ordered or data.task.allow_repeats or test.query_inputs):
            return build_pair_table(data.links)
        events = data.query_inputs.get_rows("events")
        queries = np.repeat(query_ids, np.diff(events.offsets))
        return pd.DataFrame({"query": queries, "target": target_ids[events.fields["target"]]})

    tables = {"train": build_training_table(training), "test": build_pair_table(test.links)}
    if split.without_test.has_validation:
        tables["train"] = build_training_table(split.validation.training)
        tables["validation"] = build_pair_table(split.validation.links)
    if test.negatives is not None:
        tables["candidates"] = build_pair_table(test.negatives + test.links)
    tables["queries"] = pd.DataFrame({"query": query_ids[test.queries], "split": test.fingerprint})
    tables["targets"] = pd.DataFrame({"target": target_ids[training.catalogue]})
    for name, edge in network.schema.edges.items():
        if name != training.task.relation:
            links = network.relations[name].links.tocoo()
            endpoints = {"from": ids[edge.source][links.row], "to": ids[edge.target][links.col]}
            tables[f"side/{quote(name, safe='')}"] = pd.DataFrame(
                endpoints | {"weight": links.data}
            )
    return tables
