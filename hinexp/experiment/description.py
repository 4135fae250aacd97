"""The part of the manifest that is known before any method runs."""

import numpy as np

from hinexp.experiment.data import ExperimentData
from hinexp.graph.matrices import Array, count_row_entries
from hinexp.graph.network import Network
from hinexp.results.manifest import ExperimentDescription, NetworkRecord, SplitRecord
from hinexp.splitter.links import TaskLinks
from hinexp.splitter.repeats import count_repeats
from hinexp.splitter.source import SplitId, SplitSource
from hinexp.splitter.temporal_filter import format_time
from hinexp.support.timing import log_stage


def describe_experiment(data: ExperimentData) -> ExperimentDescription:
    """Return the config, input hashes, network, splits and protocol notes of `data`."""
    experiment, source = data.config.experiment, data.source
    # In reverse order, so that the split that is needed first is the one still cached.
    with log_stage("split and describe the data"):
        splits = [_describe_split(source, split_id) for split_id in reversed(experiment.split_ids)]
    notes = [*data.loaded.notes, *_describe_protocol(source, experiment.split_ids[0])]
    if any(variant.config.train_share < 1 for variant in data.config.variants):
        notes.append(
            "A method with a train_share is trained on a random fraction of the training links. "
            "Its test links and candidates are those of the other methods."
        )
    return {
        "name": data.config.name,
        "caveats": data.caveats,
        "changes": list(data.config.changes),
        "notes": notes,
        "config": experiment.to_config(),
        "inputs": data.inputs,
        "network": _describe_network(source.network),
        "reading": dict(data.loaded.load_statistics),
        "splits": splits[::-1],
    }


def _describe_protocol(source: SplitSource, split_id: SplitId) -> list[str]:
    notes = source.rule.notes(TaskLinks.from_task(source.network, source.task))
    if split_id in source.partition_masks:
        unused_count = np.count_nonzero(
            ~np.any(list(source.partition_masks[split_id].values()), axis=0)
        )
        if unused_count:
            notes.append(
                f"{unused_count:,} links of the task are in no part of the split, and are left out."
            )
    for describe in (
        _describe_cutoffs,
        _describe_repeats,
        _describe_leak_removal,
        _describe_candidates,
    ):
        notes += describe(source, split_id)
    return notes


def _describe_cutoffs(source: SplitSource, split_id: SplitId) -> list[str]:
    """State as dates where the held-out periods of the split `split_id` start."""
    split, descriptions = source.get_split(split_id), []
    holdouts = {"test": split.test}
    if split.without_test.has_validation:
        holdouts = {"validation": split.validation} | holdouts
    for name, holdout in holdouts.items():
        if holdout.cutoffs is None or holdout.cutoffs.times is None:
            continue
        times = np.atleast_1d(holdout.cutoffs.times)
        times = times[np.isfinite(times)]
        if len(times):
            first, last = format_time(times.min()), format_time(times.max())
            start = first if first == last else f"between {first} and {last}, by query"
            descriptions.append(f"{name} links from {start}")
    return [f"Cutoffs: {'; '.join(descriptions)}."] if descriptions else []


def _describe_repeats(source: SplitSource, split_id: SplitId) -> list[str]:
    """State how many test links of `split_id` are repeats, or how many repeats are not tested."""
    split = source.get_split(split_id)
    test = split.test
    if source.task.allow_repeats:
        repeat_count = test.links.multiply(split.without_test.links).count_nonzero()
        return [f"{repeat_count:,} of the {test.links.nnz:,} test links are repeats."]
    records = source.network.relations[source.task.relation].records
    if records is None or not split.without_test.query_inputs.has_order:
        return []
    repeat_count, event_count = count_repeats(source.network, source.task.step, test.cutoffs)
    if not repeat_count:
        return []
    events = "events in the held-out period" if test.cutoffs else "events"
    return [
        f"{100 * repeat_count / event_count:.3g}% of the {event_count:,} {events} repeat an "
        "earlier pair, and are not tested. To predict repeats too, set task.allow_repeats: true."
    ]


def _describe_leak_removal(source: SplitSource, split_id: SplitId) -> list[str]:
    """Describe what `split_id` removed from side relations, and which pairs it excludes."""
    test, notes = source.get_split(split_id).test, []
    if test.removed_row_counts:
        counts = [f"{count:,} rows of {name}" for name, count in test.removed_row_counts.items()]
        notes.append(
            f"Removed from the training data of seed {split_id.seed}, because they leak a test "
            f"link: {', '.join(counts)}."
        )
    impossible_pairs = test.training.impossible_pairs
    if impossible_pairs is not None:
        pair_count = impossible_pairs[test.queries].nnz
        if pair_count:
            notes.append(
                f"{pair_count:,} pairs that stay in a relation between the task's node types "
                "cannot be test links, and are not ranked. To keep such a relation whole, declare "
                "split.known_before."
            )
    return notes


def _describe_candidates(source: SplitSource, split_id: SplitId) -> list[str]:
    test = source.get_holdout(split_id, "test")
    if test.negatives is None:
        return []
    counts = count_row_entries(test.negatives)[test.queries]
    min_count, max_count = counts.min(), counts.max()
    amount = f"{min_count:,}" if min_count == max_count else f"{min_count:,} to {max_count:,}"
    notes = [
        f"A query's test links are ranked among {amount} other targets only, so these values "
        "cannot be compared with those of a full ranking."
    ]
    if split_id in source.listed_candidates:
        known_count = source.listed_candidates[split_id].multiply(test.excluded).count_nonzero()
        if known_count:
            notes.append(
                f"{known_count:,} supplied candidates are known links, and are not ranked."
            )
    return notes


def _describe_split(source: SplitSource, split_id: SplitId) -> SplitRecord:
    split = source.get_split(split_id)
    test, training_links = split.test, split.test.training.links
    is_warm = np.bincount(training_links.indices, minlength=training_links.shape[1]) > 0
    training_count, validation_count = split.without_test.links.nnz, 0
    if split.without_test.has_validation:
        training_count = split.validation.training.links.nnz
        validation_count = split.validation.held_out_count
    entries_per_link = 2 if source.network.schema.edges[source.task.relation].undirected else 1
    return {
        "seed": split_id.seed,
        "fold": split_id.fold,
        "split": test.fingerprint,
        "training links": training_count // entries_per_link,
        "validation links": validation_count // entries_per_link,
        "test links": test.held_out_count // entries_per_link,
        "test links outside the candidates": test.held_out_count - test.links.nnz,
        "test links to cold targets": int(np.sum(~is_warm[test.links.indices])),
        "queries": len(source.get_queries(split_id, "test")),
        "cold queries": int(
            np.sum(count_row_entries(training_links)[source.get_queries(split_id, "test")] == 0)
        ),
        "queries without a test link": training_links.shape[0] - len(test.queries),
        "candidate targets": int(test.training.catalogue.sum()),
    }


def _describe_network(network: Network) -> NetworkRecord:
    schema = network.schema
    return {
        "nodes": {
            name: {"letter": schema.letters[name], "count": len(nodes)}
            for name, nodes in network.nodes.items()
        },
        "relations": {
            name: {
                "from": edge.source,
                "to": edge.target,
                "links": network.count_links(name),
                "times": _get_time_range(network.relations[name].times),
                "graph": edge.graph,
                "type": edge.type,
            }
            for name, edge in schema.edges.items()
        },
    }


def _get_time_range(times: Array | None) -> list[float]:
    """Return the minimum and the maximum of `times`, or an empty list."""
    if times is None or not len(times):
        return []
    return [float(times.min()), float(times.max())]
