import random

import pytest
import torch
import torch.nn.functional as F

from benchmarks import networks
from mnist_app import models
from mnist_app.runs.classifier import Classifier, Wiring
from mnist_app.training import shortcuts, tuning
from tests.training.modules import model_with

IMAGES = torch.rand(6, 1, 28, 28, generator=torch.Generator().manual_seed(1))
POOL = "x = F.max_pool2d(F.relu(x), 3, 1, 1)"
ORDINARY = [
    POOL,
    "x = self.conv2(x)",
    "x = self.norm(x)",
    "x = x + self.conv2(x).relu()",
    "x = F.relu(self.conv2(x), inplace=True)",
    "y = self.conv2(x)\ny += x\nx = y.relu_()",
    "x = F.dropout(x, 0.25, self.training)",
    "x = F.dropout2d(x, 0.25, self.training)",
    "x = x.reshape(len(x), -1).tanh().view(-1, 4, 14, 14)",
]
# Each is harmless in plain PyTorch, and most show only in training.
AWKWARD = [
    f"{POOL}\nx = F.dropout(x, 0.25, self.training, inplace=True)",
    f"{POOL}\nif self.training:\n    x += 0.1 * torch.randn_like(x)",
    f"{POOL}\nif self.training:\n    x[:, 0] = 0",
    f"{POOL}\nif self.training:\n    x **= 1",
    "x = x + 0.1 * torch.randn_like(x)",
    "x = self.conv2(x)\nif self.training:\n    x.view(len(x), -1).clamp_(max=3)",
    "x = x + 1\ny = x.flatten(1)\nif self.training:\n    x *= 2\nx = y.view(-1, 4, 14, 14)",
    "y = self.conv2(x)\nx = F.max_pool2d(F.relu(y), 3, 1, 1)\nif self.training:\n    y.zero_()",
    "with torch.no_grad():\n    w = self.conv2.weight.view(4, -1)\n"
    "    w /= w.norm(dim=1, keepdim=True).clamp(min=0.7) / 0.7\nx = self.conv2(x)",
    "self.conv2.weight.data.view(4, -1).clamp_(-0.2, 0.2)\nx = self.conv2(x)",
    "x = checkpoint(lambda y: F.dropout(self.conv2(y), 0.5), x, use_reentrant=False)",
    "x = checkpoint(lambda y: F.dropout(self.conv2(y), 0.5), x, use_reentrant=True)",
    "x = checkpoint(F.dropout, x.flatten(1), use_reentrant=False).view(-1, 4, 14, 14)",
    "calls += self.training\nx = x + 1\nif calls > 1000:\n    x.view(len(x), -1).mul_(2)",
    "x = x + 1\nif x.mean() > 1000:\n    x.view(len(x), -1).mul_(2)",
]


def builder(make):
    def build(device):
        torch.manual_seed(0)
        return make()

    return build


def is_sped_up(model):
    filters = [weight for weight in model.parameters() if weight.dim() == 4]
    return "forward" in vars(model.module) or any(map(shortcuts.is_channels_last, filters))


def trained(model):
    torch.manual_seed(2)
    optimizer = torch.optim.SGD(model.train().parameters(), 0.3, momentum=0.9)
    for _ in range(4):
        optimizer.zero_grad()
        F.cross_entropy(model(IMAGES), torch.arange(6)).backward()
        optimizer.step()
    return model.state_dict(), model.eval()(IMAGES)


def assert_trains_as_plain_pytorch(body, monkeypatch):
    """The quick dropout draws other units to drop, so it is tested apart."""
    monkeypatch.setattr(shortcuts, "quick_dropout", shortcuts.pytorchs_dropout)
    build = builder(lambda: model_with(body))
    try:
        expected = trained(build("cpu"))
    except RuntimeError:  # not every mixture is valid PyTorch
        return None
    model = tuning.sped_up(build, "cpu")
    torch.testing.assert_close(trained(model), expected, rtol=2e-3, atol=2e-4)
    return model


@pytest.mark.parametrize("body", ORDINARY)
def test_ordinary_operations_are_sped_up(body, monkeypatch):
    assert is_sped_up(assert_trains_as_plain_pytorch(body, monkeypatch))


@pytest.mark.parametrize("body", AWKWARD)
def test_a_module_that_could_notice_stays_plain(body, monkeypatch):
    assert not is_sped_up(assert_trains_as_plain_pytorch(body, monkeypatch))


def test_any_mixture_of_operations_trains_as_plain_pytorch(monkeypatch):
    dice, outcomes = random.Random(0), []
    for _ in range(40):
        lines = dice.choices(ORDINARY * 6 + AWKWARD, k=dice.randint(2, 5))
        if model := assert_trains_as_plain_pytorch("\n".join(lines), monkeypatch):
            outcomes.append(is_sped_up(model))
    assert min(outcomes.count(True), outcomes.count(False)) >= 10


@pytest.mark.parametrize(
    "network",
    [
        *(networks.OnePooling, networks.EachPooled, networks.LeNet, networks.Residual),
        *(networks.Transformer, networks.WideDense),
        *(models.QuickNet, models.Convolutional, models.DigitNet),
    ],
)
def test_the_usual_networks_are_sped_up_and_begin_as_they_were_built(network):
    build = builder(lambda: Classifier(network(), Wiring()))
    model = tuning.sped_up(build, "cpu")
    assert is_sped_up(model)
    torch.testing.assert_close(model.state_dict(), build("cpu").state_dict(), rtol=0, atol=0)


def test_channels_last_stays_off_apples_gpu():
    assert not is_sped_up(tuning.sped_up(builder(lambda: model_with(POOL)), "mps"))


def test_a_tiny_model_gets_one_thread_and_none_gets_more_than_there_are_cores(monkeypatch):
    monkeypatch.setattr(tuning.hardware, "cpu_count", lambda: 4)
    assert [tuning.thread_count(work) for work in (10**6, 4 * 10**7, 10**12)] == [1, 2, 4]
