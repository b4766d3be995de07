"""Copies of some of what a watched model was given, from which its run is made."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.utils.data import ConcatDataset, Subset

from mnist_app.runs.classifier import SIDE

MAX_TRAINED, MAX_TESTED = 6000, 10_000  # images
MAX_SETS = 2  # validation and test
MAX_PIXELS = 10_000 * 32 * 32  # so fewer, if they are large


@dataclass(frozen=True)
class Batch:
    inputs: Tensor  # as they were before `forward`, which may change them in place
    labels: Tensor | None
    data: object  # the DataLoader's data set, if there was one

    @property
    def source(self) -> Any:
        """The whole data set that `data` is a part of."""
        data = self.data
        while isinstance(data, Subset | ConcatDataset):
            data = data.dataset if isinstance(data, Subset) else data.datasets[0]
        return data

    def __getitem__(self, rows: slice | Tensor) -> "Batch":
        labels = None if self.labels is None else self.labels[rows]
        return Batch(self.inputs[rows], labels, self.data)


class Samples:
    def __init__(self) -> None:
        self.training: list[Batch] = []  # spread evenly over the whole of it
        self.tests: dict[int, list[Batch]] = {}  # the latest test of each data set
        self.every = 1  # of the training batches, one in this many is kept
        self._trained = 0
        self._tested: dict[int, tuple[int, int]] = {}  # when each test was made, and its size

    def wants(self, batches: int) -> bool:
        return batches % self.every == 0

    def trained(self, inputs: Tensor, labels: Tensor | None, data: object) -> None:
        if not _are_images(inputs):
            self.every *= 2
            return
        self.training.append(_kept(inputs, labels, data))
        self._trained += len(inputs)
        if self._trained > _most(inputs, MAX_TRAINED) and len(self.training) > 1:
            self.training, self.every = self.training[::2], self.every * 2
            self._trained = sum(len(batch.inputs) for batch in self.training)

    def tested(self, inputs: Tensor, labels: Tensor | None, data: object, seen: int) -> None:
        """`seen` counts the examples learnt so far, and so tells one test from the next."""
        key = id(data)
        when, size = self._tested.pop(key, (seen, 0))
        if when != seen or key not in self.tests:
            self.tests[key], size = [], 0
        if _are_images(inputs) and size < _most(inputs, MAX_TESTED):
            self.tests[key].append(_kept(inputs, labels, data))
        self._tested[key] = seen, size + len(inputs)
        for oldest in list(self._tested)[:-MAX_SETS]:  # a loop may make a data set for each test
            del self._tested[oldest], self.tests[oldest]

    def of_training(self) -> Batch | None:
        return _joined(self.training)

    def of_test(self) -> Batch | None:
        """That of a data set which calls itself a test set, or else the latest."""
        tests = [test for key in self._tested if (test := _joined(self.tests[key]))][::-1]
        return max(tests, key=lambda one: getattr(one.source, "train", None) is False, default=None)


def _joined(batches: list[Batch]) -> Batch | None:
    """Those that are like the last, and only those with labels if any has them."""
    batches = [one for one in batches if one.labels is not None] or batches
    if not batches:
        return None
    batches = [one for one in batches if one.inputs.shape[1:] == batches[-1].inputs.shape[1:]]
    labels = [one.labels for one in batches if one.labels is not None]
    inputs = torch.cat([one.inputs for one in batches])
    return Batch(inputs, torch.cat(labels) if labels else None, batches[-1].data)


def _are_images(inputs: Tensor) -> bool:
    return inputs.numel() >= len(inputs) * SIDE * SIDE


def _most(inputs: Tensor, images: int) -> int:
    return min(images, MAX_PIXELS * len(inputs) // inputs.numel())


def _kept(inputs: Tensor, labels: Tensor | None, data: object) -> Batch:
    most = _most(inputs, MAX_TESTED)  # a whole data set may be one batch
    rows = slice(None, None, -(-len(inputs) // most))
    images = inputs.detach()[rows].to("cpu", torch.float32, copy=True)
    return Batch(images, None if labels is None else labels[rows].to("cpu", copy=True), data)
