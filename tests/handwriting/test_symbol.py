import numpy as np
import pytest
import torch
from PIL import Image

from mnist_app.errors import UserError
from mnist_app.handwriting import symbol
from mnist_app.handwriting.piece import Piece
from mnist_app.ink import pen
from mnist_app.ink.strokes import to_pieces
from tests.support import picture, strokes


def test_a_picture_of_a_symbol_looks_like_its_strokes():
    drawn, traced = pen.from_strokes(strokes("47")), symbol.from_picture(picture("47"))
    assert drawn.shape == (1, 28, 28) and (drawn - traced).abs().mean() < 0.02


def test_a_third_value_in_a_point_is_ignored():
    timed = [[[x, y, 1.7e12] for x, y in stroke] for stroke in strokes("5")]
    assert torch.equal(pen.from_strokes(timed), pen.from_strokes(strokes("5")))


def test_drawing_in_batches_changes_nothing():
    inks = [Piece.of(segments) for segments in to_pieces(strokes("0124570124"))]
    alone = torch.stack([pen.from_segments(ink.segments) for ink in inks])
    assert torch.allclose(symbol.from_each(inks, in_number=False), alone, atol=1e-4)


def test_a_photo_is_only_resized():
    pixels = np.zeros((28, 28), np.uint8)
    pixels[2:9, 3:6] = 200
    assert torch.equal(symbol.from_photo(Image.fromarray(pixels))[0], torch.tensor(pixels) / 255)


def test_no_ink_is_no_symbol():
    with pytest.raises(UserError, match="no ink"):
        pen.from_strokes([[]])
    with pytest.raises(UserError, match="no ink"):
        symbol.from_picture(Image.new("RGB", (90, 90), "white"))
