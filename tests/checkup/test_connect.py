"""Our searches for an input that fits must never hide the module's own error."""

import pytest
import torch

from mnist_app.checkup import budget, connect
from mnist_app.checkup.examine import check
from mnist_app.source.catalog import Model

CAPSULES = """
    from torch import nn

    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.conv, self.out = nn.Conv2d(1, 8, 9), nn.Linear(8, 10)

        def forward(self, x):
            assert len(x) <= 11 and x.size(2) <= {largest}, "a search went on too long"
            return self.out(self.conv(x).view(len(x), {capsules}, 8).mean(dim=1))  # 64, 128 or 512
"""


def first_finding(write, **sizes):
    return check(Model(write(CAPSULES.format(**sizes)), "Net").blueprint()).findings[0]


def test_a_search_that_runs_out_of_time_leaves_the_first_error(write, monkeypatch):
    assert first_finding(write, largest=32, capsules=24 * 24).kind == "larger-input"
    monkeypatch.setattr(connect, "LARGER_SECONDS", -1)
    error = first_finding(write, largest=32, capsules=24 * 24)
    assert (error.level, error.line) == ("error", 11) and "[11, 576, 8]" in error.message


def test_the_search_for_a_batch_size_has_a_limit_too(write, monkeypatch):
    source = CAPSULES.replace("len(x), {capsules}", "8, 400").format(largest=999)
    blueprint = Model(write(source), "Net").blueprint()
    assert check(blueprint).errors[0].kind == "fixed-batch-size"
    monkeypatch.setattr(connect, "GUESSING_SECONDS", -1)
    assert "[8, 400, 8]" in check(blueprint).errors[0].message


@pytest.mark.parametrize(("stride", "is_run"), [(1, False), (16, True)])
def test_a_huge_convolution_is_not_begun(monkeypatch, stride, is_run):
    monkeypatch.setattr(budget, "MAX_PRODUCTS", 10_000)
    results = []
    with budget.Budget(60):
        results.append(torch.nn.Conv2d(1, 1, 16, stride)(torch.zeros(1, 1, 32, 32)))
    assert bool(results) == is_run
