"""Trained models on disk. A run is a folder: `run.json`, `weights.safetensors` and `source/`."""

import errno
import functools
import itertools
import json
import os
import re
import shutil
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path

import safetensors.torch
from torch import nn

from mnist_app.data.classes import DIGITS
from mnist_app.errors import UserError
from mnist_app.paths import bundled, runs_folder
from mnist_app.runs.blueprint import Blueprint
from mnist_app.runs.classifier import Classifier, Predictor, Wiring
from mnist_app.runs.record import FORMAT, Run

RECORD = "run.json"
WEIGHTS = "weights.safetensors"
SOURCE = "source"
NAME = re.compile(r"\w([\w .-]{0,58}\w)?")
UNFINISHED = ".saving-"


def folders_in(parent: Path) -> dict[str, Path]:
    return {path.name: path for path in sorted(parent.glob("[!.]*")) if path.is_dir()}


def shipped() -> dict[str, Path]:
    return folders_in(bundled("checkpoints"))


@dataclass(frozen=True)
class Shelf:
    """The runs that one person can see: shared ones, read-only, and their own."""

    home: Path = field(default_factory=runs_folder)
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
                good[name] = read(folder)
            except UserError as error:
                bad[name] = str(error)
        return good, bad

    def check_new_name(self, name: str) -> None:
        if not NAME.fullmatch(name):
            raise UserError(
                "A run name is up to 60 letters and digits, with spaces, dots or dashes "
                "between them. It cannot be a path."
            )
        if name.casefold() in map(str.casefold, self.folders()):
            raise UserError(f"The run name {name!r} is taken. Choose another.")

    def free_name(self, stem: str) -> str:
        taken = set(map(str.casefold, self.folders()))
        names = (f"{stem[:50]}-{number}" for number in itertools.count(1))
        return next(name for name in names if name.casefold() not in taken)

    def delete(self, name: object) -> None:
        folder = self.find(name)
        if folder.parent != self.home:
            raise UserError(f"{folder.name} comes with the app and cannot be deleted.")
        shutil.rmtree(folder)

    def save(self, name: str, run: Run, blueprint: Blueprint, module: nn.Module) -> str:
        """Write a run whole or not at all, and return the name that it got."""
        # Cloning separates tied weights, which safetensors would refuse.
        weights = {key: t.cpu().contiguous().clone() for key, t in module.state_dict().items()}
        contents = {
            RECORD: run.model_dump_json().encode(),
            WEIGHTS: safetensors.torch.save(weights),
            **{f"{SOURCE}/{path}": text.encode() for path, text in blueprint.files.items()},
        }
        try:
            self.home.mkdir(parents=True, exist_ok=True)
            for leftover in self.home.glob(UNFINISHED + "*"):  # from a kill while saving
                if time.time() - leftover.stat().st_mtime > 3600:
                    shutil.rmtree(leftover, ignore_errors=True)
            draft = _write_folder(contents, self.home, UNFINISHED)
            if name in self.folders():  # another process took it while this one trained
                name = self.free_name(name)
            draft.rename(self.home / name)
        except OSError as error:
            raise UserError(_rescue(contents, error, self.home / name)) from None
        return name


def read(folder: Path) -> Run:
    """A run's record. Executes nothing."""
    try:
        record = json.loads((folder / RECORD).read_bytes())
        if record["format"] > FORMAT:
            raise UserError(f"Run {folder.name} is in a newer format. Upgrade mnist-app to use it.")
        return Run.model_validate(record)
    except (OSError, ValueError, KeyError, TypeError):
        raise UserError(f"Run {folder.name} is damaged: its {RECORD} is unreadable.") from None


def blueprint_of(folder: Path) -> Blueprint:
    run, source = read(folder), folder / SOURCE
    paths = sorted(source.rglob("*.py"))
    files = {path.relative_to(source).as_posix(): path.read_text("utf-8") for path in paths}
    return Blueprint(run.model, run.main, files, run.arguments)


def load(folder: Path) -> Predictor:
    """A run's model, on the CPU and ready to predict. This executes the run's source."""
    try:
        written = (folder / WEIGHTS).stat().st_mtime_ns
    except OSError:
        raise UserError(f"Run {folder.name} is damaged: its {WEIGHTS} is missing.") from None
    return _load(folder, written)


@functools.lru_cache(maxsize=32)
def _load(folder: Path, written: int) -> Predictor:
    """`written` is only in the cache's key: a deleted run's name can be used again."""
    run = read(folder)
    try:
        module = blueprint_of(folder).build()
        module.load_state_dict(safetensors.torch.load((folder / WEIGHTS).read_bytes()))
    except ImportError as error:
        raise UserError(f"Run {folder.name} needs the package {error.name}.") from None
    except Exception as error:
        cause = "weights" if isinstance(error, safetensors.SafetensorError) else "source or weights"
        raise UserError(f"Run {folder.name} is damaged: its {cause} do not load.") from error
    predictor = Predictor(
        Classifier(module, Wiring(run.input_shape)), run.temperature, run.threshold, DIGITS
    )
    return predictor.eval().requires_grad_(False)


def _write_folder(contents: dict[str, bytes], parent: Path | None, prefix: str) -> Path:
    folder = Path(tempfile.mkdtemp(dir=parent, prefix=prefix))
    try:
        for path, data in contents.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            with (folder / path).open("wb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
    except OSError:
        shutil.rmtree(folder, ignore_errors=True)
        raise
    return folder


def _rescue(contents: dict[str, bytes], error: OSError, wanted: Path) -> str:
    """Keep a run that could not be saved in the system's temporary folder, and say so."""
    cause = "the disk is full" if error.errno == errno.ENOSPC else error.strerror
    try:
        copy = _write_folder(contents, None, "mnist-app-run-")
    except OSError:
        return f"The run could not be saved: {cause}. Earlier runs are unharmed."
    return f"The run could not be saved: {cause}. It is in {copy}; move that folder to {wanted}."
