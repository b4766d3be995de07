import numpy as np
import pytest

from mnist_app.handwriting.piece import Piece
from mnist_app.reading.text import Sign, write_out


def reading_of(text):
    inks = [Piece.of(np.array([[[50.0 * n, 0], [50 * n + 40, 90]]])) for n in range(len(text))]
    return write_out([[Sign(sign, ink, False) for sign, ink in zip(text, inks, strict=True)]], [])


@pytest.mark.parametrize("text", ["-3..14", "3.-4", "3,.4", "3::4", "3//4", "3--4", "-..5"])
def test_marks_in_a_row_that_nobody_writes_are_unsure(text):
    assert reading_of(text).unsure


@pytest.mark.parametrize("text", ["-3.14", "-.5", "1,-2", "1/-2", "1.2.3"])
def test_usual_marks_are_sure(text):
    assert not reading_of(text).unsure
