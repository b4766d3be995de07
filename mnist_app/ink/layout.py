"""Sort pieces of ink into lines of writing.

A piece is a stroke from the pad or a connected blot from a picture, as (S, 2, 2) segments.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

SPECK = 0.12  # of the largest piece's size


@dataclass(frozen=True, eq=False)
class Piece:
    segments: np.ndarray
    left: float
    top: float
    right: float
    bottom: float

    @classmethod
    def of(cls, *parts: np.ndarray) -> "Piece":
        segments = np.concatenate(parts)
        x, y = segments[..., 0], segments[..., 1]
        return cls(segments, float(x.min()), float(y.min()), float(x.max()), float(y.max()))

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
        ends = lengths.cumsum(dtype=float)
        wanted = np.linspace(0, ends[-1], 48)
        index = np.searchsorted(ends, wanted)
        return start[index] + step[index] * (1 - (ends[index] - wanted) / lengths[index])[:, None]

    def distance(self, other: "Piece") -> float:
        x, y = (self.points[:, None, axis] - other.points[:, axis] for axis in (0, 1))
        return float(np.sqrt((x * x + y * y).min()))


def merge(pieces: list[Piece]) -> Piece:
    return pieces[0] if len(pieces) == 1 else Piece.of(*(piece.segments for piece in pieces))


def lines(pieces: list[Piece], reach: float) -> list[list[Piece]]:
    """Drop stray specks, and return the rest line by line from the top.

    A lone piece joins a line that is within `reach` times its size.
    """
    largest = max(piece.size for piece in pieces)
    large = [piece for piece in pieces if piece.size >= SPECK * largest]
    pieces = [p for p in pieces if any(_box_gap(p, other) <= 0.05 * largest for other in large)]

    # Going from left to right, each tall piece continues the line whose last piece is level
    # with it. Comparing neighbours lets a line slope.
    usual = np.quantile([piece.height for piece in large], 0.9)
    tall = [p for p in pieces if p.height >= (0.8 if p.is_flat else 0.45) * usual]
    tall.sort(key=lambda piece: piece.left)
    found: list[list[Piece]] = []
    for piece in tall:
        line = max(found, key=lambda line: _level(line, piece), default=None)
        if line is not None and _level(line, piece) > 0:
            line.append(piece)
        else:
            found.append([piece])

    # A lone piece that nearly touches another line is part of a digit there: half an 8, say.
    for line in [line for line in found if len(line) == 1]:
        others = [other for other in found if other is not line and _beside(line, other, reach)]
        if others and len(line) == 1:
            others[0].extend(line)
            found.remove(line)

    line_of = {piece: line for line in found for piece in line}
    for piece in (p for p in pieces if p not in line_of):  # bars, hats and feet
        line_of[min(tall, key=lambda other: _box_gap(piece, other))].append(piece)
    return sorted(found, key=lambda line: np.mean([p.top + p.bottom for p in line]))


def _level(line: list[Piece], piece: Piece) -> float:
    """How far the piece's height overlaps that of the line's end, beyond a slight touch."""
    top, bottom = min(p.top for p in line[-2:]), max(p.bottom for p in line[-2:])
    return min(bottom, piece.bottom) - max(top, piece.top) - 0.15 * piece.height


def _beside(line: list[Piece], other: list[Piece], reach: float) -> bool:
    return any(_box_gap(a, b) < reach * max(a.size, b.size) for a in line for b in other)


def _box_gap(a: Piece, b: Piece) -> float:
    across = max(a.left - b.right, b.left - a.right, 0)
    down = max(a.top - b.bottom, b.top - a.bottom, 0)
    return across + 2 * down
