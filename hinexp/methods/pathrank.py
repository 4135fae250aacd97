"""PathRank (Lee et al., 2013), reconstructed from its description by Jiang et al."""

import re

import numpy as np
from pydantic import Field

from hinexp.graph.matrices import normalise_rows
from hinexp.graph.schema import MetaPath, Schema, Step
from hinexp.methods.base import Scorer, State
from hinexp.methods.shared.limits import MAX_GUIDES, validate_path_length
from hinexp.methods.shared.neighbours import compute_pruned_product
from hinexp.methods.shared.node_indexing import Hop, NodeIndexing, build_pooled_hops
from hinexp.methods.shared.walk_hyperparameters import FixedPointWalk
from hinexp.methods.shared.walk_scorers import FixedPointScorer
from hinexp.splitter.training import Training
from hinexp.support.errors import UserError
from hinexp.support.limits import validate_limit
from hinexp.walks.solver import FixedPointSolver

Guide = tuple[MetaPath, dict[int, int]]
"""A meta-path, and its top-k pruning: k for each number of steps after which rows are pruned."""


class PathRank(FixedPointWalk):
    """PageRank with jumps along guiding meta-paths (a reconstruction).

        r = w_restart · t + w_trans · Pᵀr + w_path · the mean over the guides of M_gᵀr

    P and t are as in `ppr`, and M_g is the product of the transitions along guide g. Lee, Park,
    Kahng and Lee, "PathRank: Ranking Nodes on a Heterogeneous Graph for Flexible Hybrid Recommender
    Systems", 2013, as Jiang et al. (2018) describe it.

    >>> from hinexp.trainer.toy import recommend_books
    >>> recommend_books(PathRank(guides="RBGB"), "Ann")
    {'Solaris': 0.027, 'Emma': 0.001, 'Ulysses': 0.001}
    """

    guides: str | list[str | list[int | str]] | None = None
    """The guiding meta-paths, as in `URU(20)R + URUR(20)`, the default over the task's relation; or
    a list with elements such as `[rated, ~rated, 20, rated]`. A number k prunes each row to
    its top k entries."""
    w_restart: float = Field(default=0.1, gt=0)
    """Restart probability. The three weights must sum to 1."""
    w_trans: float = Field(default=0.25, ge=0)
    """Probability of a step along a single link."""
    w_path: float | None = Field(default=None, ge=0)
    """Probability of a jump along a guide. The default is 1 − `w_restart` − `w_trans`, or 0.65."""

    @property
    def jump_weight(self) -> float:
        """`w_path`, or its default."""
        if self.w_path is None:
            return max(round(1 - self.w_restart - self.w_trans, 12), 0)
        return self.w_path

    def validate_against(self, schema: Schema, task: Step) -> None:
        """Raise `UserError` if the weights or the guides are invalid for `schema` and `task`."""
        if abs(self.w_restart + self.w_trans + self.jump_weight - 1) > 1e-6:
            raise UserError(
                "w_restart, w_trans and w_path must sum to 1, but are "
                f"{self.w_restart}, {self.w_trans} and {self.jump_weight}."
            )
        # Checked here and not on parsing, so that a stored model past the limits still scores.
        guides = self.resolve_guides(schema, task)
        validate_limit(len(guides), MAX_GUIDES, "guides")
        for path, _ in guides:
            validate_path_length("guides", path)

    def resolve_guides(self, schema: Schema, task: Step) -> list[Guide]:
        """Parse `guides` against `schema`, or return the default guides of `task`."""
        if not self.guides:
            path = (task, schema.back(task), task)
            return [(path, {2: 20}), (path, {3: 20})]
        guide_specs = self.guides.split("+") if isinstance(self.guides, str) else self.guides
        return [_parse_guide(guide, schema, task) for guide in guide_specs]

    def scorer(self, state: State, training: Training) -> Scorer:
        """Return the scorer of the walk on the network of `training`. `state` is empty."""
        hops = build_pooled_hops(training.network)
        weights = [self.w_trans] * len(hops)
        if self.jump_weight:
            guides = self.resolve_guides(training.network.schema, training.step)
            for index, guide in enumerate(guides):
                first, *remaining = _build_guide_hops(training, guide, f"guide {index}")
                hops += [first, *remaining]
                # After a guide's first hop, its remaining hops have probability 1.
                weights += [self.jump_weight / len(guides)] + [1.0] * len(remaining)
        indexing = NodeIndexing(training, hops)
        solver = FixedPointSolver(
            indexing.graph, np.array(weights), self.tolerance, self.max_sweeps
        )
        return FixedPointScorer(indexing, solver, self.w_restart)


def _parse_guide(guide: str | list[int | str], schema: Schema, task: Step) -> Guide:
    uses_letters = isinstance(guide, str)
    tokens = re.findall(r"\d+|[^\s()]", guide) if isinstance(guide, str) else map(str, guide)
    names: list[str] = []
    top_k = {}
    for token in tokens:
        if token.isdecimal():
            # The first letter is the start type, not a step.
            step_count = len(names) - 1 if uses_letters else len(names)
            top_k[step_count] = int(token)
        else:
            names.append(token)
    if any(position < 1 or count < 1 for position, count in top_k.items()):
        raise UserError(
            f"guides: in {guide}, each top-k size must follow a step and be at least 1."
        )
    path = schema.parse_meta_path(
        "".join(names) if uses_letters else names, *schema.get_node_types(task)
    )
    return path, top_k


def _build_guide_hops(training: Training, guide: Guide, name: str) -> list[Hop]:
    """Build one hop for the product up to the last pruning, and one for each remaining step."""
    path, top_k = guide
    network, product_length = training.network, max(top_k, default=1)
    product, previous_position = network.transition(path[0]), 1
    for position, count in sorted(top_k.items()):
        factors = [network.transition(step) for step in path[previous_position:position]]
        product = normalise_rows(compute_pruned_product([product, *factors], count))
        previous_position = position
    factors = [product, *map(network.transition, path[product_length:])]
    steps = [path[:product_length], *((step,) for step in path[product_length:])]
    layers = [f"{name}, layer {index}" for index in range(1, len(factors))]
    sources, targets = [training.query_type, *layers], [*layers, training.target_type]
    return list(map(Hop, sources, targets, factors, steps))
