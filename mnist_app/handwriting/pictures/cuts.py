"""Offer places to cut a blot that may hold several digits. Lengths are in digit heights.

A straight cut would shear off the tail of a 2 that runs under its neighbour. So each stroke gets
one place, its middle from left to right, and a cut sends whole strokes to one side or the other.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from mnist_app.handwriting.piece import Piece

WIDE = 0.65  # a narrower blot is never cut
STRETCH = 0.35  # a stroke that reaches further sideways may be cut along its way
NARROWEST = 0.12  # the least width of a slice
MAX_JOINS = 3  # strokes that one cut may sever
OVERLAP_COST = 2  # in severed strokes, for slices that overlap by a whole height


class Cut(NamedTuple):
    cost: float
    x: float  # where it passes
    place: float  # segments with this place, or a later one, go to its right


def slices(blot: Piece, height: float) -> list[Piece]:
    """The blot in parts, from left to right."""
    if blot.width < WIDE * height:
        return [blot]
    x = (blot.segments[..., 0] - blot.left) / height  # (S, 2): of each segment's start and end
    ends = _numbered(blot.segments)
    places = _places(x.mean(axis=1), ends)

    borders, chosen = [0, x.max()], []
    for cut in sorted(_possible_cuts(x, ends, places)):  # the cheapest first
        if all(abs(cut.x - border) > NARROWEST for border in borders):
            borders.append(cut.x)
            chosen.append(cut.place)
    slice_of = np.searchsorted(sorted(chosen), places, side="right")  # (S,)
    return [Piece.of(blot.segments[slice_of == number]) for number in range(len(chosen) + 1)]


def _numbered(segments: np.ndarray) -> np.ndarray:
    """(S, 2): a number for each start and end point. Segments that meet there share it."""
    _, numbers = np.unique(segments.reshape(-1, 2), axis=0, return_inverse=True)
    return numbers.reshape(-1, 2)


def _places(x: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """(S,): for each segment, the mean `x` of its stroke, or of its stretch of a long stroke."""
    # A stroke goes on while each segment starts where the last ended, and no third meets them.
    meeting = np.bincount(ends.flatten())  # how many segments meet at each point
    starts, last_ends = ends[1:, 0], ends[:-1, 1]
    goes_on = (starts == last_ends) & (meeting[starts] == 2)
    places = []
    for stroke in np.split(x, np.flatnonzero(~goes_on) + 1):
        reach = np.ptp(stroke) + 1e-6
        count = max(1, round(reach / STRETCH))
        stretch = ((stroke - stroke.min()) / reach * count).astype(int)  # of each segment
        means = np.bincount(stretch, weights=stroke) / np.bincount(stretch).clip(min=1)
        places.append(means[stretch])
    return np.concatenate(places).round(2)


def _possible_cuts(x: np.ndarray, ends: np.ndarray, places: np.ndarray) -> list[Cut]:
    """One between each place and the next, unless it would sever too much."""
    # For each point, the first and the last place among the segments that meet there.
    first, last = np.full(ends.max() + 1, np.inf), np.full(ends.max() + 1, -np.inf)
    np.minimum.at(first, ends, places[:, None])
    np.maximum.at(last, ends, places[:, None])
    cuts = []
    for before, after in pairwise(np.unique(places)):
        severed = np.count_nonzero((first <= before) & (last >= after))
        left_ends, right_begins = x[places <= before].max(), x[places >= after].min()
        cost = severed + OVERLAP_COST * (left_ends - right_begins)
        if severed <= MAX_JOINS:
            cuts.append(Cut(cost, (left_ends + right_begins) / 2, after))
    return cuts
