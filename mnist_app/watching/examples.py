"""Know the examples that a loop is given: which are MNIST's, and which it has learnt from.

An image is known by a sketch of three of its rows, which no scaling changes. This runs at every
step, so it is in NumPy, whose small operations are quicker.
"""

import functools
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from mnist_app.adopting.scaling import Scaling
from mnist_app.data import mnist
from mnist_app.runs.classifier import SIDE

FIRST_TEST, TOTAL = 60_000, 70_000  # MNIST's images are numbered, with the test images last
PADDED = 32
ROWS = slice(9, 20, 5)
SKETCH_SIZE = 8
TOLERANCE = 1e-4
MIN_GREYS = 8  # in those rows; with fewer, as in a plain 1, two images can be alike there
BY_CHANCE = 1 / 2000  # at most, of other images, such as shifted ones, pass for one of MNIST's
BUCKETS = 2**20
MAX_WAITING = 4096  # images; looking many up at once is quicker
MAX_HASHED = 100_000  # examples that are not MNIST's


class Examples:
    def __init__(self) -> None:
        self.learnt = np.zeros(TOTAL + 1, bool)  # the last stands for all other images
        self.rows = np.empty((MAX_WAITING, 3, SIDE), np.float32)
        self.waiting = 0  # images in `rows`
        self.hashes: set[int] = set()
        self.count = self.looked_up = self.strangers = 0
        self.scaling: Scaling | None = None  # known once an image is known to be MNIST's
        self.worth_a_look = np.ones(BUCKETS + 2, bool)
        self.next_sieve = FIRST_TEST // 2

    def learn(self, inputs: Tensor) -> None:
        self.count += inputs.shape[0]
        if (images := _images(inputs)) is not None:
            end = self.waiting + len(images)
            if end > MAX_WAITING:
                self.catch_up()
                self._note(images[:, ROWS])
            else:
                self.rows[self.waiting : end] = images[:, ROWS]
                self.waiting = end
        elif self.count <= MAX_HASHED:
            self.hashes.update(_hashes(inputs))

    def catch_up(self) -> None:
        if self.waiting:
            self._note(self.rows[: self.waiting])
            self.waiting = 0

    def _note(self, rows: np.ndarray) -> None:
        sketches = _sketches(rows)
        numbers = _look_up(sketches[self.worth_a_look[_buckets(sketches)]])
        self.learnt[numbers] = True
        self.strangers += int(np.count_nonzero(numbers == TOTAL))
        self.looked_up += len(rows)
        if self.looked_up >= self.next_sieve:  # what it has learnt need not be looked up again
            buckets = _buckets(_index().sketches[~self.learnt[_index().numbers]])
            self.worth_a_look[:] = False
            self.worth_a_look[np.concatenate([buckets - 1, buckets, buckets + 1])] = True
            self.next_sieve *= 2

    def known(self) -> int:
        """How many of MNIST's images it has learnt from."""
        return int(np.count_nonzero(self.learnt[:TOTAL])) if self._surely_learnt(0) else 0

    def distinct(self) -> int:
        return self.known() or len(self.hashes) or FIRST_TEST

    def tests_learnt(self) -> int:
        return self._surely_learnt(FIRST_TEST)

    def _surely_learnt(self, first: int) -> int:
        self.catch_up()
        if not self.looked_up:
            return 0
        count = int(np.count_nonzero((self.learnt & _index().unmistakable)[first:]))
        return count if count > self.strangers * BY_CHANCE else 0

    def numbers(self, inputs: Tensor) -> np.ndarray:
        """Each image's number in MNIST, or TOTAL if it is not there."""
        if (images := _images(inputs)) is None:
            return np.full(len(inputs), TOTAL)
        numbers = _look_up(_sketches(images[:, ROWS]))
        if not self.scaling and (known := _index().unmistakable[numbers]).any():
            self.scaling = _scaling(images[known][:64], numbers[known][:64])
        return numbers

    def are_learnt(self, inputs: Tensor, numbers: np.ndarray) -> bool:
        """Whether this is a part of the training set, and so no validation."""
        self.catch_up()
        if self.hashes:
            return self.hashes.issuperset(_hashes(inputs))
        return bool((self.learnt[numbers] & (numbers < FIRST_TEST)).mean() > 0.9)


