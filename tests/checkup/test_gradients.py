"""A hand-written `backward` is named when it is wrong, and left alone when it is meant."""

import pytest

from mnist_app.checkup.examine import check
from mnist_app.source.catalog import Model

SOURCE = """\
import torch
from torch import nn

class Own(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        ctx.save_for_backward(x)
        return {}

    @staticmethod
    def backward(ctx, g):
        (x,) = ctx.saved_tensors
        return {}

own = Own.apply

class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.fc1, self.fc2 = nn.Linear(784, 24), nn.Linear(24, 10)

    def forward(self, x):
        return self.fc2(own(self.fc1(x).tanh()).tanh())
"""


def findings(write, forward, backward):
    return check(Model(write(SOURCE.format(forward, backward)), "Net").blueprint()).findings


@pytest.mark.parametrize(
    ("forward", "backward"),
    [
        ("x.relu()", "g * (x <= 0)"),
        ("x * (x > 0)", "-g * (x > 0)"),
        ("x**3", "g * x**2"),
        ("x.sigmoid()", "g * x * (1 - x)"),
        ("x.exp()", "None"),
    ],
)
def test_a_wrong_backward_is_named(write, forward, backward):
    finding = findings(write, forward, backward)[0]
    assert (finding.level, finding.place.line) == ("warning", 10)
    assert "`Own.backward`" in finding.message


@pytest.mark.parametrize(
    ("forward", "backward"),
    [
        ("x.relu()", "g * (x > 0)"),
        ("x**3", "3 * g * x**2"),
        ("x.sign()", "g"),
        ("x.sign() * x.abs().mean(1, keepdim=True)", "g * (x.abs() < 0.3)"),
        ("(x * 127 / x.abs().max()).round() * x.abs().max() / 127", "g * (x.abs() < 0.5)"),
        ("(x > 0).float()", "g / (1 + 5 * x.abs()) ** 2"),
        ("x.clamp(-0.2, 0.2)", "g"),
        ("x.sigmoid()", "g"),
        ("x.view_as(x)", "-g / 2"),
        ("torch.from_numpy(x.detach().numpy() * 2)", "g * 2"),
    ],
)
def test_a_right_backward_or_an_estimator_is_not(write, forward, backward):
    assert findings(write, forward, backward) == []


def test_an_error_in_backward_has_its_line(write):
    (error,) = findings(write, "x.relu()", "g * ctx.mask")
    assert (error.level, error.place.line) == ("error", 13) and "mask" in error.message
