"""Know each of MNIST's images by a sketch of three of its rows, which no scaling changes.

This is done for every image that a loop is given, so it is in NumPy, whose small operations are
quicker.
"""

import functools
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from mnist_app.data import mnist
from mnist_app.runs.classifier import SIDE

FIRST_TEST, UNKNOWN = 60_000, 70_000  # the images are numbered, with the test images last
PADDED = 32
ROWS = slice(9, 20, 5)
WIDTH = 3 * SIDE
SKETCH_SIZE = 8
TOLERANCE = 1e-4
MIN_GREYS = 8  # in those rows; with fewer, as in a plain 1, two images can be alike there
BUCKETS = 2**19


def excerpt(inputs: Tensor) -> np.ndarray:
    """A copy of some values of each example: those three rows, or else an even choice."""
    is_plain = inputs.dtype is torch.float32 and inputs.is_cpu and not inputs.requires_grad
    values = inputs.numpy() if is_plain else inputs.float().numpy(force=True)
    size = values.size // len(values)
    if size == SIDE * SIDE:
        return values.reshape(-1, SIDE, SIDE)[:, ROWS].copy()
    if size == PADDED * PADDED:
        return values.reshape(-1, PADDED, PADDED)[:, 2:-2, 2:-2][:, ROWS].copy()
    places = np.linspace(0, size - 1, WIDTH + 2)[1:-1].round().astype(int)
    return values.reshape(len(values), -1)[:, places].reshape(-1, 3, SIDE)


def numbers_of(excerpts: np.ndarray) -> np.ndarray:
    """Each image's number in MNIST, or UNKNOWN."""
    index, sketches = _index(), _sketches(excerpts)
    places = index.nearest.take(((sketches[:, 0] + 1) * (BUCKETS / 2)).astype(int))
    numbers = _numbers_at(places, sketches)
    left = (numbers == UNKNOWN).nonzero()[0]  # a bucket may hold several
    nearest = index.borders.searchsorted(sketches[left, 0])
    for offset in (0, -1, 1, -2, 2):  # rounding can swap neighbours
        if len(left):
            numbers[left] = found = _numbers_at(nearest + offset, sketches[left])
            left, nearest = left[found == UNKNOWN], nearest[found == UNKNOWN]
    return numbers


def _numbers_at(places: np.ndarray, sketches: np.ndarray) -> np.ndarray:
    gaps = _index().sketches.take(places, axis=0, mode="clip") - sketches
    is_same = np.einsum("ij,ij->i", gaps, gaps) < TOLERANCE**2
    return np.where(is_same, _index().numbers.take(places, mode="clip"), UNKNOWN)


def unmistakable() -> np.ndarray:
    """By number: whether no other image has that sketch, or is likely to get it by a shift."""
    return _index().unmistakable


def digits_of(numbers: np.ndarray) -> np.ndarray:
    """-1 for UNKNOWN."""
    return _index().digits[numbers]


def all_images() -> list[Tensor]:
    """The training images and the test images, as (N, 28, 28) bytes."""
    return [mnist.load(part)[0][:, 0] for part in ("train", "test")]


class _Index(NamedTuple):
    sketches: np.ndarray  # sorted by their first column
    numbers: np.ndarray  # of those
    borders: np.ndarray  # halfway between neighbours in that column
    nearest: np.ndarray  # for each bucket of that column, a place among them
    digits: np.ndarray
    unmistakable: np.ndarray


@functools.cache
def _directions() -> Tensor:
    """Each sums to 0, so that adding a number to every pixel has no effect."""
    directions = np.random.default_rng(0).normal(size=(WIDTH, SKETCH_SIZE))
    return torch.from_numpy(directions - directions.mean(axis=0)).float().T.contiguous()


def _sketches(excerpts: np.ndarray) -> np.ndarray:
    # NumPy's matrix product would start threads of its own, beside the training's.
    with torch.autocast("cpu", enabled=False):
        lengths = _directions() @ torch.from_numpy(excerpts).flatten(1).float().T  # (8, N)
    return (lengths * (lengths * lengths).sum(dim=0).rsqrt()).nan_to_num_(0, 0, 0).numpy().T


@functools.cache
def _index() -> _Index:
    excerpts = np.concatenate([part.numpy()[:, ROWS] for part in all_images()])
    sketches = _sketches(excerpts)
    numbers = sketches[:, 0].argsort()
    sketches = np.ascontiguousarray(sketches[numbers])
    borders = (sketches[1:, 0] + sketches[:-1, 0]) / 2
    buckets = ((borders + 1) * (BUCKETS / 2) + 0.5).astype(int)
    nearest = np.bincount(buckets, minlength=BUCKETS + 2).cumsum(dtype=np.int32)
    rows = np.sort(excerpts.reshape(-1, WIDTH).astype(np.int16))
    is_sure = np.append(1 + np.count_nonzero(np.diff(rows), axis=1) >= MIN_GREYS, False)
    alike = np.linalg.norm(np.diff(sketches, axis=0), axis=1) < 2 * TOLERANCE
    is_sure[numbers[1:][alike]] = is_sure[numbers[:-1][alike]] = False
    digits = np.concatenate([mnist.load("train")[1], mnist.load("test")[1], [-1]])
    return _Index(sketches, numbers, borders, nearest, digits, is_sure)
