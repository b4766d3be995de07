"""Make runs and data for tests, without a child process."""

import json

import torch

from mnist_app.checkup.examine import check
from mnist_app.data.dataset import Dataset
from mnist_app.runs import store
from mnist_app.runs.shelf import Shelf
from mnist_app.source.catalog import Model
from mnist_app.training import session
from mnist_app.training.request import from_scratch

OUTLINES = {
    "star": [(50, 0), (80, 100), (0, 36), (100, 36), (20, 100), (50, 0)],
    "heart": [(50, 30), (25, 0), (0, 30), (50, 100), (100, 30), (75, 0), (50, 30)],
    "house": [(0, 100), (0, 40), (50, 0), (100, 40), (100, 100), (0, 100)],
}


def wobbly(strokes, seed):
    """The same drawing in a slightly different hand."""
    generator = torch.Generator().manual_seed(seed)
    return [
        (torch.tensor(stroke) + 5 * torch.randn(len(stroke), 2, generator=generator)).tolist()
        for stroke in strokes
    ]


def drawing_file(path, shapes=None, each=5, first_seed=0):
    shapes = shapes or {name: [outline] for name, outline in OUTLINES.items()}
    lines = [
        json.dumps({"label": label, "strokes": wobbly(strokes, first_seed + number)})
        for label, strokes in shapes.items()
        for number in range(each)
    ]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join(lines) + "\n")
    return path


def request_for(model, dataset=None, **settings):
    """`model` is a name as on the command line, or a blueprint."""
    name = model if isinstance(model, str) else ""
    blueprint = Model.named(name).blueprint() if name else model
    return from_scratch(blueprint, dataset or Dataset(), settings, {"model": name})


def carry_out(request, tell=lambda progress: None):
    """Train, and return the run's folder."""
    shelf, checkup = Shelf(), check(request.blueprint, len(request.dataset.classes))
    assert not checkup.errors
    return shelf.find(session.train(request, checkup.wiring, shelf, shelf.free_name("run"), tell))


def trained(model, dataset=None, **settings):
    return store.read(carry_out(request_for(model, dataset, **settings)))
