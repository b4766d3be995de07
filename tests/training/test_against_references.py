"""The loop, its data and its calibration, each beside an independent way to get the same."""

import copy

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torch import nn

from mnist_app.data import mnist
from mnist_app.data.dataset import Dataset
from mnist_app.runs.classifier import Classifier, Wiring
from mnist_app.runs.recipe import Recipe
from mnist_app.training.batches import Batches
from mnist_app.training.calibration import calibrate
from mnist_app.training.following import Follower
from mnist_app.training.loop import fit

OPTIMIZERS = {
    "sgd": lambda weights: torch.optim.SGD(weights, 0.05),
    "momentum": lambda weights: torch.optim.SGD(weights, 0.05, momentum=0.9),
    "adam": lambda weights: torch.optim.Adam(weights, 0.05, (0.9, 0.99)),
    "adamw": lambda weights: torch.optim.AdamW(weights, 0.05, (0.9, 0.99)),
}


def plain(**settings):
    return Recipe().changed(augment=False, styles=False, **settings)


def as_bytes(images):
    return [image.tobytes() for image in images.numpy()]


def one_epoch(batches):
    return as_bytes(torch.cat([(x * 255).round().byte() for x, _ in batches]))


@pytest.mark.parametrize("schedule", ["constant", "one-cycle"])
@pytest.mark.parametrize("name", OPTIMIZERS)
def test_the_loop_gives_the_weights_of_a_plain_pytorch_loop(name, schedule):
    torch.manual_seed(0)
    batches = [(torch.randn(8, 4).double(), torch.randint(3, (8,))) for _ in range(5)]
    ours = nn.Sequential(nn.Linear(4, 6), nn.Tanh(), nn.Linear(6, 3)).double()
    theirs = copy.deepcopy(ours)
    recipe = plain(optimizer=name, schedule=schedule, lr=0.05, epochs=2, label_smoothing=0.1)
    list(fit(ours, batches, recipe))

    optimizer = OPTIMIZERS[name](theirs.parameters())
    corners = [0, 1, 0] if schedule == "one-cycle" else [1, 1, 1]
    scheduler = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: np.interp(step + 0.5, [0, 2, 10], corners)
    )
    for x, y in batches * 2:
        optimizer.zero_grad()
        nn.CrossEntropyLoss(label_smoothing=0.1)(theirs(x), y).backward()
        optimizer.step()
        scheduler.step()
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())


def test_each_epoch_has_the_same_images_in_a_new_order():
    torch.manual_seed(0)
    batches = Batches(Dataset(), plain(train_size=200, batch_size=32))
    first, second = one_epoch(batches), one_epoch(batches)
    assert len(set(first)) == 200 and set(first) == set(second)
    assert set(first[:32]) != set(second[:32])


def test_shuffling_keeps_each_image_with_its_label():
    train = Dataset().train[:200]
    labels = dict(zip(as_bytes(train.images), train.labels.tolist(), strict=True))
    for x, y in Batches(Dataset(), plain(train_size=200, batch_size=32)):
        assert [labels[image] for image in one_epoch([(x, y)])] == y.tolist()


def test_training_sees_all_of_the_training_file_but_the_validation_images():
    dataset = Dataset()
    seen = set(one_epoch(Batches(dataset, plain(batch_size=4096))))
    held_back = set(as_bytes(dataset.validation.images))
    assert (len(seen), len(held_back)) == (55_000, 5_000)
    assert seen | held_back == set(as_bytes(mnist.load("train")[0]))


@pytest.mark.parametrize("overconfidence", [0.4, 1, 3])
def test_calibration_recovers_a_known_temperature(overconfidence):
    torch.manual_seed(0)
    honest = 3 * torch.randn(4000, 10)
    labels = torch.multinomial(F.softmax(honest, dim=1), 1)[:, 0]
    temperature, _ = calibrate(honest * overconfidence, labels)
    assert temperature == pytest.approx(overconfidence, rel=0.08)


@pytest.mark.parametrize("freeze_norm", [False, True])
def test_following_a_model_does_not_change_what_it_learns(freeze_norm):
    def train(followed):
        torch.manual_seed(0)
        layers = nn.Linear(784, 8), nn.BatchNorm1d(8), nn.ReLU(), nn.Dropout(), nn.Linear(8, 10)
        model = Classifier(nn.Sequential(*layers), Wiring((784,)))
        recipe = plain(train_size=200, batch_size=32, epochs=1, freeze_norm=freeze_norm)
        batches = Batches(Dataset(), recipe)
        follower = Follower(model, batches, [], "cpu")
        for step in fit(model, batches, recipe):
            if followed:
                follower.see(step)
        return model.state_dict()

    torch.testing.assert_close(train(followed=True), train(followed=False), rtol=0, atol=0)
