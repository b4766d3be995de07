"""Strokes as the pad sends them: lists of [x, y] points in pad pixels, y pointing down."""

from itertools import chain

import numpy as np

from mnist_app.errors import UserError

Strokes = list[list[list[float]]]

MAX_STROKES = 200
MAX_POINTS = 20_000
ENOUGH_POINTS = 3_000  # a longer drawing is thinned to this, which bounds the work
FARTHEST = 100_000


def to_pieces(strokes: object) -> list[np.ndarray]:
    """Check strokes from outside, and return each as (S, 2, 2) segments."""
    if not isinstance(strokes, list) or not all(isinstance(s, list) for s in strokes):
        raise UserError("Strokes must be a list of strokes, each a list of [x, y] points.")
    if len(strokes) > MAX_STROKES:
        raise UserError(f"The drawing has more than {MAX_STROKES} strokes.")
    if sum(map(len, strokes)) > MAX_POINTS:
        raise UserError(f"The drawing has more than {MAX_POINTS:,} points.")
    paths = [_points(stroke, number) for number, stroke in enumerate(strokes, 1) if stroke]
    every = -(-sum(map(len, paths)) // ENOUGH_POINTS)
    return [join(np.concatenate([path[:-1:every], path[-1:]])) for path in paths]


def join(points: np.ndarray) -> np.ndarray:
    """Segments from each of (N, 2) points to the next. One point makes a dot."""
    if len(points) == 1:
        return points[None, [0, 0]]
    return np.stack([points[:-1], points[1:]], axis=1)


def from_segments(segments: np.ndarray) -> Strokes:
    """The reverse of `to_pieces`: the pen lifts wherever a segment starts somewhere new."""
    runs = np.split(segments.astype(float).round(2), _lifts(segments))
    return [[run[0, 0].tolist(), *run[:, 1].tolist()] for run in runs]


def count_strokes(segments: np.ndarray) -> int:
    return len(_lifts(segments)) + 1


def _lifts(segments: np.ndarray) -> np.ndarray:
    return (segments[1:, 0] != segments[:-1, 1]).any(axis=1).nonzero()[0] + 1


def _points(stroke: list, number: int) -> np.ndarray:
    """A third value, such as a time or a pressure, is left out."""
    if set(map(type, stroke)) <= {list, tuple} and set(map(len, stroke)) <= {2, 3}:
        values = list(chain.from_iterable(point[:2] for point in stroke))
        if set(map(type, values)) <= {int, float} and max(map(abs, values)) <= FARTHEST:
            points = np.array(values, dtype=np.float32).reshape(-1, 2)
            if np.isfinite(points).all():  # NaN slips past `max`
                return points
    raise UserError(
        f"Stroke {number} has a point that is not [x, y] "
        f"with two finite numbers within ±{FARTHEST:,}."
    )
