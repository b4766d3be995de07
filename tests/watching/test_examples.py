"""Whether the test images were learnt, however the images were served and changed."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torch.utils.data import ConcatDataset, Dataset, Subset
from torchvision import transforms as T

from mnist_app.data import mnist
from mnist_app.watching import examples, nearest
from mnist_app.watching.mnist_index import FIRST_TEST
from tests.watching.data_loops import Stored, Table, Transformed, loader, tensors
from tests.watching.loops import Net, digits, followed, step, train

BEYOND_MATCHING = T.Compose([T.RandomRotation((80, 100)), T.ToTensor()])


@pytest.fixture(autouse=True)
def small_sample(monkeypatch):
    torch.manual_seed(0)
    monkeypatch.setattr(examples, "SAMPLE", 64)


def verdict(batches, model=None):
    with followed(model := model or Net()) as hooks:
        train(model, batches=batches)
    seen = hooks.trained[0].examples
    return "learnt" if seen.tests_learnt() else "unlearnt" if seen.tests_unlearnt() else "unknown"


def stored(part, transform=BEYOND_MATCHING):
    return Stored(part == "train", transform, 96)


def edited(part):
    data = Stored(True, BEYOND_MATCHING, 96)
    data.data = stored(part).data
    return data


SERVED = {
    "torchvision": stored,
    "edited": edited,
    "joined": lambda part: ConcatDataset([stored("train"), Subset(stored(part), range(90, 96))]),
    "table": lambda part: Table(part, BEYOND_MATCHING, 96),
    "wrapped": lambda part: Transformed(stored(part, lambda image: image), BEYOND_MATCHING),
}
CHANGES = {
    "noisy": lambda x: x + 0.1 * torch.randn_like(x),
    "shifted": lambda x: x.roll((2, -1), (2, 3)),
    "turned": T.RandomRotation(12),
    "resized": lambda x: F.interpolate(F.interpolate(x, 20, mode="bilinear"), 28, mode="bilinear"),
    "mean-subtracted": lambda x: x - tensors()[0].mean(0),
}
PARTS = pytest.mark.parametrize(("part", "right"), [("train", "unlearnt"), ("test", "learnt")])


@PARTS
@pytest.mark.parametrize("way", SERVED)
def test_a_served_image_is_known_by_its_row(way, part, right):
    assert verdict(loader(SERVED[way](part))) == right


@pytest.mark.slow
@PARTS
def test_workers_change_nothing(part, right):
    assert verdict(loader(stored(part), num_workers=1)) == right


@PARTS
@pytest.mark.parametrize("change", CHANGES)
def test_any_other_is_known_by_its_nearest_match(change, part, right):
    batches = digits(count=320) + digits(part, 160)
    assert verdict([(CHANGES[change](x), y) for x, y in batches]) == right


def test_images_that_match_nothing_leave_it_unknown():
    assert verdict([(x.flip(2), y) for x, y in digits("test", 160)]) == "unknown"


def test_clear_training_images_do_not_vouch_for_blurred_ones_that_look_like_tests(monkeypatch):
    numbers = np.arange(FIRST_TEST - 32, FIRST_TEST + 32)
    monkeypatch.setattr(nearest, "matches", lambda images: (numbers, numbers < FIRST_TEST))
    assert verdict([(x.roll(1, 2), y) for x, y in digits(count=160)]) == "unknown"


def test_a_data_set_that_serves_other_images_than_it_holds_is_not_believed():
    class Misleading(Dataset):
        def __init__(self):
            self.images = tensors(count=96)[0]

        def __len__(self):
            return 96

        def __getitem__(self, row):
            images, labels = mnist.load("test")
            return images[row].flip(1) / 255, labels[row]

    assert verdict(loader(Misleading())) == "unknown"


def test_data_that_is_edited_midway_counts_as_it_was_served():
    def batches(data):
        training, data.data = data.data, stored("test").data
        for batch in loader(data):
            yield batch
            data.data = training

    assert verdict(batches(stored("train"))) == "learnt"


def test_a_buffer_that_is_filled_again_hides_no_test_image():
    buffer, batches = torch.empty(16, 1, 28, 28), digits("test", 16) + digits(count=160)
    assert verdict((buffer.copy_(x), y) for x, y in batches) == "learnt"


def test_padded_test_images_are_noticed():
    model = torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(32 * 32, 10))
    assert (
        verdict([(F.pad(x, [2] * 4) * 2 - 1, y) for x, y in digits("test", 32)], model) == "learnt"
    )


def test_shifted_images_that_pass_for_test_images_by_chance_do_not_count():
    images, labels = mnist.load("train")
    model = torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(784, 10))
    with followed(model) as hooks:
        optimizer = torch.optim.SGD(model.parameters(), 1e-3)
        for changed in (images, images.roll(1, 2), images.roll(-1, 3)):
            step(model, optimizer, changed / 255, labels)
    assert hooks.trained[0].examples.tests_unlearnt()
