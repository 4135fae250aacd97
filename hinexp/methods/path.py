"""Scores along one meta-path: the path-constrained random walk, or PathSim."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from scipy.sparse import csr_array, eye_array

from hinexp.graph.matrices import Array, normalise_rows
from hinexp.graph.schema import MetaPath, Schema, Step
from hinexp.methods.base import Method, NodeQuery, Scorer, State
from hinexp.methods.shared.chains import MatrixChain
from hinexp.methods.shared.limits import validate_path_length
from hinexp.methods.shared.pathsim import PathSim
from hinexp.methods.shared.task_links import TaskWeights
from hinexp.settings.task import MetaPathSpec
from hinexp.splitter.training import Training
from hinexp.support.errors import UserError

RowReader = Callable[[Array], csr_array]
"""Maps query indices to one sparse row for each."""


class Path(Method):
    """The probability of reaching the target along one meta-path, or PathSim along it.

        walk:     scores = P_1 P_2 … P_n, the row-normalised matrices of the path's steps
        pathsim:  S[a, b] = 2 M[a, b] / (M[a, a] + M[b, b]), where M counts the paths

    Lao and Cohen, "Fast Query Execution for Retrieval Models Based on Path-Constrained Random
    Walks", KDD 2010. Sun, Han, Yan, Yu and Wu, "PathSim: Meta Path-Based Top-K Similarity Search
    in Heterogeneous Information Networks", VLDB 2011.

    >>> from hinexp.trainer.toy import recommend_books
    >>> recommend_books(Path(path="RBGB"), "Ann")
    {'Solaris': 0.333, 'Emma': 0.0, 'Ulysses': 0.0}
    >>> recommend_books(Path(path="RBRB", measure="pathsim"), "Ann")
    {'Solaris': 1.3, 'Emma': 0.286, 'Ulysses': 0.0}
    """

    path: MetaPathSpec
    """Letters such as `UMGM`, or relations such as `[rated, genre, ~genre]`."""
    measure: Literal["walk", "pathsim"] = "walk"
    """With `pathsim`, `UMGM` sums the target's similarity along `MGM` to each of the query's
    targets, and `UGUM` sums the query's similarity along `UGU` to each of the target's queries."""

    thread_safe = True

    def validate_against(self, schema: Schema, task: Step) -> None:
        """Raise `UserError` if `path` is invalid for `schema`, `task` or `measure`."""
        path = schema.parse_meta_path(self.path, *schema.get_node_types(task))
        validate_path_length("path", path)
        if self.measure == "pathsim":
            _split_symmetric_path(schema, path)

    def get_query_steps(self, training: Training) -> list[Step]:
        """Return the first step of the meta-path."""
        schema = training.network.schema
        return [schema.parse_meta_path(self.path, training.query_type, training.target_type)[0]]

    def scorer(self, state: State, training: Training) -> Scorer:
        """Return the scorer of the meta-path on the network of `training`. `state` is empty."""
        network = training.network
        path = network.schema.parse_meta_path(self.path, training.query_type, training.target_type)
        if self.measure == "pathsim":
            return _build_pathsim_scorer(training, path)
        get_rows = _build_row_reader(training, path[0])
        chain = MatrixChain([network.transition(step) for step in path[1:]])
        return PathScorer(path, lambda queries: normalise_rows(get_rows(queries)), chain)


def _split_symmetric_path(schema: Schema, path: MetaPath) -> tuple[MetaPath, MetaPath, MetaPath]:
    """Split `path` into a prefix, the first half of its symmetric part, and a suffix.

    The prefix and the suffix have at most one step together.
    """
    for start, stop in ((0, len(path)), (1, len(path)), (0, len(path) - 1)):
        subpath = path[start:stop]
        half_path = subpath[: len(subpath) // 2]
        if subpath and subpath == (*half_path, *map(schema.back, reversed(half_path))):
            return path[:start], half_path, path[stop:]
    raise UserError(
        f"path: {schema.format_meta_path(path)} is not symmetric. measure: pathsim needs a "
        "meta-path that comes back the way it went, apart from its first or last step, as in UMGM "
        "or UGUM. Change path, or use measure: walk."
    )


def _build_row_reader(training: Training, step: Step) -> RowReader:
    """Return a function from queries to their links on `step`."""
    if step == training.step:
        return TaskWeights(training).get_query_rows
    matrix = training.network.matrix(step)
    return lambda queries: matrix[queries]


def _build_pathsim_scorer(training: Training, path: MetaPath) -> "PathScorer":
    network = training.network
    prefix, half_path, suffix = _split_symmetric_path(network.schema, path)
    similarity = PathSim([network.matrix(step) for step in half_path])
    chain = MatrixChain([similarity, *map(network.matrix, suffix)])
    if prefix:
        return PathScorer(path, _build_row_reader(training, prefix[0]), chain)
    identity = eye_array(network.count_nodes(training.query_type), format="csr")
    return PathScorer(path, lambda queries: identity[queries], chain)


@dataclass(frozen=True)
class PathScorer:
    """The scorer of one meta-path: the queries' rows from `get_first_rows`, times `chain`."""

    path: MetaPath
    get_first_rows: RowReader
    chain: MatrixChain

    def __call__(self, queries: Array) -> Array:
        """Return the scores of `queries`, of shape `(len(queries), target_count)`."""
        return self.chain.multiply(self.get_first_rows(queries))

    def compute_contributions(self, query: NodeQuery, targets: Array) -> dict[MetaPath, Array]:
        """Return the scores of `targets` for the single-node `query`, keyed by the meta-path."""
        (nodes,) = query.values()
        return {self.path: self(nodes)[0, targets]}
