import pytest

from mnist_app.errors import UserError
from mnist_app.hosting import visitors as module
from mnist_app.hosting.visitors import Visitors

ADA, BOB = "a" * 16, "b" * 16


@pytest.fixture
def visitors(tmp_path):
    return Visitors(tmp_path, {})


def collect(shelf, *names):
    folder = module.collections_of(shelf).folder
    folder.mkdir(parents=True, exist_ok=True)
    for name in names:
        (folder / f"{name}.jsonl").touch()


@pytest.mark.parametrize("token", [None, "", "a" * 15, "../" * 9, 10**20])
def test_a_token_that_could_be_guessed_owns_nothing(visitors, token):
    with pytest.raises(UserError, match="no visitor token"):
        visitors.check_room(visitors.shelf(token))


def test_the_server_holds_exactly_its_number_of_runs(visitors, monkeypatch):
    monkeypatch.setattr(module, "RUNS_IN_ALL", 2)
    for name in "12":
        visitors.check_room(visitors.shelf(BOB))
        (visitors.shelf(ADA).home / name).mkdir(parents=True)
    with pytest.raises(UserError, match="no room for more runs"):
        visitors.check_room(visitors.shelf(BOB))


def test_collections_are_bounded_but_those_that_exist_can_grow(visitors, monkeypatch):
    monkeypatch.setattr(module, "COLLECTORS", 1)
    ada = visitors.shelf(ADA)
    for name in map(str, range(module.COLLECTIONS_EACH)):
        visitors.check_room_for_drawings(ada, name)
        collect(ada, name)
    visitors.check_room_for_drawings(ada, "0")
    with pytest.raises(UserError, match="Delete one first"):
        visitors.check_room_for_drawings(ada, "new")
    with pytest.raises(UserError, match="no room for more drawings"):
        visitors.check_room_for_drawings(visitors.shelf(BOB), "new")
