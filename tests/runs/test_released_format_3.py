"""What 0.3.0 stored: runs, a module of the editor, and a hand-in. All is kept as it was written."""

import json
import shutil
from pathlib import Path

import pytest
import torch

from mnist_app.data import mnist
from mnist_app.hosting.hand_in import HandIns
from mnist_app.runs import store
from mnist_app.runs.shelf import Shelf
from mnist_app.sharing.exports import export
from mnist_app.source import modules
from mnist_app.training.request import from_run
from tests.runs.making import carry_out

STORED = Path(__file__).with_name("format-3")
ANSWERS = json.loads((STORED / "answers.json").read_text())  # for MNIST's first five test images


@pytest.fixture
def shelf(home):
    shutil.copytree(STORED, home)
    return Shelf()


def answers_as(folder, name):
    answers = store.load(folder)(mnist.to_unit(mnist.load("test")[0][:5]))
    return torch.allclose(answers, torch.tensor(ANSWERS[name]), atol=1e-4)


def only_the_keys_of(old, new):
    if isinstance(old, dict):
        return {key: only_the_keys_of(old[key], new[key]) for key in old}
    return new


@pytest.mark.parametrize("name", ANSWERS)
def test_a_run_loses_nothing_and_answers_as_it_did(shelf, name):
    folder = shelf.find(name)
    stored = json.loads((folder / store.RECORD).read_text())
    record = store.read(folder).model_dump(mode="json")
    record["diagnoses"] = [[d["kind"], d["message"], d["settings"]] for d in record["diagnoses"]]
    assert only_the_keys_of(stored, record) | {"format": 3} == stored
    assert answers_as(folder, name) and not store.load(folder).warning


def test_the_editors_module_still_builds_its_runs(shelf):
    module = modules.listed()["module:tiny"]
    assert "Écrit dans l’éditeur" in module.text
    assert module.blueprint().files == {"tiny.py": module.text}
    assert (shelf.find("trained") / "source/tiny.py").read_text("utf-8") == module.text


def test_the_hand_in_is_listed_with_its_run(shelf, home):
    hand_ins = HandIns(home / "hand-ins")
    ((name, slip),) = hand_ins.slips().items()
    assert (slip.student, slip.note) == ("Zoë", "100 images only")
    assert store.read(hand_ins.folder / name).id == slip.run_id
    assert answers_as(hand_ins.folder / name, "overfitted")


@pytest.mark.slow
@pytest.mark.parametrize("name", ["trained", "watched"])
def test_a_run_is_fine_tuned_and_exported(shelf, name, tmp_path):
    folder = shelf.find(name)
    parent = store.snapshot(folder)
    child = store.read(carry_out(from_run(folder, parent.dataset, {"epochs": 1, "train_size": 30})))
    assert shelf.parent_of(child) == folder and child.test_accuracy > 0.85
    export(folder, tmp_path / "export", "space")
    (record,) = (tmp_path / "export").rglob(f"{name}/{store.RECORD}")
    assert answers_as(record.parent, name)
