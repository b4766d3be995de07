import errno
import json
import os
import shutil
import subprocess
import sys
import tempfile

import pytest
import torch

from mnist_app.errors import UserError
from mnist_app.runs import saving, store
from mnist_app.runs.record import FORMAT
from mnist_app.runs.shelf import Shelf, shipped

ORIGINAL = shipped()["MyModule"]


def save(shelf, name):
    return shelf.add(name, store.contents(ORIGINAL)).name


@pytest.fixture
def shelf():
    shelf = Shelf()
    save(shelf, "first")
    return shelf


def test_a_saved_run_loads_and_can_be_deleted(shelf):
    images = torch.rand(3, 1, 28, 28)
    assert torch.equal(store.load(shelf.find("first"))(images), store.load(ORIGINAL)(images))
    shelf.delete("first")
    assert shelf.folders() == shipped()
    with pytest.raises(UserError, match="cannot be deleted"):
        shelf.delete("MyModule")


@pytest.mark.parametrize(
    "name", ["FIRST", "digitnet", "../x", "a/b", "a\\b", "..", ".x", "", "x" * 61]
)
def test_a_taken_or_path_like_name_is_refused(shelf, name):
    with pytest.raises(UserError, match=r"taken|path"):
        shelf.check_new_name(name)


def test_a_path_finds_nothing_even_where_there_is_a_run(shelf):
    outside = shutil.copytree(ORIGINAL, shelf.home.parent / "outside")
    for name in ("../outside", str(outside), "first/source", "first/../first", "..", ".", ""):
        assert (shelf.home / name).is_dir()
        for use in (shelf.find, shelf.delete):
            with pytest.raises(UserError, match="no run"):
                use(name)


def test_a_name_taken_during_training_loses_neither_run(shelf):
    assert save(shelf, "first") == "first-1"


def test_damaged_and_newer_runs_leave_the_others_listed(shelf):
    for name, text in {"broken": "{", "newer": json.dumps({"format": 99})}.items():
        shutil.copytree(ORIGINAL, shelf.home / name)
        (shelf.home / name / store.RECORD).write_text(text)
    good, bad = shelf.read_all()
    assert "first" in good and "damaged" in bad["broken"] and "newer format" in bad["newer"]


def test_listing_executes_nothing_and_loading_names_the_damage(shelf):
    (shelf.home / "first/source/my_module.py").write_text("1 / 0")
    assert "first" in shelf.read_all()[0]
    with pytest.raises(UserError, match="damaged"):
        store.load(shelf.find("first"))


def test_a_run_that_no_longer_gives_its_recorded_answers_says_so(shelf):
    assert store.load(ORIGINAL).warning is None
    source = shelf.home / "first/source/my_module.py"
    source.write_text(source.read_text().replace("nn.ReLU()", "nn.Tanh()"))
    assert store.load(shelf.find("first")).warning == store.CHANGED


def test_a_record_beyond_the_forms_limits_still_opens(shelf):
    record = json.loads((shelf.home / "first" / store.RECORD).read_text())
    record["recipe"] |= {"epochs": 10**6, "optimizer": "retired"}
    (shelf.home / "first" / store.RECORD).write_text(json.dumps(record))
    assert "1000000 ep, retired" in store.read(shelf.find("first")).recipe.summary()


def test_a_full_disk_is_named_and_the_run_is_rescued(shelf, monkeypatch, tmp_path):
    failures = [OSError(errno.ENOSPC, "No space left on device")]

    def fsync(descriptor):
        if failures:
            raise failures.pop()

    monkeypatch.setattr(os, "fsync", fsync)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with pytest.raises(UserError, match="disk is full"):
        save(shelf, "second")
    assert [path.name for path in shelf.home.iterdir()] == ["first"]
    assert store.read(next(tmp_path.glob("mnist-app-run-*"))).model == "MyModule"


@pytest.mark.slow
def test_a_kill_while_saving_leaves_no_half_run(shelf):
    script = (
        "import os; from tests.runs.test_store import Shelf, save;"
        "os.fsync = lambda _: os._exit(9); save(Shelf(), 'x')"
    )
    assert (
        subprocess.run([sys.executable, "-c", script], cwd=ORIGINAL.parent.parent).returncode == 9
    )
    assert shelf.read_all()[1] == {} and "x" not in shelf.folders()


def test_a_run_of_the_very_next_format_asks_for_an_upgrade(shelf):
    folder = shelf.find("first")
    saving.write(folder, saving.record_of(store.read(folder).with_(format=FORMAT + 1)))
    with pytest.raises(UserError, match="newer format"):
        store.read(folder)


def test_a_persons_own_image_among_the_mistakes_is_shared_only_when_asked_for(shelf):
    folder = shelf.find("first")
    own, public = (run := store.read(folder)).mistakes[:2]
    saving.write(folder, saving.record_of(run.with_(mistakes=[own._replace(own=True), public])))
    shared, whole = (store.contents(folder, asked)[store.RECORD].decode() for asked in (0, 1))
    assert own.pixels not in shared and public.pixels in shared and own.pixels in whole
