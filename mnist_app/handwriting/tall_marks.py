"""Signs as tall as a digit, which a model would take for one: `/` for 1, `+` for 4, `%` for 2."""

from statistics import median

import numpy as np

from mnist_app.handwriting.layout import STRAIGHT
from mnist_app.handwriting.marks import Band
from mnist_app.handwriting.piece import Piece

SLASH = 0.75  # what a slash's extra height, its extra lean and the gap beside it must add up to
LEAN_WEIGHT, GAP_WEIGHT = 1.0, 0.6
WIDEST_GAP = 0.6  # a wider one says no more
SLASH_DOUBT = 0.12  # this close to SLASH, it could be either a slash or a 1

BRACKET = 1.1  # a bracket is this much taller than the digits beside it ...
BOW = 0.05  # ... and its middle third bows away from them by this share of its height
IN_LINE = 0.4  # a digit is level with at least this share of the digits beside it

ARM = 0.3  # the shortest arm of a cross, for the cross's size
CROSS = 0.14  # the most that the arms stray from their lines

# The lower ring of a per cent sign, in heights of its slash: how large it is, how far it stands
# from the slash, and how much it bends.
SMALLEST_RING, MAX_RING, RING_GAP, RING_BEND = 0.15, 0.5, 0.05, 0.12
PERCENT_LEAN = 0.25


def slashness(ink: Piece, line: list[Piece]) -> float:
    """Above 0 for a slash: straight, and taller, more slanted and more aloof than a 1 would be."""
    index = line.index(ink)
    if not 0 < index < len(line) - 1 or ink.bend > STRAIGHT:
        return -SLASH
    others = line[max(0, index - 3) : index] + line[index + 1 : index + 4]
    height = max(median(other.height for other in others), 1e-6)
    gap = min(ink.distance(line[index - 1]), ink.distance(line[index + 1])) / height
    lean = ink.lean - median(other.lean for other in others)
    return ink.height / height - 1 + LEAN_WEIGHT * lean + GAP_WEIGHT * min(gap, WIDEST_GAP) - SLASH


def is_out_of_line(ink: Piece, line: list[Piece], is_one: bool) -> bool:
    """True for a digit that may be a power or a stray tick, and for a 1 that may be a bracket."""
    if len(line) == 1:
        return False
    band = Band.around(ink, [other for other in line if other is not ink])
    if not (is_one and ink.height > BRACKET * band.height and ink.bend < 2 * STRAIGHT):
        return min(band.level(ink.bottom), 1) - max(band.level(ink.top), 0) < IN_LINE
    x, y = ink.points.T
    ends = [y.argmin(), y.argmax()]
    bow = (x - np.interp(y, y[ends], x[ends]))[abs(y - ink.y) < ink.height / 6] / ink.height
    opens, closes = all(bow < -BOW), all(bow > BOW)
    return (opens and ink is not line[-1]) or (closes and ink is not line[0])


def is_cross(ink: Piece) -> bool:
    if min(ink.width, ink.height) <= ink.size / 2:
        return False
    x, y = ((ink.points - (ink.x, ink.y)) / (ink.width, ink.height)).T
    for a, b in ((x, y), ((x + y) / 2, (x - y) / 2)):  # as it is, and turned by 45 degrees
        keeps_to_axes = np.minimum(abs(a), abs(b)).max() < CROSS
        if keeps_to_axes and min(a.max(), b.max(), -a.min(), -b.min()) > ARM:
            return True
    return False


def percent_sign(line: list[Piece]) -> list[Piece]:
    """The pieces of a `%` that ends the line: a slash with a loose ring under its upper end."""
    last = sorted(line, key=lambda piece: piece.x)[-3:]
    slash = max(last[-2:], key=lambda piece: piece.height)
    sign = [p for p in last if p.x > slash.left]
    has_ring = any(
        SMALLEST_RING * slash.height < ring.size < MAX_RING * slash.height
        and ring.top > slash.y - SMALLEST_RING * slash.height
        and slash.x < ring.x
        and ring.left < slash.right
        and ring.bend > RING_BEND
        and ring.distance(slash) > RING_GAP * slash.height
        for ring in sign
    )
    return sign if has_ring and slash.lean > PERCENT_LEAN and len(sign) < len(line) else []
