import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mnist_app.reading.answer import read_strokes
from mnist_app.reading.inside import look_inside
from mnist_app.runs import store
from mnist_app.runs.shelf import shipped
from tests.support import SHAPES, strokes


@given(st.text(list(SHAPES), min_size=1, max_size=5), st.randoms(use_true_random=False))
def test_numbers_are_read_in_any_drawing_order(digit_net, text, random):
    drawing = strokes(text)
    random.shuffle(drawing)
    reading = read_strokes(drawing, digit_net)
    assert (reading.text, reading.unsure) == (text, False)
    assert all(sum(digit.probabilities) == pytest.approx(1, abs=1e-4) for digit in reading.digits)


@given(
    st.lists(
        st.lists(st.tuples(st.integers(0, 600), st.integers(0, 300)), min_size=1, max_size=5),
        min_size=1,
        max_size=9,
    )
)
def test_any_drawing_gets_an_answer(digit_net, drawing):
    assert read_strokes(drawing, digit_net).text.replace(" ", "").isdigit()


@pytest.mark.parametrize("name", shipped())
def test_every_shipped_run_keeps_a_two_stroke_digit_whole(name):
    model = store.load(shipped()[name])
    assert [len(read_strokes(strokes(digit), model).digits) for digit in "457"] == [1, 1, 1]


def test_loose_parts_stay_one_digit(digit_net):
    four = [[[20, 0], [2, 40], [4, 62], [34, 66]], [[54, 28], [46, 70], [44, 112]]]
    turn = np.linspace(0, 2 * np.pi, 20)
    ring = 25 * np.stack([np.sin(turn), np.cos(turn)], axis=1)
    eight = [ring.tolist(), (ring + np.array([0, 62])).tolist()]
    assert [read_strokes(drawing, digit_net).text for drawing in (four, eight)] == ["4", "8"]


def test_an_empty_pad_has_no_answer(digit_net):
    assert read_strokes([], digit_net).as_json() == {
        "text": None,
        "unsure": False,
        "digits": [],
        "lines": [],
        "unread": [],
    }


def test_a_stray_tap_beside_a_digit_is_ignored(digit_net):
    assert read_strokes([*strokes("2"), [[500, 20]]], digit_net).text == "2"


def test_taps_and_scribbles_are_unsure(digit_net):
    tangle = np.random.default_rng(0).uniform(50, 250, (1, 25, 2)).tolist()
    house = [
        [[0, 40], [50, 0], [100, 40], [0, 40], [0, 110], [100, 110], [100, 40]],
        [[40, 110], [40, 70], [60, 70], [60, 110]],
    ]
    for drawing in ([[[9, 9]]], [[[9, 9], [9, 11]]], [[[0, 9], [200, 9]]], tangle, house):
        assert read_strokes(drawing, digit_net).unsure


def test_looking_inside_shows_every_layer_and_only_inked_pixels(digit_net):
    image = read_strokes(strokes("7"), digit_net).digits[0].image
    view = look_inside(store.load(shipped()["Convolutional"]), image)
    shapes = {name: tuple(activation.shape) for name, activation in view.activations}
    assert len(shapes) == 8 and shapes["block2.pool2 (MaxPool2d)"] == (32, 7, 7)
    assert view.evidence.sum() > 0 and not view.evidence[image[0] == 0].any()
