"""A module that takes colour, or float64, gets it in the exports too."""

import runpy
import sys

import onnxruntime
import pytest
import torch

from mnist_app.runs import store
from mnist_app.runs.blueprint import Blueprint
from mnist_app.runs.classifier import Wiring
from mnist_app.runs.recipe import Recipe
from mnist_app.sharing.exports import export
from tests.sharing.runs import trained

pytestmark = pytest.mark.slow

SOURCE = """\
from torch import nn

def Net():
    return nn.Sequential(nn.Conv2d(3, 2, 4, 4), nn.Flatten(), nn.Linear(128, 10)).{}()
"""
IMAGES = torch.rand(3, 1, 28, 28, generator=torch.Generator().manual_seed(0))


def colour_run(folder, cast):
    blueprint = Blueprint("Net", f"in_{cast}", {f"in_{cast}.py": SOURCE.format(cast)}, {})
    wiring = Wiring((3, 32, 32), side=32, double=cast == "double")
    return trained(folder, blueprint, wiring, Recipe(train_size=256, epochs=1))


@pytest.mark.parametrize("cast", ["float", "double"])
def test_the_pytorch_export_predicts_and_trains(tmp_path, monkeypatch, cast):
    run, out = colour_run(tmp_path, cast), tmp_path / "out"
    export(run, out, "pytorch")
    monkeypatch.syspath_prepend(out)
    predict, train = (runpy.run_path(str(out / name)) for name in ("predict.py", "train.py"))
    del sys.modules["wiring"]
    assert torch.allclose(predict["predict"](IMAGES), store.load(run)(IMAGES), atol=1e-5)
    assert torch.allclose(train["as_input"](IMAGES).cpu(), store.read(run).wiring.inputs(IMAGES))


def test_the_onnx_export_takes_grey_images(tmp_path):
    run = colour_run(tmp_path, "float")
    (name,) = (path for path in export(run, tmp_path / "out", "onnx") if path.endswith(".onnx"))
    model = onnxruntime.InferenceSession(tmp_path / "out" / name)
    answers = model.run(None, {model.get_inputs()[0].name: IMAGES.numpy()})[0]
    assert torch.allclose(torch.from_numpy(answers), store.load(run)(IMAGES), atol=1e-4)
