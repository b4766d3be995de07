"""The data that weights were trained on elsewhere, as their script saw it."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from mnist_app.data.dataset import BUILT_IN, Dataset
from mnist_app.datafiles import sources
from mnist_app.handwriting.pictures.folders import SPLITS, label_folders


def load(names: Sequence[str]) -> Dataset:
    dataset = sources.load(names)
    paths = [sources.path_of(name) for name in names if name not in BUILT_IN]
    if not dataset.built_in and all(path.is_dir() for path in paths):
        # As torchvision's ImageFolder numbers them: "Zebra" before "ant", and "10" before "2".
        dataset = replace(dataset, classes=tuple(sorted(dataset.classes)))
    if all(map(_has_test_folder, paths)):
        return dataset
    # Their script knew nothing of the examples that we would hold back for a test.
    own = dataset.own
    own = replace(own, splits=["train" if split == "test" else split for split in own.splits])
    return replace(dataset, own=own)


def title_of(path: Path) -> str:
    """What a run calls the source. `greek/train` is a part of `greek/`."""
    whole = path.absolute().parent if SPLITS.get(path.name.lower()) == "train" else path
    return next(iter(sources.titled([whole])))


def _has_test_folder(path: Path) -> bool:
    splits = {split for _, split in label_folders(path)} if path.is_dir() else set()
    return "test" in splits and None not in splits
