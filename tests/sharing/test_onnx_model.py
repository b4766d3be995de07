import json
import re

import onnxruntime
import pytest
import torch

from mnist_app.data import mnist
from mnist_app.errors import UserError
from mnist_app.runs import store
from mnist_app.runs.blueprint import Blueprint
from mnist_app.runs.classifier import Wiring
from mnist_app.runs.recipe import Recipe
from mnist_app.runs.shelf import shipped
from mnist_app.sharing.exports import export
from tests.sharing import runs

pytestmark = pytest.mark.slow

IMAGES = mnist.to_unit(mnist.load("test")[0][-7:])
TRANSFORMER = """\
from torch import nn

class Rows(nn.Module):
    def __init__(self):
        super().__init__()
        self.encoder = nn.TransformerEncoderLayer(28, 2, 16, batch_first=True)
        self.fc = nn.Linear(784, 10)

    def forward(self, x):
        return self.fc(self.encoder(x).reshape(len(x), -1))
"""


def assert_answers_as_the_app_does(folder, destination):
    export(folder, destination, "onnx")
    model = store.load(folder)
    session = onnxruntime.InferenceSession(destination / "model.onnx")
    for count in (1, 7):
        (answer,) = session.run(None, {"images": IMAGES[:count].numpy()})
        assert torch.allclose(torch.from_numpy(answer), model(IMAGES)[:count], atol=1e-4, rtol=0)
    assert json.loads(session.get_modelmeta().custom_metadata_map["classes"]) == [*model.classes]
    assert b"site-packages" not in (destination / "model.onnx").read_bytes()


@pytest.mark.parametrize("kind", [*shipped(), "two_files", "imported", "symbols"])
def test_it_gives_the_apps_probabilities(run_of, kind, tmp_path):
    assert_answers_as_the_app_does(run_of(kind), tmp_path)


def test_a_transformer_exports_for_any_batch_size(tmp_path):
    blueprint = Blueprint("Rows", "rows", {"rows.py": TRANSFORMER}, {})
    folder = runs.trained(tmp_path, blueprint, Wiring((28, 28)), Recipe(train_size=200, epochs=1))
    assert_answers_as_the_app_does(folder, tmp_path / "out")


def test_the_readmes_example_runs(run_of, tmp_path, monkeypatch, capsys):
    export(run_of("QuickNet"), tmp_path, "onnx")
    readme = (tmp_path / "README.md").read_text("utf-8")
    monkeypatch.chdir(tmp_path)
    exec(re.search("```python(.*)```", readme, re.DOTALL)[1], {})
    assert capsys.readouterr().out == "1\n" and "from 0 to 1" in readme


@pytest.mark.parametrize(
    ("line", "culprit"),
    [("x = x * 2 if x.sum() > 0 else x", "x.sum()"), ("x = torch.special.i0(x)", "i0")],
)
def test_what_onnx_cannot_express_is_named(tmp_path, line, culprit):
    with pytest.raises(UserError, match=re.escape(culprit)):
        export(runs.two_files(tmp_path, line), tmp_path / "onnx", "onnx")
    assert not (tmp_path / "onnx").exists()
