"""The model: its diagram, its first filters, their effect on an image, and its map of images."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import torch
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from torch import Tensor

from mnist_app.figures.paper import BESIDE, COLOURS, WRONG, mosaic, plain, sheet, style
from mnist_app.reading.inside import Inside

MAX_STEPS = 60  # of a diagram, which then fills two pages
MAX_FILTERS, COLUMNS = 32, 8
MAX_LEGEND = 20  # classes
HALF = 0.36  # of a box's height, where rows are 1 apart


def diagram(network: Mapping[str, Any]) -> Figure:
    """`network` is what `checkup.diagram` gives. Lines at the left are the paths that skip."""
    steps = network["steps"]
    if len(steps) > MAX_STEPS:
        left_out = f"… {len(steps) - MAX_STEPS + 1:,} more steps"
        gap = {**steps[0], "name": "", "kind": left_out, "shape": "", "inputs": [MAX_STEPS - 3]}
        steps = [*steps[: MAX_STEPS - 2], gap, {**steps[-1], "inputs": [MAX_STEPS - 2]}]
    title = f"{network['name']} has {network['parameters']:,} parameters"
    figure = sheet(title, 1 + 0.3 * len(steps))
    axes = figure.subplots()
    for row, step in enumerate(steps):
        axes.add_artist(Rectangle((0, row - HALF), 1, 2 * HALF, **_box(step)))
        count = f"{step['parameters']:,} parameters" if step["parameters"] else ""
        count = f"frozen, {count}" if step.get("frozen") else count
        looks: dict[str, Any] = {"va": "center", "fontsize": 9, "in_layout": False}
        axes.text(0.015, row, plain(step["name"], 20), fontweight="bold", **looks)
        axes.text(0.26, row, plain(step["kind"], 20), **looks)
        if step["problem"]:
            axes.text(0.985, row, plain(step["problem"], 60), ha="right", color=WRONG, **looks)
        else:
            axes.text(0.74, row, count, ha="right", **looks)
            axes.text(0.985, row, step["shape"], ha="right", family="monospace", **looks)
        for source in (source for source in step["inputs"] if source < row - 1):
            x = -0.015 * min(4, 1 + (row - source) // 4)
            axes.plot([0, x, x, 0], [source, source, row, row], color="gray", linewidth=1)
    follow = [row - 0.5 for row, step in enumerate(steps) if row - 1 in step["inputs"]]
    axes.plot([0.5] * len(follow), follow, "v", color="gray", markersize=4)
    axes.set(xlim=(-0.07, 1.01), ylim=(len(steps) - 0.5, -0.5), xticks=[], yticks=[])
    axes.set(xlabel="Each step, and the shape that it gives. N is the batch size", frame_on=False)
    axes.set_ylabel("Forward pass")
    return figure


def _box(step: Mapping[str, Any]) -> dict[str, Any]:
    if step["problem"]:
        return {"facecolor": "none", "edgecolor": WRONG, "linestyle": "--"}
    if step.get("frozen"):
        return {"facecolor": ("gray", 0.15), "edgecolor": "gray"}
    if step["parameters"]:
        return {"facecolor": (COLOURS[0], 0.12), "edgecolor": COLOURS[0]}
    return {"facecolor": "none", "edgecolor": "lightgray"}


def filters(name: str, inside: Inside) -> Figure:
    assert inside.filters is not None
    layer = next(step.name for step in inside.steps if step.weight is not None)
    tiles = inside.filters[:MAX_FILTERS].cpu().nan_to_num()
    figure = sheet(f"The filters of {name}'s first layer, {layer}", _height(len(tiles)))
    axes, limit = figure.subplots(), float(tiles.abs().max())
    numbers = [str(number) for number in range(len(tiles))]
    image = mosaic(axes, tiles, COLUMNS, numbers, cmap="RdBu_r", vmin=-limit, vmax=limit)
    figure.colorbar(image, label="Weight", fraction=0.03, pad=0.02)
    axes.set_xlabel(f"Each has {tiles.shape[1]}×{tiles.shape[2]} weights")
    axes.set_ylabel(f"{len(tiles)} of {len(inside.filters)} filters")
    return figure


def effect(title: str, inside: Inside, image: Tensor) -> Figure:
    """`image` is (side, side), as the model gets it."""
    assert inside.filters is not None
    step = next(step for step in inside.steps if step.weight is not None)
    output, after = step.output.cpu().nan_to_num(), " and ".join(step.operations)
    if output.dim() == 3:
        tiles, what = output[:MAX_FILTERS], f"Each filter's output, after {after}"
        captions = [str(number) for number in range(len(tiles))]
    else:  # a linear unit gives one number, so show where that came from
        tiles = inside.filters[:MAX_FILTERS].cpu().nan_to_num() * image
        what = f"Weights times pixels, and each unit's output after {after}"
        captions = [f"{n}: {x:.2f}" for n, x in enumerate(output.flatten()[: len(tiles)].tolist())]
    figure = sheet(title, _height(len(tiles)))
    left, right = figure.subplots(1, 2, width_ratios=(1, COLUMNS))
    mosaic(left, image[None], 1)
    left.set(xlabel="goes in", ylabel="This image")
    limit = float(tiles.abs().max())
    drawn = mosaic(right, tiles, COLUMNS, captions, cmap="RdBu_r", vmin=-limit, vmax=limit)
    figure.colorbar(drawn, label="Value", fraction=0.03, pad=0.02)
    right.set(xlabel=what, ylabel=f"{len(tiles)} of {len(inside.filters)} filters")
    return figure


def _height(tiles: int) -> float:
    return 1 + math.ceil(tiles / COLUMNS)


def feature_map(title: str, points: Tensor, labels: Tensor, classes: Sequence[str]) -> Figure:
    """`points` is (N, 2). Each class's name is written above where most of its images lie."""
    figure = sheet(title, 6)
    axes, present = figure.subplots(), labels.unique().tolist()
    dot, size = 3.5 if len(points) > 200 else 7, 10 if len(present) <= MAX_LEGEND else 6
    for label in present:
        its = points[labels == label]
        axes.plot(*its.T, linestyle="none", markersize=dot, alpha=0.7, **style(label))
        x, y = its[torch.cdist(its, its).sum(dim=1).argmin()].tolist()
        box = {"facecolor": "white", "edgecolor": style(label)["color"], "alpha": 0.85, "pad": 2}
        above: dict[str, Any] = {"xytext": (0, 12), "textcoords": "offset points", "ha": "center"}
        axes.annotate(plain(classes[label], 16), (x, y), c="black", size=size, bbox=box, **above)
    if len(present) <= MAX_LEGEND:
        names = [plain(classes[label], 16) for label in present]
        axes.legend(axes.lines, names, title="Class", **BESIDE)
    axes.set(xlabel="t-SNE 1. Images that the model finds alike lie close", ylabel="t-SNE 2")
    axes.set(xticks=[], yticks=[], xmargin=0.08, ymargin=0.08)
    return figure
