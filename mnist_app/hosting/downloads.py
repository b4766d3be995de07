"""Exports and reports, zipped, behind links that cannot be guessed and that expire."""

import secrets
import shutil
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from mnist_app.errors import UserError
from mnist_app.hosting import tasks
from mnist_app.hosting.process import Job, Limits
from mnist_app.hosting.queue import Queue
from mnist_app.runs import store

KEEP_MINUTES = 10
MAX_EACH = 4  # a visitor's next link replaces their own oldest, never someone else's
MAX_KEPT = 150
PATIENCE = 120  # the ONNX exporter can spend long inside a module's `forward`


class Link(NamedTuple):
    archive: Path
    owner: str
    expires: float


class Downloads:
    def __init__(self, folder: Path, limits: Limits):
        self.folder = folder
        self.limits = replace(limits, patience=PATIENCE)
        self.links: dict[str, Link] = {}  # by key, oldest first
        self.queue = Queue("export", 2, 16)  # two, so that a slow one leaves a way past it
        self.lock = threading.Lock()

    def export(self, run_folder: Path, kind: str, owner: str, with_drawings: bool = False) -> str:
        """Export a run, and return the key to its download."""
        name = f"{run_folder.name}-{kind}"
        return self._make(owner, name, tasks.export, run_folder, kind, with_drawings)

    def report(self, run_folders: Sequence[Path], owner: str) -> str:
        """The same for the figures of one run, or of several together."""
        more = f"-and-{len(run_folders) - 1}-more" if len(run_folders) > 1 else ""
        return self._make(owner, f"{run_folders[0].name}{more}-report", tasks.report, run_folders)

    def _make(self, owner: str, stem: str, task: Callable, runs: object, *options: object) -> str:
        key = secrets.token_urlsafe(24)
        self.forget_old()
        if len(self.links) >= MAX_KEPT:
            raise UserError("Many people are exporting. Try again in a few minutes.")
        with tempfile.TemporaryDirectory() as scratch:
            job = Job(task, runs, Path(scratch), *options, limits=self.limits)
            files = self.queue.add(owner, job.run).result()
            inside = "-with-my-examples" * any(path.endswith(store.EXAMPLES) for path in files)
            name = self.folder / key / f"{stem}{inside}"
            try:
                archive = Path(shutil.make_archive(str(name), "zip", scratch))
            except OSError as error:
                shutil.rmtree(name.parent, ignore_errors=True)
                raise UserError(f"The export could not be written: {error.strerror}.") from None
            with self.lock:
                self.links[key] = Link(archive, owner, time.monotonic() + KEEP_MINUTES * 60)
                self._forget([k for k in self.links if self.links[k].owner == owner][:-MAX_EACH])
        return key

    def find(self, key: str) -> Path | None:
        link = self.links.get(key)
        return link.archive if link and time.monotonic() < link.expires else None

    def forget_old(self) -> None:
        with self.lock:
            self._forget([key for key in self.links if self.find(key) is None])

    def _forget(self, keys: list[str]) -> None:
        for key in keys:
            shutil.rmtree(self.links.pop(key).archive.parent, ignore_errors=True)
