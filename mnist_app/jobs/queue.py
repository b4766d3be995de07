"""Trainings wait their turn here. They belong to the server, so a page can come and go."""

import threading
import time
from dataclasses import dataclass, field
from pathlib import Path

from mnist_app.custom.checkup.examine import Checkup
from mnist_app.errors import UserError
from mnist_app.jobs.process import Job
from mnist_app.training.progress import Progress

LONGEST_QUEUE = 30
REMEMBERED = 200  # finished trainings, for pages that come back


@dataclass(eq=False)
class Training:
    job: Job
    name: str
    checkup: Checkup | None = None
    progress: Progress | None = None
    error: str | None = None
    watched: float = field(default_factory=time.monotonic)  # when a page last asked about it
    done: threading.Event = field(default_factory=threading.Event)

    @property
    def saved(self) -> bool:
        return self.done.is_set() and self.error is None


class Trainings:
    """One at a time, since a second would halve the speed of both. Owners are shelf folders."""

    def __init__(self, unwatched_seconds: float = float("inf")):
        self.unwatched_seconds = unwatched_seconds
        self.latest: dict[Path, Training] = {}
        self.queue: list[Training] = []  # the first one is running
        self.lock = threading.Lock()

    def add(self, owner: Path, training: Training) -> None:
        with self.lock:
            if self.latest.get(owner) in self.queue:
                raise UserError("A model is already training. Stop it, or wait for it.")
            if len(self.queue) > LONGEST_QUEUE:
                raise UserError("The training queue is full. Try again in a minute.")
            self.latest.pop(owner, None)
            self.latest[owner] = training
            if len(self.latest) > REMEMBERED:
                del self.latest[next(key for key, t in self.latest.items() if t.done.is_set())]
            self.queue.append(training)
            if len(self.queue) == 1:
                threading.Thread(target=self._work_through_queue, daemon=True).start()

    def ahead_of(self, training: Training) -> int:
        with self.lock:
            return self.queue.index(training) if training in self.queue else 0

    def stop(self, training: Training) -> None:
        training.job.stop.set()
        with self.lock:
            if training in self.queue[1:]:
                self.queue.remove(training)
                training.error = "Training was cancelled before it began."
                training.done.set()

    def stop_unwatched(self) -> None:
        for training in list(self.queue):
            if time.monotonic() - training.watched > self.unwatched_seconds:
                self.stop(training)

    def finish(self) -> None:
        """Before the server exits: stop everything, and wait until the model so far is saved."""
        for training in reversed(list(self.queue)):
            self.stop(training)
            training.done.wait()

    def _work_through_queue(self) -> None:
        while True:
            training = self.queue[0]
            self._run(training)
            with self.lock:
                self.queue.pop(0)
                training.done.set()
                if not self.queue:
                    return

    def _run(self, training: Training) -> None:
        def note(report: Checkup | Progress) -> None:
            if isinstance(report, Checkup):
                training.checkup = report
            else:
                training.progress = report

        try:
            training.name = training.job.run(note)
        except UserError as error:
            training.error = str(error)
        except OSError as error:
            training.error = f"Training could not start: {error.strerror}."
