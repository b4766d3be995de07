"""Read the drawings and pictures in files."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from mnist_app.errors import UserError
from mnist_app.ink.pictures.files import MOST_BYTES, open_picture
from mnist_app.reading.answer import Reading, read_picture, read_strokes
from mnist_app.runs.classifier import Predictor

LONGEST_LINE = 2_000_000  # characters; far more than the largest drawing needs
STROKE_SUFFIXES = (".jsonl", ".json", ".ndjson")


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
        if path.suffix.lower() in STROKE_SUFFIXES:
            yield from _read_drawings(path, model)
        else:
            with path.open("rb") as file:
                picture = open_picture(file.read(MOST_BYTES + 1))
            yield Item(str(path), read_picture(picture, model), label=path.parent.name)
    except OSError as error:
        yield Item(str(path), error=f"{error.strerror}.")
    except UnicodeDecodeError:
        yield Item(str(path), error="The file is not UTF-8 text. Save it as UTF-8.")
    except UserError as error:
        yield Item(str(path), error=str(error))


def _read_drawings(path: Path, model: Predictor) -> Iterator[Item]:
    """JSON Lines holds a drawing a line; a .json file holds one, laid out in any way."""
    count = 0
    with path.open(encoding="utf-8-sig") as file:
        read = file.read if path.suffix.lower() == ".json" else file.readline
        for number, text in enumerate(iter(lambda: read(LONGEST_LINE), ""), 1):
            if len(text) == LONGEST_LINE:
                raise UserError(f"Line {number} is longer than {LONGEST_LINE:,} characters.")
            if text.strip():
                count += 1
                yield _read_drawing(text, f"{path}:{number}", model)
    if not count:
        raise UserError("The file holds no drawings.")


def _read_drawing(text: str, source: str, model: Predictor) -> Item:
    try:
        drawing = json.loads(text)
    except (ValueError, RecursionError):
        return Item(source, error="This is not one JSON object. A .jsonl file has one a line.")
    if not isinstance(drawing, dict) or "strokes" not in drawing:
        return Item(source, error='A drawing must be an object with "strokes".')
    try:
        result = read_strokes(drawing["strokes"], model)
    except UserError as error:
        return Item(source, error=str(error))
    return Item(source, result, drawing.get("label", ""))
