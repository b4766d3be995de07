"""From what a person names, such as `mnist`, `collection:shapes` or a path, to examples."""

import functools
from collections.abc import Iterable, Sequence
from pathlib import Path

import torch

from mnist_app.data.classes import class_name
from mnist_app.data.dataset import BUILT_IN, COLLECTION, Dataset, combine
from mnist_app.data.examples import MAX_EXAMPLES, NONE, Examples, to_bytes
from mnist_app.datafiles import csv_file, picture_folder
from mnist_app.datafiles.collections import Collections
from mnist_app.datafiles.corrections import holds_corrections
from mnist_app.errors import UserError
from mnist_app.ink import drawing_files, pen
from mnist_app.paths import home


def load(names: Sequence[str], parent: Dataset | None = None) -> Dataset:
    """With the data of a `parent` run and no names, that data as it is."""
    paths = titled([path_of(name) for name in names if name not in BUILT_IN])
    parts = {name: NONE for name in names if name in BUILT_IN}
    parts |= {title: read(path) for title, path in paths.items()}
    collections = Collections(home() / "collections")
    return combine(parts, parent, corrections_among(parent.sources if parent else (), collections))


def corrections_among(names: Iterable[str], collections: Collections) -> dict[str, Examples]:
    """What a run's sources of corrections hold now, so that no deleted one is learnt again."""
    existing = {COLLECTION + name for name in collections.names()}
    return {
        name: collection(name, collections) if name in existing else NONE
        for name in filter(holds_corrections, names)
    }


def collection(name: str, collections: Collections) -> Examples:
    """The very same object until the file changes: the page asks often, and drawing is slow."""
    path = collections.path(name.removeprefix(COLLECTION))
    return _read_once(path, path.stat().st_mtime_ns, path.stat().st_size)


@functools.lru_cache(maxsize=64)
def _read_once(path: Path, written: int, size: int) -> Examples:
    return read(path)


def path_of(name: str) -> Path:
    """A collection's bare name will do, unless a file has that name."""
    collections, path = Collections(home() / "collections"), Path(name).expanduser()
    if name.startswith(COLLECTION) or (name in collections.names() and not path.exists()):
        return collections.path(name.removeprefix(COLLECTION))
    return path


def titled(paths: Sequence[Path]) -> dict[str, Path]:
    """Give each a name that leaves out the folders above it, since runs and pages are shared."""
    titles: dict[str, Path] = {}
    for path in dict.fromkeys(path.absolute() for path in paths):
        title = path.resolve().name + "/" * path.is_dir()
        if path.parent == home() / "collections":
            title = COLLECTION + path.stem
        titles[f"{title} ({len(titles) + 1})" if title in titles else title] = path
    return titles


def read(path: Path) -> Examples:
    try:
        if path.is_dir():
            return picture_folder.read(path)
        if path.suffix.lower() in drawing_files.SUFFIXES:
            return _read_drawings(path)
        if path.suffix.lower() == ".csv":
            return csv_file.read(path)
    except OSError as error:
        raise UserError(f"{path.name}: {error.strerror}.") from None
    raise UserError(
        f"{path} is no data set. Give {', '.join(BUILT_IN)}, {COLLECTION}NAME, "
        "a .jsonl or .csv file, or a folder with a folder of pictures for each label."
    )


def _read_drawings(path: Path) -> Examples:
    """Drawings labelled null belong to no class, so there is nothing to learn from them."""
    labels: list[str] = []
    images, place = [], path.name
    try:
        for drawing in drawing_files.drawings_in(path):
            place = f"{path.name}, line {drawing.line}"
            if drawing.error:
                raise UserError(drawing.error)
            if len(labels) == MAX_EXAMPLES:
                raise UserError(f"The limit is {MAX_EXAMPLES:,} drawings.")
            if drawing.label is not None:
                labels.append(class_name(drawing.label))
                images.append(to_bytes(pen.from_strokes(drawing.strokes)))
    except UserError as error:
        raise UserError(f"{place}: {error}") from None
    if not labels:
        raise UserError(f"{path.name} has no drawing with a label.")
    return Examples(torch.stack(images), labels, [None] * len(labels))
