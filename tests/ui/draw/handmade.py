"""Runs that are written by hand rather than trained, and a few shapes to draw."""

import uuid

from mnist_app.data.classes import DIGITS
from mnist_app.data.examples import NONE
from mnist_app.runs import saving, store
from mnist_app.runs.blueprint import Blueprint
from mnist_app.runs.classifier import Wiring
from mnist_app.runs.shelf import shipped
from tests.runs.making import OUTLINES, wobbly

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
        **{"id": uuid.uuid4().hex} | fields,
    )
    folder = home / "runs" / name
    saving.write(folder, saving.files_of(run, blueprint, blueprint.build(), own))
    return folder


def symbol(name, seed=0):
    """A star, a heart or a house, a little different for each seed."""
    return wobbly([[(200 + 2 * x, 50 + 2 * y) for x, y in OUTLINES[name]]], seed)
