"""Names are used again and runs are deleted, at any moment of a training."""

import random
import shutil
import subprocess
import sys
from datetime import timedelta

import psutil
import pytest
import torch

from mnist_app.datafiles import sources
from mnist_app.runs import store, wording
from mnist_app.runs.classifier import Wiring
from mnist_app.runs.record import Process
from mnist_app.runs.shelf import Shelf, shipped
from mnist_app.training import session
from mnist_app.training.request import from_run
from tests.runs.making import drawing_file, request_for


@pytest.fixture
def shapes(tmp_path, monkeypatch):
    monkeypatch.setattr(session, "KEEP_SECONDS", -1)  # save and report at every step
    monkeypatch.setattr(session, "REPORT_SECONDS", -1)
    return sources.load([str(drawing_file(tmp_path / "shapes.jsonl", each=8))])


def train(request, name, tell=lambda progress: None):
    return session.train(request, Wiring((784,)), Shelf(), name, tell)


def tiny(dataset, seed=0):
    return request_for("MyModule", dataset, epochs=3, batch_size=64, augment=False, seed=seed)


@pytest.mark.parametrize("seed", range(4))
def test_for_any_order_of_events_every_runs_weights_belong_to_its_record(shapes, seed):
    shelf, chance = Shelf(), random.Random(seed)
    seeds, alive = iter(range(12)), set()

    def own_runs():
        return {name: store.read(shelf.home / name) for name in shelf.folders().keys() - shipped()}

    def start(run_seed):
        def meddle(progress):
            event = chance.choice(["delete", "reuse", "reuse", "stop", "wait"])
            if event in ("delete", "reuse") and "same" in own_runs():
                alive.discard(own_runs()["same"].recipe.seed)
                shelf.delete("same")
            if event == "reuse" and (other := next(seeds, None)) is not None:
                start(other)
            return "Stopped." if event == "stop" else None

        train(tiny(shapes, run_seed), "same", meddle)
        alive.add(run_seed)
        runs = own_runs()
        assert alive <= {run.recipe.seed for run in runs.values() if run.scored}
        assert len({run.id for run in runs.values()}) == len(runs)
        for name, run in runs.items():
            assert not run.scored or store.load(shelf.find(name)).warning is None

    for run_seed in seeds:
        start(run_seed)


def test_children_finish_when_their_parent_is_deleted_and_no_stranger_replaces_it(shapes):
    shelf = Shelf()
    parent = shelf.find(train(tiny(shapes), "parent"))
    first, waiting = (from_run(parent, shapes, {"epochs": 2}) for _ in range(2))
    assert shelf.parent_of(store.read(shelf.find(train(first, "child")))) == parent
    shelf.delete("parent")
    train(tiny(shapes, seed=1), "parent")
    run = store.read(shelf.find(train(waiting, "child")))
    assert run.scored and run.parent == "parent" and shelf.parent_of(run) is None
    assert run.changes[-1].before == waiting.parent.run.test_accuracy


def test_an_old_run_takes_only_an_older_namesake_for_its_parent():
    shelf, parent = Shelf(), store.read(shipped()["MyModule"])
    child = parent.with_(id="child", parent="MyModule")
    later, earlier = (child.with_(created=parent.created + timedelta(days)) for days in (1, -1))
    assert shelf.parent_of(later) == shipped()["MyModule"]
    assert shelf.parent_of(earlier) is None


def test_a_run_is_still_training_only_while_its_process_lives(shapes):
    seen = []

    def look(progress):
        if progress.kept_as:
            seen.append(store.read(Shelf().find(progress.kept_as)))

    done = store.read(Shelf().find(train(tiny(shapes), "run", look)))
    assert wording.training(seen[0]).endswith(", still training") and not done.in_training

    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as other:
        run = seen[0].with_(process=Process(other.pid, psutil.Process(other.pid).create_time()))
        assert run.in_training
        assert not run.with_(process=Process(other.pid, 0)).in_training  # the pid was used again
        other.kill()
    assert wording.training(run).endswith(", ended early")


def test_salvage_leaves_a_stranger_with_the_same_name_alone(shapes):
    shelf = Shelf()
    lost = store.read(shelf.find(train(tiny(shapes), "same")))
    shelf.delete("same")
    folder = shutil.copytree(shipped()["MyModule"], shelf.home / "same")
    before = store.snapshot(folder)
    session.salvage(shelf, lost.id, "It was killed.")
    assert store.read(folder) == before.run
    torch.testing.assert_close(store.weights_of(folder), before.weights)
