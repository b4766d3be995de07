"""Write a run's files so that a kill or a full disk never leaves half of one."""

import errno
import shutil
import tempfile
import time
from pathlib import Path

import safetensors.torch
from torch import nn

from mnist_app import paths
from mnist_app.data import examples_file
from mnist_app.data.examples import Examples
from mnist_app.errors import UserError
from mnist_app.runs.blueprint import Blueprint
from mnist_app.runs.record import Run
from mnist_app.runs.store import EXAMPLES, RECORD, SOURCE, WEIGHTS

Files = dict[str, bytes]
UNFINISHED = ".saving-"
ABANDONED_SECONDS = 3600


def files_of(run: Run, blueprint: Blueprint, module: nn.Module, own: Examples) -> Files:
    # Cloning separates tied weights, which safetensors would refuse.
    weights = {key: t.cpu().contiguous().clone() for key, t in module.state_dict().items()}
    files = {f"{SOURCE}/{path}": text.encode() for path, text in blueprint.files.items()}
    if own.labels:
        files[EXAMPLES] = examples_file.encode(own)
    return {**files, WEIGHTS: safetensors.torch.save(weights), **record_of(run)}


def record_of(run: Run) -> Files:
    return {RECORD: run.model_dump_json().encode()}


def write(folder: Path, files: Files) -> None:
    """Make the folder whole or not at all. If it exists, replace its weights and record."""
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        for leftover in folder.parent.glob(UNFINISHED + "*"):  # from a kill while saving
            if time.time() - leftover.stat().st_mtime > ABANDONED_SECONDS:
                shutil.rmtree(leftover, ignore_errors=True)
        if folder.exists():
            changing = {name: files[name] for name in (WEIGHTS, RECORD) if name in files}
            draft = _draft(changing, folder.parent, UNFINISHED)
            for name in changing:
                paths.replace(draft / name, folder / name)
            shutil.rmtree(draft, ignore_errors=True)
        else:
            paths.replace(_draft(files, folder.parent, UNFINISHED), folder)
    except OSError as error:
        raise UserError(rescue(files, error, folder)) from None


def _draft(files: Files, parent: Path | None, prefix: str) -> Path:
    folder = Path(tempfile.mkdtemp(dir=parent, prefix=prefix))
    try:
        for path, data in files.items():
            paths.write(folder / path, data)
    except OSError:
        shutil.rmtree(folder, ignore_errors=True)
        raise
    return folder


def rescue(files: Files, error: OSError, wanted: Path) -> str:
    """Keep what could not be saved in the system's temporary folder, and say so."""
    cause = "the disk is full" if error.errno == errno.ENOSPC else error.strerror
    try:
        copy = _draft(files, None, "mnist-app-run-")
    except OSError:
        return f"The run could not be saved: {cause}. Earlier runs are unharmed."
    return f"The run could not be saved: {cause}. It is in {copy}; move those files to {wanted}."
