"""Exports, zipped, behind links that cannot be guessed and that expire."""

import secrets
import shutil
import tempfile
import time
from pathlib import Path

from mnist_app.jobs import tasks
from mnist_app.jobs.process import Job, Limits

KEEP_MINUTES = 10
MOST_KEPT = 40


class Downloads:
    def __init__(self, folder: Path):
        self.folder = folder
        self.files: dict[str, tuple[Path, float]] = {}  # by key: the zip file and when it expires

    def export(self, run_folder: Path, kind: str) -> str:
        """Export a run, and return the key to its download."""
        key = secrets.token_urlsafe(24)
        with tempfile.TemporaryDirectory() as scratch:
            Job(tasks.export, run_folder, Path(scratch), kind, limits=Limits(silence=120)).run()
            name = self.folder / key / f"{run_folder.name}-{kind}"
            archive = Path(shutil.make_archive(str(name), "zip", scratch))
        self.files[key] = archive, time.monotonic() + KEEP_MINUTES * 60
        self.forget_old()
        return key

    def find(self, key: str) -> Path | None:
        path, expires = self.files.get(key, (None, 0))
        return path if time.monotonic() < expires else None

    def forget_old(self) -> None:
        keys = list(self.files)
        for key in keys:
            if key not in keys[-MOST_KEPT:] or self.find(key) is None:
                self.files.pop(key, None)
                shutil.rmtree(self.folder / key, ignore_errors=True)
