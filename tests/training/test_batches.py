import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from mnist_app.data.dataset import Dataset, combine
from mnist_app.data.examples import NONE, among
from mnist_app.datafiles import sources
from mnist_app.runs import store
from mnist_app.runs.recipe import Recipe
from mnist_app.runs.shelf import shipped
from mnist_app.training.batches import Batches
from mnist_app.training.defaults import default_recipe
from tests.data.test_mixing import noise
from tests.runs.making import drawing_file


@given(st.integers(10, 1200), st.integers(2, 700))
def test_an_epoch_holds_each_image_once_and_never_one_alone(count, batch_size):
    batches = Batches(Dataset(), Recipe(train_size=count, batch_size=batch_size))
    epoch = [images for images, _ in batches]
    assert len(epoch) == len(batches) and min(map(len, epoch)) >= 2
    assert len(torch.cat(epoch).unique(dim=0)) == count - (count % batch_size == 1)


def test_a_few_drawings_among_many_images_make_a_tenth_of_an_epoch(tmp_path):
    dataset = sources.load(["mnist", str(drawing_file(tmp_path / "shapes.jsonl"))])
    images, labels = map(torch.cat, zip(*Batches(dataset, Recipe(train_size=3015)), strict=True))
    drawn = images[labels >= 10]
    assert len(drawn) / len(images) == pytest.approx(0.1, abs=0.01)
    assert len(drawn.unique(dim=0)) == len(drawn)  # each is augmented


def test_many_own_examples_leave_room_for_the_digits():
    dataset = combine({"mnist": NONE, "mine.csv": noise({"a": 750, "b": 750})})
    labels = torch.cat([labels for _, labels in Batches(dataset, Recipe(train_size=1000))])
    counts = labels.bincount().tolist()
    assert sum(counts) == 1000 and counts[10:] == [50, 50] and min(counts[:10]) > 75


@pytest.mark.parametrize("count", [5, 1500])
def test_fine_tuning_meets_every_correction_and_rehearses_the_rest(count):
    dataset = combine({"collection:mine": noise({"4": count})}, Dataset())
    batches = Batches(dataset, default_recipe("", dataset, store.read(shipped()["MyModule"])))
    assert among(dataset.own_split("train").images, batches.images).all()
    assert batches.targets.bincount().min() > 600


def test_a_scribbles_target_is_even_and_each_epoch_has_new_ones():
    batches = Batches(Dataset(), Recipe(train_size=500, batch_size=4096, styles=True))
    [(first, targets)], [(second, _)] = batches, batches
    assert {round(share, 3) for share in targets.amax(dim=1).tolist()} == {1, 0.1}
    assert len(torch.cat([first, second]).unique(dim=0)) > len(first) + 90
