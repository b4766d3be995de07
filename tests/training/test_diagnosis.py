"""Each fault is named, with its layer, and each piece of advice that is given really helps."""

from dataclasses import replace

import pytest

from mnist_app.runs.recipe import Recipe
from mnist_app.runs.record import Curves, Point, Run, Watched
from mnist_app.source.builder import Design
from mnist_app.source.catalog import Model
from mnist_app.training.diagnosis import diagnose
from tests.runs.making import trained

SHORT = {"epochs": 2, "train_size": 12_000}
PLAIN = Design(channels="", hidden="64, 64", batch_norm="false")
DEEP = replace(PLAIN, hidden=", ".join(["64"] * 10), activation="Sigmoid")
FUNCTIONAL = """\
import torch
import torch.nn.functional as F
from torch import nn
class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.out = nn.Linear(64, 10)
        self.hidden = nn.Linear(784, 64)
        self.norm = {norm}
        nn.init.constant_(self.hidden.bias, {bias})
    def forward(self, x):
        return self.out({activation}(self.norm(self.hidden(x.flatten(1)))))
"""


def assert_cured(sick, healthy, gain=0.2):
    assert healthy.diagnoses == []
    assert healthy.validation_accuracy > sick.validation_accuracy + gain


def diagnosis(run, kind, *words):
    found, *others = run.diagnoses
    assert not others or (kind, [other.kind for other in others]) == ("diverged", ["dead-units"])
    assert found.kind == kind and all(word in found.message for word in words)
    return found


@pytest.mark.slow
def test_vanishing_gradients():
    sick = trained(DEEP.blueprint(), **SHORT)
    advice = ("fewer layers", "batch norm", "ReLU with Kaiming")
    diagnosis(sick, "vanishing-gradients", "`layers.1`", "`layers.21`", *advice)
    for cure in (
        {"hidden": "64"},
        {"batch_norm": "true"},
        {"activation": "ReLU", "init": "kaiming"},
    ):
        assert_cured(sick, trained(replace(DEEP, **cure).blueprint(), **SHORT))


@pytest.mark.slow
@pytest.mark.parametrize("activation", ["F.relu", "torch.tanh"])
def test_dead_units_behind_a_functional_activation(tmp_path, activation):
    def train(**changes):
        parts = {"bias": -200, "activation": activation, "norm": "nn.Identity()", **changes}
        (tmp_path / "net.py").write_text(FUNCTIONAL.format(**parts))
        return trained(Model(tmp_path / "net.py", "Net").blueprint(), **SHORT)

    sick = train()
    diagnosis(sick, "dead-units", "100% of the units of `hidden`", "biases", "batch norm")
    assert [layer.name for layer in sick.health] == ["hidden", "out"]
    assert_cured(sick, train(bias=0))
    assert_cured(sick, train(norm="nn.BatchNorm1d(64)"))


@pytest.mark.slow
def test_units_killed_by_a_high_rate():
    settings = {**SHORT, "lr": 0.1, "schedule": "constant"}
    sick = trained("NeuralNetwork", **settings)
    found = sick.diagnoses[-1]
    assert found.kind == "dead-units" and "`layers." in found.message
    assert_cured(sick, trained("NeuralNetwork", **settings | found.settings))


@pytest.mark.slow
@pytest.mark.parametrize("init", ["zeros", "constant"])
@pytest.mark.parametrize("activation", ["ReLU", "Sigmoid"])
def test_identical_units(init, activation):
    design = replace(PLAIN, activation=activation)
    sick = trained(replace(design, init=init).blueprint(), **SHORT)
    diagnosis(sick, "identical-units", "`layers.1`", "random weights")
    assert_cured(sick, trained(design.blueprint(), **SHORT))


@pytest.mark.slow
def test_overfitting():
    settings = {"train_size": 200, "epochs": 60, "styles": False}
    sick = trained("QuickNet", **settings)
    advice = diagnosis(sick, "overfitting", "200 training images", "more images").settings
    assert trained("QuickNet", **settings | advice).test_accuracy > sick.test_accuracy + 0.03
    assert_cured(sick, trained("QuickNet", **SHORT, styles=False), gain=0.05)


@pytest.mark.slow
@pytest.mark.parametrize("model", ["MyModule", "QuickNet"])
@pytest.mark.parametrize(("rate", "kind"), [(1e-6, "rate-too-low"), (100, "diverged")])
def test_a_rate_far_too_low_or_high(model, rate, kind):
    sick = trained(model, **SHORT, lr=rate)
    advice = diagnosis(sick, kind, "`", "learning rate").settings
    assert len(sick.curves.training) > 1
    assert_cured(sick, trained(model, **SHORT | advice))


@pytest.mark.slow
@pytest.mark.parametrize("model", ["NeuralNetwork", "Convolutional"])
def test_the_defaults_are_healthy(model):
    """QuickNet and MyModule are in test_session.py."""
    assert trained(model).diagnoses == []


@pytest.mark.slow
def test_a_shorter_digit_net_is_healthy():
    assert trained("DigitNet", epochs=1, train_size=6000).diagnoses == []


@pytest.mark.parametrize(
    ("seen", "unseen", "steps", "count", "kinds"),
    [
        (0.12, 0.1, 20, 100, ["at-chance"]),
        (0.12, 0.1, 19, 100, []),
        (0.3, 0.3, 20, 100, []),
        (0.99, 0.1, 20, 100, ["at-chance"]),
        (0.99, 0.1, 20, 99, []),
        (0.99, 0.8, 20, 100, ["overfitting"]),
        (0.99, 0.96, 20, 100, []),
        (None, None, 20, 100, []),  # an autoencoder
    ],
)
def test_what_the_accuracies_alone_tell(seen, unseen, steps, count, kinds):
    watched = Watched(recipe=Recipe(), steps=steps, validation_count=count, mistakes=[])
    curves = Curves(training=[Point(1, 2, seen)], test=[Point(1, 2, unseen)])
    run = Run.model_construct(classes=tuple("0123456789"), watched=watched, curves=curves)
    assert [found.kind for found in diagnose(run)] == kinds
