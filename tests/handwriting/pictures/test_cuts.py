from itertools import pairwise

import numpy as np

from mnist_app.handwriting.pictures.cuts import slices
from mnist_app.handwriting.piece import Piece
from mnist_app.ink.strokes import join


def blot(*strokes):
    return Piece.of(np.concatenate([join(np.linspace(*ends, 21)) for ends in strokes]))


def test_an_h_is_cut_along_its_bar_and_loses_nothing():
    posts = [[(x, y), (x, y + 50)] for x in (0, 100) for y in (0, 50)]
    whole = blot(*posts, [(0, 50), (100, 50)])
    parts = slices(whole, 100)
    assert sum(len(part.segments) for part in parts) == len(whole.segments)
    assert [part.height for part in parts] == [100, 0, 100]
    assert [part.x for part in parts] == sorted(part.x for part in parts)


def test_a_narrow_blot_stays_whole():
    narrow = blot([(0, 0), (0, 100)], [(0, 100), (60, 100)])
    assert slices(narrow, 100) == [narrow]


def test_no_cut_severs_more_than_three_strokes():
    def ladder(count):
        heights = np.linspace(0, 100, count)
        posts = [[(x, a), (x, b)] for x in (0, 100) for a, b in pairwise(heights)]
        return blot(*posts, *([(0, y), (100, y)] for y in heights))

    assert len(slices(ladder(3), 100)) > 1
    assert len(slices(ladder(4), 100)) == 1
