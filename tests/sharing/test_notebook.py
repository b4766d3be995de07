"""The notebook of a shared run. tests/browser/test_chain.py runs its first and last cells too."""

import json
import re
import shutil

import nbclient
import nbformat
import pytest

from mnist_app.runs import store
from mnist_app.runs.blueprint import Blueprint
from mnist_app.runs.classifier import Wiring
from mnist_app.runs.recipe import Recipe
from mnist_app.runs.record import Watched
from mnist_app.runs.shelf import Shelf, shipped
from mnist_app.sharing import package, pytorch
from mnist_app.sharing.notebook import notebook, ways
from mnist_app.sharing.plan import Plan
from tests.sharing import runs
from tests.support import ROOT

HUB = "https://hub.example"
IN_A_PACKAGE = {
    "nets/__init__.py": "",
    "nets/sizes.py": "WIDTH = 12\n",
    "nets/small.py": """\
from torch import nn

from .sizes import WIDTH

class Small(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(784, WIDTH), nn.Linear(WIDTH, 3))

    def forward(self, x):
        return self.layers(x)
""",
}


def code_of(run_folder, plan=None):
    cells = json.loads(notebook(run_folder, plan))["cells"]
    return ["".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"]


@pytest.mark.parametrize(("kind", "place"), [("static", "spaces/ada/x"), ("model", "ada/x")])
def test_it_installs_from_where_it_is_published(kind, place):
    plan = Plan("ada/x", kind, hub=HUB)
    first = code_of(shipped()["MyModule"], plan)[0]
    assert first.endswith(f"%pip install -q {HUB}/{place}/resolve/main/{package.WHEEL}")
    colab = "https://colab.research.google.com/#fileId="
    assert ways(plan).colab == f"{colab}{HUB}/{place}/blob/main/notebook.ipynb"


@pytest.mark.parametrize("visibility", [None, "private", "protected"])
def test_what_is_not_public_installs_from_the_file_beside_it(visibility):
    plan = visibility and Plan("ada/x", "static", visibility)
    assert code_of(shipped()["MyModule"], plan)[0].endswith(f"-q ./{package.WHEEL}")
    assert ways(plan).colab is None


def test_it_has_the_source_the_calls_in_order_and_the_loop_of_train_py():
    folder = shipped()["QuickNet"]
    nbformat.validate(nbformat.reads(notebook(folder).decode(), 4))
    code = "\n".join(code_of(folder))
    assert (folder / "source/quick_net.py").read_text("utf-8").strip() in code
    calls = ["check", "loaders", "watch", "report", "draw", "share"]
    assert re.findall(r"mnist_app\.(\w+)\(", code) == calls
    assert "QuickNet()" in code  # so a changed default counts
    script = pytorch.files(folder)["train.py"].decode()
    loop = script[script.index("EPOCHS =") : script.index('print(f"epoch')]
    lines = {line.strip() for line in loop.splitlines() if not re.search("to_tensor", line)}
    assert lines <= {line.strip() for line in code.splitlines()}


SEEN = {"steps": 1, "validation_count": 0, "mistakes": []}


@pytest.mark.parametrize(
    ("fields", "rate"),
    [
        ({"recipe": Recipe(lr=0.5)}, 0.5),
        ({"recipe": Recipe(lr=0.5, freeze=("fc1",)), "parent": "Other"}, 0.01),
        ({"watched": Watched(recipe=Recipe(lr=0.5, freeze=("fc1",)), **SEEN)}, 0.5),
        ({"watched": Watched(recipe=Recipe(lr=0.5, optimizer="rmsprop"), **SEEN)}, 0.01),
    ],
)
def test_it_has_the_runs_recipe_if_that_suits_new_weights(tmp_path, fields, rate):
    folder = shutil.copytree(shipped()["MyModule"], tmp_path / "run")
    record = store.read(folder).with_(**{"recipe": None, **fields})
    (folder / store.RECORD).write_text(record.model_dump_json())
    code = "\n".join(code_of(folder))
    assert f"LEARNING_RATE = {rate}\n" in code and "requires_grad" not in code


@pytest.fixture
def run_all(tmp_path, monkeypatch):
    """Gives the run that it made. This package is there already, and little data will do."""
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    (tmp_path / "student").mkdir()

    def run_all(run_folder, again=None):
        text = re.sub(r"EPOCHS = \d+", "EPOCHS = 1", notebook(run_folder).decode())
        book = nbformat.reads(re.sub(r"TRAIN_SIZE = \d+", "TRAIN_SIZE = 3000", text), 4)
        del book.cells[0]
        book.cells = [cell for cell in book.cells if "mnist_app.report" not in cell.source]
        if again:
            changed = [cell.source.replace(*again) for cell in book.cells if "outputs" in cell]
            book.cells += map(nbformat.v4.new_code_cell, changed)
        book.cells.append(nbformat.v4.new_code_cell("print(watched.run or watched.results)"))
        nbclient.execute(book, cwd=tmp_path / "student", timeout=600)
        return Shelf().find(book.cells[-1].outputs[0].text.strip())

    return run_all


@pytest.mark.slow
def test_a_change_in_a_second_file_counts_and_is_kept_with_the_run(run_of, run_all):
    made = run_all(run_of("two_files"), again=("kind())", "kind(), nn.BatchNorm2d(n))"))
    assert "BatchNorm2d" in store.blueprint_of(made).files["blocks.py"]
    assert store.read(made).test_accuracy > 0.3


@pytest.mark.slow
def test_a_run_of_private_classes_learns_digits_instead(run_of, run_all):
    text = json.dumps(json.loads(notebook(run_of("symbols"))), ensure_ascii=False)
    assert "星" not in text and "own data is not here" in text
    assert store.read(run_all(run_of("symbols"))).test_accuracy > 0.6


@pytest.mark.slow
def test_a_package_with_three_outputs_learns_three_digits(run_all, tmp_path):
    mine = runs.sources.load([runs.drawings(tmp_path, {"a": "0", "b": "4", "c": "7"}, 4)])
    blueprint = Blueprint("Small", "nets.small", IN_A_PACKAGE, {})
    shared = runs.trained(tmp_path, blueprint, Wiring((784,)), Recipe(epochs=1), mine)
    made = run_all(shared)
    assert store.read(made).classes == ("0", "1", "2")
    assert "WIDTH = 12\n" in store.blueprint_of(made).files.values()