def pixel_range(inputs: Tensor) -> tuple[float, float] | None:
    """The values of paper and of ink, for images on a plain background."""
    if inputs.numel() < len(inputs) * SIDE * SIDE or (inputs == inputs.min()).float().mean() < 0.2:
        return None
    return inputs.min().item(), inputs.max().item()


def labels_of(numbers: np.ndarray) -> Tensor:
    return _index().labels[numbers]


class _Index(NamedTuple):
    sketches: np.ndarray  # sorted by their first column
    borders: np.ndarray  # halfway between neighbours in that column
    numbers: np.ndarray
    labels: Tensor  # by number
    unmistakable: np.ndarray  # by number, and False for TOTAL


def _images(inputs: Tensor) -> np.ndarray | None:
    """(B, 28, 28), if these have the size of MNIST's images, with or without padding."""
    size = inputs.numel() // inputs.shape[0]
    if size not in (SIDE * SIDE, PADDED * PADDED):
        return None
    values = (inputs if inputs.dtype is torch.float32 else inputs.float()).numpy(force=True)
    if size == PADDED * PADDED:
        return values.reshape(-1, PADDED, PADDED)[:, 2:-2, 2:-2]
    return values.reshape(-1, SIDE, SIDE)


@functools.cache
def _directions() -> Tensor:
    """Each sums to 0, so that adding a number to every pixel has no effect."""
    directions = np.random.default_rng(0).normal(size=(3 * SIDE, SKETCH_SIZE))
    return torch.from_numpy(directions - directions.mean(axis=0)).float().T.contiguous()


def _sketches(rows: np.ndarray) -> np.ndarray:
    # NumPy's matrix product would start threads of its own, beside the training's.
    with torch.autocast("cpu", enabled=False):
        lengths = _directions() @ torch.from_numpy(rows).flatten(1).float().T  # (8, N)
    return (lengths * (lengths * lengths).sum(dim=0).rsqrt()).nan_to_num(0, 0, 0).numpy().T


def _buckets(sketches: np.ndarray) -> np.ndarray:
    return ((sketches[:, 0] + 1) * (BUCKETS / 2)).astype(int)


@functools.cache
def _index() -> _Index:
    images, labels = zip(mnist.load("train"), mnist.load("test"), strict=True)
    sketches = np.concatenate([_sketches(part[:, 0, ROWS].numpy()) for part in images])
    numbers = sketches[:, 0].argsort()
    keys = sketches[numbers, 0]
    rows = np.concatenate([part[:, 0, ROWS].flatten(1).numpy() for part in images])
    greys = 1 + np.count_nonzero(np.diff(np.sort(rows.astype(np.int16))), axis=1)
    unmistakable = np.append(greys >= MIN_GREYS, False)
    alike = np.linalg.norm(np.diff(sketches[numbers], axis=0), axis=1) < 2 * TOLERANCE
    unmistakable[numbers[1:][alike]] = unmistakable[numbers[:-1][alike]] = False
    borders = (keys[1:] + keys[:-1]) / 2
    return _Index(sketches[numbers], borders, numbers, torch.cat(labels), unmistakable)


def _look_up(sketches: np.ndarray) -> np.ndarray:
    index = _index()
    nearest = index.borders.searchsorted(sketches[:, 0])
    numbers, left = np.full(len(sketches), TOTAL), np.arange(len(sketches))
    for offset in (0, -1, 1, -2, 2):  # rounding can swap neighbours
        places = (nearest[left] + offset).clip(0, TOTAL - 1)
        gaps = index.sketches[places] - sketches[left]
        same = np.einsum("ij,ij->i", gaps, gaps) < TOLERANCE**2
        numbers[left[same]] = index.numbers[places[same]]
        if not len(left := left[~same]):
            break
    return numbers


def _scaling(given: np.ndarray, numbers: np.ndarray) -> Scaling:
    train, test = mnist.load("train")[0], mnist.load("test")[0]
    images = [train[n] if n < FIRST_TEST else test[n - FIRST_TEST] for n in numbers.tolist()]
    pixels = torch.stack(images).numpy() / 255
    std = float(pixels.std() / given.std(dtype=float))
    mean = float(pixels.mean() - given.mean(dtype=float) * std)
    return Scaling(round(mean, 5) + 0, 1 / 255 if round(1 / std, 2) == 255 else round(std, 5))


def _hashes(inputs: Tensor) -> list[int]:
    return [hash(row.tobytes()) for row in inputs.float().numpy(force=True)]
