"""The loop that the page shows."""

import runpy
import subprocess
import sys
from dataclasses import replace

import pytest
import torch

from mnist_app.checkup.examine import check
from mnist_app.data.dataset import Dataset
from mnist_app.datafiles import sources
from mnist_app.runs.blueprint import Blueprint
from mnist_app.runs.classifier import Classifier, Wiring
from mnist_app.runs.shelf import shipped
from mnist_app.sharing import pytorch
from mnist_app.training import loop
from mnist_app.training.request import from_run
from tests.runs.making import OUTLINES, drawing_file, request_for

AWKWARD = '''\
"""It wants 32×32 images, gives two things, cannot take one image, and has our constants' names."""
from __future__ import annotations
from torch import nn

EPOCHS = 6

class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv = nn.Conv2d(1, EPOCHS, 4, stride=4)
        self.head = nn.Conv2d(6, 10, 8)

    def forward(self, x):
        features = self.conv(x).relu()
        return {"features": features, "logits": self.head(features).squeeze()}
'''


@pytest.fixture
def save(tmp_path, monkeypatch):
    """Save a request's script where MNIST needs no download."""
    raw = tmp_path / "data/MNIST/raw"
    raw.mkdir(parents=True)
    for path in pytorch.mnist_files():
        (raw / path.name).symlink_to(path)
    monkeypatch.chdir(tmp_path)

    def save(request):
        wiring = check(request.blueprint).wiring
        (tmp_path / "loop.py").write_text(pytorch.script(request, wiring), "utf-8")
        return wiring

    return save


@pytest.mark.slow
def test_it_runs_and_learns_without_this_package(save):
    save(request_for("MyModule", epochs=1, train_size=10_000))
    words = "import runpy, sys; sys.modules['mnist_app'] = None; runpy.run_path('loop.py')"
    printed = subprocess.check_output([sys.executable, "-c", words], text=True)
    assert float(printed.split("accuracy: ")[1].split("%")[0]) > 65


@pytest.mark.slow
@pytest.mark.parametrize("optimizer", ["sgd", "momentum", "adam", "adamw"])
def test_it_feeds_and_optimises_a_module_as_the_app_does(save, optimizer):
    blueprint = Blueprint("Net", "net", {"net.py": AWKWARD}, {})
    request = request_for(blueprint, epochs=1, train_size=129, optimizer=optimizer)
    wiring = save(request)
    assert (wiring.side, wiring.output, wiring.spare) == (32, "logits", True)
    names, images = runpy.run_path("loop.py"), torch.rand(3, 1, 28, 28)
    model, theirs = names["model"], names["optimizer"]
    logits = model(names["as_input"](images))["logits"]
    assert torch.allclose(logits, Classifier(model, wiring)(images), atol=1e-5)
    ours = loop.make_optimizer(model, request.recipe)
    assert type(theirs) is type(ours)
    assert {**theirs.defaults, "fused": None} == {**ours.defaults, "fused": None}


def test_it_is_short_holds_the_source_and_executes_none_of_it():
    request = request_for("MyModule", lr=0.25)
    (path, text), *_ = request.blueprint.files.items()
    blueprint = replace(request.blueprint, files={path: text + "raise SystemExit\n"})
    script = pytorch.script(replace(request, blueprint=blueprint), Wiring((784,)))
    assert text[text.index("class ") :] in script and "LEARNING_RATE = 0.25" in script
    assert script.count("\n") < 70


def test_it_says_what_it_lacks(tmp_path):
    mine = drawing_file(tmp_path / "mine.jsonl", {"7": [OUTLINES["star"]]})
    request = from_run(shipped()["QuickNet"], sources.load([str(mine)], Dataset()), {})
    script = pytorch.script(request, Wiring())
    assert "random weights" in script and "lacks your own examples" in script
    assert "layer.eval()" not in script and compile(script, "loop.py", "exec")
