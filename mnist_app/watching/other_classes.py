"""The data set of a watched model whose classes are not the ten digits.

Its images are kept as the owner's examples, so they are private.
"""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor
from torch.utils.data import ConcatDataset, Subset, TensorDataset

from mnist_app.adopting import their_data
from mnist_app.adopting.live import Past
from mnist_app.data.classes import DIGITS, MAX_NAME_LENGTH, class_name
from mnist_app.data.dataset import NO_IMAGES, Dataset, Split
from mnist_app.data.examples import Examples, SplitName, among, to_bytes
from mnist_app.errors import UserError
from mnist_app.ink import pen
from mnist_app.runs.classifier import SIDE, Wiring
from mnist_app.watching.samples import MAX_TRAINED, Batch

SAME_IMAGE = 0.998  # likeness, from -1 to 1, of an image and a slightly changed copy
BY_CHANCE = 0.005  # of test images are that like a training image, in an honest data set
MOST_INK = 0.35  # of the pixels; a photograph covers more
SAME_SIZE = 0.12  # a model stands symbols that are this much larger or smaller
NO_LABELS = "Its images are not MNIST's, and its loop showed no labels, so its classes are unknown."
SIDEWAYS = (
    "torchvision gives EMNIST's images mirrored and on their side, so the model could not read a "
    "drawing. Put `transforms.Lambda(lambda x: x.transpose(1, 2))` after `ToTensor()`."
)


def from_digits(classes: Sequence[int | None], outputs: int) -> Dataset:
    """For a model that learnt MNIST's images. `classes` has each digit's, if it has one."""
    mnist = Dataset()
    if list(classes) == list(range(outputs)):
        return mnist
    names = [
        ", ".join(digit for digit, its in zip(DIGITS, classes, strict=True) if its == label)
        or f"class {label}"
        for label in range(outputs)
    ]
    labels = torch.tensor([-1 if label is None else label for label in classes])
    train, test = (
        Split(split.images, labels[split.labels])[labels[split.labels] >= 0]
        for split in (mnist.train[:MAX_TRAINED], mnist.test)
    )
    return _dataset("MNIST's digits", names, train, test)


def from_samples(
    training: Batch, test: Batch | None, wiring: Wiring, names: Sequence[str], augmented: bool
) -> Past:
    if training.labels is None:
        raise UserError(NO_LABELS)
    train, held_out = (_split(one, wiring, len(names)) for one in (training, test))
    source = training.source
    if type(source).__name__ == "EMNIST" and _is_as_stored(train.images, source.data):
        raise UserError(SIDEWAYS)

    # Where their data sets say which examples they hold, that shows whether any is in both.
    rows = [_rows(one.data) for one in (training, test) if one]
    is_traced = len(rows) == 2 and all(rows)
    copies = _likeness(held_out.images, train.images) > SAME_IMAGE
    is_shared = is_traced and not set(rows[0]).isdisjoint(rows[1])
    is_learnt = is_shared or int(copies.sum()) > BY_CHANCE * len(copies)
    is_unknown = bool(held_out) and augmented and not is_traced
    held_out = NO_IMAGES if is_learnt or is_unknown else held_out[~copies | is_traced]

    pixels = train.images.flatten(1).float() / 255
    ink = (pixels - pixels.quantile(0.1, dim=1, keepdim=True) > 0.2).float().mean() < MOST_INK
    dataset = _dataset(_title(source), names, train, held_out)
    wiring = replace(wiring, zoom=_zoom(train.images) if ink else 1)
    return Past(dataset, wiring, bool(ink), is_learnt)


def names_in(source: Any, outputs: int) -> list[str]:
    """The data set's own, as torchvision's have them. Bare numbers would pass for digits."""
    names = list(getattr(source, "classes", ()))
    if len(names) > outputs or getattr(source, "target_transform", None):
        names = []
    names = [class_name(str(name)[:MAX_NAME_LENGTH]) for name in names]
    names += [f"class {label}" for label in range(len(names), outputs)]
    return names if len(set(names)) == outputs else names_in(None, outputs)


