import numpy as np
import torch
import torch.nn.functional as F
from torchvision.transforms.functional import affine

from mnist_app.data import mnist
from mnist_app.watching.mnist_index import FIRST_TEST, UNKNOWN
from mnist_app.watching.nearest import as_grey, numbers_of


def test_a_match_is_nearly_always_the_right_image():
    images = mnist.load("test")[0][:48] / 255
    turned = affine(F.interpolate(images, 64, mode="bilinear"), 20, [5, -3], 0.9, [0, 0])
    numbers = numbers_of(as_grey(1 - turned.repeat(1, 3, 1, 1)))
    is_right = numbers == FIRST_TEST + np.arange(48)
    assert is_right.mean() > 0.6
    assert (is_right | (numbers == UNKNOWN)).mean() > 0.9


def test_noise_and_blank_paper_match_nothing():
    torch.manual_seed(0)
    images = torch.cat([torch.rand(8, 28, 28), torch.zeros(1, 28, 28)])
    assert (numbers_of(images) == UNKNOWN).all()


def test_features_are_no_images():
    assert as_grey(torch.ones(4, 100)) is as_grey(torch.ones(4, 500)) is None
