import pytest
import torch
import torch.nn.functional as F
from torch import nn

from mnist_app.data.dataset import Dataset
from mnist_app.data.mnist import to_unit
from mnist_app.runs.classifier import Classifier, Wiring
from mnist_app.runs.recipe import Recipe
from mnist_app.training.batches import Batches
from mnist_app.training.following import MAX_PAUSES, Follower, validate
from mnist_app.training.loop import fit


def following(**settings):
    model, recipe = Classifier(nn.Linear(784, 10), Wiring((784,))), Recipe().changed(**settings)
    batches = Batches(Dataset(), recipe)
    follower = Follower(model, batches, [], "cpu")
    for step in fit(model, batches, recipe):
        follower.see(step)
        yield follower, step


@pytest.mark.parametrize(("size", "count"), [(300, 500), (7000, 700)])
def test_each_epoch_has_what_a_script_would_print(size, count):
    held_out, printed, total, right = Dataset().validation[:count], [], 0, 0
    for follower, step in following(train_size=size, epochs=3):
        total += F.cross_entropy(step.logits, step.targets, reduction="sum").item()
        right += (step.logits.argmax(1) == step.targets).sum().item()
        if follower.epoch.is_integer():
            with torch.no_grad():
                loss = F.cross_entropy(follower.model(to_unit(held_out.images)), held_out.labels)
            printed.append([follower.epoch, total / size, right / size, loss.item(), count])
            total = right = 0
    printed[-1][-2:] = None, None  # scoring adds those
    for row, expected in zip(follower.epochs(), printed, strict=True):
        training = [row.epoch, row.training_loss, row.training_accuracy]
        held = [row.validation_loss, row.validation_count]
        assert training + held == pytest.approx(expected, abs=1e-4)


def test_of_many_short_epochs_only_some_are_validated():
    *_, (follower, _) = following(train_size=10, epochs=100)
    validated = [row.epoch for row in follower.epochs() if row.validation_count]
    assert len(follower.epochs()) == 100 and MAX_PAUSES / 2 < len(validated) <= MAX_PAUSES
    assert validated == [point.epoch for point in follower.validation]


def test_the_curve_is_of_validation_images_and_never_of_test_images():
    torch.manual_seed(0)
    model, sample = Classifier(nn.Linear(784, 10), Wiring((784,))), Dataset().validation[:500]
    loss = nn.functional.cross_entropy(model(sample.images / 255), sample.labels).item()
    assert validate(model, Dataset(), 0, "cpu")[0].loss == pytest.approx(loss, abs=1e-4)
