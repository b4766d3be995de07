"""Find the small marks in a line of writing, `.` `,` `-` and `:`, by their size and place.

Lengths are in heights of the digits nearby. A level is 0 at their top and 1 at their foot.
"""

from dataclasses import dataclass
from statistics import median

from mnist_app.handwriting.layout import SPECK, box_gap
from mnist_app.handwriting.piece import Piece, merge

BODY = 0.6  # a piece this tall is no small mark
BLOB = 0.42  # nor is a round one this tall; a smaller ring may be a point
DOT = 0.3  # the largest dot, and the shortest dash at the foot of the line
ROUND = 0.14  # the least that a round piece bends
COMMA = 0.27  # the shortest comma, and the tallest dash
CLEAR = 0.07  # the least gap between a mark and a digit ...
GRAZE = 0.02  # ... or between a thin dash and a digit
HAT = 0.2  # the usual gap between a loose hat and its digit, at most
NEAR = 0.6  # how far before the first digit a point may stand, as in .5
# Levels. A hat is above HIGH, a point below LOW, a foot below FOOT, and a comma ends below BELOW.
HIGH, LOW, FOOT, BELOW = 0.25, 0.66, 0.85, 1.1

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
    """Return the small marks, and the pieces that digits are made of. Specks are in neither."""
    tallest = max(piece.height for piece in line)
    usual = median(piece.height for piece in line if piece.height >= DOT * tallest)
    line = sorted(line, key=lambda piece: piece.x)
    bodies = [piece for piece in line if _is_body(piece, usual)]
    bodies = [piece for piece in bodies if not _is_long_comma(piece, bodies)]
    # Unless it is named as a mark, a short piece is a small digit or a part of one.
    short = [p for p in line if p not in bodies and p.height > DOT * usual and not p.is_flat]

    stacks: list[list[Piece]] = []  # the two dots of a colon, or a dot that was gone over again
    for piece in line:
        if piece not in bodies and _stands_apart(piece, bodies, short):
            if stacks and piece.x - stacks[-1][-1].x < DOT * usual:
                stacks[-1].append(piece)
            else:
                stacks.append([piece])
    named = [(stack, mark) for stack in stacks if (mark := _name(stack, bodies))]
    taken = {piece for stack, _ in named for piece in stack}

    marks, rest = [mark for _, mark in named], []
    for piece in (p for p in line if p not in taken):
        gaps = (min(box_gap(piece, body), piece.distance(body)) for body in bodies)
        gap = 0 if piece in bodies or piece in short else min(gaps)
        if gap <= (NEAR if piece.size >= SPECK * usual else CLEAR) * usual:
            rest.append(piece)
        elif piece.size > DOT * usual:
            marks.append(Mark(UNREAD, piece, unsure=True))
    return marks, rest


def _is_body(piece: Piece, usual: float) -> bool:
    if piece.height >= BODY * usual:
        return True
    return piece.height >= BLOB * usual and piece.width > DOT * usual and piece.bend > ROUND


def _is_long_comma(piece: Piece, bodies: list[Piece]) -> bool:
    if piece in (bodies[0], bodies[-1]):
        return False
    others = [body for body in bodies if body is not piece]
    if piece.bend > ROUND and any(body.left < piece.x < body.right for body in others):
        return False  # the lower ring of an 8
    band = Band.around(piece, others)
    return band.level(piece.top) > LOW and piece.height < FOOT * band.height


def _stands_apart(piece: Piece, bodies: list[Piece], short: list[Piece]) -> bool:
    """False for a digit's own bar, hat or foot."""
    band = Band.around(piece, bodies)
    level = band.level(piece.y)
    if not -HIGH < level < 1 + NEAR:
        return False
    others = bodies + [other for other in short if other.height > piece.height]
    near = sorted(others, key=lambda body: box_gap(piece, body))[:3]
    if piece.is_flat and any(piece.left < body.x < piece.right for body in near):
        return False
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
    size = max(width, height)
    is_between = bodies[0].x < ink.x < bodies[-1].x
    is_leading = 0 < bodies[0].left - ink.x < NEAR * band.height and level < BELOW
    is_trailing = ink.left > bodies[-1].right and size > SPECK  # smaller is a stray tap

    upper, lower = min(stack, key=lambda p: p.y), max(stack, key=lambda p: p.y)
    # A hat keeps close to its digit, so the further off a bar is, the higher it may be as a dash.
    gap = min(ink.distance(body) for body in bodies) / band.height
    is_bar = len(stack) == 1 and ink.is_flat and width > DOT and not is_trailing
    if level <= HIGH - (max(0, gap - HAT) if is_bar else 0):
        return None
    if lower.top - upper.bottom > CLEAR * band.height:
        are_bars = all(p.is_flat and p.width > DOT * band.height for p in (upper, lower))
        are_dots = max(upper.size, lower.size) < BLOB * band.height
        if is_between and are_dots and not are_bars:
            return Mark(":", ink, unsure=ink.is_flat)
        return Mark(UNREAD, ink, unsure=True) if are_bars or are_dots else None

    hangs = level > LOW and band.level(ink.bottom) > BELOW and height > max(COMMA, width / 2)
    if hangs and ink.lean > -DOT and (is_between or is_trailing):
        return Mark(",", ink, unsure=height < BLOB)  # or a point that the pen dragged
    if level >= BELOW + DOT:
        return None
    is_long = width > (DOT if is_between and level > LOW else SPECK)
    if ink.is_flat and is_long and height < max(COMMA, width / 4):
        may_be_hat = level <= HIGH or (level < 1 - LOW and gap < HAT)
        return Mark("-", ink, unsure=may_be_hat or (is_between and level > FOOT))
    if level > LOW and (size < BLOB if is_between else size < DOT and (is_leading or is_trailing)):
        is_wide = width > (SPECK if ink.is_flat and level < FOOT else COMMA)  # or a low dash
        return Mark(".", ink, unsure=is_trailing or is_wide)
    if is_trailing and band.level(ink.top) > BODY and ink.bend < ROUND:
        return Mark(",", ink, unsure=True)
    if is_between and size < DOT:  # a raised point, or a short dash
        is_dash = width > max(SPECK, height)
        return Mark("-" if is_dash else ".", ink, unsure=not is_dash or gap < HAT)
    return None
