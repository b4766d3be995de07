import numpy as np
import pytest

from mnist_app.data import mnist
from mnist_app.watching.mnist_index import FIRST_TEST, digits_of, excerpt, numbers_of


@pytest.mark.parametrize(("mean", "std"), [(0, 1), (0.1307, 0.3081), (0.5, 0.5), (0, 1 / 255)])
def test_nearly_every_image_is_known_however_it_is_scaled(mean, std):
    for part, first in [("train", 0), ("test", FIRST_TEST)]:
        images = (mnist.load(part)[0] / 255 - mean) / std
        assert (numbers_of(excerpt(images)) == first + np.arange(len(images))).mean() > 0.9998
        assert (digits_of(numbers_of(excerpt(images))) == mnist.load(part)[1].numpy()).all()
