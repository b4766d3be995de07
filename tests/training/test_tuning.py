import copy

import pytest
import torch
import torch.nn.functional as F
from torch import nn

from benchmarks import learners, networks
from mnist_app.runs.classifier import Classifier, Wiring
from mnist_app.training import shortcuts, tuning

IMAGES = torch.rand(6, 1, 28, 28, generator=torch.Generator().manual_seed(0))


def pair(module):
    plain = Classifier(module, Wiring())
    fast = copy.deepcopy(plain)
    tuning.speed_up(fast, IMAGES[:2])
    return plain, fast


@pytest.mark.parametrize("name", learners.NAMES.split(","))
def test_outputs_and_gradients_are_the_plain_modules(name):
    torch.manual_seed(0)
    plain, fast = pair(getattr(networks, name)())
    for model in (plain, fast):
        model.train(name in ("EachPooled", "LeNet", "Residual", "Recurrent"))  # without dropout
        F.cross_entropy(model(IMAGES), torch.arange(6)).backward()
    torch.testing.assert_close(fast(IMAGES), plain(IMAGES))
    for ours, theirs in zip(fast.parameters(), plain.parameters(), strict=True):
        torch.testing.assert_close(ours.grad, theirs.grad, atol=1e-4, rtol=1e-3)
    if name == "EachPooled":
        assert shortcuts.is_channels_last(fast.module.conv2.weight)


class WritesThroughAView(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv = nn.Conv2d(1, 10, 3)

    def forward(self, x):
        x = self.conv(x)
        x.view(len(x), -1).add_(1)
        return x.mean(dim=(2, 3))


def test_a_module_that_would_compute_something_else_stays_plain():
    plain, fast = pair(WritesThroughAView())
    assert torch.equal(fast(IMAGES), plain(IMAGES)) and not fast.module._forward_hooks


@pytest.mark.parametrize("p", [0.1, 0.5, 0.9])
def test_dropout_drops_its_share_keeps_the_mean_and_follows_the_seed(p):
    x = torch.ones(33, 7, 31, 31).contiguous(memory_format=torch.channels_last).requires_grad_()
    results = []
    for _ in range(2):
        torch.manual_seed(0)
        with shortcuts.Shortcuts():
            results.append(F.dropout(x, p))
            assert F.dropout(x, p, training=False) is x
    y = results[0]
    y.sum().backward()
    assert torch.equal(y, results[1]) and torch.equal(x.grad, y)
    assert (y == 0).float().mean(dim=(0, 2, 3)).tolist() == pytest.approx([p] * 7, abs=0.012)
    assert y.max().item() == pytest.approx(1 / (1 - p), rel=1e-3)
