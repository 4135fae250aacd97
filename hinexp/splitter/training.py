"""Training data, and the links held out from it."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Sized
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import count
from typing import Literal, TypeVar

import numpy as np
from scipy.sparse import csr_array, eye_array
from threadpoolctl import threadpool_limits

from hinexp.evaluator.metrics.base import EvaluationData, Metric, parse_metric
from hinexp.evaluator.ranking import QueryFunction, rank_queries
from hinexp.evaluator.rankings import Rankings
from hinexp.graph.matrices import (
    Array,
    compute_digest,
    count_row_entries,
    get_row_indices,
    has_entries,
    keep_entries,
    replace_data,
)
from hinexp.graph.network import Network
from hinexp.graph.schema import Step
from hinexp.settings.task import Task
from hinexp.splitter.catalogue import build_catalogue, compute_min_degree, is_link_guaranteed
from hinexp.splitter.link_splitter import LinkSplitter
from hinexp.splitter.links import TaskLinks
from hinexp.splitter.query_inputs import QueryHistory, QueryInputs, read_query_inputs
from hinexp.splitter.rules.base import SplitRule
from hinexp.splitter.temporal_filter import Cutoffs
from hinexp.support.dependencies import depend_on_class
from hinexp.support.errors import UserError
from hinexp.support.randomness import create_rng

Item = TypeVar("Item")
ProgressCallback = Callable[[float], object]
"""Receives the fraction of the work that is done."""


def ignore_progress(fraction: float) -> None:
    """Do nothing with `fraction`. This is the default progress callback."""


def _build_candidate_mask(catalogue: Array, excluded: csr_array) -> Array:
    is_candidate = np.tile(catalogue, (excluded.shape[0], 1))
    is_candidate[get_row_indices(excluded), excluded.indices] = False
    return is_candidate


@dataclass(frozen=True)
class JobContext:
    """What a fit job adds to its training data."""

    seed: int = 0
    on_progress: ProgressCallback = ignore_progress


@dataclass(frozen=True, eq=False)
class Training:
    """The training data: all that a method may see."""

    catalogue: Array
    """For each target, whether it is ranked at all."""
    least_degree: int
    """The fewest task links of any candidate target in the data as loaded. A target with fewer
    training links must have a held-out one, which no method may profit from."""
    needs_a_link: bool
    """Whether every candidate has a link in some relation in the data as loaded. Then one without
    any must have a held-out link, whatever `compute_min_degree` is."""
    _splitter: LinkSplitter
    _dropped_relations: Sequence[str] = ()
    _context: JobContext = field(default_factory=JobContext)

    @classmethod
    def from_network(cls, network: Network, task: Task, rule: SplitRule) -> "Training":
        """Return all links of `network` as training data for `task`, as for a deployed model.

        `rule` draws the inner hold-outs.
        """
        network = TaskLinks.from_task(network, task).network
        catalogue = build_catalogue(network, task)
        return cls(
            catalogue,
            compute_min_degree(network, task, catalogue),
            is_link_guaranteed(network, task, catalogue),
            LinkSplitter(network, task, rule, catalogue),
        )

    @property
    def task(self) -> Task:
        return self._splitter.task

    @cached_property
    def network(self) -> Network:
        return self._splitter.network.drop_relations(self._dropped_relations)

    @property
    def step(self) -> Step:
        """The task's relation, walked from queries to targets."""
        return self.task.step

    @property
    def query_type(self) -> str:
        return self._splitter.network.schema.get_node_types(self.step)[0]

    @property
    def target_type(self) -> str:
        return self._splitter.network.schema.get_node_types(self.step)[1]

    @cached_property
    def links(self) -> csr_array:
        """The task's training links as a 0/1 matrix, queries × targets."""
        weights = self._splitter.network.matrix(self.step)
        return replace_data(weights, np.ones(weights.nnz))

    @cached_property
    def excluded(self) -> csr_array:
        """The pairs that are no candidates although their target is, queries × targets."""
        excluded = csr_array(self.links.shape) if self.task.allow_repeats else self.links
        dropped = self._splitter.network.relations[self.task.relation].dropped
        if dropped is not None and self.task.exclude:
            excluded = excluded + (dropped.T if self.task.reverse else dropped)
        if self.query_type == self.target_type:
            excluded = excluded + eye_array(excluded.shape[0])
        if self.impossible_pairs is not None:
            excluded = excluded + self.impossible_pairs
        return excluded

    @property
    def impossible_pairs(self) -> csr_array | None:
        """The pairs of parallel relations, which cannot be held out, queries × targets."""
        return self._splitter.impossible_pairs

    def candidates(self, queries: Array) -> Array:
        """Return a boolean mask of the targets that `queries` rank, `(len(queries), targets)`."""
        return _build_candidate_mask(self.catalogue, self.excluded[queries])

    @cached_property
    def query_inputs(self) -> QueryInputs:
        """The task's training links and events, grouped by query."""
        return QueryInputs(self._splitter.network, self.step)

    def get_query_links(
        self, queries: Array, entries: Literal["ones", "weights", "counts"] = "ones"
    ) -> csr_array:
        """Return the task links of `queries`, as a matrix of shape `(len(queries), targets)`.

        Call it within the scorer: for the queries being scored, it then includes the validation
        links under `after_search: history`.

        Args:
            queries: Query indices.
            entries: Ones, the relation's weights, or each link's number of events.
        """
        kind: Literal["links", "events"] = "events" if entries == "counts" else "links"
        rows = read_query_inputs(self.query_inputs, kind, queries)
        targets = rows.fields["target"]
        data = (
            rows.fields["weight"].astype(float) if entries == "weights" else np.ones(len(targets))
        )
        # With wider indices, every product would first convert those of the other matrix.
        offsets = rows.offsets.astype(targets.dtype)
        matrix = csr_array((data, targets, offsets), (len(queries), len(self.catalogue)))
        if entries == "counts":
            matrix.sum_duplicates()
        return matrix

    def get_query_history(self, queries: Array) -> QueryHistory:
        """Return the events of `queries`, repeats included, each query's oldest first.

        Call it within the scorer: for the queries being scored, it then includes the validation
        events under `after_search: history`.

        Raises:
            UserError: If the task's relation has neither times nor an order.
        """
        if not self.query_inputs.has_order:
            raise UserError(
                f"the method reads each query's history, but {self.task.relation} has no order. "
                "Add a time to its columns, or set `ordered: true` on it."
            )
        rows = read_query_inputs(self.query_inputs, "events", queries)
        fields = rows.fields
        return QueryHistory(rows.offsets, fields["target"], fields.get("time"), fields.get("value"))

    def random(self, name: str) -> np.random.Generator:
        """Return a generator that depends only on the fit's seed and on `name`.

        Each call restarts the stream, so a new draw under one name changes no other.
        """
        return create_rng(self._context.seed, "method", name)

    def progress(self, steps: Iterable[Item], total: int | None = None) -> Iterator[Item]:
        """Yield `steps`, and advance the progress bar. Pass `total` if they have no length."""
        total = len(steps) if isinstance(steps, Sized) else total
        for step_count, step in enumerate(steps, 1):
            yield step
            self._context.on_progress(min(step_count / total, 1) if total else 0)

    def attach_job_context(self, seed: int, on_progress: ProgressCallback) -> "Training":
        """Return this data with the `seed` of `random` and the `on_progress` of `progress`."""
        return replace(self, _context=JobContext(seed, on_progress))

    def drop_relations(self, relations: Sequence[str]) -> "Training":
        """Return this data with a `network` that lacks the side `relations`."""
        return replace(self, _dropped_relations=tuple(relations)) if relations else self

    def discard_links(self, is_discarded: Array) -> "Training":
        """Return this data as if the links that `is_discarded` marks had never been read."""
        return replace(self, _splitter=self._splitter.discard_links(is_discarded))

    @property
    def has_validation(self) -> bool:
        return self._splitter.validation_ids is not None

    @property
    def has_global_cutoff(self) -> bool:
        """Whether the split is a global temporal one, so that this data is every query's past."""
        return self._splitter.rule.has_global_cutoff

    def holdout(self, seed: int) -> "Holdout":
        """Return a hold-out within this data: the validation part, or else one drawn by `seed`."""
        if self._splitter.validation_ids is None:
            return self._sample_holdout(seed)
        return self.hold_out_links(self._splitter.links.find_units(self._splitter.validation_ids))

    def iterate_holdouts(self, seed: int, fraction: float | None = None) -> Iterator["Holdout"]:
        """Yield hold-outs until no links remain: independent draws, or nested ones.

        The first is `holdout(seed)`, unless each is to take `fraction` of the links.
        """
        latest = self._sample_holdout(seed, fraction=fraction) if fraction else self.holdout(seed)
        yield latest
        is_nested = self._splitter.rule.get_inner_rule(
            self._splitter.depth, fraction
        ).is_deterministic
        with suppress(UserError):
            for draw_index in count(1):
                source = latest.training if is_nested else self
                latest = source._sample_holdout(seed, draw_index, fraction)
                yield latest

    def _sample_holdout(
        self, seed: int, draw_index: int = 0, fraction: float | None = None
    ) -> "Holdout":
        holdout = self.hold_out_links(
            self._splitter.sample_holdout_mask(seed, draw_index, fraction)
        )
        if not holdout.links.nnz:
            raise UserError(
                "too few training links are left to hold any out for learning, as a query gives "
                "round(fraction × its links). Try split.per: global, or a larger split.validation."
            )
        return holdout

    def hold_out_links(self, is_held_out: Array, is_validation: Array | None = None) -> "Holdout":
        """Hold out the links that `is_held_out` marks.

        Those that `is_validation` marks become the validation part of the remaining data. Both are
        boolean masks in the order of `TaskLinks`.
        """
        splitter, links = self._splitter, self._splitter.links
        remainder, removal = splitter.hold_out(is_held_out, is_validation)
        catalogue = splitter.is_rankable & splitter.rule.ranked_targets(links, is_held_out)
        is_ranked = is_held_out & catalogue[links.targets]
        values = links.relation.values
        holdout = Holdout(
            training=replace(self, catalogue=catalogue, _splitter=remainder),
            links=links.build_matrix(is_ranked),
            relevance_grades=None if values is None else links.build_matrix(is_ranked, values).data,
            held_out_count=links.build_matrix(is_held_out).nnz
            if links.has_repeats
            else int(is_held_out.sum()),
            cutoffs=splitter.rule.compute_cutoffs(links, is_held_out),
            removed_row_counts=removal.removed_row_counts,
            masked=removal.reverse_links,
        )
        return holdout.drop_excluded_links()


