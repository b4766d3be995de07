import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from mnist_app.custom.data import sources
from mnist_app.data.dataset import Dataset
from mnist_app.runs.recipe import Recipe
from mnist_app.training.batches import Batches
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


def test_a_scribbles_target_is_even_and_each_epoch_has_new_ones():
    batches = Batches(Dataset(), Recipe(train_size=500, batch_size=4096, styles=True))
    [(first, targets)], [(second, _)] = batches, batches
    assert {round(share, 3) for share in targets.amax(dim=1).tolist()} == {1, 0.1}
    assert len(torch.cat([first, second]).unique(dim=0)) > len(first) + 90
