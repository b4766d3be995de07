import torch
from torch import nn

from mnist_app.training.health import Health


def test_an_update_is_that_of_one_step():
    layer = nn.Linear(2, 2)
    health = Health(layer, torch.ones(1, 2))
    layer.weight.data *= 5
    health.before_step()
    layer.weight.data *= 2
    health.after_step(1)
    assert (health.layers[0].vitals[0].update, health.layers[0].moved) == (0.5, 0.9)
