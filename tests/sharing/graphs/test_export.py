import json
import re

import onnx
import onnxruntime
import pytest
import safetensors.torch
import torch

from mnist_app.data import mnist
from mnist_app.errors import UserError
from mnist_app.ink import pen
from mnist_app.runs.blueprint import Blueprint
from mnist_app.runs.classifier import Classifier, Wiring
from mnist_app.runs.recipe import Recipe
from mnist_app.sharing.graphs import check, rewrites, step, trainable
from tests.sharing.graphs.specimens import SPECIMENS, chain, convolved, dense, module
from tests.training.modules import blueprint_with

pytestmark = pytest.mark.slow

RECIPE = Recipe(batch_size=6, label_smoothing=0.1)
IMAGES, LABELS = (each[:6] for each in mnist.load("train"))


def export(blueprint, recipe=RECIPE, **wiring):
    return trainable(blueprint, Wiring(**wiring), recipe, 10)


def first_state(exported):
    return safetensors.torch.load(exported.files[exported.manifest["init"]["file"]])


def step_once(exported, session=None):
    session = session or onnxruntime.InferenceSession(exported.files["sgd.onnx"])
    batch = {"images": IMAGES, "labels": LABELS.int(), "hyper": torch.tensor(step.hyper(0.1, 0, 1))}
    return check.run(session, first_state(exported) | batch)


@pytest.mark.parametrize("name", SPECIMENS)
def test_it_trains_as_pytorch_does(name, monkeypatch):
    monkeypatch.setattr(check, "TOLERANCE", 0.002)  # the export itself compares them
    monkeypatch.setattr(check, "OPTIMIZERS", ("momentum", "adamw"))
    exported = export(SPECIMENS[name])
    json.dumps(exported.manifest)
    for file, data in exported.files.items():
        if file.endswith(".onnx"):
            onnx.checker.check_model(data, full_check=True)


@pytest.mark.parametrize(
    "wiring",
    [
        {"side": 32, "shape": (1, 32, 32)},
        {"side": 20, "shape": (400,), "fit": "resize"},
        {"spare": True},
    ],
)
def test_the_wiring_is_in_the_graph(wiring):
    assert step_once(export(module(forward="pass"), **wiring))["loss"] > 1


def test_the_state_is_the_whole_state_dict_and_only_what_learns_changes():
    exported = export(SPECIMENS["frozen, tied and unused"])
    keys = {entry["name"]: entry["key"] for entry in exported.manifest["state"] if entry["key"]}
    learning = [["f.1.weight", "f.2.weight"], "f.1.bias", "f.2.bias", "out.weight", "out.bias"]
    outputs = step_once(exported)
    assert [key for name, key in keys.items() if f"next_{name}" in outputs] == learning
    others = [key for name, key in keys.items() if f"next_{name}" not in outputs]
    assert others == ["f.0.weight", "f.0.bias", "spare.weight", "spare.bias"]


@pytest.mark.parametrize("size", [16, 128])
def test_batch_norm_straight_after_the_pixels_is_not_refused(size):
    layers = "nn.Flatten(), nn.Linear(784, 64), nn.BatchNorm1d(64), nn.ReLU(), nn.Linear(64, 10)"
    source = f"from torch import nn\ndef net():\n    return nn.Sequential({layers})"
    assert export(Blueprint("net", "net", {"net.py": source}, {}), Recipe(batch_size=size)).files


def test_frozen_batch_norm_keeps_its_statistics():
    exported = export(SPECIMENS["batch norm"], RECIPE.changed(freeze_norm=True))
    outputs = step_once(exported)
    changed = [
        each["key"] for each in exported.manifest["state"] if f"next_{each['name']}" in outputs
    ]
    assert "f.1.weight" in changed and "f.1.running_mean" not in changed


def test_a_frozen_layer_is_not_among_what_a_step_changes():
    exported = export(SPECIMENS["batch norm"], RECIPE.changed(freeze="f"))
    outputs, state = step_once(exported), exported.manifest["state"]
    changed = [each["key"] for each in state if f"next_{each['name']}" in outputs]
    assert changed == ["out.weight", "out.bias"]


