"""Whatever a script does with its DataLoader, it gets what it would have got without us."""

import contextlib
import copy
import random
import subprocess
import sys
from unittest.mock import patch

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch.utils import data
from torch.utils.data import DataLoader, Subset, TensorDataset, default_collate
from torchvision import datasets
from torchvision import transforms as v1
from torchvision.transforms import v2

import mnist_app
from mnist_app.data import mnist
from mnist_app.datafiles.batching import sped_up
from mnist_app.watching.serving import Serving

SIZE = 48


@contextlib.contextmanager
def serving():
    heard = []
    one = Serving(heard.append)
    one.heard = heard
    one.attach()
    try:
        yield one
    finally:
        one.detach()


class Small(datasets.MNIST):
    def __init__(self, transform=None, target_transform=None):
        images, labels = mnist.load("test")
        self.data, self.targets = images[:SIZE, 0].clone(), labels[:SIZE].clone()
        self.transform, self.target_transform = transform, target_transform


class Inverted(Small):
    def __getitem__(self, row):
        image, label = super().__getitem__(row)
        return 1 - image, label


class WithRows(Small):
    def __getitems__(self, rows):
        return [(self[row][0], int(row) % 10) for row in rows]


class Jittered(v1.Normalize):
    def forward(self, image):
        return image / image.sum() + torch.rand(())


def noisy(image):
    return image + np.random.rand() + random.random() + torch.rand(()) + image.stride()[0]


def random_label(label):
    return label if torch.rand(()) < 0.5 else 9 - label


def shuffling_collate(pairs):
    return default_collate([pairs[n] for n in torch.randperm(len(pairs))])


def usual():
    return v1.Compose([v1.ToTensor(), v1.Normalize((0.1307,), (0.3081,))])


def as_v2(*more):
    return v2.Compose([v2.ToImage(), v2.ToDtype(torch.float32, scale=True), *more])


TRANSFORMS = [
    v1.ToTensor,
    usual,
    usual,
    lambda: v1.Compose([v1.ToTensor(), v1.Normalize(0.5, 0.3, inplace=True)]),
    lambda: v1.Compose([usual(), noisy]),
    lambda: v1.Compose([usual(), v1.GaussianBlur(3), v1.Resize(20), v1.Resize(28)]),
    lambda: v1.Compose([v1.ToTensor(), Jittered(0, 1), v1.RandomErasing()]),
    lambda: v1.Compose([v1.RandomRotation(20), usual()]),
    lambda: as_v2(v2.Normalize([0.5], [0.3])),
    lambda: as_v2(v2.RandomHorizontalFlip()),
]
PARTS = [
    lambda whole: whole,
    lambda whole: data.random_split(whole, [0.75, 0.25])[0],
    lambda whole: Subset(whole, range(5, 40)),
    lambda whole: Subset(Subset(whole, torch.randperm(SIZE)), np.arange(-30, 0)),
    lambda whole: whole + whole,
]
ORDERS = [
    lambda size: {"batch_size": 10},
    lambda size: {"batch_size": 16, "shuffle": True},
    lambda size: {"batch_size": 7, "shuffle": True, "drop_last": True},
    lambda size: {"batch_size": 9, "shuffle": True, "generator": torch.Generator().manual_seed(1)},
    lambda size: {"batch_size": 8, "sampler": data.SubsetRandomSampler(range(0, size, 2))},
    lambda size: {"batch_size": 8, "sampler": data.WeightedRandomSampler([1] * size, 20)},
    lambda size: {"batch_sampler": [[3, 1, 4], [1], [5, 9, 2, 6]]},
]
EDITS = [
    lambda whole: None,
    lambda whole: whole.data.copy_(255 - whole.data),
    lambda whole: setattr(whole, "data", whole.data.transpose(1, 2)),
    lambda whole: setattr(whole, "targets", whole.targets.flip(0)),
    lambda whole: setattr(whole, "targets", whole.targets.tolist()),
    lambda whole: setattr(whole, "targets", whole.targets.float() / 2),
    lambda whole: setattr(whole, "transform", v1.Compose([v1.RandomCrop(28, 2), v1.ToTensor()])),
    lambda whole: getattr(whole.transform, "transforms", []).append(v1.Normalize(1, 2)),
    lambda whole: setattr(whole, "target_transform", random_label),
]


