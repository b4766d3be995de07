"""A folder with a folder of pictures for each label, perhaps inside `train/` and `test/`."""

import itertools
from pathlib import Path
from typing import NamedTuple

import torch

from mnist_app.data.classes import class_name
from mnist_app.data.examples import MAX_EXAMPLES, Examples, SplitName, to_bytes
from mnist_app.errors import UserError
from mnist_app.handwriting import symbol
from mnist_app.handwriting.pictures.folders import label_folders, pictures
from mnist_app.ink import pen


class Entry(NamedTuple):
    file: Path
    label: str
    split: SplitName | None


def read(path: Path) -> Examples:
    from tqdm import tqdm  # these two would slow the start of every training

    from mnist_app.handwriting.pictures.opening import open_picture

    found = (entry for folder, split in label_folders(path) for entry in _labelled(folder, split))
    entries = list(itertools.islice(found, MAX_EXAMPLES + 1))
    if len(entries) > MAX_EXAMPLES:
        raise UserError(f"{path} has more than {MAX_EXAMPLES:,} pictures.")

    images = torch.empty(len(entries), 1, pen.SIZE, pen.SIZE, dtype=torch.uint8)
    with_bar = tqdm(entries, "Reading pictures", leave=False, delay=2, disable=None)
    for index, (file, _, _) in enumerate(with_bar):
        try:
            images[index] = to_bytes(symbol.from_picture(open_picture(file.read_bytes())))
        except OSError as error:
            raise UserError(f"{file} cannot be read: {error.strerror}.") from None
        except UserError as error:
            raise UserError(f"{file}: {error}") from None

    splits = [entry.split for entry in entries]
    if "test" not in splits:  # then some must be held back, even from `train/`
        splits = [None if split == "train" else split for split in splits]
    return Examples(images, [entry.label for entry in entries], splits)


def _labelled(folder: Path, split: SplitName | None) -> list[Entry]:
    try:
        label = class_name(folder.name)
    except UserError as error:
        raise UserError(f"{folder}: {error}") from None
    if not (files := list(pictures(folder))):
        raise UserError(f"{folder} has no pictures. Add some, or remove the folder.")
    return [Entry(file, label, split) for file in files]
