import re
import runpy
import shutil
import subprocess
import sys

import pytest
import torch

from mnist_app.data import mnist
from mnist_app.runs import store
from mnist_app.runs.classifier import Wiring
from mnist_app.runs.recipe import Recipe
from mnist_app.runs.shelf import shipped
from mnist_app.sharing.exports import export
from mnist_app.training import loop
from tests.sharing import runs

pytestmark = pytest.mark.slow

IMAGES = mnist.to_unit(mnist.load("test")[0][:7])


@pytest.fixture
def script(tmp_path, monkeypatch):
    """Run an exported script in this process, which saves importing PyTorch. Gives its names."""
    monkeypatch.syspath_prepend(tmp_path)
    yield lambda name: runpy.run_path(str(tmp_path / name), run_name="__main__")
    for path in tmp_path.glob("*.py"):
        sys.modules.pop(path.stem, None)


@pytest.mark.parametrize("kind", ["DigitNet", "MyModule", "two_files", "imported", "symbols"])
def test_predict_gives_the_apps_answers(run_of, kind, tmp_path, script):
    export(run_of(kind), tmp_path, "pytorch")
    names, model = script("predict.py"), store.load(run_of(kind))
    assert names["CLASSES"] == list(model.classes)
    for count in (1, 7):
        assert torch.allclose(names["predict"](IMAGES[:count]), model(IMAGES)[:count], atol=1e-4)


def test_the_scripts_need_neither_this_package_nor_a_network(run_of, tmp_path):
    export(run_of("two_files"), tmp_path, "pytorch")
    words = (
        "import runpy, sys; sys.modules['mnist_app'] = None;"
        "import socket; socket.socket.connect = None;"
        "[runpy.run_path(name, run_name='__main__') for name in ('predict.py', 'train.py')]"
    )
    printed = subprocess.check_output([sys.executable, "-c", words], cwd=tmp_path, text=True)
    assert printed.startswith("a 7, read as 7")
    assert float(re.search(r"accuracy: (.+)%", printed)[1]) > 60


@pytest.mark.parametrize("kind", ["symbols", "fine_tuned"])
def test_train_follows_the_runs_data_and_recipe(run_of, kind, tmp_path, script):
    export(run_of(kind), tmp_path, "pytorch", with_drawings=True)
    names, recipe = script("train.py"), store.read(run_of(kind)).recipe
    dataset = store.dataset_of(run_of(kind))
    for split in ("train", "test"):
        labels = sorted(label for _, label in names["examples"][split])
        assert labels == sorted(getattr(dataset, split).labels.tolist())

    theirs, ours = names["optimizer"], loop.make_optimizer(names["model"], recipe)
    assert type(theirs) is type(ours)
    assert {**theirs.defaults, "fused": None} == {**ours.defaults, "fused": None}
    steps = recipe.epochs * len(names["train_loader"])
    rates = [loop.learning_rate(recipe, (step + 0.5) / steps) for step in range(steps)]
    factor = names.get("rate_factor", lambda step: 1)  # a constant rate needs no scheduler
    assert [recipe.lr * factor(step) for step in range(steps)] == pytest.approx(rates)


def test_without_the_drawings_train_says_so(run_of, tmp_path, script):
    export(run_of("symbols"), tmp_path, "pytorch")
    with pytest.raises(SystemExit, match="--with-drawings"):
        script("train.py")
    assert not (tmp_path / "data").exists()


def test_a_fine_tuned_run_trains_on_from_its_weights(run_of, tmp_path, script, capsys):
    export(run_of("fine_tuned"), tmp_path, "pytorch")
    script("train.py")
    assert float(re.search(r"accuracy: (.+)%", capsys.readouterr().out)[1]) > 90
    readme = (tmp_path / "README.md").read_text("utf-8")
    assert "fine-tuned from MyModule" in readme and "trains without them" in readme


def test_frozen_layers_stay_bit_for_bit(tmp_path, script):
    parent = shipped()["QuickNet"]
    recipe = Recipe(epochs=1, train_size=300, freeze=("conv2", "norm1"))
    run = runs.trained(tmp_path, store.blueprint_of(parent), Wiring(), recipe, parent=parent)
    export(run, tmp_path, "pytorch")
    before, after = store.weights_of(run), script("train.py")["model"].state_dict()
    same = {name.partition(".")[0] for name in before} - {
        name.partition(".")[0] for name in before if not before[name].equal(after[name])
    }
    assert same == {"conv1", "conv2", "norm1"}  # its source freezes conv1


def test_weights_that_learnt_the_test_images_get_no_score(run_of, tmp_path, script, capsys):
    folder = shutil.copytree(run_of("fine_tuned"), tmp_path / "run")
    record = store.read(folder).with_(learnt_test=True, test_accuracy=None)
    (folder / store.RECORD).write_text(record.model_dump_json())
    export(folder, tmp_path, "pytorch")
    script("train.py")
    assert capsys.readouterr().out.endswith("accuracy: it has learnt from the test images\n")


def test_an_imported_run_claims_no_recipe(run_of, tmp_path):
    export(run_of("imported"), tmp_path, "pytorch")
    readme = (tmp_path / "README.md").read_text("utf-8")
    assert "will not reproduce" in readme and "pip install PyYAML safetensors torch" in readme
