import pytest
import torch
from torch import nn

from mnist_app.adopting import live
from mnist_app.ui.widget import Pad
from tests.support import strokes


@pytest.fixture
def ask():
    """Send a pad a message, as its page does, and return the reply."""
    model, replies = nn.Linear(784, 10), []
    pad = Pad(model, lambda: live.predictor(model))
    pad.send = replies.append

    def ask(drawing):
        pad._answer(pad, {"id": 1, "strokes": drawing}, [])
        return replies.pop()

    ask.model = model
    return ask


def test_the_pad_reads_with_the_weights_as_they_are_now(ask):
    for digit in (3, 8):
        with torch.no_grad():
            ask.model.bias[digit] = 100 * digit
        assert ask(strokes("7"))["reading"]["text"] == str(digit)


def test_a_bad_drawing_is_answered_with_its_error(ask):
    assert "not [x, y]" in ask([[["a", 1]]])["error"]
