"""`mnist_app.loaders()`: a tutorial's two DataLoaders, offline and faster.

torchvision turns each image into a PIL picture and back, which takes far longer than a small
model's step. These loaders give the same batches, but prepare many images at once.
"""

import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import torch
from PIL import Image
from torch import Tensor
from torch.utils.data import DataLoader, Dataset, default_collate
from torchvision import transforms
from torchvision.transforms import v2

from mnist_app.data.dataset import Split
from mnist_app.data.mnist import to_unit
from mnist_app.datafiles import sources
from mnist_app.errors import UserError
from mnist_app.training.batches import in_batches

Transform = Callable[[Any], Any]

TO_TENSOR = (transforms.ToTensor, v2.ToTensor)
NORMALIZE = (transforms.Normalize, v2.Normalize)
# These treat a batch as they would each of its images. A subclass may not, so types must match.
SAFE_ON_A_BATCH = (*NORMALIZE, transforms.ConvertImageDtype, v2.ToDtype, v2.ToPureTensor)


def loaders(
    batch_size: int = 64,
    transform: Transform | None = None,
    data: str | Path | Sequence[str | Path] = "mnist",
) -> tuple[DataLoader, DataLoader]:
    """`(train_loader, test_loader)`, for anything that `--data` takes. Only the first shuffles.

    `transform` is given each image as a PIL picture, as in torchvision. Without one, a batch of
    images is a (B, 1, 28, 28) tensor in 0..1.
    """
    if not isinstance(batch_size, int) or batch_size < 1:
        raise UserError(f"batch_size must be a whole number from 1 up, not {batch_size!r}.")
    if transform is None:
        transform = transforms.ToTensor()
    if not callable(transform):
        raise UserError("transform must be one transform. Put several in transforms.Compose.")
    if any(isinstance(step, NORMALIZE) for step in _steps(transform)[:1]):  # it needs a tensor
        transform = transforms.Compose([transforms.ToTensor(), transform])
    names = [data] if isinstance(data, str | Path) else data
    if not names:
        raise UserError('data names no data set. Give one, such as "mnist".')

    dataset = sources.load([str(name) for name in names])
    dataset.fetch()
    for note in dataset.notes:
        print(note, file=sys.stderr)
    # A tutorial trains on all 60,000 images, and sets aside its own validation set if it wants one.
    train = Images(dataset.train + dataset.validation, dataset.classes, transform)
    test = Images(dataset.test, dataset.classes, transform)
    return Loader(train, batch_size, shuffle=True), Loader(test, batch_size)


class Images(Dataset):
    """Stands in for `torchvision.datasets.MNIST`, and has its attributes."""

    def __init__(self, split: Split, classes: Sequence[str], transform: Transform):
        # Copies, since a learner may change them.
        self.data = split.images[:, 0].clone()  # (N, 28, 28) bytes
        self.targets = split.labels.clone()
        self.classes, self.transform = list(classes), transform

    def __len__(self) -> int:
        return len(self.data)

    def __getitem__(self, row: int) -> tuple[Any, int]:
        return self.transform(Image.fromarray(self.data[row].numpy())), int(self.targets[row])


class Loader(DataLoader):
    dataset: Images
    batch_size: int

    def __iter__(self) -> Iterator[Any]:  # type: ignore[override]
        # Made in any case: it draws a random number, so a seed then gives torchvision's order.
        one_by_one = super().__iter__()
        at_once, rest = _divided(self.dataset.transform)
        return self._batches(at_once, rest) if at_once and len(self) else one_by_one

    def _batches(self, at_once: list[Transform], rest: list[Transform]) -> Iterator[list[Any]]:
        targets = torch.as_tensor(self.dataset.targets)
        for_many, for_one = transforms.Compose(at_once), transforms.Compose(rest)

        def prepare(rows: Tensor) -> tuple[Tensor, Tensor]:
            images = self.dataset.data.index_select(0, rows).unsqueeze(1)
            return for_many(images).as_subclass(Tensor), targets[rows]

        order = torch.tensor(list(self.sampler))
        for images, labels in in_batches(order, self.batch_size, prepare):
            yield [default_collate(list(map(for_one, images))) if rest else images, labels]


def _divided(transform: Transform) -> tuple[list[Transform], list[Transform]]:
    """The first steps, which can take a whole batch of bytes, and those that need one image."""
    first, *rest = _steps(transform) or [transform]
    safe = []
    while rest and type(rest[0]) in SAFE_ON_A_BATCH:
        safe.append(rest.pop(0))
    if type(first) in TO_TENSOR:
        return [to_unit, *safe], rest
    if type(first) is v2.ToImage and not rest:  # later steps could miss its kind of tensor
        return [first, *safe], []
    return [], [transform]


def _steps(transform: Any) -> list[Transform]:
    if type(transform) in (transforms.Compose, v2.Compose):
        return [step for inner in transform.transforms for step in _steps(inner)]
    return [transform]
