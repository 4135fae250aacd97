"""A method fitted on all links, which recommends by the data set's original ids."""

import difflib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from hinexp.evaluator.ranking import (
    compute_validated_scores,
    get_block_size,
    get_scratch_bytes,
    make_thread_safe,
    split_into_batches,
)
from hinexp.graph.matrices import Array
from hinexp.graph.network import Network
from hinexp.graph.nodes import Nodes
from hinexp.methods.base import (
    ExplainableScorer,
    Method,
    NodeQuery,
    NodeQueryScorer,
    Scorer,
    State,
    build_scorer,
)
from hinexp.models.by_target import MAX_LIST_LENGTH, ScoresByTarget, select_top_k_by_target
from hinexp.models.cold_start import ColdStartDetector
from hinexp.models.explanation import Explainer
from hinexp.models.files import read_model_fields, write_model
from hinexp.models.lists import TIE_BREAK_SEED, ListBuilder, TopLists
from hinexp.settings.task import Task
from hinexp.splitter.rules.random import RandomSplit
from hinexp.splitter.training import ProgressCallback, Training, ignore_progress
from hinexp.support.errors import UserError, build_unknown_name_error
from hinexp.support.resources import map_in_threads
from hinexp.support.timing import log_stage
from hinexp.trainer.fitting import collect_notes, prepare_training

