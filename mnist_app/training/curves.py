"""Turn a stream of training steps into curves of bounded length."""

import torch
import torch.nn.functional as F
from torch import Tensor

from mnist_app.runs.record import Point
from mnist_app.training.examples import NO_DIGIT
from mnist_app.training.loop import Step

MOST_POINTS = 120


def measure(epoch: float, scores: Tensor, labels: Tensor) -> Point:
    """Plain cross-entropy and accuracy on digits, so that training and validation compare."""
    loss = F.cross_entropy(scores, labels, ignore_index=NO_DIGIT).nan_to_num()
    accuracy = ((scores.argmax(dim=1) == labels).sum() / (labels != NO_DIGIT).sum()).nan_to_num()
    return Point(round(epoch, 4), round(loss.item(), 5), round(accuracy.item(), 4))


class TrainingCurve:
    """Each point averages an equal share of the steps, so the clock has no effect on the curve."""

    def __init__(self, labels: Tensor, epochs: int):
        self.labels, self.epochs = labels, epochs
        self.finished: list[Point] = []
        self.pending: list[Step] = []

    def add(self, step: Step) -> None:
        self.pending.append(step)
        if step.done * MOST_POINTS // step.total > len(self.finished):
            self.finished, self.pending = self.points(), []

    def points(self) -> list[Point]:
        """The curve so far. Its last point may still be growing."""
        if not self.pending:
            return self.finished
        last = self.pending[-1]
        scores = torch.cat([step.scores for step in self.pending])
        labels = self.labels[torch.cat([step.batch for step in self.pending])]
        return [*self.finished, measure(self.epochs * last.done / last.total, scores, labels)]
