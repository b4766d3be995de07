"""What DataLoaders have handed to the script, and the images as their data sets hold them."""

import functools
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import ConcatDataset, DataLoader, Dataset, TensorDataset

from mnist_app.checkup.lines import Line, learners_line
from mnist_app.datafiles.subsets import beneath
from mnist_app.runs.classifier import SIDE
from mnist_app.training.outputs import tensors_in
from mnist_app.watching.serving import Served

RANDOM_TRANSFORM = re.compile(
    r"\b(Random[A-Z]\w+|ColorJitter|ElasticTransform|\w*GaussianNoise|\w+Augment(Wide)?|AugMix)\b"
)
KEPT = 3  # batches; a framework may fetch one ahead, and a loop may zip two loaders
MAX_PASSES = 64  # that a batch may wait for its own
MAX_WRAPPERS = 4


@dataclass(slots=True)
class Lap:
    """One `iter(loader)`."""

    size: int  # examples; 0 if the loader does not say
    line: Line
    has_begun: bool = False
    is_plain: bool = False  # its latest images were known by their pixels, and needed no more


@dataclass(slots=True)
class Delivery:
    served: Served
    lap: Lap
    is_first: bool  # of its lap
    images: Tensor
    labels: Tensor | None
    originals: np.ndarray | None  # (B, 28, 28), before any transform
    shaken: str  # the random transform that was applied to it


def source_of(
    inputs: Tensor, targets: Tensor | None, offered: Sequence[Delivery]
) -> Delivery | None:
    """The batch that a pass was given. It may have been moved to a GPU, or changed on its way."""
    address, size = inputs.data_ptr(), inputs.shape[0]
    for one in offered:
        if one.images.data_ptr() == address and len(one.served.rows) == size:
            return one
    offered = [one for one in offered if len(one.served.rows) == size]
    for one in offered:
        if _equal(inputs[0], one.images[0]) and _equal(inputs[-1], one.images[-1]):
            return one
    if targets is None:
        return None
    for one in offered:
        if targets is one.labels or targets.data_ptr() == one.images.data_ptr():
            return one
        if one.labels is not None and len(one.labels.unique()) > 3 and _equal(targets, one.labels):
            return one
    return None


class Deliveries:
    def __init__(self) -> None:
        self.laps: dict[int, Lap] = {}  # each loader's latest, by its id
        self.lap: Lap | None = None  # the latest of all
        self.recent: tuple[Delivery, ...] = ()  # newest first
        self.passes = 0  # since the newest
        self.shaken = ""  # a random transform that has run since the last batch or pass

    def started(self, iterator: Any, args: Any, kwargs: Any) -> None:
        loader = vars(args[0]).get("stands_for", args[0])
        if len(self.laps) > 100:  # a loop may make a loader for each step
            del self.laps[next(iter(self.laps))]
        self.laps.pop(id(loader), None)
        self.lap = self.laps[id(loader)] = Lap(_size(loader), learners_line())

    def served(self, served: Served) -> None:
        lap, shaken, self.shaken = self.laps.get(id(served.loader)), self.shaken, ""
        tensors = [part for part in tensors_in(served.batch) if part.dim()]
        if not lap or not tensors or tensors[0].shape[0] != len(served.rows):
            return
        if served.loader.num_workers:  # its transforms run in other processes
            found = RANDOM_TRANSFORM.search(repr(getattr(served.dataset, "transform", None)))
            shaken = found[0] if found else ""
        labels = next((t for t in tensors[1:] if t.dim() == 1 and not t.is_floating_point()), None)
        images = None if lap.is_plain and not shaken else originals(served.dataset, served.rows)
        delivery = Delivery(served, lap, not lap.has_begun, tensors[0], labels, images, shaken)
        self.recent, self.passes, lap.has_begun = (delivery, *self.recent[: KEPT - 1]), 0, True

    def applied(self, transform: type) -> None:
        self.shaken = _name_if_random(transform) or self.shaken

    def offer(self) -> tuple[tuple[Delivery, ...], str]:
        """For a pass that begins now: the batches that it may get, and what shook it since."""
        self.passes += 1
        if self.passes > MAX_PASSES:
            self.recent = ()
        shaken, self.shaken = self.shaken, ""
        return self.recent, shaken


def originals(dataset: Any, rows: list[int], depth: int = MAX_WRAPPERS) -> np.ndarray | None:
    """Those rows of the 28×28 images that a data set holds now, without its transforms."""
    dataset, rows = beneath(dataset, rows)
    if type(dataset) is ConcatDataset:
        return _of_several(dataset, rows, depth)
    if not depth or not hasattr(dataset, "__len__"):
        return None
    is_tensors = isinstance(dataset, TensorDataset)
    for value in dataset.tensors if is_tensors else getattr(dataset, "__dict__", {}).values():
        if isinstance(value, Dataset):
            if hasattr(value, "__len__") and len(value) == len(dataset):
                return originals(value, rows, depth - 1)
        elif _are_images(value) and len(value) == len(dataset):
            if isinstance(value, Tensor) and (not value.is_cpu or value.dtype is torch.bfloat16):
                chosen = value[rows].float().numpy(force=True)
            else:  # NumPy takes rows sooner
                table = value.numpy(force=True) if isinstance(value, Tensor) else value
                chosen = getattr(table, "iloc", table)[np.array(rows)]
            pixels = np.asarray(chosen).reshape(len(rows), -1)
            return pixels[:, -SIDE * SIDE :].reshape(-1, SIDE, SIDE)  # a table starts with labels
    return None


def _of_several(dataset: ConcatDataset, rows: list[int], depth: int) -> np.ndarray | None:
    images, starts = np.empty((len(rows), SIDE, SIDE), np.float32), [0, *dataset.cumulative_sizes]
    places = np.array(rows) % starts[-1]
    parts = np.searchsorted(starts, places, side="right") - 1
    for part in np.unique(parts):
        inner = (places[parts == part] - starts[part]).tolist()
        if (found := originals(dataset.datasets[part], inner, depth)) is None:
            return None
        images[parts == part] = found
    return images


def _are_images(value: Any) -> bool:
    """A tensor, an array or a DataFrame, with numbers for 28×28 pixels in each row."""
    if not isinstance(value, Tensor | np.ndarray) and type(value).__name__ != "DataFrame":
        return False
    if math.prod(value.shape[1:]) not in (SIDE * SIDE, SIDE * SIDE + 1):
        return False
    return isinstance(value, Tensor) or np.asarray(value[:1]).dtype.kind in "fiu"


@functools.cache
def _name_if_random(kind: type) -> str:
    return kind.__name__ if RANDOM_TRANSFORM.match(kind.__name__) else ""


def _size(loader: DataLoader) -> int:
    sampler = getattr(loader.batch_sampler, "sampler", None)
    size = len(sampler) if hasattr(sampler, "__len__") else 0  # type: ignore[arg-type]
    return size - size % loader.batch_size if loader.drop_last and loader.batch_size else size


def _equal(one: Tensor, other: Tensor) -> bool:
    return torch.equal(one.flatten().cpu().float(), other.flatten().cpu().float())
