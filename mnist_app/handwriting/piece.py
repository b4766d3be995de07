"""A piece of ink: a stroke from the pad, a blot from a picture, or several of them together."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

SAMPLES = 48  # points that stand for a piece when its shape is measured

Box = tuple[float, float, float, float]  # left, top, right, bottom


@dataclass(frozen=True, eq=False)
class Piece:
    segments: np.ndarray  # (S, 2, 2): each a start and an end point
    left: float
    top: float
    right: float
    bottom: float

    @classmethod
    def of(cls, segments: np.ndarray) -> "Piece":
        x, y = segments[..., 0], segments[..., 1]
        return cls(segments, float(x.min()), float(y.min()), float(x.max()), float(y.max()))

    @property
    def box(self) -> Box:
        return self.left, self.top, self.right, self.bottom

    @property
    def x(self) -> float:
        return (self.left + self.right) / 2

    @property
    def y(self) -> float:
        return (self.top + self.bottom) / 2

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.bottom - self.top

    @property
    def size(self) -> float:
        return max(self.width, self.height)

    @property
    def is_flat(self) -> bool:
        return self.width > 1.5 * self.height

    @cached_property
    def points(self) -> np.ndarray:
        """Evenly spaced points on the ink, however fast or slowly it was drawn."""
        start, step = self.segments[:, 0], self.segments[:, 1] - self.segments[:, 0]
        lengths = np.hypot(step[:, 0], step[:, 1], dtype=float) + 1e-6
        ends = lengths.cumsum()
        wanted = np.arange(SAMPLES) / (SAMPLES - 1) * ends[-1]
        index = np.searchsorted(ends, wanted)
        return start[index] + step[index] * (1 - (ends[index] - wanted) / lengths[index])[:, None]

    @cached_property
    def _spread(self) -> tuple[float, float, float]:
        x, y = (self.points - self.points.sum(axis=0) / SAMPLES).T
        return float(x @ x) / SAMPLES, float(x @ y) / SAMPLES, float(y @ y) / SAMPLES

    @property
    def lean(self) -> float:
        """How far the ink goes to the right for each step up."""
        _, xy, yy = self._spread
        return -xy / (yy + 1e-6)

    @property
    def bend(self) -> float:
        """How far the ink strays from the straight line that fits it best, for its size."""
        xx, xy, yy = self._spread
        across = (xx + yy) / 2 - math.hypot((xx - yy) / 2, xy)
        return math.sqrt(max(across, 0)) / (self.size + 1e-6)

    def distance(self, other: "Piece") -> float:
        x, y = (self.points[:, None, axis] - other.points[:, axis] for axis in (0, 1))
        return float(np.sqrt((x * x + y * y).min()))


def merge(pieces: Iterable[Piece]) -> Piece:
    parts = list(pieces)
    if len(parts) == 1:
        return parts[0]
    lefts, tops, rights, bottoms = zip(*(part.box for part in parts), strict=True)
    segments = np.concatenate([part.segments for part in parts])
    return Piece(segments, min(lefts), min(tops), max(rights), max(bottoms))
