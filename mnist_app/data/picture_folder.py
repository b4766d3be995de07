"""A folder with a folder of pictures for each label, perhaps inside `train/` and `test/`."""

import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import torch

from mnist_app.data.classes import class_name
from mnist_app.data.examples import MOST_EXAMPLES, Examples, Side, to_bytes
from mnist_app.errors import UserError
from mnist_app.ink import pen, symbol

SIDES: dict[str, Side] = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["val", "valid", "validation"], "validation"),
    **dict.fromkeys(["test", "testing"], "test"),
}
# What systems and people leave among pictures. Any other file must be one, or it is reported.
CLUTTER = (".db", ".ini", ".txt", ".md", ".csv", ".json", ".xml", ".aae", ".identifier")


class Entry(NamedTuple):
    file: Path
    label: str
    side: Side | None


def read(path: Path) -> Examples:
    from tqdm import tqdm  # these two would slow the start of every training

    from mnist_app.ink.pictures.files import open_picture

    found = (entry for folder, side in label_folders(path) for entry in _labelled(folder, side))
    entries = list(itertools.islice(found, MOST_EXAMPLES + 1))
    if len(entries) > MOST_EXAMPLES:
        raise UserError(f"{path} has more than {MOST_EXAMPLES:,} pictures.")

    images = torch.empty(len(entries), 1, pen.SIZE, pen.SIZE, dtype=torch.uint8)
    with_bar = tqdm(entries, "Reading pictures", leave=False, delay=2, disable=None)
    for index, (file, _, _) in enumerate(with_bar):
        try:
            images[index] = to_bytes(symbol.from_picture(open_picture(file.read_bytes())))
        except OSError as error:
            raise UserError(f"{file} cannot be read: {error.strerror}.") from None
        except UserError as error:
            raise UserError(f"{file}: {error}") from None

    sides = [entry.side for entry in entries]
    if "test" not in sides:  # then some must be held back, even from `train/`
        sides = [None if side == "train" else side for side in sides]
    return Examples(images, [entry.label for entry in entries], sides)


def label_folders(parent: Path, side: Side | None = None) -> Iterator[tuple[Path, Side | None]]:
    """Each folder whose name is a label, and the side that it lies in, if any."""
    folders = [path for path, is_folder in _children(parent).items() if is_folder]
    if not folders:
        raise UserError(f"{parent} needs a folder of pictures for each label, such as star/1.png.")
    named_as_sides = [folder for folder in folders if folder.name.lower() in SIDES]
    for folder in folders:
        # A folder of pictures named "train" is a label: it may hold trains.
        holds_folders = any(_children(folder).values())
        if holds_folders and side is None and folder in named_as_sides:
            yield from label_folders(folder, SIDES[folder.name.lower()])
        elif holds_folders and len(folders) == 1 and side is None:  # as unzipping leaves it
            yield from label_folders(folder)
        elif folder in named_as_sides and len(named_as_sides) > 1:
            advice = "Sort it into a folder for each, or move it away."
            raise UserError(f"{folder} has no labels. {advice}")
        else:
            yield folder, side


def pictures(folder: Path) -> Iterator[Path]:
    for path, is_folder in _children(folder).items():
        if is_folder:
            yield from pictures(path)
        elif not path.name.lower().endswith(CLUTTER):
            yield path


def _labelled(folder: Path, side: Side | None) -> list[Entry]:
    try:
        label = class_name(folder.name)
    except UserError as error:
        raise UserError(f"{folder}: {error}") from None
    if not (files := list(pictures(folder))):
        raise UserError(f"{folder} has no pictures. Add some, or remove the folder.")
    return [Entry(file, label, side) for file in files]


def _children(folder: Path) -> dict[Path, bool]:
    """In order, and for each whether it is a folder."""
    try:
        names = sorted(path.name for path in folder.iterdir())
        paths = [folder / name for name in names if not name.startswith((".", "__"))]
        return {path: path.is_dir() for path in paths}
    except OSError as error:
        raise UserError(f"{folder} cannot be read: {error.strerror}.") from None
