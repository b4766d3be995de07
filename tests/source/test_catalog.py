import pytest
import torch

from mnist_app.checkup.examine import check
from mnist_app.errors import UserError
from mnist_app.source.catalog import Model, models_in
from mnist_app.source.script import SourceError

NET = """\
class Net(nn.Module):
    def __init__(self, hidden=8):
        super().__init__()
        self.fc = nn.Linear(SIZE, 10)

    def forward(self, x):
        return self.fc(x)
"""

TUTORIAL = """\
import os, torch
import torch.nn as nn
from torchvision import datasets

API_KEY = "secret-key"; SIDE = 28
DATA = "/home/ada/data"
device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
input_size = SIDE * SIDE
hidden_size = 50
widths = [4]
widths.append(6)
train_set = datasets.MNIST(DATA, download=True)

class Block(nn.Module):
    def __init__(self, n):
        super().__init__()
        self.fc = nn.Linear(n, n)

    def forward(self, x):
        return self.fc(x).relu()

class Net(nn.Module):
    def __init__(self, inputs, hidden, classes=10, activation=nn.ReLU):
        super().__init__()
        self.layers = nn.Sequential(
            nn.Linear(inputs, hidden), activation(), Block(hidden), nn.Linear(hidden, classes)
        )
        self.extra = sum(widths) + SIDE

    def forward(self, x):
        return self.layers(x)

if __name__ == "__main__":
    model = Net(input_size, hidden_size, len(train_set.classes), nn.Tanh).to(device)
    for x, y in train_set:
        hidden_size = os.abort()
"""


def test_a_tutorial_script_gives_its_class_and_nothing_else(write):
    (model,) = models_in(write(TUTORIAL))
    assert model.defaults() == {"inputs": "784", "hidden": "50", "classes": "10"}
    blueprint = model.blueprint({"hidden": "12"})
    for left_behind in ("secret-key", "/home/ada", "datasets", "import os", "abort"):
        assert left_behind not in blueprint.files["net.py"]
    module = blueprint.build()
    assert module.layers[0].out_features == 12
    assert isinstance(module.layers[1], torch.nn.Tanh)
    assert module.extra == 4 + 6 + 28


def test_only_whole_models_are_listed(write):
    path = write("""\
        from torch import nn
        class Base(nn.Module): pass
        class Focal(nn.Module):
            def forward(self, scores, labels): pass
        class Stage(nn.Module): pass
        class SpareBlock(nn.Module):
            def __init__(self, channels): pass
        def make_stage(): return Stage()
        class Deep(Base):
            def forward(self, x): return make_stage()(x)
        class TwoLayer(nn.Sequential): pass
        loss = Focal()
    """)
    assert [model.class_name for model in models_in(path)] == ["Deep", "TwoLayer"]


def test_a_call_inside_main_fills_the_arguments(write):
    text = f"from torch import nn\nSIZE = 784\n{NET}def main():\n    n = 3\n    Net(hidden=n * 2)\n"
    assert Model(write(text), "Net").defaults() == {"hidden": "6"}


def test_argparse_defaults_fill_the_arguments(write):
    main = "p.add_argument('-n', '--n-units', default=5)\nargs = p.parse_args()\nNet(args.n_units)"
    assert Model(write(f"from torch import nn\n{NET}{main}"), "Net").defaults() == {"hidden": "5"}


def test_an_argument_that_takes_work_is_asked_for_by_line(write):
    text = f"from torch import nn\nSIZE = 784\n{NET.replace('=8', '')}Net(len(load()))"
    model = Model(write(text), "Net")
    with pytest.raises(SourceError, match=r"line 10.*--arg hidden="):
        model.blueprint()
    assert model.blueprint({"hidden": "3"}).arguments == {"hidden": "3"}


def test_a_notebook_loads_and_findings_name_the_cell(write):
    cells = [
        "!pip install torch\n%matplotlib inline\nfrom torch import nn",
        "ls -l data/ ?",
        "SIZE = 100\nfiles = !ls\nnn.Linear?",
        NET,
        "1 / 0",
    ]
    (model,) = models_in(write(cells, "My notes (1).ipynb"))
    (finding,) = check(model.blueprint()).findings
    assert (finding.place.cell, finding.place.line) == (4, 4)


@pytest.mark.parametrize(
    "line",
    ["SIZE = len(load())", "SIZE = requests.get('x')", "with open('x') as f: SIZE = f.read()"],
)
def test_a_value_that_takes_work_is_refused_by_line(write, line):
    path = write(
        f"import requests\nfrom torch import nn\ndef load(): return input()\n{line}\n{NET}"
    )
    with pytest.raises(SourceError, match=r"line 4.*`SIZE`"):
        Model(path, "Net").blueprint()


@pytest.mark.parametrize(
    "head",
    [
        "from parts.sizes import SIZE",
        "from parts.sizes import *",
        "import parts.sizes\nSIZE = parts.sizes.SIZE",
        "from parts import sizes as s\nSIZE = s.SIZE",
    ],
)
def test_neighbours_are_trimmed_and_kept(write, head):
    write("SIDE = 28\nTOKEN = 'secret'", "parts/base.py")
    write("from .base import SIDE, TOKEN\nSIZE = SIDE**2\nraise SystemExit", "parts/sizes.py")
    blueprint = Model(write(f"from torch import nn\n{head}\n{NET}"), "Net").blueprint()
    assert "secret" not in str(blueprint.files)
    assert blueprint.build().fc.in_features == 784


def test_two_neighbours_with_one_name_do_not_mix(write):
    blueprints = []
    for size in (5, 6):
        write(f"SIZE = {size}", "sizes.py")
        path = write(f"from torch import nn\nfrom sizes import SIZE\n{NET}")
        blueprints.append(Model(path, "Net").blueprint())
    assert [blueprint.build().fc.in_features for blueprint in blueprints] == [5, 6]


def test_a_dataclass_can_configure_the_module(write):
    head = """\
from __future__ import annotations
from dataclasses import dataclass
from torch import nn
@dataclass
class Config:
    size: int = 1
config = Config()
config.size = 784
SIZE = config.size
"""
    assert Model(write(head + NET), "Net").blueprint().build().fc.in_features == 784


def test_a_file_saved_on_windows_reads_the_same(write):
    text = f"from torch import nn\nSIZE = 784  # café\n{NET}"
    clean = Model(write(text, encoding="utf-8"), "Net").blueprint()
    assert Model(write(text, encoding="utf-8-sig", newline="\r\n"), "Net").blueprint() == clean


def test_a_syntax_error_names_its_line(write):
    with pytest.raises(SourceError, match="line 2"):
        models_in(write("from torch import nn\nclass Net(nn.Module)\n    pass\n"))


@pytest.mark.parametrize(
    "typed",
    [{"hidden_size": text} for text in ("", "nan", "0", "-1", "2.5", "1e99", "os.abort()", None)]
    + [{"hidden": "3"}],
)
def test_bad_arguments_are_named(typed):
    with pytest.raises(UserError, match="hidden"):
        Model.named("MyModule").blueprint(typed)
