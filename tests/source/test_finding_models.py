"""Which model a file means, with which classes, and the way in when that cannot be told."""

import io
import json
import re
import shlex
from argparse import Namespace

import pytest
import torch

from mnist_app.checkup.diagram import diagram
from mnist_app.checkup.examine import check
from mnist_app.cli import checking
from mnist_app.cli.output import Output
from mnist_app.errors import UserError
from mnist_app.runs.classifier import Classifier
from mnist_app.source.catalog import Model, models_in
from tests.checkup.test_examine import SPECIMENS

HEAD = "from torch import nn, optim\n"
NET = """
class {}(nn.Module):
    def __init__(self, {}):
        super().__init__()
        self.fc = nn.Linear(784, {})

    def forward(self, x):
        return self.fc(x)  # (N, 10)
"""
TWO = HEAD + NET.format("Draft", "n=10", "n") + NET.format("Best", "n=10", "n")
FIT = "def fit(model):\n    optim.SGD(model.parameters())\n"


@pytest.mark.parametrize(
    "ending",
    [
        "a, b = 1, 2\nold = Draft()\nnew = Best().to('cpu')\noptim.SGD(params=new.parameters())",
        "def main():\n    m = Best()\n    optim.SGD([{'params': m.fc.parameters()}])",
        FIT + "model = Draft()\nfit(Best())",
    ],
)
def test_of_several_models_the_one_that_is_optimised_is_taken(write, ending):
    assert Model.named(str(write(TWO + ending))).class_name == "Best"


@pytest.mark.parametrize("cast", ["double()", "half()", "type(torch.DoubleTensor)"])
def test_a_variable_may_be_cast(write, cast):
    blueprint = Model.named(str(write(f"{HEAD}net = nn.Linear(784, 10).{cast}"))).blueprint()
    assert check(blueprint).findings == []


def test_a_module_in_double_precision_takes_and_gives_ordinary_tensors():
    blueprint = Model(SPECIMENS, "InDouble").blueprint()
    model = Classifier(blueprint.build(), check(blueprint).wiring)
    assert model(torch.rand(2, 1, 28, 28)).dtype == torch.float32


def test_a_layer_whose_hash_changes_can_be_drawn():
    blueprint = Model(SPECIMENS, "WithAMetric").blueprint()
    steps = diagram(blueprint.build(), check(blueprint).wiring, 10)["steps"]
    assert steps[-1]["shape"] == "(N, 10)" and not any(step["problem"] for step in steps)


@pytest.mark.parametrize(
    ("argument", "call"),
    [("output_shape", "Net(len(load().names))"), ("n_classes=1", ""), ("out_dim=1", "")],
)
def test_the_data_gives_the_number_of_classes(write, monkeypatch, argument, call):
    path = write(HEAD + NET.format("Net", argument, argument.split("=")[0]) + call)
    assert Model(path, "Net").blueprint().for_classes(4).build().fc.out_features == 4

    class InThisProcess:
        def __init__(self, task, *arguments):
            self.run = lambda: check(*arguments)

    monkeypatch.setattr(checking, "Job", InThisProcess)
    args, printed = Namespace(model=str(path), arg=[], data=[]), io.StringIO()
    checking.check(args, Output(printed, as_json=True))
    assert json.loads(printed.getvalue()) == {"findings": []}


def problem_with(name):
    try:
        return str(check(Model.named(name).blueprint()))
    except UserError as error:
        return str(error)


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("model = load()", ""),
        (TWO, ":Other"),
        (TWO + FIT + "fit(Draft())\nfit(Best())", ""),
        (HEAD + NET.format("Net", "width", "width") + "Net(load())", ""),
        (HEAD + "WIDTH = load()" + NET.format("Net", "n=1", "WIDTH"), ""),
        (HEAD + "globals()['WIDTH'] = 10" + NET.format("Net", "n=1", "WIDTH"), ""),
        (HEAD + NET.format("Net", "sizes=()", "sizes[0]"), ""),
    ],
)
def test_a_model_that_cannot_be_found_or_built_gets_its_watch_command(write, text, name):
    path = write(text, "Ann's $HOME; net.py")
    (command,) = re.findall("`(mnist-app watch .*)`", problem_with(f"{path}{name}"))
    assert shlex.split(command) == ["mnist-app", "watch", path.as_posix()]


def test_a_model_that_the_page_found_names_no_folder(write):
    path = write(HEAD + NET.format("Net", "sizes=()", "sizes[0]"))
    assert "`mnist-app watch net.py`" in str(check(models_in(path)[0].blueprint()))


def test_a_notebook_is_told_of_the_call_instead(write):
    assert "with mnist_app.watch(model)" in problem_with(str(write(["x = 1"], "a.ipynb")))


def test_a_comment_on_the_last_line_of_a_class_is_kept(write):
    assert Model(write(TWO), "Best").blueprint().files["net.py"].endswith("(x)  # (N, 10)\n")
