"""Turn a stream of training steps into curves of bounded length."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from mnist_app.runs.record import Point
from mnist_app.training.loop import HOPELESS_LOSS, Step

POINTS = 120  # and a few more at the start, where the loss moves fastest


def measure(epoch: float, logits: Tensor, labels: Tensor) -> Point:
    """Plain cross-entropy and accuracy, so that training and validation compare."""
    loss = F.cross_entropy(logits.float(), labels).nan_to_num(HOPELESS_LOSS)
    accuracy = (logits.argmax(dim=1) == labels).float().mean()
    return Point(
        round(epoch, 5), round(min(loss.item(), HOPELESS_LOSS), 5), round(accuracy.item(), 4)
    )


class TrainingCurve:
    """Each point averages a fixed range of steps, so the clock has no effect on the curve."""

    def __init__(self, steps_an_epoch: int, epochs: int):
        self.steps_an_epoch = steps_an_epoch
        self.longest = steps_an_epoch * epochs / POINTS
        self.finished: list[Point] = []
        self.pending: list[Step] = []

    def add(self, step: Step) -> None:
        self.pending.append(step)
        if len(self.pending) >= min(self.longest, step.done / 4):
            self.finished, self.pending = self.points(), []

    def points(self) -> list[Point]:
        """The curve so far. Its last point may still be growing."""
        return self.finished + average(self.pending, self.steps_an_epoch)


def average(steps: Sequence[Step], steps_an_epoch: int) -> list[Point]:
    """One point for all the images of these steps, or none if no image had a class."""
    if not steps:
        return []
    logits = torch.cat([step.logits for step in steps])
    targets = torch.cat([step.targets for step in steps])
    if targets.is_floating_point():  # probabilities; leave out scribbles, which have no class
        certainty, labels = targets.max(dim=1)
        logits, targets = logits[certainty == 1], labels[certainty == 1]
    return [measure(steps[-1].done / steps_an_epoch, logits, targets)] if len(targets) else []
