"""One request as a job, and what is known of it so far."""

import contextlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from mnist_app.checkup.examine import Checkup
from mnist_app.errors import UserError
from mnist_app.hosting import tasks
from mnist_app.hosting.process import Job, Limits, Lost
from mnist_app.runs.shelf import Shelf
from mnist_app.training.progress import Progress
from mnist_app.training.request import TrainRequest

STOPPED = "It was stopped early."


@dataclass(eq=False)
class Training:
    request: TrainRequest
    shelf: Shelf
    name: str
    label: str  # what sets it apart in a series, such as "lr = 0.1"
    job: Job
    checkup: Checkup | None = None
    progress: Progress | None = None
    error: str | None = None
    saved: bool = False  # this can be so in spite of an error
    done: bool = False

    @property
    def is_ending(self) -> bool:
        return bool(self.progress and (self.job.reason or self.progress.stage == "Scoring"))

    def run(self, on_news: Callable[[Checkup | Progress], object] = lambda news: None) -> None:
        def note(news: Checkup | Progress) -> None:
            if isinstance(news, Checkup):
                self.checkup = news
            else:
                self.progress = news
            on_news(news)

        try:
            self.name, self.saved = self.job.run(note), True
        except UserError as error:
            self.error = str(error)
            run_id = self.progress.run_id if self.progress else ""
            if folder := self.shelf.with_id(run_id):
                self.name, self.saved = folder.name, True
            if self.saved and isinstance(error, Lost):
                self._salvage(run_id, f"{error} This is its last copy.")

    def _salvage(self, run_id: str, ending: str) -> None:
        with contextlib.suppress(UserError):  # then it stays on the shelf without a score
            Job(tasks.salvage, self.shelf, run_id, ending, limits=self.job.limits).run()


def plan(
    requests: Mapping[str, TrainRequest],
    shelf: Shelf,
    name: str | None = None,
    limits: Limits | None = None,
) -> list[Training]:
    """Give each request, known by its label, a name and a job. Several share `name` as a stem."""
    limits, series = limits or Limits(), []
    if name is not None:
        shelf.check_new_name(name if len(requests) == 1 else shelf.free_name(name))
    taken: list[str] = []
    for label, request in requests.items():
        free = shelf.free_name(name or request.blueprint.class_name, taken)
        taken.append(name if name and len(requests) == 1 else free)
        job = Job(tasks.train, request, shelf, taken[-1], limits.parameters, limits=limits)
        series.append(Training(request, shelf, taken[-1], label, job))
    return series
