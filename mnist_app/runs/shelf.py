"""Runs by name."""

import itertools
import re
import shutil
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

from filelock import FileLock

from mnist_app import paths
from mnist_app.errors import UserError
from mnist_app.runs import saving, store
from mnist_app.runs.record import Run

NAME = re.compile(r"\w([\w .-]{0,58}\w)?")


def folders_in(parent: Path) -> dict[str, Path]:
    return {path.name: path for path in sorted(parent.glob("[!.]*")) if path.is_dir()}


def shipped() -> dict[str, Path]:
    return folders_in(paths.bundled("checkpoints"))


@dataclass(frozen=True)
class Shelf:
    """The runs that one person can see: shared ones, read-only, and their own."""

    home: Path = field(default_factory=lambda: paths.home() / "runs")
    shared: dict[str, Path] = field(default_factory=shipped)

    def folders(self) -> dict[str, Path]:
        return {**self.shared, **folders_in(self.home)}

    def find(self, name: object) -> Path:
        if isinstance(name, str) and NAME.fullmatch(name):
            if (self.home / name).is_dir():
                return self.home / name
            if name in self.shared:
                return self.shared[name]
        raise UserError(f"There is no run named {str(name)[:60]!r}.")

    def read_all(self) -> tuple[dict[str, Run], dict[str, str]]:
        """Every readable run, and what is wrong with each of the others. Executes nothing."""
        good, bad = {}, {}
        for name, folder in self.folders().items():
            try:
                good[name] = store.read(folder)
            except UserError as error:
                bad[name] = str(error)
        return good, bad

    def with_id(self, run_id: str) -> Path | None:
        names = (name for name, run in self.read_all()[0].items() if run.id == run_id)
        return next(map(self.folders().get, names), None)

    def parent_of(self, run: Run) -> Path | None:
        """The run that it started from. None if that is gone, whoever has its name now."""
        if run.parent_id:
            return self.with_id(run.parent_id)
        namesake = self.read_all()[0].get(run.parent or "")
        return self.with_id(namesake.id) if namesake and namesake.created < run.created else None

    def check_new_name(self, name: str) -> None:
        if not NAME.fullmatch(name):
            raise UserError(
                "A run name is up to 60 letters and digits, with spaces, dots or dashes "
                "between them. It cannot be a path."
            )
        if paths.is_reserved(name):
            raise UserError(f"Windows keeps the name {name!r} for a device. Choose another.")
        if self._is_taken(name):
            raise UserError(f"The run name {name!r} is taken. Choose another.")

    def free_name(self, stem: str, planned: Collection[str] = ()) -> str:
        taken = set(map(str.casefold, [*self.folders(), *planned]))
        stem = stem.replace(".", "-") if paths.is_reserved(stem) else stem
        names = (f"{stem[:50]}-{number}" for number in itertools.count(1))
        return next(name for name in names if name.casefold() not in taken)

    def add(self, name: str, files: saving.Files, run_id: str | None = None) -> Path:
        """Save a run: over its own earlier copy, or else under a name that is free."""
        try:
            with self._lock():
                if self._is_taken(name) or paths.is_reserved(name):
                    name = name if self._holds(name, run_id) else self.free_name(name)
                saving.write(self.home / name, files)
        except OSError as error:
            raise UserError(saving.rescue(files, error, self.home / name)) from None
        return self.home / name

    def delete(self, name: object) -> None:
        folder = self.find(name)
        if folder.parent != self.home:
            raise UserError(f"{folder.name} comes with the app and cannot be deleted.")
        with self._lock():
            shutil.rmtree(self.find(name))

    def _is_taken(self, name: str) -> bool:
        return name.casefold() in map(str.casefold, self.folders())

    def _holds(self, name: str, run_id: str | None) -> bool:
        try:
            return store.read(self.home / name).id == run_id
        except UserError:
            return False

    def _lock(self) -> FileLock:
        """So that no other process takes or frees a name between a look and a write."""
        self.home.mkdir(parents=True, exist_ok=True)
        return FileLock(self.home.with_suffix(".lock"))
