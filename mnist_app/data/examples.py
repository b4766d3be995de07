"""A person's own labelled images, and which of them are held back from training."""

import random
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

import torch
from torch import Tensor

SplitName = Literal["train", "validation", "test"]

MAX_EXAMPLES = 200_000
ROUNDED = 4  # grey levels, over all its pixels, by which an image of one drawing may differ
UNKNOWN = ""  # the source of an example whose run did not record it
# One example in this many of a class is held back. So a class of five gives up none: the model
# needs them all, and a score on so few would mean nothing.
HELD_BACK: dict[SplitName, int] = {"test": 8, "validation": 12}


@dataclass(frozen=True, eq=False)
class Examples:
    images: Tensor  # (N, 1, 28, 28) bytes, white ink on black
    labels: list[str]
    splits: list[
        SplitName | None
    ]  # None where `pool` is to decide; "train" may still go to validation
    notes: tuple[str, ...] = ()  # what the person should know about how they were read
    sources: list[str] | None = None  # where each came from, once they are pooled

    def where(self, mask: Tensor) -> "Examples":
        rows = mask.nonzero()[:, 0].tolist()
        labels, splits = [self.labels[row] for row in rows], [self.splits[row] for row in rows]
        sources = self.sources and [self.sources[row] for row in rows]
        return Examples(self.images[rows], labels, splits, self.notes, sources)

    def origins(self) -> list[str]:
        return self.sources or [UNKNOWN] * len(self.labels)


NONE = Examples(torch.empty(0, 1, 28, 28, dtype=torch.uint8), [], [])


def to_bytes(images: Tensor) -> Tensor:
    return (images.clamp(0, 1) * 255).round().byte()


def among(images: Tensor, others: Tensor) -> Tensor:
    """For each image, whether it is one of `others`."""
    known = {image.tobytes() for image in others.numpy()}
    return torch.tensor([image.tobytes() in known for image in images.numpy()], dtype=torch.bool)


def twins(images: Tensor, others: Tensor) -> Tensor:
    """For each image, the row of one of `others` that is the same but for rounding, or -1.

    The pen may round a pixel the other way on another machine, or with more threads.
    """
    ours, theirs = (one.flatten(1).numpy() for one in (images, others))
    ink, their_ink = ours.sum(axis=1, dtype=int), theirs.sum(axis=1, dtype=int)
    order = their_ink.argsort()
    starts, ends = their_ink[order].searchsorted([ink - ROUNDED, ink + ROUNDED + 1])
    found = []
    for image, start, end in zip(ours, starts, ends, strict=True):
        rows = order[start:end]  # only those with about as much ink
        gaps = abs(theirs[rows].astype("int16") - image).sum(axis=1)
        found.append(int(rows[gaps.argmin()]) if (gaps <= ROUNDED).any() else -1)
    return torch.tensor(found, dtype=torch.long)


def rounded_like(examples: Examples, earlier: Examples) -> Examples:
    """Give a drawing that a run has met before the very bytes that it had then."""
    rows, images = twins(examples.images, earlier.images), examples.images.clone()
    images[rows >= 0] = earlier.images[rows[rows >= 0]]
    return replace(examples, images=images)


def pool(new: Iterable[Examples], earlier: Examples = NONE) -> Examples:
    """Join examples and split them, with each distinct image once and so in one split only.

    `earlier` are a parent run's. They keep their split, since that model has seen them there.
    An image that comes again takes its latest label and source.
    """
    images: dict[bytes, Tensor] = {}
    labels: dict[bytes, str] = {}
    sources: dict[bytes, str] = {}
    splits: dict[bytes, SplitName | None] = {}
    settled = {image.tobytes() for image in earlier.images.numpy()}
    for part in (earlier, *new):
        rows = zip(part.images, part.labels, part.splits, part.origins(), strict=True)
        for image, label, split, source in rows:
            key = image.numpy().tobytes()
            images[key], labels[key], sources[key] = image, label, source
            if splits.get(key) is None or (split == "test" and key not in settled):
                splits[key] = split

    classes = defaultdict(list)
    for key in sorted(labels.keys() - settled):
        classes[labels[key]].append(key)
    for keys in classes.values():
        random.Random(0).shuffle(keys)  # not the recipe's seed: all runs get the same test set
        free = [key for key in keys if splits[key] is None]
        splits |= dict.fromkeys(free[: len(free) // HELD_BACK["test"]], "test")
        rest = [key for key in keys if splits[key] in (None, "train")]
        splits |= dict.fromkeys(rest, "train")
        splits |= dict.fromkeys(rest[: len(rest) // HELD_BACK["validation"]], "validation")
    stacked = torch.stack([*images.values()]) if images else NONE.images
    return Examples(stacked, [*labels.values()], [*splits.values()], sources=[*sources.values()])