def test_dropout_drops_its_share_anew_in_each_step_and_layer():
    # The buffers show what dropout left of ones.
    exported = export(
        module(
            "self.register_buffer('a', torch.ones(5000)); "
            "self.register_buffer('b', torch.ones(5000))",
            "self.a, self.b = (F.dropout(y, 0.2, self.training) for y in (self.a, self.b))",
        )
    )
    session = onnxruntime.InferenceSession(exported.files["sgd.onnx"])
    one, two = step_once(exported, session), step_once(exported, session)
    masks = torch.stack([one["next_w0"], one["next_w1"], two["next_w0"]])
    assert masks.unique().tolist() == [0, 1.25]
    assert (masks == 0).float().mean(1).tolist() == pytest.approx([0.2] * 3, abs=0.02)
    assert masks.corrcoef().triu(1).abs().max() < 0.05
    assert step_once(exported)["next_w0"].equal(one["next_w0"])  # a run can be repeated


def test_only_independent_draws_are_shuffled():
    exported = export(
        module(
            "self.f, self.norm = nn.Linear(28, 28), nn.LayerNorm(28); "
            "nn.init.orthogonal_(self.f.weight); "
            "self.table = nn.Embedding(9, 9, padding_idx=0); "
            "self.near_eye = nn.Parameter(torch.eye(28) + torch.randn(28, 28) / 99)"
        )
    )
    keys = {entry["name"]: entry["key"] for entry in exported.manifest["state"]}
    shuffled = [keys[name] for name in exported.manifest["init"]["shuffle"]]
    assert shuffled == ["f.bias", "out.weight", "out.bias"]


@pytest.mark.parametrize("count", [1, 7])
def test_strokes_are_read_as_the_app_reads_them(count):
    blueprint = chain("Conv2d(1, 3, 5, 3)", "BatchNorm2d(3)", "Dropout()")
    exported = export(blueprint)
    torch.manual_seed(RECIPE.seed)
    model = Classifier(blueprint.build(), Wiring()).eval()
    points = torch.arange(count * 4.0).view(count, 4) * 7 % 23
    image = pen.draw(points.view(1, -1, 2, 2), 2.0)
    state = first_state(exported) | {"segments": torch.cat([points, torch.full((count, 1), 2)], 1)}
    session = onnxruntime.InferenceSession(exported.files["read.onnx"])
    feeds = {each.name: state[each.name].numpy() for each in session.get_inputs()}
    for ours, theirs in zip(session.run(None, feeds), (model(image), image), strict=True):
        assert torch.from_numpy(ours).allclose(theirs, atol=1e-4)


@pytest.mark.parametrize(
    ("blueprint", "words"),
    [
        (dense("x = torch.special.i0(x)"), "`i0`, in `x = self.f(x.view(-1, 784)); x = torch.spe"),
        (dense("x = x * 2 if x.sum() > 0 else x"), "Python looks at a tensor's numbers"),
        (dense("x = x * x.detach().numpy().max()"), "looks at a tensor's numbers"),
        (dense("x = x * (torch.rand(1).tolist()[0] < 2)"), "looks at a tensor's numbers"),
        (dense("x = x.double().float()"), "x.double()"),
        (convolved("x = F.conv_transpose2d(x, self.f.weight)"), "conv_transpose2d"),
        (
            blueprint_with("self.n += self.training\nx = x * (self.n > 20)", "self.n = 0"),
            "from one call to the next, in `self.n += self.training` (net.py, line 22).",
        ),
        (
            blueprint_with("if self.training and random.random() < 1e-9:\n    x = -x"),
            "a random number or the time, in `if self.training and random.random() < 1e-9:`",
        ),
        (module("self.k = 2", "x = x * self.k; self.k = 1 if self.training else 2"), "step 2"),
    ],
)
def test_what_a_browser_cannot_train_is_named(blueprint, words):
    with pytest.raises(UserError, match=re.escape(words)):
        export(blueprint)


def test_a_wrong_gradient_is_caught(monkeypatch):
    monkeypatch.setitem(rewrites.REWRITES, "threshold_backward", lambda g, x, _: 0.9 * g * (x > 0))
    with pytest.raises(UserError, match="differently"):
        export(dense("x = F.relu(x)"))


def test_an_optimiser_that_goes_wrong_only_after_its_first_step_is_caught(monkeypatch):
    monkeypatch.setattr(step, "MOMENTUM", 0.5)
    with pytest.raises(UserError, match="after step 2"):
        export(dense("pass"))


def test_a_batch_that_would_not_fit_in_a_browser_is_refused():
    with pytest.raises(UserError, match="batches of 1,024 need too much memory"):
        export(chain("Conv2d(1, 1, 27, padding=13)"), RECIPE.changed(batch_size=1024))
