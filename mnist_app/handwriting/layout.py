"""Sort pieces of ink into lines of writing."""

from collections.abc import Iterable

import numpy as np

from mnist_app.handwriting.piece import Piece, merge

TALL, TALL_IF_FLAT = 0.45, 0.8  # of the usual height: a piece that is most of a digit
SPECK = 0.12  # of a larger piece's size
LEVEL = 0.15  # of a piece's height: it must overlap a line by more than this to continue it
LETTERS = 3  # this many small pieces above or below a line are a smaller line
STRAIGHT = 0.045  # the most that a straight stroke bends
UNDERLINE = 4  # times as wide as high, at least
TOO_LONG = 2.5  # times the size of the writing
SLANT = 0.15  # the least that a long slash leans


def rules(pieces: list[Piece]) -> list[Piece]:
    """Straight strokes that are no part of the writing: an underline, or a pen on the page."""
    tall = _tall(pieces)
    return [p for p in pieces if _is_underline(p, tall) or _is_too_long(p, pieces)]


def lines(pieces: list[Piece], reach: float) -> list[list[Piece]]:
    """The pieces line by line from the top.

    A lone piece joins a line that is within `reach` times its size.
    """
    # Going from left to right, each tall piece continues the line whose last piece is level
    # with it. Comparing neighbours lets a line slope.
    tall = sorted(_tall(pieces), key=lambda piece: piece.left)
    found: list[list[Piece]] = []
    for piece in tall:
        line = max(found, key=lambda line: _level(line, piece), default=None)
        if line is not None and _level(line, piece) > 0:
            line.append(piece)
        else:
            found.append([piece])

    # One shape that nearly touches another line is part of a digit there: half an 8, say.
    for line in list(found):
        if len(found) > 1 and _is_one_shape(line):
            shape, near = merge(line), reach / len(line) ** 2
            others = (other for other in found if other is not line and _beside(shape, other, near))
            if other := next(others, None):
                other.extend(line)
                found.remove(line)

    letters = [p for p in pieces if p not in tall and _is_letter(p, _nearest(p, tall))]
    if len(letters) >= LETTERS:
        found += lines(letters, reach)
    line_of = {piece: line for line in found for piece in line}
    for piece in (p for p in pieces if p not in line_of):  # marks, bars, hats and feet
        line_of[_nearest(piece, line_of)].append(piece)
    return sorted(found, key=lambda line: sum(piece.y for piece in line) / len(line))


def is_dash(piece: Piece) -> bool:
    """A long row of joined digits is as flat and straight, but it takes far more ink."""
    length = float(np.linalg.norm(np.diff(piece.segments, axis=1), axis=2).sum())
    return piece.width > 2 * piece.height and piece.bend < 2 * STRAIGHT and length < 2 * piece.width


def box_gap(a: Piece, b: Piece) -> float:
    """The distance between two boxes. It counts double across lines of writing."""
    across = max(a.left - b.right, b.left - a.right, 0)
    down = max(a.top - b.bottom, b.top - a.bottom, 0)
    return across + 2 * down


def _tall(pieces: list[Piece]) -> list[Piece]:
    largest = max(piece.size for piece in pieces)
    heights = sorted(piece.height for piece in pieces if piece.size >= SPECK * largest)
    usual = heights[int(0.8 * len(heights))]
    return [p for p in pieces if p.height >= (TALL_IF_FLAT if p.is_flat else TALL) * usual]


def _level(line: list[Piece], piece: Piece) -> float:
    """How far the piece's height overlaps that of the line's end, beyond a slight touch."""
    top, bottom = min(p.top for p in line[-2:]), max(p.bottom for p in line[-2:])
    return min(bottom, piece.bottom) - max(top, piece.top) - LEVEL * piece.height


def _nearest(piece: Piece, others: Iterable[Piece]) -> Piece:
    return min(others, key=lambda other: box_gap(piece, other))


def _is_underline(stroke: Piece, tall: list[Piece]) -> bool:
    """It must run under two digits: under one, it may be the foot of a 1."""
    if stroke.width <= UNDERLINE * stroke.height:
        return False
    above = [p for p in tall if stroke.left < p.x < stroke.right]
    above = [p for p in above if abs(stroke.y - p.bottom - p.height / 4) < p.height / 2]
    places = [p.x for p in above]
    return bool(above) and max(places) - min(places) > max(p.height for p in above) / 2


def _is_too_long(stroke: Piece, pieces: list[Piece]) -> bool:
    small = [p for p in pieces if SPECK * stroke.size < TOO_LONG * p.size < stroke.size]
    if not small or stroke.bend > STRAIGHT:
        return False
    curved = [piece for piece in pieces if piece.bend > 2 * STRAIGHT]
    could_be_one = stroke.height > stroke.width
    places = [piece.x for piece in small if stroke.top < piece.y < stroke.bottom]
    if could_be_one and stroke.lean > SLANT and places and min(places) < stroke.x < max(places):
        return False  # a long slash
    is_largest = all(TOO_LONG * piece.size < stroke.size for piece in curved)
    return is_largest and sum(piece in small for piece in curved) > could_be_one


def _is_letter(piece: Piece, digit: Piece) -> bool:
    is_apart = piece.bottom < digit.top or piece.top > digit.bottom
    return is_apart and not piece.is_flat and piece.size > SPECK * digit.height


def _is_one_shape(line: list[Piece]) -> bool:
    touching = all(line[0].distance(piece) < SPECK * piece.size for piece in line[1:])
    return len(line) == 1 or (touching and not merge(line).is_flat)


def _beside(shape: Piece, line: list[Piece], reach: float) -> bool:
    return any(box_gap(shape, piece) < reach * max(shape.size, piece.size) for piece in line)
