import numpy as np
import pytest
import torch
from hypothesis import assume, given
from hypothesis import strategies as st
from skimage.morphology import skeletonize

from mnist_app.data import mnist
from mnist_app.errors import UserError
from mnist_app.ink import pen
from mnist_app.ink.strokes import MAX_POINTS, MAX_STROKES, to_pieces
from tests.support import SHAPES, strokes

point = st.lists(st.integers(0, 300), min_size=2, max_size=2)
drawings = st.lists(st.lists(point, min_size=1, max_size=8), min_size=1, max_size=3)


def image_of(drawing):
    return pen.draw(torch.from_numpy(np.concatenate(to_pieces(drawing)))[None])[0, 0]


@given(drawings, st.floats(0.2, 20), st.integers(-500, 500))
def test_size_and_place_do_not_matter(drawing, scale, shift):
    assume(np.ptp(np.concatenate(drawing), axis=0).max() > 20)
    moved = [[[x * scale + shift, y * scale - shift] for x, y in stroke] for stroke in drawing]
    assert torch.allclose(image_of(drawing), image_of(moved), atol=0.01)


@given(drawings)
def test_ink_is_in_range_and_fits_the_box(drawing):
    image = image_of(drawing)
    assert image.min() >= 0 and 0.5 < image.max() <= 1.0001
    for indices in image.nonzero().T:  # centring between pixels spreads over one more
        assert indices.max() - indices.min() <= pen.BOX


@pytest.mark.parametrize("digit", SHAPES)
def test_the_centre_of_mass_is_where_mnist_has_it(digit):
    image = image_of(strokes(digit))
    for axis in (0, 1):
        assert (image.sum(axis) @ torch.arange(28.0) / image.sum()) == pytest.approx(14, abs=0.01)


def test_the_pen_is_among_mnists_finer_ones():
    def width(image):
        return image.sum().item() / skeletonize(image.numpy() > 0.5).sum()

    theirs = [width(image[0]) for image in mnist.to_unit(mnist.load("train")[0][:1000])]
    ours = np.mean([width(image_of(strokes(digit))) for digit in SHAPES])
    assert np.quantile(theirs, 0.1) <= ours <= np.median(theirs)


@pytest.mark.parametrize(
    "bad",
    [
        None,
        "7",
        [[1, 2]],
        [[[1, 2, 3, 4]]],
        [[["1", 2]]],
        [[[float("nan"), 0]]],
        [[[1e30, 0]]],
        [[[0, 0]]] * (MAX_STROKES + 1),
        [[[0, 0]] * (MAX_POINTS + 1)],
    ],
    ids=lambda value: str(value)[:20],
)
def test_malformed_strokes_are_refused(bad):
    with pytest.raises(UserError, match=r"[Ss]troke|points"):
        to_pieces(bad)
