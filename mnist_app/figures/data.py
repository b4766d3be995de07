"""The data: examples of each class, how many there are, and a batch as the model gets it."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd
import torch
from matplotlib.figure import Figure
from torch import Tensor

from mnist_app.data.dataset import NO_CLASS, Dataset
from mnist_app.figures.paper import BESIDE, COLOURS, mosaic, plain, sheet
from mnist_app.runs.classifier import Wiring
from mnist_app.runs.recipe import Recipe
from mnist_app.training.batches import FEW_IMAGES, Batches
from mnist_app.watching.pictures import as_images

EXAMPLES = 16  # of each class
SHOWN, COLUMNS = 30, 10  # of a batch
HATCHES = ("", "////", "....")
USUAL_WIRING = Wiring()


def examples(dataset: Dataset, title: str) -> Figure:
    train, count = dataset.train, len(dataset.classes)
    rows = [(train.labels == label).nonzero()[:EXAMPLES, 0] for label in range(count)]
    tiles = torch.full((count, max(map(len, rows)), 28, 28), math.nan)
    for label, its in enumerate(rows):
        tiles[label, : len(its)] = train.images[its, 0]
    figure = sheet(f"Examples of each class in {title}", 1 + 0.44 * count)
    axes = figure.subplots()
    mosaic(axes, tiles.flatten(0, 1), tiles.shape[1], vmin=0, vmax=255)
    axes.set_yticks(range(count), map(plain, dataset.classes))
    axes.set(xlabel="The first training images", ylabel="Class")
    return figure


def count_table(dataset: Dataset) -> pd.DataFrame:
    splits = {"training": dataset.train, "validation": dataset.validation, "test": dataset.test}
    size = len(dataset.classes)
    counts = {
        name: split.labels.bincount(minlength=size).tolist() for name, split in splits.items()
    }
    return pd.DataFrame({"class": dataset.classes, **counts})


def counts(table: pd.DataFrame, title: str) -> Figure:
    figure = sheet(f"The number of images in {title}", 1.3 + 0.22 * len(table))
    axes, left = figure.subplots(), np.zeros(len(table))
    for split, colour, hatch in zip(table.columns[1:], COLOURS, HATCHES, strict=False):
        label, sizes = f"{split} ({table[split].sum():,})", table[split]
        axes.barh(table.index, sizes, left=left, label=label, fc=colour, ec="white", hatch=hatch)
        left += sizes.to_numpy()
    axes.set_yticks(range(len(table)), map(plain, table["class"]))
    axes.set(xlabel="Images", ylabel="Class", ylim=(len(table) - 0.5, -0.5))
    axes.xaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
    axes.legend(**BESIDE)
    return figure


def given(dataset: Dataset, recipe: Recipe, wiring: Wiring = USUAL_WIRING) -> Figure:
    """A batch from the loop's own source. More images would only take longer to prepare."""
    fewer = recipe.model_copy(update={"train_size": min(recipe.train_size, FEW_IMAGES)})
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(recipe.seed)
        images, targets = next(iter(Batches(dataset, fewer)))
    if targets.is_floating_point():  # probabilities, among which a scribble has no class
        certainty, labels = targets.max(dim=1)
        targets = labels.where(certainty == 1, NO_CLASS)
    names = ["none" if label == NO_CLASS else dataset.classes[label] for label in targets.tolist()]
    changes = {"augmented": recipe.augment, "with generated styles": recipe.styles}
    how = "".join(f", {change}" for change, is_made in changes.items() if is_made)
    inputs = wiring.inputs(images)[: len(images)]
    return batch(inputs, names, f"A batch as the model gets it{how}")


def batch(inputs: Tensor, labels: Sequence[str], title: str, count: int = SHOWN) -> Figure:
    """`inputs` are images, in any shape that `as_images` knows."""
    tiles = as_images(inputs[:count])
    assert tiles is not None
    low, high = float(inputs.min()), float(inputs.max())
    figure = sheet(title, 1.1 + 0.85 * math.ceil(len(tiles) / COLUMNS))
    axes, captions = figure.subplots(), [plain(label, 10) for label in labels[:count]]
    image = mosaic(axes, tiles, COLUMNS, captions, vmin=low, vmax=high)
    if tiles.dim() == 3:
        figure.colorbar(image, label="Pixel value", fraction=0.03, pad=0.02)
    shape = ("N", *inputs.shape[1:])
    axes.set_xlabel(f"Shape ({', '.join(map(str, shape))}), values from {low:.3g} to {high:.3g}")
    axes.set_ylabel(f"The first {len(tiles)}")
    return figure
