"""What a model learns from: classes, and images of them in three splits."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import torch
from torch import Tensor

from mnist_app.data import fashion, mnist
from mnist_app.data.classes import DIGITS, MAX_CLASSES, in_order
from mnist_app.data.examples import MAX_EXAMPLES, NONE, Examples, SplitName, pool, to_bytes
from mnist_app.data.generated import scribbles, styles
from mnist_app.errors import UserError

BUILT_IN = {"mnist": mnist, "fashion": fashion}
# Both have 60,000 training images, of which we keep the last 5,000 for validation.
BUILT_IN_SIZES: dict[SplitName, int] = {"train": 55_000, "validation": 5_000, "test": 10_000}
MIN_PER_CLASS = 2
NO_CLASS = -1  # a scribble's label
SCRIBBLE_SHARE = 0.4  # of the generated examples


@dataclass(frozen=True)
class Split:
    images: Tensor  # (N, 1, 28, 28) bytes
    labels: Tensor  # (N,) places in the data set's classes

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, rows: slice | Tensor) -> "Split":
        return Split(self.images[rows], self.labels[rows])

    def __add__(self, other: "Split") -> "Split":
        if not self or not other:  # spares a copy
            return self or other
        return Split(torch.cat([self.images, other.images]), torch.cat([self.labels, other.labels]))


@dataclass(frozen=True)
class Dataset:
    """Built-in sets, which are read when needed, and a person's own examples."""

    classes: tuple[str, ...] = DIGITS
    sources: Mapping[str, int] = field(default_factory=lambda: {"mnist": 70_000})  # and sizes
    own: Examples = NONE
    notes: tuple[str, ...] = ()  # what the person should be told about their data

    @property
    def built_in(self) -> list[str]:
        return [name for name in self.sources if name in BUILT_IN]

    @property
    def ink(self) -> bool:
        """Whether a drawing is the kind of thing that it shows. Fashion holds photographs."""
        return list(self.sources) != ["fashion"]

    @property
    def train(self) -> Split:
        return self._split("train")

    @property
    def validation(self) -> Split:
        return self._split("validation")

    @property
    def test(self) -> Split:
        return self._split("test")

    def size(self, split: SplitName) -> int:
        return self.own.splits.count(split) + len(self.built_in) * BUILT_IN_SIZES[split]

    def own_split(self, split: SplitName) -> Split:
        """The person's examples, with which each split begins. Shuffled, as files are sorted."""
        rows = [row for row, its_split in enumerate(self.own.splits) if its_split == split]
        labels = self._places([self.own.labels[row] for row in rows])
        order = torch.randperm(len(rows), generator=torch.Generator().manual_seed(0))
        return Split(self.own.images[rows], labels)[order]

    def is_own(self, split: SplitName) -> Tensor:
        """For each image of a split, whether it is the person's."""
        return torch.arange(self.size(split)) < self.own.splits.count(split)

    def fetch(self, on_download: Callable[[float], object] = lambda fraction: None) -> None:
        """Bring the built-in sets into memory."""
        if "fashion" in self.sources:
            fashion.download(on_download)
        for name in self.built_in:
            BUILT_IN[name].load("train")
            BUILT_IN[name].load("test")

    @property
    def has_styles(self) -> bool:
        return self.classes == DIGITS

    @torch.inference_mode()  # its many small operations are then a sixth faster
    def generate(self, count: int, scribble_share: float = SCRIBBLE_SHARE) -> Split:
        """About `count` new images: digits in many styles, and scribbles that are no digit."""
        images, labels = styles.digits(round(count * (1 - scribble_share)))
        generated = Split(to_bytes(images), labels)
        if scribble_share:
            others = scribbles.scribbles(round(count * scribble_share))
            generated += Split(to_bytes(others), torch.full((len(others),), NO_CLASS))
        return generated

    def _split(self, split: SplitName) -> Split:
        whole_split = self.own_split(split)
        for name in self.built_in:
            images, labels = BUILT_IN[name].load("test" if split == "test" else "train")
            first = BUILT_IN_SIZES["train"] if split == "validation" else 0
            whole = Split(images, self._places(BUILT_IN[name].CLASSES)[labels])
            whole_split += whole[first : first + BUILT_IN_SIZES[split]]
        return whole_split

    def _places(self, names: Sequence[str]) -> Tensor:
        places = {name: place for place, name in enumerate(self.classes)}
        return torch.tensor([places[name] for name in names], dtype=torch.long)


def combine(parts: Mapping[str, Examples], parent: Dataset | None = None) -> Dataset:
    """One data set from named sources. A built-in one is known by its name, and needs no examples.

    If the data of a `parent` run has all their classes, it is mixed in.
    """
    known = [label for name in parts if name in BUILT_IN for label in BUILT_IN[name].CLASSES]
    labels = {label for examples in parts.values() for label in examples.labels}
    whole = sum(BUILT_IN_SIZES.values())
    sizes = {name: whole if name in BUILT_IN else len(parts[name].labels) for name in parts}
    if sum(len(examples.labels) for examples in parts.values()) > MAX_EXAMPLES:
        raise UserError(f"Together those are more than {MAX_EXAMPLES:,} examples.")
    notes = tuple(note for examples in parts.values() for note in examples.notes)
    if parent and {*known, *labels} <= set(parent.classes):
        own = pool(parts.values(), parent.own)
        return Dataset(parent.classes, {**parent.sources, **sizes}, own, notes)

    dataset = Dataset((*known, *in_order(labels - set(known))), sizes, pool(parts.values()), notes)
    _check_classes(dataset, known)
    return dataset


def _check_classes(dataset: Dataset, known: Sequence[str]) -> None:
    names, classes = " and ".join(dataset.sources), dataset.classes
    if len(classes) == 1:
        raise UserError(f'{names} has only one class, "{classes[0]}". A model needs two or more.')
    if len(classes) > MAX_CLASSES:
        raise UserError(f"{names} has {len(classes):,} classes, and the limit is {MAX_CLASSES}.")
    pairs = zip(dataset.own.labels, dataset.own.splits, strict=True)
    counts = Counter(label for label, split in pairs if split == "train")
    if scarce := [c for c in classes if c not in known and counts[c] < MIN_PER_CLASS]:
        listed = ", ".join(f'"{name}" has {counts[name]}' for name in scarce[:5])
        raise UserError(
            f"Each class needs {MIN_PER_CLASS} or more different examples to train on, "
            f"but {listed}. Add some, or remove the class."
        )
