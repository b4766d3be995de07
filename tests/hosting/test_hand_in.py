import shutil

import pytest

from mnist_app.errors import UserError
from mnist_app.hosting import hand_in
from mnist_app.hosting.site import Site
from mnist_app.runs import saving, store
from mnist_app.runs.shelf import shipped
from tests.support import ROOT
from tests.ui.draw.handmade import make_run

ADA, BOB = "a" * 32, "b" * 32


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path / "scratch", public=True, hand_in=tmp_path / "class")


def hand(site, token, student="Ada", run="mine", note=""):
    shelf = site.access(token).shelf
    if run not in shelf.folders():
        folder = shutil.copytree(shipped()["MyModule"], shelf.home / run)
        saving.write(folder, saving.record_of(store.read(folder).with_(id=token + run)))
    site.hand_ins.add(shelf, shelf.find(run), student, note)


def test_namesakes_replace_nothing_and_only_the_teacher_sees_them_after_a_restart(site, tmp_path):
    hand(site, ADA, note="first")
    hand(site, BOB, note="second")
    shutil.rmtree(tmp_path / "scratch")
    site = Site(tmp_path / "scratch", public=True, hand_in=tmp_path / "class")
    slips = site.hand_ins.slips()
    assert [slip.note for slip in slips.values()] == ["first", "second"]
    for key in ("", site.key[:-1]):
        assert site.access(ADA, key).shelf.folders() == shipped()
    teachers = site.access("t" * 32, site.key).shelf
    for name in slips:
        assert store.load(teachers.find(name)).warning is None


@pytest.mark.parametrize("student", ["../../up", "con", "<b>", "=1+1", "李雷", "." * 60, "a\0b"])
def test_any_name_stays_text_inside_the_folder(site, student):
    hand(site, ADA, student)
    [(name, slip)] = site.hand_ins.slips().items()
    assert slip.student == student and site.access(ADA, site.key).shelf.find(name)


def test_what_is_refused(site, monkeypatch):
    hand(site, ADA)
    for options, cause in [
        ({}, "already handed in"),
        ({"run": "DigitNet"}, "that you trained here"),
        ({"student": " "}, "Type your name"),
        ({"note": "x" * 501}, "500 characters"),
    ]:
        with pytest.raises(UserError, match=cause):
            hand(site, ADA, **options)
    for limit, cause in [("MAX_EACH", "can hand in"), ("MAX_RUNS", "full"), ("MAX_BYTES", "full")]:
        with monkeypatch.context() as patch, pytest.raises(UserError, match=cause):
            patch.setattr(hand_in, limit, 1)
            hand(site, ADA, run="another")
    assert len(site.hand_ins.slips()) == 1


@pytest.mark.parametrize(
    "file", ["hand-in.json", "run.json", "weights.safetensors", "source/my_module.py"]
)
@pytest.mark.parametrize("is_gone", [True, False], ids=["gone", "cut short"])
def test_a_damaged_hand_in_is_listed_as_such(site, file, is_gone):
    hand(site, ADA, "ada")
    hand(site, BOB, "Bob")
    (site.hand_ins.folder / "marking").mkdir()  # the teacher's own
    path = site.hand_ins.folder / "ada-mine-1" / file
    path.write_bytes(path.read_bytes()[:-9] + b"\xff")
    if is_gone:
        path.unlink()
    damaged, sound = site.hand_ins.read_all()
    assert damaged.student.startswith("ada") and "damaged" in damaged.problem and not damaged.run
    assert sound.student == "Bob" and sound.run and not sound.problem


def test_a_hand_in_of_an_earlier_release_opens_whole():
    [one] = hand_in.HandIns(ROOT / "tests/runs/format-3/hand-ins").read_all()
    assert one.student == "Zoë" and one.run.test_count and one.run.curves.training


def test_each_browser_knows_only_what_it_has_sent_itself(site):
    hand(site, ADA)
    assert site.hand_ins.sent_from(site.access(ADA).shelf) == {ADA + "mine"}
    assert site.hand_ins.sent_from(site.access(BOB).shelf) == set()


def test_what_the_teacher_trains_is_not_shown_to_that_browser_without_the_key(site):
    assert site.access(ADA, site.key).shelf.home != site.access(ADA).shelf.home


def test_a_run_that_is_still_training_cannot_be_handed_in(site):
    shelf = site.access(ADA).shelf
    with pytest.raises(UserError, match="finished run"):
        site.hand_ins.add(shelf, make_run(shelf.home.parent, "mine", scored=False), "Ada", "")
