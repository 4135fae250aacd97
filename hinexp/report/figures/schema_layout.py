"""The geometry of the schema diagram. Lengths are in points, with y downwards."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations, permutations
from typing import NamedTuple

import numpy as np
from matplotlib import rcParams

from hinexp.graph.matrices import Array
from hinexp.report.figures.label_placement import Box, Label, LabelPlacer, Point
from hinexp.report.figures.text import shorten_label
from hinexp.report.styles import RED
from hinexp.results.manifest import NetworkRecord, RelationRecord

NODE_RADIUS, _LOOP_RADIUS = 13, 10
LINE_COLOUR = "#44546a"
_RELATIVE_EDGE_FONT_SIZE = 0.875
_UNWEIGHTED_WIDTH = 1.2
_CURVE_POINT_COUNT = 21
_MAX_PERMUTED_TYPES = 7
"""Every order of this many node types on the ellipse can be tried."""


@dataclass
class _Edge:
    """A relation, or all of a knowledge graph's relations between two node types."""

    name: str
    source: str
    target: str
    colour: str
    links: int = 0
    types: set[str] = field(default_factory=set)
    weights: dict[bool, float] = field(default_factory=dict)
    """By whether the walk goes from `target` to `source`. Those of a graph's types are summed."""

    @property
    def title(self) -> str:
        if len(self.types) == 1:
            return f"{self.name} (1 type)"
        return f"{self.name} ({len(self.types):,} types)" if self.types else self.name


class Curve(NamedTuple):
    points: list[Point]
    width: float
    colour: str
    label: str
    arrowhead: list[Point]
    """A triangle, or empty."""


class Loop(NamedTuple):
    centre: Point
    radius: float
    width: float
    colour: str
    label: str
    angle: float
    """As seen from its node."""


class Diagram(NamedTuple):
    nodes: list[tuple[str, Point]]
    """The letter and the centre of each node type."""
    curves: list[Curve]
    loops: list[Loop]
    labels: list[tuple[Label, Box]]
    bounds: Box


def lay_out_schema(
    network: NetworkRecord, task: str, weights: Mapping[str, float] | None = None, scale: float = 1
) -> Diagram:
    """Compute the shapes and labels of a schema diagram.

    Args:
        network: The node types and relations, with their counts.
        task: The name of the relation to draw in red.
        weights: Learned weights by step. With them, each direction is an arrow.
        scale: A factor of the distances between nodes.
    """
    edges = _merge_relations(network["relations"], task, weights or {})
    if weights is not None:
        edges = [edge for edge in edges if edge.weights]
    max_weight = max((weight for edge in edges for weight in edge.weights.values()), default=0) or 1
    positions = {name: scale * point for name, point in _position_nodes(network).items()}
    centres = {name: (float(x), float(y)) for name, (x, y) in positions.items()}
    curves = _build_curves(edges, positions, max_weight)
    loops: list[Loop] = []
    caption_angles = {}
    for name in positions:
        node_loops, caption_angles[name] = _build_loops(name, edges, positions, max_weight)
        loops += node_loops

    circles = [(centre, NODE_RADIUS) for centre in centres.values()]
    circles += [(loop.centre, _LOOP_RADIUS) for loop in loops]
    obstacles = [Box(*centre, *centre).pad(radius) for centre, radius in circles]
    obstacles += [Box.from_points(curve.arrowhead) for curve in curves if curve.arrowhead]
    placer = LabelPlacer(obstacles, [curve.points for curve in curves])
    for name, centre in centres.items():
        node_count = "" if weights else f"\n{network['nodes'][name]['count']:,}"
        caption = Label(
            shorten_label(name) + node_count, rcParams["font.size"], rcParams["text.color"]
        )
        placer.position_beside(caption, centre, NODE_RADIUS, caption_angles[name])
    font_size = _RELATIVE_EDGE_FONT_SIZE * rcParams["font.size"]
    for loop in loops:
        label = Label(loop.label, font_size, loop.colour)
        placer.position_beside(label, loop.centre, loop.radius + loop.width / 2, loop.angle)
    for curve in curves:
        placer.position_on_line(
            Label(curve.label, font_size, curve.colour), _rank_label_points(curve)
        )

    boxes = [*obstacles, *(box for _, box in placer.placed)]
    points = [corner for box in boxes for corner in (box[:2], box[2:])]
    points += [point for curve in curves for point in curve.points]
    nodes = [(network["nodes"][name]["letter"], centre) for name, centre in centres.items()]
    return Diagram(nodes, curves, loops, placer.placed, Box.from_points(points))


