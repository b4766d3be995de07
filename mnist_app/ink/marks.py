"""Find the marks in a line of writing, `.` `,` `-` `:` and `/`, by their size and place.

Lengths are in heights of the digits nearby. A level is 0 at their top and 1 at their foot.
"""

from dataclasses import dataclass
from statistics import median

import numpy as np

from mnist_app.ink.layout import SPECK, box_gap
from mnist_app.ink.piece import Piece, merge

BODY = 0.6  # a piece this tall is no small mark
BLOB = 0.42  # nor is a round one this tall; a smaller ring may be a point
DOT = 0.3  # the largest dot, and the shortest dash at the foot of the line
COMMA = 0.27  # the shortest comma, and the tallest dash
CLEAR = 0.07  # the least gap between a mark and a digit ...
GRAZE = 0.02  # ... or between a thin dash and a digit
NEAR = 0.6  # how far before the first digit a point may stand, as in .5
# Levels. A hat is above HIGH, a point below LOW, a foot below FOOT, and a comma ends below BELOW.
HIGH, LOW, FOOT, BELOW = 0.25, 0.66, 0.85, 1.1

STRAIGHT = 0.05  # the most that a slash strays from a straight line
SLASH = 0.7  # what its extra height, its extra lean and the gaps beside it must add up to
LEAN_WEIGHT, GAP_WEIGHT = 0.8, 0.6
SLASH_DOUBT = 0.12  # this close to SLASH, it could be either a slash or a 1

CROSS = 0.14  # the most that the arms of + or × stray from their lines
UNREAD = ""


@dataclass(frozen=True)
class Mark:
    text: str  # UNREAD for a sign that we do not read, such as "="
    ink: Piece
    unsure: bool = False


@dataclass(frozen=True)
class Band:
    """Where the digits on either side of some ink begin and end."""

    top: float
    height: float

    @classmethod
    def around(cls, ink: Piece, bodies: list[Piece]) -> "Band":
        before = [body for body in bodies if body.x <= ink.x][::-1]
        after = [body for body in bodies if body.x > ink.x]
        sides = [
            merge(p for p in side[:3] if abs(p.x - side[0].x) <= side[0].height / 2)
            for side in (before, after)
            if side
        ]
        return cls(median(p.top for p in sides), max(median(p.height for p in sides), 1e-6))

    def level(self, y: float) -> float:
        return (y - self.top) / self.height


def find(line: list[Piece]) -> tuple[list[Mark], list[Piece]]:
    """Return the marks, and the pieces that digits are made of. Stray specks are in neither."""
    if len(line) == 1:
        return [], line
    tallest = max(piece.height for piece in line)
    usual = median(piece.height for piece in line if piece.height >= DOT * tallest)
    line = sorted(line, key=lambda piece: piece.x)
    bodies = [piece for piece in line if _is_body(piece, usual)]
    bodies = [piece for piece in bodies if not _is_long_comma(piece, bodies)]

    stacks: list[list[Piece]] = []  # the two dots of a colon, or a dot that was gone over again
    for piece in line:
        if piece not in bodies and _stands_apart(piece, bodies):
            if stacks and piece.x - stacks[-1][-1].x < DOT * usual:
                stacks[-1].append(piece)
            else:
                stacks.append([piece])
    marks, taken = [], set()
    for stack in stacks:
        if mark := _name(stack, bodies):
            marks.append(mark)
            taken.update(stack)

    rest = [piece for piece in line if piece not in taken]
    large = [piece for piece in rest if piece.size >= SPECK * usual]
    return marks, [p for p in rest if any(box_gap(p, q) <= CLEAR * usual for q in large)]


def slashness(ink: Piece, signs: list[Piece]) -> float:
    """Above 0 for a slash: straight, and taller, more slanted and more aloof than a 1 would be."""
    index = signs.index(ink)
    if not 0 < index < len(signs) - 1 or ink.bend > STRAIGHT * ink.height:
        return -SLASH
    others = signs[max(0, index - 3) : index] + signs[index + 1 : index + 4]
    height = max(median(other.height for other in others), 1e-6)
    gap = min(ink.distance(signs[index - 1]), ink.distance(signs[index + 1])) / height
    lean = ink.lean - median(other.lean for other in others)
    return ink.height / height - 1 + LEAN_WEIGHT * lean + GAP_WEIGHT * min(gap, NEAR) - SLASH


