"""How one model learnt: loss and accuracy for each epoch, and batch by batch."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator, PercentFormatter

from mnist_app.figures.paper import sheet, style
from mnist_app.runs.record import Curves, Epoch, Point

SPLITS = {"training": "-", "validation": "--", "test": ":"}  # and their lines
MAX_MARKERS = 30  # on one line
LOG_SPAN = 8  # values that differ by this factor, as 32 and 256 do, get a log axis


def epoch_table(epochs: Sequence[Epoch]) -> pd.DataFrame:
    """A column for each thing that was measured."""
    table = pd.DataFrame([vars(one) for one in epochs], columns=list(Epoch.model_fields))
    table = table.dropna(axis="columns", how="all") if epochs else table
    return table.astype({"epoch": int}) if (table["epoch"] % 1 == 0).all() else table


def by_epoch(name: str, table: pd.DataFrame) -> Figure:
    lines = {
        split: table.reindex(columns=["epoch", f"{split}_loss", f"{split}_accuracy"]).to_numpy()
        for split in SPLITS
    }
    figure = _plot(f"{name}, epoch by epoch", lines)
    for axes in figure.axes:
        axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1))
    return figure


def by_batch(name: str, curves: Curves) -> Figure:
    return _plot(f"{name}, as it learnt", {s: as_array(getattr(curves, s)) for s in SPLITS})


def as_array(points: Sequence[Point]) -> np.ndarray:
    return np.array(points, dtype=float).reshape(-1, 3)  # an unknown accuracy becomes NaN


def loss_and_accuracy(title: str, width: float = 8) -> tuple[Figure, Axes, Axes]:
    figure = sheet(title, 3.4, width)
    loss, accuracy = figure.subplots(1, 2)
    loss.set(xlabel="Epoch", ylabel="Loss")
    accuracy.set(xlabel="Epoch", ylabel="Accuracy")
    accuracy.yaxis.set_major_formatter(PercentFormatter(1))
    for axes in (loss, accuracy):
        axes.grid(alpha=0.3)
    return figure, loss, accuracy


def scale_y(axes: Axes, values: np.ndarray, label: Callable[[float], str] = "{:g}".format) -> None:
    """A log axis where that suits, with plain numbers on it."""
    if suits_log(values):
        axes.set_yscale("log")
        is_wide = np.nanmax(values) > 1000 * np.nanmin(values)
        axes.yaxis.set_major_locator(LogLocator(subs=(1,) if is_wide else (1, 2, 5)))
        axes.yaxis.set_minor_locator(NullLocator())
    axes.yaxis.set_major_formatter(lambda value, place: label(value))


def suits_log(values: Sequence[float] | np.ndarray) -> bool:
    known = np.asarray(values, dtype=float)
    known = known[~np.isnan(known)]
    return bool(len(known) and known.min() > 0 and known.max() >= LOG_SPAN * known.min())


def _plot(title: str, lines: dict[str, np.ndarray]) -> Figure:
    """Each line's rows are an epoch, a loss and an accuracy."""
    figure, loss, accuracy = loss_and_accuracy(title)
    for number, (split, rows) in enumerate(lines.items()):
        for axes, column in ((loss, 1), (accuracy, 2)):
            if len(known := rows[~np.isnan(rows[:, column])]):
                size = 4 if len(known) <= MAX_MARKERS else 0
                x, y = known[:, 0], known[:, column]
                axes.plot(x, y, SPLITS[split], label=split, markersize=size, **style(number))
    scale_y(loss, np.concatenate([rows[:, 1] for rows in lines.values()]))
    loss.legend()
    if not accuracy.lines:  # it has no classes, or its loop never showed their labels
        accuracy.remove()
        loss.set_subplotspec(figure.add_gridspec()[0])
    return figure
