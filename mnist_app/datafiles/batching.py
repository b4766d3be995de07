"""Give a DataLoader's very batches of MNIST, but scale each batch at once.

torchvision turns each image into a PIL picture and back, which takes far longer than a small
model's step. Only that part is replaced. The sampler, the workers and so the random numbers are
still PyTorch's.
"""

import copy
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader, Dataset, default_collate
from torchvision import datasets, transforms
from torchvision.transforms import v2

from mnist_app.datafiles.subsets import beneath

Transform = Callable[[Any], Any]

TO_TENSOR = (transforms.ToTensor, v2.ToTensor)
NORMALIZE = (transforms.Normalize, v2.Normalize)
# These treat a batch as they would each of its images. A subclass may not, so types must match.
SAFE_ON_A_BATCH = (*NORMALIZE, transforms.ConvertImageDtype, v2.ToDtype, v2.ToPureTensor)
IMAGES_CHECKED = 16  # against torchvision's own, before each epoch


def sped_up(loader: DataLoader) -> DataLoader | None:
    """A copy of the loader for one epoch, or None unless its batches are sure to be the same."""
    source, _ = beneath(loader.dataset)
    # Workers that stay would keep our data set, and one that is set up may look for its own.
    workers_differ = loader.num_workers and (loader.persistent_workers or loader.worker_init_fn)
    if loader.batch_sampler is None or workers_differ or not _is_like_mnist(source):
        return None
    batches = Batches(loader.dataset, loader.collate_fn)
    if not batches.at_once or not _agrees(source, batches.at_once):
        return None
    quick = copy.copy(loader)
    # A DataLoader refuses `quick.dataset = ...`.
    vars(quick).update(dataset=batches, collate_fn=_as_it_is, stands_for=loader)
    return quick


class Batches(Dataset):
    """A DataLoader asks `__getitems__` for all the rows of a batch."""

    def __init__(self, dataset: Any, collate: Callable[[list[Any]], Any]):
        self.dataset, self.collate = dataset, collate
        self.steps = steps_of(beneath(dataset)[0].transform)
        self.at_once = _first_steps(self.steps)

    def __getitems__(self, asked: list[Any]) -> Any:
        source, rows = beneath(self.dataset, asked)
        # A script may change its data set between any two batches.
        if not _is_like_mnist(source) or steps_of(source.transform) != self.steps:
            return self.collate([source[row] for row in rows])
        rest, targets, numbers = self.steps[len(self.at_once) :], source.targets, np.array(rows)
        is_whole = not rest and source.target_transform is None and self.collate is default_collate
        if is_whole and _are_labels(targets):
            labels = torch.from_numpy(targets.numpy(force=True)[numbers])
            return [_scaled(source.data, numbers, self.at_once), labels]
        if type(self.at_once[0]) is v2.ToImage:  # a batch's rows would not be its kind of tensor
            return self.collate([source[row] for row in rows])
        for_image = transforms.Compose(rest)
        for_label = _as_it_is if source.target_transform is None else source.target_transform
        images = _scaled(source.data, numbers, self.at_once)
        images = images[:, 0, :, :, None].permute(0, 3, 1, 2)  # with the strides of `ToTensor`
        pairs = zip(images, rows, strict=True)
        return self.collate([(for_image(x), for_label(int(targets[row]))) for x, row in pairs])


def steps_of(transform: Any) -> list[Transform]:
    if type(transform) in (transforms.Compose, v2.Compose):
        return [step for inner in transform.transforms for step in steps_of(inner)]
    return [transform]


def _first_steps(steps: list[Transform]) -> list[Transform]:
    """Those that can take a whole batch of bytes."""
    if not steps or type(steps[0]) not in (*TO_TENSOR, v2.ToImage):
        return []
    count = 1
    while count < len(steps) and type(steps[count]) in SAFE_ON_A_BATCH:
        count += 1
    return [] if type(steps[0]) is v2.ToImage and steps[count:] else steps[:count]


def _scaled(data: Tensor, rows: np.ndarray, steps: list[Any]) -> Tensor:
    images = torch.from_numpy(data.numpy().take(rows, axis=0)).unsqueeze(1)  # (B, 1, 28, 28) bytes
    first, *steps = steps
    if type(first) in TO_TENSOR:
        images = images.to(torch.get_default_dtype()).div_(255)
    else:
        images = images.clone()  # into memory that PyTorch has aligned
    for step in steps:
        if type(step) is transforms.Normalize:  # its own checks take longer than its sums
            mean, std = (torch.as_tensor(x, dtype=images.dtype) for x in (step.mean, step.std))
            images.sub_(mean).div_(std)
        else:
            images = step.forward(images)
    return images if type(images) is Tensor else images.as_subclass(Tensor)


def _is_like_mnist(source: Any) -> bool:
    """Fashion-MNIST is too, and so is any subclass that leaves its images to torchvision."""
    return (
        getattr(type(source), "__getitem__", None) is datasets.MNIST.__getitem__
        and source.__getitem__.__module__ == datasets.MNIST.__module__  # nobody has replaced it
        and not hasattr(source, "__getitems__")
        and type(data := source.data) is Tensor
        and (data.dtype, data.ndim, data.is_cpu) == (torch.uint8, 3, True)
    )


def _are_labels(targets: Any) -> bool:
    return type(targets) is Tensor and (targets.dtype, targets.ndim) == (torch.long, 1)


def _agrees(source: Any, steps: list[Transform]) -> bool:
    plain = copy.copy(source)
    plain.transform, plain.target_transform = transforms.Compose(steps), None
    rows = np.arange(min(IMAGES_CHECKED, len(source.data)))
    try:
        theirs = default_collate([plain[row][0] for row in rows.tolist()])
        ours = _scaled(source.data, rows, steps)
    except Exception:  # the learner will meet this in torchvision's own words
        return False
    # The order of the numbers in memory decides how a convolution adds them up.
    return (ours.dtype, ours.stride()) == (theirs.dtype, theirs.stride()) and ours.equal(theirs)


def _as_it_is(value: Any) -> Any:
    return value
