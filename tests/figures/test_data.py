import numpy as np
import torch

from mnist_app.data.dataset import Dataset
from mnist_app.figures import data
from mnist_app.runs.classifier import Wiring
from mnist_app.runs.recipe import Recipe


def pixels(figure):
    return figure.axes[0].images[0].get_array().filled(0)


def test_the_counts_are_those_of_each_split():
    table = data.count_table(Dataset())
    assert table.sum(numeric_only=True).tolist() == [55_000, 5_000, 10_000]
    assert table["test"].tolist()[:2] == [980, 1135]


def test_a_batch_follows_the_recipe_and_the_scaling_and_draws_no_random_number():
    state = torch.get_rng_state()
    plain, again, augmented = (data.given(Dataset(), Recipe(augment=a)) for a in (0, 0, 1))
    assert torch.equal(state, torch.get_rng_state())
    assert np.array_equal(pixels(plain), pixels(again))
    assert not np.array_equal(pixels(plain), pixels(augmented))
    assert "augmented" in augmented.get_suptitle()
    assert plain.axes[0].get_xlabel() == "Shape (N, 1, 28, 28), values from -1 to 1"

    flat = data.given(Dataset(), Recipe(batch_size=4), Wiring((784,), 0, 1, spare=True))
    assert flat.axes[0].get_xlabel() == "Shape (N, 784), values from 0 to 1"
    assert len(flat.axes[0].texts) == 4


def test_a_scribble_is_labelled_with_no_class():
    figure = data.given(Dataset(), Recipe(styles=True, style_share=1, train_size=30))
    assert "none" in {text.get_text() for text in figure.axes[0].texts}
