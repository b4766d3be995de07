"""What one running server holds, and what differs between local and public mode."""

import asyncio
import contextlib
import math
import re
import secrets
import time
from collections.abc import Hashable, Sequence
from concurrent.futures import Future
from dataclasses import replace
from pathlib import Path

from mnist_app.hosting import tasks
from mnist_app.hosting.access import Access, Offered
from mnist_app.hosting.downloads import Downloads
from mnist_app.hosting.hand_in import HandIns
from mnist_app.hosting.key import owners_key
from mnist_app.hosting.keyless import KeylessCollections, KeylessShelf
from mnist_app.hosting.process import Job, Limits
from mnist_app.hosting.queue import Queue
from mnist_app.hosting.series import Trainings
from mnist_app.hosting.undos import Undos
from mnist_app.hosting.visitors import Visitors, collections_of
from mnist_app.hosting.workers import Workers
from mnist_app.runs import saving, store
from mnist_app.runs.blueprint import Blueprint
from mnist_app.runs.shelf import Shelf, shipped

NICENESS = 5  # visitors' drawings come first; on a laptop, so would every other program
PUBLIC_LIMITS = Limits(seconds=120, memory=3 * 2**30, parameters=2_000_000, niceness=NICENESS)
UNWATCHED_SECONDS = 90  # a browser wakes a tab in the background only once a minute
CHECKUPS_KEPT = 200
PATH = re.compile(r"(?<![\w.])(/[^\s/'\"]+){2,}|\b[A-Za-z]:\\\S+")


class Site:
    def __init__(
        self,
        scratch: Path,
        offered: Offered | None = None,
        public: bool = False,
        publish: Sequence[str] = (),
        with_drawings: bool = False,
        hand_in: Path | None = None,
    ):
        self.offered, self.public = offered or Offered(), public
        self.owners_shelf, self.key = Shelf(), owners_key()
        published = {name: scratch / "published" / name for name in publish}
        for name, copy in published.items():  # visitors can reach no more than the copy holds
            saving.write(copy, store.contents(self.owners_shelf.find(name), with_drawings))
        self.first_run = publish[0] if publish else "DigitNet"
        self.limits = PUBLIC_LIMITS if public else Limits()
        self.visitors = Visitors(scratch / "visitors", shipped() | published)
        self.hand_ins = HandIns(hand_in) if hand_in else None
        self.teachers_token = secrets.token_urlsafe()
        self.added_without_key: dict[str, set] = {}  # drawings, by each browser's token
        self.undos = Undos()
        self.workers = Workers()
        self.trainings = Trainings(UNWATCHED_SECONDS if public else math.inf)
        self.checkups = Queue("check-up", 2, 200)  # two, so that one that hangs leaves a way past
        self.descriptions: dict[str, tasks.Description] = {}
        self.asked: dict[Hashable, tuple[str, Job, Future]] = {}  # each page's latest check-up
        self.downloads = Downloads(scratch / "downloads", self.limits)

    def access(self, token: object, key: str = "") -> Access:
        """What the browser with this token may reach. Any request shows that it is still there."""
        if self.hand_ins and self.is_owner(key):
            # The teacher is a visitor apart, so that the students' address shows nothing of theirs.
            shelf = self.visitors.shelf(self.teachers_token)
            shelf = replace(shelf, shared=self.hand_ins.folders() | shelf.shared)
        else:
            shelf = self.visitors.shelf(token) if self.public else self.owners_shelf
        collections = collections_of(shelf, self.public)
        if not self.public and not self.is_owner(key):
            shelf = KeylessShelf(shelf.home, shelf.shared)
            added = self.added_without_key.setdefault(str(token), set())
            collections = KeylessCollections(collections.folder, added=added)
        if series := self.trainings.latest.get(shelf.home):
            series.watched = time.monotonic()
        return Access(shelf, collections, self.offered, not self.public)

    def is_owner(self, key: str) -> bool:
        return secrets.compare_digest(key.encode(errors="replace"), self.key.encode())

    def may_edit(self, key: str) -> bool:
        return not self.public and self.is_owner(key)

    def describe(
        self, page: Hashable, blueprint: Blueprint, classes: int, frozen: tuple[str, ...] = ()
    ) -> Future:
        """A model's check-up and layers, unless that page asks about another model first."""
        key = repr((blueprint, classes, frozen))
        job = Job(
            tasks.describe, blueprint, classes, self.limits.parameters, frozen, limits=self.limits
        )

        def examine() -> tasks.Description:
            found = self.descriptions[key] = self.descriptions.get(key) or job.run()
            return found

        with self.checkups.lock:
            for recent in (self.asked, self.descriptions):
                for old in list(recent)[:-CHECKUPS_KEPT]:
                    del recent[old]  # type: ignore[arg-type]
            if page in self.asked:
                earlier_key, earlier_job, earlier = self.asked[page]
                if earlier_key == key:
                    return earlier
                earlier_job.abandoned = True  # it may be an endless loop that has been mended since
                self.checkups.cancel(page)
            result: Future = Future()
            if key in self.descriptions:
                result.set_result(self.descriptions[key])
            else:
                result = self.checkups.add(page, examine)
            self.asked[page] = key, job, result
            return result

    async def description(
        self,
        page: Hashable,
        blueprint: Blueprint,
        classes: int,
        seconds: float,
        frozen: tuple[str, ...] = (),
    ) -> tasks.Description | None:
        """What `describe` finds, or None if it has not finished after `seconds`."""
        job = self.describe(page, blueprint, classes, frozen)
        with contextlib.suppress(TimeoutError):
            # This cancels the wrapper. One that is left behind would print the job's error.
            await asyncio.wait_for(asyncio.wrap_future(job), seconds)
        return job.result() if job.done() else None

    def tidy(self) -> None:
        """Call every second or more often."""
        self.trainings.stop_unwatched()
        self.downloads.forget_old()
        self.visitors.forget_absent()

    def wording(self, problem: object) -> str:
        """A message fit for whoever is looking at the page: visitors see no paths."""
        return PATH.sub("…", str(problem)) if self.public else str(problem)
