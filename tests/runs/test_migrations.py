"""Runs that released versions stored. The folders are kept exactly as they were written."""

import json
import shutil
from pathlib import Path

import pytest
import torch

from mnist_app.data import mnist
from mnist_app.datafiles import sources
from mnist_app.reading.answer import read_strokes
from mnist_app.runs import migrations, store
from mnist_app.runs.shelf import Shelf
from mnist_app.sharing.exports import export
from mnist_app.training import scoring
from mnist_app.training.report import report
from mnist_app.training.request import from_run
from tests.runs.making import OUTLINES, carry_out
from tests.support import strokes

FORMAT_1, FORMAT_2 = (Path(__file__).with_name(f"format-{number}") for number in (1, 2))
# Probabilities on MNIST's first five test images
ANSWERS_1, ANSWERS_2 = (json.loads((f / "answers.json").read_text()) for f in (FORMAT_1, FORMAT_2))
ANSWERS = ANSWERS_1 | ANSWERS_2


@pytest.fixture
def shelf(home):
    shutil.copytree(FORMAT_2, home)
    for name in ANSWERS_1:
        shutil.copytree(FORMAT_1 / name, home / "runs" / name)
    return Shelf()


def test_all_are_listed_each_with_an_id_that_lasts(shelf):
    good, bad = shelf.read_all()
    assert not bad and len({good[name].id for name in ANSWERS}) == len(ANSWERS)
    for name in ANSWERS:
        stored = json.loads((shelf.find(name) / store.RECORD).read_text())
        assert shelf.with_id(migrations.upgrade(stored)["id"]) == shelf.find(name)
    assert shelf.parent_of(good["fine-tuned"]) == shelf.find("MyModule")
    assert [name for name, run in good.items() if run.trained_elsewhere] == ["imported"]


@pytest.mark.parametrize("name", ANSWERS)
def test_each_answers_and_scores_as_it_did(shelf, name):
    saved, model = store.snapshot(shelf.find(name)), store.load(shelf.find(name))
    answers = model(mnist.to_unit(mnist.load("test")[0][:5]))
    assert torch.allclose(answers, torch.tensor(ANSWERS[name]), atol=1e-4) and not model.warning
    test = saved.dataset.test
    right = scoring.logits_of(model, test.images).argmax(dim=1) == test.labels
    assert len(test) == saved.run.test_count
    assert right.float().mean() == pytest.approx(saved.run.test_accuracy, abs=3e-4)
    label, ink = ("star", [OUTLINES["star"]]) if name == "own-classes" else ("0", strokes("0"))
    assert read_strokes(ink, model).text == label


@pytest.mark.parametrize("name", ANSWERS_2)
def test_a_format_2_record_loses_nothing(name):
    stored = json.loads((FORMAT_2 / "runs" / name / store.RECORD).read_text())
    stored["wiring"]["std"] = stored["wiring"].pop("deviation")
    stored["wiring"] |= {"double": False, "zoom": 1}
    record = store.read(FORMAT_2 / "runs" / name).model_dump(mode="json")
    assert record["curves"].pop("test") == []
    assert not record["recipe"] or record["recipe"].pop("freeze") == []
    record["diagnoses"] = [[d["kind"], d["message"], d["settings"]] for d in record["diagnoses"]]
    assert {key: record[key] for key in stored} == stored | {"format": 4}


def test_the_collections_hold_what_their_runs_learnt(shelf):
    for collection, name in {"shapes": "own-classes", "corrections": "fine-tuned"}.items():
        now = sources.read(sources.path_of(f"collection:{collection}"))
        then = store.dataset_of(shelf.find(name)).own
        assert now.labels == then.labels and torch.equal(now.images, then.images)


@pytest.mark.slow
@pytest.mark.parametrize("name", ANSWERS)
def test_each_is_fine_tuned_and_exported(shelf, name, tmp_path):
    folder = shelf.find(name)
    parent = store.snapshot(folder)
    collection = "collection:shapes" if name == "own-classes" else "collection:corrections"
    dataset = sources.load([collection], parent.dataset)
    child = store.read(carry_out(from_run(folder, dataset, {"epochs": 1, "train_size": 30})))
    assert shelf.parent_of(child) == folder and child.classes == parent.run.classes
    assert child.changes[-1].before == parent.run.test_accuracy

    export(folder, tmp_path / "export", "space")
    (record,) = (tmp_path / "export").rglob(f"{name}/{store.RECORD}")
    answers = store.load(record.parent)(mnist.to_unit(mnist.load("test")[0][:5]))
    assert torch.allclose(answers, torch.tensor(ANSWERS[name]), atol=1e-4)


@pytest.mark.parametrize("name", ANSWERS_1)
def test_a_format_1_run_opens_whole(name):
    stored, run = (
        json.loads((FORMAT_1 / name / "run.json").read_text()),
        store.read(FORMAT_1 / name),
    )
    assert run.curves.model_dump(mode="json") == stored["curves"] | {"test": []}
    assert (run.confusion, run.test_accuracy) == (stored["confusion"], stored["test_accuracy"])
    for label, *figures in report(run):
        assert figures == pytest.approx(list(stored["report"][label].values()))
    for mistake, (number, *rest) in zip(run.mistakes, stored["mistakes"], strict=True):
        assert torch.equal(mistake.image, mnist.load("test")[0][number])
        assert [mistake.label, mistake.guess, mistake.confidence] == rest
    decay = 0.01 if stored["recipe"]["optimizer"] == "adamw" else 0
    assert run.recipe.model_dump().items() >= {**stored["recipe"], "weight_decay": decay}.items()
