"""Each person's latest press of Train. It belongs to the server, so a page can come and go."""

import time
import traceback
from concurrent.futures import Future, wait
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from mnist_app.errors import UserError
from mnist_app.hosting.queue import Queue
from mnist_app.hosting.training import Training

PLACES = 60
REMEMBERED = 200  # finished series, for pages that come back
UNWATCHED = "It was stopped because its page had been closed for {:.0f} seconds."


@dataclass(eq=False)
class Series:
    """One training, or one for each value of a setting."""

    trainings: list[Training]
    ticket: Future
    asked: object = None  # what was typed, so that a second press can be told from another
    watched: float = field(default_factory=time.monotonic)  # when a page was last heard from

    @property
    def done(self) -> bool:
        return self.ticket.done()

    @property
    def current(self) -> Training:
        return next((one for one in self.trainings if not one.done), self.trainings[-1])


class Trainings:
    def __init__(self, unwatched_seconds: float):
        self.unwatched_seconds = unwatched_seconds
        self.queue = Queue("training", 1, PLACES)  # a second at once would halve the speed of both
        self.latest: dict[Path, Series] = {}  # by its owner's folder of runs

    def start(self, owner: Path, trainings: list[Training], asked: object = None) -> None:
        with self.queue.lock:
            if owner in self.latest and not self.latest[owner].done:
                raise UserError("A model is already training. Stop it, or wait for it.")
            ticket = self.queue.add(owner, *(partial(_carry_out, one) for one in trainings))
            self.latest.pop(owner, None)
            self.latest[owner] = Series(trainings, ticket, asked)
            if len(self.latest) > REMEMBERED:
                del self.latest[next(key for key, series in self.latest.items() if series.done)]

    def stop(self, owner: Path, reason: str) -> None:
        self.queue.cancel(owner)
        for training in self.latest[owner].trainings if owner in self.latest else ():
            training.job.stop(reason)

    def stop_unwatched(self) -> None:
        for owner, series in list(self.latest.items()):
            if not series.done and time.monotonic() - series.watched > self.unwatched_seconds:
                self.stop(owner, UNWATCHED.format(self.unwatched_seconds))

    def finish(self) -> None:
        """Before the server exits: stop everything, and wait until the model so far is saved."""
        for owner in reversed(list(self.latest)):
            self.stop(owner, "It was stopped because the server shut down.")
        wait([series.ticket for series in self.latest.values()])


def _carry_out(training: Training) -> None:
    try:
        training.run()
    except Exception as error:  # whatever it is, the rest of the series must get its turn
        traceback.print_exc()
        training.error = f"Training failed with {type(error).__name__}. Try again."
    training.done = True
