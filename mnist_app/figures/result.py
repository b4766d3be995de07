"""The result: how each class fares, the worst mistakes, and the outputs for a few images."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd
import torch
from matplotlib.figure import Figure
from torch import Tensor

from mnist_app.data.dataset import Split
from mnist_app.figures.paper import WIDTH, WRONG, mosaic, plain, sheet
from mnist_app.runs import wording
from mnist_app.runs.record import Run
from mnist_app.training.report import report

MAX_WRITTEN = 20  # classes; with more, a number in each cell would be too small to read
COLUMNS = 10


def class_table(run: Run) -> pd.DataFrame:
    """The rows of scikit-learn's `classification_report`."""
    table = pd.DataFrame(report(run), columns=["class", "precision", "recall", "f1", "images"])
    rates, images = table[["precision", "recall", "f1"]], table["images"]
    is_met = (images > 0) | (np.sum(run.confusion, axis=0) > 0)
    averages = [
        ["macro average", *rates[is_met].mean(), images.sum()],
        ["weighted average", *np.average(rates, axis=0, weights=images), images.sum()],
    ]
    return pd.concat([table, pd.DataFrame(averages, columns=table.columns)], ignore_index=True)


def confusion_table(run: Run) -> pd.DataFrame:
    table = pd.DataFrame(run.confusion, columns=run.classes)
    table.insert(0, "true class", run.classes, allow_duplicates=True)
    return table


def confusion(name: str, run: Run) -> Figure:
    from sklearn.metrics import ConfusionMatrixDisplay  # takes a second to import

    names = [plain(one, 16) for one in run.classes]
    side = max(5.5, 2 + 0.17 * len(names))
    figure = sheet(f"Confusion matrix of {name}: {wording.score(run)}", side, max(WIDTH, side + 1))
    axes = figure.subplots()
    ConfusionMatrixDisplay(np.array(run.confusion), display_labels=names).plot(
        ax=axes,
        cmap="Blues",
        colorbar=len(names) > MAX_WRITTEN,
        include_values=len(names) <= MAX_WRITTEN,
        values_format="d",
        xticks_rotation="vertical" if max(map(len, names)) > 2 else "horizontal",
        text_kw={"fontsize": 9 if len(names) <= 12 else 6, "in_layout": False},
    )
    axes.set(xlabel="The model's guess", ylabel="True class")
    return figure


def mistakes(name: str, run: Run) -> Figure:
    worst = [one for one in run.mistakes if one.label is not None]
    captions = [
        f"is {plain(run.classes[one.label or 0], 9)}\n"
        f"said {plain(run.classes[one.guess], 8)}\n{one.confidence:.0%} sure"
        for one in worst
    ]
    figure = sheet(f"The worst mistakes of {name}", 0.9 + 1.35 * math.ceil(len(worst) / COLUMNS))
    axes = figure.subplots()
    mosaic(axes, torch.cat([one.image for one in worst]), COLUMNS, captions, vmin=0, vmax=255)
    axes.set(xlabel="The wrong answers of which it was surest come first", ylabel="Test images")
    return figure


def output_table(split: Split, logits: Tensor, classes: Sequence[str]) -> pd.DataFrame:
    """What `forward` returned for each image."""
    known = {
        "image": range(len(split)),
        "true class": [classes[label] for label in split.labels.tolist()],
        "guess": [classes[guess] for guess in logits.argmax(dim=1).tolist()],
    }
    returned = {f"output {name}": logits[:, place].tolist() for place, name in enumerate(classes)}
    return pd.DataFrame(known | returned)


def outputs(title: str, split: Split, logits: Tensor, classes: Sequence[str]) -> Figure:
    """Each image, above a column of what `forward` returned for it."""
    rows = min(len(classes), MAX_WRITTEN) * 0.22
    figure = sheet(title, 2.3 + rows)
    above, below = figure.subplots(2, height_ratios=(1.25, rows))
    table = output_table(split, logits, classes)
    pairs = list(zip(table["true class"], table["guess"], strict=True))
    captions = [f"is {plain(label, 9)}\nsaid {plain(guess, 8)}" for label, guess in pairs]
    mosaic(above, split.images[:, 0], COLUMNS, captions, vmin=0, vmax=255)
    for caption, (label, guess) in zip(above.texts, pairs, strict=True):
        if label != guess:
            caption.set(color=WRONG, fontweight="bold")
    above.set(xlabel=" ", ylabel="Image")

    chances = logits.softmax(dim=1).T.numpy()  # (classes, N)
    below.imshow(chances, cmap="Blues", vmin=0, vmax=1, aspect="auto", interpolation="nearest")
    if len(classes) <= MAX_WRITTEN:
        below.set_yticks(range(len(classes)), [plain(name, 16) for name in classes])
        for (y, x), value in np.ndenumerate(logits.T.numpy()):
            looks = {"color": "white" if chances[y, x] > 0.5 else "black", "in_layout": False}
            below.text(x, y, f"{value:.2f}", ha="center", va="center", fontsize=8, **looks)
    below.set(xticks=range(len(split)), xlim=(-0.5, COLUMNS - 0.5), ylabel="Output for class")
    below.set_xlabel("The image's number. The darker a cell, the likelier its class")
    return figure
