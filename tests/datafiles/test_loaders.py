"""`mnist_app.loaders`, against torchvision's MNIST in a DataLoader."""

import shutil
from itertools import islice

import pytest
import torch
from torch.utils.data import DataLoader, random_split
from torchvision import datasets
from torchvision import transforms as v1
from torchvision.transforms import v2

import mnist_app
from mnist_app.data import mnist
from mnist_app.datafiles.batching import sped_up
from mnist_app.errors import UserError
from mnist_app.paths import bundled
from tests.support import picture


class ByItsOwnMean(v1.Normalize):
    def forward(self, image):
        return image - image.mean()


USUAL = v1.Compose([v1.ToTensor(), v1.Normalize((0.1307,), (0.3081,))])
V2 = [v2.ToImage(), v2.ToDtype(torch.float32, scale=True), v2.Normalize([0.5], [0.5])]
FAST = {
    "ToTensor": v1.ToTensor(),
    "Normalize": USUAL,
    "in place": v1.Compose([v1.ToTensor(), v1.Normalize(0.5, 0.5, inplace=True)]),
    "v2": v2.Compose(V2),
    "v2 bytes": v2.ToImage(),
    "flatten": v1.Compose([USUAL, v1.Lambda(lambda x: x.view(-1))]),
    "subclass": v1.Compose([v1.ToTensor(), ByItsOwnMean(0, 1), v1.Normalize(0.5, 0.5)]),
    "random on tensors": v1.Compose([USUAL, v1.RandomErasing()]),
}
ONE_BY_ONE = {
    "random on pictures": v1.Compose([v1.RandomRotation(15), v1.RandomCrop(28, 2), USUAL]),
    "v2 random": v2.Compose([*V2, v2.RandomHorizontalFlip()]),
    "PIL's own": lambda image: USUAL(image.rotate(90).resize((32, 32))),
}


@pytest.fixture(scope="module")
def theirs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("torchvision")
    shutil.copytree(bundled("assets/mnist"), folder / "MNIST/raw")
    return datasets.MNIST(folder, download=True)  # only unpacks our archives


def first_batches(loader, seed=0):
    """With a random number between them, as dropout would draw."""
    torch.manual_seed(seed)
    return [(*batch, torch.rand(1)) for batch in islice(loader, 3)]


@pytest.mark.parametrize("name", FAST | ONE_BY_ONE)
def test_a_seed_gives_torchvisions_very_batches(theirs, name):
    theirs.transform = (FAST | ONE_BY_ONE)[name]
    loader = mnist_app.loaders(24, theirs.transform)[0]
    assert (sped_up(loader) is not None) == (name in FAST)
    ours = first_batches(loader)
    expected = first_batches(DataLoader(theirs, 24, shuffle=True))
    torch.testing.assert_close(ours, expected, rtol=0, atol=0)
    assert type(ours[0][0]) is type(expected[0][0])


def test_it_has_what_tutorials_use(theirs):
    train, test = mnist_app.loaders()
    assert isinstance(train, DataLoader) and train.batch_size == 64
    assert (len(train), len(train.dataset), len(test), len(test.dataset)) == (
        938,
        60000,
        157,
        10000,
    )
    assert torch.equal(train.dataset.data, theirs.data)
    image, label = train.dataset[0]
    assert (image.shape, image.max(), label) == ((1, 28, 28), 1, 5)
    part, _ = random_split(train.dataset, [10, 59_990])
    assert next(iter(DataLoader(part, 4)))[0].shape == (4, 1, 28, 28)
    assert not torch.equal(next(iter(train))[1], next(iter(train))[1])


@pytest.mark.parametrize("batch_size", [7, 9999, 20_000])
def test_the_test_loader_gives_every_image_in_order(batch_size):
    loader = mnist_app.loaders(batch_size, v1.Normalize(0.5, 0.5))[1]
    images, labels = zip(*loader, strict=True)
    assert len(images) == len(loader) and {len(batch) for batch in images[:-1]} <= {batch_size}
    assert torch.equal(torch.cat(images), (mnist.load("test")[0] / 255 - 0.5) / 0.5)
    assert torch.equal(torch.cat(labels), mnist.load("test")[1])


def test_changes_to_the_dataset_reach_its_loader_and_nothing_else():
    test = mnist_app.loaders()[1]
    test.dataset.data[:], test.dataset.targets[:] = 255, 3
    test.dataset.transform = v1.Compose([v1.ToTensor(), v1.Normalize(0, 0.5)])
    images, labels = next(iter(test))
    assert images.unique().tolist() == [2] and labels.unique().tolist() == [3]
    images, labels = next(iter(mnist_app.loaders()[1]))
    assert images.min() == 0 and labels[0] == 7


def test_a_small_folder_of_pictures(tmp_path):
    for label in "27":
        (tmp_path / label).mkdir()
        for width in (5, 9, 14):
            image = picture(label, width=width).rotate(width, fillcolor="white")
            image.save(tmp_path / label / f"{width}.png")
    train, test = mnist_app.loaders(data=tmp_path)
    ((images, labels),) = train
    assert images.shape == (6, 1, 28, 28) and sorted(labels.tolist()) == [0, 0, 0, 1, 1, 1]
    assert train.dataset.classes == ["2", "7"] and list(test) == []


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"batch_size": 0}, "whole number"),
        ({"batch_size": USUAL}, "whole number"),
        ({"transform": [v1.ToTensor()]}, "Compose"),
        ({"data": "minst"}, "no data set"),
        ({"data": []}, "no data set"),
    ],
)
def test_bad_arguments_are_explained(options, message):
    with pytest.raises(UserError, match=message):
        mnist_app.loaders(**options)
