"""Runs that are written by hand rather than trained, and a few shapes to draw."""

import math
import random

from mnist_app.data.classes import DIGITS
from mnist_app.data.examples import NONE
from mnist_app.runs import saving, store
from mnist_app.runs.blueprint import Blueprint
from mnist_app.runs.classifier import Wiring
from mnist_app.runs.shelf import shipped

SOURCE = """
import torch
from torch import nn

class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.fc = nn.Linear(784, {count})

    def forward(self, x):
        {fault}
        return self.fc(x)
"""
STAR = [(math.sin(0.8 * math.pi * i), -math.cos(0.8 * math.pi * i)) for i in range(6)]
HEART = [(0, 1), (-1, -0.2), (-0.8, -0.9), (-0.3, -0.9), (0, -0.4)]
SYMBOLS = {
    "star": STAR,
    "heart": [*HEART, *((-x, y) for x, y in HEART[-2::-1])],
    "house": [(-0.8, 1), (-0.8, -0.2), (0, -1), (0.8, -0.2), (0.8, 1), (-0.8, 1)],
}


def make_run(home, name, fault="pass", classes=DIGITS, own=NONE, **fields):
    """An untrained linear model, whose `forward` begins with `fault`."""
    blueprint = Blueprint(
        "Net", "net", {"net.py": SOURCE.format(count=len(classes), fault=fault)}, {}
    )
    run = store.read(shipped()["MyModule"]).with_(
        model="Net",
        main="net",
        arguments={},
        wiring=Wiring((784,)),
        classes=tuple(classes),
        mistakes=[],
        probes=[],
        **fields,
    )
    folder = home / "runs" / name
    saving.write(folder, saving.files_of(run, blueprint, blueprint.build(), own))
    return folder


def symbol(name, seed=0):
    """A star, a heart or a house, a little different for each seed."""
    shake = random.Random(seed).uniform
    return [
        [[300 + 100 * x + shake(-9, 9), 150 + 100 * y + shake(-9, 9)] for x, y in SYMBOLS[name]]
    ]
