import json

import pytest
import torch
import torchinfo
from torch import nn

from mnist_app.checkup.diagram import MAX_STEPS, diagram
from mnist_app.hosting import tasks
from mnist_app.runs import store
from mnist_app.runs.blueprint import Blueprint
from mnist_app.runs.classifier import Wiring
from mnist_app.runs.shelf import shipped

SOURCE = """\
import torch
from torch import nn

class Net(nn.Module):
    def __init__(self):
        super().__init__()
        {}

    def forward(self, x):
        {}
"""


@pytest.fixture(autouse=True)
def same_threads(monkeypatch):
    """A job has a process to itself, and these tests do not."""
    monkeypatch.setattr(torch, "set_num_threads", lambda count: None)


def describe(layers, forward):
    blueprint = Blueprint("Net", "net", {"net.py": SOURCE.format(layers, forward)}, {})
    return tasks.describe(None, blueprint, 10, 10**6)


def column(description, key):
    return [step[key] for step in description.diagram["steps"]]


def test_layers_and_calls_come_in_the_order_of_the_forward_pass():
    found = describe(
        "self.fc, self.conv = nn.Linear(2 * 26 * 26, 10), nn.Conv2d(1, 2, 3)",
        "return self.fc(torch.relu(self.conv(x)).view(x.size(0), -1))",
    )
    assert column(found, "name") == ["input", "conv", "", "", "fc", "logits"]
    assert column(found, "kind") == ["", "Conv2d", "relu", "view", "Linear", ""]
    assert column(found, "shape")[2:] == ["(N, 2, 26, 26)", "(N, 1352)", "(N, 10)", "(N, 10)"]
    assert column(found, "parameters") == [0, 20, 0, 0, 13_530, 0]
    assert json.loads(json.dumps(found.diagram)) == found.diagram and found.operations
    assert "(conv): Conv2d(1, 2" in found.printed and "Total params: 13,550" in found.summary


@pytest.mark.parametrize("name", shipped())
def test_the_steps_hold_all_of_a_built_in_models_parameters(name):
    run, module = store.read(shipped()[name]), store.blueprint_of(shipped()[name]).build()
    steps = diagram(module, run.wiring, 10)["steps"]
    assert sum(step["parameters"] for step in steps) == run.parameters
    assert not any(step["problem"] for step in steps)


def test_a_skip_connection_and_a_bare_parameter():
    found = describe(
        "self.fc, self.w = nn.Linear(784, 784), nn.Parameter(torch.randn(10, 784))",
        "return (x + self.fc(x).relu()) @ self.w.T",
    )
    assert column(found, "kind")[1:-1] == ["Linear", "relu", "add", "matmul"]
    assert column(found, "inputs") == [[], [0], [1], [0, 2], [3], [4]]
    assert column(found, "parameters")[4] == 7840


def test_recurrent_and_attention_layers_are_one_step_each():
    found = describe(
        "self.rnn, self.fc = nn.LSTM(28, 8), nn.Linear(8, 10); "
        "self.block = nn.TransformerEncoderLayer(8, 2, 16)",
        "return self.fc(self.block(self.rnn(x.transpose(0, 1))[1][0])[-1])",
    )
    assert column(found, "kind")[2:4] == ["LSTM", "MultiheadAttention"]
    assert column(found, "shape")[2] == "(28, N, 8)" and column(found, "inputs")[3] == [2]
    assert sum(column(found, "parameters")) == found.diagram["parameters"]


@pytest.mark.parametrize(
    ("forward", "names", "problem"),
    [
        ("return self.b(self.a(x))", ["input", "a", "b"], "(N, 20) arrives"),
        ("return self.a(x).view(-1, 7)", ["input", "a", ""], "(N, 20) arrives"),
        ("return self.a(x)", ["input", "a", "logits"], "(N, 20) arrives, but it must be (N, 10)"),
        ("self.a(x)", ["input", "a", "logits"], "No tensor arrives"),
        ("return self.a(x) + self.missing", ["input", "a", ""], "It breaks here."),
    ],
)
def test_a_mistake_shows_where_it_breaks(forward, names, problem):
    found = describe("self.a, self.b = nn.Linear(784, 20), nn.Linear(30, 10)", forward)
    *before, last = column(found, "problem")
    assert found.checkup.errors and column(found, "name") == names
    assert problem in last and not any(before)


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_wrapped_layers_are_no_mistake():
    found = describe(
        "self.a = nn.utils.parametrizations.weight_norm(nn.Linear(784, 10)); "
        "self.b = getattr(torch.jit, 'script', lambda layer: layer)(nn.Linear(10, 10))",
        "return self.b(self.a(x))",
    )
    assert column(found, "parameters")[1] == 7860 and not any(column(found, "problem"))


def test_a_module_that_cannot_be_built_has_no_diagram():
    found = describe("self.a = nn.Linaer(784, 10)", "return self.a(x)")
    assert found.checkup.errors and found.diagram is None


def test_a_long_loop_is_cut_short():
    found = describe("self.a = nn.Linear(784, 10)", "return sum([self.a(x)] * 600)")
    assert column(found, "name")[MAX_STEPS:] == ["logits"]
    assert "103 more steps" in column(found, "kind")[-2]


def test_torchinfos_failure_is_not_the_learners(monkeypatch):
    monkeypatch.setattr(torchinfo, "summary", lambda *args, **kwargs: 1 / 0)
    found = describe("self.a = nn.Linear(784, 10)", "return self.a(x)")
    assert not found.checkup.errors and found.diagram and "torchinfo cannot" in found.summary


def test_frozen_layers_are_marked():
    module = nn.Sequential(nn.Flatten(), nn.Linear(784, 8), nn.ReLU(), nn.Linear(8, 10))
    module[1].requires_grad_(False)
    steps = diagram(module, Wiring(), 10)["steps"]
    assert [step["name"] for step in steps if step["frozen"]] == ["1"]