def originals(inputs: Tensor, wiring: Wiring) -> Tensor:
    """The (N, 1, 28, 28) bytes from which `wiring` makes these inputs, or comes closest to."""
    grey = inputs.reshape(-1, wiring.channels, wiring.side, wiring.side).mean(dim=1, keepdim=True)
    small = F.interpolate(grey, SIDE, mode="bilinear") if wiring.side != SIDE else grey
    return to_bytes(small * wiring.std + wiring.mean)


def _split(sample: Batch | None, wiring: Wiring, classes: int) -> Split:
    """Each image once, though a loop shows it in every epoch."""
    if sample is None or sample.labels is None:
        return NO_IMAGES
    split = Split(originals(sample.inputs, wiring), sample.labels)
    split = split[(split.labels >= 0) & (split.labels < classes)]
    rows = {image.tobytes(): row for row, image in enumerate(split.images.numpy())}
    return split[torch.tensor(sorted(rows.values()), dtype=torch.long)]


def _dataset(title: str, names: Sequence[str], train: Split, test: Split) -> Dataset:
    train = train[~among(train.images, test.images)]
    both, splits = train + test, list[SplitName | None](["train"] * len(train))
    splits += ["test"] * len(test)
    labels = [names[label] for label in both.labels.tolist()]
    own = Examples(both.images, labels, splits, sources=[title] * len(both))
    return Dataset(tuple(names), {title: len(both)}, own)


def _title(source: Any) -> str:
    if hasattr(source, "samples") and hasattr(source, "root"):  # an ImageFolder
        return their_data.title_of(Path(source.root))
    is_named = type(source).__module__.startswith("torchvision")
    return type(source).__name__ if is_named else "the loop's own images"


def _rows(data: Any) -> list[Hashable]:
    """What stands for each example of a data set before any transform, or [] if that is hidden."""
    if isinstance(data, Subset):
        whole = _rows(data.dataset)
        return [whole[int(row)] for row in data.indices] if whole else []
    if isinstance(data, ConcatDataset):
        parts = [_rows(part) for part in data.datasets]
        return [row for part in parts for row in part] if all(parts) else []
    if hasattr(data, "samples") and hasattr(data, "root"):
        return [hash(Path(file).read_bytes()) for file, _ in data.samples]
    stored = data.tensors[0] if isinstance(data, TensorDataset) else getattr(data, "data", None)
    if not isinstance(stored, Tensor | np.ndarray) or len(stored) != len(data):
        return []
    return [hash(row.tobytes()) for row in torch.as_tensor(stored).numpy(force=True)]


def _likeness(images: Tensor, others: Tensor) -> Tensor:
    """Of each image to the closest of the others, whatever their brightness and contrast."""
    ours, theirs = (
        F.normalize(small - small.mean(dim=1, keepdim=True))
        for small in (F.avg_pool2d(one.float(), 2).flatten(1) for one in (images, others))
    )
    return torch.cat([(part @ theirs.T).amax(dim=1) for part in ours.split(1000)])


def _is_as_stored(images: Tensor, stored: Tensor) -> bool:
    """Whether the images are more like the stored ones than they are when turned upright."""
    some = stored[:MAX_TRAINED, None]
    return bool(_likeness(images, some).mean() > _likeness(images, some.transpose(2, 3)).mean())


def _zoom(images: Tensor) -> float:
    """How much larger its symbols are than the pen draws them."""
    pixels = images[:, 0].float()
    paper, darkest = pixels.flatten(1).median(dim=1).values, pixels.amax(dim=(1, 2))
    is_ink = pixels > (paper + (darkest - paper) / 3)[:, None, None]
    places = torch.arange(1, SIDE + 1)
    spans = [
        (lines * places).amax(dim=1) + (lines * places.flip(0)).amax(dim=1) - SIDE
        for lines in (is_ink.any(dim=1), is_ink.any(dim=2))
    ]
    zoom = round(torch.maximum(*spans).median().item() / pen.BOX, 2)
    return zoom if zoom > 0 and abs(zoom - 1) > SAME_SIZE else 1