@dataclass(frozen=True, eq=False)
class Holdout:
    """Held-out links, with the training data that remains without them."""

    training: Training
    links: csr_array
    """The held-out links to candidates, as a 0/1 matrix, queries × targets."""
    relevance_grades: Array | None
    """Their values, in the order of `links.data`."""
    held_out_count: int
    """How many were held out, those to targets that are not ranked included."""
    cutoffs: Cutoffs | None
    """Where the held-out period starts, if the split is a temporal one."""
    removed_row_counts: Mapping[str, int]
    """The rows that each relation lost because they leak a held-out link."""
    masked: csr_array | None = None
    """Pairs that are neither training links nor candidates. The method does not know of them."""
    negatives: csr_array | None = None
    """If given, the only candidates beside the held-out links. No method gets such a hold-out."""
    query_inputs: QueryInputs | None = None
    """If given, newer links and events than `training` has, which only their own query's scores
    may use. No method gets such a hold-out."""

    @cached_property
    def queries(self) -> Array:
        """The queries that have a held-out link."""
        return np.flatnonzero(count_row_entries(self.links))

    @cached_property
    def excluded(self) -> csr_array:
        """The pairs that no protocol ranks, queries × targets."""
        excluded = self.training.excluded
        return excluded if self.masked is None else excluded + self.masked

    def candidates(self, queries: Array) -> Array:
        """Return a boolean mask of the targets that `queries` rank, `(len(queries), targets)`."""
        if self.negatives is None:
            return _build_candidate_mask(self.training.catalogue, self.excluded[queries])
        return np.asarray((self.negatives[queries] + self.links[queries].astype(bool)).toarray())

    def drop_excluded_links(self) -> "Holdout":
        """Return this hold-out without the held-out links that are no candidates.

        Only a repeat can be one, as when its pair has a low rating among the training events.
        """
        if not self.training.task.allow_repeats:
            return self
        is_ranked = ~has_entries(self.excluded, get_row_indices(self.links), self.links.indices)
        grades = None if self.relevance_grades is None else self.relevance_grades[is_ranked]
        return replace(self, links=keep_entries(self.links, is_ranked), relevance_grades=grades)

    def rank_queries(
        self,
        scorer: QueryFunction,
        queries: Array,
        seed: int = 0,
        thread_safe: bool = False,
        on_progress: ProgressCallback = ignore_progress,
    ) -> Rankings:
        """Rank the candidates of `queries`.

        Args:
            scorer: A scorer that was built on `training`.
            queries: Indices of queries that have a held-out link.
            seed: Breaks ties in the stored top-k lists.
            thread_safe: Whether several threads may call `scorer` at once.
            on_progress: Receives the fraction of the queries that is ranked.
        """
        with threadpool_limits(1, "blas"):  # the blocks already fill the cores
            return rank_queries(
                scorer, self.candidates, self.links, queries, seed, thread_safe, on_progress
            )

    def measure(
        self, scorer: QueryFunction, metric: str | Metric = "ndcg@10", thread_safe: bool = False
    ) -> float:
        """Return the value of `metric` on the held-out links, for a `scorer` on `training`.

        With `thread_safe`, several threads may call it at once.
        """
        parsed_metric = parse_metric(metric)
        depend_on_class(type(parsed_metric))
        rankings = self.rank_queries(scorer, self.queries, thread_safe=thread_safe)
        return parsed_metric.measure(rankings, self.get_evaluation_data()).mean

    def get_evaluation_data(self, diversity_by: str | None = None) -> EvaluationData:
        """Return the metrics' inputs, with the relation `diversity_by` as target features."""
        training, network = self.training, self.training.network
        features = network.matrix(network.schema.get_feature_step(training.step, diversity_by))
        return EvaluationData(training.links, self.links, training.catalogue, features)

    @property
    def fingerprint(self) -> str:
        """A short hash that identifies the split to another tool."""
        training = self.training
        ids = [
            "\0".join(training.network.nodes[node_type].ids)
            for node_type in (training.query_type, training.target_type)
        ]
        pairs = [
            np.column_stack(links.nonzero()).astype(np.int64)
            for links in (training.links, self.links)
        ]
        return "s" + compute_digest(*ids, *pairs)[:11]  # a letter first keeps it text in any tool
