"""Stand between a script and its DataLoaders: to know each batch's rows, and to serve it sooner."""

import copy
import functools
import operator
import shutil
import sys
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple, Self
from unittest.mock import patch

from torch.utils.data import DataLoader, Dataset, IterableDataset

from mnist_app.datafiles.subsets import beneath
from mnist_app.paths import bundled

TORCHVISIONS_MNIST = "torchvision.datasets.mnist"


class Served(NamedTuple):
    loader: DataLoader
    dataset: Any  # the one beneath any `Subset`
    rows: list[int]  # in that data set
    batch: Any


class Serving:
    """`on_batch` hears of each batch just before the script gets it."""

    def __init__(self, on_batch: Callable[[Served], None]):
        self.on_batch = on_batch
        self.is_attached = False
        self.sped_up = False  # whether the script would have been slower alone
        self.patches = ExitStack()

    def attach(self) -> None:
        self.is_attached, plain_iter = True, DataLoader.__iter__
        self._patch(DataLoader, "__iter__", lambda loader: self._iterate(loader, plain_iter))
        if module := sys.modules.get(TORCHVISIONS_MNIST):
            self._supply(module.MNIST)
            return

        # torchvision takes seconds to import, so we wait until the script defines its MNIST.
        def defined(kind: type, **options: Any) -> None:
            super(Dataset, kind).__init_subclass__(**options)  # type: ignore[misc]
            if (kind.__module__, kind.__name__) == (TORCHVISIONS_MNIST, "MNIST"):
                self._supply(kind)

        self._patch(Dataset, "__init_subclass__", classmethod(defined))

    def detach(self) -> None:
        self.is_attached = False
        self.patches.close()

    def _patch(self, owner: type, name: str, value: Any) -> None:
        self.patches.enter_context(patch.object(owner, name, value))

    def _supply(self, mnist: Any) -> None:
        """torchvision finds our archives where it would download them to, and unpacks them."""
        plain_download = mnist.download

        @functools.wraps(plain_download)
        def download(dataset: Any) -> None:
            if dataset.resources == mnist.resources:  # not Fashion-MNIST, which is a subclass
                folder = Path(dataset.raw_folder)
                for archive in bundled("assets/mnist").glob("*.gz"):
                    if not (folder / archive.stem).exists():
                        folder.mkdir(parents=True, exist_ok=True)
                        shutil.copyfile(archive, folder / archive.name)
            plain_download(dataset)

        self._patch(mnist, "download", download)

    def _iterate(self, given: DataLoader, plain_iter: Callable[[Any], Any]) -> Iterator[Any]:
        loader = vars(given).get("stands_for", given)  # `loaders()` has sped itself up
        has_rows = loader.batch_sampler is not None and not isinstance(
            loader.dataset, IterableDataset
        )
        if not has_rows or not loader.in_order or loader.persistent_workers:
            return plain_iter(given)
        if loader is given and "torchvision" in sys.modules:
            from mnist_app.datafiles.batching import sped_up

            if (quick := sped_up(loader)) is not None:
                given, self.sped_up = quick, True
        given, asked = copy.copy(given), _Asked(given.batch_sampler)
        vars(given)["batch_sampler"] = asked
        return _Epoch(self, loader, plain_iter(given), asked.waiting)


class _Asked:
    """A batch sampler that notes what it gave. Workers ask for several batches ahead."""

    def __init__(self, sampler: Any):
        self.sampler = sampler
        self.waiting: deque[Any] = deque()

    def __len__(self) -> int:
        return len(self.sampler)

    def __iter__(self) -> Iterator[Any]:
        return map(self._note, self.sampler)

    def _note(self, rows: Any) -> Any:
        self.waiting.append(copy.copy(rows))  # a sampler may fill the same list again
        return rows


class _Epoch:
    """Not a generator, since `len(iter(loader))` has to work."""

    def __init__(self, serving: Serving, loader: DataLoader, batches: Any, waiting: deque[Any]):
        self.serving, self.loader, self.batches, self.waiting = serving, loader, batches, waiting
        self.in_step = True

    def __len__(self) -> int:
        return len(self.batches)

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Any:
        was_in_step, self.in_step = self.in_step, False  # an error here skips rows, or does not
        batch = next(self.batches)
        if was_in_step and self.serving.is_attached:
            try:
                dataset, rows = beneath(self.loader.dataset, self.waiting.popleft())
                rows = list(map(operator.index, rows))
            except (TypeError, LookupError):  # its examples have names, not numbers
                return batch
            self.in_step = True
            self.serving.on_batch(Served(self.loader, dataset, rows, batch))
        return batch
