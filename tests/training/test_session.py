import shutil
from dataclasses import replace

import pytest

from mnist_app import hardware
from mnist_app.data.dataset import Dataset
from mnist_app.datafiles import sources
from mnist_app.errors import UserError
from mnist_app.reading import evaluation
from mnist_app.reading.answer import read_strokes
from mnist_app.runs import saving, store, wording
from mnist_app.runs.shelf import Shelf, shipped
from mnist_app.training import session
from mnist_app.training.request import from_run
from tests.runs.making import OUTLINES, carry_out, drawing_file, request_for, trained, wobbly

pytestmark = pytest.mark.slow

FORGETFUL = """\
import torch
from torch import nn
class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.w = torch.randn(784, 256) / 28
        self.fc = nn.Linear(256, 10)
    def forward(self, x):
        return self.fc((x.view(-1, 784) @ self.w).relu())
"""


def test_the_default_run_reaches_about_99_percent():
    run = trained("QuickNet")
    assert run.test_accuracy >= 0.988  # processors round differently, which acts like a new seed
    assert sum(map(sum, run.confusion)) == run.test_count == 10_000
    assert sum(run.confusion[digit][digit] for digit in range(10)) / 10_000 == run.test_accuracy
    assert all(mistake.label != mistake.guess for mistake in run.mistakes)
    assert (run.diagnoses, run.notes, run.stopped) == ([], [], False)
    assert [layer.name for layer in run.health] == ["conv2", "fc1", "fc2"]  # conv1 is frozen


def test_my_module_matches_its_published_accuracy():
    runs = [trained("MyModule", seed=seed) for seed in range(3)]
    assert sum(run.test_accuracy for run in runs) / 3 == pytest.approx(0.9353, abs=0.01)
    assert not any(run.diagnoses for run in runs)


def test_the_same_seed_gives_the_same_run():
    small = {"train_size": 600, "epochs": 2, "augment": True}
    first, again, other = (carry_out(request_for("QuickNet", seed=s, **small)) for s in (1, 1, 2))
    assert store.read(first).curves == store.read(again).curves != store.read(other).curves
    assert (first / store.WEIGHTS).read_bytes() == (again / store.WEIGHTS).read_bytes()


def test_stopping_keeps_the_model_so_far_and_the_reason():
    request = request_for("QuickNet", epochs=100, styles=False)
    run = store.read(carry_out(request, lambda now: "Enough." if now.fraction > 0.001 else None))
    assert run.ending == "Enough." and run.curves.validation[-1].epoch < 5
    assert run.test_accuracy > 0.3


def test_the_first_point_does_not_wait_for_the_generated_images():
    heard = []
    carry_out(request_for("QuickNet", train_size=100), lambda progress: heard.append(progress))
    assert heard[0].stage == "Preparing" and len(heard[0].curves.validation) == 1


def test_the_weights_are_on_the_shelf_before_scoring_begins():
    def look(progress):
        if progress.stage == "Scoring":
            seen.append(store.load(Shelf().find(progress.kept_as)).warning)

    seen = []
    folder = carry_out(request_for("MyModule", train_size=100), look)
    assert "unfinished" in seen[0] and store.load(folder).warning is None


def test_what_is_scored_is_what_is_saved(tmp_path):
    (tmp_path / "net.py").write_text(FORGETFUL)
    folder = carry_out(request_for(f"{tmp_path}/net.py:Net", train_size=5000))
    run, data = store.read(folder), store.dataset_of(folder)
    again = evaluation.score_split(data.test, data.classes, store.load(folder))
    assert run.curves.validation[-2].accuracy > 0.6 and session.NOT_ALL_SAVED in run.notes
    assert run.test_accuracy == pytest.approx(again.as_json()["accuracy"], abs=3e-4)
    assert run.test_accuracy < 0.3


def test_five_drawings_of_each_shape_are_enough_and_get_no_score(tmp_path):
    dataset = sources.load([str(drawing_file(tmp_path / "shapes.jsonl"))])
    folder = carry_out(request_for("QuickNet", dataset))
    run, model = store.read(folder), store.load(folder)
    assert run.classes == ("heart", "house", "star") and run.recipe.train_size == 15
    assert run.test_accuracy is None and not run.calibrated and not run.diagnoses
    assert "all were needed for training" in wording.score(run)
    for name, outline in OUTLINES.items():
        assert {read_strokes(wobbly([outline], 100 + n), model).text for n in range(5)} == {name}


def test_a_gpu_that_fails_gives_way_to_the_cpu_unless_it_was_asked_for(monkeypatch):
    monkeypatch.setattr(hardware, "best_device", lambda: "cuda:99")
    request = request_for("MyModule", train_size=100)
    run = store.read(carry_out(request))
    assert run.device == "cpu" and "because cuda:99 failed" in run.notes[0]
    with pytest.raises(UserError, match="--device cpu"):
        carry_out(replace(request, device="cuda:99"))


def test_a_frozen_layer_stays_as_a_last_layer_gains_classes(tmp_path):
    parent = shipped()["QuickNet"]
    file = drawing_file(
        tmp_path / "star.jsonl", {"7": [OUTLINES["house"]], "*": [OUTLINES["star"]]}
    )
    dataset = sources.load([str(file)], store.dataset_of(parent))
    settings = {"train_size": 200, "epochs": 1, "weight_decay": 1, "freeze_norm": False}
    child = carry_out(from_run(parent, dataset, settings | {"freeze": "conv2,norm1"}))
    before, after = store.weights_of(parent), store.weights_of(child)
    same = {key.partition(".")[0] for key in before if before[key].equal(after[key])}
    changed = {key.partition(".")[0] for key in before if not before[key].equal(after[key])}
    assert (same, changed) == ({"conv1", "conv2", "norm1"}, {"fc1", "norm2", "fc2"})
    assert from_run(child, dataset, {}).recipe.freeze == ()
    with pytest.raises(UserError, match="fc2 has new classes to learn"):
        carry_out(from_run(parent, dataset, settings | {"freeze": "fc2"}))


def test_the_last_epoch_has_the_final_scores_and_few_images_are_learnt_by_heart():
    run = trained("NeuralNetwork", train_size=100, epochs=30, batch_size=20)
    *earlier, last = run.epochs
    assert [row.epoch for row in run.epochs] == [*range(1, 31)]
    assert {(row.validation_count, row.test_accuracy) for row in earlier} == {(500, None)}
    assert (last.validation_count, last.validation_accuracy) == (5000, run.validation_accuracy)
    assert (last.test_count, last.test_accuracy) == (10_000, pytest.approx(run.test_accuracy))
    assert run.training_count == 100 and run.training_accuracy > run.test_accuracy + 0.1


@pytest.mark.parametrize("doubt", ["learnt_test", "test_unknown"])
def test_a_child_of_a_run_that_may_know_the_held_out_images_is_not_scored_on_them(home, doubt):
    parent = shutil.copytree(shipped()["MyModule"], home / "runs/watched")
    run = store.read(parent).with_(trained_elsewhere=True, **{doubt: True})
    saving.write(parent, saving.record_of(run))
    child = store.read(carry_out(from_run(parent, Dataset(), {"train_size": 100, "epochs": 2})))
    assert child.test_accuracy is None and not child.changes
    assert [(row.validation_loss, row.test_loss) for row in child.epochs] == [(None, None)] * 2
