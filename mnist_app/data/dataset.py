"""What a model learns from: classes, and images of them in three splits.

No image is in two splits, and the first images of a split are a fair sample of it.
"""

import random
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import torch
from torch import Tensor

from mnist_app.data import fashion, mnist
from mnist_app.data.classes import DIGITS, MAX_CLASSES, in_order
from mnist_app.data.examples import (
    MAX_EXAMPLES,
    NONE,
    UNKNOWN,
    Examples,
    SplitName,
    among,
    pool,
    rounded_like,
    to_bytes,
)
from mnist_app.data.generated import scribbles, styles
from mnist_app.errors import UserError

BUILT_IN = {"mnist": mnist, "fashion": fashion}
# Both have 60,000 training images, of which we keep the last 5,000 for validation.
BUILT_IN_SIZES: dict[SplitName, int] = {"train": 55_000, "validation": 5_000, "test": 10_000}
COLLECTION = "collection:"  # begins the name of a source that was drawn in the app
MIN_PER_CLASS = 2
MAX_LISTED = 5  # names in one message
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


NO_IMAGES = Split(NONE.images, torch.empty(0, dtype=torch.long))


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
        copies = sum(int(mask.sum()) for (_, its), mask in self._copies.items() if its == split)
        return self.own.splits.count(split) + len(self.built_in) * BUILT_IN_SIZES[split] - copies

    def own_split(self, split: SplitName) -> Split:
        """Only the person's examples."""
        return self._split(split)[self.is_own(split)] if split in self.own.splits else NO_IMAGES

    def is_own(self, split: SplitName) -> Tensor:
        """For each image of a split, whether it is the person's."""
        return _fair_order(self._parts(split)) < self.own.splits.count(split)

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
        parts = self._parts(split)
        if len(parts) == 1 and split not in self.own.splits:  # a built-in set comes shuffled
            return parts[0]
        return sum(parts, NO_IMAGES)[_fair_order(parts)]

    def _parts(self, split: SplitName) -> list[Split]:
        """What each source gives to a split, the person's first."""
        parts, origins = [], self.own.origins()
        rows = [row for row, its_split in enumerate(self.own.splits) if its_split == split]
        random.Random(0).shuffle(rows)  # files are often sorted
        for source in dict.fromkeys(origins[row] for row in rows):
            its = [row for row in rows if origins[row] == source]
            labels = self._places([self.own.labels[row] for row in its])
            parts.append(Split(self.own.images[its], labels))
        for name in self.built_in:
            whole = _built_in(name, split)
            part = Split(whole.images, self._places(BUILT_IN[name].CLASSES)[whole.labels])
            parts.append(part[~self._copies[name, split]] if self._copies else part)
        return parts

    @cached_property
    def _copies(self) -> dict[tuple[str, SplitName], Tensor]:
        """Marks built-in images that a parent run has met among its own examples. Those stay."""
        if not self.own.labels or not _has_files(self.sources):
            return {}
        return {
            (name, split): among(_built_in(name, split).images, self.own.images)
            for name in self.built_in
            for split in BUILT_IN_SIZES
        }

    def _places(self, names: Sequence[str]) -> Tensor:
        places = {name: place for place, name in enumerate(self.classes)}
        return torch.tensor([places[name] for name in names], dtype=torch.long)


def _built_in(name: str, split: SplitName) -> Split:
    first = BUILT_IN_SIZES["train"] if split == "validation" else 0
    whole = Split(*BUILT_IN[name].load("test" if split == "test" else "train"))
    return whole[first : first + BUILT_IN_SIZES[split]]


def _has_files(sources: Iterable[str]) -> bool:
    """Only a file can hold a copy of a built-in image."""
    return any(name not in BUILT_IN and not name.startswith(COLLECTION) for name in sources)


def _fair_order(parts: Sequence[Split]) -> Tensor:
    """Rows of the joined parts, with each class of each part spread evenly from first to last."""
    places = [torch.empty(len(part), dtype=torch.float64) for part in parts or [NO_IMAGES]]
    for part, place in zip(parts, places, strict=False):
        for label, count in enumerate(part.labels.bincount().tolist()):
            place[part.labels == label] = torch.arange(count, dtype=torch.float64) / count
    return torch.cat(places).argsort(stable=True)


def combine(
    parts: Mapping[str, Examples],
    parent: Dataset | None = None,
    corrections: Mapping[str, Examples] | None = None,
) -> Dataset:
    """One data set from named sources. A built-in one is known by its name, and needs no examples.

    The data of a `parent` run is mixed in, so that its classes are not forgotten, unless the
    sources have none of those classes. `corrections` are what some of its sources hold now, and
    what it had from those is mixed in only if they still hold it.
    """
    if sum(len(examples.labels) for examples in parts.values()) > MAX_EXAMPLES:
        raise UserError(f"Together those are more than {MAX_EXAMPLES:,} examples.")
    if parent:
        parts, corrections = (_as_met_before(some or {}, parent) for some in (parts, corrections))
    notes = [f"{name}: {note}" for name in parts for note in parts[name].notes]
    labels = {label for examples in parts.values() for label in examples.labels}
    images = torch.cat([NONE.images, *(examples.images for examples in parts.values())])

    base = Dataset((), {})
    if parent and parts and {*_classes_of(parts), *labels}.isdisjoint(parent.classes):
        base = Dataset((), {}, parent.own.where(among(parent.own.images, images)))
        notes.append(
            "This data has none of the classes of the run that it starts from. So the last layer "
            "is new, and the model no longer knows those classes."
        )
    elif parent:
        base = _still_wanted(parent, parts, images, corrections or {})
        notes += base.notes

    sizes, new = dict(base.sources), []
    sizes |= {name: sum(BUILT_IN_SIZES.values()) for name in parts if name in BUILT_IN}
    for name, examples in parts.items():
        for built_in in [source for source in sizes if source in BUILT_IN and _has_files([name])]:
            copies = _copied_from(built_in, examples) & ~among(examples.images, base.own.images)
            if copies.any():
                examples = examples.where(~copies)
                notes.append(
                    f"{int(copies.sum()):,} images of {name} are also in {built_in}. Each is used "
                    f"once, as {built_in} has it, so that test images stay out of training."
                )
        if examples.labels:
            sizes[name] = len(examples.labels)
            new.append(replace(examples, sources=[name] * sizes[name]))

    classes = tuple(dict.fromkeys([*base.classes, *_classes_of(sizes), *in_order(labels)]))
    if base.classes and (added := classes[len(base.classes) :]):
        notes.append(f"The model keeps its classes, and gains {_listed(added)}.")
    dataset = Dataset(classes, sizes, pool(new, base.own), tuple(notes))
    _check_classes(dataset, parent)
    return dataset


