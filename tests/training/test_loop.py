import pytest
import torch
from torch import nn

from mnist_app.models import NeuralNetwork
from mnist_app.runs.recipe import Recipe
from mnist_app.training.loop import fit, learning_rate

POINTS = torch.tensor([[-1.2, 3.1], [-0.9, 2.9], [-0.5, 2.6], [2.3, -1.1], [2.7, -1.5]])
CLASSES = torch.tensor([0, 0, 0, 1, 1])
BATCHES = [(POINTS[::2], CLASSES[::2]), (POINTS[1::2], CLASSES[1::2])]
RECIPE = Recipe().changed(optimizer="sgd", schedule="constant", lr=0.5, epochs=3)


def test_a_small_network_learns_five_points():
    torch.manual_seed(123)
    model = NeuralNetwork(2, 2)
    assert sum(weight.numel() for weight in model.parameters()) == 752
    assert [step.done for step in fit(model, BATCHES, RECIPE)] == [1, 2, 3, 4, 5, 6]
    assert model(POINTS).argmax(dim=1).tolist() == CLASSES.tolist()
    assert model(torch.tensor([[-0.8, 2.8], [2.6, -1.6]])).argmax(dim=1).tolist() == [0, 1]


def test_a_diverging_loss_ends_the_loop():
    torch.manual_seed(0)
    batches = [(POINTS * 100, 1 - CLASSES)]
    *sound, last = fit(NeuralNetwork(2, 2), batches, RECIPE.changed(lr=1000, epochs=20))
    assert last.diverged and last.done < 20 and not any(step.diverged for step in sound)


@pytest.mark.parametrize("optimizer", ["sgd", "momentum", "adam", "adamw"])
def test_weight_decay_shrinks_the_weights(optimizer):
    def size_after(decay):
        torch.manual_seed(0)
        model = NeuralNetwork(2, 2)
        list(fit(model, BATCHES, RECIPE.changed(optimizer=optimizer, lr=0.01, weight_decay=decay)))
        return model.layers[2].weight.norm()

    assert size_after(5) < 0.9 * size_after(0)


def test_one_cycle_peaks_after_a_fifth_of_training():
    rates = [learning_rate(Recipe(lr=2), progress) for progress in (0, 0.1, 0.2, 0.6, 1)]
    assert rates == pytest.approx([0, 1, 2, 1, 0])


def test_frozen_batch_norm_keeps_its_statistics():
    model = nn.Sequential(nn.Linear(2, 2), nn.BatchNorm1d(2))
    list(fit(model, BATCHES, RECIPE.changed(freeze_norm=True)))
    assert model[1].running_mean.tolist() == [0, 0]
    list(fit(model, BATCHES, RECIPE))
    assert model[1].running_mean.tolist() != [0, 0]
