"""Explanations: the meta-paths that contribute most to a score, each with a path instance."""

from functools import cache

import numpy as np

from hinexp.graph.matrices import Array
from hinexp.graph.network import Network
from hinexp.graph.schema import MetaPath, Step
from hinexp.methods.base import ExplainableScorer, NodeQuery

MAX_EXPLAINED_PATHS = 3


class Explainer:
    """Formats the meta-path contributions of an explainable scorer."""

    def __init__(self, network: Network, scorer: ExplainableScorer) -> None:
        self._network, self._scorer = network, scorer
        self._get_transition = cache(network.transition)
        self._get_incoming = cache(lambda step: self._get_transition(step).T.tocsr())

    def __call__(self, query: NodeQuery, targets: Array) -> list[str]:
        """Explain each of `targets`: one line per top meta-path, with its fraction of the score."""
        contributions = self._scorer.compute_contributions(query, targets)
        get_probabilities = cache(lambda path: self._compute_step_probabilities(query, path))
        explanations = []
        for index, target in enumerate(targets):
            target_contributions = {
                path: by_target[index] for path, by_target in contributions.items()
            }
            positive = {
                path: contribution
                for path, contribution in target_contributions.items()
                if contribution > 0
            }
            total = sum(positive.values())
            lines = []
            for path in sorted(positive, key=positive.__getitem__, reverse=True)[
                :MAX_EXPLAINED_PATHS
            ]:
                instance = self._format_path_instance(
                    path,
                    self._find_path_instance(query, path, get_probabilities(path), int(target)),
                )
                fraction = positive[path] / total
                lines.append(
                    f"{self._network.schema.format_meta_path(path)} {fraction:.0%}: {instance}"
                )
            explanations.append("\n".join(lines) or "no short path leads here")
        return explanations

    def _compute_step_probabilities(self, query: NodeQuery, path: MetaPath) -> list[Array]:
        """Return the probabilities of a walk from `query` before each step of `path`."""
        start = self._network.schema.get_node_types(path[0])[0]
        probabilities = [
            np.bincount(query[start], minlength=self._network.count_nodes(start)).astype(float)
        ]
        for step in path[:-1]:
            probabilities.append(probabilities[-1] @ self._get_transition(step))
        return probabilities

    def _find_path_instance(
        self, query: NodeQuery, path: MetaPath, probabilities: list[Array], end: int
    ) -> list[int]:
        """Return the nodes of one instance of `path`, by backtracking from the target `end`.

        Each step selects the most probable predecessor, and avoids visited nodes if it can.
        """
        schema = self._network.schema
        instance = [(schema.get_node_types(path[-1])[1], end)]
        for position, step in reversed(list(enumerate(path))):
            node_type, incoming = (
                schema.get_node_types(step)[0],
                self._get_incoming(step)[[instance[-1][1]]],
            )
            visited = [node for visited_type, node in instance if visited_type == node_type]
            if position > 0:
                visited += list(query.get(node_type, ()))
            flow = probabilities[position][incoming.indices] * incoming.data
            flow[np.isin(incoming.indices, visited)] *= 1e-12
            instance.append((node_type, int(incoming.indices[flow.argmax()])))
        return [node for _, node in reversed(instance)]

    def _format_path_instance(self, path: MetaPath, instance: list[int]) -> str:
        schema, nodes = self._network.schema, self._network.nodes
        text = nodes[schema.get_node_types(path[0])[0]].get_display_name(instance[0])
        for step, start, stop in zip(path, instance, instance[1:], strict=False):
            name = nodes[schema.get_node_types(step)[1]].get_display_name(stop)
            text += f" {self._format_arrow(step, start, stop)} {name}"
        return text

    def _format_arrow(self, step: Step, start: int, stop: int) -> str:
        """Return the arrow of `step`. A triple's arrow names its type and points to its tail."""
        schema = self._network.schema
        for part in schema.unfold_step(step):
            link_type = schema.edges[part.relation].type
            head, tail = (stop, start) if part.reverse else (start, stop)
            if link_type is not None and self._network.relations[part.relation].links[head, tail]:
                return f"←{link_type}–" if part.reverse else f"–{link_type}→"
        return "→"
