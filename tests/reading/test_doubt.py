import pytest
import torch

from mnist_app.data.classes import DIGITS
from mnist_app.reading import doubt
from mnist_app.reading.answer import read_strokes
from mnist_app.runs.classifier import Predictor
from tests.support import strokes


def sure_to(confidence):
    """A model that takes anything for a 0, and is unsure below 80%."""
    chances = torch.tensor([confidence] + [(1 - confidence) / 9] * 9)
    return Predictor(lambda images: chances.log().expand(len(images), 10), 1, 0.8, DIGITS)


@pytest.mark.parametrize(
    ("drawing", "needed"),
    [(strokes("0"), 0.8), (strokes("0") + strokes("0", left=300), 0.95), (strokes("2") * 3, 0.975)],
    ids=["alone", "in a number", "in three strokes"],
)
def test_how_sure_the_model_must_be(drawing, needed):
    assert read_strokes(drawing, sure_to(needed - 0.01)).unsure
    assert not read_strokes(drawing, sure_to(needed + 0.01)).unsure


def test_a_digit_in_a_number_must_be_surer():
    assert not doubt.is_unsure(0.9, 0.8, doubt.factor(1, in_number=False))
    assert doubt.is_unsure(0.9, 0.8, doubt.factor(1, in_number=True))
