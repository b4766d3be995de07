"""What one running server holds, and what differs between local and public mode."""

import math
import re
import time
from collections.abc import Hashable, Sequence
from concurrent.futures import Future
from pathlib import Path

from mnist_app.hosting import tasks
from mnist_app.hosting.access import Access, Offered
from mnist_app.hosting.downloads import Downloads
from mnist_app.hosting.process import Job, Limits
from mnist_app.hosting.queue import Queue
from mnist_app.hosting.series import Trainings
from mnist_app.hosting.visitors import Visitors, collections_of
from mnist_app.hosting.workers import Workers
from mnist_app.runs import saving, store
from mnist_app.runs.blueprint import Blueprint
from mnist_app.runs.shelf import Shelf, shipped

NICENESS = 5  # visitors' drawings come first; on a laptop, so would every other program
PUBLIC_LIMITS = Limits(seconds=120, memory=3 * 2**30, parameters=2_000_000, niceness=NICENESS)
UNWATCHED_SECONDS = 90  # a browser wakes a tab in the background only once a minute
CHECKUPS_KEPT = 128
PATH = re.compile(r"(?<![\w.])(/[^\s/'\"]+){2,}|\b[A-Za-z]:\\\S+")


class Site:
    def __init__(
        self,
        scratch: Path,
        offered: Offered | None = None,
        public: bool = False,
        publish: Sequence[str] = (),
        with_drawings: bool = False,
    ):
        self.offered, self.public = offered or Offered(), public
        self.owners_shelf = Shelf()
        published = {name: scratch / "published" / name for name in publish}
        for name, copy in published.items():  # visitors can reach no more than the copy holds
            saving.write(copy, store.contents(self.owners_shelf.find(name), with_drawings))
        self.first_run = publish[0] if publish else "DigitNet"
        self.limits = PUBLIC_LIMITS if public else Limits()
        self.visitors = Visitors(scratch / "visitors", shipped() | published)
        self.workers = Workers()
        self.trainings = Trainings(UNWATCHED_SECONDS if public else math.inf)
        self.checkups = Queue("check-up", 2, 200)  # two, so that one that hangs leaves a way past
        self.descriptions: dict[str, tasks.Description] = {}
        self.downloads = Downloads(scratch / "downloads", self.limits)

    def access(self, token: object) -> Access:
        """What the browser with this token may reach. Any request shows that it is still there."""
        shelf = self.visitors.shelf(token) if self.public else self.owners_shelf
        if series := self.trainings.latest.get(shelf.home):
            series.watched = time.monotonic()
        return Access(shelf, collections_of(shelf, self.public), self.offered)

    def describe(self, page: Hashable, blueprint: Blueprint, classes: int) -> Future:
        """A model's check-up and layers, or None if that page asks about another model first."""
        key = repr((blueprint, classes))

        def examine() -> tasks.Description:
            arguments = (blueprint, classes, self.limits.parameters)
            job = Job(tasks.describe, *arguments, limits=self.limits)
            found = self.descriptions[key] = self.descriptions.get(key) or job.run()
            for old in list(self.descriptions)[:-CHECKUPS_KEPT]:
                self.descriptions.pop(old, None)
            return found

        with self.checkups.lock:
            self.checkups.cancel(page)
            if not (known := self.descriptions.get(key)):
                return self.checkups.add(page, examine)
        ready: Future = Future()
        ready.set_result(known)
        return ready

    def tidy(self) -> None:
        """Call every second or more often."""
        self.trainings.stop_unwatched()
        self.downloads.forget_old()
        self.visitors.forget_absent()

    def wording(self, problem: object) -> str:
        """A message fit for whoever is looking at the page: visitors see no paths."""
        return PATH.sub("…", str(problem)) if self.public else str(problem)
