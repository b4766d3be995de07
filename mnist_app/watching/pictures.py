"""Pictures of what a live model gets, and of what it makes if it returns images."""

import itertools
import math
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from mnist_app.adopting import live
from mnist_app.adopting.scaling import USUAL, Scaling
from mnist_app.data.dataset import Dataset
from mnist_app.data.mnist import to_unit
from mnist_app.runs.classifier import SIDE, Wiring
from mnist_app.training.outputs import tensors_in

MIN_SIDE = 16  # pixels; anything smaller is more likely a list of features
TRIED = 32  # images, to find how an autoencoder's pixels are scaled
SHAPES = ((1, SIDE, SIDE), (SIDE * SIDE,), (SIDE, SIDE))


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
    return stretched(batch).permute(0, 2, 3, 1)


def stretched(images: Tensor) -> Tensor:
    """From 0 to 1."""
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
