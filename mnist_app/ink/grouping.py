"""Decide which pieces of a line make up each digit.

Geometry proposes groups of neighbouring pieces, each with a cost that says how unlike one digit
it is laid out. Whoever has a model adds a cost for how unlike a digit each group looks, and
`cheapest` picks the groups that cover the line at the lowest total.
"""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mnist_app.ink.layout import Piece, merge

MOST_PIECES = 5  # in one digit, after the certain merges
HOPELESS = 8  # a cost that no model's confidence can make up for


@dataclass(frozen=True)
class Group:
    start: int
    end: int  # it holds the line's pieces[start:end]
    ink: Piece
    cost: float


def propose(line: list[Piece]) -> list[Group]:
    """Possible digits, ordered by where they end. Each piece on its own is always among them."""
    pieces = [part for piece in _merge_certain(line) for part in _cut_if_wide(piece)]

    @functools.cache
    def distance(first: int, second: int) -> float:
        return pieces[first].distance(pieces[second])

    groups = []
    for end in range(1, len(pieces) + 1):
        for start in range(max(0, end - MOST_PIECES), end):
            ink = merge(pieces[start:end])
            nearby = pieces[max(0, start - 2) : end + 2]
            height = max(ink.height, *(piece.height for piece in nearby), 1e-6)

            # A digit is about as tall as its neighbours ...
            cost = 10 * max(0, 0.5 - ink.height / height)
            # ... is not much wider than tall, and has no wide gap inside ...
            if end - start > 1:
                cost += 3 * max(0, ink.width / height - 1.2)
            for cut in range(start + 1, end):
                gap = min(distance(a, b) for a in range(start, cut) for b in range(cut, end))
                cost += 11 * max(0, gap / height - 0.03)
            # ... and seldom touches, overlaps or stands above the next one.
            if end < len(pieces):
                gap = min(distance(a, end) for a in range(start, end))
                cost += 12 * max(0, 0.08 - gap / height) + 3 * _overlap(ink, pieces[end]) ** 2
                cost += 6 * max(0, _drop(ink, pieces[end]) - 0.1)

            if cost < HOPELESS or end - start == 1:
                groups.append(Group(start, end, ink, cost))
    return groups


def cheapest(groups: Sequence[Group], extra_costs: Sequence[float]) -> list[int]:
    """The indices, from left to right, of the groups that cover the line at the lowest cost."""
    best: dict[int, tuple[float, list[int]]] = {0: (0, [])}  # by the number of pieces covered
    for index, group in enumerate(groups):
        before, chosen = best[group.start]
        cost = before + group.cost + extra_costs[index]
        if group.end not in best or cost < best[group.end][0]:
            best[group.end] = (cost, [*chosen, index])
    return best[groups[-1].end][1]


def _merge_certain(line: list[Piece]) -> list[Piece]:
    """Attach bars, hats, feet and crumbs to their digit, then order from left to right."""
    tallest = max(piece.height for piece in line)
    bodies = {p: [p] for p in line if p.height >= (0.35 if p.is_flat else 0.2) * tallest}
    for piece in (p for p in line if p not in bodies):
        # A 5's hat may reach over the next digit, so its left half decides.
        start = _dots(piece.points[piece.points[:, 0] <= np.median(piece.points[:, 0])])
        bodies[min(bodies, key=start.distance)].append(piece)
    return [merge(bodies[p]) for p in sorted(bodies, key=lambda p: p.left + p.right)]


def _cut_if_wide(piece: Piece) -> list[Piece]:
    """Two digits may touch, or share a stroke. Cut where one thin bridge joins the halves."""
    if not 1.3 * piece.height < piece.width < 2.6 * piece.height:
        return [piece]
    x, y = piece.segments[..., 0], piece.segments[..., 1]  # (S, 2)
    slack = 0.03 * piece.width

    def thickness(place: float) -> float:
        near = y[(x.min(axis=1) < place + slack) & (x.max(axis=1) > place - slack)]
        return float(np.ptp(near)) if len(near) else piece.height

    place = min(piece.left + piece.width * np.linspace(0.35, 0.65, 7), key=thickness)
    is_left = x.mean(axis=1) < place
    if thickness(place) > 0.4 * piece.height or is_left.all() or not is_left.any():
        return [piece]
    return [Piece.of(piece.segments[is_left]), Piece.of(piece.segments[~is_left])]


def _dots(points: np.ndarray) -> Piece:
    return Piece.of(np.stack([points, points], axis=1))


def _overlap(a: Piece, b: Piece) -> float:
    """The share of the narrower piece that lies above or below the other."""
    shared = min(a.right, b.right) - max(a.left, b.left)
    slack = 0.05 * max(a.height, b.height) + 1e-6  # an upright line has no width
    return max(0, shared + slack) / (min(a.width, b.width) + slack)


def _drop(a: Piece, b: Piece) -> float:
    """How far the whole of `b` is below `a`, in heights. The loose stem of a 4 hangs like this."""
    return min(b.top - a.top, b.bottom - a.bottom) / max(a.height, b.height, 1e-6)
