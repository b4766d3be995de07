"""Curves of bounded length, for a training whose own length is not known."""

import math
from dataclasses import dataclass

from mnist_app.runs.record import Point
from mnist_app.training.loop import HOPELESS_LOSS

MAX_POINTS = 160


@dataclass(slots=True)
class Stretch:
    """Some batches in a row, which make one point."""

    seen: int = 0  # examples that the model had been trained on at its end
    batches: int = 0
    examples: int = 0
    loss: float = 0  # summed over those
    judged: int = 0  # examples whose answers were checked
    right: int = 0
    rate: float = 0

    def add(self, seen: int, examples: int, loss: float) -> None:
        self.seen = seen
        self.batches += 1
        self.examples += examples
        self.loss += examples * loss

    def absorb(self, earlier: "Stretch") -> "Stretch":
        for total in ("batches", "examples", "loss", "judged", "right"):
            setattr(self, total, getattr(self, total) + getattr(earlier, total))
        return self

    def point(self, epoch_size: int) -> Point:
        loss = self.loss / self.examples if math.isfinite(self.loss) else HOPELESS_LOSS
        accuracy = round(self.right / self.judged, 4) if self.judged else None
        return Point(round(self.seen / epoch_size, 5), round(min(loss, HOPELESS_LOSS), 5), accuracy)


class History:
    def __init__(self) -> None:
        self.training: list[Stretch] = []
        self.validation: list[Stretch] = []
        self.width = 1  # batches in a stretch of training

    def now_training(self) -> Stretch:
        if not self.training or self.training[-1].batches >= self.width:
            if len(self.training) > MAX_POINTS:  # the first stays, as the loss began there
                pairs = zip(self.training[1::2], self.training[2::2], strict=True)
                self.training[1:] = [later.absorb(earlier) for earlier, later in pairs]
                self.width *= 2
            self.training.append(Stretch())
        return self.training[-1]

    def validation_at(self, seen: int) -> Stretch:
        if not self.validation or self.validation[-1].seen < seen:
            if len(self.validation) > MAX_POINTS:  # drop the one that is closest to its neighbours
                at = [stretch.seen for stretch in self.validation]
                del self.validation[min(range(1, MAX_POINTS), key=lambda n: at[n + 1] - at[n - 1])]
            self.validation.append(Stretch())
        return self.validation[-1]
