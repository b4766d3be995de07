"""Trainings wait their turn here. They belong to the server, so a page can come and go."""

import threading
import time
import traceback
from dataclasses import dataclass, field
from pathlib import Path

from mnist_app.errors import UserError
from mnist_app.hosting.training import Training

MAX_QUEUE_LENGTH = 60
REMEMBERED = 200  # finished series, for pages that come back
UNWATCHED = "It was stopped because its page had been closed for {:.0f} seconds."


@dataclass(eq=False)
class Series:
    """What one press of Train asked for: one training, or one for each value of a setting."""

    trainings: list[Training]
    watched: float = field(default_factory=time.monotonic)  # when a page last asked about it
    done: threading.Event = field(default_factory=threading.Event)

    @property
    def current(self) -> Training:
        return next((one for one in self.trainings if not one.done), self.trainings[-1])


class Queue:
    """One training at a time, since a second would halve the speed of both."""

    def __init__(self, unwatched_seconds: float = float("inf")):
        self.unwatched_seconds = unwatched_seconds
        self.latest: dict[Path, Series] = {}  # by its owner's shelf
        self.waiting: list[Series] = []  # the first one is running
        self.lock = threading.Lock()

    def add(self, owner: Path, series: Series) -> None:
        with self.lock:
            if self.latest.get(owner) in self.waiting:
                raise UserError("A model is already training. Stop it, or wait for it.")
            if len(self.waiting) >= MAX_QUEUE_LENGTH:
                raise UserError("The training queue is full. Try again in a minute.")
            self.latest.pop(owner, None)
            self.latest[owner] = series
            if len(self.latest) > REMEMBERED:
                del self.latest[next(key for key, s in self.latest.items() if s.done.is_set())]
            self.waiting.append(series)
            if len(self.waiting) == 1:
                threading.Thread(target=self._work, daemon=True).start()

    def ahead_of(self, series: Series) -> int:
        with self.lock:
            return self.waiting.index(series) if series in self.waiting else 0

    def stop(self, series: Series, reason: str) -> None:
        with self.lock:
            running = self.waiting[0].current if self.waiting else None
            for training in series.trainings:
                training.job.stop(reason)
                if not training.done and training is not running:
                    training.error, training.done = f"It never began. {reason}", True
            if series in self.waiting[1:]:
                self.waiting.remove(series)
                series.done.set()

    def stop_unwatched(self) -> None:
        for series in list(self.waiting):
            if time.monotonic() - series.watched > self.unwatched_seconds:
                self.stop(series, UNWATCHED.format(self.unwatched_seconds))

    def finish(self) -> None:
        """Before the server exits: stop everything, and wait until the model so far is saved."""
        for series in reversed(list(self.waiting)):
            self.stop(series, "It was stopped because the server shut down.")
            series.done.wait()

    def _work(self) -> None:
        while True:
            series = self.waiting[0]
            training = series.current
            try:
                training.run()
            except Exception as error:  # whatever it is, those behind must get their turn
                traceback.print_exc()
                training.error = f"Training failed with {type(error).__name__}. Try again."
            with self.lock:
                training.done = True
                self.waiting.pop(0)
                if series.current.done:
                    series.done.set()
                else:  # to the back, so that six runs do not hold up everyone else
                    self.waiting.append(series)
                if not self.waiting:
                    return
