"""Read the drawings and pictures in files."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from mnist_app.errors import UserError
from mnist_app.handwriting.pictures.opening import MAX_BYTES, open_picture
from mnist_app.ink.drawing_files import SUFFIXES, Drawing, drawings_in
from mnist_app.reading.answer import Reading, read_picture, read_strokes
from mnist_app.runs.classifier import Predictor


@dataclass(frozen=True)
class Item:
    """One drawing or picture. Either it was read, or `error` says why not."""

    source: str
    reading: Reading | None = None
    label: object = None
    error: str | None = None


def read_file(path: Path, model: Predictor) -> Iterator[Item]:
    """A bad file or line becomes an Item with an error, so the rest of a batch goes on."""
    try:
        if path.suffix.lower() in SUFFIXES:
            for drawing in drawings_in(path):
                yield _read_drawing(drawing, f"{path}:{drawing.line}", model)
        else:
            with path.open("rb") as file:
                picture = open_picture(file.read(MAX_BYTES + 1))
            yield Item(str(path), read_picture(picture, model))
    except OSError as error:
        yield Item(str(path), error=f"{error.strerror}.")
    except UserError as error:
        yield Item(str(path), error=str(error))


def _read_drawing(drawing: Drawing, source: str, model: Predictor) -> Item:
    if drawing.error:
        return Item(source, error=drawing.error)
    try:
        return Item(source, read_strokes(drawing.strokes, model), drawing.label)
    except UserError as error:
        return Item(source, error=str(error))
