"""MNIST as tensors, read from the archives that ship with the app."""

import functools

from torch import Tensor

from mnist_app.data import idx
from mnist_app.data.classes import DIGITS
from mnist_app.paths import bundled

CLASSES = DIGITS


@functools.cache
def load(part: idx.Part) -> tuple[Tensor, Tensor]:
    """Return (N, 1, 28, 28) images of bytes, and their (N,) labels."""
    return idx.load(bundled("assets/mnist"), part)


def to_unit(images: Tensor) -> Tensor:
    """Scale bytes to 0..1, the range of every image in this app."""
    return images.float().div_(255)
