"""Placing the labels of a diagram so that no two overlap. Lengths are in points, y downwards."""

import math
from collections.abc import Iterable, Sequence
from itertools import count
from typing import NamedTuple

from hinexp.report.figures.text import LINE_SPACING, get_font, measure_width

Point = tuple[float, float]

_CLEARANCE = 1.5
_STEPS_TO_AVOID_LINES = 4
_ANGLE_OFFSETS = [0, *(sign * step * math.pi / 8 for step in range(1, 9) for sign in (1, -1))]
"""From the preferred angle, nearest first."""


class Box(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    @classmethod
    def from_points(cls, points: Iterable[Point]) -> "Box":
        """Return the bounding box of `points`."""
        xs, ys = zip(*points, strict=True)
        return cls(min(xs), min(ys), max(xs), max(ys))

    @classmethod
    def from_centre(cls, centre: Point, size: Point) -> "Box":
        """Return the box of `size` (width, height) around `centre`."""
        (x, y), (width, height) = centre, size
        return cls(x - width / 2, y - height / 2, x + width / 2, y + height / 2)

    @property
    def centre(self) -> Point:
        return (self.left + self.right) / 2, (self.top + self.bottom) / 2

    @property
    def size(self) -> Point:
        return self.right - self.left, self.bottom - self.top

    def pad(self, margin: float) -> "Box":
        """Return this box, extended by `margin` on each side."""
        return Box(self.left - margin, self.top - margin, self.right + margin, self.bottom + margin)

    def overlaps(self, other: "Box") -> bool:
        """Return whether this box and `other` intersect."""
        overlaps_in_x = self.left < other.right and other.left < self.right
        return overlaps_in_x and self.top < other.bottom and other.top < self.bottom


class Label(NamedTuple):
    text: str
    font_size: float
    colour: str

    def measure_size(self) -> Point:
        """Return the width and the height of the text."""
        height = LINE_SPACING * self.font_size * (self.text.count("\n") + 1)
        return measure_width(self.text, get_font(self.font_size)), height


class LabelPlacer:
    """Gives each label the best position that the earlier ones have left free."""

    def __init__(self, obstacles: Iterable[Box], lines: Iterable[Sequence[Point]]) -> None:
        """Store the `obstacles` that no label covers, and the `lines` that labels avoid."""
        self.placed: list[tuple[Label, Box]] = []
        self._occupied = list(obstacles)
        self._line_points = {point for line in lines for point in line}

    def position_on_line(self, label: Label, points: Sequence[Point]) -> None:
        """Centre `label` on the first free one of `points`, or else put it near the first."""
        size = label.measure_size()
        free = list(filter(self._is_free, (Box.from_centre(point, size) for point in points)))
        if not free:
            self.position_beside(label, points[0], 0, -math.pi / 2)
            return
        other_points = self._line_points - set(points)
        self._add_label(
            label, next((box for box in free if _is_clear_of(box, other_points)), free[0])
        )

    def position_beside(self, label: Label, centre: Point, radius: float, angle: float) -> None:
        """Put `label` outside the circle of `centre` and `radius`, as near `angle` as is free."""
        size = label.measure_size()
        for step in count():
            for offset in _ANGLE_OFFSETS:
                box = _get_tangent_box(size, centre, radius + 3 + 6 * step, angle + offset)
                may_cross = step >= _STEPS_TO_AVOID_LINES
                if self._is_free(box) and (may_cross or _is_clear_of(box, self._line_points)):
                    self._add_label(label, box)
                    return

    def _is_free(self, box: Box) -> bool:
        return not any(map(box.pad(_CLEARANCE).overlaps, self._occupied))

    def _add_label(self, label: Label, box: Box) -> None:
        self._occupied.append(box)
        self.placed.append((label, box))


def _is_clear_of(box: Box, points: Iterable[Point]) -> bool:
    left, top, right, bottom = box.pad(_CLEARANCE)
    return not any(left < x < right and top < y < bottom for x, y in points)


def _get_tangent_box(size: Point, centre: Point, radius: float, angle: float) -> Box:
    """Return a box of `size` that touches a circle from outside with a side or a corner."""
    cosine, sine = math.cos(angle), math.sin(angle)
    x = centre[0] + radius * cosine + size[0] / 2 * max(-1, min(1, 2 * cosine))
    y = centre[1] + radius * sine + size[1] / 2 * max(-1, min(1, 2 * sine))
    return Box.from_centre((x, y), size)
