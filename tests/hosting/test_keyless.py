import pytest

from mnist_app.datafiles.collections import Change, key_of
from mnist_app.errors import UserError
from mnist_app.hosting.site import Site
from mnist_app.runs import store
from tests.ui.draw.handmade import make_run, symbol

STAR, HEART = symbol("star"), symbol("heart")


@pytest.fixture
def site(tmp_path):
    site = Site(tmp_path / "scratch")
    site.access("owner", site.key).collections.change("shapes", [drawing(STAR, "star")])
    return site


def drawing(strokes, label):
    return Change(key_of(strokes), label, strokes)


def labels(site):
    return [entry.label for entry in site.access(None).collections.entries("shapes").values()]


@pytest.mark.parametrize("key", ["", "wrong"])
def test_only_the_key_deletes_a_run_and_its_name_cannot_be_taken_over(site, home, key):
    folder, shelf = make_run(home, "mine"), site.access("owner", key).shelf
    with pytest.raises(UserError, match="holds your key"):
        shelf.delete("mine")
    assert shelf.add("mine", store.contents(folder), "another id") != folder
    site.access("owner", site.key).shelf.delete("mine")
    assert not folder.exists()


@pytest.mark.parametrize(
    "change", [Change(key_of(STAR), None), Change(key_of(STAR), "moon"), drawing(STAR, "moon")]
)
def test_only_the_key_deletes_or_moves_the_owners_drawing(site, change):
    collections = site.access("guest").collections
    assert (
        collections.change("shapes", [drawing(STAR, "star")]) == []
    )  # that makes it no less theirs
    collections.change("other", [drawing(STAR, "star")])  # nor does this
    with pytest.raises(UserError, match="holds your key"):
        collections.change("shapes", [drawing(HEART, "heart"), change])
    assert labels(site) == ["star"]
    assert site.access("guest", site.key).collections.change("shapes", [change])


def test_a_browser_takes_back_what_it_added_and_no_other_browser_does(site):
    undo = site.access("guest").collections.change("shapes", [drawing(HEART, "heart")])
    with pytest.raises(UserError, match="holds your key"):
        site.access("another").collections.change("shapes", undo)
    assert labels(site) == ["star", "heart"]
    site.access("guest").collections.change("shapes", undo)
    assert labels(site) == ["star"]
