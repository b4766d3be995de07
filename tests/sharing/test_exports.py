import json
import re
import subprocess
import sys

import onnxruntime
import pytest
import torch

from mnist_app.custom.source.catalog import Model
from mnist_app.data import mnist
from mnist_app.errors import UserError
from mnist_app.runs import store
from mnist_app.runs.recipe import Recipe
from mnist_app.runs.shelf import Shelf, shipped
from mnist_app.sharing.exports import export
from mnist_app.training.session import train

IMAGES = mnist.to_unit(mnist.load("test")[0][:7])
OWN = """\
import torch
from torch import nn
from blocks import block

API_KEY = "secret-key"

class Net(nn.Module):
    def __init__(self, activation, sizes=(4,)):
        super().__init__()
        self.body = block(sizes[0], activation)
        self.fc = nn.Linear(sizes[0] * 13 * 13, 10)

    def forward(self, x):
        x = self.body(x).view(x.size(0), -1)
        {}
        return self.fc(x).log_softmax(dim=1)

model = Net(nn.GELU)
"""
BLOCKS = (
    "from torch import nn\ndef block(n, kind): return nn.Sequential(nn.Conv2d(1, n, 3, 2), kind())"
)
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


def trained(model, input_shape, recipe):
    blueprint, shelf = model.blueprint(), Shelf()
    run, module = train(blueprint, input_shape, recipe)
    return shelf.find(shelf.save("mine", run, blueprint, module))


def own_run(folder, line="pass"):
    (folder / "train.py").write_text(OWN.format(line))
    (folder / "blocks.py").write_text(BLOCKS)
    recipe = Recipe(train_size=2000, epochs=2, augment=True)
    return trained(Model(folder / "train.py", "Net"), (1, 28, 28), recipe)


@pytest.fixture(params=[*shipped(), "own"])
def run_folder(request, tmp_path):
    return shipped().get(request.param) or own_run(tmp_path)


def test_a_transformer_exports_for_any_batch_size(tmp_path):
    (tmp_path / "rows.py").write_text(TRANSFORMER)
    recipe = Recipe(train_size=200, epochs=1)
    folder = trained(Model(tmp_path / "rows.py", "Rows"), (28, 28), recipe)
    export(folder, tmp_path / "out", "onnx")
    session = onnxruntime.InferenceSession(tmp_path / "out/model.onnx")
    answer = torch.from_numpy(session.run(None, {"images": IMAGES.numpy()})[0])
    assert torch.allclose(answer, store.load(folder)(IMAGES), atol=1e-4)


def python(folder, *words):
    return subprocess.check_output([sys.executable, *words], cwd=folder, text=True)


def test_onnx_and_pytorch_give_the_apps_probabilities(run_folder, tmp_path):
    expected = store.load(run_folder)(IMAGES)
    export(run_folder, tmp_path / "onnx", "onnx")
    session = onnxruntime.InferenceSession(tmp_path / "onnx/model.onnx")
    for count in (1, 7):
        (answer,) = session.run(None, {"images": IMAGES[:count].numpy()})
        assert torch.allclose(torch.from_numpy(answer), expected[:count], atol=1e-4, rtol=0)
    assert b"site-packages" not in (tmp_path / "onnx/model.onnx").read_bytes()

    export(run_folder, tmp_path / "project", "pytorch")
    torch.save(IMAGES, tmp_path / "images.pt")
    script = (
        "import sys, torch; sys.modules['mnist_app'] = None; from predict import predict;"
        "print(predict(torch.load('../images.pt')).tolist())"
    )
    answer = torch.tensor(json.loads(python(tmp_path / "project", "-c", script)))
    assert torch.allclose(answer, expected, atol=1e-4, rtol=0)


def test_the_exported_scripts_run_offline(tmp_path):
    export(own_run(tmp_path), tmp_path / "project", "pytorch")
    assert python(tmp_path / "project", "predict.py").startswith("a 7, read as 7")
    assert float(re.search(r"accuracy: (.+)%", python(tmp_path / "project", "train.py"))[1]) > 60


@pytest.mark.parametrize(
    ("line", "culprit"),
    [("x = x * 2 if x.sum() > 0 else x", "x.sum()"), ("x = torch.special.i0(x)", "i0")],
)
def test_what_onnx_cannot_express_is_named(tmp_path, line, culprit):
    with pytest.raises(UserError, match=re.escape(culprit)):
        export(own_run(tmp_path, line), tmp_path / "onnx", "onnx")
    assert not (tmp_path / "onnx").exists()


def test_a_space_holds_only_the_app_and_the_chosen_run(tmp_path):
    folder = own_run(tmp_path)
    (folder / "notes.txt").write_text("secret-key")
    (folder.parent / "another run").mkdir()
    files = export(folder, tmp_path / "space", "space")
    assert [path.removeprefix("home/runs/mine/") for path in files if path.startswith("home")] == [
        "run.json",
        "source/blocks.py",
        "source/train.py",
        "weights.safetensors",
    ]
    assert not any(b"secret-key" in (tmp_path / "space" / path).read_bytes() for path in files)
    needs = (tmp_path / "space/requirements.txt").read_text()
    assert "torchinfo" in needs and "gradio" not in needs and "pytest" not in needs
    assert 'python_version: "3.11"' in (tmp_path / "space/README.md").read_text("utf-8")


def test_an_export_replaces_only_its_own_untouched_files(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    export(shipped()["MyModule"], tmp_path, "pytorch")
    export(shipped()["QuickNet"], tmp_path, "pytorch")
    assert (tmp_path / "notes.txt").exists() and not (tmp_path / "my_module.py").exists()

    (tmp_path / "train.py").write_text("edited")
    with pytest.raises(UserError, match=r"train\.py exists"):
        export(shipped()["MyModule"], tmp_path, "pytorch")
    assert (tmp_path / "train.py").read_text() == "edited" and (tmp_path / "quick_net.py").exists()
