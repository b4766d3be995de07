import copy
import pickle
import random
import subprocess
import sys
import threading

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torch import nn

import mnist_app
from mnist_app.adopting import arguments, live
from mnist_app.adopting.scaling import Scaling
from mnist_app.errors import UserError
from mnist_app.reading.answer import read_strokes
from mnist_app.runs import store
from mnist_app.runs.shelf import shipped
from tests.support import strokes


class Awkward(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv, self.norm = nn.Conv2d(1, 2, 5, stride=4), nn.BatchNorm2d(2)
        self.dropout, self.fc = nn.Dropout(), nn.Linear(2 * 7 * 7, 10)  # for 32×32 images
        self.lock, self.calls, self.seen = threading.Lock(), 0, []

    def forward(self, x):
        self.calls += 1
        x = self.dropout(self.norm(self.conv(x)).relu()) + 0 * random.random() * np.random.rand()
        self.seen.append(x)
        return self.fc(x.flatten(1)).squeeze(), x


class Squashed(nn.Linear):
    def forward(self, x):
        return F.softmax(super().forward(x), dim=1)


def everything_about(model):
    tensors = [*model.state_dict().values(), *(weight.grad for weight in model.parameters())]
    return (
        [None if tensor is None else tensor.tolist() for tensor in tensors],
        [layer.training for layer in model.modules()],
        [weight.requires_grad for weight in model.parameters()],
        (model.calls, len(model.seen)),
        (torch.get_rng_state().tolist(), random.getstate(), pickle.dumps(np.random.get_state())),
    )


def test_the_model_is_left_exactly_as_it_was(capsys):
    model = Awkward()
    model.conv.requires_grad_(False)
    model.dropout.eval()
    model(torch.rand(4, 1, 32, 32))[0].sum().backward()
    before = everything_about(model)
    result = mnist_app.check(model)
    assert live.predictor(model).warning.startswith("This model looks untrained")
    assert everything_about(model) == before
    assert [finding.level for finding in result.findings] == ["note", "note"]
    assert "32×32" in capsys.readouterr().out


def test_a_lazy_model_stays_lazy():
    model = nn.Sequential(nn.Flatten(), nn.LazyLinear(10))
    assert mnist_app.check(model).findings == []
    assert nn.parameter.is_lazy(model[1].weight)
    assert model(torch.rand(2, 5)).shape == (2, 10)


def test_findings_name_the_layer_or_the_line():
    (error,) = mnist_app.check(nn.Sequential(nn.Linear(784, 9), nn.Linear(8, 10))).findings
    assert str(error).startswith("model[1]: This layer expects 8 inputs")
    with torch.no_grad():
        (warning,) = mnist_app.check(Squashed(784, 10).requires_grad_(False)).findings
    assert (
        str(warning.place) == f"test_live.py, line {Squashed.forward.__code__.co_firstlineno + 1}"
    )


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_a_trained_model_reads_with_the_scaling_that_it_learnt(dtype):
    model = copy.deepcopy(store.load(shipped()["MyModule"]).classifier.module).to(dtype)
    predictor = live.predictor(model)
    assert (str(Scaling.of(predictor.classifier.wiring)), predictor.warning) == ("-1..1", None)
    assert read_strokes(strokes("2"), predictor).text == "2"


@pytest.mark.parametrize(
    ("model", "cause"), [(nn.Linear, "not a class"), (nn.Linear(784, 3), r"nn.Linear\(784, 10\)")]
)
def test_what_cannot_be_drawn_for_is_explained(model, cause):
    with pytest.raises(UserError, match=cause):
        mnist_app.draw(model)


@pytest.mark.slow
def test_importing_the_package_and_checking_stay_light():
    program = """
import sys, mnist_app
assert "torch" not in sys.modules
from mnist_app.checkup.examine import check
from mnist_app.source.catalog import Model
assert not check(Model.named("DigitNet").blueprint()).findings
print(*{"torch._dynamo", "torchvision", "sklearn", "sympy", "gradio"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True).split() == []


RNG = np.random.default_rng(0)


class Slipping(nn.Module):
    def __init__(self, end, inputs=784, outputs=10):
        super().__init__()
        self.end, self.hidden, self.out = end, nn.Linear(inputs, 16), nn.Linear(16, outputs)

    def forward(self, x):
        x = self.hidden(x.flatten(1)).relu()
        if self.end == "dropout":
            x = F.dropout(x, 0.5)
        if self.end == "noise":
            x = x + RNG.normal()
        x = self.out(x)
        if self.end == "over-batch":
            return x.log_softmax(0)
        return getattr(x, self.end)() if self.end in ("relu", "sigmoid") else x


def kinds_in_use(model, inputs, classes):
    model(inputs).sum().backward()
    return [finding.kind for finding in live.findings(model, inputs, classes)]


@pytest.mark.parametrize(
    ("end", "kind"),
    [
        ("relu", "squashed-output"),
        ("dropout", "stuck-dropout"),
        ("over-batch", "softmax-over-batch"),
    ],
)
def test_a_model_in_use_is_checked_on_its_own_inputs(end, kind):
    assert kinds_in_use(Slipping(end, 12, 3), torch.randn(8, 3, 4), 3) == [kind]


@pytest.mark.parametrize("end", ["relu", "sigmoid", "dropout", "noise"])
def test_what_harms_only_a_classifier_is_left_alone_elsewhere(end):
    assert kinds_in_use(Slipping(end, 784, 784), torch.rand(8, 784), None) == []


def test_a_layer_that_learns_outside_forward_is_not_called_unused():
    model, inputs = Slipping("", 4, 3), torch.randn(8, 4)
    model.centres = nn.Linear(3, 3)
    assert kinds_in_use(model, inputs, 3) == ["unused-layer"]
    model.centres(model(inputs)).sum().backward()
    assert kinds_in_use(model, inputs, 3) == []


def test_a_generator_in_the_learners_file_is_not_disturbed():
    before = RNG.bit_generator.state
    assert [f.kind for f in mnist_app.check(Slipping("noise")).findings] == ["by-chance"]
    assert RNG.bit_generator.state == before


def test_a_layer_that_cannot_be_hashed_yet_is_no_trouble():
    class Tally(nn.Linear):
        def __init__(self, width, names=("right",)):
            super().__init__(784, width)
            self.names = names

        def __hash__(self):
            return hash((id(self), self.names))

    with arguments.noting():
        model = Tally(10)
    assert arguments.of_live(model)["width"] == "10"
    assert mnist_app.check(model).findings == []


def test_the_checkup_refuses_logits_that_are_not_numbers():
    layer = nn.Linear(784, 10)
    nn.init.constant_(layer.bias, torch.nan)
    assert "NaN" in live.check(layer, 10).errors[0].message
