import pytest
import torch
import torch.nn.functional as F

from mnist_app.training import shortcuts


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