def _is_body(piece: Piece, usual: float) -> bool:
    is_round = min(piece.width, piece.height) > DOT * usual and piece.bend > CLEAR * usual
    return piece.height >= (BLOB if is_round else BODY) * usual


def _is_long_comma(piece: Piece, bodies: list[Piece]) -> bool:
    if piece in (bodies[0], bodies[-1]):
        return False
    band = Band.around(piece, [body for body in bodies if body is not piece])
    return band.level(piece.top) > LOW and piece.height < FOOT * band.height


def _stands_apart(piece: Piece, bodies: list[Piece]) -> bool:
    """False for a digit's own bar, hat or foot."""
    band = Band.around(piece, bodies)
    level = band.level(piece.y)
    if not -HIGH < level < 1 + NEAR:
        return False
    near = sorted(bodies, key=lambda body: box_gap(piece, body))[:3]
    gap = min(piece.distance(body) for body in near) / band.height
    reach_in = max(min(body.right - piece.left, piece.right - body.left) for body in near)
    if reach_in < piece.width / 4:
        is_dash = piece.is_flat and piece.height < SPECK * band.height and DOT < level < FOOT
        return gap > CLEAR or (is_dash and gap > GRAZE)
    if reach_in < piece.width / 2 and DOT < level < FOOT and gap > CLEAR:
        return True
    if not bodies[0].x < piece.x < bodies[-1].x:
        return False
    if piece.size < DOT * band.height:
        return gap > (CLEAR if level > LOW else 2 * CLEAR)
    is_foot = piece.is_flat and level > LOW and reach_in > piece.width / 2
    return gap > 2 * CLEAR and level > HIGH and not is_foot


def _name(stack: list[Piece], bodies: list[Piece]) -> Mark | None:
    ink = merge(stack)
    band = Band.around(ink, bodies)
    width, height, level = ink.width / band.height, ink.height / band.height, band.level(ink.y)
    is_between = bodies[0].x < ink.x < bodies[-1].x

    upper, lower = min(stack, key=lambda p: p.y), max(stack, key=lambda p: p.y)
    if lower.top - upper.bottom > CLEAR * band.height:
        if upper.is_flat and lower.is_flat and min(upper.width, lower.width) > DOT * band.height:
            return Mark(UNREAD, ink) if band.level(upper.y) > 0 else None
        are_dots = max(upper.size, lower.size) < BLOB * band.height
        return Mark(":", ink) if is_between and are_dots else None

    hangs = level > LOW and band.level(ink.bottom) > BELOW and height > max(COMMA, width / 2)
    if is_between and hangs and ink.lean > -DOT:
        return Mark(",", ink, unsure=height < BLOB)  # or a point that the pen dragged
    is_long = width > (DOT if is_between and level > LOW else SPECK)
    if ink.is_flat and is_long and height < max(COMMA, width / 4) and HIGH < level < BELOW + DOT:
        return Mark("-", ink)
    is_leading = 0 < bodies[0].left - ink.x < NEAR * band.height and level < BELOW
    if LOW < level < BELOW + DOT and max(width, height) < BLOB and (is_between or is_leading):
        return Mark(".", ink)
    if (
        is_between and HIGH < level < LOW and max(width, height) < DOT
    ):  # a raised point, or a short dash
        return Mark("-" if width > max(SPECK, height) else ".", ink, unsure=True)
    return None


def is_cross(ink: Piece) -> bool:
    """Whether it is + or ×, which a model would take for a 4 or an 8."""
    if min(ink.width, ink.height) <= ink.size / 2:
        return False
    x, y = ((ink.points - (ink.x, ink.y)) / (ink.width, ink.height)).T
    for a, b in ((x, y), ((x + y) / 2, (x - y) / 2)):  # as it is, and turned by 45 degrees
        has_four_arms = min(a.max(), b.max(), -a.min(), -b.min()) > DOT
        if has_four_arms and np.minimum(abs(a), abs(b)).max() < CROSS:
            return True
    return False
