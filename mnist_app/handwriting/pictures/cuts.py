"""Offer places to cut a blot that may hold several digits. Lengths are in digit heights."""

from itertools import pairwise

import numpy as np

from mnist_app.handwriting.piece import Piece

WIDE = 0.65  # a narrower blot is never cut
STRETCH = 0.35  # a stroke that reaches further sideways may be cut along its way
NARROWEST = 0.12  # slice
MAX_JOINS = 3  # strokes that one cut may sever
OVERLAP_COST = 2  # in severed strokes, for slices that overlap by a whole height


def slices(blot: Piece, height: float) -> list[Piece]:
    """The blot in parts from left to right. Cuts follow the strokes, not a straight line."""
    if blot.width < WIDE * height:
        return [blot]
    _, ends, degrees = np.unique(blot.segments @ [1, 1j], return_inverse=True, return_counts=True)
    x = (blot.segments[..., 0] - blot.left) / height  # (S, 2)
    places = _places(x.mean(axis=1), ends, degrees)

    # A cut severs the strokes at each point whose segments lie on both sides of it.
    first, last = np.full(len(degrees), np.inf), np.full(len(degrees), -np.inf)
    np.minimum.at(first, ends, places[:, None])
    np.maximum.at(last, ends, places[:, None])
    options = []
    for before, after in pairwise(np.unique(places)):
        joins = np.count_nonzero((first <= before) & (last >= after))
        right, left = x[places <= before].max(), x[places >= after].min()
        if joins <= MAX_JOINS:
            options.append((joins + OVERLAP_COST * (right - left), (right + left) / 2, after))

    taken, cuts = [0, x.max()], []
    for _, middle, place in sorted(options):
        if all(abs(middle - other) > NARROWEST for other in taken):
            taken.append(middle)
            cuts.append(place)
    numbers = np.searchsorted(sorted(cuts), places, side="right")
    return [Piece.of(blot.segments[numbers == number]) for number in range(len(cuts) + 1)]


def _places(x: np.ndarray, ends: np.ndarray, degrees: np.ndarray) -> np.ndarray:
    """Give all the segments of a stroke, from junction to junction, one place to be sorted by."""
    is_new = (ends[1:, 0] != ends[:-1, 1]) | (degrees[ends[1:, 0]] != 2)
    places = []
    for stroke in np.split(x, is_new.nonzero()[0] + 1):
        reach = np.ptp(stroke) + 1e-6
        parts = ((stroke - stroke.min()) / reach * max(1, round(reach / STRETCH))).astype(int)
        places.append((np.bincount(parts, stroke) / np.bincount(parts).clip(min=1))[parts])
    return np.concatenate(places).round(2)
