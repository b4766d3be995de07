"""What the loop is fed. Everything that changes its data is in this file."""

import math
from collections.abc import Iterator

import torch
import torch.nn.functional as F
from torch import Tensor

from mnist_app.data.augment import augment
from mnist_app.data.dataset import NO_CLASS, Dataset, Split
from mnist_app.data.mnist import to_unit
from mnist_app.runs.recipe import Recipe

# A few drawings of one's own would be lost in MNIST, so they come round more often.
OWN_SHARE = 0.1
MAX_REPEATS = 100
FEW_IMAGES = 2000  # these show too few hands, so augmentation has to invent more
PREPARED_AT_ONCE = 512  # images; calls on a small batch cost more than their arithmetic


class Batches:
    """Each pass over this is an epoch: shuffled (B, 1, 28, 28) images in 0..1, and targets."""

    def __init__(self, dataset: Dataset, recipe: Recipe, device: str = "cpu"):
        self.dataset, self.recipe = dataset, recipe
        train, own = sample(dataset, recipe.train_size)
        self.real = len(train)
        self.generated = round(self.real * recipe.style_share) if recipe.styles else 0
        if self.generated:
            train += dataset.generate(self.generated)
        self.images, self.targets = train.images.to(device), train.labels.to(device)
        if self.generated:  # the right answer for a scribble is "all are equally likely"
            labels, classes = self.targets, len(dataset.classes)
            self.targets = F.one_hot(labels.clamp(min=0), classes).float()
            self.targets[labels == NO_CLASS] = 1 / classes

        wanted = (self.real - own) * OWN_SHARE / (1 - OWN_SHARE)
        repeats = min(MAX_REPEATS, round(wanted / own)) if own else 0
        self.repeated = own if repeats > 1 else 0
        again = torch.arange(own).repeat(max(0, repeats - 1))
        self.rows = torch.cat([torch.arange(len(train)), again])
        # Batch norm needs two images or more, so one that would be alone sits an epoch out.
        self.size = len(self.rows) - (len(self.rows) % recipe.batch_size == 1)
        self.epochs_begun = 0

    def __len__(self) -> int:
        return math.ceil(self.size / self.recipe.batch_size)

    def __iter__(self) -> Iterator[tuple[Tensor, Tensor]]:
        if self.generated and self.epochs_begun:  # new ones, whose labels come in the same order
            self.images[self.real :] = self.dataset.generate(self.generated).images
        self.epochs_begun += 1

        order = self.rows[torch.randperm(len(self.rows))[: self.size]].to(self.images.device)
        size = self.recipe.batch_size
        for rows in order.split(math.ceil(PREPARED_AT_ONCE / size) * size):
            images, targets = self._prepare(rows)
            yield from zip(images.split(size), targets.split(size), strict=True)

    def _prepare(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        images = to_unit(self.images.index_select(0, rows))
        if self.recipe.augment:
            images = augment(images, boldly=self.real < FEW_IMAGES)
        elif self.repeated and (repeated := rows < self.repeated).any():
            images[repeated] = augment(images[repeated])  # exact copies would teach nothing
        return images, self.targets[rows]


def sample(dataset: Dataset, size: int) -> tuple[Split, int]:
    """`size` training images, and how many own examples among built-in ones are put first."""
    train = dataset.train
    if dataset.own.splits.count("train") in (0, len(train)):
        return train[:size], 0
    is_own = dataset.is_own("train")
    own_rows, other_rows = is_own.nonzero()[:, 0], (~is_own).nonzero()[:, 0]
    # Before any of them is repeated to fill their share, the rest of them get a turn.
    own = max(int(is_own[:size].sum()), min(len(own_rows), round(size * OWN_SHARE)))
    return train[torch.cat([own_rows[:own], other_rows[: size - own]])], own
