"""What a notebook keeps of the things that move: a watched loop, and the pad."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from torch import Tensor

from mnist_app.figures import data
from mnist_app.figures.learning import by_batch, scale_y
from mnist_app.figures.paper import BESIDE, COLOURS, mosaic, plain, sheet, style
from mnist_app.ink.strokes import Strokes
from mnist_app.reading.result import Reading
from mnist_app.watching.pictures import IN_A_ROW, Seen, in_a_row

MAX_LAYERS = 8  # in a legend
MAX_BARS = 10


def of_a_loop(seen: Seen) -> list[Figure]:
    figures = [by_batch(seen.name, seen.curves), _layers(seen)]
    return figures + list(pictures(seen, count=IN_A_ROW).values())


def pictures(seen: Seen, count: int, classes: Sequence[str] = ()) -> dict[str, Figure]:
    """What it was given, and what it made of that."""
    figures = {"boundary": _boundary(seen.name, seen.boundary)} if seen.boundary else {}
    if seen.batch is not None:
        names = dict(enumerate(classes))
        labels = [names.get(label, str(label)) for label in seen.labels]
        title = f"The first batch, as {seen.name} got it"
        figures["batch"] = data.batch(seen.batch, labels, title, count)
    return figures | ({"made": _made(seen)} if seen.made else {})


def _layers(seen: Seen) -> Figure:
    figure, health = sheet(f"Inside {seen.name}, as it learnt", 2.2), seen.health
    rate, gradient, idle = figure.subplots(1, 3)
    rate.plot(*np.array(seen.rates).reshape(-1, 2).T)
    for number, layer in enumerate(health):
        epochs, gradients, _, shares = np.array(layer.vitals).reshape(-1, 4).T
        gradient.plot(epochs, gradients, markersize=3, **style(number))
        idle.plot(epochs, shares, markersize=3, **style(number))
    scale_y(gradient, np.array([one.gradient for layer in health for one in layer.vitals]))
    rate.set(xlabel="Epoch", ylabel="Learning rate", ylim=(0, 1.1 * rate.get_ylim()[1]))
    gradient.set(xlabel="Epoch", ylabel="Gradient size")
    idle.set(xlabel="Epoch", ylabel="Idle units", ylim=(-0.03, 1.03))
    idle.yaxis.set_major_formatter(PercentFormatter(1))
    names = [plain(layer.name, 14) for layer in health[:MAX_LAYERS]]
    idle.legend(idle.lines[:MAX_LAYERS], names, fontsize=8, **BESIDE)
    return figure


def _boundary(name: str, found: Mapping[str, Any]) -> Figure:
    """`found` is what `Twin.boundary` gives."""
    figure, dots = sheet(f"The decision boundary of {name}", 4), np.array(found["dots"])
    axes, (left, bottom), (right, top) = figure.subplots(), found["low"], found["high"]
    cells = np.array(found["cells"]).T % len(COLOURS)
    looks: dict[str, Any] = {"cmap": ListedColormap(COLOURS), "vmin": 0, "vmax": len(COLOURS) - 1}
    axes.imshow(cells, extent=(left, right, bottom, top), origin="lower", alpha=0.2, **looks)
    for label in np.unique(dots[:, 2]).astype(int):
        its = dots[dots[:, 2] == label]
        axes.plot(its[:, 0], its[:, 1], ls="none", markersize=3, label=label, **style(label))
    axes.set(xlabel="First feature", ylabel="Second feature", aspect="auto")
    axes.legend(title="Class", **BESIDE)
    return figure


def _made(seen: Seen) -> Figure:
    rows = {} if seen.batch is None else {"input": in_a_row(seen.batch)}
    rows |= {f"step {step:,}": in_a_row(images) for step, images in seen.made.items()}
    if len({images.shape for images in rows.values()}) > 1:  # it enlarges them, say
        del rows["input"]
    source = "fixed noise" if seen.batch is None else "fixed images"
    figure = sheet(f"What {seen.name} made of {source}", 0.8 + 0.72 * len(rows))
    axes, tiles = figure.subplots(), [*rows.values()]
    mosaic(axes, torch.cat(tiles), len(tiles[0]), vmin=0, vmax=1)
    axes.set_yticks(range(len(rows)), rows)
    axes.set(xlabel="Each column keeps its input", ylabel="As it learnt")
    return figure


def read(strokes: Strokes, reading: Reading, classes: Sequence[str]) -> Figure:
    """The probabilities are those of the symbol that it was least sure of."""
    digit = min(reading.digits, key=lambda digit: max(digit.probabilities))
    doubt = ", but is not sure" if reading.unsure else ""
    figure = _drawing(f"The model reads {reading.text}{doubt}", strokes, digit.image)
    likeliest = sorted(np.argsort(digit.probabilities)[-MAX_BARS:])
    bars = figure.axes[2]
    bars.barh(range(len(likeliest)), [digit.probabilities[place] for place in likeliest])
    bars.set_yticks(range(len(likeliest)), [plain(classes[place], 14) for place in likeliest])
    bars.set(xlabel="Probability", ylabel="Class", xlim=(0, 1), ylim=(len(likeliest) - 0.5, -0.5))
    bars.xaxis.set_major_formatter(PercentFormatter(1))
    return figure


def redrawn(strokes: Strokes, image: Tensor, returned: Tensor) -> Figure:
    figure = _drawing("What the model makes of a drawing", strokes, image)
    mosaic(figure.axes[2], returned, 1, vmin=0, vmax=1)
    figure.axes[2].set_xlabel("What it returned")
    return figure


def _drawing(title: str, strokes: Strokes, image: Tensor) -> Figure:
    """Three panels, of which the last is left for the answer."""
    figure = sheet(title, 2.5)
    pad, given, _ = figure.subplots(1, 3)
    for stroke in filter(None, strokes):
        x, y = zip(*(point[:2] for point in stroke), strict=True)
        pad.plot(x, y, "k-", linewidth=3, marker=".", markersize=3, solid_capstyle="round")
    pad.set(xlabel="The last drawing", xticks=[], yticks=[], xmargin=0.1, ymargin=0.1)
    pad.set_aspect("equal", adjustable="datalim")
    pad.invert_yaxis()
    mosaic(given, image, 1, vmin=0, vmax=1)
    given.set_xlabel("What the model got")
    return figure
