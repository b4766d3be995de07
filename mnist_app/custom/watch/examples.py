"""Know the examples that a loop is given: which are MNIST's, and which it has learnt from."""

import functools
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from mnist_app.custom.scaling import Scaling
from mnist_app.data import mnist
from mnist_app.runs.classifier import SIDE

FIRST_TEST, TOTAL = 60_000, 70_000  # MNIST's images are numbered, with the test images last
PADDED = 32
SKETCH_SIZE = 8
TOLERANCE = 1e-3
MAX_WAITING = 4096  # sketches; looking many up at once is quicker
MAX_HASHED = 100_000  # examples that are not MNIST's


class Examples:
    def __init__(self) -> None:
        self.learnt = torch.zeros(TOTAL + 1, dtype=torch.bool)  # the last stands for all others
        self.waiting: list[Tensor] = []
        self.hashes: set[int] = set()
        self.count = 0
        self.scaling: Scaling | None = None  # known once an image is known to be MNIST's

    def learn(self, inputs: Tensor) -> None:
        self.count += inputs.shape[0]
        if (pixels := pixels_of(inputs)) is not None:
            self.waiting.append(pixels @ _directions(pixels.device))
        elif self.count <= MAX_HASHED:
            self.hashes.update(_hashes(inputs))

    def is_full(self, batch_size: int) -> bool:
        return len(self.waiting) * batch_size >= MAX_WAITING

    def catch_up(self) -> None:
        if self.waiting:
            self.learnt[_look_up(torch.cat(self.waiting).cpu())] = True
            self.waiting.clear()

    def distinct(self) -> int:
        self.catch_up()
        return int(self.learnt[:TOTAL].sum()) or len(self.hashes) or FIRST_TEST

    def tests_learnt(self) -> int:
        self.catch_up()
        return int(self.learnt[FIRST_TEST:TOTAL].sum())

    def numbers(self, inputs: Tensor) -> Tensor:
        """Each image's number in MNIST, or TOTAL if it is not there."""
        if (pixels := pixels_of(inputs)) is None:
            return torch.full((len(inputs),), TOTAL)
        numbers = _look_up((pixels @ _directions(pixels.device)).cpu())
        if not self.scaling and (known := numbers < TOTAL).any():
            self.scaling = _scaling(pixels.cpu()[known], numbers[known])
        return numbers

    def are_learnt(self, inputs: Tensor, numbers: Tensor) -> bool:
        """Whether this is a part of the training set, and so no validation."""
        self.catch_up()
        if self.hashes:
            return self.hashes.issuperset(_hashes(inputs))
        return bool((self.learnt[numbers] & (numbers < FIRST_TEST)).all())


def pixels_of(inputs: Tensor) -> Tensor | None:
    """(B, 784), if these have the size of MNIST's images, with or without padding."""
    size = inputs.numel() // inputs.shape[0]
    if size == PADDED * PADDED:
        inputs = inputs.reshape(-1, PADDED, PADDED)[:, 2:-2, 2:-2]
    elif size != SIDE * SIDE:
        return None
    return inputs.reshape(-1, SIDE * SIDE).float()


def pixel_range(inputs: Tensor) -> tuple[float, float] | None:
    """The values of paper and of ink, for images on a plain background."""
    if inputs.numel() < len(inputs) * SIDE * SIDE or (inputs == inputs.min()).float().mean() < 0.2:
        return None
    return inputs.min().item(), inputs.max().item()


def labels_of(numbers: Tensor) -> Tensor:
    return _index().labels[numbers]


class _Index(NamedTuple):
    sketches: Tensor  # sorted by their first column
    borders: Tensor  # halfway between neighbours in that column
    numbers: Tensor
    labels: Tensor  # by number


@functools.cache
def _directions(device: torch.device) -> Tensor:
    """An image's sketch is its length along these. Each sums to 0, so a shift has no effect."""
    directions = torch.randn(SIDE * SIDE, SKETCH_SIZE, generator=torch.Generator().manual_seed(0))
    return (directions - directions.mean(dim=0)).float().to(device)


@functools.cache
def _index() -> _Index:
    images, labels = zip(mnist.load("train"), mnist.load("test"), strict=True)
    parts = (part.flatten(1).float() for split in images for part in split.split(500))
    sketches = F.normalize(torch.cat([part @ _directions(part.device) for part in parts]))
    keys, numbers = sketches[:, 0].sort()
    return _Index(sketches[numbers], (keys[1:] + keys[:-1]) / 2, numbers, torch.cat(labels))


def _look_up(sketches: Tensor) -> Tensor:
    index, sketches = _index(), F.normalize(sketches.float())  # so that scaling has no effect
    nearest = torch.searchsorted(index.borders, sketches[:, 0].contiguous())
    numbers, left = torch.full((len(sketches),), TOTAL), torch.arange(len(sketches))
    for offset in (0, -1, 1, -2, 2):  # rounding can swap neighbours
        places = (nearest[left] + offset).clamp(0, TOTAL - 1)
        same = (index.sketches[places] - sketches[left]).norm(dim=1) < TOLERANCE
        numbers[left[same]] = index.numbers[places[same]]
        left = left[~same]
    return numbers


def _scaling(given: Tensor, numbers: Tensor) -> Scaling:
    train, test = mnist.load("train")[0], mnist.load("test")[0]
    images = [train[n] if n < FIRST_TEST else test[n - FIRST_TEST] for n in numbers[:64].tolist()]
    pixels, given = torch.stack(images).double() / 255, given[:64].double()
    std = (pixels.std() / given.std()).item()
    mean = (pixels.mean() - given.mean() * std).item()
    return Scaling(round(mean, 5) + 0, 1 / 255 if round(1 / std, 2) == 255 else round(std, 5))


def _hashes(inputs: Tensor) -> list[int]:
    return [hash(row.tobytes()) for row in inputs.detach().float().cpu().numpy()]
