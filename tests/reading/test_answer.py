import re
import sys

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from mnist_app.data.classes import DIGITS
from mnist_app.errors import UserError
from mnist_app.handwriting import symbol
from mnist_app.reading.answer import read_picture, read_strokes
from mnist_app.runs import store
from mnist_app.runs.classifier import Predictor, Wiring
from mnist_app.runs.shelf import shipped
from tests.support import SHAPES, picture, strokes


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
    reading = read_strokes(drawing, digit_net)
    assert [reading.text[digit.at] for digit in reading.digits] == re.findall(r"\d", reading.text)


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


def test_a_digit_gives_back_its_strokes(digit_net):
    drawing = np.round(strokes("2"), 2).tolist()
    assert read_strokes([*drawing, *strokes("7", left=200)], digit_net).digits[0].strokes == drawing


def model_of(logits, classes=("star", "house"), ink=True):
    logits.wiring = Wiring()  # so that it can stand for a Classifier
    return Predictor(logits, temperature=1, threshold=0.8, classes=classes, ink=ink)


def test_other_classes_are_read_one_symbol_a_drawing():
    model = model_of(lambda images: torch.tensor([[0.0, 5.0]]))
    for reading in (read_strokes(strokes("4757"), model), read_picture(picture("47 57"), model)):
        (only,) = reading.as_json()["digits"]
        assert (reading.text, reading.unsure) == ("house", False)
        assert (only["digit"], only["label"]) == (1, "house")


@pytest.mark.parametrize(("classes", "logits"), [(DIGITS, [99] + [0] * 9), ("ab", [99, 0])])
def test_a_tap_is_unsure_however_sure_the_model_is(classes, logits):
    model = model_of(lambda images: torch.tensor([logits] * len(images)), classes)
    assert read_strokes([[[9, 9], [9, 11]]], model).unsure
    assert not read_strokes([[[9, 9], [9, 21]]], model).unsure


def test_a_model_of_photographs_gets_the_picture_itself():
    model = model_of(lambda images: torch.zeros(1, 2), ink=False)
    (only,) = read_picture(picture("7"), model).digits
    assert torch.equal(only.image, symbol.from_photo(picture("7")))


@pytest.mark.parametrize(
    ("logits", "cause"),
    [
        (lambda images: images.view(5, -1), "RuntimeError: shape"),
        (lambda images: sys.exit(), "SystemExit"),
        (lambda images: torch.zeros(1, 2) / 0, "NaN"),
        (lambda images: torch.zeros(1, 3), r"shape \(1, 3\)"),
    ],
)
def test_a_module_that_fails_on_a_drawing_is_explained(logits, cause):
    with pytest.raises(UserError, match=cause):
        read_strokes(strokes("7"), model_of(logits))


def test_taps_and_scribbles_are_unsure(digit_net):
    tangle = np.random.default_rng(0).uniform(50, 250, (1, 25, 2)).tolist()
    house = [
        [[0, 40], [50, 0], [100, 40], [0, 40], [0, 110], [100, 110], [100, 40]],
        [[40, 110], [40, 70], [60, 70], [60, 110]],
    ]
    for drawing in ([[[9, 9]]], [[[9, 9], [9, 11]]], [[[0, 9], [200, 9]]], tangle, house):
        assert read_strokes(drawing, digit_net).unsure
