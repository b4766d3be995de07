import base64
import io
import itertools
import json
import shutil
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from PIL import Image
from torch import nn

from mnist_app.data.dataset import Dataset
from mnist_app.runs import store
from mnist_app.runs.classifier import Classifier, Wiring
from mnist_app.runs.shelf import shipped
from mnist_app.training import figures, following
from tests.runs.making import carry_out, request_for


def pixels(url):
    return torch.tensor(np.array(Image.open(io.BytesIO(base64.b64decode(url.split(",")[1])))))


class Restless(nn.Linear):
    def forward(self, x):
        return super().forward(nn.functional.dropout(x))  # random, even in evaluation mode


def peek():
    return following.Peek(Classifier(Restless(784, 10), Wiring((784,))), Dataset(), [], "cpu")


def test_a_report_executes_no_source(tmp_path):
    folder = shutil.copytree(shipped()["MyModule"], tmp_path / "mine")
    (folder / "source/my_module.py").write_text("raise SystemExit")
    report, run = json.loads(json.dumps(figures.report(folder))), store.read(folder)
    assert (report["name"], report["confusion"]) == ("mine", run.confusion)
    assert pixels(report["mistakes"][0]["image"]).equal(run.mistakes[0].image[0])
    weight = store.weights_of(folder)["fc1.weight"][3].view(28, 28)
    expected = 128 + 127 * weight / weight.abs().max()
    assert len(report["filters"]) == 20
    assert torch.allclose(pixels(report["filters"][3]).float(), expected, atol=1)


def test_the_first_layer_is_the_one_that_sees_the_image():
    weights = {"a.weight": torch.ones(10, 784), "z.weight": torch.ones(16, 1, 5, 5)}
    for learning in (["z", "a"], ["a"], []):  # the convolution may be frozen, or nothing is known
        assert figures.first_layer(weights, learning, 28, 4)["layer"] == "z"
    weights["z.weight"] = torch.ones(784, 28)  # it reads a row at a time
    assert figures.first_layer(weights, ["rnn", "a"], 28, 4) == {"layer": "", "filters": []}


def test_a_dense_first_layer_is_found_when_it_is_frozen():
    weights = {"fc1.weight": torch.ones(20, 784), "fc2.weight": torch.ones(10, 20)}
    assert figures.first_layer(weights, ["fc2"], 28, 4)["layer"] == "fc1"


def test_a_peek_leaves_the_random_numbers_and_the_mode_alone():
    watching = peek()
    before = torch.get_rng_state()
    assert [digit["label"] for digit in watching.now()["digits"]] == list("0123456789")
    assert torch.get_rng_state().equal(before) and watching.model.module.training


def test_peeks_take_under_a_twentieth_of_the_time(monkeypatch):
    clock, watching, looks = SimpleNamespace(now=0), peek(), itertools.count()

    def slow_look():
        clock.now += 10
        return next(looks)

    monkeypatch.setattr(following, "time", SimpleNamespace(perf_counter=lambda: clock.now))
    monkeypatch.setattr(watching, "now", slow_look)
    while clock.now < 10_000:
        clock.now += 1
        watching.recent()
    assert 0.005 < 10 * next(looks) / clock.now < 0.05


@pytest.mark.slow
def test_the_last_progress_shows_the_saved_model():
    heard = []
    folder = carry_out(request_for("MyModule", epochs=1), heard.append)
    first, last = heard[1].peek, json.loads(json.dumps(heard[-1].peek))
    assert first["filters"] != last["filters"] == figures.report(folder)["filters"][:10]
    images = torch.stack([pixels(digit["image"]) for digit in last["digits"]])[:, None] / 255
    guesses = store.load(folder)(images).argmax(dim=1).tolist()
    assert [int(digit["guess"]) for digit in last["digits"]] == guesses
