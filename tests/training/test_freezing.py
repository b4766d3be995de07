from collections import OrderedDict

import pytest
import torch
from torch import nn

from mnist_app.errors import UserError
from mnist_app.runs.recipe import SETTINGS, Recipe
from mnist_app.training.freezing import freeze
from mnist_app.training.loop import fit


def network():
    block = nn.Sequential(nn.Linear(4, 4), nn.BatchNorm1d(4), nn.Dropout(0.1))
    return nn.Sequential(OrderedDict(block=block, norm=nn.BatchNorm1d(4), fc=nn.Linear(4, 2)))


@pytest.mark.parametrize("optimizer", SETTINGS["optimizer"].choices)
def test_a_frozen_block_stays_bit_for_bit_and_the_rest_learns(optimizer):
    model = network()
    before = {key: tensor.clone() for key, tensor in model.state_dict().items()}
    recipe = Recipe().changed(optimizer=optimizer, weight_decay=1, freeze="block")
    freeze(model, recipe.freeze)
    list(fit(model, [(torch.randn(8, 4), torch.arange(8) % 2)], recipe))
    for key, tensor in model.state_dict().items():
        assert tensor.equal(before[key]) == key.startswith("block."), key
    assert model.block[2].training


@pytest.mark.parametrize("name", ["fc2", "block.2", "fc.weight"])
def test_a_wrong_name_lists_the_right_ones(name):
    with pytest.raises(UserError, match=r"from: block, block\.0, block\.1, norm, fc\.$"):
        freeze(network(), [name])


def test_freezing_everything_is_refused():
    with pytest.raises(UserError, match="nothing is left to learn"):
        freeze(network(), ["block", "norm", "fc"])
