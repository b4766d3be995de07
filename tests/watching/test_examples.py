import numpy as np
import pytest
import torch.nn.functional as F

from mnist_app.data import mnist
from mnist_app.watching.examples import FIRST_TEST, TOTAL, Examples


@pytest.mark.parametrize(("mean", "std"), [(0, 1), (0.1307, 0.3081), (0.5, 0.5), (0, 1 / 255)])
def test_nearly_every_image_is_known_however_it_is_scaled(mean, std):
    examples = Examples()
    for part, first in [("train", 0), ("test", FIRST_TEST)]:
        images = (mnist.load(part)[0] / 255 - mean) / std
        assert (examples.numbers(images) == first + np.arange(len(images))).mean() > 0.999
    assert examples.scaling == (mean, std)


def test_changed_training_images_are_never_taken_for_test_images():
    examples, images = Examples(), mnist.load("train")[0]
    examples.learn(images)  # one of these has the same three rows as a test image
    assert examples.tests_learnt() == 0
    for changed in (images.roll(1, 2), images.roll(-1, 3), images > 127, images[:9] * 0):
        examples.learn(changed)
    assert examples.tests_learnt() == 0


def test_test_images_are_noticed_late_in_a_training_and_when_padded():
    examples = Examples()
    for _ in range(2):
        examples.learn(mnist.load("train")[0])
    examples.learn(F.pad(mnist.load("test")[0], [2] * 4) / 127.5 - 1)
    assert examples.tests_learnt() > 9000
    assert examples.distinct() == pytest.approx(TOTAL, abs=20)