Ids = str | int | Sequence[str | int]
_MAX_SUGGESTION_CANDIDATES = 20_000
_QUERIES_PER_FRAME = 1024


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """A method with its learned state, and the network that it scores on."""

    network: Network
    task: Task
    method: Method
    without: Sequence[str]
    """The relations that are hidden from the method."""
    state: State
    synthetic: bool = False

    def save(self, path: str | Path) -> None:
        """Save the model and its whole network to `path`. Only another model is overwritten."""
        write_model(Path(path), self)

    def recommend(self, ids: Ids | None = None, k: int = 10, explain: bool = False) -> pd.DataFrame:
        """Recommend the best unseen targets.

        Args:
            ids: Ids or unique display names of queries. By default all queries.
            k: The maximum number of targets for each query.
            explain: Whether to add the column `why`.

        Returns:
            The columns `query`, `rank`, `target`, `name`, `score`, optionally `why`, and
            `fallback`. That is true where the method has no evidence, as for a cold-start query:
            the score is then 0, and the targets are in order of popularity. Ids are text, unless
            a data frame gave them as integers.
        """
        return pd.concat(list(self.iterate_recommendations(ids, k, explain)), ignore_index=True)

    def iterate_recommendations(
        self,
        ids: Ids | None,
        k: int,
        explain: bool,
        on_progress: ProgressCallback = ignore_progress,
    ) -> Iterator[pd.DataFrame]:
        """Yield the result of `recommend` for `ids`, one block of queries at a time."""
        _validate_list_length(k)
        training, scorer, cold_start = self._training, self._scorer, self._cold_start
        query_type, target_count = training.query_type, training.links.shape[1]
        nodes = self.network.nodes[query_type]
        queries = np.arange(len(nodes)) if ids is None else self._find_node_indices(query_type, ids)
        explainer = self._explainer if explain else None
        builder = ListBuilder(self._popularity, len(queries))

        def build_frame(block: Array, lists: TopLists) -> pd.DataFrame:
            labels = _get_typed_ids(nodes, block)
            if explainer is None:
                return self._build_frame(labels, lists)
            node_queries = [{query_type: query} for query in block[:, None]]
            return self._build_frame(labels, lists, self._explain(explainer, node_queries, lists))

        needs_all_lists = ids is None and k <= MAX_LIST_LENGTH and not explain
        if needs_all_lists and isinstance(scorer, ScoresByTarget) and scorer.is_faster_by_target:
            all_lists = select_top_k_by_target(scorer, training, k, TIE_BREAK_SEED, on_progress)
            builder.fill_with_popular_targets(all_lists, training.candidates)
            for block in split_into_batches(queries, _QUERIES_PER_FRAME):
                yield build_frame(block, TopLists(*(array[block] for array in all_lists)))
            return

        compute_scores = make_thread_safe(scorer, self.method.thread_safe)
        block_size = get_block_size(target_count)
        cold_queries = queries[cold_start.find_cold_queries(queries)]

        def recommend_block(block: Array) -> pd.DataFrame:
            scores = compute_validated_scores(compute_scores, block, target_count)
            candidates, is_cold = training.candidates(block), np.isin(block, cold_queries)
            return build_frame(block, builder.build_lists(scores, candidates, is_cold, k))

        blocks = split_into_batches(queries, block_size)
        scratch_bytes = get_scratch_bytes(scorer) + 16 * block_size * target_count
        # The blocks already use all cores, and BLAS's sums depend on its number of threads.
        with threadpool_limits(1, "blas"):
            for completed, frame in enumerate(
                map_in_threads(recommend_block, blocks, scratch_bytes), 1
            ):
                yield frame
                on_progress(completed / len(blocks))

    def recommend_from(
        self, nodes: Mapping[str, Ids], k: int = 10, explain: bool = False
    ) -> pd.DataFrame:
        """Recommend as `recommend` does, for one query of several `nodes`: ids by node type."""
        _validate_list_length(k)
        if not isinstance(self._scorer, NodeQueryScorer):
            raise UserError(
                f"{self._method_name} takes no query of several nodes. Walks and heteblend do."
            )
        if not nodes:
            raise UserError("nodes is empty: give at least one node.")
        query = {name: np.unique(self._find_node_indices(name, ids)) for name, ids in nodes.items()}
        training = self._training
        is_unseen = training.candidates(query.get(training.query_type, np.zeros(0, int)))
        is_candidate = training.catalogue & is_unseen.all(axis=0)
        is_candidate[query.get(training.target_type, [])] = False
        label = " + ".join(
            self.network.nodes[name].get_display_name(node)
            for name in query
            for node in query[name]
        )
        is_cold = np.array([self._cold_start.is_cold_node_query(query)])
        with threadpool_limits(1, "blas"):
            scores = self._scorer.score_nodes(query)
            builder = ListBuilder(self._popularity, query_count=1)
            lists = builder.build_lists(scores[None], is_candidate[None], is_cold, k)
            explanations = self._explain(self._explainer, [query], lists) if explain else None
        return self._build_frame(pd.Series([label]), lists, explanations)

    def get_notes(self) -> list[str]:
        """Return the notes of the fit, and those of the scorer if it has been created."""
        notes = ["The model was fitted on synthetic data."] if self.synthetic else []
        return notes + collect_notes(self.state, self.__dict__.get("_scorer"))

    @property
    def _method_name(self) -> str:
        return str(self.method.serialize_config()["method"])

    @cached_property
    def _training(self) -> Training:
        # Links that `keep` dropped, such as low ratings, are never recommended.
        task = self.task.model_copy(update={"exclude": "dropped"})
        return Training.from_network(self.network, task, RandomSplit()).drop_relations(self.without)

    @cached_property
    def _scorer(self) -> Scorer:
        return build_scorer(
            self.method, self.state, prepare_training(self.method, self._training, self.without)
        )

    @cached_property
    def _cold_start(self) -> ColdStartDetector:
        return ColdStartDetector(self.method, self._training)

    @cached_property
    def _popularity(self) -> Array:
        """Each target's number of task links."""
        links = self._training.links
        return np.bincount(links.indices, minlength=links.shape[1])

    @cached_property
    def _explainer(self) -> Explainer:
        if not isinstance(self._scorer, ExplainableScorer):
            raise UserError(
                f"{self._method_name} gives no explanations. Walks, path and heteblend do."
            )
        return Explainer(self._training.network, self._scorer)

    def _find_node_indices(self, node_type: str, ids: Ids) -> Array:
        """Return the node index of each of `ids`, matched by id or by a unique display name."""
        if node_type not in self.network.nodes:
            raise build_unknown_name_error("node type", node_type, self.network.nodes)
        nodes = self.network.nodes[node_type]
        requested_ids = [str(raw_id).strip() for raw_id in np.atleast_1d(np.array(ids, object))]
        if not requested_ids:
            raise UserError(f"ids is empty: give at least one {node_type} id.")
        indices, names = nodes.find_indices(requested_ids), nodes.names or []
        for position, requested_id in enumerate(requested_ids):
            if indices[position] >= 0:
                continue
            if not requested_id or names.count(requested_id) != 1:
                known_ids = [
                    *nodes.ids[:_MAX_SUGGESTION_CANDIDATES],
                    *names[:_MAX_SUGGESTION_CANDIDATES],
                ]
                matches = difflib.get_close_matches(requested_id, known_ids)
                hint = (
                    f"Similar: {', '.join(matches)}"
                    if matches
                    else f"Ids look like '{nodes.ids[0]}'"
                )
                raise UserError(
                    f"the model has no {node_type} with the id '{requested_id}'. {hint}."
                )
            indices[position] = names.index(requested_id)
        return np.array(indices)

    def _explain(
        self, explainer: Explainer, queries: Sequence[NodeQuery], lists: TopLists
    ) -> list[str]:
        """Return one explanation for each filled entry of `lists`, in row-major order."""
        is_fallback = lists.is_fallback
        explanations = np.empty(lists.targets.shape, object)
        explanations[is_fallback] = [
            f"fallback by popularity ({link_count:,} in {self.task.relation})"
            for link_count in self._popularity[lists.targets[is_fallback]].tolist()
        ]
        for row, is_scored in enumerate(lists.filled & ~is_fallback):
            if is_scored.any():
                explanations[row, is_scored] = explainer(
                    queries[row], lists.targets[row, is_scored]
                )
        return list(explanations[lists.filled])

    def _build_frame(
        self, labels: pd.Series, lists: TopLists, explanations: list[str] | None = None
    ) -> pd.DataFrame:
        """Return one line for each filled entry of `lists`, whose queries `labels` names."""
        rows, ranks = np.nonzero(lists.filled)
        nodes = self.network.nodes[self._training.target_type]
        targets = lists.targets[lists.filled]
        return pd.DataFrame(
            {
                "query": labels.array[rows],
                "rank": ranks + 1,
                "target": _get_typed_ids(nodes, targets),
                "name": [nodes.get_display_name(target) for target in targets.tolist()],
                "score": lists.scores[lists.filled],
                **({} if explanations is None else {"why": explanations}),
                "fallback": lists.is_fallback[lists.filled],
            }
        )


def _get_typed_ids(nodes: Nodes, indices: Array) -> pd.Series:
    """Return the ids at `indices`: integers if a data frame gave `nodes` so, and else text."""
    ids = [nodes.ids[index] for index in indices.tolist()]
    if not nodes.has_integer_ids:
        return pd.Series(ids, dtype=None if ids else str)
    integers = list(map(int, ids))
    # One type for all blocks, since concatenating int64 and uint64 would round to floats.
    return pd.Series(integers, dtype=nodes.integer_dtype)


def _validate_list_length(k: int) -> None:
    if k < 1:
        raise UserError(f"k must be at least 1, not {k}.")


@log_stage("load the model")
def load_model(path: str | Path, allow_plugin: bool = False) -> Model:
    """Load a saved model, without running any code from the file.

    Args:
        path: The model file.
        allow_plugin: Whether to import the plug-ins that the file names. If false, such a file is
            rejected with a `UserError`, as a damaged one is.
    """
    model = Model(**read_model_fields(Path(path), allow_plugin))
    if not model.method.list_plugins():
        try:
            _ = model._scorer
        except UserError:
            raise
        except (ValueError, LookupError, TypeError, AttributeError):
            raise UserError(f"{path} is damaged: its state does not fit its method.") from None
    return model
