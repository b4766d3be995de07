"""The graphs of the pen and the built-in models, which come with the package.

Tracing them would take most of an export's time. `python -m mnist_app.cli.rebuild graphs` does it.
"""

import functools
import hashlib
import io
import json
import tarfile
from dataclasses import astuple
from pathlib import Path

import onnx

from mnist_app.runs.blueprint import Blueprint
from mnist_app.runs.classifier import Wiring
from mnist_app.runs.recipe import Recipe

ARCHIVE = Path(__file__).with_name("shipped.tar.xz")
PEN = "pen"
IN_THE_GRAPHS = {"batch_size", "label_smoothing", "freeze_norm", "freeze"}  # the rest are inputs

Graphs = dict[str, onnx.ModelProto]


def key_of(blueprint: Blueprint, wiring: Wiring, recipe: Recipe, classes: int) -> str:
    """It changes with all that a built-in model's graphs depend on."""
    model = [blueprint.class_name, blueprint.files, blueprint.arguments, astuple(wiring), classes]
    text = json.dumps([model, recipe.model_dump(include=IN_THE_GRAPHS)], sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def read(key: str) -> Graphs:
    """Empty if none were shipped under that key."""
    found = {path: data for path, data in _files().items() if path.parent.name == key}
    return {path.stem: onnx.load_from_string(data) for path, data in found.items()}


def write(everything: dict[str, Graphs]) -> None:
    with tarfile.open(ARCHIVE, "w:xz") as archive:
        for key, graphs in everything.items():
            for name, graph in graphs.items():
                data, entry = graph.SerializeToString(), tarfile.TarInfo(f"{key}/{name}.onnx")
                entry.size = len(data)
                archive.addfile(entry, io.BytesIO(data))


@functools.cache
def _files() -> dict[Path, bytes]:
    with tarfile.open(ARCHIVE) as archive:
        files = ((entry.name, archive.extractfile(entry)) for entry in archive)
        return {Path(name): file.read() for name, file in files if file}