def script(seed, **options):
    """Train for two epochs in a style that the seed picks. Returns all that came of it."""
    pick = random.Random(seed).choice
    for set_seed in (torch.manual_seed, np.random.seed, random.seed):
        set_seed(seed)
    kind = pick([Small] * 5 + [Inverted, WithRows])
    whole = kind(pick(TRANSFORMS)(), pick([None, None, None, random_label]))
    part = pick(PARTS)(whole)
    collate = pick([None, None, None, shuffling_collate])
    loader = DataLoader(part, collate_fn=collate, **pick(ORDERS)(len(part)), **options)
    edit, when = pick(EDITS), pick(range(1, 5))
    model = nn.Sequential(nn.Conv2d(1, 2, 5, 4), nn.Dropout(), nn.Flatten(), nn.Linear(72, 10))
    optimizer, batches, strides = torch.optim.SGD(model.parameters(), 0.01), [], []
    for _ in range(2):
        for batch in loader:
            images, labels = batch
            batches.append(batch)
            strides.append((type(batch), type(images), images.stride()))
            optimizer.zero_grad()
            F.cross_entropy(model(images), labels).backward()
            optimizer.step()
            if len(batches) == when:
                edit(whole)
    tensors = batches, model.state_dict(), torch.get_rng_state()
    return tensors, strides, np.random.rand(), random.random()


def is_sped_up_and_the_same(seed, **options):
    tensors, *rest = script(seed, **options)
    with serving() as served:
        our_tensors, *our_rest = script(seed, **options)
    torch.testing.assert_close(our_tensors, tensors, rtol=0, atol=0, equal_nan=True)
    assert our_rest == rest, seed
    return served.sped_up


def test_batches_weights_and_random_state_are_those_of_the_unwatched_script():
    assert 30 < sum(map(is_sped_up_and_the_same, range(100))) < 70


@pytest.mark.slow
def test_the_same_with_forked_workers():
    options = {"num_workers": 2, "multiprocessing_context": "fork"}
    assert sum(is_sped_up_and_the_same(seed, **options) for seed in range(10)) > 2


@pytest.mark.slow
def test_the_same_with_a_spawned_worker(tmp_path):
    with serving():
        whole = datasets.MNIST(tmp_path, False, usual(), download=True)
    part = Subset(whole, range(40))

    def epoch(**options):
        torch.manual_seed(0)
        return list(DataLoader(part, 16, shuffle=True, num_workers=1, **options))

    with serving() as served:
        ours = epoch(multiprocessing_context="spawn")
    torch.testing.assert_close(ours, epoch(), rtol=0, atol=0)
    assert served.sped_up and len(served.heard) == 3


@pytest.mark.parametrize("workers", [0, pytest.param(2, marks=pytest.mark.slow)])
@pytest.mark.parametrize("kind", [Small, Inverted])
def test_each_batch_comes_with_its_rows_beneath_any_subset(kind, workers):
    whole = kind(v1.ToTensor())
    part = Subset(data.random_split(whole, [40, 8])[0], torch.arange(3, 33))
    loader = DataLoader(part, 4, shuffle=True, num_workers=workers)  # made before the watching
    with serving() as served:
        for batch in loader:
            last = served.heard[-1]
            assert (last.loader, last.dataset) == (loader, whole) and last.batch is batch
            assert batch[0].equal(torch.stack([whole[row][0] for row in last.rows]))
    assert len(served.heard) == 8 and served.sped_up == (kind is Small)


def test_our_own_loaders_give_their_rows_and_were_fast_already():
    loader = mnist_app.loaders(5)[1]
    with serving() as served:
        next(iter(loader))
    assert served.heard[0][:3] == (loader, loader.dataset, [0, 1, 2, 3, 4]) and not served.sped_up


def test_torchvision_is_asked_for_a_few_images_and_not_for_each():
    with (
        patch.object(v1.functional, "to_tensor", wraps=v1.functional.to_tensor) as calls,
        serving(),
    ):
        assert len(list(DataLoader(Small(usual()), 8))) == 6
    assert 0 < calls.call_count < SIZE / 2


def test_a_loader_that_disagrees_with_torchvision_is_left_alone():
    loader = DataLoader(Small(v1.ToTensor()), 8)
    with patch.object(v1.ToTensor, "__call__", lambda *_: torch.ones(1, 28, 28)), serving() as one:
        assert next(iter(loader))[0].min() == 1 and not one.sped_up


