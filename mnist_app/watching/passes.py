"""One forward pass of a watched model, and the learner's line that asked for it."""

import functools
import sys
import sysconfig
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from mnist_app import paths

Line = tuple[str, int]  # a file, and a line in it
LIBRARIES = (sysconfig.get_path("stdlib"), str(paths.PACKAGE), str(Path(torch.__file__).parents[1]))


def learners_line() -> Line:
    """The line of theirs that is running now."""
    frame = sys._getframe(1)
    while frame.f_back and is_library(frame.f_code.co_filename):
        frame = frame.f_back
    return frame.f_code.co_filename, frame.f_lineno


@functools.cache
def is_library(file: str) -> bool:
    return any(map(Path(file).is_relative_to, LIBRARIES)) or file.startswith("<frozen")


@dataclass(slots=True)
class Pass:
    inputs: Tensor
    logits: Tensor  # or whatever else the model gives
    line: Line
    training: bool | None  # the mode; None if the learner set the layers' modes one by one
    seen: int  # examples that the model had been trained on by then
    graph: Callable[[], object] | None = None  # gives None once `backward` cannot reach it
    targets: Tensor | None = None
    loss: Tensor | None = None  # for one example, on average
    criterion: str = ""  # the loss function's name

    def labels(self) -> Tensor | None:
        """Each example's class, if the targets are classes."""
        targets, logits = self.targets, self.logits
        if targets is None or logits.dim() > 2:
            return None
        if targets.numel() == len(logits):
            if not targets.is_floating_point() or ((targets == 0) | (targets == 1)).all():
                return targets.flatten().long()
        elif targets.shape == logits.shape and ((targets.sum(dim=1) - 1).abs() < 1e-3).all():
            return targets.argmax(dim=1)  # one-hot
        return None


def guesses(logits: Tensor, criterion: str) -> Tensor:
    """A single output chooses between two classes. It is a logit, or else a probability."""
    if logits.numel() > len(logits):
        return logits.argmax(dim=1)
    return (
        logits.flatten() > (0.5 if criterion in ("binary_cross_entropy", "mse_loss") else 0)
    ).long()


def loss_of(logits: Tensor, labels: Tensor, criterion: str) -> float:
    """For a test that only counts right answers: what the training's loss function would give."""
    logits = logits.float()
    if logits.numel() == len(logits):
        function = getattr(F, criterion or "binary_cross_entropy_with_logits")
        return function(logits.flatten(), labels.float()).item()
    if criterion in ("", "cross_entropy", "nll_loss"):
        return getattr(F, criterion or "cross_entropy")(logits, labels).item()
    return getattr(F, criterion)(logits, F.one_hot(labels, logits.shape[1]).float()).item()


def first_tensor(value: Any) -> Tensor | None:
    if isinstance(value, Tensor):
        return value
    values = value.values() if isinstance(value, dict) else value
    if isinstance(value, dict | list | tuple):
        return next((one for one in values if isinstance(one, Tensor) and one.dim()), None)
    return None
