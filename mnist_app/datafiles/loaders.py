"""`mnist_app.loaders()`: a tutorial's two DataLoaders, offline and faster."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from torch.utils.data import DataLoader, Dataset
from torchvision import datasets, transforms

from mnist_app.data.dataset import Split
from mnist_app.datafiles import sources
from mnist_app.datafiles.batching import NORMALIZE, Transform, sped_up, steps_of
from mnist_app.errors import UserError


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
    if any(isinstance(step, NORMALIZE) for step in steps_of(transform)[:1]):  # it needs a tensor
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
        self.target_transform: Transform | None = None

    def __len__(self) -> int:
        return len(self.data)

    __getitem__ = datasets.MNIST.__getitem__


class Loader(DataLoader):
    def __iter__(self) -> Any:
        quick = sped_up(self)
        return DataLoader.__iter__(self if quick is None else quick)
