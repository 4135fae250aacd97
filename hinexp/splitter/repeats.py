"""Counting the repeats that a split of distinct pairs cannot test."""

import numpy as np

from hinexp.graph.events import list_events
from hinexp.graph.network import Network
from hinexp.graph.records import get_pair_keys
from hinexp.graph.schema import Step
from hinexp.splitter.temporal_filter import Cutoffs


def count_repeats(network: Network, task: Step, cutoffs: Cutoffs | None) -> tuple[int, int]:
    """Count the events of `task` in `network` that repeat an earlier event's pair.

    Returns:
        The numbers of repeats and of all events, from `cutoffs` on if there are any.
    """
    events = list_events(network.relations[task.relation])
    is_repeat = np.diff(get_pair_keys(events), prepend=-1) == 0
    if cutoffs is None:
        return int(is_repeat.sum()), len(is_repeat)
    queries = events["target" if task.reverse else "source"]
    if cutoffs.positions is not None:
        is_late = events["position"] >= cutoffs.positions[queries]
    elif isinstance(cutoffs.times, np.ndarray):
        is_late = events["time"] >= cutoffs.times[queries]
    else:
        is_late = events["time"] >= cutoffs.times
    return int(np.sum(is_repeat & is_late)), int(is_late.sum())
