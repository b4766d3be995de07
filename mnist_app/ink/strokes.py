"""Strokes as the pad sends them: lists of [x, y] points in pad pixels, y pointing down."""

import numpy as np

from mnist_app.errors import UserError

MOST_STROKES = 200
MOST_POINTS = 20_000
FARTHEST = 100_000
TAP_SIZE = 4  # pad pixels; ink that fits in this is a tap, whatever it looks like enlarged


def to_pieces(strokes: object) -> list[np.ndarray]:
    """Check strokes from outside, and return each as (S, 2, 2) segments."""
    if not isinstance(strokes, list) or not all(isinstance(s, list) for s in strokes):
        raise UserError("Strokes must be a list of strokes, each a list of [x, y] points.")
    if len(strokes) > MOST_STROKES:
        raise UserError(f"The drawing has more than {MOST_STROKES} strokes.")
    if sum(map(len, strokes)) > MOST_POINTS:
        raise UserError(f"The drawing has more than {MOST_POINTS:,} points.")

    pieces = []
    for number, stroke in enumerate(strokes, 1):
        if not all(map(_is_point, stroke)):
            raise UserError(
                f"Stroke {number} has a point that is not [x, y] "
                f"with two finite numbers within ±{FARTHEST:,}."
            )
        if stroke:
            points = np.array(stroke if len(stroke) > 1 else stroke * 2, dtype=np.float32)
            pieces.append(np.stack([points[:-1], points[1:]], axis=1))
    return pieces


def _is_point(point: object) -> bool:
    return (
        isinstance(point, list | tuple)
        and len(point) == 2
        and all(type(value) in (int, float) and abs(value) <= FARTHEST for value in point)
    )
