"""Runs that released versions stored. The folders are kept exactly as they were written."""

import json
from pathlib import Path

import pytest
import torch

from mnist_app.data import mnist
from mnist_app.runs import store
from mnist_app.training.report import report

FORMAT_1 = Path(__file__).with_name("format-1")
ANSWERS = json.loads((FORMAT_1 / "answers.json").read_text())  # on MNIST's first 5 test images


@pytest.mark.parametrize("name", ANSWERS)
def test_a_format_1_run_opens_whole(name):
    stored, run = (
        json.loads((FORMAT_1 / name / "run.json").read_text()),
        store.read(FORMAT_1 / name),
    )
    answers = store.load(FORMAT_1 / name)(mnist.to_unit(mnist.load("test")[0][:5]))
    assert torch.allclose(answers, torch.tensor(ANSWERS[name]), atol=1e-4)
    assert run.curves.model_dump(mode="json") == stored["curves"]
    assert (run.confusion, run.test_accuracy) == (stored["confusion"], stored["test_accuracy"])
    for label, *figures in report(run):
        assert figures == pytest.approx(list(stored["report"][label].values()))
    for mistake, (number, *rest) in zip(run.mistakes, stored["mistakes"], strict=True):
        assert torch.equal(mistake.image, mnist.load("test")[0][number])
        assert [mistake.label, mistake.guess, mistake.confidence] == rest
    decay = 0.01 if stored["recipe"]["optimizer"] == "adamw" else 0
    assert run.recipe.model_dump().items() >= {**stored["recipe"], "weight_decay": decay}.items()
    assert store.load(FORMAT_1 / name).warning is None
