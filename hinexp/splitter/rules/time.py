"""The temporal split: by a fraction, by a date, or by each query's own order."""

import re
from datetime import UTC, date, datetime
from typing import Any, Self

import numpy as np
from pydantic import field_validator, model_validator

from hinexp.graph.matrices import Array, count_within_runs, encode_pairs
from hinexp.graph.network import Network
from hinexp.splitter.links import TaskLinks
from hinexp.splitter.partitioning import PartitionSizes
from hinexp.splitter.rules.base import DrawnSplit
from hinexp.splitter.temporal_filter import Cutoffs, format_time, remove_rows_after_cutoff
from hinexp.support.errors import UserError


class TimeSplit(DrawnSplit):
    """Temporal split: holds out the latest links, and removes later rows of timed relations."""

    test_start: float | str | None = None
    """The cutoff from which links are test links, instead of `test`: an ISO date, with an optional
    time and zone (UTC by default), or a number of seconds. It implies `per: global`."""
    validation_start: float | str | None = None
    """The earlier cutoff from which links are validation links, instead of `validation`."""

    @property
    def has_global_cutoff(self) -> bool:
        return self.per == "global"

    @property
    def has_validation(self) -> bool:
        return self.validation_start is not None or super().has_validation

    def has_cutoff(self, links: TaskLinks) -> bool:
        return links.stored_relation.times is not None

    def priority(self, links: TaskLinks) -> Array:
        relation, name = links.relation, links.step.relation
        if relation.positions is not None and self.per == "query":
            return relation.positions
        if (
            relation.times is not None
            and relation.positions is not None
            and self.test_start is None
        ):
            return _rank_by_time_and_order(links.queries, relation.times, relation.positions)
        if relation.times is not None:
            return relation.times
        if relation.positions is not None:
            raise UserError(
                f"split: {name} has an order but no time, and the positions of different queries "
                "cannot be compared. Use per: query or leave_out, or add a time column."
            )
        raise UserError(
            f"split: by: time needs a time among the columns of {name}. If its rows, or the ids "
            "of a line, are in order of time, set `ordered: true` on the relation."
        )

    def draw(
        self, links: TaskLinks, portions: PartitionSizes, rng: np.random.Generator
    ) -> list[Array]:
        if self.test_start is None:
            return super().draw(links, portions, rng)
        times, masks, end = self.priority(links), [], np.inf
        for key, start in self._start_times.items():
            masks.append((start <= times) & (times < end))
            if not masks[-1].any() or not np.any(times < start):
                raise UserError(
                    f"split.{key} is {format_time(start)}, which leaves a part empty: the links "
                    f"run from {format_time(times.min())} to {format_time(times.max())}."
                )
            end = start
        return masks

    def get_inner_rule(self, depth: int, fraction: float | None) -> DrawnSplit:
        updates = {"test_start": None, "validation_start": None}
        return super().get_inner_rule(depth, fraction).model_copy(update=updates)

    def compute_cutoffs(self, links: TaskLinks, is_held_out: Array) -> Cutoffs:
        times, positions = links.relation.times, links.relation.positions
        if self.per == "query":
            return Cutoffs(
                None if times is None else _compute_query_minima(links, times, is_held_out),
                None if positions is None else _compute_query_minima(links, positions, is_held_out),
            )
        assert times is not None
        for start in self._start_times.values():
            if np.array_equal(times >= start, is_held_out):
                return Cutoffs(start, None)
        return Cutoffs(float(times[is_held_out].min(initial=np.inf)), None)

    def remove_more(self, rest: Network, links: TaskLinks, held: Array) -> Network:
        cutoffs = self.compute_cutoffs(links, held)
        return remove_rows_after_cutoff(rest, links.step, cutoffs, keep_ties=links.has_repeats)

    def notes(self, links: TaskLinks) -> list[str]:
        if np.ptp(self.priority(links)) == 0:
            return ["All links have the same time, so the split is a random one."]
        if self.per == "query" and self.has_cutoff(links):
            return [
                "Each query has its own temporal cutoff, so other queries' later links are in the "
                "training data. For a forecast, use split.per: global."
            ]
        return []

    @property
    def _start_times(self) -> dict[str, float]:
        """The declared cutoffs in seconds, by their key, the latest first."""
        starts = {"test_start": self.test_start, "validation_start": self.validation_start}
        return {key: _parse_start(start) for key, start in starts.items() if start is not None}

    @model_validator(mode="before")
    @classmethod
    def _default_to_global(cls, keys: Any) -> Any:
        for key in ("test", "validation"):
            if isinstance(keys.get(key), date) or re.match(r"\d{4}-", str(keys.get(key))):
                raise UserError(f"{key} is a fraction. For a date, write {key}_start: {keys[key]}.")
        return {"per": "global", **keys} if keys.get("test_start") is not None else keys

    @field_validator("test_start", "validation_start", mode="before")
    @classmethod
    def _convert_date(cls, start: Any) -> Any:
        return start.isoformat() if isinstance(start, date) else start

    @model_validator(mode="after")
    def _validate_start_times(self) -> Self:
        starts = list(self._start_times.values())
        if self.test_start is None:
            if starts:
                raise UserError("validation_start needs test_start.")
            return self
        for key in ("test", "validation", "leave_out", "min_links"):
            if getattr(self, key) != type(self).model_fields[key].default:
                raise UserError(f"{key} does not go with test_start. Remove one of them.")
        if self.per != "global":
            raise UserError("test_start is one cutoff for all queries. Set per: global.")
        if len(starts) == 2 and starts[1] >= starts[0]:
            raise UserError(
                f"validation_start ({self.validation_start}) must be before test_start "
                f"({self.test_start})."
            )
        if self.after_search == "history" and self.validation_start is None:
            raise UserError("after_search: history needs validation_start beside test_start.")
        return self


def _parse_start(start: float | str) -> float:
    """Return `start`, an ISO date or a number, in seconds since 1970."""
    if not isinstance(start, str):
        return start
    try:
        moment = datetime.fromisoformat(start)
    except ValueError:
        raise UserError(
            f"'{start}' is no ISO date. Write it as 2024-04-01 or 2024-04-01T12:00+02:00."
        ) from None
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()


def _rank_by_time_and_order(queries: Array, times: Array, positions: Array) -> Array:
    """Return priorities that follow `times`, and at equal times each of `queries`' `positions`."""
    # Counted from the query's first event at that time, so that no two queries' positions compete.
    order = np.argsort(encode_pairs(queries, positions))
    is_first = (np.diff(queries[order], prepend=-1) != 0) | (np.diff(times[order], prepend=0) != 0)
    offsets = np.empty(len(order), int)
    offsets[order] = count_within_runs(is_first)
    time_ranks = np.unique(times, return_inverse=True)[1]
    return np.asarray(time_ranks * (offsets.max(initial=0) + 1) + offsets)


def _compute_query_minima(links: TaskLinks, values: Array, mask: Array) -> Array:
    """Return each query's smallest entry of `values` among the `links` in `mask`, or infinity."""
    minima = np.full(links.shape[0], np.inf)
    np.minimum.at(minima, links.queries[mask], values[mask].astype(float))
    return minima
