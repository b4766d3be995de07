"""Find the pictures in a folder that has a folder for each label."""

from collections.abc import Iterator
from pathlib import Path

from mnist_app.data.examples import SplitName
from mnist_app.errors import UserError

SPLITS: dict[str, SplitName] = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["val", "valid", "validation"], "validation"),
    **dict.fromkeys(["test", "testing"], "test"),
}
# What systems and people leave among pictures. Any other file must be one, or it is reported.
CLUTTER = (".db", ".ini", ".txt", ".md", ".csv", ".json", ".xml", ".aae", ".identifier")


def label_folders(
    parent: Path, split: SplitName | None = None
) -> Iterator[tuple[Path, SplitName | None]]:
    """Each folder whose name is a label, and the split that it lies in, if any."""
    folders = [path for path, is_folder in _children(parent).items() if is_folder]
    if not folders:
        raise UserError(f"{parent} needs a folder of pictures for each label, such as star/1.png.")
    named_as_splits = [folder for folder in folders if folder.name.lower() in SPLITS]
    for folder in folders:
        # A folder of pictures named "train" is a label: it may hold trains.
        holds_folders = any(_children(folder).values())
        if holds_folders and split is None and folder in named_as_splits:
            yield from label_folders(folder, SPLITS[folder.name.lower()])
        elif holds_folders and len(folders) == 1 and split is None:  # as unzipping leaves it
            yield from label_folders(folder)
        elif folder in named_as_splits and len(named_as_splits) > 1:
            advice = "Sort it into a folder for each, or move it away."
            raise UserError(f"{folder} has no labels. {advice}")
        else:
            yield folder, split


def pictures(folder: Path) -> Iterator[Path]:
    for path, is_folder in _children(folder).items():
        if is_folder:
            yield from pictures(path)
        elif not path.name.lower().endswith(CLUTTER):
            yield path


def _children(folder: Path) -> dict[Path, bool]:
    """In order, and for each whether it is a folder."""
    try:
        names = sorted(path.name for path in folder.iterdir())
        paths = [folder / name for name in names if not name.startswith((".", "__"))]
        return {path: path.is_dir() for path in paths}
    except OSError as error:
        raise UserError(f"{folder} cannot be read: {error.strerror}.") from None
