"""What one running server holds, and what differs between local and public mode."""

import re
from collections.abc import Sequence
from pathlib import Path

from mnist_app.hosting.checks import Checks
from mnist_app.hosting.downloads import Downloads
from mnist_app.hosting.offer import Offer
from mnist_app.hosting.process import Limits
from mnist_app.hosting.queue import Queue
from mnist_app.hosting.visitors import Visitors
from mnist_app.runs import saving, store
from mnist_app.runs.shelf import Shelf, shipped

NICENESS = 5  # visitors' drawings come first; on a laptop, so would every other program
PUBLIC_LIMITS = Limits(seconds=120, memory=3 * 2**30, parameters=2_000_000, niceness=NICENESS)
UNWATCHED_SECONDS = 60
PATH = re.compile(r"(?<![\w.])(/[^\s/'\"]+){2,}|\b[A-Za-z]:\\\S+")


class Site:
    def __init__(
        self,
        scratch: Path,
        offer: Offer | None = None,
        public: bool = False,
        publish: Sequence[str] = (),
        with_drawings: bool = False,
    ):
        self.offer, self.public = offer or Offer(), public
        self.owners_shelf = Shelf()
        published = {name: scratch / "published" / name for name in publish}
        for name, copy in published.items():  # visitors can reach no more than the copy holds
            saving.write(copy, store.contents(self.owners_shelf.find(name), with_drawings))
        self.first_run = publish[0] if publish else "DigitNet"
        self.limits = PUBLIC_LIMITS if public else Limits()
        self.visitors = Visitors(scratch / "visitors", shipped() | published)
        self.queue = Queue(UNWATCHED_SECONDS) if public else Queue()
        self.checks = Checks(self.limits)
        self.downloads = Downloads(scratch / "downloads", self.limits)

    def shelf(self, token: object) -> Shelf:
        return self.visitors.shelf(token) if self.public else self.owners_shelf

    def tidy(self) -> None:
        """Call every second or so."""
        self.queue.stop_unwatched()
        self.downloads.forget_old()
        self.visitors.forget_absent()

    def wording(self, problem: object) -> str:
        """A message fit for whoever is looking at the page: visitors see no paths."""
        return PATH.sub("…", str(problem)) if self.public else str(problem)
