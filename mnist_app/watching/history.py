"""A curve and a table of bounded length, for a training whose own length is not known."""

import math
from dataclasses import dataclass, field

import numpy as np

from mnist_app.runs.record import Point
from mnist_app.training.loop import HOPELESS_LOSS
from mnist_app.watching.passes import Pass

MAX_POINTS = 160
MAX_EPOCHS = 1000
MAX_MET = 200_000  # examples, among which to look for the first that comes again
MIN_REPEATS = 4  # examples in a row
USUAL_EPOCH = 60_000  # examples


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
    has_own_loss: bool = False  # in a test: the script computed it, and not we

    def add(self, seen: int, examples: int, loss: float, right: int | None) -> None:
        self.seen = seen
        self.batches += 1
        self.examples += examples
        self.loss += examples * loss
        if right is not None:
            self.judged += examples
            self.right += right

    def absorb(self, earlier: "Stretch") -> "Stretch":
        for total in ("batches", "examples", "loss", "judged", "right"):
            setattr(self, total, getattr(self, total) + getattr(earlier, total))
        return self

    def point(self, epoch_size: int) -> Point:
        loss = self.loss / self.examples if math.isfinite(self.loss) else HOPELESS_LOSS
        accuracy = round(self.right / self.judged, 6) if self.judged else None
        return Point(round(self.seen / epoch_size, 5), round(min(loss, HOPELESS_LOSS), 5), accuracy)


@dataclass
class Round:
    """An epoch."""

    training: Stretch = field(default_factory=Stretch)
    scores: dict[object, Stretch] = field(default_factory=dict)  # each set's latest in or after it


class History:
    """An epoch ends when its DataLoader starts again, or else when the examples come again."""

    def __init__(self) -> None:
        self.training: list[Stretch] = []
        self.width = 1  # batches in a stretch of training
        self.rounds = [Round()]
        self.seen = 0
        self.size = 0  # examples in an epoch, once one has ended
        self.promised = 0  # as the DataLoader says
        self.met: set[int] = set()  # keys, while the size is not known
        self.repeats = 0
        self.last: Pass | None = None
        self.last_keys: list[int] = []
        self.has_just_begun = False
        self.is_fed = False  # by another model, whose examples never come again

    def add(self, batch: Pass, keys: np.ndarray, right: int | None) -> None:
        if self._begins_an_epoch(batch, keys):
            if len(self.rounds) >= MAX_EPOCHS:
                self.rounds = self.rounds[1::2]
            self.rounds.append(Round())
        if not self.training or self.training[-1].batches >= self.width:
            if len(self.training) > MAX_POINTS:  # the first stays, as the loss began there
                pairs = zip(self.training[1::2], self.training[2::2], strict=True)
                self.training[1:] = [later.absorb(earlier) for earlier, later in pairs]
                self.width *= 2
            self.training.append(Stretch())
        self.seen, self.last = self.seen + batch.size, batch
        self.rounds[-1].training.add(self.seen, batch.size, batch.value or 0, right)
        self.training[-1].add(self.seen, batch.size, batch.value or 0, right)
        self.training[-1].rate = batch.rate

    def epoch_size(self) -> int:
        return self.size or self.promised or USUAL_EPOCH

    def _begins_an_epoch(self, batch: Pass, keys: np.ndarray) -> bool:
        last, so_far, delivery = self.last, self.rounds[-1].training, batch.delivery
        lap = batch.lap
        if delivery:
            is_new = delivery.is_first and not (last and last.delivery is delivery)
            lap = delivery.lap if is_new else None
        was_begun, self.has_just_begun = self.has_just_begun, bool(lap)
        if lap:  # `next(iter(loader))` starts it for every batch
            self.promised = lap.size
            is_over = bool(last) and (not was_begun or so_far.examples >= lap.size)
            self.size = max(self.size, so_far.examples) if is_over else self.size
            return is_over
        if self.promised and batch.offered:
            return False
        if self.size or self.promised:
            return so_far.examples >= (self.size or self.promised)
        self.is_fed |= batch.is_fed
        self.size = 0 if self.is_fed else self._size_by_repeats(batch, keys.tolist(), so_far)
        return bool(self.size)

    def _size_by_repeats(self, batch: Pass, keys: list[int], so_far: Stretch) -> int:
        """0 while the first epoch goes on."""
        last, is_same, self.last_keys = self.last, keys == self.last_keys, keys
        if last and is_same and last.step == batch.step:  # as a closure asks for it
            return 0
        if last and so_far.batches > 2 and last.size < batch.size:  # that was the remainder
            is_even = so_far.examples - last.size == (so_far.batches - 1) * batch.size
            if is_even:
                return so_far.examples
        # Two examples may be equal, so one that comes again shows nothing by itself.
        self.repeats = self.repeats + len(keys) if self.met.issuperset(keys) else 0
        if self.repeats >= min(MIN_REPEATS, len(self.met) or 1):
            examples = so_far.examples + len(keys) - self.repeats
            return examples if len(self.met) > 0.9 * examples else len(self.met)
        if len(self.met) < MAX_MET:
            self.met.update(keys)
        return 0
