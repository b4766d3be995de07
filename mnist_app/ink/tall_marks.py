"""Signs as tall as a digit, which a model would take for one: `/` for 1, and `+` or `×` for 4."""

from statistics import median

import numpy as np

from mnist_app.ink.layout import STRAIGHT
from mnist_app.ink.piece import Piece

SLASH = 0.7  # what a slash's extra height, its extra lean and the gap beside it must add up to
LEAN_WEIGHT, GAP_WEIGHT = 0.8, 0.6
WIDEST_GAP = 0.6  # a wider one says no more
SLASH_DOUBT = 0.12  # this close to SLASH, it could be either a slash or a 1

ARM = 0.3  # the shortest arm of a cross, for the cross's size
CROSS = 0.14  # the most that the arms stray from their lines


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


def is_cross(ink: Piece) -> bool:
    if min(ink.width, ink.height) <= ink.size / 2:
        return False
    x, y = ((ink.points - (ink.x, ink.y)) / (ink.width, ink.height)).T
    for a, b in ((x, y), ((x + y) / 2, (x - y) / 2)):  # as it is, and turned by 45 degrees
        keeps_to_axes = np.minimum(abs(a), abs(b)).max() < CROSS
        if keeps_to_axes and min(a.max(), b.max(), -a.min(), -b.min()) > ARM:
            return True
    return False