def _merge_relations(
    relations: Mapping[str, RelationRecord], task: str, weights: Mapping[str, float]
) -> list[_Edge]:
    edges: dict[tuple[str, frozenset[str]], _Edge] = {}
    for name, relation in relations.items():
        declared, source, target = relation.get("graph") or name, relation["from"], relation["to"]
        new_edge = _Edge(
            shorten_label(declared), source, target, RED if name == task else LINE_COLOUR
        )
        edge = edges.setdefault((declared, frozenset((source, target))), new_edge)
        edge.links += relation["links"]
        link_type = relation.get("type")
        if link_type is not None:
            edge.types.add(link_type)
        flipped = source != edge.source
        for step, backward in ((name, flipped), (f"~{name}", not flipped)):
            if step in weights:
                edge.weights[backward] = edge.weights.get(backward, 0) + weights[step]
    return list(edges.values())


def _position_nodes(network: NetworkRecord) -> dict[str, Array]:
    """Put the node types on an ellipse with the fewest crossings, around any hub type."""
    names = list(network["nodes"])
    pairs = {(relation["from"], relation["to"]) for relation in network["relations"].values()}

    def is_hub(name: str) -> bool:
        others = [other for other in names if other != name]
        joins_all = all((name, other) in pairs or (other, name) in pairs for other in others)
        return joins_all and (name, name) not in pairs  # the centre has no space for a loop

    hubs = list(filter(is_hub, names))[:1] if len(names) > 4 else []
    ring = [name for name in names if name not in hubs]

    def count_crossings(order: Sequence[str]) -> tuple[int, int]:
        """Return the number of crossings and the total length of the edges in `order`."""
        index_by_name = {name: index for index, name in enumerate(order)}
        chords = sorted(
            sorted((index_by_name[a], index_by_name[b]))
            for a, b in pairs
            if a in index_by_name and b in index_by_name
        )
        crossings = sum(a < c < b < d for (a, b), (c, d) in combinations(chords, 2))
        return crossings, sum(min(b - a, len(order) - b + a) for a, b in chords)

    if len(ring) <= _MAX_PERMUTED_TYPES:
        ring = min(([ring[0], *others] for others in permutations(ring[1:])), key=count_crossings)
    angles = np.pi + 2 * np.pi * np.arange(len(ring)) / len(ring)
    radius = max(85, 19 * len(ring))
    points = radius * np.column_stack([1.25 * np.cos(angles), np.sin(angles)])
    return dict.fromkeys(hubs, np.zeros(2)) | dict(zip(ring, points, strict=True))


def _get_line_width(weight: float, max_weight: float) -> float:
    return 0.4 + 3.5 * max(weight, 0) / max_weight


def _build_curves(
    edges: Sequence[_Edge], positions: Mapping[str, Array], max_weight: float
) -> list[Curve]:
    """Build the curves of `edges`. Parallel ones fan out to both sides of the straight line."""
    parallel = defaultdict(list)
    for edge in edges:
        if edge.source != edge.target:
            parallel[frozenset((edge.source, edge.target))].append(edge)
    curves = []
    for parallel_edges in parallel.values():
        first, second = parallel_edges[0].source, parallel_edges[0].target
        lines = [
            (edge, backward) for edge in parallel_edges for backward in edge.weights or [False]
        ]
        spacing = (
            16 if len(parallel_edges) == 1 else 36
        )  # several relations need room for their names
        for number, (edge, backward) in enumerate(lines):
            points = _compute_arc(
                positions[first], positions[second], spacing * (number - (len(lines) - 1) / 2)
            )
            if backward == (edge.source == first):
                points.reverse()
            width, label = _UNWEIGHTED_WIDTH, f"{edge.title}\n{edge.links:,}"
            if edge.weights:
                weight = edge.weights[backward]
                width = _get_line_width(weight, max_weight)
                label = (
                    f"{weight:.2f}" if len(parallel_edges) == 1 else f"{edge.name}\n{weight:.2f}"
                )
            arrowhead = _build_arrowhead(points, width) if edge.weights else []
            curves.append(Curve(points, width, edge.colour, label, arrowhead))
    return curves


