"""One interface for any module: 28×28 images in 0..1 go in, a logit for each class comes out.

This file needs only PyTorch, so that an export can carry a copy.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import torch
import torch.nn.functional as F
from torch import Tensor, nn

SIDE = 28


@dataclass(frozen=True)
class Wiring:
    """What a module expects, and what it gives back."""

    shape: tuple[int, ...] = (1, SIDE, SIDE)  # of one image; also (784,) or (3, 32, 32), say
    mean: float = 0.5  # it gets (pixel - mean) / std
    std: float = 0.5
    side: int = SIDE  # of the image that it was written for ...
    fit: Literal["pad", "resize"] = "pad"  # ... and how ours becomes that size
    output: int | str | None = None  # if it returns several things, the one with the logits
    spare: bool = False  # it cannot take a batch of one (`x.squeeze()`), so add an image
    double: bool = False  # its weights are float64
    zoom: float = 1  # it learnt symbols this many times the size at which the pen draws them

    @property
    def channels(self) -> int:
        """3 for a module that was written for colour. It gets our grey channel three times."""
        return math.prod(self.shape) // self.side**2

    def framed(self, drawings: Tensor) -> Tensor:  # (B, 1, 28, 28)
        """The pen's images, at the size of those that it learnt from."""
        if not (margin := round(SIDE * (self.zoom - 1) / 2)):
            return drawings
        larger = F.interpolate(drawings, size=SIDE + 2 * margin, mode="bilinear")
        return F.pad(larger, [-margin] * 4)

    def inputs(self, images: Tensor) -> Tensor:  # (B, 1, 28, 28)
        if self.spare:
            images = torch.cat([images, images[:1]])
        if self.side != SIDE and self.fit == "pad":
            images = F.pad(images, [(self.side - SIDE) // 2] * 4)
        elif self.side != SIDE:
            images = F.interpolate(images, size=self.side, mode="bilinear")
        if self.channels > 1:
            images = images.repeat(1, self.channels, 1, 1)
        if self.double:
            images = images.double()
        return ((images - self.mean) / self.std).reshape(-1, *self.shape)

    def logits(self, returned: Any) -> Tensor:
        logits = returned if isinstance(returned, Tensor) else returned[self.output]
        logits = logits.float() if self.double else logits
        return logits[:-1] if self.spare else logits


class Classifier(nn.Module):
    """Wraps a learner's module with the scaling and reshaping that it needs."""

    def __init__(self, module: nn.Module, wiring: Wiring):
        super().__init__()
        self.module = module
        self.wiring = wiring

    def forward(self, images: Tensor) -> Tensor:  # (B, 1, 28, 28)
        return self.wiring.logits(self.module(self.wiring.inputs(images)))  # (B, classes)


class Predictor(nn.Module):
    """A trained classifier whose logits become honest probabilities."""

    def __init__(
        self,
        classifier: Classifier,
        temperature: float,
        threshold: float,
        classes: Sequence[str],
        ink: bool = True,
        warning: str | None = None,
    ):
        super().__init__()
        self.classifier = classifier
        self.temperature = temperature
        self.threshold = threshold  # below this top probability, the answer is "not sure"
        self.classes = tuple(classes)
        self.ink = ink  # False if it learnt from photographs, and has never seen a drawing
        self.warning = warning  # what anyone who uses its answers should know

    def forward(self, images: Tensor) -> Tensor:  # (B, 1, 28, 28)
        return (self.classifier(images) / self.temperature).softmax(dim=1)  # (B, classes)
