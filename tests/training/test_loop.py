import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

from mnist_app.errors import UserError
from mnist_app.models import NeuralNetwork
from mnist_app.runs.recipe import Recipe
from mnist_app.training.loop import fit, shuffled_batches

POINTS = torch.tensor([[-1.2, 3.1], [-0.9, 2.9], [-0.5, 2.6], [2.3, -1.1], [2.7, -1.5]])
CLASSES = torch.tensor([0, 0, 0, 1, 1])
RECIPE = Recipe(optimizer="sgd", schedule="constant", lr=0.5, batch_size=2, epochs=3)


def test_a_small_network_learns_five_points():
    torch.manual_seed(123)
    model = NeuralNetwork(2, 2)
    assert sum(weight.numel() for weight in model.parameters()) == 752
    list(fit(model, POINTS, CLASSES, RECIPE))
    assert model(POINTS).argmax(dim=1).tolist() == CLASSES.tolist()
    assert model(torch.tensor([[-0.8, 2.8], [2.6, -1.6]])).argmax(dim=1).tolist() == [0, 1]


def test_a_last_batch_of_one_does_not_break_batch_norm():
    steps = list(fit(nn.Sequential(nn.Linear(2, 2), nn.BatchNorm1d(2)), POINTS, CLASSES, RECIPE))
    assert [len(step.batch) for step in steps] == [2, 3] * 3
    assert steps[-1].done == steps[-1].total


@given(st.integers(2, 300), st.integers(2, 70))
def test_batches_hold_every_example_once(count, batch_size):
    batches = shuffled_batches(count, batch_size)
    assert sorted(torch.cat(batches).tolist()) == list(range(count))
    assert min(map(len, batches)) >= 2


def test_a_diverging_loss_suggests_a_lower_rate():
    torch.manual_seed(0)
    with pytest.raises(UserError, match="lower learning rate"):
        list(
            fit(NeuralNetwork(2, 2), POINTS * 100, 1 - CLASSES, RECIPE.changed(lr=1000, epochs=20))
        )


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ({"lr": float("nan")}, "Learning rate"),
        ({"lr": 0}, "Learning rate"),
        ({"epochs": None}, "Epochs needs a value"),
        ({"epochs": 1.5}, "Epochs"),
        ({"batch_size": 1}, "Batch size"),
        ({"optimizer": ["sgd"]}, "Optimiser"),
        ({"train_size": 60_000}, "55000"),
    ],
)
def test_a_bad_setting_is_named(setting, cause):
    with pytest.raises(UserError, match=cause):
        Recipe().changed(**setting)