def test_an_error_is_torchvisions_own():
    loader = DataLoader(Small(v1.Compose([v1.ToTensor(), v1.Normalize([0.5] * 3, [0.5] * 3)])), 8)
    with serving(), pytest.raises(RuntimeError, match=r"shape \[1, 28, 28\]"):
        next(iter(loader))


@pytest.mark.parametrize("seed", range(20))
def test_every_grey_is_scaled_to_torchvisions_very_number(seed):
    mean, std = np.random.default_rng(seed).random(2).tolist()
    whole = Small(v1.Compose([v1.ToTensor(), v1.Normalize([mean], [std])]))
    whole.data[-1] = torch.arange(784).view(28, 28) % 256
    assert next(iter(sped_up(DataLoader(whole, SIZE))))[0][-1].equal(whole[-1][0])


def test_another_default_type_is_kept():
    loader = DataLoader(Small(usual()), 8)
    torch.set_default_dtype(torch.float64)
    try:
        with serving() as served:
            ours = next(iter(loader))[0]
        assert served.sped_up and ours.dtype == torch.float64 and ours.equal(next(iter(loader))[0])
    finally:
        torch.set_default_dtype(torch.float32)


def test_other_kinds_of_loader_work_and_claim_no_rows():
    class Stream(data.IterableDataset):
        def __iter__(self):
            return iter(range(4))

    with serving() as served:
        assert len(list(DataLoader(Stream(), 2))) == 2
        assert len(list(DataLoader(Small(usual()), None))) == SIZE
        assert next(iter(DataLoader({"a": 1, "b": 2}, 2, sampler="ba"))).tolist() == [2, 1]
    assert served.heard == []


def test_all_is_undone_and_the_loader_is_never_changed():
    before = DataLoader.__iter__, datasets.MNIST.download, dict(vars(data.Dataset))
    loader = DataLoader(TensorDataset(torch.arange(6)), 2)
    fields = copy.copy(vars(loader))
    with serving() as served:
        batches = iter(loader)
        assert len(batches) == 3 and next(batches)[0].tolist() == [0, 1]
    assert next(batches)[0].tolist() == [2, 3] and len(served.heard) == 1
    assert (DataLoader.__iter__, datasets.MNIST.download, vars(data.Dataset)) == before
    assert vars(loader) == fields


def test_fashion_mnist_is_not_given_our_digits(tmp_path):
    with patch.object(datasets.MNIST, "download"), serving(), pytest.raises(RuntimeError):
        datasets.FashionMNIST(tmp_path, download=True)
    assert not list(tmp_path.rglob("*.gz"))


@pytest.mark.slow
def test_mnist_needs_no_network_though_torchvision_is_imported_later(tmp_path):
    code = """
import sys, urllib.request
from mnist_app.watching.serving import Serving
serving = Serving(print)
serving.attach()
assert "torchvision" not in sys.modules
urllib.request.urlopen = None
from torchvision import datasets
print(datasets.MNIST(sys.argv[1], train=False, download=True).targets[:3].tolist())
serving.detach()
assert not hasattr(datasets.MNIST.download, "__wrapped__")
"""
    printed = subprocess.check_output([sys.executable, "-c", code, tmp_path], text=True)
    assert printed == "[7, 2, 1]\n"


@pytest.mark.parametrize("option", [{"persistent_workers": True}, {"worker_init_fn": print}])
def test_workers_that_keep_or_set_up_their_data_set_are_left_alone(option):
    assert sped_up(DataLoader(Small(usual()), 8, num_workers=1)) is not None
    assert sped_up(DataLoader(Small(usual()), 8, num_workers=1, **option)) is None


def test_workers_that_stay_get_the_learners_own_loader():
    loader = DataLoader(Small(usual()), 8, num_workers=1, persistent_workers=True)
    with patch.object(DataLoader, "__iter__", lambda given: iter([given])), serving():
        assert next(iter(loader)) is loader


def test_a_script_that_replaces_torchvisions_method_is_left_alone():
    plain = datasets.MNIST.__getitem__
    with patch.object(datasets.MNIST, "__getitem__", lambda *args: (plain(*args)[0], 0)), serving():
        assert next(iter(DataLoader(Small(usual()), 8)))[1].max() == 0


def test_no_rows_are_claimed_after_a_batch_that_failed():
    batches = DataLoader([0, 1, None, 3, 4, 5], 2)
    with serving() as served:
        next(epoch := iter(batches))
        with pytest.raises(TypeError):
            next(epoch)
        assert next(epoch).tolist() == [4, 5]
    assert [one.rows for one in served.heard] == [[0, 1]]