def _as_met_before(parts: Mapping[str, Examples], parent: Dataset) -> dict[str, Examples]:
    """Or a drawing could be in two splits. Only drawings are made anew at each reading."""
    return {
        name: rounded_like(its, parent.own)
        if name.startswith(COLLECTION) or "json" in name
        else its
        for name, its in parts.items()
    }


def _still_wanted(
    parent: Dataset,
    parts: Mapping[str, Examples],
    images: Tensor,
    corrections: Mapping[str, Examples],
) -> Dataset:
    """A parent's data, less what has been deleted from the collections among `parts`."""
    renewed = {name for name in parts if name.startswith(COLLECTION) and name in parent.sources}
    from_others = torch.tensor([s not in renewed for s in parent.own.origins()], dtype=torch.bool)
    from_others &= ~_withdrawn(parent.own, corrections)
    again = among(parent.own.images, images)  # these keep their split, and take their new label
    own, untouched = parent.own.where(from_others | again), parent.own.where(from_others & ~again)
    present = [label for examples in (untouched, *parts.values()) for label in examples.labels]
    gone = set(parent.own.labels) - {*present, *_classes_of([*parent.sources, *parts])}
    missing = _missing(parent)

    notes = []
    if gone:
        notes.append(f"The model no longer knows {_listed(in_order(gone))}: no example is left.")
    if renewed and UNKNOWN in untouched.origins():
        notes.append(
            "The run that it starts from did not record which source each example came from, so "
            "drawings that you have deleted since then are still trained on."
        )
    if left_out := [name for name in missing if name not in parts]:
        notes.append(f"It may forget {_listed(left_out)}, which its parent came without.")
    classes = tuple(name for name in parent.classes if name not in gone)
    dropped = {*missing, *(set(parent.own.origins()) - set(own.origins()) - renewed)}
    sources = {name: size for name, size in parent.sources.items() if name not in dropped}
    return Dataset(classes, sources, own, tuple(notes))


def _withdrawn(examples: Examples, now: Mapping[str, Examples]) -> Tensor:
    """For each example, whether its source is among `now`, and has lost it or changed its label."""

    def pairs(of: Examples) -> list[tuple[bytes, str]]:
        return list(zip((image.tobytes() for image in of.images.numpy()), of.labels, strict=True))

    held = {source: set(pairs(its)) for source, its in now.items()}
    rows = zip(pairs(examples), examples.origins(), strict=True)
    return torch.tensor([s in held and pair not in held[s] for pair, s in rows], dtype=torch.bool)


def _missing(parent: Dataset) -> list[str]:
    """The sources that a shared run came without."""
    return [] if parent.own.labels else [name for name in parent.sources if name not in BUILT_IN]


def _copied_from(name: str, examples: Examples) -> Tensor:
    """For each example, whether a built-in set has its image."""
    Dataset(sources={name: 0}).fetch()
    splits = [_built_in(name, split).images for split in BUILT_IN_SIZES]
    shared = torch.cat([images[among(images, examples.images)] for images in splits])
    return among(examples.images, shared)


def _classes_of(sources: Iterable[str]) -> list[str]:
    return [label for name in sources if name in BUILT_IN for label in BUILT_IN[name].CLASSES]


def _listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - MAX_LISTED} more" if len(names) > MAX_LISTED else ""
    return ", ".join(f'"{name}"' for name in names[:MAX_LISTED]) + more


def _check_classes(dataset: Dataset, parent: Dataset | None) -> None:
    names, classes = " and ".join(dataset.sources), dataset.classes
    if len(classes) == 1:
        raise UserError(f'{names} has only one class, "{classes[0]}". A model needs two or more.')
    if len(classes) > MAX_CLASSES:
        raise UserError(f"{names} has {len(classes):,} classes, and the limit is {MAX_CLASSES}.")
    pairs = zip(dataset.own.labels, dataset.own.splits, strict=True)
    counts = Counter(label for label, split in pairs if split == "train")
    known = _classes_of(dataset.sources)
    scarce = [name for name in classes if name not in known and counts[name] < MIN_PER_CLASS]
    if parent and _missing(parent) and (lost := [c for c in scarce if c in parent.classes]):
        raise UserError(
            f"The run to start from came without its examples, so it would forget {_listed(lost)}. "
            f"Add {_listed(_missing(parent))}, or other data with {MIN_PER_CLASS} or more examples "
            "of each of those classes."
        )
    if scarce:
        listed = ", ".join(f'"{name}" has {counts[name]}' for name in scarce[:MAX_LISTED])
        raise UserError(
            f"Each class needs {MIN_PER_CLASS} or more different examples to train on, "
            f"but {listed}. Add some, or remove the class."
        )
