import copy

import pytest
import torch
import torch.nn.functional as F
from torch import nn

from mnist_app.training.health import Health
from mnist_app.training.recorder import Recorder


class Backwards(nn.Module):
    """Its layers are made in the opposite order to their use."""

    def __init__(self):
        super().__init__()
        self.fc = nn.Linear(2 * 26 * 26, 10)
        self.conv = nn.Conv2d(1, 2, 3)

    def forward(self, x):
        return self.fc(F.relu(self.conv(x)).flatten(1))


class Tagger(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed = nn.Embedding(9, 4)
        self.norm, self.frozen = nn.BatchNorm1d(4), nn.BatchNorm1d(4).eval()
        self.hidden = nn.Linear(4, 4)

    def forward(self, batch, *, shift):
        shift += 1
        x = self.frozen(self.norm(self.embed(batch["tokens"]).mean(dim=1)))
        x = self.hidden(x).relu()
        x += shift
        return {"logits": x}


def test_calls_come_in_forward_order_with_their_layers_and_shapes():
    model, images, calls = Backwards(), torch.rand(5, 1, 28, 28), []
    with Recorder(model, calls.append):
        logits = model(images)
    assert torch.equal(logits, model(images))
    assert [(c.name, c.layer, c.output.shape, sum(map(torch.numel, c.weights))) for c in calls] == [
        ("conv2d", "conv", (5, 2, 26, 26), 2 * 9 + 2),
        ("relu", "", (5, 2, 26, 26), 0),
        ("flatten", "", (5, 1352), 0),
        ("linear", "fc", (5, 10), 13_530),
    ]


def test_the_call_that_breaks_is_the_last_one():
    model, images, calls = Backwards(), torch.rand(5, 1, 12, 12), []
    with pytest.raises(RuntimeError) as raised, Recorder(model, calls.append):
        model(images)
    *sound, broken = calls
    assert (broken.layer, broken.tensors[0].shape, broken.error) == ("fc", (5, 200), raised.value)
    assert not any(call.error for call in sound)


def test_health_follows_any_module_and_input_and_changes_neither():
    torch.manual_seed(0)
    model, batch, shift = Tagger(), {"tokens": torch.randint(9, (32, 3))}, torch.zeros(1)
    with torch.no_grad():
        model.hidden.bias.copy_(torch.tensor([-99, 99, 99, 99]))
    health = Health(model, batch, shift=shift)
    model.hidden.weight.grad = torch.full((4, 4), 0.5)
    before = copy.deepcopy(model.state_dict())
    health.after_step(epoch=1)

    embed, hidden = health.layers
    assert (embed.name, hidden.name, hidden.activation) == ("embed", "hidden", "relu")
    assert hidden.vitals == [(1, 0.5, 0, 0.25)]  # one unit of four is dead
    assert model.training and model.norm.training and not model.frozen.training
    assert shift.item() == 0
    torch.testing.assert_close(model.state_dict(), before, rtol=0, atol=0)


def test_health_follows_a_lazy_layer_that_has_not_run_yet():
    health = Health(nn.Sequential(nn.LazyLinear(3), nn.ReLU(), nn.Linear(3, 2)), torch.rand(4, 5))
    assert [layer.name for layer in health.layers] == ["0", "2"]
