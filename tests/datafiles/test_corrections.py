import shutil
from datetime import UTC, datetime, timedelta

import pytest

from mnist_app.data.classes import DIGITS
from mnist_app.datafiles import sources
from mnist_app.datafiles.collections import NAME, Change, Collections, key_of
from mnist_app.datafiles.corrections import collection_for
from mnist_app.runs import store
from mnist_app.runs.shelf import Shelf
from tests.ui.draw.handmade import make_run, symbol

SHAPES = ("heart", "star")


@pytest.fixture
def collections(home):
    return Collections(home / "collections")


@pytest.fixture
def save(collections):
    def save(collection, label, *seeds):
        drawings = [symbol("star", seed) for seed in seeds]
        collections.change(collection, [Change(key_of(ink), label, ink) for ink in drawings])

    return save


@pytest.fixture
def train(home, collections):
    """Make a run, and give the name of its corrections."""

    def train(name, classes=SHAPES, parent=None, **fields):
        if parent:
            fields |= {"parent": parent, "parent_id": store.read(Shelf().find(parent)).id}
        make_run(home, name, classes=classes, **{"created": datetime.now(UTC)} | fields)
        return collection_for(name, Shelf(), collections)

    return train


def test_a_run_and_its_descendants_share_their_corrections(train, home, collections):
    shared = train("first")
    assert shared.startswith("corrections-heart-star-")
    assert train("child", parent="first") == shared
    assert train("grandchild", (*SHAPES, "sun"), parent="child") == shared
    assert train("turned", ("cat", "dog"), parent="first") != shared
    shutil.rmtree(home / "runs/first")
    assert collection_for("grandchild", Shelf(), collections) == shared
    assert train("first", ("left", "right")) != shared


def test_an_orphan_keeps_the_corrections_that_it_learnt(train, save):
    save("corrections-gone", "star", 0)
    assert train("orphan", data={"collection:corrections-gone": 1}) == "corrections-gone"


def test_only_digits_go_in_the_corrections_of_digits(train):
    assert train("tuned", DIGITS, parent="DigitNet") == "corrections"
    assert train("starred", (*DIGITS, "star"), parent="tuned") != "corrections"


def test_the_corrections_of_an_earlier_release_stay_with_their_run(train, save, home):
    save("corrections-old", "star", 0)
    assert train("old", created=datetime.now(UTC) - timedelta(1)) == "corrections-old"
    assert train("child", parent="old") == "corrections-old"
    shutil.rmtree(home / "runs/old")
    assert train("old", created=datetime.now(UTC) + timedelta(minutes=1)) != "corrections-old"


@pytest.mark.parametrize("classes", [("+", "/"), ("x" * 40, "y " * 19 + "y"), ("星", "../a")])
def test_any_classes_give_a_sound_name(train, classes):
    assert NAME.fullmatch(train("odd", classes))


@pytest.mark.parametrize("more", [[], ["collection:shapes"], ["collection:corrections-new"]])
def test_a_deleted_or_changed_correction_is_never_learnt_again(save, more):
    save("shapes", "star", 0, 1)
    save("shapes", "heart", 2, 3)
    save("corrections-old", "heart", 4, 5, 6)
    save("corrections-new", "star", 7)
    parent = sources.load(["collection:shapes", "collection:corrections-old"])
    assert sources.load(more, parent).own.labels.count("heart") == 5

    save("corrections-old", None, 4)
    save("corrections-old", "star", 5)
    assert sources.load(more, parent).own.labels.count("heart") == 3
    save("corrections-old", None, 5, 6)  # its file goes with its last drawing
    child = sources.load(more, parent)
    assert child.own.labels.count("heart") == 2
    assert "collection:corrections-old" not in child.sources
