import runpy
import sys
from types import SimpleNamespace

import pytest
import torch
from torch import nn

from mnist_app.adopting import rebuilding
from mnist_app.errors import UserError

INPUTS = torch.rand(4, 784, generator=torch.Generator().manual_seed(0))


class Net(nn.Module):
    def __init__(self, width, dropout=0.5):
        super().__init__()
        self.body = nn.Sequential(nn.Linear(784, 2 * width), nn.ReLU(), nn.Dropout(dropout))
        self.last, self.gain = nn.Linear(2 * width, 10), 1

    def forward(self, x):
        return self.gain * self.last(self.body(x))


def rebuilt(model, **known):
    return rebuilding.rebuilt(model.eval(), known, INPUTS, __file__)


@pytest.mark.parametrize("known", [{}, {"width": "6"}, {"width": "12"}])
def test_arguments_are_found_from_what_the_layers_print(known):
    blueprint, _ = rebuilt(Net(6, dropout=0.125), **known)
    assert (blueprint.class_name, blueprint.arguments) == (
        "Net",
        {"width": "6", "dropout": "0.125"},
    )


def test_layers_that_were_replaced_are_written_into_the_source():
    model = Net(6)
    model.last, model.body[1] = nn.Linear(12, 3), nn.Tanh()
    blueprint, module = rebuilt(model, width="6")
    assert "model.last = nn.Linear(in_features=12" in blueprint.files["test_rebuilding.py"]
    assert torch.equal(module(INPUTS), model(INPUTS))


def test_a_model_that_was_changed_in_another_way_is_refused():
    model = Net(6)
    model.gain = 1.2
    with pytest.raises(UserError, match="not the same model"):
        rebuilt(model)


def test_a_running_notebook_brings_the_files_beside_it(tmp_path, monkeypatch):
    (tmp_path / "my_blocks.py").write_text("from torch import nn\nBlock = nn.Linear\n")
    cells = [
        "from torch import nn\nfrom my_blocks import Block",
        "this is no Python",
        "class Mine(nn.Module):\n"
        "    def __init__(self):\n"
        "        super().__init__()\n"
        "        self.fc = Block(784, 10)\n"
        "    def forward(self, x):\n"
        "        return self.fc(x)",
    ]
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    shell = SimpleNamespace(user_ns={"In": ["", *cells], "__name__": "__main__"})
    exec("\n".join(cells[::2]), shell.user_ns)
    monkeypatch.setitem(sys.modules, "IPython", SimpleNamespace(get_ipython=lambda: shell))
    blueprint, _ = rebuilt(shell.user_ns["Mine"]())
    assert sorted(blueprint.files) == ["my_blocks.py", "notebook.py"]


@pytest.mark.parametrize("line", ["import sys; argv = sys.argv", "from sys import argv"])
def test_an_argument_from_the_command_line_is_saved_as_its_value(write, monkeypatch, line):
    script = write(f"""
        from torch import nn
        {line}

        class Mine(nn.Linear):
            def __init__(self, outputs):
                super().__init__(784, outputs)

        model = Mine(int(argv[1]))
    """)
    monkeypatch.setattr(sys, "argv", ["net.py", "7"])
    model = runpy.run_path(script, run_name="__main__")["model"]
    blueprint, _ = rebuilding.rebuilt(model, {}, INPUTS, str(script))
    monkeypatch.setattr(sys, "argv", ["mnist-app"])
    assert blueprint.build().out_features == 7


@pytest.mark.parametrize(
    "width",
    [
        "os.environ['WIDTH']",
        "os.getenv('WIDTH', 5)",
        "os.environ.get('UNSET', '7')",
        "sys.argv[1]",
        "sys.argv[2] if len(sys.argv) > 2 else 7",
    ],
)
def test_a_setting_from_outside_is_frozen_but_no_secret(width, tmp_path, monkeypatch):
    (script := tmp_path / "train.py").write_text(
        "import os, sys\nfrom torch import nn\n"
        f"SETTINGS = dict(note='é', width=int({width}), key=os.getenv('KEY'))\n"
        "class Net(nn.Linear):\n"
        "    def __init__(self):\n"
        "        super().__init__(784, SETTINGS['width'])\n"
        "model = Net()\n",
        encoding="utf-8",
    )
    monkeypatch.setenv("WIDTH", "7")
    monkeypatch.setenv("KEY", "sesame")
    monkeypatch.setattr(sys, "argv", ["train.py", "7"])
    exec(script.read_bytes(), names := {"__name__": "__main__"})
    blueprint, _ = rebuilding.rebuilt(names["model"].eval(), {}, INPUTS, str(script))
    monkeypatch.delenv("WIDTH")
    monkeypatch.setenv("UNSET", "3")
    monkeypatch.setattr(sys, "argv", ["mnist-app"])
    assert blueprint.build().out_features == 7
    assert "sesame" not in str(blueprint.files)
