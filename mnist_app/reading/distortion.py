"""Spoil 28×28 images on purpose, after centring, to see what a model can stand."""

import math
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from mnist_app.errors import UserError

RANGES = {"shift": (-14, 14), "rotate": (-180, 180), "noise": (0, 1)}


@dataclass(frozen=True)
class Distortion:
    shift: float = 0  # pixels to the right
    rotate: float = 0  # degrees clockwise
    noise: float = 0  # its standard deviation, where white is 1

    def __post_init__(self) -> None:
        for name, (least, most) in RANGES.items():
            value = getattr(self, name)
            if type(value) not in (int, float) or not least <= value <= most:
                raise UserError(f"{name.capitalize()} must be a number from {least} to {most}.")

    def apply(self, images: Tensor) -> Tensor:  # (B, 1, 28, 28)
        if self.shift or self.rotate:
            # For each new pixel, where to look in the old image, whose sides are at -1 and 1.
            cos, sin = math.cos(math.radians(self.rotate)), math.sin(math.radians(self.rotate))
            shift = self.shift / 14
            matrix = torch.tensor([[cos, sin, -cos * shift], [-sin, cos, sin * shift]])
            grid = F.affine_grid(matrix[None], [1, 1, 28, 28], align_corners=False)
            images = F.grid_sample(
                images, grid.expand(len(images), -1, -1, -1), align_corners=False
            )
        if self.noise:  # the same specks each time, so that a slider only makes them stronger
            specks = torch.randn(images.shape, generator=torch.Generator().manual_seed(0))
            images = (images + self.noise * specks).clamp(0, 1)
        return images
