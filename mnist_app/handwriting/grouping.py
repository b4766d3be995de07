"""Decide which pieces of a line make up each digit.

Geometry proposes groups of neighbouring pieces, each with a cost that says how unlike one digit
it is laid out. Whoever has a model adds a cost for how unlike a digit each group looks, and
`cheapest` picks the groups that cover the line at the lowest total. Lengths are in heights.
"""

import functools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from mnist_app.handwriting.piece import Piece, merge

MAX_PIECES = 5  # in one digit, after the certain merges
CRUMB, FLAT_CRUMB = 0.2, 0.28  # a piece lower than this is certainly part of a taller one
HOPELESS = 8  # a cost that no model's confidence can make up for

# Where each cost begins, and how fast it grows. A digit ...
SHORT, SHORT_COST = 0.5, 10  # is about as tall as its neighbours,
WIDE, WIDE_COST = 1.2, 2  # is not much wider than tall,
GAP, GAP_COST = 0.03, 11  # has no wide gap inside,
HALF, HALVES_COST = 0.4, 2  # is seldom two tall parts side by side,
TOUCH, TOUCH_COST = 0.08, 12  # and seldom touches the next one,
SLACK, OVERLAP_COST = 0.05, 3  # overlaps it
DROP, DROP_COST = 0.1, 6  # or stands above it.

CUT_OVERLAP = 0.3  # how far two digits in one stroke may overlap
CUT_WIDTH = 0.25  # and how narrow either may be


@dataclass(frozen=True, eq=False)
class Group:
    start: int
    end: int  # it holds the line's pieces[start:end]
    ink: Piece
    cost: float


def propose(line: list[Piece]) -> list[Group]:
    """Possible digits, ordered by where they end. Each piece on its own is always among them."""
    pieces = [part for piece in merge_certain(line) for part in _cut_if_wide(piece)]

    @functools.cache
    def distance(first: int, second: int) -> float:
        return pieces[first].distance(pieces[second])

    groups = []
    for end in range(1, len(pieces) + 1):
        for start in range(max(0, end - MAX_PIECES), end):
            ink = merge(pieces[start:end])
            nearby = sorted(piece.height for piece in pieces[max(0, start - 2) : end + 2])
            # The tallest of three or more may be a slash.
            height = max(ink.height, nearby[-2 if len(nearby) > 2 else -1], 1e-6)

            cost = SHORT_COST * max(0, SHORT - ink.height / height)
            if end - start > 1:
                cost += WIDE_COST * max(0, ink.width / height - WIDE)
            for cut in range(start + 1, end):
                gap = min(distance(a, b) for a in range(start, cut) for b in range(cut, end))
                cost += GAP_COST * max(0, gap / height - GAP)
                left, right = merge(pieces[start:cut]), merge(pieces[cut:end])
                tallness = max(0, min(left.height, right.height) / height - HALF)
                cost += HALVES_COST * tallness * max(0, 1 - _overlap(left, right))
            if end < len(pieces):
                gap = min(distance(a, end) for a in range(start, end))
                cost += TOUCH_COST * max(0, TOUCH - gap / height)
                cost += OVERLAP_COST * _overlap(ink, pieces[end]) ** 2
                cost += DROP_COST * max(0, _drop(ink, pieces[end]) - DROP)

            if cost < HOPELESS or end - start == 1:
                groups.append(Group(start, end, ink, cost))
    return groups


def cheapest(groups: Sequence[Group], extra_costs: Mapping[Group, float]) -> list[Group]:
    """The groups, from left to right, that cover the line at the lowest cost."""
    best: dict[int, tuple[float, list[Group]]] = {0: (0, [])}  # by the number of pieces covered
    for group in groups:
        before, chosen = best.get(group.start, (math.inf, []))
        cost = before + group.cost + extra_costs.get(group, 0)
        if group.end not in best or cost < best[group.end][0]:
            best[group.end] = (cost, [*chosen, group])
    return best[groups[-1].end][1]


def merge_certain(line: list[Piece]) -> list[Piece]:
    """Attach bars, hats, feet and crumbs to their digit, then order from left to right."""
    tallest = max(piece.height for piece in line)
    bodies = {p: [p] for p in line if p.height >= (FLAT_CRUMB if p.is_flat else CRUMB) * tallest}
    for piece in (p for p in line if p not in bodies):
        # A 5's hat may reach over the next digit, so its left half decides.
        points = piece.points[piece.points[:, 0] <= piece.x + 1e-3]
        start = Piece.of(np.stack([points, points], axis=1))
        nearest = sorted(bodies, key=lambda body: abs(body.x - start.x))[:MAX_PIECES]
        bodies[min(nearest, key=start.distance)].append(piece)
    return [merge(bodies[body]) for body in sorted(bodies, key=lambda body: body.x)]


def _cut_if_wide(piece: Piece) -> list[Piece]:
    """Two digits may share a stroke. Cut it where the pen moves on from one to the next."""
    if piece.width <= WIDE * piece.height or piece.height == 0:
        return [piece]
    # The boxes of the ink before and after each joint between segments, in heights.
    low, high = (edge(piece.segments, axis=1) / piece.height for edge in (np.min, np.max))
    low_before, high_before = np.minimum.accumulate(low[:-1]), np.maximum.accumulate(high[:-1])
    low_after = np.minimum.accumulate(low[:0:-1])[::-1]
    high_after = np.maximum.accumulate(high[:0:-1])[::-1]

    smaller = np.minimum(high_before - low_before, high_after - low_after)
    overlap = high_before[:, 0] - low_after[:, 0]
    fits = (smaller > (CUT_WIDTH, SHORT)).all(axis=1) & (overlap < CUT_OVERLAP)
    if not fits.any():
        return [piece]
    cut = 1 + np.argmin(np.where(fits, overlap - CUT_WIDTH * smaller[:, 0], np.inf))
    return [Piece.of(piece.segments[:cut]), Piece.of(piece.segments[cut:])]


def _overlap(a: Piece, b: Piece) -> float:
    """The share of the narrower piece that lies above or below the other."""
    shared = min(a.right, b.right) - max(a.left, b.left)
    slack = SLACK * max(a.height, b.height) + 1e-6  # an upright line has no width
    return max(0, shared + slack) / (min(a.width, b.width) + slack)


def _drop(a: Piece, b: Piece) -> float:
    """How far the whole of `b` is below `a`. The loose stem of a 4 hangs like this."""
    return min(b.top - a.top, b.bottom - a.bottom) / max(a.height, b.height, 1e-6)