def _compute_arc(start: Array, end: Array, offset: float) -> list[Point]:
    """Return a parabola between the nodes at `start` and `end`, offset by `offset` midway."""
    length = math.dist(start, end)
    direction = (end - start) / length
    normal = np.array([direction[1], -direction[0]])
    end_fraction = NODE_RADIUS / math.hypot(length, 4 * offset)
    fractions = np.linspace(end_fraction, 1 - end_fraction, _CURVE_POINT_COUNT)[:, None]
    points = start + fractions * (end - start) + 4 * fractions * (1 - fractions) * offset * normal
    return [(x, y) for x, y in points.tolist()]


def _build_arrowhead(points: Sequence[Point], width: float) -> list[Point]:
    before, tip = np.array(points[-2:])
    direction = (tip - before) / math.dist(tip, before)
    normal = np.array([direction[1], -direction[0]]) * (1.8 + 0.7 * width)
    tip = tip + 0.8 * width * direction  # so that it covers the end of a thick line
    base = tip - (5 + 1.5 * width) * direction
    return [(x, y) for x, y in (tip, base + normal, base - normal)]


def _rank_label_points(curve: Curve) -> list[Point]:
    """Sort the points of `curve` by distance from its middle, or for an arrow from just past it."""
    best = _CURVE_POINT_COUNT // 2 + (2 if curve.arrowhead else 0)
    nearest_first = sorted(range(_CURVE_POINT_COUNT), key=lambda index: abs(index - best))
    return [curve.points[index] for index in nearest_first]


def _build_loops(
    name: str, edges: Sequence[_Edge], positions: Mapping[str, Array], max_weight: float
) -> tuple[list[Loop], float]:
    """Return the loops of node type `name` (the task's, and all others') and its caption angle."""
    by_colour, neighbours = defaultdict(list), []
    for edge in edges:
        if edge.source == edge.target == name:
            by_colour[edge.colour].append(edge)
        elif name in (edge.source, edge.target):
            neighbours.append(positions[edge.target if edge.source == name else edge.source])
    caption_angle, *angles = _find_free_angles(positions[name], neighbours, 1 + len(by_colour))
    loops = []
    for (colour, loop_edges), angle in zip(by_colour.items(), angles, strict=True):
        weights = [weight for edge in loop_edges for weight in edge.weights.values()]
        width = _get_line_width(max(weights), max_weight) if weights else _UNWEIGHTED_WIDTH
        x, y = positions[name] + 1.3 * NODE_RADIUS * np.array([math.cos(angle), math.sin(angle)])
        label = "\n".join(map(_format_loop_label, loop_edges))
        loops.append(Loop((x, y), _LOOP_RADIUS, width, colour, label, angle))
    return loops, caption_angle


def _format_loop_label(edge: _Edge) -> str:
    if not edge.weights:
        return f"{edge.title}: {edge.links:,}"
    return f"{edge.name}: " + ", back ".join(f"{weight:.2f}" for weight in edge.weights.values())


def _find_free_angles(position: Array, neighbours: Sequence[Array], count: int) -> list[float]:
    """Return `count` angles, spread over the widest sector at `position` that has no edge."""
    directions = np.array(neighbours or [np.zeros(2)]) - position
    edge_angles = np.sort(np.arctan2(directions[:, 1], directions[:, 0]))
    gaps = np.diff(edge_angles, append=edge_angles[0] + 2 * np.pi)
    widest = gaps.round(6).argmax()
    return [edge_angles[widest] + gaps[widest] * step / (count + 1) for step in range(1, count + 1)]
