import gc
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

from mnist_app.runs.blueprint import Blueprint
from mnist_app.runs.importer import parse

RECURRENT = """\
import torch
from torch import nn

{choice}

class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.fc = nn.Linear(4, 10)

    def forward(self, x):
        state = torch.zeros(len(x), 4){move}
        return self.fc(x + state)
"""


@pytest.mark.parametrize("has_gpu", [True, False])
@pytest.mark.parametrize("device", ["cpu", "meta"])  # "meta" stands in for a GPU
@pytest.mark.parametrize(
    ("choice", "move"),
    [
        ("device = torch.device('cuda:0' if torch.cuda.is_available() else 'cpu')", ".to(device)"),
        ("device = 'mps' if torch.backends.mps.is_available() else 'cpu'", ".to(device)"),
        ("device = torch.device('cuda')", ".to(device)"),
        ("", "\n        if torch.cuda.is_available(): state = state.cuda()"),
        ("", ".cuda()"),
    ],
)
def test_a_tutorials_device_is_the_one_built_for(monkeypatch, choice, move, device, has_gpu):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: has_gpu)
    files = {"net.py": RECURRENT.format(choice=choice, move=move)}
    module = Blueprint("Net", "net", files, {}).build(device)
    devices = []
    module.fc.forward = lambda x: devices.extend([x.device.type, module.fc.weight.device.type])
    module(torch.zeros(()).expand(2, 4).to(device))
    assert devices == [device, device]


def test_a_function_can_make_the_model():
    source = "from torch import nn\ndef make(n): return nn.Linear(784, n)"
    assert Blueprint("make", "net", {"net.py": source}, {"n": "3"}).build().out_features == 3


@pytest.mark.parametrize(
    "name", ["num_classes", "nClasses", "class_num", "n_output", "num_outputs", "out_dim", "D_out"]
)
def test_the_number_of_classes_is_filled_in(name):
    blueprint = Blueprint("Net", "net", {}, {"hidden": "10", name: "10"})
    assert blueprint.class_argument == name
    assert blueprint.for_classes(24).arguments == {"hidden": "10", name: "24"}
    assert blueprint.for_classes(24).for_classes(3, before=24).arguments[name] == "3"


@pytest.mark.parametrize("arguments", [{"out_dim": "64"}, {"out_channels": "10"}])
def test_other_sizes_are_not_taken_for_the_number_of_classes(arguments):
    blueprint = Blueprint("Net", "net", {}, arguments)
    assert blueprint.for_classes(24) is blueprint


def test_parses_take_turns():
    """The collector can let another thread in halfway through one, which raised SystemError."""

    def let_others_in(phase, info):
        time.sleep(1e-4)

    texts = ["x = " + "[1, " * depth + "]" * depth + "\ny = [0]" * 300 for depth in range(5, 65)]
    gc.callbacks.append(let_others_in)
    try:
        with ThreadPoolExecutor(8) as pool:
            assert [len(tree.body) for tree in pool.map(parse, texts)] == [301] * len(texts)
    finally:
        gc.callbacks.remove(let_others_in)
