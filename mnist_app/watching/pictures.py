"""Pictures of what a live model gets, and of what it makes if it returns images."""

import itertools
import math
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor, nn

from mnist_app.adopting import live
from mnist_app.adopting.scaling import USUAL, Scaling
from mnist_app.data.dataset import Dataset
from mnist_app.data.mnist import to_unit
from mnist_app.runs.classifier import SIDE, Wiring
from mnist_app.runs.record import Curves, LayerHealth
from mnist_app.training.outputs import tensors_in
from mnist_app.watching.loop import Loop

MIN_SIDE = 16  # pixels; anything smaller is more likely a list of features
IN_A_ROW = 10  # images
TRIED = 32  # images, to find how an autoencoder's pixels are scaled
SHAPES = ((1, SIDE, SIDE), (SIDE * SIDE,), (SIDE, SIDE))


@dataclass(frozen=True)
class Seen:
    """One look at a watched model. The live view and the notebook's picture both show this."""

    name: str
    steps: int
    curves: Curves
    rates: list[tuple[float, float]]  # each is an epoch and a learning rate
    health: list[LayerHealth]
    boundary: dict[str, Any] | None
    batch: Tensor | None  # the first, if it holds images
    labels: list[int]
    made: dict[int, Tensor]  # by step: the images that it returned for the first batch's inputs
    record: dict[str, Any] = field(default_factory=dict)  # as fields of `Run`, once it has ended


def look(loop: Loop, earlier: Seen | None) -> Seen:
    """Only the twin is run, so the learner's model and random numbers stay as they are."""
    twin, size = loop.twin, loop.epoch_size()
    has_images = loop.task != "noise" and as_images(twin.inputs[:1]) is not None
    return Seen(
        name=type(loop.model).__name__,
        steps=loop.steps,
        curves=loop.curves(),
        rates=[(one.seen / size, one.rate) for one in loop.history.training if one.rate],
        health=loop.health(),
        boundary=twin.boundary(loop.criterion),
        batch=twin.inputs if has_images else None,
        labels=[] if twin.labels is None else twin.labels.tolist(),
        made=_made(loop, earlier.made if earlier else {}),
    )


def _made(loop: Loop, earlier: dict[int, Tensor]) -> dict[int, Tensor]:
    if loop.task not in ("image", "noise"):
        return {}
    loop.twin.follow(loop.model)
    returned = loop.twin.outputs()
    if returned is None or as_images(returned) is None:
        return {}
    if loop.criterion == "binary_cross_entropy_with_logits" and loop.task == "image":
        returned = returned.sigmoid()
    # One row for each number of digits in the step: the last before 10, before 100, and so on.
    kept = {step: row for step, row in earlier.items() if len(str(step)) < len(str(loop.steps))}
    return kept | {loop.steps: returned[:IN_A_ROW]}


def as_images(batch: Tensor) -> Tensor | None:
    """(N, H, W) in grey, or (N, H, W, 3) in colours from 0 to 1. None if these are no images."""
    batch = batch.detach().float().cpu().nan_to_num()
    if batch.dim() == 2 and (side := math.isqrt(batch.shape[1])) ** 2 == batch.shape[1]:
        batch = batch.reshape(-1, side, side)
    if batch.dim() == 3:
        batch = batch[:, None]
    if batch.dim() != 4 or batch.shape[1] not in (1, 3) or min(batch.shape[2:]) < MIN_SIDE:
        return None
    if (batch == batch[:, :1]).all():
        return batch[:, 0]
    return _stretched(batch).permute(0, 2, 3, 1)


def in_a_row(batch: Tensor) -> Tensor:
    """The first few images of a batch, as `as_images` gives them, but from 0 to 1."""
    images = as_images(batch[:IN_A_ROW])
    assert images is not None
    return _stretched(images)


def _stretched(images: Tensor) -> Tensor:
    return (images - images.min()) / (images.max() - images.min()).clamp(min=1e-12)


@dataclass(frozen=True)
class Redrawer:
    """A copy of a model that returns an image, such as an autoencoder."""

    module: nn.Module
    wiring: Wiring
    out: Scaling | None = None  # of the pixels that it returns; None if they are logits

    def __call__(self, images: Tensor) -> Tensor:  # (B, 1, 28, 28) in 0..1, and the same back
        return _as_pixels(self.returned(images), self.out).nan_to_num().clamp(0, 1)

    @torch.no_grad()
    def returned(self, images: Tensor) -> Tensor:
        with live.same_random_state(self.module):
            tensors = tensors_in(self.module(self.wiring.inputs(images)))
        # A VAE also returns its means and variances, before the image or after it.
        image, *_ = (tensor for tensor in tensors if tensor.numel() == images.numel())
        return image.reshape(images.shape)


def redrawer(model: nn.Module, given: Scaling | None = None) -> Redrawer | None:
    """With the scalings, in and out, under which it copies digits best. None if it makes none."""
    module, images = live.on_cpu(model).eval(), to_unit(Dataset().validation.images[:TRIED])
    choices = []
    for shape, scaling in itertools.product(SHAPES, [given] if given else USUAL):
        wiring = Wiring(shape, *scaling)
        try:
            returned = Redrawer(module, wiring).returned(images)
        except Exception:  # it takes another shape, or returns no image
            continue
        for out in (scaling, *USUAL, None):
            error = float((_as_pixels(returned, out) - images).square().mean())
            choices.append((error, Redrawer(module, wiring, out)))
    return min(choices, key=lambda choice: choice[0])[1] if choices else None


def _as_pixels(returned: Tensor, out: Scaling | None) -> Tensor:
    return returned * out.std + out.mean if out else returned.sigmoid()
